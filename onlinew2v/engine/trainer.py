"""Feed the compiled learning path, and do between sentences what it hands back to Python."""

import contextlib
import itertools
import math
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np

from onlinew2v.core.parts import rebuild
from onlinew2v.core.parts.batch import MAX_TOKEN_BYTES, TOO_LONG, Batch, reserve_bytes
from onlinew2v.core.passes import learn as path
from onlinew2v.core.passes import query, upkeep
from onlinew2v.core.state import Job, Worker
from onlinew2v.engine.build import BATCH_CAPACITY, apply_settings, new_batch, new_state, new_worker
from onlinew2v.engine.hogwild import HogwildPool, Pause
from onlinew2v.engine.positions import Positions
from onlinew2v.errors import SentenceError
from onlinew2v.settings import Settings
from onlinew2v.text import MAX_SENTENCE_BYTES, WRONG_TOKEN, Tokenizer, encode
from onlinew2v.vectors.store import NO_ROW, RowIds

MAX_HALF_LIVES = 60  # At one go; more would take the unit out of float32's range.
_DECAYS_PER_HALF_LIFE = 64
_FIRST_REBUILD = 1000
_LEAST_SHARED_BYTES = 1 << 12  # Less is learned sooner than a thread wakes.
_NEVER = 1 << 62
_FITS = contextlib.nullcontext()


def fault_of(batch: Batch) -> SentenceError:
    too_long = f"a token is longer than the limit of {MAX_TOKEN_BYTES:,} bytes"
    return SentenceError(
        too_long if batch.fault == TOO_LONG else WRONG_TOKEN, batch.sentences or None
    )


@contextlib.contextmanager
def _enlarged(batch: Batch, size: int) -> Iterator[None]:
    """Only for as long as an unusually long sentence needs it."""
    if size > MAX_SENTENCE_BYTES:
        raise SentenceError(f"a sentence is longer than the limit of {MAX_SENTENCE_BYTES:,} bytes")
    reserve_bytes(batch, size)
    try:
        yield
    finally:
        reserve_bytes(batch, BATCH_CAPACITY)


