"""Bring the live tree back to Huffman's code length without losing what its nodes have learned.

A fresh Huffman tree would re-pair nearly every word and void every node's vector. Instead,
Huffman's algorithm is run on the few subtrees under each badly balanced node, and the replaced
nodes' weights are projected onto the new ones. The neighbourhood widens until the mean code is
within `TOLERANCE` of a fresh tree's; at its widest it is the whole tree, so that always ends.
"""

import math

import numpy as np

from onlinew2v.core.machine.arrays import F64, I32, zeros
from onlinew2v.core.machine.jit import entry, inline, kernel
from onlinew2v.core.machine.structs import Struct
from onlinew2v.core.parts.matrix import (
    ACCUMULATOR,
    BIAS,
    HEADER,
    Matrix,
    Scratch,
    add_row,
    clear_row,
    copy_row,
    new_scratch,
    squared_length,
)
from onlinew2v.core.parts.tree import Tree, attach, list_top_down, log_odds, weight_of

TOLERANCE = 0.01
_FIRST_WIDTH = 4
_SWEEPS_PER_WIDTH = 3


class Regrouping(Struct):
    """One neighbourhood as a small tree: `width` subtrees below, then the nodes above them."""

    tree: Tree
    outputs: Matrix
    counts: F64
    weights: F64  # Of every inner node.
    order: I32
    width: int
    skips_balanced: int
    least_gain: float  # As a share of a node's weight; smaller gains are not worth the damage.
    nodes: I32  # The inner nodes being replaced, top first.
    members: I32
    member_weights: F64
    sorted_members: I32
    pairs: I32  # Huffman's merges.
    reach: F64  # The model's probability of each member, given a hidden vector of zero,
    slopes: Scratch  # and the gradient of its logarithm there.


@inline
def _merge(weights: F64, order: I32, leaves: int, pairs: I32) -> float:
    """Huffman's algorithm on `weights[order[:leaves]]`, which ascend. Returns the code's cost.

    Merge m is item `leaves + m`, and joins items `pairs[2m]` and `pairs[2m + 1]`.
    """
    leaf, inner, cost = 0, leaves, 0.0
    for merged in range(leaves, 2 * leaves - 1):
        weights[merged] = 0.0
        for side in range(2):
            if leaf < leaves and (inner == merged or weights[order[leaf]] <= weights[inner]):
                item, leaf = int(order[leaf]), leaf + 1
            else:
                item, inner = inner, inner + 1
            pairs[2 * (merged - leaves) + side] = item
            weights[merged] += weights[item]
        cost += weights[merged]
    return cost


@entry
def _huffman_cost(weights: F64, order: I32, pairs: I32) -> float:
    return _merge(weights, order, len(order), pairs)


@kernel
def _weigh(job: Regrouping) -> float:
    """Fill in the inner nodes' weights. Their sum is the cost of the code."""
    tree, cost = job.tree, 0.0
    list_top_down(tree, job.order)
    for i in range(tree.nodes - 1, -1, -1):
        node = job.order[i]
        job.weights[node] = 0.0
        for side in range(2):
            job.weights[node] += weight_of(tree.children[2 * node + side], job.counts, job.weights)
        cost += job.weights[node]
    return cost


@kernel
def _open_neighbourhood(job: Regrouping, top: int) -> int:
    """Split `top` into members, heaviest inner node first; return their number.

    `pairs` is left holding, for each split, the member that was split.
    """
    members, weights = job.members, job.member_weights
    members[0], count = top, 1
    while count < job.width:
        heaviest = -1
        for i in range(count):
            if members[i] >= 0 and (heaviest < 0 or weights[i] > weights[heaviest]):
                heaviest = i
        if heaviest < 0:
            break
        node = job.nodes[count - 1] = members[heaviest]
        job.pairs[2 * job.width + count - 1] = heaviest
        for side, place in enumerate((heaviest, count)):
            members[place] = job.tree.children[2 * node + side]
            weights[place] = weight_of(members[place], job.counts, job.weights)
        count += 1
    for i in range(count):
        place = i
        while place and weights[job.sorted_members[place - 1]] > weights[i]:
            job.sorted_members[place] = job.sorted_members[place - 1]
            place -= 1
        job.sorted_members[place] = i
    return count


