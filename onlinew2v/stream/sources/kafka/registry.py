"""Decode messages in Schema Registry's framing, through confluent-kafka's own deserializers."""

import concurrent.futures
import functools
import time
from collections.abc import Mapping
from typing import Any

from onlinew2v.errors import SettingsError, Word2VecError
from onlinew2v.extras import require
from onlinew2v.stream.records.formats import BadRecord, RecordFormat
from onlinew2v.stream.records.parsing import FRAME_BYTES, needs_field
from onlinew2v.stream.sources.health import Health
from onlinew2v.stream.sources.kafka.clients import REQUEST_SECONDS, without_secrets
from onlinew2v.stream.sources.kafka.schemas import EXTRA, Deserializer, load_deserializer
from onlinew2v.stream.sources.kafka.survey import Problem

_PREFIX, _OWN_PREFIXES = "schema.registry.", ("basic.auth.", "bearer.auth.")
_HEADER = "__value_schema_id"
_SCHEMA_NOT_FOUND = 40403
_WAIT_SECONDS, _RETRY_SECONDS = 0.2, 1.0
_MAX_SCHEMAS = 1000


def split_settings(
    config: Mapping[str, Any], url: str | None
) -> tuple[dict[str, Any], dict[str, Any]]:
    """librdkafka's settings and the registry's, which Confluent's tools keep in one file."""
    names = [name for name in config if name.startswith((_PREFIX, *_OWN_PREFIXES))]
    registry = {name.removeprefix(_PREFIX): config[name] for name in names}
    registry.pop("basic.auth.credentials.source", None)  # Only the Java client needs to be told.
    registry |= {"url": url} if url else {}
    if "@" in registry.get("url", ""):
        raise SettingsError(
            "put the registry's credentials in `config` as basic.auth.user.info, not in its URL"
        )
    kafka = {name: value for name, value in config.items() if name not in names}
    return kafka, registry if "url" in registry else {}


class Registry:
    """Fetches each schema once, beside the thread that learns, and decodes by it."""

    def __init__(self, config: dict[str, Any], format: RecordFormat, health: Health) -> None:
        api = require("confluent_kafka.schema_registry", EXTRA)
        self._config = {"timeout": REQUEST_SECONDS, "max.retries": 0} | config
        for name, value in config.items():  # A file of properties holds only text.
            if name.endswith(("timeout", "retries", ".ms", ".sec", "capacity")):
                self._config[name] = int(value) if str(value).isdecimal() else value
        self._new_client = functools.partial(api.SchemaRegistryClient, self._config)
        try:
            self._new_client()
        except (ValueError, TypeError, OSError) as error:
            raise SettingsError(f"Schema Registry: {without_secrets(error, config)}") from None
        self._format, self._health = format, health
        self._name = f"the Schema Registry at {config['url']}"
        self._deserializers: dict[bytes, Deserializer | None] = {}
        self._pool = concurrent.futures.ThreadPoolExecutor(1, "onlinew2v-registry")
        self._fetch: concurrent.futures.Future[Deserializer] | None = None
        self._retry_at, self._has_answered = 0.0, False
        self.problem: Problem | None = None

    def decode(self, messages: list[Any]) -> list[Any] | None:
        """The messages' events, or `None` while a schema is awaited. Unframed ones stay bytes."""
        values = list(map(_framed_value, messages))
        frames = list(map(_frame_of, values))
        for frame in dict.fromkeys(frames):
            if frame and frame not in self._deserializers and not self._await(frame):
                return None
        events = [
            self._event(frame, value) if frame else value
            for frame, value in zip(frames, values, strict=True)
        ]
        # A schema that is unknown may be there by the next batch.
        known = {frame: each for frame, each in self._deserializers.items() if each is not None}
        self._deserializers = dict(known) if len(known) <= _MAX_SCHEMAS else {}
        return events

    def _await(self, frame: bytes) -> bool:
        """Whether this schema has come. Whatever the registry fails at is an outage."""
        if self._fetch is None and time.monotonic() >= self._retry_at:
            self._fetch = self._pool.submit(load_deserializer, self._new_client, frame)
        if self._fetch is None or not concurrent.futures.wait([self._fetch], _WAIT_SECONDS).done:
            return False
        fetch, self._fetch = self._fetch, None
        try:
            self._deserializers[frame] = fetch.result()
        except Word2VecError:
            raise
        except Exception as error:
            if getattr(error, "error_code", None) != _SCHEMA_NOT_FOUND:
                status = getattr(error, "http_status_code", None)
                cause = without_secrets(f"{type(error).__name__}: {error}", self._config)[:300]
                self.problem = Problem(cause, status in (401, 403) and not self._has_answered)
                self._health.fail(self._name, cause)
                self._retry_at = time.monotonic() + _RETRY_SECONDS
                return False
            self._deserializers[frame] = None
        self._has_answered, self.problem = True, None
        self._health.recover(self._name)
        return True

    def _event(self, frame: bytes, value: Any) -> Any:
        if (deserialize := self._deserializers[frame]) is None:
            return BadRecord(f"{self._name} has no schema {int.from_bytes(frame[1:])}")
        if len(value) > self._format.max_bytes:
            return self._format.too_long()
        try:
            event = deserialize(value)
        except Exception as error:  # Each library has its own, for data that does not fit.
            return BadRecord(f"it does not fit its schema: {type(error).__name__}: {error}"[:300])
        if isinstance(event, dict) and not self._format.field:
            return BadRecord(needs_field(event))
        return event


def _framed_value(message: Any) -> bytes | None:
    """A message's value, behind its schema's id if that came in a header."""
    value = message.value()
    for name, header in message.headers() or ():
        if name == _HEADER and header and value is not None:
            return header + value
    return value


def _frame_of(value: bytes | None) -> bytes:
    size = FRAME_BYTES.get(value[:1], 0) if value else 0
    return value[:size] if value and len(value) >= size else b""
