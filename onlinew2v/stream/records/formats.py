"""From a record's bytes to a sentence."""

import codecs
import dataclasses
import functools
import json
import re
from dataclasses import dataclass
from typing import Any

from onlinew2v.errors import SentenceError, SettingsError

KINDS = ("lines", "jsonl", "csv", "docker", "cri")
DEFAULT_MAX_RECORD_BYTES = 1 << 27
# Rotators add anything after a suffix. The last suffix counts, and never one of a folder.
_SUFFIX = re.compile(r".*\.(?:(jsonl|ndjson|json)|csv|tsv)(?:[._-][^/\\]*)?$", re.I | re.S)
_JSON = json.JSONDecoder()


@dataclass(frozen=True)
class BadRecord:
    """Stands in a chunk for a record that its source could not read."""

    cause: str


@dataclass(frozen=True)
class RecordFormat:
    """How records are written. What is left out is taken from the last run on the same source.

    `kind` is one of `KINDS`; by default a file's suffix decides, then whether there is a `field`.
    `field` is a dotted path in JSON, or a column's name or number (from 1) in CSV and TSV.
    """

    kind: str | None = None
    field: str | None = None
    encoding: str | None = None
    max_bytes: int = DEFAULT_MAX_RECORD_BYTES

    def __post_init__(self) -> None:
        if self.kind not in (None, *KINDS):
            raise SettingsError(f"the record format must be one of {KINDS}, not {self.kind!r}")
        try:
            "".encode(self.encoding or "utf-8")
        except LookupError:
            raise SettingsError(f"{self.encoding!r} is not a known text encoding") from None

    def stored(self) -> dict[str, str]:
        given = {"kind": self.kind, "field": self.field, "encoding": self.encoding}
        return {name: value for name, value in given.items() if value is not None}

    def after(self, stored: dict[str, str]) -> "RecordFormat":
        return dataclasses.replace(self, **(stored | self.stored()))  # type: ignore[arg-type]

    def for_name(self, name: str) -> "RecordFormat":
        if self.kind:
            return self
        if suffix := _SUFFIX.match(name):
            return dataclasses.replace(self, kind="jsonl" if suffix[1] else "csv")
        return dataclasses.replace(self, kind="lines" if self.field is None else "jsonl")

    @property
    def fields(self) -> tuple[str, ...]:
        """Every field that is read from a record, `field` first."""
        return () if self.field is None else (self.field,)

    @functools.cached_property
    def codec(self) -> str:
        name = codecs.lookup(self.encoding or "utf-8").name
        return "utf-8" if name == "utf-8-sig" else name

    @functools.cached_property
    def _path(self) -> list[str]:
        return [] if self.field is None else self.field.split(".")

    def too_long(self) -> BadRecord:
        return BadRecord(f"it is longer than {self.max_bytes:,} bytes (see --max-record-bytes)")

    def undecodable(self, error: UnicodeDecodeError) -> BadRecord:
        byte = error.object[error.start]
        return BadRecord(f"byte 0x{byte:02x} is not valid {self.codec} (see --encoding)")

    def sentence(self, record: Any) -> Any:
        """Bytes are decoded and parsed; `None` is no record; anything else is a sentence."""
        if type(record) is not bytes:
            if isinstance(record, BadRecord):
                raise SentenceError(record.cause)
            return "" if record is None else record
        if len(record) > self.max_bytes:
            raise SentenceError(self.too_long().cause)
        try:
            text = record.decode(self.codec).removeprefix("\ufeff")
        except UnicodeDecodeError as error:
            raise SentenceError(self.undecodable(error).cause) from None
        if self.kind != "jsonl" or not (text := text.strip()):
            return text
        try:
            value, end = _JSON.raw_decode(text)
        except (ValueError, RecursionError) as error:
            raise SentenceError(f"it is not JSON: {error} (see --format)") from None
        if end < len(text):
            raise SentenceError("more follows its JSON value (see --format)")
        return self._field(value)

    def _field(self, record: Any) -> Any:
        value = record
        try:
            for key in self._path:
                value = value[int(key) if type(value) is list else key]
        except (LookupError, TypeError, ValueError):
            value = record.get(self.field) if type(record) is dict else None  # A key with dots.
        if type(value) is str or type(value) is list:
            return value
        keys = f"; it has {', '.join(map(repr, list(record)[:8]))}" if type(record) is dict else ""
        place = "it is not" if self.field is None else f"its field {self.field!r} is missing or not"
        raise SentenceError(f"{place} text or a list of tokens{keys} (see --field)")
