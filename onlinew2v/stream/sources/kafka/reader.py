"""Fetch batches of messages, and move the marks over those that are done."""

from typing import Any

from onlinew2v.stream.sources.kafka.clients import Clients
from onlinew2v.stream.sources.kafka.committer import Committer
from onlinew2v.stream.sources.kafka.ledger import Ledger
from onlinew2v.stream.sources.kafka.partitions import Partitions
from onlinew2v.stream.sources.kafka.survey import topic_of
from onlinew2v.text import BATCH_BYTES

_FIRST_BATCH, _LARGEST_BATCH = 1000, 10_000
_POLL_SECONDS = 0.05
_MESSAGES_SAMPLED = 50


class Reader:
    """Holds one batch at a time, from `fetch` until `advance`."""

    def __init__(self, clients: Clients, ledger: Ledger, partitions: Partitions) -> None:
        self.clients, self.partitions, self._ledger = clients, partitions, ledger
        self.committer = Committer(clients)
        self.messages: list[Any] = []
        self.values: list[bytes | None] = []
        self._ends: dict[str, int] = {}  # Where partitions ended, after the batch's messages.
        self._lasts: dict[str, Any] = {}
        self._batch_size = _FIRST_BATCH
        self._has_delivered = False

    def each(self, attribute: str) -> list[Any]:
        """One attribute of each message of the batch, such as "key"."""
        return list(map(getattr(self.clients.kafka.Message, attribute), self.messages))

    def fetch(self) -> None:
        """Take the next batch, which is empty if nothing comes for a moment."""
        partitions = self.partitions
        partitions.assign()
        messages = self.clients.consumer.consume(self._batch_size, _POLL_SECONDS)
        if not messages:
            partitions.find_stalled()
            return
        topics = set(map(self.clients.kafka.Message.topic, messages))
        if not partitions.confirm(topics):
            return
        self.messages = messages
        if partitions.unchecked or any(self.each("error")):
            self.messages, self._ends = partitions.sift(messages)
        self.values, self._lasts = self.each("value"), self._find_lasts(len(topics) == 1)
        partitions.heard_from(self._lasts.keys() | self._ends.keys())
        self._has_delivered |= bool(self._lasts or self._ends)
        if self.messages:
            self._fit_batch_size()
        else:
            self.advance(0)

    def _find_lasts(self, is_one_topic: bool = False) -> dict[str, Any]:
        """Each partition's last message in the batch."""
        places = self.each("partition")
        if not is_one_topic:
            places = list(zip(self.each("topic"), places, strict=True))
        lasts = dict(zip(places, self.messages, strict=True)).values()
        return {f"{message.topic()}/{message.partition()}": message for message in lasts}

    def _fit_batch_size(self) -> None:
        """Batches of about the size that the trainer's threads can share."""
        sample = self.values[:: len(self.values) // _MESSAGES_SAMPLED + 1]
        size = sum(len(value or b"") for value in sample) // len(sample)
        self._batch_size = min(BATCH_BYTES // (size + 1) + 1, _LARGEST_BATCH)

    def advance(self, count: int) -> None:
        """The batch's first `count` messages are done."""
        if count < len(self.messages):
            self.messages, self._ends = self.messages[:count], {}
            self._lasts = self._find_lasts()
        for key, message in self._lasts.items():
            self._ledger.learned(key, message)
        # An end lies past any transaction markers, which retention may then delete unmissed.
        for key, offset in self._ends.items():
            self._ledger.pass_to(key, offset)
        self.messages, self.values, self._lasts, self._ends = [], [], {}, {}

    def unfinished(self) -> list[str]:
        """What keeps a finite run from its end: partitions, and whatever could not be listed."""
        partitions = self.partitions
        unlisted = [topic for topic in partitions.topics if topic not in partitions.listed]
        return unlisted + [
            key
            for key in partitions.keys
            if key not in partitions.ends
            or key in partitions.unchecked
            or (self._ledger.marks[key].offset or 0) < partitions.ends[key]
        ]

    def is_refused(self, is_live: bool) -> bool:
        """Whether all that there is to read has a problem that waiting does not mend."""
        partitions = self.partitions
        if is_live and self._has_delivered:
            return False
        lasting = {subject for subject, each in partitions.problems.items() if each.is_lasting}
        if "" in lasting:
            return True
        wanted = self.unfinished() + (partitions.keys if is_live else [])
        return bool(wanted) and all(lasting & {each, topic_of(each)} for each in wanted)

    def is_behind(self) -> bool:
        """Whether a partition that can be read has yet to reach where the last survey saw it."""
        partitions = self.partitions
        return not partitions.assigned or any(
            (self._ledger.marks[key].offset or 0) < partitions.highs.get(key, 0)
            for key in partitions.keys
            if key not in partitions.problems and topic_of(key) not in partitions.problems
        )

    def lag(self) -> int:
        """The offsets that are known to be waiting."""
        total = 0
        for key in self.partitions.keys:
            high = self.partitions.highs.get(key, 0)
            if key in self.partitions.assigned:
                at = self.clients.partition(key)
                high = max(high, self.clients.consumer.get_watermark_offsets(at, cached=True)[1])
            offset = self._ledger.marks[key].offset
            total += 0 if offset is None else max(high - offset, 0)
        return total

    def close(self) -> None:
        """Release the connections."""
        self.partitions.close()
        self.committer.close()
