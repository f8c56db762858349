"""A count-min sketch, with conservative update and ageing, for words outside the vocabulary."""

import numpy as np

from onlinew2v.core.machine.arrays import F32, power_of_two, zeros
from onlinew2v.core.machine.jit import inline, kernel
from onlinew2v.core.machine.simd import prefetch
from onlinew2v.core.machine.structs import SavedInt
from onlinew2v.core.parts.part import Arrays, Part, Stored, require, within

DEPTH = 4
MIN_WIDTH = 1 << 20


class Sketch(Part):
    counters: F32  # DEPTH rows of `width`.
    width: int
    added: SavedInt  # Tokens since the last halving.
    period: int  # Tokens between halvings.
    halvings: SavedInt

    def memory_bytes(self, rows: int) -> int:
        return super().memory_bytes(rows) if self.added else 0

    def export(self, rows: int, since: int | None) -> Arrays:
        places = np.flatnonzero(self.counters != 0).astype(np.int32)
        return {"sketch_places": places, "sketch_counts": self.counters[places]}

    def restore(self, rows: int, stored: Stored) -> None:
        counts = stored.read("sketch_counts")
        require(within(counts, 0, 1e38), "the sketch")
        self.counters = zeros(len(self.counters), np.float32)
        self.counters[stored.read("sketch_places")] = counts


def new_sketch(max_words: int, min_count: int) -> Sketch:
    width = max(MIN_WIDTH, power_of_two(min(max_words, 1 << 24)))
    # Collisions add about period / width to a count, which must stay well short of min_count.
    period = width * min(max(min_count - 1, 1), 4) // 4
    return Sketch(counters=zeros(DEPTH * width, np.float32), width=width, period=period)


@inline
def _counter(sketch: Sketch, key: np.uint64, row: int) -> int:
    # Two halves of one key give every row's column.
    column = (key >> np.uint64(32)) + np.uint64(row) * (key | np.uint64(1))
    return row * sketch.width + (int(np.int64(column)) & (sketch.width - 1))


@inline
def prefetch_counters(sketch: Sketch, key: np.uint64) -> None:
    for row in range(DEPTH):
        prefetch(sketch.counters, _counter(sketch, key, row))


@inline
def estimate(sketch: Sketch, key: np.uint64) -> float:
    least = np.inf
    for row in range(DEPTH):
        least = min(least, sketch.counters[_counter(sketch, key, row)])
    return least


@inline
def raise_to(sketch: Sketch, key: np.uint64, count: float) -> None:
    for row in range(DEPTH):
        counter = _counter(sketch, key, row)
        sketch.counters[counter] = max(sketch.counters[counter], count)


@inline
def erase(sketch: Sketch, key: np.uint64) -> None:
    """Zero the word's lowest counter, the one that other words are least likely to share."""
    least = estimate(sketch, key)
    for row in range(DEPTH):
        if sketch.counters[_counter(sketch, key, row)] == least:
            sketch.counters[_counter(sketch, key, row)] = 0
            break


@kernel
def add(sketch: Sketch, key: np.uint64, amount: float) -> float:
    """Count one occurrence and return the word's estimate."""
    if sketch.added >= sketch.period:
        # Without ageing, collisions alone would admit every one-off id in the end.
        sketch.added, sketch.halvings = 0, sketch.halvings + 1
        scale(sketch, 0.5, amount)
    sketch.added += 1
    count = estimate(sketch, key) + amount
    raise_to(sketch, key, count)
    return count


@kernel
def scale(sketch: Sketch, factor: float, occurrence: float) -> None:
    """Multiply all counters. What is left of less than 1/64 of an occurrence becomes zero."""
    counters = sketch.counters
    ratio, least = np.float32(factor), np.float32(occurrence / 64)
    for i in range(len(counters)):
        scaled = counters[i] * ratio
        counters[i] = scaled if scaled >= least else np.float32(0)
