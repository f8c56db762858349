"""SplitMix64: a random stream whose whole state is one saved integer."""

import numpy as np

from onlinew2v.core.machine.hashing import GOLDEN, mix
from onlinew2v.core.machine.jit import inline
from onlinew2v.core.machine.structs import SavedInt, Struct


class Random(Struct):
    state: SavedInt


@inline
def next_bits(random: Random) -> np.uint64:
    state = np.uint64(random.state) + GOLDEN
    random.state = int(np.int64(state))
    return mix(state)


@inline
def _scaled(bits: np.uint64, bound: int) -> int:
    return int(np.int64((bits >> np.uint64(32)) * np.uint64(bound) >> np.uint64(32)))


@inline
def below(random: Random, bound: int) -> int:
    """Uniform on `range(bound)`, for bounds under 2**32."""
    return _scaled(next_bits(random), bound)


@inline
def later_below(random: Random, draws: int, bound: int) -> int:
    """What `below` will give this many draws from now."""
    return _scaled(mix(np.uint64(random.state) + np.uint64(draws) * GOLDEN), bound)


@inline
def unit_interval(bits: np.uint64) -> float:
    return float(np.int64(bits >> np.uint64(11))) * 2.0**-53


@inline
def uniform(random: Random) -> float:
    return unit_interval(next_bits(random))
