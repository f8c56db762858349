"""How far each partition has been learned, and whether the brokers still agree with that."""

import secrets
from collections.abc import Callable, Collection
from typing import Any, NamedTuple

import xxhash

from onlinew2v.errors import SourceError
from onlinew2v.stream.sources.health import Health
from onlinew2v.stream.sources.kafka.survey import Extent, Survey, topic_of


class Mark(NamedTuple):
    """A partition's place. Checkpoints hold it as a list, which may stop after `digest`."""

    offset: int | None
    """The next offset to learn, or `None` while it has yet to be found from `time`."""
    digest: int | None = None
    """Of the last message learned, which is read again to recognise the partition."""
    passed: int = 0
    """The offsets since that message: transaction markers and aborted messages."""
    time: int | None = None
    """That message's timestamp; without an offset, the time to begin at, or 0 for the start."""
    topic_id: str | None = None

    @property
    def digest_offset(self) -> int | None:
        """Where the last message learned lies, if there is one."""
        return None if None in (self.digest, self.offset) else (self.offset or 0) - self.passed - 1


def digest_of(message: Any) -> int:
    """Tells the message that was learned from another at the same offset."""
    return xxhash.xxh3_64_intdigest(b"%d %b" % (message.timestamp()[1], message.value() or b""))


class Ledger:
    """The marks of a model's partitions, by "topic/number", and the name of its group."""

    def __init__(self, position: Any, accepts_gap: bool, health: Health) -> None:
        stored = dict(position or {})
        self.group: str = stored.pop("group", None) or f"onlinew2v-{secrets.token_hex(4)}"
        self.marks = {key: Mark(*values) for key, values in stored.items()}
        self._accepts_gap, self._health = accepts_gap, health

    def position(self) -> dict[str, Any]:
        """What a checkpoint holds."""
        return {"group": self.group} | {key: list(mark) for key, mark in self.marks.items()}

    def times(self) -> dict[str, int]:
        """The times for which offsets have yet to be found."""
        return {key: at.time for key, at in self.marks.items() if at.offset is None and at.time}

    def offset(self, key: str) -> int:
        """The next offset of a partition that is being read."""
        offset = self.marks[key].offset
        assert offset is not None
        return offset

    def learned(self, key: str, message: Any) -> None:
        """This message and all before it are done."""
        time, topic_id = message.timestamp()[1], self.marks[key].topic_id
        self.marks[key] = Mark(message.offset() + 1, digest_of(message), 0, time, topic_id)

    def pass_to(self, key: str, offset: int) -> None:
        """Nothing before this offset is left to learn."""
        if (more := offset - self.offset(key)) > 0:
            mark = self.marks[key]
            self.marks[key] = mark._replace(offset=offset, passed=mark.passed + more)

    def recognised(self, key: str, topic_id: str | None) -> None:
        """The partition is the one that was learned."""
        self.marks[key] = self.marks[key]._replace(topic_id=topic_id or self.marks[key].topic_id)

    def is_other_topic(self, key: str, topic_id: str | None) -> bool:
        """Whether the partition's topic is known to have been made again."""
        return len({self.marks[key].topic_id, topic_id} - {None}) == 2

    def enter(
        self, survey: Survey, only: Collection[str] | None, first_mark: Callable[[str], Mark]
    ) -> None:
        """Give a mark to each partition that is new, and drop those that are gone."""
        for topic, keys in survey.partitions.items():
            known, topic_id = self._keys_of(topic), survey.topic_ids.get(topic)
            # A broker may be late to hear of an added partition, so the same id rules that out.
            gone = [
                key for key in known - set(keys) if self.marks[key].topic_id != (topic_id or "")
            ]
            if gone and only is None:
                self._report_divergence(gone)
                self.marks = {key: mark for key, mark in self.marks.items() if key not in gone}
            for key in keys:
                if key not in known and (only is None or key in only):
                    # One that is added to a known topic holds nothing from before our start.
                    mark = Mark(0) if known else first_mark(key)
                    self.marks[key] = mark._replace(topic_id=topic_id)

    def reconcile(self, extents: dict[str, Extent], survey: Survey, timed: Collection[str]) -> None:
        """Fit the marks of partitions that are not being read to what the brokers hold.

        `timed` are those whose time the survey has looked up.
        """
        diverged, deleted = [], {}
        for key, extent in extents.items():
            mark, topic_id = self.marks[key], survey.topic_ids.get(topic_of(key))
            is_checkable = mark.digest_offset is not None and mark.digest_offset >= extent.low
            if mark.offset is None:
                if key in timed or not mark.time:
                    offset = extent.at_time if mark.time else extent.low
                    self.marks[key] = Mark(offset, topic_id=topic_id)
            elif mark.offset > extent.high or (
                mark.offset and self.is_other_topic(key, topic_id) and not is_checkable
            ):
                diverged.append(key)
            elif mark.offset < extent.low:
                deleted[key] = extent.low - mark.offset
        if diverged:
            self.start_anew(diverged, survey.topic_ids)
        if deleted:
            count = sum(deleted.values())
            names = ", ".join(deleted)
            self._gap(f"{count:,} messages of {names} were deleted before they were learned", count)
            for key in deleted:
                self.marks[key] = Mark(extents[key].low, topic_id=self.marks[key].topic_id)

    def start_anew(self, keys: list[str], topic_ids: dict[str, str]) -> None:
        """These partitions no longer hold what was learned from them."""
        self._report_divergence(keys)
        for key in keys:
            mark, topic_id = self.marks[key], topic_ids.get(topic_of(key))
            # The same topic has only lost its end, so what is left of the rest was learned.
            is_truncated = topic_id is not None and mark.topic_id == topic_id
            time = mark.time + 1 if is_truncated and mark.time is not None else 0
            self.marks[key] = Mark(None, time=time, topic_id=topic_id)

    def _keys_of(self, topic: str) -> set[str]:
        return {key for key in self.marks if topic_of(key) == topic}

    def _report_divergence(self, keys: list[str]) -> None:
        for topic in sorted({topic_of(key) for key in keys if self.marks[key].offset}):
            read = sum(self.marks[key].offset or 0 for key in self._keys_of(topic))
            names = ", ".join(sorted(key for key in keys if topic_of(key) == topic))
            self._gap(
                f"topic {topic!r} was recreated or truncated after {read:,} offsets had been read:"
                f" what was learned from {names} is not there, and any messages after it are lost"
            )

    def _gap(self, what: str, count: int = 0) -> None:
        if not self._accepts_gap:
            raise SourceError(f"{what}; to go on without them, pass `accept_gap=True`")
        self._health.lose(f"{what}; going on without them", count)
