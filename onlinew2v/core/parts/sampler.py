"""The reservoir of negative samples, in which a word's share follows count ** exponent.

A word is added in proportion to the growth of that mass (Kaji and Kobayashi 2017). Decay scales
every count alike, so it changes no share; and a newcomer always outweighs the word it evicts, so
it takes over that row's samples and adds only the difference.
"""

import math
from typing import Annotated

import numpy as np

from onlinew2v.core.machine.arrays import F64, I32, zeros
from onlinew2v.core.machine.jit import inline, kernel
from onlinew2v.core.machine.rng import Random, below, later_below, uniform
from onlinew2v.core.machine.simd import prefetch
from onlinew2v.core.machine.structs import SavedFloat
from onlinew2v.core.parts.part import Arrays, ByRow, Part, Stored, require, within

# A word is fed again once its count has grown by this factor, which spares frequent words a
# power per occurrence and leaves every share within about 2% of exact.
_FEED_GROWTH = 1 + 1 / 16
_FIRST_DENSITY = 1.0
_DRAWS_AHEAD = 8  # The sample that a draw will swap with is fetched this long before.


class Sampler(Part):
    reservoir: I32  # Rows, in random order, so that a run of them is a random sample.
    filled: int
    exponent: float
    density: SavedFloat  # Samples per unit of mass, until the reservoir is full.
    mass: SavedFloat
    fed: Annotated[F64, ByRow("fed_counts")]  # Each row's count when it was last fed.

    def in_use(self, rows: int) -> dict[str, int]:
        return super().in_use(rows) | {"reservoir": self.filled}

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
    return Sampler(reservoir=reservoir, exponent=exponent, density=_FIRST_DENSITY)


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
def is_due(sampler: Sampler, row: int, count: float) -> bool:
    return bool(count > sampler.fed[row] * _FEED_GROWTH)


@kernel
def feed(sampler: Sampler, random: Random, row: int, count: float) -> None:
    reservoir = sampler.reservoir
    gain = _mass(sampler, count) - _mass(sampler, sampler.fed[row])
    sampler.fed[row] = count
    if sampler.filled < len(reservoir):
        wanted = max(gain * sampler.density, 1.0 if gain > 0 and not sampler.filled else 0.0)
        prefetch(reservoir, later_below(random, _DRAWS_AHEAD + 1, sampler.filled + 1))
        copies = int(min(wanted + uniform(random), len(reservoir) - sampler.filled))
        for _ in range(copies):
            place = below(random, sampler.filled + 1)
            prefetch(reservoir, later_below(random, _DRAWS_AHEAD, sampler.filled + 1))
            reservoir[sampler.filled] = reservoir[place]
            reservoir[place] = row
            sampler.filled += 1
        placed = gain if sampler.filled < len(reservoir) else min(gain, copies / sampler.density)
        sampler.mass += placed
        gain -= placed
    if gain > 0:
        # n draws with replacement spare a share exp(-n / size), to equal mass / (mass + gain).
        draws = len(reservoir) * min(math.log1p(gain / sampler.mass), 20.0)
        for _ in range(int(draws + uniform(random))):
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
        sampler.fed[row] = 0.0
        feed(sampler, random, row, counts[row])
