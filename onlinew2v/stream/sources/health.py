"""What a source has to report about itself, for the log, `Progress` and the metrics."""

import logging
from dataclasses import dataclass, field

logger = logging.getLogger("onlinew2v")

_NAMED = 4


@dataclass
class Health:
    """What is wrong with a source, and what it has lost in this run.

    Every source has one as `source.health`. Each method logs its message, so a source that calls
    them logs nothing itself.

    Attributes
    ----------
    problems
        What cannot be read at present, with the cause of each.
    losses
        How many times data was found to be gone before it was learned.
    lost
        How much that was in the source's `unit`, as far as it is known.
    passed_over_files
        How many files were left out because they cannot be learned.

    Examples
    --------
    >>> from onlinew2v.stream import Health
    >>> health = Health()
    >>> health.fail("the database", "connection refused")
    >>> health.is_up
    False
    >>> health.recover("the database")
    >>> health.is_up
    True
    """

    problems: dict[str, str] = field(default_factory=dict)
    losses: int = 0
    lost: int = 0
    passed_over_files: int = 0

    @property
    def is_up(self) -> bool:
        """Whether all of the source can be read."""
        return not self.problems

    def describe(self) -> str:
        """The problems in one line. What has the same cause is named together."""
        by_cause: dict[str, list[str]] = {}
        for what, cause in self.problems.items():
            by_cause.setdefault(cause, []).append(what)
        return "; ".join(
            f"{', '.join(names[:_NAMED])}{' and more' * (len(names) > _NAMED)} cannot be read:"
            f" {cause}"
            for cause, names in by_cause.items()
        )

    def fail(self, what: str, cause: str) -> None:
        """Mark `what` as unreadable until `recover`. Only the first call is logged."""
        if what not in self.problems:
            logger.warning("%s cannot be read: %s", what, cause)
        self.problems[what] = cause

    def recover(self, what: str) -> None:
        """Mark `what` as readable, whether or not it had failed."""
        if self.problems.pop(what, None) is not None:
            logger.warning("%s is back", what)

    def lose(self, message: str, amount: int = 0) -> None:
        """Report data that is gone for good. `amount` is 0 if it is not known."""
        self.losses += 1
        self.lost += amount
        logger.warning("%s", message)

    def pass_over_file(self, message: str) -> None:
        """Report a file that is left out. Call this once for each file."""
        self.passed_over_files += 1
        logger.warning("%s", message)
