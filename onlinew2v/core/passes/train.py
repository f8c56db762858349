"""Walk a sentence's windows and fill the block for each.

Threads run this without locks. They race only on weights, where a lost update is harmless; every
row number they can read is in range. Of the busiest rows, each has its own copies.
"""

from onlinew2v.core.machine import simd
from onlinew2v.core.machine.arrays import I32, U64
from onlinew2v.core.machine.jit import inline, kernel
from onlinew2v.core.machine.rng import below, uniform
from onlinew2v.core.parts import vocab
from onlinew2v.core.parts.matrix import prefetch_row
from onlinew2v.core.parts.replay import recall
from onlinew2v.core.parts.vocab import NO_ROW
from onlinew2v.core.passes import losses, sharing, windows
from onlinew2v.core.passes.observe import LOOKAHEAD
from onlinew2v.core.state import SKIPGRAM, State, Worker
from onlinew2v.core.update import block as blocks
from onlinew2v.core.update.copies import own
from onlinew2v.core.update.descent import descend

_NEVER_THINNED = 20.0  # Occurrences. In a very short stream, every word has a large share.
_WORDS_AHEAD = 8  # A word's rows are fetched this long before it enters.


@inline
def _subsample(state: State, worker: Worker, keys: U64, rows: I32, start: int, stop: int) -> int:
    words, kept = state.vocab, worker.kept
    threshold = max(state.rules.sample * state.total, _NEVER_THINNED * state.decay_scale)
    count = 0
    for token in range(start, stop):
        row = rows[token]
        if worker.shares:  # Another thread did the counting, so these are not in the cache.
            later = rows[min(token + LOOKAHEAD, len(rows) - 1)]
            simd.prefetch_shared(words.keys, later)
            simd.prefetch_shared(words.counts, later)
        # With several threads, the word may have left its row since it was counted.
        if row != NO_ROW and words.keys[row] == keys[token]:
            # word2vec keeps it if uniform < r + sqrt(r), with r = threshold / count. This is the
            # same test without the division and the root.
            excess = uniform(worker.random) * words.counts[row] - threshold
            kept[count] = row
            count += excess * abs(excess) < threshold * words.counts[row]
    return count


@inline
def _train_block(state: State, worker: Worker, first: int, count: int) -> int:
    """Train some windows from centre `first` on, and return the next centre."""
    block = worker.block
    blocks.clear(block)
    stop = losses.fill_block(state, worker, first, count)
    if worker.shares:
        sharing.fetch_copies(worker)
    blocks.compute_logits(block, state.outputs)
    losses.compute_errors(state, worker)
    descend(block, state.outputs)
    if worker.shares and below(worker.random, sharing.EXCHANGE_EVERY) == 0:
        sharing.exchange_block(worker, first, stop)
    if state.rules.architecture != SKIPGRAM:
        for centre in range(first, stop):
            windows.spread_gradient(worker, centre)
    return stop


@inline
def _train_kept(state: State, worker: Worker, count: int) -> None:
    """Each word is fetched, enters the windows, is trained in a few blocks, and leaves."""
    window = state.rules.window if state.rules.window else count
    ahead = window + worker.block.windows
    centre = fetched = entered = left = 0
    while centre < count:
        while fetched < min(centre + ahead + _WORDS_AHEAD, count):
            prefetch_row(state.inputs, own(worker.inputs, worker.kept[fetched]))
            losses.prefetch_centre(state, worker, fetched)
            fetched += 1
        losses.look_ahead(state, worker, centre, count)  # While those rows are on their way.
        while entered < min(centre + ahead, count):
            windows.enter(state, worker, entered)
            entered += 1
        centre = _train_block(state, worker, centre, count)
        uncovered = max(centre - window, left) if centre < count else count
        windows.leave(state, worker, left, uncovered)
        left = uncovered


@kernel
def train(state: State, worker: Worker, keys: U64, rows: I32, start: int, stop: int) -> None:
    """Train on one sentence, then on `replay` sentences from the past."""
    worker.filled = state.sampler.filled  # It shares a cache line with what counting changes.
    replays = state.rules.replay if stop - start > 1 else 0
    for turn in range(1 + replays):
        if turn:
            first, last = recall(state.history, worker.random, worker.replay_cursor)
            worker.replay_cursor = last + 1
            keys, rows = worker.recalled_keys, worker.recalled_rows
            start, stop = 0, last - first
            for token in range(stop):
                keys[token] = state.history.keys[first + token]
                rows[token] = vocab.find(state.vocab, keys[token])
        count = _subsample(state, worker, keys, rows, start, stop)
        if count > 1:
            _train_kept(state, worker, count)
