"""The binary tree of hierarchical softmax, kept whole while words come and go.

Inner node n owns output row n, and goes to side 1 with probability sigmoid(logit). A *branch* is
`2 * node + side`. A *child* is an inner node, or `~row` for a word.
"""

import math
from typing import Annotated

import numpy as np

from onlinew2v.core.machine.arrays import F32, F64, I32
from onlinew2v.core.machine.jit import inline, kernel
from onlinew2v.core.machine.rng import Random, below
from onlinew2v.core.machine.structs import SavedInt
from onlinew2v.core.parts.matrix import (
    ACCUMULATOR,
    BIAS,
    HEADER,
    Matrix,
    Scratch,
    copy_row,
    erase_row,
    new_scratch,
)
from onlinew2v.core.parts.part import Arrays, ByRow, Part, Stored, require, within
from onlinew2v.core.parts.vocab import Vocab

ROOT = -1  # The branch above the top child.
LONGEST_TOP = 6  # Nodes at the root's end of a path, which training may replace by a guess.
_GRAFT_DRAWS = 4


class Tree(Part):
    words: Vocab
    top: SavedInt
    nodes: int  # Always the first rows, and one fewer than the words.
    children: Annotated[I32, ByRow(items=2)]  # By branch.
    node_branch: Annotated[I32, ByRow()]  # The branch above each inner node,
    word_branch: Annotated[I32, ByRow()]  # and above each word.
    guesses: Scratch  # See `passes/hierarchy.py`. They steer training, so they are saved.
    vector_size: int
    rebuilds: SavedInt
    rebuilt_at: SavedInt  # The model's tokens at the last rebuild,
    rebuilt_size: SavedInt  # and its words.

    def _guess_rows(self) -> F32:
        return self.guesses.values.reshape(-1, self.guesses.stride)[:, : self.vector_size]

    def export(self, rows: int, since: int | None) -> Arrays:
        arrays: Arrays = {"tree_children": self.children[: 2 * self.nodes]}
        return super().export(rows, since) | arrays | {"tree_guesses": self._guess_rows()}

    def restore(self, rows: int, stored: Stored) -> None:
        super().restore(rows, stored)
        guesses = stored.read_into("tree_guesses", self._guess_rows())
        require(within(guesses, -1e30, 1e30), "the tree's guesses")
        held = np.flatnonzero(self.words.keys[:rows])
        self.nodes = nodes = max(len(held) - 1, 0)
        if not len(held):
            return
        children = np.append(stored.read_into("tree_children", self.children), self.top)
        each_once = np.append(~held[::-1], np.arange(nodes))
        require(np.array_equal(np.sort(children), each_once), "the tree")
        branches = np.append(np.arange(2 * nodes), ROOT)
        self.word_branch[~children[children < 0]] = branches[children < 0]
        self.node_branch[children[children >= 0]] = branches[children >= 0]
        # Each turn doubles the distance climbed, so only a node in a cycle misses the root.
        ancestors = np.append(self.node_branch[:nodes] >> 1, ROOT)
        for _ in range(nodes.bit_length()):
            ancestors = ancestors[ancestors]
        require(ancestors == ROOT, "the tree has a cycle")


def new_tree(words: Vocab, vector_size: int, is_used: bool) -> Tree:
    guesses = new_scratch(2 << LONGEST_TOP if is_used else 0, vector_size)
    return Tree(words=words, guesses=guesses, vector_size=vector_size)


@inline
def attach(tree: Tree, branch: int, child: int) -> None:
    if branch == ROOT:
        tree.top = child
    else:
        tree.children[branch] = child
    if child < 0:
        tree.word_branch[~child] = branch
    else:
        tree.node_branch[child] = branch


@inline
def _depth(tree: Tree, row: int) -> int:
    branch, depth = int(tree.word_branch[row]), 0
    while branch != ROOT:
        branch, depth = int(tree.node_branch[branch >> 1]), depth + 1
    return depth


@kernel
def graft(tree: Tree, outputs: Matrix, random: Random, row: int) -> None:
    """Pair a new word with one that lengthens the code little."""
    vocab = tree.words
    if vocab.size == 1:
        attach(tree, ROOT, ~row)
        return
    counts = vocab.counts
    sibling, least = -1, np.inf
    for _ in range(_GRAFT_DRAWS):
        other = below(random, vocab.extent)
        while other == row or not vocab.keys[other]:
            other = (other + 1) % vocab.extent
        cost = counts[other] + counts[row] * _depth(tree, other)
        if cost < least:
            sibling, least = other, cost
    node = tree.nodes
    tree.nodes += 1
    erase_row(outputs, node)
    outputs.headers[node * HEADER + BIAS] = log_odds(counts[row], counts[sibling])
    branch = int(tree.word_branch[sibling])
    attach(tree, branch, node)
    attach(tree, 2 * node, ~sibling)
    attach(tree, 2 * node + 1, ~row)


@inline
def log_odds(weight: float, against: float) -> float:
    return min(max(math.log((weight + 1e-30) / (against + 1e-30)), -20.0), 20.0)


@kernel
def prune(tree: Tree, outputs: Matrix, row: int) -> None:
    """Take a word out; its sibling takes their parent's place."""
    branch = int(tree.word_branch[row])
    if branch == ROOT:
        return
    node = branch >> 1
    attach(tree, int(tree.node_branch[node]), int(tree.children[branch ^ 1]))
    tree.nodes -= 1
    last = tree.nodes
    if node != last:
        copy_row(outputs, node, outputs, last, 1.0)
        outputs.headers[node * HEADER + ACCUMULATOR], outputs.headers[node * HEADER + BIAS] = (
            outputs.headers[last * HEADER + ACCUMULATOR],
            outputs.headers[last * HEADER + BIAS],
        )
        attach(tree, int(tree.node_branch[last]), node)
        for side in range(2):
            attach(tree, 2 * node + side, int(tree.children[2 * last + side]))


@inline
def list_top_down(tree: Tree, order: I32) -> None:
    """Every inner node, parents before their children."""
    listed = int(tree.nodes > 0)
    order[0] = tree.top
    for i in range(tree.nodes):
        for side in range(2):
            child = tree.children[2 * order[i] + side]
            order[listed] = child
            listed += child >= 0


@inline
def weight_of(child: int, counts: F64, weights: F64) -> float:
    return float(counts[~child] if child < 0 else weights[child])
