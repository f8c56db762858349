"""The stages that keep no state: parse a chunk's records, filter them, and take out the fields."""

import itertools
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

from onlinew2v.core.parts.batch import MAX_TOKEN_BYTES
from onlinew2v.errors import SentenceError
from onlinew2v.stream.records import fields, parsing
from onlinew2v.stream.records.formats import MESSAGE_KEY, BadRecord, RecordFormat
from onlinew2v.stream.records.framing import Chunk
from onlinew2v.text import encode

_DROP = object()
_VALUES_SHOWN = 8
_SEPARATORS = ",;\t|"
_SEPARATOR = re.compile(f"[{_SEPARATORS}]")


@dataclass
class Decoded:
    """What a chunk's records came to. Every index is a record's place in the chunk."""

    values: list[Any]
    """Sentences; or when grouping, each event's token or list of tokens."""
    indices: Sequence[int]
    keys: list[Any] | None = None
    times: list[Any] | None = None
    bad: list[tuple[int, str]] = field(default_factory=list)
    """The index and the cause of each bad record, in order."""
    missing: list[int] = field(default_factory=list)
    """The valid records that lack a field."""
    filtered: list[int] = field(default_factory=list)
    """The records that `where` left out."""
    first_passed_over: tuple[int, str] | None = None
    """One that is missing a field, or else one that was filtered out, with the reason."""
    looks_mistyped: bool = False
    """That record has another field which was probably meant."""

    def keep(self, marks: Sequence[bool]) -> None:
        """Go on with only the marked values."""
        for name in ("values", "indices", "keys", "times"):
            if (items := getattr(self, name)) is not None:
                setattr(self, name, list(itertools.compress(items, marks)))

    def keep_before(self, end: int) -> None:
        """Forget the records from this index on."""
        self.keep([index < end for index in self.indices])
        self.bad = [fault for fault in self.bad if fault[0] < end]
        self.missing = [index for index in self.missing if index < end]
        self.filtered = [index for index in self.filtered if index < end]

    def convert(self, name: str, convert: Callable[[Any], Any], label: str = "") -> None:
        """Convert one of the lists. A record for which that raises `SentenceError` is bad."""
        converted = []
        for index, value in zip(self.indices, getattr(self, name), strict=True):
            try:
                converted.append(convert(value))
            except SentenceError as error:
                converted.append(_DROP)
                self.bad.append((index, label + error.cause))
        setattr(self, name, converted)
        self.keep([value is not _DROP for value in converted])
        self.bad.sort()


def plain_text(chunk: Sequence[Any], format: RecordFormat) -> str | None:
    """The whole chunk as lines, if each record is simply a sentence. This spares `decode`."""
    if format.fields or format.group_by:
        return None
    try:
        text = chunk.text() if isinstance(chunk, Chunk) else _joined(chunk, format)
    except UnicodeDecodeError:
        return None
    if text and not format.kind and "{" in text and parsing.are_objects(text.split("\n", 20)):
        return None
    return text


def _joined(records: Sequence[Any], format: RecordFormat) -> str | None:
    if format.kind not in (None, "lines") or format.codec != "utf-8":
        return None
    if set(map(type, records)) != {bytes} or len(data := b"\n".join(records)) > format.max_bytes:
        return None
    # NumPy would be quicker, but it lets go of the GIL, and the thread that fetches takes it.
    if data.count(b"\n") >= len(records) or (not format.kind and parsing.is_binary(data)):
        return None
    return None if "\ufeff" in (text := data.decode()) else text + "\n"


def decode(
    chunk: Sequence[Any],
    format: RecordFormat,
    keys: list[Any] | None = None,
    times: list[Any] | None = None,
) -> Decoded:
    """Read a chunk in its source's `format`. `keys` and `times` are those of its messages."""
    if format.field and not (format.where or format.group_by):
        texts = parsing.texts_in(list(chunk), format.field, _settled(chunk, format))
        if texts is not None:
            return Decoded(texts, range(len(texts)))
    decoded = _parse(chunk, format, keys, times)
    for name, allowed in (format.where or {}).items():
        _filter(decoded, name, set(allowed))
    if format.group_by:
        _take_events(decoded, format)
    elif format.field:
        _take_text(decoded, format.field)
    return decoded


def _settled(chunk: Sequence[Any], format: RecordFormat) -> RecordFormat:
    """The format with its `kind` filled in."""
    return chunk.format if isinstance(chunk, Chunk) else format.for_name("")


def _parse(
    chunk: Sequence[Any], format: RecordFormat, keys: list[Any] | None, times: list[Any] | None
) -> Decoded:
    is_framed, settled = isinstance(chunk, Chunk), _settled(chunk, format)
    records = list(chunk)
    values = parsing.parse_all(records, settled, not (is_framed or format.kind))
    from_bytes = bytes in set(map(type, records))
    if from_bytes and settled.kind == "lines" and not format.kind and parsing.are_objects(values):
        values = parsing.refuse_objects(values)
    decoded = Decoded(values, range(len(values)), keys, times)
    kinds = set(map(type, values))
    if type(None) in kinds:  # Blank lines and tombstones are no records.
        decoded.keep([value is not None for value in values])
    if kinds <= ({dict} if format.field else {str}) | {type(None)}:
        return decoded

    def check(value: Any) -> Any:
        if isinstance(value, BadRecord):
            raise SentenceError(value.cause)
        if from_bytes and (cause := _misfit(value, format)):
            raise SentenceError(cause)
        return value

    decoded.convert("values", check)
    return decoded


