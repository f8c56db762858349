"""Kafka topics. Partitions are assigned, not subscribed to; the checkpoint holds the offsets."""

import copy
import datetime
import logging
import re
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import xxhash

from onlinew2v.errors import SettingsError, SourceError
from onlinew2v.extras import require
from onlinew2v.storage.atomic import StrPath
from onlinew2v.stream.records.formats import RecordFormat
from onlinew2v.stream.sources.base import PartitionedSource

logger = logging.getLogger("onlinew2v")

_MESSAGES_AT_A_TIME = 1000
_POLL_SECONDS = 0.05
_REQUEST_SECONDS = 3.0
_SECRET = re.compile("password|secret|jaas|key\\.pem|oauthbearer\\.config|passphrase|private")
_DEFAULTS = {"group.id": "onlinew2v", "fetch.queue.backoff.ms": 10, "fetch.wait.max.ms": 100}
_ESSENTIAL = {
    "enable.auto.commit": False,
    "enable.auto.offset.store": False,
    "auto.offset.reset": "error",  # Anything else skips or replays in silence.
    "enable.partition.eof": True,
}


def read_properties(path: StrPath) -> dict[str, str]:
    """librdkafka settings, one `key=value` per line."""
    try:
        lines = Path(path).read_text("utf-8-sig").split("\n")
    except UnicodeDecodeError:
        raise SettingsError(f"{path} is not UTF-8 text") from None
    properties = {}
    for number, line in enumerate(map(str.strip, lines), 1):
        if line and line[0] not in "#!":
            if not (match := re.fullmatch(r"([\w.-]+)\s*[=:]\s*(.*)", line)):
                raise SettingsError(
                    f"{path}, line {number}: expected key=value"
                )  # It may be secret.
            properties[match[1].lower()] = match[2]
    return properties


def _digest(message: Any) -> int:
    """Tells the message that was learned from another at the same offset of a recreated topic."""
    return xxhash.xxh3_64_intdigest(b"%d %b" % (message.timestamp()[1], message.value() or b""))


