"""The reservoir of negative samples, in which a word's share follows count ** exponent.

A word is added in proportion to the growth of that mass (Kaji and Kobayashi 2017). Decay scales
every count alike, so it changes no share; and a newcomer always outweighs the word it evicts, so
it takes over that row's samples and adds only the difference.
"""

import math
from typing import Annotated

import numpy as np

from onlinew2v.core.machine.arrays import F64, I32, zeros
from onlinew2v.core.machine.hashing import mix
from onlinew2v.core.machine.jit import inline, kernel
from onlinew2v.core.machine.rng import Random, below, scaled, uniform
from onlinew2v.core.machine.simd import keep_rolled, prefetch
from onlinew2v.core.machine.structs import SavedFloat
from onlinew2v.core.parts.part import Arrays, ByRow, Part, Stored, require, within

# A word is fed again once its count has grown by this factor, which spares frequent words a
# power per occurrence and leaves every share within about 4% of exact.
_FEED_GROWTH = 1 + 1 / 8
_FIRST_DENSITY = 1.0
_SAMPLES_AHEAD = 16  # The sample that a new one will swap with is fetched this long before.
_SMALL_GROWTH = 1e-4  # Below this, log(1 + x) is as good as x.
_MOST_DUE = 256


class Sampler(Part):
    reservoir: I32  # Rows, in random order, so that a run of them is a random sample.
    filled: int
    exponent: float
    density: SavedFloat  # Samples per unit of mass, until the reservoir is full.
    mass: SavedFloat
    fed: Annotated[F64, ByRow("fed_counts")]  # Each row's count when it was last fed.
    due: I32  # Scratch space: the rows that are being fed,
    gains: F64  # and the mass that each has gained.

    def in_use(self, rows: int) -> dict[str, int]:
        return super().in_use(rows) | {"reservoir": self.filled, "due": 0, "gains": 0}

    def export(self, rows: int, since: int | None) -> Arrays:
        # Whoever is sent only the changes draws a reservoir anew.
        reservoir = self.reservoir[: self.filled if since is None else 0]
        return super().export(rows, since) | {"reservoir": reservoir}

    def restore(self, rows: int, stored: Stored) -> None:
        super().restore(rows, stored)
        self.filled = len(stored.read_into("reservoir", self.reservoir))
        require(within(self.reservoir[: self.filled], 0, rows - 1), "the reservoir's rows")
        require(within(self.fed[:rows], 0, 1e300), "the reservoir's counts")
        require(self.density > 0 and self.mass >= 0, "the reservoir's mass")


def new_sampler(max_words: int, exponent: float, half_life: float) -> Sampler:
    wanted = min(max(64 * max_words, 1 << 16), max(max_words, 1 << 20))
    # Half the samples turn over in a half-life, which must not cost more than the learning does.
    reservoir = zeros(int(min(wanted, max(4 * half_life, 1 << 12))), np.int32)
    return Sampler(
        reservoir=reservoir,
        exponent=exponent,
        density=_FIRST_DENSITY,
        due=zeros(_MOST_DUE, np.int32),
        gains=zeros(_MOST_DUE, np.float64),
    )


@inline
def _mass(sampler: Sampler, count: float) -> float:
    if count <= 0:
        return 0.0
    if sampler.exponent == 0.75:  # The usual one; two roots are far quicker than a power.
        return math.sqrt(count * math.sqrt(count))
    return math.pow(count, sampler.exponent)


@inline
def share(sampler: Sampler, count: float) -> float:
    return min(_mass(sampler, count) / sampler.mass, 1.0)


@inline
def follow(sampler: Sampler, random: Random, counts: F64, rows: I32, start: int, stop: int) -> None:
    """Feed those of the rows that are due. Negative ones are passed over."""
    fed, due = sampler.fed, sampler.due
    for first in range(start, stop, _MOST_DUE):
        listed = 0
        for at in range(first, min(first + _MOST_DUE, stop)):
            keep_rolled()
            due[listed] = row = rows[at]
            if row >= 0:  # Which are due, a CPU could not predict, so that takes no branch.
                listed += counts[row] > fed[row] * _FEED_GROWTH
        if listed:
            _feed(sampler, random, counts, listed)


@kernel
def _feed(sampler: Sampler, random: Random, counts: F64, listed: int) -> None:
    """Give the first rows in `due` samples for the mass that they have gained."""
    fed, due, gains = sampler.fed, sampler.due, sampler.gains
    for i in range(listed):  # In a loop of their own, the roots overlap.
        keep_rolled()
        row = due[i]
        count = max(counts[row], fed[row])  # The counting thread may just have emptied the row.
        gains[i] = _mass(sampler, count) - _mass(sampler, fed[row])
        fed[row] = count
    for i in range(listed):
        gain = gains[i]
        if sampler.filled < len(sampler.reservoir):
            gain = _append(sampler, random, due[i], gain)
        if gain > 0:
            _overwrite(sampler, random, due[i], gain)


@inline
def _append(sampler: Sampler, random: Random, row: int, gain: float) -> float:
    """Shuffle samples in while there is room, and return the mass that found none."""
    reservoir, filled = sampler.reservoir, sampler.filled
    wanted = max(gain * sampler.density, 1.0 if gain > 0 and not filled else 0.0)
    copies = int(min(wanted + uniform(random), len(reservoir) - filled))
    for end in range(filled, filled + copies):
        keep_rolled()
        prefetch(reservoir, _swapped_with(end + _SAMPLES_AHEAD))
        place = _swapped_with(end)
        reservoir[end] = reservoir[place]
        reservoir[place] = row
    sampler.filled = filled + copies
    placed = gain if sampler.filled < len(reservoir) else min(gain, copies / sampler.density)
    sampler.mass += placed
    return gain - placed


@inline
def _swapped_with(end: int) -> int:
    """A random place up to `end`, as in Fisher and Yates's shuffle. It can be known in advance."""
    return scaled(mix(np.uint64(end)), end + 1)


@inline
def _overwrite(sampler: Sampler, random: Random, row: int, gain: float) -> None:
    # n draws with replacement spare a share exp(-n / size), to equal mass / (mass + gain).
    reservoir, growth = sampler.reservoir, gain / sampler.mass
    share = growth if growth < _SMALL_GROWTH else min(math.log1p(growth), 20.0)
    for _ in range(int(len(reservoir) * share + uniform(random))):
        keep_rolled()
        reservoir[below(random, len(reservoir))] = row
    sampler.mass += gain


@inline
def rescale(sampler: Sampler, extent: int, factor: float) -> None:
    """Follow a change of the scale that counts are kept in."""
    for row in range(extent):
        sampler.fed[row] *= factor
    sampler.mass *= _mass(sampler, factor)
    sampler.density = min(sampler.density / _mass(sampler, factor), 1e30)


@kernel
def refill(sampler: Sampler, random: Random, counts: F64, rows: int) -> None:
    """Start again from these counts, after a change that feeding cannot express."""
    mass = 0.0
    for row in range(rows):
        mass += _mass(sampler, counts[row])
    sampler.filled, sampler.mass = 0, 0.0
    sampler.density = len(sampler.reservoir) / mass if mass > 0 else _FIRST_DENSITY
    sampler.density = min(sampler.density, _FIRST_DENSITY)
    for row in range(rows):
        sampler.fed[row], sampler.due[0] = 0.0, row
        _feed(sampler, random, counts, 1)
