"""Lay out an empty state for given settings."""

import math
import secrets
from typing import NamedTuple

import numpy as np

from onlinew2v.core import state as core
from onlinew2v.core.machine.arrays import power_of_two, zeros
from onlinew2v.core.machine.indirect import address_of
from onlinew2v.core.machine.rng import Random
from onlinew2v.core.parts.bans import Bans
from onlinew2v.core.parts.batch import Batch, line_reader_of, reserve_bytes
from onlinew2v.core.parts.matrix import Matrix, new_scratch, padded
from onlinew2v.core.parts.pairs import new_pairs
from onlinew2v.core.parts.phrases import Phrases, new_phrases
from onlinew2v.core.parts.replay import PAGE, new_history
from onlinew2v.core.parts.sampler import new_sampler
from onlinew2v.core.parts.sketch import new_sketch
from onlinew2v.core.parts.subwords import new_subwords
from onlinew2v.core.parts.tree import new_tree
from onlinew2v.core.parts.vocab import Vocab
from onlinew2v.core.parts.waitlist import new_waitlist
from onlinew2v.core.passes import phrasing
from onlinew2v.core.passes.upkeep import hold_frozen_rows, make_room, make_room_for_threads
from onlinew2v.core.portable.ngrams import MAX_NGRAMS
from onlinew2v.core.state import PIECE, Rules, State, Tally, Worker
from onlinew2v.core.update.block import new_block
from onlinew2v.core.update.copies import new_copies
from onlinew2v.core.update.paths import new_paths
from onlinew2v.engine.training.losses import loss_of
from onlinew2v.settings import Settings
from onlinew2v.stop_words import STOP_WORDS
from onlinew2v.text import BATCH_BYTES, Tokenizer

BATCH_CAPACITY = 3 * BATCH_BYTES
# Each batch that passes between threads wakes a few of them, so they are given larger ones.
SHARED_BATCH_BYTES = 2 * BATCH_BYTES


class _Steps(NamedTuple):
    """AdaGrad's rate and floor for each matrix, chosen on two corpora of text.

    Skip-gram's outputs need their high floor: at 8, repeated rare words grow ten times too long.
    """

    inputs: tuple[float, float]
    outputs: tuple[float, float]
    ngrams: tuple[float, float] = (1.5, 16.0)


def _steps(settings: Settings) -> _Steps:
    is_skipgram = settings.architecture == "skipgram"
    if _top_every(settings) > 1:
        if is_skipgram:
            return _Steps(inputs=(2.2, 32.0), outputs=(1.2, 150.0))
        return _Steps(inputs=(2.6, 32.0), outputs=(0.7, 3.0))
    if is_skipgram and settings.loss == "softmax":  # A block is many windows, so it steps less far.
        steps = _Steps(inputs=(1.1, 16.0), outputs=(1.0, 100.0))
    elif is_skipgram:
        steps = _Steps(inputs=(1.7, 16.0), outputs=(1.5, 200.0))
    elif settings.cbow_mean:
        steps = _Steps(inputs=(1.7, 16.0), outputs=(1.0, 8.0))
    else:
        steps = _Steps(inputs=(1.0, 16.0), outputs=(0.2, 8.0))
    return steps._replace(inputs=(0.03, 16.0)) if settings.subwords else steps


def _top_every(settings: Settings) -> int:
    """One window in how many meets the top of the tree.

    At 8, skip-gram's similarity on three million tokens of prose is 0.008 lower, and CBOW's
    analogy score by as much. CBOW with subwords or a sum has a higher surprise even at 4.
    """
    if settings.loss != "hs" or settings.subwords:
        return 1
    if settings.architecture == "skipgram":
        return 4
    return 6 if settings.cbow_mean else 1


def new_state(settings: Settings) -> State:
    size, cap = settings.vector_size, settings.vocab_cap
    half_life = settings.half_life or math.inf
    rules, vocab = _new_rules(settings), Vocab(cap=cap)
    state = State(
        rules=rules,
        vocab=vocab,
        sketch=new_sketch(cap, settings.min_count),
        waitlist=new_waitlist("waiting", cap),
        bans=Bans(),
        sampler=new_sampler(cap, settings.ns_exponent, half_life),
        tree=new_tree(vocab, size, rules.has_tree),
        subwords=new_subwords(settings.subwords, cap, size),
        phrases=_new_phrases(settings, vocab),
        history=new_history(settings.replay > 0, half_life),
        pairs=new_pairs(
            settings.pair_budget, settings.window, settings.counted_tokens, cap, padded(size)
        ),
        inputs=Matrix("inputs", size),
        outputs=Matrix("outputs", size, has_bias=True),
        random=Random(state=rules.seed),
        ngram_scratch=zeros(MAX_NGRAMS, np.int32),
        milestones=zeros(64, np.int64),
        unknown=Tally(span=100_000.0),
        decay_scale=1.0,
    )
    make_room(state, 1, 1)
    apply_settings(state, settings)
    return state


