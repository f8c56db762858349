"""Group the events of any Python iterable."""

import itertools
import logging
import time
from collections.abc import Iterable, Iterator
from typing import Any

from onlinew2v.errors import SentenceError, SettingsError
from onlinew2v.stream.records.decoding import decode
from onlinew2v.stream.records.formats import MESSAGE_KEY, RecordFormat
from onlinew2v.stream.records.grouping import Grouper

logger = logging.getLogger("onlinew2v")

_EVENTS_AT_A_TIME = 5000


def group_events(
    events: Iterable[Any], *, field: str, group_by: str, follow: bool = False, **options: Any
) -> Iterator[list[str]]:
    """Turn interleaved events into sequences, for `Word2Vec.learn_many`.

    An event that lacks one of the fields is passed over, and their number is logged. If an event
    is bad or the iterable fails, the sequences so far are given before the error is raised.

    Parameters
    ----------
    events
        Dicts, objects with attributes, tuples (whose fields are "0", "1" and so on), or JSON as
        bytes.
    field, group_by
        As for `RecordFormat`.
    follow
        The events come as they happen. Each is looked at by itself, and a sequence is given soon
        after its gap has run out. Otherwise sequences wait until room is needed, or until the end.
    **options
        `where`, `time_field`, `max_gap`, `max_length` and `max_open_events`, as for `RecordFormat`.

    Examples
    --------
    >>> from onlinew2v.stream import group_events
    >>> clicks = [
    ...     {"user": "ada", "sku": "SKU-637", "at": "2027-01-04T09:00Z"},
    ...     {"user": "bo", "sku": 12, "at": "2027-01-04T09:01Z"},
    ...     {"user": "ada", "sku": "SKU-5", "at": "2027-01-04T09:02Z"},
    ...     {"user": "ada", "sku": "SKU-9", "at": "2027-01-04T17:00Z"},
    ... ]
    >>> list(group_events(clicks, field="sku", group_by="user", time_field="at"))
    [['SKU-637', 'SKU-5'], ['12'], ['SKU-9']]
    """
    if not field or group_by in (None, "", MESSAGE_KEY):
        raise SettingsError("`field` and `group_by` must each name a field of the events")
    if hasattr(events, "columns"):
        raise SettingsError(
            "give a data frame's rows, as from itertuples() or iter_rows(named=True)"
        )
    format = RecordFormat(field=field, group_by=group_by, **options)
    return _sequences(iter(events), format, follow)


def _sequences(events: Iterator[Any], format: RecordFormat, follow: bool) -> Iterator[list[str]]:
    grouper, last_time = Grouper(format), time.monotonic()
    read = taken = missing = 0
    reason = ""
    try:
        for chunk in _chunks(events, 1 if follow else _EVENTS_AT_A_TIME):
            if follow:
                yield from grouper.expire(time.monotonic() - last_time)
                last_time = time.monotonic()
            decoded = decode([tuple(e) if type(e) is list else e for e in chunk], format)
            if faults := decoded.bad[:1]:
                decoded.keep_before(faults[0][0])
            yield from grouper.add(decoded)
            for index, cause in faults:
                raise SentenceError(f"event {read + index}: {cause}")
            if decoded.first_passed_over and not missing:
                index, cause = decoded.first_passed_over
                reason = f"event {read + index}: {cause}"
            read, taken = read + len(chunk), taken + len(decoded.values)
            missing += len(decoded.missing)
    except Exception:
        yield from grouper.flush()
        raise
    yield from grouper.flush()
    if reason and not taken:
        raise SentenceError(f"all {read:,} events were passed over, such as {reason}")
    if missing:
        logger.warning(
            "passed over %s events that lack a field, such as %s", f"{missing:,}", reason
        )


def _chunks(events: Iterator[Any], size: int) -> Iterator[list[Any]]:
    """If the iterator fails, the events before that are still given."""
    while True:
        chunk: list[Any] = []
        try:
            chunk.extend(itertools.islice(events, size))
        except Exception:
            yield chunk
            raise
        if not chunk:
            return
        yield chunk
