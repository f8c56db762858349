"""Python's side of the three losses, one class each; `core/passes/losses.py` has the rest."""

import abc

import numpy as np
from numpy.typing import NDArray

from onlinew2v.core import state as core
from onlinew2v.core.passes import query
from onlinew2v.core.state import State
from onlinew2v.core.update.paths import MAX_DEPTH
from onlinew2v.settings import Settings

Numbers = NDArray[np.float64]


class Loss(abc.ABC):
    code: int  # What kernels know it by.
    full_tiles: int  # A block is full at this many: as many as leave its rows in the L1 cache.
    merge_obstacle: str | None = None
    takes_gensim_outputs = False  # Whether gensim's `syn1neg` means the same as our outputs.

    def __init__(self, settings: Settings) -> None:
        self.settings = settings

    @abc.abstractmethod
    def max_targets(self) -> int:
        """The most output rows that one prediction involves."""

    @abc.abstractmethod
    def probabilities(self, state: State, logits: Numbers) -> Numbers:
        """By row, each word's probability given every output row's logit; 0 for a free row."""


class Softmax(Loss):
    code, full_tiles = core.SOFTMAX, 1

    def max_targets(self) -> int:
        return self.settings.vocab_cap

    def probabilities(self, state: State, logits: Numbers) -> Numbers:
        return _softmax_over_words(state, logits)


class NegativeSampling(Loss):
    code, full_tiles = core.NEGATIVE_SAMPLING, 8
    takes_gensim_outputs = True

    def max_targets(self) -> int:
        return self.settings.negative + 1

    def probabilities(self, state: State, logits: Numbers) -> Numbers:
        # The logits are relative to the distribution of the negatives.
        counts = state.vocab.counts[: state.vocab.extent]
        priors = self.settings.ns_exponent * np.log(np.where(counts > 0, counts, 1))
        return _softmax_over_words(state, logits + priors)


class HierarchicalSoftmax(Loss):
    code, full_tiles = core.HIERARCHICAL, 16  # Paths have their upper nodes in common.
    merge_obstacle = "loss='hs' cannot be merged: each copy grows a different tree; use 'ns'"

    def max_targets(self) -> int:
        return MAX_DEPTH

    def probabilities(self, state: State, logits: Numbers) -> Numbers:
        nodes, out = state.tree.nodes, np.zeros(state.vocab.extent)
        query.tree_probabilities(state, logits, np.empty(nodes + 1, np.int32), np.empty(nodes), out)
        return out


_LOSSES: dict[str, type[Loss]] = {
    "ns": NegativeSampling,
    "hs": HierarchicalSoftmax,
    "softmax": Softmax,
}


def loss_of(settings: Settings) -> Loss:
    return _LOSSES[settings.loss](settings)


def _softmax_over_words(state: State, logits: Numbers) -> Numbers:
    is_held = state.vocab.keys[: state.vocab.extent] != 0
    weights = np.exp(np.where(is_held, logits - logits[is_held].max(), -np.inf))
    return weights / weights.sum()