def _new_phrases(settings: Settings, vocab: Vocab) -> Phrases:
    half_life = settings.half_life or math.inf
    if not settings.phrases:
        return new_phrases(vocab, None, half_life)
    # Lists of tokens, and the whitespace tokenizer, keep their case.
    cased = [case(word) for word in STOP_WORDS for case in (str.lower, str.title, str.upper)]
    phrases = new_phrases(vocab, [word.encode() for word in cased], half_life)
    phrases.learn_sentence = address_of(phrasing.learn_sentence)
    phrases.join_batch = address_of(phrasing.join_batch)
    return phrases


def _new_rules(settings: Settings) -> Rules:
    pooled = core.CBOW_MEAN if settings.cbow_mean else core.CBOW_SUM
    return Rules(
        size=settings.vector_size,
        architecture=core.SKIPGRAM if settings.architecture == "skipgram" else pooled,
        loss=loss_of(settings).code,
        window=settings.window or 0,
        negative=settings.negative,
        top_every=_top_every(settings),
        replay=settings.replay,
        admission=settings.min_count - 0.25,  # Without slack, any decay would demand one more.
        seed=secrets.randbits(63) if settings.seed is None else settings.seed,
        # First vectors have a length of 0.4, which scores better than word2vec's 0.03.
        initial_scale=1.5 / math.sqrt(settings.vector_size),
        # The odds of a true pair, which the vectors would otherwise spend a direction on.
        initial_bias=-math.log(settings.negative),
    )


def apply_settings(state: State, settings: Settings) -> None:
    """Put the mutable settings into effect."""
    rules = state.rules
    if rules.sums_vectors != settings.sums_vectors:
        state.inputs.changed[: state.vocab.extent] = state.revision
    rules.sums_vectors, rules.weighted = settings.sums_vectors, settings.pooling == "weighted"
    rules.sample = settings.sample or 1.0
    matrices = state.inputs, state.outputs, state.subwords.vectors
    for matrix, (rate, floor) in zip(matrices, _steps(settings), strict=True):
        matrix.rate, matrix.floor = rate * settings.learning_rate, floor
    make_room_for_threads(state, settings.workers)
    hold_frozen_rows(state)


def new_worker(state: State, settings: Settings, seed: int, number: int = 0) -> Worker:
    size, loss = settings.vector_size, loss_of(settings)
    windows = loss.windows_per_block()
    ring = power_of_two(min(2 * (settings.window or PIECE) + windows + 1, PIECE + 1))
    return Worker(
        random=Random(state=~seed),
        block=new_block(windows, loss.tiles_per_block(), ring, size),
        kept=zeros(PIECE + 1, np.int32),
        paths=new_paths(),
        firsts=zeros(PIECE, np.int32),
        stops=zeros(PIECE, np.int32),
        window_counts=zeros(windows, np.float32),
        input_steps=zeros(ring, np.float32),
        sums=new_scratch(ring, size),
        changes=new_scratch(ring, size),
        ngram_rows=zeros(ring * MAX_NGRAMS, np.int32),
        ngram_counts=zeros(ring, np.int32),
        total=new_scratch(1, size),
        ngram_scratch=zeros(MAX_NGRAMS, np.int32),
        recalled_keys=zeros(PAGE, np.uint64),
        recalled_rows=zeros(PAGE, np.int32),
        loss=Tally(span=2000.0),
        number=number,
        inputs=new_copies(state.inputs),
        outputs=new_copies(state.outputs),
        ngrams=new_copies(state.subwords.vectors),
    )


def new_batch(tokenizer: Tokenizer) -> Batch:
    batch = Batch(line_reader=line_reader_of(tokenizer.name))
    if tokenizer.is_builtin:
        batch.kinds = np.frombuffer(tokenizer.kinds, np.uint8)
        batch.folded = np.frombuffer(tokenizer.folded, np.uint8)
    reserve_bytes(batch, BATCH_CAPACITY)
    return batch
