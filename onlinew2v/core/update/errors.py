"""From a block's logits to its errors, and to the loss behind them."""

import math

from onlinew2v.core.machine import simd
from onlinew2v.core.machine.jit import inline, kernel
from onlinew2v.core.machine.simd import LANES, STRIP
from onlinew2v.core.update.block import Block

_LOGIT_LIMIT = 20.0  # Keeps squared errors clear of denormal numbers, which are slow.
_FAR = 1e30  # Beyond any logit.
_TWO_LINES = (0,) * (2 * STRIP)


@inline
def logistic_errors(block: Block) -> None:
    """Each pair is a yes or a no, whose log-likelihood is log sigmoid(sign * logit).

    Its derivative, label - sigmoid(logit), is for either label sign / (1 + exp(sign * logit)).
    """
    errors, pair_weights = block.errors, block.weights
    for pair in range(0, block.lines * STRIP, len(_TWO_LINES)):
        simd.keep_rolled()
        weights = simd.load_as(pair_weights, pair, _TWO_LINES)
        margins = simd.load_as(errors, pair, _TWO_LINES) * simd.sign(weights)
        margins = simd.clip(margins, -_LOGIT_LIMIT, _LOGIT_LIMIT)
        simd.store(errors, pair, weights / (simd.exp(margins) + 1.0))


@kernel
def logistic_loss(block: Block) -> float:
    """The weighted negative log-likelihood behind the logits, summed over the block.

    A pair's is log(1 + exp(-margin)), which is max(-margin, 0) + log(1 + exp(-|margin|)).
    """
    simd.store(block.weights, block.lines * STRIP, simd.zero_chunk())
    loss = 0.0
    for pair in range(0, block.lines * STRIP, LANES):
        simd.keep_rolled()
        weights = simd.load(block.weights, pair)
        margins = simd.load(block.errors, pair) * simd.sign(weights)
        sizes = simd.absolute(margins)
        small = simd.exp(0.0 - simd.clip(sizes, 0.0, _LOGIT_LIMIT))
        losses = ((sizes - margins) * 0.5 + _log1p(small)) * simd.absolute(weights)
        loss += simd.total(losses)
    return loss


@inline
def _log1p(small: simd.Vectors) -> simd.Vectors:
    """log(1 + x) for x from 0 to 1, to float32's precision, as 2 artanh(x / (2 + x))."""
    ratio = small / (small + 2.0)
    series = simd.zero_chunk()
    for coefficient in (2 / 13, 2 / 11, 2 / 9, 2 / 7, 2 / 5, 2 / 3, 2.0):
        series = series * (ratio * ratio) + coefficient
    return series * ratio


@kernel
def softmax_errors(block: Block) -> float:
    """labels - softmax(logits) * sum(labels) for each line, and the negative log-likelihood.

    The pairs' weights are the labels, and every tile has the same lines. A label's log-likelihood
    is its logit less the logarithm of the sum of exp(logit). Taking the largest logit off all of
    them changes nothing, and keeps the exponentials in range.
    """
    errors, labels, signs = block.errors, block.weights, block.signs
    tile_step, end, loss = block.bounds[1] * STRIP, block.lines * STRIP, 0.0
    for first in range(0, tile_step, STRIP):
        tops = simd.zero_strip() - _FAR
        for tile in range(block.tiles):
            absent = (simd.load_strip(signs, tile * STRIP) - 1.0) * _FAR
            tops = simd.maximum(tops, simd.load_strip(errors, first + tile * tile_step) + absent)
        top = simd.largest(tops)
        sums = label_sums = labelled = simd.zero_strip()
        for tile in range(block.tiles):
            at = first + tile * tile_step
            logits = simd.load_strip(errors, at) - top
            label_sums += simd.load_strip(labels, at)
            labelled += simd.load_strip(labels, at) * logits
            odds = simd.exp(simd.clip(logits, -1.5 * _LOGIT_LIMIT, 0.0))
            odds = odds * simd.load_strip(signs, tile * STRIP)
            simd.store(errors, at, odds)
            sums += odds
        total, weight = simd.total(sums), simd.total(label_sums)
        for at in range(first, end, tile_step):
            expected = simd.load_strip(errors, at) * (weight / total)
            simd.store(errors, at, simd.load_strip(labels, at) - expected)
        loss += weight * math.log(total) - simd.total(labelled)
    return loss