def _misfit(value: Any, format: RecordFormat) -> str | None:
    """Why a JSON value is not of the shape that the format needs."""
    if type(value) is dict:
        return None if format.field else parsing.needs_field(value)
    if type(value) is list and format.field and format.field.lstrip("-")[:1].isdecimal():
        return None
    if type(value) is list and value and type(value[0]) is dict:
        return (
            "it is a JSON array of objects; write one object a line, as `jq -c '.[]'` does, and"
            " name the text with `field`"
        )
    if format.field and isinstance(value, str | int | float | list):
        return f"it is not a JSON object, so it has no field {format.field!r}"
    return None


def _filter(decoded: Decoded, name: str, allowed: set[str]) -> None:
    found = list(map(fields.as_text, fields.column(decoded.values, name)))
    marks = [text in allowed for text in found]
    if not all(marks):
        first = marks.index(False)
        cause = f"`where` leaves it out, as its field {name!r} is {found[first][:40]!r}"
        if not any(marks) and (others := sorted(set(found) - {found[first]})[:_VALUES_SHOWN]):
            cause += f" (others have {', '.join(repr(text[:40]) for text in others)})"
        if found[first] == "null":
            cause = f"`where` leaves it out, as {_lack(decoded.values[first], name)}"
        decoded.first_passed_over = decoded.indices[first], cause
        decoded.filtered += _unmarked(decoded, marks)
        decoded.keep(marks)


def _unmarked(decoded: Decoded, marks: list[bool]) -> list[int]:
    return [index for index, mark in zip(decoded.indices, marks, strict=True) if not mark]


def _lack(event: Any, name: str) -> str:
    if name in fields.names(event):
        return f"its field {name!r} is null or empty"
    others = f"only {fields.listing(event)}" if fields.names(event) else "nor any other"
    return f"it has no field {name!r}, {others}"


def _require(decoded: Decoded, values: list[Any], name: str) -> None:
    """Pass over the events that have nothing in these values of a field."""
    if set(map(type, values)) <= {str, int} and "" not in values:
        return
    marks = [not fields.is_nothing(value) for value in values]
    if not all(marks):
        first = marks.index(False)
        cause = "it has no key" if name == MESSAGE_KEY else _lack(decoded.values[first], name)
        meant = None if name == MESSAGE_KEY else fields.likely_meant(decoded.values[first], name)
        cause += f" (is {meant[:80]!r} meant?)" if meant else ""
        decoded.first_passed_over = decoded.indices[first], cause
        decoded.looks_mistyped = meant is not None
        decoded.missing += _unmarked(decoded, marks)
        decoded.keep(marks)


def _take(decoded: Decoded, name: str) -> list[Any]:
    """A field's values, once the events that lack it have been passed over."""
    values = fields.column(decoded.values, name)
    _require(decoded, values, name)
    return values if len(values) == len(decoded.values) else fields.column(decoded.values, name)


def _take_text(decoded: Decoded, name: str) -> None:
    def check(value: Any) -> Any:
        if isinstance(value, dict):
            raise SentenceError(f"an object, with {fields.listing(value)} (see `field`)")
        if isinstance(value, int | float):
            raise SentenceError(f"{value!r}, not text; if each record is an event, see `group_by`")
        return value

    decoded.values = _take(decoded, name)
    if not set(map(type, decoded.values)) <= {str, list}:
        decoded.convert("values", check, f"its field {name!r} is ")


def _take_events(decoded: Decoded, format: RecordFormat) -> None:
    assert format.group_by is not None
    if format.group_by != MESSAGE_KEY:
        decoded.keys = _take(decoded, format.group_by)
    elif decoded.keys is not None and not all(decoded.keys):
        _require(decoded, [key or None for key in decoded.keys], MESSAGE_KEY)
    if format.time_field:
        decoded.times = _take(decoded, format.time_field)
    if format.field:
        decoded.values = _take(decoded, format.field)
    else:
        decoded.values = [each.strip() if type(each) is str else each for each in decoded.values]
        if not format.kind and _SEPARATOR.search("".join(map(str, decoded.values))):
            decoded.convert("values", _refuse_row)
    if format.group_by != MESSAGE_KEY:
        _spell(decoded, "keys", fields.as_token, f"its field {format.group_by!r} is no key: ")
    what = f"its field {format.field!r}" if format.field else "it"
    _spell(decoded, "values", _as_tokens, f"{what} is no token: ")
    if format.time_field and not _are_plain_times(decoded.times or []):
        decoded.convert("times", fields.as_time, f"its field {format.time_field!r} is no time: ")


def _as_tokens(value: Any) -> str | list[str]:
    """One token, or those of a list, such as a basket's items."""
    return list(map(_as_token, value)) if isinstance(value, list | tuple) else _as_token(value)


def _as_token(value: Any) -> str:
    if len(encode(token := fields.as_token(value))) > MAX_TOKEN_BYTES:
        raise SentenceError(f"it is longer than the limit of {MAX_TOKEN_BYTES:,} bytes")
    return token


def _spell(decoded: Decoded, name: str, convert: Callable[[Any], Any], label: str) -> None:
    values = getattr(decoded, name)
    if set(map(type, values)) <= {str, int}:
        spelled = list(map(str, values))
        if max(map(len, spelled), default=0) <= MAX_TOKEN_BYTES // 4:
            setattr(decoded, name, spelled)
            return
    decoded.convert(name, convert, label)


def _are_plain_times(times: list[Any]) -> bool:
    is_compact = bool(times) and fields.is_compact_time(times[0])
    is_numbers = set(map(type, times)) <= {int, float}
    return is_numbers and not is_compact and max(map(abs, times), default=0) < 1e30


def _refuse_row(value: Any) -> Any:
    if type(value) is str and any(value.count(separator) > 1 for separator in _SEPARATORS):
        raise SentenceError(
            "it looks like a table's row, and messages are not read as CSV; to take it whole as"
            ' one token, pass `kind="lines"`'
        )
    return value
