"""Hogwild: threads that train without locks, on batches which the calling thread has counted.

A batch is split and hashed by one more thread, counted by the caller, and trained by a worker.
Only counting must go in order, so only that is serial.
"""

import collections
import queue
from concurrent.futures import Future, ThreadPoolExecutor

from onlinew2v.core.machine.signals import signals_deferred
from onlinew2v.core.passes import sharing
from onlinew2v.core.passes.learn import learn
from onlinew2v.core.state import Job, Worker
from onlinew2v.engine.training.build import new_worker
from onlinew2v.settings import Settings

_BATCHES_PER_THREAD = 2


class HogwildPool:
    """Every method but `wait_for_room` expects the trainer's lock held."""

    def __init__(self, lead: Job) -> None:
        self._lead = lead
        self._workers = [lead.worker]
        self._idle: queue.LifoQueue[Worker] = queue.LifoQueue()
        self._idle.put(lead.worker)
        self._in_flight: collections.deque[tuple[Future[None], Job]] = collections.deque()
        self._executor: ThreadPoolExecutor | None = None
        self._splitter: ThreadPoolExecutor | None = None
        self._last_split: Future[None] | None = None
        self._threads = 0
        self.is_busy = False  # Whether any thread may still have work, or copies of rows.

    def wait_for_room(self) -> None:
        if len(in_flight := self._in_flight.copy()) > _BATCHES_PER_THREAD * self._threads:
            in_flight[0][0].result()

    def spare_job(self) -> Job | None:
        is_spare = self._in_flight and self._in_flight[0][0].done()
        return self._in_flight.popleft()[1] if is_spare else None

    def split_soon(self, job: Job, packed: bytes) -> "Future[None]":
        """Have a job's batch filled while the caller counts an earlier one."""
        self._splitter = self._splitter or ThreadPoolExecutor(1, "onlinew2v-split")
        self.is_busy = True  # So that a fork waits for it.
        self._last_split = self._splitter.submit(sharing.split_apart.compiled, job.batch, packed)
        return self._last_split

    def submit(self, job: Job, settings: Settings) -> None:
        if self._executor is not None and self._threads != settings.workers:
            self.dismiss()
        if self._executor is None:
            self._threads = settings.workers
            self._executor = ThreadPoolExecutor(self._threads, "onlinew2v")
        while (number := len(self._workers)) < settings.workers:
            seed = self._lead.worker.random.state ^ (number << 40)
            self._workers.append(worker := new_worker(self._lead.state, settings, seed, number))
            worker.loss = self._lead.worker.loss
            self._idle.put(worker)
        self.is_busy = True
        self._in_flight.append((self._executor.submit(self._train, job, settings.workers), job))

    def _train(self, job: Job, threads: int) -> None:
        job.worker = self._idle.get()
        try:
            sharing.join(job.worker, threads)
            job.observes, job.trains, job.batch.cursor = 0, 1, 0
            learn(job, b"")
        finally:
            self._idle.put(job.worker)

    def finish(self) -> None:
        """Wait until the matrices hold all that has been submitted."""
        if not self.is_busy:
            return
        with signals_deferred():
            if self._last_split is not None:
                self._last_split.result()
            for future, _ in self._in_flight:
                future.result()
            for worker in self._workers:
                sharing.settle(worker)
            self.is_busy = False

    def dismiss(self) -> None:
        """Finish, end the threads and free the batches."""
        self.finish()
        for executor in filter(None, (self._executor, self._splitter)):
            executor.shutdown()
        self.forget_threads()

    def forget_threads(self) -> None:
        self._executor = self._splitter = self._last_split = None
        self._in_flight.clear()
