"""Fetch batches of messages, and move the marks over those that are done."""

from onlinew2v.stream.sources.base import Prepare
from onlinew2v.stream.sources.kafka.clients import Clients
from onlinew2v.stream.sources.kafka.committer import Committer
from onlinew2v.stream.sources.kafka.fetching import Fetcher, Messages
from onlinew2v.stream.sources.kafka.ledger import Ledger
from onlinew2v.stream.sources.kafka.partitions import Partitions
from onlinew2v.stream.sources.kafka.survey import Problem, topic_of


class Reader:
    """Holds one batch at a time, from `fetch` until `advance`."""

    def __init__(
        self, clients: Clients, ledger: Ledger, partitions: Partitions, prepare: Prepare | None
    ) -> None:
        self.clients, self.partitions, self._ledger = clients, partitions, ledger
        self.committer = Committer(clients)
        self.batch = Messages([])
        self._fetcher = Fetcher(clients, prepare)
        self._ends: dict[str, int] = {}  # Where partitions ended, after the batch's messages.
        self.has_delivered = False

    def refresh(self) -> None:
        """Bring the partitions up to date, unless messages from them are on their way."""
        if not self._fetcher.is_ahead:
            self.partitions.refresh()
            self.partitions.assign()

    def fetch(self) -> None:
        """Take the next batch, which is empty if nothing comes for a moment."""
        partitions, batch = self.partitions, self._fetcher.take()
        if not batch.all:
            partitions.find_stalled()
            return
        if not partitions.confirm(batch.topics):
            return
        if partitions.unchecked or batch.has_errors:
            kept, self._ends = partitions.sift(batch.all)
            batch = Messages(kept)
        self.batch = batch
        partitions.heard_from(batch.lasts.keys() | self._ends.keys())
        self.has_delivered |= bool(batch.lasts or self._ends)
        if self._fetcher.has_backlog and not partitions.needs_refresh:
            self._fetcher.fetch_ahead()
        if not batch.all:
            self.advance(0)

    def advance(self, count: int) -> None:
        """The batch's first `count` messages are done."""
        if count < len(self.batch.all):
            self.batch, self._ends = Messages(self.batch.all[:count]), {}
        for key, message in self.batch.lasts.items():
            self._ledger.learned(key, message)
        # An end lies past any transaction markers, which retention may then delete unmissed.
        for key, offset in self._ends.items():
            self._ledger.pass_to(key, offset)
        self.batch, self._ends = Messages([]), {}

    def unfinished(self) -> list[str]:
        """What keeps a finite run from its end: partitions, and whatever could not be listed."""
        partitions = self.partitions
        unlisted = [topic for topic in partitions.topics if topic not in partitions.listed]
        return unlisted + [
            key
            for key in partitions.keys
            if key not in partitions.ends
            or key in partitions.unchecked
            or (self._ledger.marks[key].offset or 0) < partitions.ends[key]
        ]

    def obstacles(self, is_live: bool) -> list[Problem]:
        """The problems that stand before all that is left to read; none if anything can be read."""
        problems = self.partitions.problems
        if "" in problems:
            return [problems[""]]
        wanted = self.unfinished() + (self.partitions.keys if is_live else [])
        found = [problems.get(each.partition("/")[0]) or problems.get(each) for each in wanted]
        return [] if None in found else list(filter(None, found))

    def is_behind(self) -> bool:
        """Whether a partition that can be read has yet to reach where the last survey saw it."""
        partitions = self.partitions
        return not partitions.assigned or any(
            (self._ledger.marks[key].offset or 0) < partitions.highs.get(key, 0)
            for key in partitions.keys
            if key not in partitions.problems and topic_of(key) not in partitions.problems
        )

    def lag(self) -> int:
        """The offsets that are known to be waiting."""
        total = 0
        for key in self.partitions.keys:
            high = self.partitions.highs.get(key, 0)
            if key in self.partitions.assigned:
                at = self.clients.partition(key)
                high = max(high, self.clients.consumer.get_watermark_offsets(at, cached=True)[1])
            offset = self._ledger.marks[key].offset
            total += 0 if offset is None else max(high - offset, 0)
        return total

    def close(self) -> None:
        """Release the connections."""
        self._fetcher.close()
        self.partitions.close()
        self.committer.close()
