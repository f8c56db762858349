"""Feed a model that has several workers, with as little as possible on the calling thread.

That thread counts every batch in order, so the vocabulary is what one thread would make.
"""

import collections
import threading
from collections.abc import Iterable, Iterator
from concurrent.futures import Future
from typing import NamedTuple, Protocol

import msgpack

from onlinew2v.core.machine.signals import signals_deferred
from onlinew2v.core.parts.batch import MAX_TOKEN_BYTES
from onlinew2v.core.passes import sharing
from onlinew2v.core.state import Job, State
from onlinew2v.engine.training.build import BATCH_CAPACITY, new_batch
from onlinew2v.engine.training.hogwild import HogwildPool
from onlinew2v.engine.training.lookup import fault_of
from onlinew2v.errors import sentences_from
from onlinew2v.text import BATCH_BYTES, Tokenizer

_LEAST_SHARED_BYTES = 1 << 12  # Less is learned sooner than a thread wakes.
_PIECES_WANTED = 8  # Only the first piece of a block is split while nothing is being counted.
_LONG_LINES_TAG, _HEADER_BYTES = b"\xc6", 5  # msgpack's bin 32, and that tag with its length.


class _Trainer(Protocol):
    state: State
    tokenizer: Tokenizer
    wanted_bytes: int
    lock: "threading.RLock"

    def learn_packed(self, packed: bytes, all_or_nothing: bool = False) -> None: ...

    def count_and_share(self, job: Job) -> None: ...


class _Waiting(NamedTuple):
    """A batch that has been read but not counted."""

    first: int  # The index of its first sentence, for errors.
    packed: bytes
    job: Job | None  # It is split into this, unless the calling thread is to learn it alone.
    split: "Future[None] | None"


class SharedFeed:
    """Takes each batch through splitting and counting to the pool's workers."""

    def __init__(self, trainer: _Trainer, hogwild: HogwildPool) -> None:
        self._trainer, self._hogwild = trainer, hogwild

    def feed(self, packed: bytes, all_or_nothing: bool) -> None:
        """Count these sentences, and leave their training to the workers."""
        with signals_deferred():
            can_be_cut = _can_be_cut(packed)
            self._trainer.wanted_bytes = _PIECES_WANTED * BATCH_BYTES * can_be_cut
            if can_be_cut and len(packed) > BATCH_CAPACITY:
                self.feed_all((0, piece) for piece in _pieces(packed))
            elif job := self._job_for(packed):
                sharing.split_apart(job.batch, packed)
                if job.batch.fault and all_or_nothing:
                    raise fault_of(job.batch)
                self._trainer.count_and_share(job)
            else:
                self._trainer.learn_packed(packed, all_or_nothing)

    def feed_all(self, batches: Iterable[tuple[int, bytes]]) -> None:
        """Count each batch while the next is being split. What has been read is always counted."""
        waiting: collections.deque[_Waiting] = collections.deque()
        try:
            for first, packed in batches:
                with signals_deferred():
                    job = self._job_for(packed)
                    with self._trainer.lock:
                        split = self._hogwild.split_soon(job, packed) if job else None
                    waiting.append(_Waiting(first, packed, job, split))
                    self._count_waiting(waiting, leaving=1)
        finally:
            with signals_deferred():
                self._count_waiting(waiting, leaving=0)

    def _count_waiting(self, waiting: collections.deque[_Waiting], leaving: int) -> None:
        try:
            while len(waiting) > leaving:
                first, packed, job, split = waiting.popleft()
                with sentences_from(first):
                    if job and split:
                        split.result()
                        self._trainer.count_and_share(job)
                    else:
                        self._trainer.learn_packed(packed)
        except BaseException:
            waiting.clear()  # Nothing after a refused sentence is learned.
            raise

    def _job_for(self, packed: bytes) -> Job | None:
        """A job of its own, or None if a batch is too small or too large for the threads."""
        hogwild, trainer = self._hogwild, self._trainer
        if not (1 if hogwild.is_busy else _LEAST_SHARED_BYTES) <= len(packed) <= BATCH_CAPACITY:
            return None
        hogwild.wait_for_room()  # Without the lock, so that readers get a turn.
        with trainer.lock:
            return hogwild.spare_job() or Job(
                state=trainer.state, batch=new_batch(trainer.tokenizer)
            )


def _can_be_cut(packed: bytes) -> bool:
    """Whether this is one block of lines, all too short for any token to be refused.

    Then no piece can fail after another has been learned.
    """
    size = int.from_bytes(packed[1:_HEADER_BYTES])
    if not packed.startswith(_LONG_LINES_TAG) or _HEADER_BYTES + size != len(packed):
        return False
    stretch = MAX_TOKEN_BYTES // 2  # A line of the limit's length would cover a whole stretch.
    starts = range(_HEADER_BYTES, len(packed) - stretch + 1, stretch)
    return all(packed.find(b"\n", start, start + stretch) >= 0 for start in starts)


def _pieces(packed: bytes) -> Iterator[bytes]:
    """The lines of a block that `_can_be_cut`, packed as batches of the usual size."""
    start = _HEADER_BYTES
    while start < len(packed):
        stop = packed.find(b"\n", start + BATCH_BYTES) + 1 or len(packed)
        yield msgpack.packb(memoryview(packed)[start:stop])
        start = stop
