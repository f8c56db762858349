"""Take batches of messages from the consumer, the next one while the last is being learned."""

import operator
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

from onlinew2v.stream.sources.base import Prepare
from onlinew2v.stream.sources.kafka.clients import Clients
from onlinew2v.text import BATCH_BYTES

_FIRST_BATCH, _LARGEST_BATCH = 1000, 10_000
_POLL_SECONDS = 0.02


class Messages:
    """A batch of librdkafka's messages, with what the reader needs to know of them."""

    def __init__(self, messages: list[Any]) -> None:
        self.all = messages
        self.values: list[bytes | None] = self.each("value")
        self.records: Sequence[Any] = self.values  # Or what has been prepared from them.
        self.topics: set[str] = set(self.each("topic"))
        self.has_errors = any(self.each("error"))
        places = self.each("partition")
        if len(self.topics) > 1:
            places = list(zip(self.each("topic"), places, strict=True))
        lasts = dict(zip(places, messages, strict=True)).values()
        self.lasts = {f"{last.topic()}/{last.partition()}": last for last in lasts}

    def each(self, attribute: str) -> list[Any]:
        """One attribute of each message, such as "key"."""
        return list(map(getattr(type(self.all[0]), attribute), self.all)) if self.all else []

    def times(self) -> list[int]:
        """Each message's timestamp."""
        return list(map(operator.itemgetter(1), self.each("timestamp")))


class Fetcher:
    """Making and freeing Python's messages takes a fifth of the time that learning them does.

    The kernel does not hold the GIL, so another thread can do that meanwhile.
    """

    def __init__(self, clients: Clients, prepare: Prepare | None) -> None:
        self._clients, self._prepare, self._size = clients, prepare, _FIRST_BATCH
        self._pool = ThreadPoolExecutor(1, "onlinew2v-fetch")
        self._next: Future[Messages] | None = None
        self._taken: list[Messages] = []
        self.has_backlog = False

    @property
    def is_ahead(self) -> bool:
        """Whether a batch is on its way. No partition may be assigned or unassigned meanwhile."""
        return self._next is not None

    def take(self) -> Messages:
        """The next batch, which is empty if nothing comes for a moment."""
        ahead, self._next = self._next, None
        return self._consume() if ahead is None else ahead.result()

    def fetch_ahead(self) -> None:
        """Begin on the batch after the one that was taken."""
        self._next = self._pool.submit(self._consume_and_prepare)

    def _consume_and_prepare(self) -> Messages:
        batch = self._consume()
        if self._prepare and batch.all and not batch.has_errors:
            batch.records = self._prepare(batch.values)
        return batch

    def _consume(self) -> Messages:
        batch = Messages(self._clients.consumer.consume(self._size, _POLL_SECONDS))
        # Old messages are freed here, after the new ones are made, which spares a collection.
        self._taken = [*self._taken[-1:], batch]
        self.has_backlog = len(batch.all) == self._size
        if batch.all:  # Aim at the size that the trainer's threads can share.
            mean = sum(map(len, filter(None, batch.values))) // len(batch.all)
            self._size = min(BATCH_BYTES // (mean + 1) + 1, _LARGEST_BATCH)
        return batch

    def close(self) -> None:
        """Wait until the consumer is not in use."""
        self._pool.shutdown()
