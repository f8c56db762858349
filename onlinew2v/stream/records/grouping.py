"""Gather interleaved events into one sequence for each key and sitting.

Events are only appended as they come. Now and then a sweep sorts them by key and time, cuts them
into sequences, and gives out those that are finished. So events may come out of order, as they
do from the partitions of a topic.
"""

import logging
import time
from typing import Any

import numpy as np
import xxhash

from onlinew2v.stream.records.decoding import Decoded
from onlinew2v.stream.records.fields import in_seconds
from onlinew2v.stream.records.formats import RecordFormat
from onlinew2v.stream.records.open_events import Array, OpenEvents
from onlinew2v.text import encode

logger = logging.getLogger("onlinew2v")

Sequences = list[list[str]]

DEFAULT_MAX_GAP = 1800.0
DEFAULT_MAX_LENGTH = 1000
DEFAULT_MAX_OPEN_EVENTS = 1_000_000
# Long tokens must not take the memory past its bound, so they may use up the room first.
_CHARACTERS_PER_EVENT = 64
_SWEEP_SECONDS, _SWEEP_SHARE = 0.5, 0.02
_CLOCK_SKEW_SECONDS, _DAY = 60, 86_400
_EARLIEST_LIKELY = 20 * 365 * _DAY  # About 1990.


def _hashed(keys: list[Any]) -> Array:
    """Keys are kept only as hashes, which bounds their size and keeps them out of checkpoints."""
    if keys and type(keys[0]) is str:
        try:
            keys = list(map(str.encode, keys))
        except UnicodeEncodeError:
            keys = list(map(encode, keys))
    return np.fromiter(map(xxhash.xxh3_64_intdigest, keys), "<u8", len(keys))


