"""Turn sentences and words into the keys and rows of a batch, without learning them."""

import contextlib
import itertools
import threading
from collections.abc import Sequence

import numpy as np

from onlinew2v.core.parts.batch import MAX_TOKEN_BYTES, TOO_LONG, Batch, reserve_bytes
from onlinew2v.core.passes import query
from onlinew2v.core.state import Job
from onlinew2v.engine.training.build import BATCH_CAPACITY
from onlinew2v.errors import SentenceError
from onlinew2v.text import MAX_SENTENCE_BYTES, WRONG_TOKEN, Tokenizer, encode
from onlinew2v.vectors.store import NO_ROW, RowIds

_FITS = contextlib.nullcontext()


def fault_of(batch: Batch) -> SentenceError:
    too_long = f"a token is longer than the limit of {MAX_TOKEN_BYTES:,} bytes"
    return SentenceError(
        too_long if batch.fault == TOO_LONG else WRONG_TOKEN, batch.sentences or None
    )


class _Enlarged:
    """Only for as long as an unusually long sentence needs it."""

    def __init__(self, batch: Batch, size: int) -> None:
        if size > MAX_SENTENCE_BYTES:
            limit = f"{MAX_SENTENCE_BYTES:,} bytes"
            raise SentenceError(f"a sentence is longer than the limit of {limit}")
        self._batch, self._size = batch, size

    # Not a generator: an interrupted one would shrink the batch later, in the midst of other work.
    def __enter__(self) -> None:
        reserve_bytes(self._batch, self._size)

    def __exit__(self, *_: object) -> None:
        reserve_bytes(self._batch, BATCH_CAPACITY)


class _LookedUp:
    def __init__(self, job: Job, packed: bytes, joins: bool) -> None:
        self._joins = joins
        self._job, self._packed, self._fitted = job, packed, Lookup.fitted(job.batch, packed)

    def __enter__(self) -> int:
        self._fitted.__enter__()
        tokens = query.look_up.compiled(self._job, self._packed, self._joins)
        if self._job.batch.fault:
            self.__exit__()
            raise fault_of(self._job.batch)
        return tokens

    def __exit__(self, *_: object) -> None:
        self._fitted.__exit__(None, None, None)


class Lookup:
    """The reading half of a `Trainer`."""

    job: Job
    tokenizer: Tokenizer
    lock: threading.RLock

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
            tokens = query.look_up.compiled(self.job, packed, False)
            return self.job.batch.rows[:tokens].astype(np.int64)

    def count_tokens(self, packed: bytes) -> int:
        """Raises what learning these sentences would raise."""
        with self.lock, self.looked_up(packed) as tokens:
            return tokens

    def looked_up(
        self, packed: bytes, joins: bool = False
    ) -> contextlib.AbstractContextManager[int]:
        """Put the tokens' keys and rows in the batch; gives their number. The lock must be held."""
        return _LookedUp(self.job, packed, joins)

    @staticmethod
    def fitted(batch: Batch, packed: bytes) -> contextlib.AbstractContextManager[None]:
        return _FITS if len(packed) <= batch.capacity else _Enlarged(batch, len(packed))
