"""Count what becomes of a source's records, and notice when it is being read wrongly."""

import logging
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from onlinew2v.errors import SourceError
from onlinew2v.stream.records.decoding import Decoded
from onlinew2v.stream.sources.base import Source
from onlinew2v.stream.status import SourceStatus

logger = logging.getLogger("onlinew2v")

DEFAULT_MAX_BAD = 10_000
# A source that has never given a good record is probably being read wrongly.
_MAX_BAD_AT_FIRST, _MAX_BAD_AT_FIRST_WHEN_IDLE = 100, 10
_MAX_SINGLES, _MANY_SINGLES = 1000, 100
_LONG_RUN_PASSED_OVER = 100_000
_LOGGED_PER_MINUTE = 100


@dataclass
class Review:
    """A chunk's records that cannot be learned, located while the source can still do so."""

    bad: list[str] = field(default_factory=list)
    missing: int = 0
    filtered: int = 0
    first_passed_over: str = ""
    looks_mistyped: bool = False

    @property
    def passed_over(self) -> int:
        return self.missing + self.filtered


def nothing_learned(name: str, status: SourceStatus, first: str) -> str:
    """The message for a source of which every record was passed over."""
    return (
        f"nothing is learned from {name}, as all {status.passed_over_records:,} records were"
        f" passed over; the position stays before them. The first: {first}"
    )


