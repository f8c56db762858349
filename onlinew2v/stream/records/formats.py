"""The options that say how records are read, filtered and grouped."""

import codecs
import dataclasses
import functools
import re
from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass
from typing import Any

from onlinew2v.errors import SettingsError
from onlinew2v.stream.records.fields import as_text

KINDS = ("lines", "jsonl", "csv", "docker", "cri")
MESSAGE_KEY = "@key"
DEFAULT_MAX_RECORD_BYTES = 1 << 27
_NEED_GROUPING = ("time_field", "max_gap", "max_length", "max_open_events")
_REMEMBERED = ("kind", "field", "encoding", "where", "group_by", *_NEED_GROUPING)
# Rotators add anything after a suffix. The last suffix counts, and never one of a folder.
_SUFFIX = re.compile(r".*\.(?:(jsonl|ndjson|json)|csv|tsv)(?:[._-][^/\\]*)?$", re.I | re.S)


@dataclass(frozen=True)
class BadRecord:
    """Stands in a chunk for a record that its source could not read."""

    cause: str


@dataclass(frozen=True)
class RecordFormat:
    """How a source's records become sentences.

    A model remembers these options for each source, all but `max_bytes`. What is left out is
    taken from the last run; an empty `field`, `where`, `group_by` or `time_field` clears it.

    Parameters
    ----------
    kind
        How records are written: lines, jsonl, csv, docker or cri. By default a file's suffix
        decides, and then whether any field is named.
    field
        What to learn from each record: a dotted path in JSON, or a table's column by name or by
        number from 1. It holds text or a list of tokens; when grouping, it holds one token.
    encoding
        The records' text encoding, by default UTF-8.
    max_bytes
        A longer record is bad.
    where
        Learn only the records in which each of these fields has the given value, or one of the
        values if several are given.
    group_by
        Each record is one event, and the events that agree in this field form a sequence. Give
        @key for the key of a Kafka message.
    time_field
        The field that holds an event's time, as ISO 8601 or since 1970. By default it is a Kafka
        message's timestamp; other events count as happening when they are read.
    max_gap
        A sequence ends when its key has had no event for this many seconds, by default 1800.
    max_length
        A sequence ends at this many events, by default 1000.
    max_open_events
        The most events that wait in unfinished sequences, by default a million. At that number
        the sequences that have been quiet longest are learned, until half are left.

    Examples
    --------
    >>> from onlinew2v.stream import RecordFormat
    >>> reviews = RecordFormat(field="review.text", where={"language": "en"})
    >>> clicks = RecordFormat(field="sku", group_by="user", where={"type": ["view", "buy"]})
    >>> clicks.fields
    ('sku', 'type', 'user')
    """

    kind: str | None = None
    field: str | None = None
    encoding: str | None = None
    max_bytes: int = DEFAULT_MAX_RECORD_BYTES
    _: KW_ONLY
    where: Mapping[str, Any] | None = dataclasses.field(default=None, hash=False)
    group_by: str | None = None
    time_field: str | None = None
    max_gap: float | None = None
    max_length: int | None = None
    max_open_events: int | None = None

    def __post_init__(self) -> None:
        if self.kind not in (None, *KINDS):
            raise SettingsError(f"the record format must be one of {KINDS}, not {self.kind!r}")
        try:
            "".encode(self.encoding or "utf-8")
        except LookupError:
            raise SettingsError(f"{self.encoding!r} is not a known text encoding") from None
        for name in ("field", "group_by", "time_field"):
            if not isinstance(getattr(self, name), str | None):
                raise SettingsError(f"`{name}` must be a field's name or number, as a string")
        if self.field and self.field == self.group_by:
            raise SettingsError("`field` names the item and `group_by` its owner; they must differ")
        if self.max_gap is not None and not (
            isinstance(self.max_gap, int | float) and self.max_gap > 0
        ):
            raise SettingsError(f"`max_gap` must be seconds above 0, not {self.max_gap!r}")
        for name in ("max_length", "max_open_events"):
            if (value := getattr(self, name)) is not None and (type(value) is not int or value < 2):
                raise SettingsError(f"`{name}` must be a whole number from 2, not {value!r}")
        if self.where is not None:
            object.__setattr__(self, "where", _conditions(self.where))

    def stored(self) -> dict[str, Any]:
        """The options to remember."""
        return {name: value for name in _REMEMBERED if (value := getattr(self, name))}

    def after(self, stored: Mapping[str, Any]) -> RecordFormat:
        """This format, completed by what the last run `stored`."""
        given = {name: value for name in _REMEMBERED if (value := getattr(self, name)) is not None}
        options = dict(stored) | given
        if not options.get("group_by"):
            if needless := [name for name in _NEED_GROUPING if given.get(name)]:
                raise SettingsError(f"`{needless[0]}` has no effect without `group_by`")
            options |= dict.fromkeys(_NEED_GROUPING)
        completed: dict[str, Any] = {name: value or None for name, value in options.items()}
        return dataclasses.replace(self, **completed)

    def for_name(self, name: str) -> RecordFormat:
        """This format with its `kind` settled, for a file of that name."""
        if self.kind:
            return self
        if suffix := _SUFFIX.match(name):
            return dataclasses.replace(self, kind="jsonl" if suffix[1] else "csv")
        return dataclasses.replace(self, kind="jsonl" if self.fields else "lines")

    @functools.cached_property
    def fields(self) -> tuple[str, ...]:
        """Every field that is read from a record, `field` first."""
        names = (self.field, *(self.where or ()), self.group_by, self.time_field)
        return tuple(name for name in names if name and name != MESSAGE_KEY)

    @functools.cached_property
    def codec(self) -> str:
        """Python's own name for the encoding."""
        name = codecs.lookup(self.encoding or "utf-8").name
        return "utf-8" if name == "utf-8-sig" else name

    def too_long(self) -> BadRecord:
        """What stands for a record of more than `max_bytes`."""
        return BadRecord(f"it is longer than {self.max_bytes:,} bytes (see `max_bytes`)")

    def undecodable(self, error: UnicodeDecodeError) -> BadRecord:
        """What stands for a record that is not in the encoding."""
        byte = error.object[error.start]
        return BadRecord(f"byte 0x{byte:02x} is not valid {self.codec} (see `encoding`)")


def _conditions(where: Mapping[str, Any]) -> dict[str, list[str]]:
    """By field, the texts that it may equal."""
    if not isinstance(where, Mapping) or not all(type(name) is str and name for name in where):
        raise SettingsError("`where` must be a dict from fields' names to their values")
    if MESSAGE_KEY in where:
        raise SettingsError("`where` cannot look at a message's key")
    several = (list, tuple, set, frozenset)
    return {
        name: sorted(set(map(as_text, values if isinstance(values, several) else [values])))
        for name, values in where.items()
    }