class Grouper:
    """The stage that holds unfinished sequences."""

    def __init__(self, format: RecordFormat) -> None:
        self._by = format.group_by
        self._max_gap = format.max_gap or DEFAULT_MAX_GAP
        self._max_length = format.max_length or DEFAULT_MAX_LENGTH
        self._max_events = format.max_open_events or DEFAULT_MAX_OPEN_EVENTS
        self._events = OpenEvents()
        self._uptime = 0.0  # The time of the events that have none of their own.
        self._latest = 0.0  # The event time that the stream has reached.
        self._quiet = 0.0  # Seconds without events since then.
        self._sweep_at, self._has_checked_time = 0.0, False
        self.cut_sequences = 0  # Ended for lack of room, while they might have gone on.

    def __len__(self) -> int:
        return len(self._events)

    def add(self, events: Decoded) -> Sequences:
        """Take in events. Returns the sequences that had to make room for them."""
        tokens, keys = events.values, _hashed(events.keys or [])
        if not tokens:
            return []
        times = (
            np.full(len(keys), self._uptime) if events.times is None else in_seconds(events.times)
        )
        if events.times is not None and not self._has_checked_time:
            self._check_time(float(np.median(times)))
        # One client with a wrong clock must not end everyone's sequences.
        if len(credible := times[times < time.time() + _CLOCK_SKEW_SECONDS]):
            self._latest = float(credible.max())
        self._quiet = 0.0
        if list in set(map(type, tokens)):
            baskets = [each if type(each) is list else [each] for each in tokens]
            sizes = list(map(len, baskets))
            tokens = [token for basket in baskets for token in basket]
            keys, times = keys.repeat(sizes), times.repeat(sizes)
        ended, start = [], 0
        while start < len(tokens):  # Sweeps fall on the same events however chunks are cut.
            part = slice(start, start := start + max(self._max_events - len(self), 1))
            self._events.append(keys[part], times[part], tokens[part])
            is_heavy = self._events.characters > _CHARACTERS_PER_EVENT * self._max_events
            if len(self) >= self._max_events or is_heavy:
                ended += self._sweep(-np.inf, makes_room=True)
        return ended

    def _check_time(self, seconds: float) -> None:
        """Days or ticks, taken for seconds, would put the gaps in the wrong places."""
        self._has_checked_time = True
        if not _EARLIEST_LIKELY < seconds < time.time() + _DAY:
            logger.warning(
                "the first events' times are read as about %s; if that is wrong, so are the gaps"
                " between them (see `time_field`)",
                np.datetime64(int(np.clip(seconds, -1e12, 1e12)), "s"),
            )

    def expire(self, seconds: float) -> Sequences:
        """Let time pass, and return the sequences whose gap has run out.

        Call this only while the source has caught up. In a backlog, one partition or file may be
        days ahead of another, and its times say nothing about the other's keys.
        """
        self._uptime += seconds
        self._quiet += seconds
        if not self._events or (started := time.monotonic()) < self._sweep_at:
            return []
        now = np.inf if self._quiet > self._max_gap else self._latest + self._quiet
        ended = self._sweep(now - self._max_gap)
        spent = time.monotonic() - started
        self._sweep_at = started + max(_SWEEP_SECONDS, spent / _SWEEP_SHARE)
        return ended

    def flush(self) -> Sequences:
        """End all the sequences."""
        return self._sweep(np.inf) if self._events else []

    def snapshot(self) -> dict[str, Any] | None:
        """The state, to be saved with the source's position."""
        return self._events.snapshot() | {"group_by": self._by} if self._events else None

    def restore(self, snapshot: dict[str, Any] | None) -> Sequences:
        """Go on from a snapshot. If it was grouped by something else, its sequences end here."""
        if snapshot is None:
            return []
        self._events.restore(snapshot)
        self._uptime = float(self._events["times"][-1])
        self._latest = self._uptime if self._uptime < time.time() else 0.0
        return [] if snapshot["group_by"] == self._by else self.flush()

    def _sweep(self, horizon: float, makes_room: bool = False) -> Sequences:
        """Take out the sequences that are full, or whose last event is before the horizon."""
        keys, times = self._events["keys"], self._events["times"]
        order = self._events.by_key_and_time()
        starts = self._find_starts(keys[order], times[order])
        lengths = np.diff(starts, append=len(order))
        last_times = times[order[starts + lengths - 1]]
        has_ended = (lengths == self._max_length) | (last_times < horizon)
        if makes_room:
            evicted = self._choose_quietest(order, starts, lengths, has_ended)
            self._count_cuts(int((last_times[evicted] + self._max_gap >= self._latest).sum()))
            has_ended[evicted] = True
        if not has_ended.any():
            return []
        taken = order[has_ended.repeat(lengths)]
        tokens, is_kept = self._events.tokens(taken), np.ones(len(order), bool)
        is_kept[taken] = False
        self._events.keep(is_kept)
        return _split(tokens, lengths[has_ended], order[starts[has_ended]])

    def _find_starts(self, keys: Array, times: Array) -> Array:
        """Where each sequence begins, among events that are sorted by key and time."""
        begins = np.concatenate(
            [[True], (keys[1:] != keys[:-1]) | (np.diff(times) > self._max_gap)]
        )
        places = np.arange(len(keys))
        places -= np.maximum.accumulate(places * begins)
        return np.flatnonzero(places % self._max_length == 0)

    def _choose_quietest(self, order: Array, starts: Array, lengths: Array, gone: Array) -> Array:
        """The sequences that must end to free half of the room, by when they last grew."""
        newest_first = np.argsort(-np.maximum.reduceat(order, starts))
        newest_first = newest_first[~gone[newest_first]]
        characters = np.add.reduceat(self._events.sizes()[order], starts, dtype=np.int64)
        room = self._max_events // 2
        return newest_first[
            (lengths[newest_first].cumsum() > room)
            | (characters[newest_first].cumsum() > _CHARACTERS_PER_EVENT * room)
        ]

    def _count_cuts(self, count: int) -> None:
        if count and not self.cut_sequences:
            logger.warning(
                "%s sequences were ended before their gap, to make room; more are only counted."
                " To keep more of them open, raise `max_open_events`",
                f"{count:,}",
            )
        self.cut_sequences += count


def _split(tokens: list[str], lengths: Array, arrivals: Array) -> Sequences:
    """Cut the tokens into sequences, and put those in the order in which they began."""
    order, ends = np.argsort(arrivals), lengths.cumsum()
    spans = zip((ends - lengths)[order].tolist(), ends[order].tolist(), strict=True)
    return [tokens[start:end] for start, end in spans]