class Trainer:
    """A model's state, with the lock that every use of it holds."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.tokenizer = Tokenizer(settings.tokenizer, settings.on)
        self.state = new_state(settings)
        self.job = self._new_job(new_worker(self.state, settings, self.state.rules.seed))
        self.positions = Positions()
        self.tag = settings.digest()
        self.edits = 0  # Changes other than by learning.
        self.lock = threading.RLock()
        self._hogwild = HogwildPool(self.job)
        self.paused = Pause(self.lock, self._hogwild)
        self._schedule()

    def _new_job(self, worker: Worker) -> Job:
        batch = new_batch(self.tokenizer)
        return Job(state=self.state, batch=batch, worker=worker, observes=1, trains=1)

    def change(self, settings: Settings) -> None:
        """Take over settings that differ only in the mutable ones."""
        with self.paused:
            self.settings = settings
            self.tokenizer = Tokenizer(settings.tokenizer, settings.on)
            apply_settings(self.state, settings)
            self.edits += 1
            self._schedule()

    def learn_one(self, sentence: Any) -> None:
        packed = self.tokenizer.pack(sentence)
        with self.lock:
            if len(packed) > BATCH_CAPACITY or self._hogwild.is_busy:
                self.learn_packed(packed)
            elif status := path.learn.compiled(self.job, packed):
                self._see_through(self.job, status)

    def learn_packed(self, packed: bytes, all_or_nothing: bool = False) -> None:
        with self.paused:
            self._run(self.job, packed, all_or_nothing)

    def learn_many(self, sentences: Iterable[Any]) -> None:
        with self.feeding() as feed:
            for first, _, packed in self.tokenizer.batches(sentences):
                try:
                    feed(packed, False)
                except SentenceError as error:
                    raise SentenceError(error.cause, first + (error.index or 0)) from None

    def find(self, words: Sequence[str]) -> RowIds:
        """Each word's row, or -1. The lock must be held."""
        # A word that is too long to be learned is simply not there.
        limit = MAX_TOKEN_BYTES // 4
        if max(map(len, words), default=0) > limit:
            fits = np.array([len(encode(word)) <= MAX_TOKEN_BYTES for word in words])
            if not fits.all():
                rows = np.full(len(words), NO_ROW)
                rows[fits] = self.find(list(itertools.compress(words, fits)))
                return rows
        with self.fitted(self.job.batch, packed := self.tokenizer.pack(words)):
            tokens = query.look_up.compiled(self.job, packed)
            return self.job.batch.rows[:tokens].astype(np.int64)

    def count_tokens(self, packed: bytes) -> int:
        """Raises what learning these sentences would raise."""
        with self.lock, self.looked_up(packed) as tokens:
            return tokens

    @contextlib.contextmanager
    def looked_up(self, packed: bytes) -> Iterator[int]:
        """Put the tokens' keys and rows in the batch; gives their number. The lock must be held."""
        with self.fitted(self.job.batch, packed):
            tokens = query.look_up(self.job, packed)
            if self.job.batch.fault:
                raise fault_of(self.job.batch)
            yield tokens

    @staticmethod
    def fitted(batch: Batch, packed: bytes) -> contextlib.AbstractContextManager[None]:
        return _FITS if len(packed) <= batch.capacity else _enlarged(batch, len(packed))

    @contextlib.contextmanager
    def feeding(self) -> Iterator[Callable[[bytes, bool], None]]:
        """A `learn_packed` that may return while worker threads are still training.

        Sentences are counted in order by the calling thread, so counts, admissions and evictions
        are what one thread would produce.
        """
        threads, hogwild = self.settings.workers, self._hogwild
        if threads == 1:
            yield self.learn_packed
            return

        def feed(packed: bytes, all_or_nothing: bool) -> None:
            if not (1 if hogwild.is_busy else _LEAST_SHARED_BYTES) <= len(packed) <= BATCH_CAPACITY:
                return self.learn_packed(packed, all_or_nothing)
            hogwild.wait_for_room(threads)  # Without the lock, so that readers get a turn.
            with self.lock:
                job = hogwild.spare_job() or self._new_job(self.job.worker)
                job.observes, job.trains = 1, 0
                try:
                    self._run(job, packed, all_or_nothing)
                finally:
                    job.batch.sentences = job.batch.cursor  # Train only on what was counted.
                    hogwild.submit(pool, job, self.settings)
            return None

        with ThreadPoolExecutor(threads, "onlinew2v") as pool:
            try:
                yield feed
            finally:
                with self.lock:
                    hogwild.dismiss()

    def _run(self, job: Job, packed: bytes, all_or_nothing: bool) -> None:
        if not packed:
            return
        job.all_or_nothing = all_or_nothing
        with self.fitted(job.batch, packed):
            self._see_through(job, path.learn(job, packed))

    def _see_through(self, job: Job, status: int) -> None:
        while status != path.DONE:
            if status == path.REJECTED:
                raise fault_of(job.batch)
            self._hogwild.finish()
            if status == path.NEEDS_ROOM:
                batch = job.batch
                upkeep.make_room(self.state, int(batch.ends[batch.sentences]), batch.token_bytes)
            else:
                self.maintain()
            status = path.learn(job, b"")

    def maintain(self) -> None:
        """Do what the token count has made due. No training may be under way."""
        state = self.state
        if half_lives := self.half_lives_until(state.tokens):
            state.decays = state.tokens // self._decay_period()
            upkeep.decay(state, min(half_lives, MAX_HALF_LIVES))
        if state.tokens >= self._rebuild_due():
            self.rebuild_tree()
        self._schedule()

    def rebuild_tree(self) -> None:
        state = self.state
        rebuild.rebuild(state.tree, state.outputs, state.vocab.counts[: state.vocab.extent])
        state.rebuilt_at = state.tokens
        self._schedule()

    def half_lives_until(self, tokens: int) -> float:
        """The decay that will be due when the model has learned this many tokens."""
        periods = tokens // self._decay_period() - self.state.decays
        return periods * self._decay_period() / (self.settings.half_life or math.inf)

    def _decay_period(self) -> int:
        half_life = self.settings.half_life
        return max(int(half_life) // _DECAYS_PER_HALF_LIFE, 64) if half_life else _NEVER

    def _rebuild_due(self) -> int:
        every, last = self.settings.rebuild_every, self.state.rebuilt_at
        if self.settings.loss != "hs" or every is None:
            return _NEVER
        return last + min(every, max(last // 2, _FIRST_REBUILD))  # Young counts change fast.

    def _schedule(self) -> None:
        decay_due = (self.state.decays + 1) * self._decay_period()
        self.state.maintenance_due = min(decay_due, self._rebuild_due())
