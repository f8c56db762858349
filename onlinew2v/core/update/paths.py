"""The tree's paths for the next words of a sentence, traced ahead of their windows.

Each step up the tree waits for the one before, and mostly for memory. So several words climb
together, and wait together.
"""

import numpy as np

from onlinew2v.core.machine import simd
from onlinew2v.core.machine.arrays import I32, zeros
from onlinew2v.core.machine.jit import inline
from onlinew2v.core.machine.simd import GROUP, STRIP
from onlinew2v.core.parts.tree import ROOT, Tree
from onlinew2v.core.update.block import Block, first_target

MAX_DEPTH = 42 * GROUP  # Of a longer path, only the nodes nearest the word are used.
CLIMBERS = 16
_RING = 2 * CLIMBERS
_STRIDE = MAX_DEPTH + 20  # Room for the padding, and an odd number of cache lines.


def new_paths() -> I32:
    return zeros(_RING * _STRIDE, np.int32)


@inline
def trace(paths: I32, tree: Tree, rows: I32, first: int, count: int) -> int:
    """List the branches above CLIMBERS words from place `first` on, and return the next place.

    Each list is padded with ROOT to the end of its last tile, and one further.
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
    for at in range(start + depth, end, _STRIDE):
        simd.keep_rolled()
        for lane in range(GROUP):
            paths[at + lane] = ROOT
    return stop


@inline
def aim_at_path(paths: I32, place: int, block: Block) -> int:
    at, step = first_target(block), place % _RING * _STRIDE
    targets, signs = block.targets, block.signs
    while paths[step] != ROOT:
        simd.keep_rolled()
        simd.split_branches(paths, step, targets, signs, at)
        at, step = at + STRIP, step + GROUP
    return at