class Watch:
    """Counts one source's records, logs those that are left out, and stops a hopeless run.

    `sees_all` is false on a cluster's worker, whose share may well hold nothing to learn.
    """

    def __init__(self, source: Source, skip_bad: bool, max_bad: int, sees_all: bool) -> None:
        self.status = SourceStatus(source.unit)
        self.first_passed_over, self._looks_mistyped = "", False
        self.skips_bad = skip_bad or source.live
        self.has_given = False  # Whether a record has ever been learned in this format.
        self.sentences = 0  # About how many records have ever come as real sentences.
        self._name, self._max_bad, self._sees_all = source.name, max_bad, sees_all
        self._bad_in_a_row, self._first_bad = 0, ""
        self._passed_over_in_a_row = self._singles_in_a_row = self._lone_events = 0
        self._warned: set[str] = set()
        self._log_window, self._logged = 0.0, 0

    @property
    def is_suspicious(self) -> bool:
        """Whether the last records put the format in doubt."""
        return bool(self._bad_in_a_row) or self._is_barren

    @property
    def _is_barren(self) -> bool:
        return bool(self._passed_over_in_a_row) and not self.has_given and self._sees_all

    def gave(self) -> None:
        """A record has been learned, or has joined a sequence."""
        self.has_given, self._bad_in_a_row, self._passed_over_in_a_row = True, 0, 0
        self._warned.discard("run")

    def gave_sentences(self, count: int) -> None:
        """These many records have been learned, and not all were single tokens."""
        self.sentences, self._singles_in_a_row = self.sentences + count, 0

    def review(self, decoded: Decoded, locate: Callable[[int], str]) -> Review:
        """Describe the records that were left out."""
        review = Review(
            [f"{locate(index)}: {cause}" for index, cause in decoded.bad],
            len(decoded.missing),
            len(decoded.filtered),
        )
        if review.passed_over and decoded.first_passed_over:
            index, cause = decoded.first_passed_over
            review.first_passed_over = f"{locate(index)}: {cause}"
            review.looks_mistyped = decoded.looks_mistyped
        return review

    def count(self, review: Review) -> None:
        """The records that were reviewed are behind us."""
        self.status.missing_records += review.missing
        self.status.filtered_records += review.filtered
        if not self.first_passed_over:
            self.first_passed_over = review.first_passed_over
            self._looks_mistyped = review.looks_mistyped
        if review.missing:
            self._warn_once(
                "missing",
                f"passed over {review.first_passed_over}. Records that lack a field or a key are"
                " only counted from here on; if they should be learned, check the fields' names",
            )
        for message in review.bad:
            self._report_bad(message)

    def _report_bad(self, message: str) -> None:
        self.status.bad_records += 1
        if time.monotonic() > self._log_window:
            self._log_window, self._logged = time.monotonic() + 60, 0
        self._logged += 1
        if self._logged <= _LOGGED_PER_MINUTE:
            more = "; more in this minute are only counted" * (self._logged == _LOGGED_PER_MINUTE)
            logger.warning("skipped %s%s", message, more)

    def _warn_once(self, about: str, message: str) -> None:
        if about not in self._warned and self._sees_all:
            self._warned.add(about)
            logger.warning("%s", message)

    def extend_run(self, review: Review) -> None:
        """A chunk has brought nothing to learn."""
        if review.passed_over:  # Valid records show that the format is right.
            self._bad_in_a_row = 0
            self._passed_over_in_a_row += review.passed_over
            if self._passed_over_in_a_row >= _LONG_RUN_PASSED_OVER:
                self._warn_once(
                    "run",
                    f"the last {self._passed_over_in_a_row:,} records were all passed over, such"
                    f" as {review.first_passed_over}",
                )
        elif review.bad:
            self._first_bad = self._first_bad if self._bad_in_a_row else review.bad[0]
            self._bad_in_a_row += len(review.bad)

    def check_bad_run(self) -> None:
        """Stop if nothing but bad records has come for too long."""
        self._check_bad(self._max_bad if self.has_given else _MAX_BAD_AT_FIRST)

    def check_caught_up(self) -> None:
        """A live source has nothing more for now."""
        if not self.has_given:
            self._check_bad(_MAX_BAD_AT_FIRST_WHEN_IDLE)
        if self._is_barren:
            # Events without text may be all that has come so far. A wrong name will never mend.
            is_many = self.status.missing_records >= self._limit(_MAX_BAD_AT_FIRST_WHEN_IDLE)
            if is_many and self._looks_mistyped:
                raise SourceError(self._about_nothing())
            self._warn_once("nothing", "so far " + self._about_nothing())

    def check_end(self) -> None:
        """The source has ended."""
        self._check_bad(self._max_bad if self.has_given else 1)
        if self._is_barren:
            raise SourceError(self._about_nothing())
        if self._singles_in_a_row >= _MANY_SINGLES and not self.sentences:
            self._warn_once("singles", self._about_singles())

    def _about_nothing(self) -> str:
        return nothing_learned(self._name, self.status, self.first_passed_over)

    def _limit(self, usual: int) -> int:
        """A `max_bad` that the operator has raised holds for every run of records."""
        return max(self._max_bad, usual) if self._max_bad > DEFAULT_MAX_BAD else usual

    def _check_bad(self, limit: int) -> None:
        if self._bad_in_a_row >= self._limit(min(limit, self._max_bad)):
            raise SourceError(
                f"{self._bad_in_a_row:,} bad records in a row, so the position stays before them"
                f" (see `max_bad`). The first: {self._first_bad}"
            )

    def check_singles(self, singles: list[Any]) -> None:
        """A chunk has brought only records of one token, which have no context to learn from."""
        self._singles_in_a_row += len(singles)
        # A log that has given sentences for months may well repeat one word for a while.
        if self._singles_in_a_row >= self._limit(max(_MAX_SINGLES, self.sentences)):
            raise SourceError(self._about_singles(f", such as {str(singles[0]).strip()[:40]!r}"))

    def _about_singles(self, example: str = "") -> str:
        return (
            f"{self._singles_in_a_row:,} records in a row from {self._name} are each one word or"
            f" id{example}, and nothing can be learned without context. If each is an event, say"
            " whose with `group_by`: a field, or @key for a Kafka message's key"
        )

    def grouped(self, sequences: list[list[str]], open_events: int, cut_sequences: int) -> None:
        """These sequences have been learned."""
        self.status.open_events, self.status.cut_sequences = open_events, cut_sequences
        has_pair = any(len(sequence) > 1 for sequence in sequences)
        self._lone_events = 0 if has_pair else self._lone_events + len(sequences)
        if self._lone_events >= _MANY_SINGLES:
            self._warn_once(
                "lone",
                f"the last {self._lone_events:,} sequences of {self._name} had one event each, from"
                " which nothing can be learned; check `group_by` and `max_gap`",
            )