@kernel
def _regroup(job: Regrouping, count: int) -> None:
    """Rewire a neighbourhood, keeping each member's log-probability to first order."""
    outputs, slopes, reach = job.outputs, job.slopes, job.reach
    reach[0], longest = 1.0, 0.0
    clear_row(slopes, 0)
    for high in range(1, count):
        node, low = job.nodes[high - 1], job.pairs[2 * job.width + high - 1]
        chance = 1 / (1 + math.exp(-min(max(outputs.headers[node * HEADER + BIAS], -20.0), 20.0)))
        reach[high], reach[low] = reach[low] * chance, reach[low] * (1 - chance)
        longest = max(longest, squared_length(outputs, node))
        copy_row(slopes, high, slopes, low, 1.0)
        add_row(slopes, high, outputs, node, 1 - chance)
        add_row(slopes, low, outputs, node, -chance)
    top = job.nodes[0]
    accumulator = outputs.headers[top * HEADER + ACCUMULATOR] / job.weights[top]
    for merged in range(count, 2 * count - 1):
        node = job.members[merged] = job.nodes[2 * count - 2 - merged]
        low, high = job.pairs[2 * (merged - count)], job.pairs[2 * (merged - count) + 1]
        attach(job.tree, 2 * node, job.members[low])
        attach(job.tree, 2 * node + 1, job.members[high])
        job.weights[node] = job.member_weights[merged]
        outputs.headers[node * HEADER + ACCUMULATOR] = accumulator * job.weights[node]
        outputs.headers[node * HEADER + BIAS] = log_odds(reach[high], reach[low])
        copy_row(outputs, node, slopes, high, 1.0)
        add_row(outputs, node, slopes, low, -1.0)
        # The projection adds vectors up, so over many rebuilds they would grow without bound.
        squared = squared_length(outputs, node)
        if squared > longest:
            copy_row(outputs, node, outputs, node, math.sqrt(longest / squared))
        reach[merged] = reach[low] + reach[high]
        share = (reach[high] + 1e-300) / (reach[merged] + 2e-300)
        copy_row(slopes, merged, slopes, low, 1.0)
        add_row(slopes, merged, outputs, node, share)


@kernel
def _sweep(job: Regrouping, wanted: float) -> None:
    """Regroup from the top down until the code has become cheaper by `wanted`."""
    tree = job.tree
    for i in range(tree.nodes):
        if wanted <= 0:
            break
        top = job.order[i]
        weight = job.weights[top]
        lighter = weight_of(tree.children[2 * top], job.counts, job.weights) / weight
        if job.skips_balanced and 0.4 < lighter < 0.6:
            continue
        count = _open_neighbourhood(job, top)
        gain = -_merge(job.member_weights, job.sorted_members, count, job.pairs)
        for split in range(count - 1):
            gain += job.weights[job.nodes[split]]
        if gain > job.least_gain * weight:
            _regroup(job, count)
            wanted -= gain


@entry
def _cost(job: Regrouping) -> float:
    return _weigh(job)


@entry
def _restore_balance(job: Regrouping, optimum: float, tokens: int) -> None:
    tree, sweeps = job.tree, 0
    while tree.nodes >= 2:
        excess = _weigh(job) - optimum * (1 + TOLERANCE)
        if not excess > 0:
            break
        doublings = min(sweeps // _SWEEPS_PER_WIDTH, 32)
        job.width = min(_FIRST_WIDTH << doublings, tree.nodes + 1)
        job.skips_balanced = not doublings
        job.least_gain = 0.1 / (1 + sweeps)
        _sweep(job, excess + optimum * TOLERANCE / 10)
        sweeps += 1
    tree.rebuilds += 1
    tree.rebuilt_at, tree.rebuilt_size = tokens, tree.words.size


def _survey(tree: Tree, outputs: Matrix) -> tuple[Regrouping, float, float]:
    """A job with weights filled in, the optimal cost, and the total weight. Free rows count 0."""
    counts = tree.words.counts[: tree.words.extent]
    total = float(counts.sum())
    # The floor keeps every code short enough for the block, however extreme the counts.
    floor = max(total * 2.0**-40, 1e-300)
    held = np.sort(counts)[len(counts) - tree.nodes - 1 :]
    weights = np.empty(2 * len(held))
    np.maximum(held, floor, out=weights[: len(held)])
    order = np.arange(len(held), dtype=np.int32)
    optimum = _huffman_cost(weights, order, np.empty(2 * len(held), np.int32))
    job = Regrouping(
        tree=tree, outputs=outputs, counts=np.maximum(counts, floor), weights=weights, order=order
    )
    return job, optimum, max(total, floor)


def code_lengths(tree: Tree, outputs: Matrix) -> tuple[float, float]:
    """Mean code length of the live tree, and of a fresh Huffman tree."""
    if not tree.nodes:
        return 0.0, 0.0
    job, optimum, total = _survey(tree, outputs)
    return _cost(job) / total, optimum / total


def rebuild(tree: Tree, outputs: Matrix, tokens: int) -> None:
    """All room is found first, and then one compiled call does the work, so it is done whole."""
    job, optimum = Regrouping(tree=tree), 0.0
    if tree.nodes >= 2:
        job, optimum, _ = _survey(tree, outputs)
        widest = tree.nodes + 1  # Only the part that a neighbourhood uses takes up memory.
        job.nodes, job.members, job.sorted_members = (zeros(2 * widest, np.int32) for _ in range(3))
        job.member_weights, job.reach = zeros(2 * widest, np.float64), zeros(2 * widest, np.float64)
        job.pairs = zeros(3 * widest, np.int32)
        job.slopes = new_scratch(2 * widest, outputs.stride)
    _restore_balance(job, optimum, tokens)
