"""One round's talk with Dask. It has a thread of its own, as any call may hang with a worker."""

import contextlib
import threading
from collections.abc import Sequence
from typing import Any

from onlinew2v.engine.merging import Update
from onlinew2v.stream.cluster.worker import Assignment, Outcome, end_run, train_share

_FAREWELL_SECONDS = 2.0


class Round:
    """Sends the state to the workers, each with its assignment, and gathers their outcomes."""

    def __init__(
        self, client: Any, workers: list[str], assignments: Sequence[Assignment], state: Update
    ) -> None:
        self.workers = workers
        self.outcomes: list[Outcome | None] = []
        self.failure: BaseException | None = None
        self.is_over = threading.Event()
        self._futures: list[Any] = []
        self._client, self._is_wanted = client, True
        threading.Thread(target=self._play, args=(assignments, state), daemon=True).start()

    def _play(self, assignments: Sequence[Assignment], state: Update) -> None:
        try:
            # Workers fetch it from each other. Dask's memory manager would undo a broadcast.
            (sent,) = self._client.scatter([state], workers=self.workers, hash=False)
            if self._is_wanted:
                self._futures = [
                    self._client.submit(train_share, assignment, sent, workers=worker, pure=False)
                    for worker, assignment in zip(self.workers, assignments, strict=True)
                ]
                self.outcomes = [future.result() for future in self._futures]
        except BaseException as failure:
            self.failure = failure
        finally:
            self._futures = []
            self.is_over.set()

    def cancel(self) -> None:
        """Give the round up."""
        self._is_wanted = False
        for future in self._futures:
            future.release()


def dismiss(client: Any, run: str) -> None:
    """Tell the workers that can still be reached that a run is over."""

    def tell() -> None:
        with contextlib.suppress(Exception):
            client.run(end_run, run, on_error="ignore")

    thread = threading.Thread(target=tell, daemon=True)
    thread.start()
    thread.join(_FAREWELL_SECONDS)
