"""The threads that train on batches which the calling thread has counted."""

import collections
import queue
import threading
from concurrent.futures import Executor, Future

from onlinew2v.core.passes import sharing
from onlinew2v.core.passes.learn import learn
from onlinew2v.core.state import Job, Worker
from onlinew2v.engine.build import new_worker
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
        self.is_busy = False  # Whether the matrices may lack something that has been counted.

    def wait_for_room(self, threads: int) -> None:
        if len(in_flight := self._in_flight.copy()) > _BATCHES_PER_THREAD * threads:
            in_flight[0][0].result()

    def spare_job(self) -> Job | None:
        is_spare = self._in_flight and self._in_flight[0][0].done()
        return self._in_flight.popleft()[1] if is_spare else None

    def submit(self, pool: Executor, job: Job, settings: Settings) -> None:
        while (number := len(self._workers)) < settings.workers:
            seed = self._lead.worker.random.state ^ (number << 40)
            self._workers.append(worker := new_worker(self._lead.state, settings, seed, number))
            worker.loss = self._lead.worker.loss
            self._idle.put(worker)
        self.is_busy = True
        self._in_flight.append((pool.submit(self._train, job, settings.workers), job))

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
        if self.is_busy:
            for future, _ in self._in_flight:
                future.result()
            for worker in self._workers:
                sharing.settle(worker)
            self.is_busy = False

    def dismiss(self) -> None:
        """Finish, and free the batches."""
        self.finish()
        self._in_flight.clear()


class Pause:
    """Holds a model's lock, and waits until its threads have handed back all that they learned."""

    def __init__(self, lock: "threading.RLock", pool: HogwildPool) -> None:
        self._lock, self._pool = lock, pool

    def __enter__(self) -> None:
        self._lock.acquire()
        if self._pool.is_busy:
            try:
                self._pool.finish()
            except BaseException:
                self._lock.release()
                raise

    def __exit__(self, *_: object) -> None:
        self._lock.release()