class KafkaSource(PartitionedSource):
    """Message values from every partition of some topics.

    `start` is where a topic that the model has never read begins: `earliest`, `latest` or an ISO
    time. `accept_gap` goes on when messages have been lost, instead of stopping. Without
    `follow`, brokers that stay unreachable for `patience` seconds end the run.
    """

    name = "kafka"

    def __init__(
        self,
        brokers: str,
        *topics: str,
        follow: bool = False,
        format: RecordFormat | None = None,
        start: str = "earliest",
        accept_gap: bool = False,
        config: Mapping[str, Any] | None = None,
        refresh_every: float = 10.0,
        patience: float = 60.0,
    ) -> None:
        self._brokers, self._topics, self._config = brokers, topics, dict(config or {})
        self.live, self.format = follow, format or RecordFormat()
        self._start, self._accepts_gap = start, accept_gap
        self._refresh_every, self._patience = refresh_every, patience
        self._only: set[str] | None = None
        self._consumer: Any = None
        if self.format.kind == "csv":
            raise SettingsError("Kafka messages can be plain text or JSON, but not CSV")
        if start not in ("earliest", "latest"):
            try:
                datetime.datetime.fromisoformat(start)
            except ValueError:
                raise SettingsError(
                    f"start must be earliest, latest or an ISO time, not {start!r}"
                ) from None

    def _without_secrets(self, text: object) -> str:
        secrets = [
            str(value) for key, value in self._config.items() if value and _SECRET.search(key)
        ]
        return (
            re.sub("|".join(map(re.escape, secrets)), "[secret]", str(text))
            if secrets
            else str(text)
        )

    def start(self, position: Any) -> None:
        self._kafka = require("confluent_kafka", "kafka")
        # By "topic/partition": the next offset, and a digest of the message before it.
        self._offsets: dict[str, list[Any]] = dict(position or {})
        self._started_at = dict(self._offsets)
        self._ends: dict[str, int] = {}  # The assigned partitions, and how far they reached then.
        self._unchecked: set[str] = set()
        self._unfinished: set[str] = set()
        self._outage_since: float | None = None
        self._refusal: str | None = None
        self._has_connected, self._refresh_at = False, 0.0
        relay = logging.Logger("librdkafka")
        relay.addFilter(self._relay)
        ours = {"bootstrap.servers": self._brokers, "error_cb": self._on_error, "logger": relay}
        try:
            self._consumer = self._kafka.Consumer(_DEFAULTS | self._config | _ESSENTIAL | ours)
        except self._kafka.KafkaException as error:
            raise SettingsError(
                f"Kafka settings: {self._without_secrets(error.args[0].str())}"
            ) from None
        self._refresh()

    def _relay(self, record: logging.LogRecord) -> bool:
        logger.debug("%s", self._without_secrets(record.getMessage()))
        return False

    def _on_error(self, error: Any) -> None:
        codes = self._kafka.KafkaError
        is_refusal = error.code() in (codes._AUTHENTICATION, codes._SSL) and not self._has_connected
        if error.fatal() or is_refusal:
            self._refusal = self._without_secrets(error.str())
        elif error.code() == codes._ALL_BROKERS_DOWN:
            self._refresh_at = 0.0

    def _refresh(self) -> None:
        """Look for new partitions, which also shows whether the brokers are there."""
        try:
            if self._outage_since is not None:
                self._unassign()  # The topics may have been recreated meanwhile.
            self._assign_new()
        except self._kafka.KafkaException as error:
            cause = self._without_secrets(error.args[0].str())
            if self._outage_since is None:
                self._outage_since = time.monotonic()
                logger.warning("Kafka at %s is unreachable (%s); retrying", self._brokers, cause)
            elif not self.live and time.monotonic() - self._outage_since > self._patience:
                raise SourceError(f"Kafka at {self._brokers} stays unreachable: {cause}") from None
            self._refresh_at = time.monotonic() + 1
            return
        if self._outage_since is not None:
            logger.warning("Kafka is back after %.0f s", time.monotonic() - self._outage_since)
        self._outage_since, self._has_connected = None, True
        self._refresh_at = time.monotonic() + self._refresh_every

    def _unassign(self) -> None:
        self._consumer.incremental_unassign([self._partition(key) for key in self._ends])
        self._ends.clear()

    def _partition(self, key: str, *offset: int) -> Any:
        topic, _, number = key.rpartition("/")
        return self._kafka.TopicPartition(topic, int(number), *offset)

    def _keys_of(self, topic: str) -> list[str]:
        metadata, codes = (
            self._consumer.list_topics(topic, _REQUEST_SECONDS).topics[topic],
            self._kafka.KafkaError,
        )
        if metadata.error is None:
            return [f"{topic}/{number}" for number in sorted(metadata.partitions)]
        lasting = (
            codes.UNKNOWN_TOPIC_OR_PART,
            codes.TOPIC_AUTHORIZATION_FAILED,
            codes.TOPIC_EXCEPTION,
        )
        if metadata.error.code() in lasting and not self._has_connected:
            raise SourceError(f"Kafka topic {topic!r}: {metadata.error.str()}")
        raise self._kafka.KafkaException(metadata.error)

    def _bounds(self, key: str) -> tuple[int, int]:
        bounds = self._consumer.get_watermark_offsets(self._partition(key), _REQUEST_SECONDS)
        if bounds is None:
            raise self._kafka.KafkaException(
                self._kafka.KafkaError(self._kafka.KafkaError._TIMED_OUT)
            )
        return bounds

    def _assign_new(self) -> None:
        for topic in self._topics:
            keys = self._keys_of(topic)
            known = {key for key in self._offsets if key.rpartition("/")[0] == topic}
            new = [
                key
                for key in keys
                if key not in self._ends and (self._only is None or key in self._only)
            ]
            bounds = {key: self._bounds(key) for key in new}
            if known.difference(keys) or any(
                key in known and self._offsets[key][0] > bounds[key][1] for key in new
            ):
                self._recreated(topic)
                return self._assign_new()
            # A partition that is added to a known topic holds nothing older than our start.
            firsts = {
                key: self._first_offset(key, *bounds[key]) if not known else bounds[key][0]
                for key in new
                if key not in known
            }
            self._offsets |= {key: [offset, None] for key, offset in firsts.items()}
            if lost := {
                key: bounds[key][0] - self._offsets[key][0]
                for key in new
                if self._offsets[key][0] < bounds[key][0]
            }:
                self._gap(
                    f"{sum(lost.values()):,} messages of {', '.join(lost)} were deleted"
                    " before they were learned"
                )
                self._offsets |= {key: [bounds[key][0], None] for key in lost}
            for key in new:
                self._assign(key, *bounds[key])
        return None

    def _assign(self, key: str, low: int, high: int) -> None:
        offset, digest = self._offsets[key]
        checks = digest is not None and offset > low
        self._consumer.incremental_assign([self._partition(key, offset - checks)])
        self._ends[key] = high
        (self._unchecked.add if checks else self._unchecked.discard)(key)
        if offset - checks < high:
            self._unfinished.add(key)

    def _first_offset(self, key: str, low: int, high: int) -> int:
        if self._start in ("earliest", "latest"):
            return low if self._start == "earliest" else high
        milliseconds = int(datetime.datetime.fromisoformat(self._start).timestamp() * 1000)
        (found,) = self._consumer.offsets_for_times(
            [self._partition(key, milliseconds)], _REQUEST_SECONDS
        )
        return int(found.offset) if found.offset >= 0 else high

    def _gap(self, what: str) -> None:
        if not self._accepts_gap:
            raise SourceError(f"{what}; to go on without them, pass --accept-gap")
        logger.warning("%s; going on without them", what)

    def _recreated(self, topic: str) -> None:
        known = [key for key in self._offsets if key.rpartition("/")[0] == topic]
        read = sum(self._offsets[key][0] for key in known)
        self._gap(
            f"topic {topic!r} was recreated or truncated after {read:,} offsets had been read, and"
            " any messages after those are lost"
        )
        firsts = {key: [self._bounds(key)[0], None] for key in self._keys_of(topic)}
        self._unassign()
        self._unfinished.clear()
        self._offsets = {key: at for key, at in self._offsets.items() if key not in known} | firsts

    def read(self) -> Sequence[Any] | None:
        if self._refusal is not None:
            raise SourceError(f"Kafka at {self._brokers}: {self._refusal}")
        if time.monotonic() >= self._refresh_at:
            self._refresh()
        if not self.live and self._outage_since is None and self._ends and not self._unfinished:
            return None
        messages = self._consumer.consume(_MESSAGES_AT_A_TIME, _POLL_SECONDS)
        if self._unchecked or any(map(self._kafka.Message.error, messages)):
            messages = self._sift(messages)
        self._messages = messages
        return list(map(self._kafka.Message.value, messages))

    def _sift(self, messages: list[Any]) -> list[Any]:
        """Act on errors, and on messages that were read again only to be recognised."""
        codes, kept = self._kafka.KafkaError, []
        for message in messages:
            key, error = f"{message.topic()}/{message.partition()}", message.error()
            if (
                error is None
                and key in self._unchecked
                and message.offset() < self._offsets[key][0]
            ):
                if _digest(message) != self._offsets[key][1]:
                    return self._start_over(message.topic())
            elif error is None:
                kept.append(message)
            elif error.code() == codes._PARTITION_EOF:
                self._unfinished.discard(key)
            elif error.code() in (codes._AUTO_OFFSET_RESET, codes.OFFSET_OUT_OF_RANGE):
                return self._start_over(None)
            else:
                logger.warning("Kafka, %s: %s", key, self._without_secrets(error.str()))
                return self._start_over(None, pause=1.0)
            self._unchecked.discard(key)
        return kept

    def _start_over(self, recreated: str | None, pause: float = 0.0) -> list[Any]:
        """Drop what was fetched; the next read checks every offset against the brokers again."""
        if recreated is not None:
            self._recreated(recreated)
        self._unassign()
        self._refresh_at = time.monotonic() + pause
        return []

    def advance(self, count: int) -> None:
        lasts = {
            (message.topic(), message.partition()): message for message in self._messages[:count]
        }
        for (topic, partition), message in lasts.items():
            key = f"{topic}/{partition}"
            self._offsets[key] = [message.offset() + 1, _digest(message)]
            if message.offset() + 1 >= self._ends[key]:
                self._unfinished.discard(key)

    def position(self) -> Any:
        if self._only is None:
            return dict(self._offsets)
        others = {key: at for key, at in self._started_at.items() if key not in self._only}
        return others | {key: at for key, at in self._offsets.items() if key in self._only}

    def locate(self, index: int) -> str:
        message = self._messages[index]
        return (
            f"topic {message.topic()}, partition {message.partition()}, offset {message.offset()}"
        )

    def saved(self, position: Any) -> None:
        """Commit for lag dashboards only; these offsets are never read back."""
        offsets = [
            self._partition(key, at[0])
            for key, at in position.items()
            if key.rpartition("/")[0] in self._topics
        ]
        if offsets and self._outage_since is None:
            self._consumer.commit(offsets=offsets, asynchronous=True)

    def lag(self) -> int:
        """Messages that the brokers last reported and that are not yet learned."""
        highs = {
            key: self._consumer.get_watermark_offsets(self._partition(key), cached=True)[1]
            for key in self._ends
        }
        return sum(
            max(high, self._ends[key], self._offsets[key][0]) - self._offsets[key][0]
            for key, high in highs.items()
        )

    def close(self) -> None:
        if self._consumer is not None:
            self._consumer.close()
            self._consumer = None

    def parts(self) -> list[str]:
        self._unassign()  # Others do the reading.
        try:
            return [key for topic in self._topics for key in self._keys_of(topic)]
        except self._kafka.KafkaException:
            return [key for key in self._offsets if key.rpartition("/")[0] in self._topics]

    def restricted(self, parts: Sequence[str]) -> "KafkaSource":
        source = copy.copy(self)
        source._only, source._consumer, source._kafka = set(parts), None, None
        return source
