"""Commit offsets to a consumer group. They are for dashboards, so nothing may wait for them."""

import logging
import queue
import threading
import time
from typing import Any

from onlinew2v.stream.sources.kafka.clients import Clients

logger = logging.getLogger("onlinew2v")

_PROBE_SECONDS, _COORDINATOR_SECONDS = 0.25, 10.0
_LAST_COMMIT_SECONDS = 2.0


class Committer:
    """Has a thread and a consumer of its own.

    A consumer assigns nothing and does not close while one of its commits is outstanding. The
    admin client could commit too, but librdkafka aborts if that request's connection is lost.
    """

    def __init__(self, clients: Clients) -> None:
        self._clients = clients
        self._waiting: queue.SimpleQueue[dict[str, int] | None] = queue.SimpleQueue()
        self._thread = threading.Thread(target=self._work, name="onlinew2v-commit", daemon=True)
        self._closes_at, self._failure = float("inf"), ""

    def commit(self, offsets: dict[str, int]) -> None:
        """Commit these soon, unless newer ones come first."""
        self._waiting.put(offsets)
        if self._thread.ident is None:
            self._thread.start()

    def close(self) -> None:
        """Give the last commit a moment."""
        self._closes_at = time.monotonic() + _LAST_COMMIT_SECONDS
        self._waiting.put(None)
        if self._thread.ident is not None:
            self._thread.join(_LAST_COMMIT_SECONDS + 2 * _PROBE_SECONDS)

    def _work(self) -> None:
        consumer, is_closing = self._clients.new_consumer(), False
        while not is_closing:
            waiting = [self._waiting.get()]
            while not self._waiting.empty():
                waiting.append(self._waiting.get())
            is_closing = None in waiting
            for offsets in [each for each in waiting if each is not None][-1:]:
                self._report(self._send(consumer, offsets))
            consumer.poll(0)  # Or its log would pile up.
        consumer.close()

    def _send(self, consumer: Any, offsets: dict[str, int]) -> Any:
        """Returns the error, if there is one."""
        partitions = [self._clients.partition(key, offset) for key, offset in offsets.items()]
        try:
            self._find_coordinator(consumer, partitions[0])
            results = consumer.commit(offsets=partitions, asynchronous=False)
        except self._clients.kafka.KafkaException as error:
            return error.args[0]
        return next((each.error for each in results if each.error), None)

    def _find_coordinator(self, consumer: Any, partition: Any) -> None:
        """Without a coordinator a commit would wait 45 s, and it cannot be called off."""
        failure, codes = self._clients.kafka.KafkaException, self._clients.codes
        deadline = time.monotonic() + _COORDINATOR_SECONDS
        seconds = _PROBE_SECONDS
        while True:
            try:
                consumer.committed([partition], seconds)
                return
            except failure:
                event = consumer.poll(0)
                if event is not None and event.error() is not None:
                    raise failure(event.error()) from None
                is_denied = self._failure == codes(codes.GROUP_AUTHORIZATION_FAILED).name()
                if is_denied or time.monotonic() > min(deadline, self._closes_at):
                    raise
                time.sleep(_PROBE_SECONDS / 5)
                seconds = min(2 * seconds, _LAST_COMMIT_SECONDS / 2)

    def _report(self, error: Any) -> None:
        """Only the first of a run of failures is logged."""
        if error is not None and not self._failure:
            logger.warning(
                "offsets cannot be committed to the Kafka group %r: %s. Learning is not affected,"
                " only that group's lag on dashboards",
                self._clients.group,
                self._clients.cause(error),
            )
        self._failure = "" if error is None else self._failure or error.name()
