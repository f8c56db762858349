"""Hogwild: threads that train without locks, on batches which the calling thread has counted.

A batch is split and hashed by the `Splitters`, counted by the caller, and trained by a worker.
Only counting must go in order, so only that is serial.
"""

import collections
import queue
import threading
from concurrent.futures import Future, ThreadPoolExecutor

from onlinew2v.core.machine.signals import signals_deferred
from onlinew2v.core.passes import sharing
from onlinew2v.core.passes.learn import follow_counts, learn
from onlinew2v.core.state import Job, Worker
from onlinew2v.engine.training.build import new_batch, new_worker
from onlinew2v.engine.training.pages import Pages
from onlinew2v.engine.training.splitters import Splitters
from onlinew2v.settings import Settings
from onlinew2v.text import Tokenizer

_BATCHES_PER_THREAD = 2


class HogwildPool:
    """Every method but `wait_for_room` expects the trainer's lock held."""

    def __init__(self, lead: Job, tokenizer: Tokenizer) -> None:
        self._lead = lead
        self._workers = [lead.worker]
        self._idle: queue.LifoQueue[Worker] = queue.LifoQueue()
        self._idle.put(lead.worker)
        self._in_flight: collections.deque[tuple[Future[None], Job]] = collections.deque()
        self._executor: ThreadPoolExecutor | None = None
        self._threads = 0
        self._reservoir_lock = threading.Lock()
        self.is_busy = False  # Whether any thread may still have work, or copies of rows.
        self.splitters = Splitters(lambda: Job(state=lead.state, batch=new_batch(tokenizer)))
        self.pages = Pages(lead.state, self.splitters)

    def wait_for_room(self) -> None:
        if len(in_flight := self._in_flight.copy()) > _BATCHES_PER_THREAD * self._threads:
            in_flight[0][0].result()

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
        while self._in_flight and self._in_flight[0][0].done():
            trained, spare = self._in_flight.popleft()
            trained.result()
            self.splitters.spare_jobs.append(spare)
        self.is_busy = True
        self._in_flight.append((self._executor.submit(self._train, job, settings.workers), job))

    def _train(self, job: Job, threads: int) -> None:
        job.worker = self._idle.get()
        try:
            sharing.join(job.worker, threads)
            with self._reservoir_lock:
                follow_counts(job)
            job.observes, job.trains, job.batch.cursor = 0, 1, 0
            learn(job, b"")
        finally:
            self._idle.put(job.worker)

    def finish(self) -> None:
        """Wait until the matrices hold all that has been submitted."""
        if not self.is_busy:
            return
        with signals_deferred():
            for future, _ in self._in_flight:
                future.result()
            for worker in self._workers:
                sharing.settle(worker)
            self.is_busy = False

    def dismiss(self) -> None:
        """Finish, end the threads and free the batches."""
        self.finish()
        self.splitters.dismiss()
        if self._executor is not None:
            self._executor.shutdown()
        self._executor = None
        self._in_flight.clear()

    def forget_threads(self) -> None:
        """In a forked child, which has none of them."""
        self._executor = None
        self.splitters.forget_threads()
