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
def scaled(bits: np.uint64, bound: int) -> int:
    return int(np.int64((bits >> np.uint64(32)) * np.uint64(bound) >> np.uint64(32)))


@inline
def below(random: Random, bound: int) -> int:
    """Uniform on `range(bound)`, for bounds under 2**32."""
    return scaled(next_bits(random), bound)


@inline
def uniform(random: Random) -> float:
    return float(np.int64(next_bits(random) >> np.uint64(11))) * 2.0**-53


@inline
def centred_noise(seed: np.uint64, index: int) -> np.float32:
    """Number `index` of a seed's series, uniform between -0.5 and 0.5.

    This is MurmurHash3's finalizer. Its 32 bits let a loop over the indices run in vector lanes.
    """
    bits = np.uint32(np.uint32(index) * np.uint32(seed >> np.uint64(32) | np.uint64(1)))
    bits = np.uint32(bits + np.uint32(seed))
    bits = np.uint32((bits ^ bits >> np.uint32(16)) * np.uint32(0x85EBCA6B))
    bits = np.uint32((bits ^ bits >> np.uint32(13)) * np.uint32(0xC2B2AE35))
    return np.float32(np.int32(bits)) * np.float32(2.0**-32)
