"""Find a field in an event, and read its value as a token, a key or a time."""

import dataclasses
import datetime
import decimal
import difflib
import itertools
import math
import numbers
import re
import uuid
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from onlinew2v.errors import SentenceError

_EXACT_FLOATS = 2**53
# As seconds this is the year 5138, and as milliseconds 1973, so the size tells the unit.
_LATEST_SECONDS = 1e11
_FIELDS_SHOWN = 12
_PANDAS_NULLS = ("NAType", "NaTType")
# As numbers since 1970, 20270104 and 20270104093000 would be times that no event has.
_COMPACT_TIME = re.compile(r"((?:19|20)\d\d(?:0[1-9]|1[0-2])[0-3]\d)(\d{4}|\d{6})?")
_ZONE_NAME = re.compile(r" ?(?:UTC|GMT)$|(?<=[\dZ])\[[\w/+-]+\]$")
_SIMILAR, _DEPTH_SEARCHED = 0.8, 2
_WORDS = re.compile(r"[^\W\d] [^\W\d]")


def column(events: list[Any], name: str) -> list[Any]:
    """Each event's value of a field, or `None` where it has none."""
    try:
        values = events
        for key in name.split("."):
            values = list(map(dict.get, values, itertools.repeat(key)))
        if "." not in name or None not in values:
            return values
    except TypeError:  # Something on the path is not a dict.
        pass
    return [_look_up(event, name) for event in events]


def _look_up(event: Any, name: str) -> Any:
    value = event
    for key in name.split("."):
        if (value := _child(value, key)) is None:
            return _child(event, name)  # The name itself may hold dots.
    return value


def _child(parent: Any, key: str) -> Any:
    if isinstance(parent, dict | Mapping):
        return parent.get(key)
    if isinstance(parent, list | tuple) and key.removeprefix("-").isdecimal():
        return parent[int(key)] if -len(parent) <= int(key) < len(parent) else None
    is_object = hasattr(parent, "__dict__") or key in names(parent)
    return getattr(parent, key, None) if is_object else None


def names(event: Any) -> list[Any]:
    """The names of an event's own fields."""
    if isinstance(event, Mapping):
        return list(event)
    if dataclasses.is_dataclass(event):
        return [field.name for field in dataclasses.fields(event)]
    return list(getattr(event, "_fields", ()))


def listing(event: Any) -> str:
    """An event's fields, for a message."""
    shown = [repr(str(name)[:40]) for name in names(event)]
    return ", ".join(shown[:_FIELDS_SHOWN] + ["..."] * (len(shown) > _FIELDS_SHOWN)) or "none"


def likely_meant(event: Any, name: str) -> str | None:
    """For a field that an event does not have, one with a similar name, or else one with text."""
    leaves = dict(_leaves(event, "", name.count(".") + _DEPTH_SEARCHED))
    if any(path == name or name.startswith(path + ".") for path in leaves):
        return None  # It is there, and null.
    folded = {path.casefold(): path for path in leaves}
    if similar := difflib.get_close_matches(name.casefold(), folded, 1, _SIMILAR):
        return folded[similar[0]]
    texts = (path for path, value in leaves.items() if type(value) is str and _WORDS.search(value))
    return next(texts, None)


def _leaves(event: Any, prefix: str, depth: int) -> Iterator[tuple[str, Any]]:
    for key in names(event):
        path, value = f"{prefix}{key}", _child(event, key) if type(key) is str else None
        if isinstance(value, dict) and depth:
            yield from _leaves(value, path + ".", depth - 1)
        else:
            yield path, value


def is_nothing(value: Any) -> bool:
    """Whether a value is one of the ways to write that there is none."""
    if isinstance(value, float):
        return math.isnan(value)
    return (
        value is None or (type(value) is str and not value) or type(value).__name__ in _PANDAS_NULLS
    )


def as_text(value: Any) -> str:
    """A value as it would be typed on a command line."""
    if type(value) is str:
        return value
    if value is None:
        return "null"
    if isinstance(value, bool | np.bool_):
        return "true" if value else "false"
    if isinstance(value, float) and value.is_integer():  # Tables with gaps write 7 as 7.0.
        return str(int(value))
    return str(value)


def as_token(value: Any) -> str:
    """The spelling of an id, which is a string or a whole number."""
    if isinstance(value, bytes):
        value = value.decode("utf-8", "backslashreplace")
    if isinstance(value, float) and not (value.is_integer() and abs(value) < _EXACT_FLOATS):
        raise SentenceError(f"{value!r} is not an exact whole number")
    is_id = isinstance(value, str | int | float | numbers.Integral | uuid.UUID | decimal.Decimal)
    if not is_id or isinstance(value, bool):
        raise SentenceError(f"a {type(value).__name__} is neither a string nor a whole number")
    return as_text(value)


def is_compact_time(value: Any) -> bool:
    """Whether digits spell a date and a time of day; or, as text, a date."""
    found = _COMPACT_TIME.fullmatch(str(value))
    return found is not None and (isinstance(value, str) or found[2] is not None)


def as_time(value: Any) -> float:
    """A time since 1970, in any of the units that `in_seconds` tells apart."""
    try:
        if is_compact_time(value):
            value = f"{str(value)[:8]}T{str(value)[8:] or '00'}"
        if isinstance(value, str):
            text = _ZONE_NAME.sub("", value.strip())
            is_number = text.replace(".", "", 1).isdecimal()
            value = float(text) if is_number else datetime.datetime.fromisoformat(text)
        elif isinstance(value, np.datetime64):
            value = value.astype("datetime64[us]").item()
        if type(value) is datetime.date:
            value = datetime.datetime.combine(value, datetime.time())
        if isinstance(value, datetime.datetime):
            return (value if value.tzinfo else value.replace(tzinfo=datetime.UTC)).timestamp()
        if not isinstance(value, bool) and math.isfinite(value):
            return float(value)
    except ValueError, TypeError, OverflowError:
        pass
    raise SentenceError(f"{str(value)[:40]!r} is neither an ISO 8601 time nor a number")


def in_seconds(times: list[float]) -> np.ndarray[Any, Any]:
    """Times that are each in seconds, milliseconds, microseconds or nanoseconds."""
    seconds = np.array(times, np.float64)
    for _ in range(3):
        seconds[seconds > _LATEST_SECONDS] /= 1000
    return seconds
