"""Keep every partition that can be read assigned to the consumer, at the right offset.

There is one rule for all trouble: the partition is unassigned, and the next survey takes it back
once its mark has been checked against what the broker holds.
"""

import logging
import time
from collections.abc import Callable, Collection, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

from onlinew2v.stream.sources.health import Health
from onlinew2v.stream.sources.kafka.clients import Clients
from onlinew2v.stream.sources.kafka.ledger import Ledger, Mark, digest_of
from onlinew2v.stream.sources.kafka.survey import (
    Problem,
    Survey,
    find_topic_ids,
    problem_of,
    take_survey,
    topic_of,
)

logger = logging.getLogger("onlinew2v")

_RETRY_SECONDS = 1.0
_STALL_SECONDS = 20.0
# librdkafka reads on in a topic that was made again, after backing off for longer than this.
_PAUSE_SECONDS = 0.3
_CONFIRM_SECONDS = 1.0


class Partitions:
    """The state of the partitions that a source reads, and the surveys that keep it current."""

    def __init__(
        self,
        clients: Clients,
        ledger: Ledger,
        health: Health,
        topics: Sequence[str],
        only: Collection[str] | None,
        first_mark: Callable[[str, Survey], Mark],
        refresh_every: float,
    ) -> None:
        self._clients, self._ledger, self._health = clients, ledger, health
        self.topics, self._only, self._first_mark = topics, only, first_mark
        self._refresh_every = refresh_every
        self.listed: dict[str, list[str]] = {}  # By topic, the partitions that are ours.
        self.highs: dict[str, int] = {}  # How far each reached at the last survey.
        self.ends: dict[str, int] = {}  # And at its first.
        self.problems: dict[str, Problem] = {}  # By partition or topic; "" for all the brokers.
        self.assigned: set[str] = set()
        self.unchecked: set[str] = set()  # Their last learned message has yet to come again.
        self._ready: dict[str, int] = {}  # The offsets at which to assign these.
        self._topic_ids: dict[str, str] = {}
        self._heard_at: dict[str, float] = {}  # By topic.
        self._awaited_since: dict[str, float] = {}
        self._pool = ThreadPoolExecutor(1, "onlinew2v-kafka")
        self._survey: Future[Survey] | None = None
        self._survey_at = 0.0

    @property
    def keys(self) -> list[str]:
        """The partitions that are known and ours."""
        return [key for keys in self.listed.values() for key in keys]

    @property
    def needs_refresh(self) -> bool:
        """Whether `refresh` has something to do."""
        return time.monotonic() >= self._survey_at if self._survey is None else self._survey.done()

    def refresh(self, waits: bool = False) -> None:
        """Begin a survey if one is due, and act on one that is done."""
        if self._survey is None and time.monotonic() >= self._survey_at:
            self._timed = self._ledger.times()
            self._stale = self.assigned | self._ready.keys()  # Their marks may outrun the survey.
            self._survey_at = time.monotonic() + self._refresh_every
            self._survey = self._pool.submit(
                take_survey, self._clients, self.topics, self._only, self._timed
            )
        if self._survey is not None and (waits or self._survey.done()):
            survey, self._survey = self._survey.result(), None
            self._apply(survey)

    def _hasten(self, seconds: float) -> None:
        self._survey_at = min(self._survey_at, time.monotonic() + seconds)

    def _apply(self, survey: Survey) -> None:
        self._note("", survey.unreachable)
        if survey.unreachable:
            self._unassign(self.keys)
            return
        self._ledger.enter(survey, self._only, lambda key: self._first_mark(key, survey))
        self._topic_ids |= survey.topic_ids
        before = self.keys
        for topic in self.topics:
            self._note(topic, survey.problems.get(topic))
            if topic in survey.partitions:
                keys = survey.partitions[topic]
                self.listed[topic] = [k for k in keys if self._only is None or k in self._only]
        for key in set(before) - set(self.keys):
            self._unassign([key])
            self._note(key, None)
        self._unassign([key for key in self.keys if key not in survey.extents])
        for key in survey.problems.keys() - set(self.topics):
            self._note(key, survey.problems[key])
        self._end_recreated()
        free = {key: extent for key, extent in survey.extents.items() if key not in self._stale}
        self._ledger.reconcile(free, survey, self._timed)
        for key, extent in survey.extents.items():
            self.highs[key] = extent.high
            if key in free and self._ledger.marks[key].offset is not None:
                self.ends[key] = min(self.ends.get(key, extent.high), extent.high)
                self._make_ready(key, extent.low)
            elif key not in self.assigned and key not in self._ready:
                self.ends.pop(key, None)
                self._hasten(0)

    def _end_recreated(self) -> None:
        """These may have been read on in the new topic, so their last message proves nothing."""
        keys = [key for key in self.assigned - self.unchecked if self._is_other_topic(key)]
        self._unassign(keys)
        self._ledger.start_anew(keys, self._topic_ids)

    def _is_other_topic(self, key: str) -> bool:
        return self._ledger.is_other_topic(key, self._topic_ids.get(topic_of(key)))

    def _make_ready(self, key: str, low: int) -> None:
        last = self._ledger.marks[key].digest_offset
        if last is not None and last >= low:
            self._ready[key] = last
            self.unchecked.add(key)
        else:
            self._ready[key] = self._ledger.offset(key)
            self._ledger.recognised(key, self._topic_ids.get(topic_of(key)))

    def assign(self) -> None:
        """Begin to fetch the partitions that are ready."""
        if self._ready:
            ready = [self._clients.partition(key, at) for key, at in self._ready.items()]
            self._clients.consumer.incremental_assign(ready)
            self.assigned.update(self._ready)
            self._heard_at |= {topic_of(key): time.monotonic() for key in self._ready}
            self._ready = {}

    def _unassign(self, keys: Collection[str], retry: float = _RETRY_SECONDS) -> None:
        if fetched := self.assigned.intersection(keys):
            self._clients.consumer.incremental_unassign(list(map(self._clients.partition, fetched)))
            self.assigned -= fetched
        for key in keys:
            self._ready.pop(key, None)
            self._awaited_since.pop(key, None)
            self.unchecked.discard(key)
            self._hasten(retry)

    def name(self, subject: str) -> str:
        """What messages call a partition, a topic or all the brokers."""
        if not subject:
            return f"Kafka at {self._clients.brokers}"
        return f"Kafka partition {subject}" if "/" in subject else f"Kafka topic {subject!r}"

    def _note(self, subject: str, problem: Problem | None) -> None:
        if problem is None:
            self.problems.pop(subject, None)
            self._health.recover(self.name(subject))
        else:
            self.problems[subject] = problem
            is_unreachable = not (subject or problem.is_lasting)
            cause = f"it is unreachable ({problem.cause})" if is_unreachable else problem.cause
            self._health.fail(self.name(subject), cause)
            self._hasten(_RETRY_SECONDS)

    def heard_from(self, keys: Collection[str]) -> None:
        """Only a delivery ends a partition's problem, since a survey does not try to read."""
        for key in self.assigned.intersection(keys):
            self._awaited_since.pop(key, None)
            self._note(key, None)

    def find_stalled(self) -> None:
        """Nothing has come just now. librdkafka retries most failed fetches without a word."""
        now = time.monotonic()
        for key in self.assigned:
            is_awaited = key in self.unchecked or self._ledger.offset(key) < self.highs[key]
            if is_awaited and now - self._awaited_since.setdefault(key, now) > _STALL_SECONDS:
                self._note(key, Problem("its leader lists messages, but delivers none"))

    def confirm(self, topics: Collection[str]) -> bool:
        """Whether messages that have just come are from the topics that were being read."""
        now, known = time.monotonic(), self._topic_ids
        resumed = [t for t in topics if t in known and now - self._heard_at[t] > _PAUSE_SECONDS]
        self._heard_at |= dict.fromkeys(topics, now)
        found = find_topic_ids(self._clients, resumed, _CONFIRM_SECONDS) if resumed else {}
        if is_changed := any(known[topic] != topic_id for topic, topic_id in found.items()):
            self._unassign(self.keys, retry=0)
        return not is_changed

    def sift(self, messages: list[Any]) -> tuple[list[Any], dict[str, int]]:
        """Act on errors, and on messages that were read again only to be recognised.

        Returns the messages to learn, and the offsets at which partitions were found to end.
        """
        kept, ends = [], {}
        for message in messages:
            key, error = f"{message.topic()}/{message.partition()}", message.error()
            if error is not None and error.code() != self._clients.codes._PARTITION_EOF:
                self._on_error(message, error)
            elif key in self.assigned and (key not in self.unchecked or self._check(key, message)):
                if error is None:
                    kept.append(message)
                else:
                    ends[key] = message.offset()
        return kept, ends

    def _check(self, key: str, message: Any) -> bool:
        """Look at the first thing that a partition delivers. Returns whether it is new."""
        mark = self._ledger.marks[key]
        is_new = message.error() is not None or message.offset() >= self._ledger.offset(key)
        # If the last message has been compacted away, only the topic's id is left to go by.
        if self._is_other_topic(key) if is_new else digest_of(message) != mark.digest:
            self._unassign([key], retry=0)
            self._ledger.start_anew([key], self._topic_ids)
            self.ends.pop(key, None)
            return False
        self.unchecked.discard(key)
        self._ledger.recognised(key, self._topic_ids.get(topic_of(key)))
        self.heard_from([key])
        return is_new

    def _on_error(self, message: Any, error: Any) -> None:
        codes, topic = self._clients.codes, message.topic()
        keys = [f"{topic}/{message.partition()}"]
        if keys[0] not in self.highs:  # It is about a whole topic, or about none.
            keys = self.listed.get(topic, [])
        keys = [key for key in keys if key in self.assigned]
        if error.code() in (codes._AUTO_OFFSET_RESET, codes.OFFSET_OUT_OF_RANGE):
            self._unassign(keys, retry=0)
            return
        logger.debug("Kafka: %s", self._clients.cause(error))
        self._unassign(keys)
        for key in keys:
            self._note(key, problem_of(self._clients, error))

    def close(self) -> None:
        """Close the clients. A survey that is under way is not waited for."""
        self._clients.close_consumer()
        self._pool.submit(self._clients.close_admin)
        self._pool.shutdown(wait=False)
