"""The source that reads Kafka's messages."""

import copy
import datetime
import logging
import time
from collections.abc import Mapping, Sequence
from typing import Any

from onlinew2v.errors import SettingsError, SourceError
from onlinew2v.stream.records.formats import RecordFormat
from onlinew2v.stream.sources.base import PartitionedSource, Prepare
from onlinew2v.stream.sources.health import Health
from onlinew2v.stream.sources.kafka.clients import Clients
from onlinew2v.stream.sources.kafka.ledger import Ledger, Mark
from onlinew2v.stream.sources.kafka.partitions import Partitions
from onlinew2v.stream.sources.kafka.reader import Reader
from onlinew2v.stream.sources.kafka.registry import Registry, split_settings
from onlinew2v.stream.sources.kafka.survey import Survey, topic_of

logger = logging.getLogger("onlinew2v")


class KafkaSource(PartitionedSource):
    """The values of the committed messages in every partition of some topics.

    Parameters
    ----------
    brokers
        One or more HOST:PORT, with commas between them.
    *topics
        The topics to read.
    follow
        Keep waiting for more, until stopped.
    format
        How messages become sentences.
    start
        Where a Kafka topic that the model has never read begins: earliest, latest or an ISO time.
    accept_gap
        Go on although Kafka has lost messages that were not yet learned.
    config
        librdkafka's properties, such as those for TLS and SASL. They are never saved.
    schema_registry
        The URL of the Schema Registry by which Avro, Protobuf and JSON Schema are decoded.
    refresh_every
        Seconds between looks for new partitions, which also show whether the brokers answer.
    patience
        Without `follow`, the run ends when what is left has been unreadable for this many seconds.

    Examples
    --------
    >>> from onlinew2v.stream import KafkaSource, RecordFormat
    >>> source = KafkaSource(
    ...     "localhost:9092",
    ...     "clicks",
    ...     follow=True,
    ...     format=RecordFormat(field="sku", group_by="@key"),
    ... )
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
        schema_registry: str | None = None,
        refresh_every: float = 10.0,
        patience: float = 30.0,
    ) -> None:
        self._brokers, self._topics = brokers, list(dict.fromkeys(topics))
        self._config, self._registry_config = split_settings(config or {}, schema_registry)
        self.live, self.format = follow, format or RecordFormat()
        self._start, self._accepts_gap = start, accept_gap
        self._refresh_every, self._patience = refresh_every, patience
        self._only: set[str] | None = None
        self._reader: Reader | None = None
        self._prepare: Prepare | None = None
        if not topics or not all(topic and "/" not in topic for topic in topics):
            raise SettingsError(f"Kafka needs the names of one or more topics, not {topics!r}")
        if self.format.kind not in (None, "lines", "jsonl"):
            raise SettingsError(f"Kafka messages can be plain text or JSON, not {self.format.kind}")
        if start not in ("earliest", "latest"):
            try:
                datetime.datetime.fromisoformat(start)
            except ValueError:
                raise SettingsError(
                    f"`start` must be earliest, latest or an ISO time, not {start!r}"
                ) from None

    def prepare_with(self, prepare: Prepare | None) -> None:
        self._prepare = prepare

    def start(self, position: Any) -> None:
        self._ledger = Ledger(position, self._accepts_gap, self.health)
        self._started_at, self._is_first_survey = time.time(), True
        group = self._config.get("group.id", self._ledger.group)
        clients = Clients(self._brokers, self._config, group)
        partitions = Partitions(
            clients,
            self._ledger,
            self.health,
            self._topics,
            self._only,
            self._first_mark,
            self._refresh_every,
        )
        prepare = None if self._registry_config else self._prepare
        self._reader = Reader(clients, self._ledger, partitions, prepare)
        self._registry = None
        if self._registry_config:
            self._registry = Registry(self._registry_config, self.format, self.health)
        self._waiting_since: float | None = None
        partitions.refresh(waits=True)
        self._is_first_survey = False
        if self._only is None and not partitions.listed:
            self._give_up_if_hopeless()
        if self._only is None and "group.id" not in self._config:
            logger.info("offsets are committed to the Kafka group %s", group)

    def _first_mark(self, key: str, survey: Survey) -> Mark:
        if self._start == "earliest":
            return Mark(None, time=0)
        if self._start != "latest":
            seconds = datetime.datetime.fromisoformat(self._start).timestamp()
        elif self._is_first_survey and key in survey.extents:
            return Mark(survey.extents[key].high)
        else:  # It could not be reached at the start, and what has come since is wanted.
            seconds = self._started_at
        return Mark(None, time=max(int(seconds * 1000), 0))

    @property
    def _open(self) -> Reader:
        assert self._reader is not None
        return self._reader

    def read(self) -> Sequence[Any] | None:
        reader = self._open
        if not reader.batch.all:  # Otherwise they are still waiting for the registry.
            reader.refresh()
            if not self.live and not reader.unfinished():
                return None
            reader.fetch()
        values = reader.batch.records
        if values and self._registry is not None:
            values = self._registry.decode(reader.batch.all) or []
        self._give_up_if_hopeless()
        return values

    def _give_up_if_hopeless(self) -> None:
        """A live source waits for anything, unless it has been refused from the start."""
        reader = self._open
        obstacles = [] if self.health.is_up else reader.obstacles(self.live)
        if self.live and (reader.has_delivered or self._only is not None):
            obstacles = []
        if self._registry is not None and self._registry.problem is not None:
            obstacles = [self._registry.problem]
        now = time.monotonic()
        self._waiting_since = (self._waiting_since or now) if obstacles else None
        is_impatient = not self.live and now - (self._waiting_since or now) > self._patience
        if obstacles and (is_impatient or all(each.is_lasting for each in obstacles)):
            raise SourceError(self.health.describe())

    def advance(self, count: int) -> None:
        self._open.advance(count)

    def position(self) -> Any:
        return self._ledger.position()

    def message_keys(self) -> list[bytes | None]:
        return self._open.batch.each("key")

    def message_times(self) -> list[int]:
        return self._open.batch.times()

    def locate(self, index: int) -> str:
        message = self._open.batch.all[index]
        return (
            f"topic {message.topic()}, partition {message.partition()}, offset {message.offset()}"
        )

    def saved(self, position: Any) -> None:
        partitions = self._open.partitions
        offsets = {key: position[key][0] for key in partitions.keys if key in position}
        offsets = {key: offset for key, offset in offsets.items() if offset is not None}
        if offsets and "" not in partitions.problems:
            self._open.committer.commit(offsets)

    def lag(self) -> int | None:
        """Offsets that the brokers last reported and that are not yet learned."""
        return None if self._reader is None else self._reader.lag()

    def is_behind(self) -> bool:
        return self._open.is_behind()

    def close(self) -> None:
        if self._reader is not None:
            self._reader.close()
            self._reader = None

    def parts(self) -> list[str]:
        if self.live:
            self._open.partitions.refresh()
        return self._open.partitions.keys

    def restricted(self, parts: Sequence[str]) -> KafkaSource:
        source = copy.copy(self)
        source._only, source._topics = set(parts), sorted(set(map(topic_of, parts)))
        source._reader = source._registry = source._prepare = None
        source.health = Health()
        del source._ledger
        return source
