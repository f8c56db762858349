"""The tree's paths for the next words of a sentence, traced ahead of their windows.

Each step up the tree waits for the one before, and mostly for memory. So several words climb
together, and wait together.
"""

import numpy as np

from onlinew2v.core.machine import simd
from onlinew2v.core.machine.arrays import I32, zeros
from onlinew2v.core.machine.jit import inline
from onlinew2v.core.machine.simd import GROUP, SCAN, STRIP
from onlinew2v.core.parts.tree import ROOT, Tree
from onlinew2v.core.update.block import Block

MAX_DEPTH = 42 * GROUP  # Of a longer path, only the nodes nearest the word are used.
CLIMBERS = 16
_RING = 2 * CLIMBERS
_STRIDE = MAX_DEPTH + 20  # Room to read past the end, and an odd number of cache lines.


def new_paths() -> I32:
    return zeros(_RING * _STRIDE, np.int32)


@inline
def trace(paths: I32, tree: Tree, rows: I32, first: int, count: int) -> int:
    """List the branches above CLIMBERS words from place `first` on, and return the next place.

    ROOT follows each list.
    """
    above, stop = tree.node_branch, min(first + CLIMBERS, count)
    start = first % _RING * _STRIDE
    end = start + (stop - first) * _STRIDE
    for place in range(first, stop):
        simd.keep_rolled()
        paths[place % _RING * _STRIDE] = tree.word_branch[rows[place]]
    depth = common_bits = 0
    while common_bits != ROOT and depth < MAX_DEPTH:  # ROOT has every bit set.
        common_bits = ROOT
        for at in range(start + depth, end, _STRIDE):
            simd.keep_rolled()
            # Without a branch, a word that has reached ROOT stays there.
            branch = above[max(paths[at], 0) >> 1] | paths[at] >> 31
            paths[at + 1] = branch
            common_bits &= branch
        depth += 1
    return stop


@inline
def bounds(paths: I32, place: int) -> tuple[int, int]:
    """Where the list of a place starts and ends."""
    start, depth, found = place % _RING * _STRIDE, 0, SCAN
    while found == SCAN and depth < MAX_DEPTH:
        simd.keep_rolled()
        found = simd.find_negative(paths, start + depth)
        depth += found
    return start, start + min(depth, MAX_DEPTH)


@inline
def put_branches(paths: I32, first: int, stop: int, weight: float, block: Block, at: int) -> int:
    """Put part of a list as targets, from the tile at `at` on, and return the end of the last."""
    for step in range(first, stop, GROUP):
        simd.keep_rolled()
        count = min(stop - step, GROUP)
        simd.split_branches(paths, step, count, weight, block.targets, block.signs, at)
        at += STRIP
    return at
