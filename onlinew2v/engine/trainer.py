"""Feed the compiled learning path, and do between sentences what it hands back to Python."""

import contextlib
import threading
from collections.abc import Iterable, Iterator
from typing import Any

from onlinew2v.core.machine.signals import signals_deferred
from onlinew2v.core.machine.structs import whole_or_undone
from onlinew2v.core.passes import learn as path
from onlinew2v.core.passes import upkeep
from onlinew2v.core.state import Job
from onlinew2v.engine.training.build import (
    BATCH_CAPACITY,
    apply_settings,
    new_batch,
    new_state,
    new_worker,
)
from onlinew2v.engine.training.feeding import Feed, SharedFeed
from onlinew2v.engine.training.hogwild import HogwildPool
from onlinew2v.engine.training.lookup import Lookup, fault_of
from onlinew2v.engine.training.pause import Pause
from onlinew2v.engine.training.positions import Positions
from onlinew2v.engine.training.schedule import Schedule
from onlinew2v.settings import Settings
from onlinew2v.text import Tokenizer


class Trainer(Lookup):
    """A model's state, with the lock that every use of it holds.

    `with trainer.paused` is the way to read or change the state. `with trainer.lock` is enough
    for counts and positions: it lets worker threads go on changing the vectors.
    """

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.tokenizer = Tokenizer(settings.tokenizer, settings.on)
        self.state = state = new_state(settings)
        worker = new_worker(state, settings, state.rules.seed)
        self.job = Job(state=state, batch=new_batch(self.tokenizer), worker=worker)
        self.job.observes = self.job.trains = 1
        self.schedule = Schedule(state, settings)
        self.schedule.plan()
        self.positions = Positions()
        self.publishing: dict[str, Any] = {}  # What publishers need to have saved with the model.
        self.tag = settings.digest()
        self.edits = 0  # Changes other than by learning.
        self.lock = threading.RLock()
        self._hogwild = HogwildPool(self.job, self.tokenizer)
        self.paused = Pause(self.lock, self._hogwild)

    def change(self, settings: Settings) -> None:
        """Take over settings that differ only in the mutable ones."""
        tokenizer = Tokenizer(settings.tokenizer, settings.on)
        with signals_deferred(), self.paused:
            self.edits += 1
            whole_or_undone(lambda: apply_settings(self.state, settings), self.state)
            self.settings, self.tokenizer = settings, tokenizer
            self.schedule = Schedule(self.state, settings)
            self.schedule.plan()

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
            feed.feed_all(sentences)

    @contextlib.contextmanager
    def feeding(self) -> Iterator[Feed]:
        """A way to learn whose calls may return while worker threads are still training."""
        if self.settings.workers == 1:
            yield Feed(self)
            return
        try:
            yield SharedFeed(self, self._hogwild)
        finally:
            with signals_deferred(), self.lock:
                self._hogwild.dismiss()

    def count_and_share(self, job: Job) -> None:
        """Count a job that has been split, here and in order, and have a worker train on it."""
        job.observes, job.trains = 1, 0
        with self.lock:
            try:
                if not path.has_room(self.state, job.batch):
                    self._make_room(job)
                self._hogwild.pages.keep_ahead()
                self._see_through(job, path.learn(job, b""))
            finally:
                job.batch.sentences = job.batch.cursor  # Train only on what was counted.
                self._hogwild.submit(job, self.settings)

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
            if status == path.NEEDS_ROOM:
                self._make_room(job)
            else:
                self._hogwild.finish()
                self.schedule.maintain()
            status = path.learn(job, b"")

    def _make_room(self, job: Job) -> None:
        self._hogwild.finish()
        upkeep.make_room(self.state, *path.room_needed(self.state, job.batch))
