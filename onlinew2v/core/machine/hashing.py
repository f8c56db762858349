"""The 64-bit key that stands for a token everywhere in the core."""

import numpy as np

from onlinew2v.core.machine.arrays import U8, U64
from onlinew2v.core.machine.jit import inline
from onlinew2v.core.machine.simd import load_eight_bytes

GOLDEN = np.uint64(0x9E3779B97F4A7C15)
NO_KEY = np.uint64(0)
HASH_OVERREAD = 8  # Bytes past a token that are read, though they do not affect its key.


@inline
def mix(bits: np.uint64) -> np.uint64:
    """SplitMix64's finalizer: a bijection in which every input bit moves every output bit."""
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))


@inline
def token_key(text: U8, start: int, stop: int) -> np.uint64:
    """Never `NO_KEY`."""
    key = np.uint64(stop - start + 1) * GOLDEN
    while stop - start >= 8:
        key = mix(key ^ load_eight_bytes(text, start))
        start += 8
    kept_bits = (np.uint64(1) << np.uint64(8 * (stop - start))) - np.uint64(1)
    key = mix(key ^ (load_eight_bytes(text, start) & kept_bits))
    return key if key != NO_KEY else GOLDEN


@inline
def is_among(sorted_keys: U64, key: np.uint64) -> bool:
    low, high = 0, len(sorted_keys)
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if sorted_keys[middle] < key else (low, middle)
    return low < len(sorted_keys) and bool(sorted_keys[low] == key)
