"""From one record's bytes to its text or its JSON value."""

import functools
import json
import operator
import re
from collections.abc import Callable, Sequence
from typing import Annotated, Any

import msgspec

from onlinew2v.stream.records.fields import listing
from onlinew2v.stream.records.formats import BadRecord, RecordFormat

# Schema Registry's two framings: a byte, then a schema's id in 4 bytes or its GUID in 16.
FRAME_BYTES = {b"\0": 5, b"\1": 17}
# Text has none of these control characters, and binary encodings are full of them.
_BINARY = bytes([*range(0x07), *range(0x0E, 0x1B), *range(0x1C, 0x20)])
_BINARY_CHARACTER = re.compile(f"[{re.escape(_BINARY.decode())}]")
_DOCKER_FIELDS = {"log", "stream", "time"}
_RECORDS_SAMPLED = 20
_decode_json = msgspec.json.Decoder().decode


def parse_all(records: Sequence[Any], format: RecordFormat, refuses_binary: bool) -> list[Any]:
    """Each record's value, or a `BadRecord`. Blank records are `None`."""
    is_json = format.kind == "jsonl"
    if is_json and format.codec == "utf-8" and _are_short_bytes(records, format):
        try:
            return list(map(_decode_json, records))
        except ValueError, RecursionError:
            pass
    parsed = []
    for record in records:
        if type(record) is bytes:
            record = _parse(record, format, refuses_binary and not is_json)
        elif format.field and type(record) in (str, list):  # Such as a table's cell.
            record = {format.field: record}
        elif hasattr(record, "__next__"):  # An iterator of tokens can be read only once.
            record = list(record)
        parsed.append(record)
    return parsed


def texts_in(records: Sequence[Any], field: str, format: RecordFormat) -> list[str] | None:
    """Each record's text, if every one simply has some. No other field becomes a Python object."""
    kinds = set(map(type, records))
    if kinds == {str}:  # A table's cells.
        return list(records) if all(records) else None
    if kinds != {bytes} or format.kind != "jsonl" or format.codec != "utf-8":
        return None
    if len(data := b"\n".join(records)) > format.max_bytes:
        return None
    try:
        data.decode()  # The decoder does not check the UTF-8 of what it skips.
        decode, take = _text_readers(field)
        return list(map(take, map(decode, records)))
    except ValueError, RecursionError:
        return None


@functools.lru_cache(maxsize=16)
def _text_readers(field: str) -> tuple[Callable[[bytes], Any], Callable[[Any], str]]:
    """A decoder that requires text at the field's path, and a function to take that out."""
    keys = field.split(".")
    shape: Any = Annotated[str, msgspec.Meta(min_length=1)]
    for key in reversed(keys):
        shape = msgspec.defstruct("Event", [("value", shape)], rename={"value": key}, gc=False)
    return msgspec.json.Decoder(shape).decode, operator.attrgetter(".".join(["value"] * len(keys)))


def _are_short_bytes(records: Sequence[Any], format: RecordFormat) -> bool:
    """Whether all the records are bytes, and none is too long."""
    return set(map(type, records)) == {bytes} and max(map(len, records)) <= format.max_bytes


def is_binary(data: bytes) -> bool:
    """Whether UTF-8 holds control characters that text does not."""
    return any(byte in data for byte in _BINARY)


def _parse(record: bytes, format: RecordFormat, refuses_binary: bool) -> Any:
    if len(record) > format.max_bytes:
        return format.too_long()
    is_json = format.kind == "jsonl"
    if (is_json or refuses_binary) and format.codec == "utf-8" and record[:1] in FRAME_BYTES:
        return _parse_framed(record)
    try:
        text = record.decode(format.codec).removeprefix("\ufeff")
    except UnicodeDecodeError as error:
        return format.undecodable(error)
    if refuses_binary and _BINARY_CHARACTER.search(text):
        return BadRecord(
            "it is binary, not text; Avro and Protobuf are read through a `schema_registry`, and"
            ' text with control characters by `kind="lines"`'
        )
    if not text or text.isspace():
        return None
    if is_json:
        return _parse_json(text)
    return {format.field: text} if format.field else text  # A plain line is its own only field.


def _parse_json(text: str) -> Any:
    try:
        return _decode_json(text)
    except ValueError, RecursionError:
        pass  # Python's own JSON also allows NaN and lone surrogates, and it writes them.
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        if text.strip() in ("[", "{", "[{"):
            return BadRecord(
                "it begins JSON that spans several lines; write one record a line, as `jq -c .`"
                " does, or `jq -c '.[]'` for an array"
            )
        return BadRecord(f"it is not JSON: {error} (see `kind`)")


def _parse_framed(record: bytes) -> Any:
    """A JSON object needs no schema, so it can be read without asking the registry."""
    payload = record[FRAME_BYTES[record[:1]] :]
    if (event := _as_object(payload)) is not None:
        return event
    return BadRecord(
        "it is binary. If it is Avro or Protobuf in Schema Registry's framing, read it from Kafka"
        " with `schema_registry`; other binary data, such as Java's numbers, cannot be read"
    )


def _as_object(record: Any) -> dict[str, Any] | None:
    text = record.decode("utf-8", "replace") if type(record) is bytes else record
    if type(text) is not str or not (text := text.lstrip("\ufeff \t")).startswith("{"):
        return None
    return event if type(event := _parse_json(text)) is dict else None


def are_objects(records: Sequence[Any]) -> bool:
    """Whether most of the first records are JSON objects. A log may hold one here and there."""
    sample = [record for record in records[:_RECORDS_SAMPLED] if type(record) is str and record]
    return 2 * sum(_as_object(record) is not None for record in sample) > len(sample)


def refuse_objects(texts: list[Any]) -> list[Any]:
    """Learned as plain text, a JSON object's keys and escapes would become words."""
    events = map(_as_object, texts)
    return [
        text if event is None else BadRecord(needs_field(event, is_line=True))
        for text, event in zip(texts, events, strict=True)
    ]


def needs_field(event: dict[str, Any], is_line: bool = False) -> str:
    """Why an object cannot be learned when no field is named."""
    cause = f"it is an object with the fields {listing(event)}"
    if event.keys() >= _DOCKER_FIELDS:
        return f'{cause}, as in Docker\'s logs; pass `kind="docker"`'
    as_text = ', or pass `kind="lines"` to learn the JSON itself' if is_line else ""
    return f"{cause}; name the one to learn with `field`{as_text}"
