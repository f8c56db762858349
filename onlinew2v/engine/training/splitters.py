"""Threads that split and hash packed sentences, and guess their words' rows."""

import collections
import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, NamedTuple

from onlinew2v.core.passes.learn import split_apart
from onlinew2v.core.state import Job

MOST_THREADS = 4  # A further one starts only when all the others are busy.


class Split(NamedTuple):
    """Sentences that are being split into a job's batch."""

    job: Job
    done: Future[None]

    def wait(self) -> Job:
        self.done.result()
        return self.job


class Splitters:
    """Any thread may use these, without the trainer's lock. `new_job` makes an empty job."""

    def __init__(self, new_job: Callable[[], Job]) -> None:
        self._new_job = new_job
        self.spare_jobs: collections.deque[Job] = collections.deque()
        self._lock = threading.Lock()
        self._executor: ThreadPoolExecutor | None = None

    def split(self, packed: bytes) -> Job:
        """Split on the calling thread."""
        job = self._empty_job()
        split_apart(job.batch, packed, job.state.vocab.slots)
        return job

    def split_soon(self, packed: bytes) -> Split:
        job = self._empty_job()
        slots = job.state.vocab.slots
        return Split(job, self.run_soon(split_apart.compiled, job.batch, packed, slots))

    def run_soon(self, task: Callable[..., None], *arguments: Any) -> Future[None]:
        """Have one of the threads do something brief."""
        with self._lock:
            self._executor = self._executor or ThreadPoolExecutor(MOST_THREADS, "onlinew2v-split")
            return self._executor.submit(task, *arguments)

    def _empty_job(self) -> Job:
        try:
            return self.spare_jobs.pop()
        except IndexError:
            return self._new_job()

    def dismiss(self) -> None:
        """Finish every split, end the threads and free the batches."""
        with self._lock:
            if self._executor is not None:
                self._executor.shutdown()
            self._executor = None
        self.spare_jobs.clear()

    def forget_threads(self) -> None:
        """In a forked child, where another thread may seem to hold the lock."""
        self._lock, self._executor = threading.Lock(), None
