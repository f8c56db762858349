"""Feed batches to a model, leaving as much as possible to other threads if it has several workers.

The calling thread counts every batch in order, so the vocabulary is what one thread would make.
"""

import collections
import contextlib
from collections.abc import Iterable, Iterator
from typing import Any, Protocol

from onlinew2v.core.machine.signals import signals_deferred
from onlinew2v.core.state import Job
from onlinew2v.engine.training.build import BATCH_CAPACITY, SHARED_BATCH_BYTES
from onlinew2v.engine.training.hogwild import HogwildPool
from onlinew2v.engine.training.lookup import fault_of
from onlinew2v.engine.training.reading_ahead import read_ahead
from onlinew2v.engine.training.splitters import Split
from onlinew2v.errors import sentences_from
from onlinew2v.text import BATCH_BYTES, Tokenizer

_LEAST_SHARED_BYTES = 1 << 12  # Less is learned sooner than a thread wakes.
_LEAST_READ_AHEAD = 1000  # Sentences; fewer are not worth starting a thread.

Packed = bytes | Split
"""Packed sentences, which another thread may already be splitting."""


class _Trainer(Protocol):
    tokenizer: Tokenizer

    def learn_packed(self, packed: bytes, all_or_nothing: bool = False) -> None: ...

    def count_and_share(self, job: Job) -> None: ...


class Feed:
    """Learns each batch whole, on the calling thread."""

    _batch_bytes = BATCH_BYTES

    def __init__(self, trainer: _Trainer) -> None:
        self._trainer = trainer

    def feed(self, packed: Packed, all_or_nothing: bool) -> None:
        """Learn these sentences. With `all_or_nothing`, a faulty one rejects those before it."""
        assert isinstance(packed, bytes)
        self._trainer.learn_packed(packed, all_or_nothing)

    def feed_all(self, sentences: Iterable[Any]) -> None:
        """Learn sentences as `learn_many` is given them."""
        self._feed_each(self._batches(sentences))

    def _batches(self, sentences: Iterable[Any]) -> Iterator[tuple[int, bytes]]:
        batches = self._trainer.tokenizer.batches(sentences, self._batch_bytes)
        return ((first, packed) for first, _, packed in batches)

    def _feed_each(self, batches: Iterable[tuple[int, Packed]]) -> None:
        for first, packed in batches:
            with sentences_from(first):
                self.feed(packed, False)


class SharedFeed(Feed):
    """Takes each batch through splitting and counting to the pool's workers."""

    _batch_bytes = SHARED_BATCH_BYTES

    def __init__(self, trainer: _Trainer, hogwild: HogwildPool) -> None:
        super().__init__(trainer)
        self._hogwild = hogwild

    def split_soon(self, packed: bytes) -> Packed:
        """Get sentences ready for `feed`. Any thread may call this; it changes no model."""
        is_shared = _LEAST_SHARED_BYTES <= len(packed) <= BATCH_CAPACITY
        return self._hogwild.splitters.split_soon(packed) if is_shared else packed

    def feed(self, packed: Packed, all_or_nothing: bool) -> None:
        """Count these sentences, and leave their training to the workers."""
        hogwild = self._hogwild
        with signals_deferred():
            if isinstance(packed, Split):
                job = packed.wait()
            elif (1 if hogwild.is_busy else _LEAST_SHARED_BYTES) <= len(packed) <= BATCH_CAPACITY:
                job = hogwild.splitters.split(packed)
            else:
                return self._trainer.learn_packed(packed, all_or_nothing)
            if job.batch.fault and all_or_nothing:
                raise fault_of(job.batch)
            hogwild.wait_for_room()  # Without the lock, so that readers get a turn.
            return self._trainer.count_and_share(job)

    def feed_all(self, sentences: Iterable[Any]) -> None:
        """A list is packed on another thread. An iterator may be tied to the caller's."""
        batches = self._batches(sentences)
        if self._trainer.tokenizer.is_builtin and _is_long_plain_list(sentences):
            splitting = ((first, self.split_soon(packed)) for first, packed in batches)
            with contextlib.closing(read_ahead(splitting)) as splits:
                self._feed_each(splits)
        else:
            self._feed_as_read(batches)

    def _feed_as_read(self, batches: Iterable[tuple[int, bytes]]) -> None:
        """Count each batch while the next is being split. What has been read is always counted."""
        waiting: collections.deque[tuple[int, Packed]] = collections.deque()
        try:
            for first, packed in batches:
                with signals_deferred():
                    waiting.append((first, self.split_soon(packed)))
                    self._feed_waiting(waiting, leaving=1)
        finally:
            with signals_deferred():
                self._feed_waiting(waiting, leaving=0)

    def _feed_waiting(self, waiting: collections.deque[tuple[int, Packed]], leaving: int) -> None:
        try:
            self._feed_each(waiting.popleft() for _ in range(len(waiting) - leaving))
        except BaseException:
            waiting.clear()  # Nothing after a refused sentence is learned.
            raise


def _is_long_plain_list(sentences: Any) -> bool:
    is_long = type(sentences) is list and len(sentences) >= _LEAST_READ_AHEAD
    return is_long and type(sentences[0]) in (str, list)
