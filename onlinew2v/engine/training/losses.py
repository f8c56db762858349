"""Python's side of the three losses, one class each; `core/passes/losses.py` has the rest."""

import abc
import math

import numpy as np
from numpy.typing import NDArray

from onlinew2v.core import state as core
from onlinew2v.core.machine.simd import GROUP
from onlinew2v.core.passes import query
from onlinew2v.core.passes.negatives import LONGEST_RUN
from onlinew2v.core.state import State
from onlinew2v.core.update.block import FULL_TILES
from onlinew2v.core.update.paths import MAX_DEPTH
from onlinew2v.settings import Settings

Numbers = NDArray[np.float64]


class Loss(abc.ABC):
    code: int  # What kernels know it by.
    merge_obstacle: str | None = None
    takes_gensim_outputs = False  # Whether gensim's `syn1neg` means the same as our outputs.

    def __init__(self, settings: Settings) -> None:
        self.settings = settings

    def windows_per_block(self) -> int:
        """The most windows that are trained together."""
        return 8

    @abc.abstractmethod
    def tiles_per_block(self) -> int:
        """The most tiles that those windows take."""

    @abc.abstractmethod
    def probabilities(self, state: State, logits: Numbers) -> Numbers:
        """By row, each word's probability given every output row's logit; 0 for a free row."""


class Softmax(Loss):
    code = core.SOFTMAX

    def windows_per_block(self) -> int:
        return LONGEST_RUN if self.settings.architecture == "skipgram" else 1

    def tiles_per_block(self) -> int:
        return math.ceil(self.settings.vocab_cap / GROUP)

    def probabilities(self, state: State, logits: Numbers) -> Numbers:
        return _softmax_over_words(state, logits)


class NegativeSampling(Loss):
    code = core.NEGATIVE_SAMPLING
    takes_gensim_outputs = True

    def windows_per_block(self) -> int:
        is_skipgram = self.settings.architecture == "skipgram"
        return LONGEST_RUN if is_skipgram else super().windows_per_block()

    def tiles_per_block(self) -> int:
        return self.windows_per_block() * math.ceil((self.settings.negative + 1) / GROUP)

    def probabilities(self, state: State, logits: Numbers) -> Numbers:
        # The logits are relative to the distribution of the negatives.
        counts = state.vocab.counts[: state.vocab.extent]
        priors = self.settings.ns_exponent * np.log(np.where(counts > 0, counts, 1))
        return _softmax_over_words(state, logits + priors)


class HierarchicalSoftmax(Loss):
    code = core.HIERARCHICAL
    merge_obstacle = "loss='hs' cannot be merged: each copy grows a different tree; use 'ns'"

    def tiles_per_block(self) -> int:
        return FULL_TILES + MAX_DEPTH // GROUP + self.windows_per_block()  # A top for each.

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
