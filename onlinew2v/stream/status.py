"""How one source is doing."""

from dataclasses import dataclass, field, fields


@dataclass
class SourceStatus:
    """One source's part of `Progress`. Counts are those of this run.

    Attributes
    ----------
    unit
        What `lag` and `lost` count: "records" or "bytes".
    lag
        How much is waiting, if that is known.
    problems
        What cannot be read at present, with the cause of each.
    last_record_at
        When the source last gave a record, in seconds since 1970.
    bad_records
        Records that were skipped because they could not be read.
    missing_records
        Valid records that were passed over because they lack a field.
    filtered_records
        Records that `where` left out.
    losses, lost, passed_over_files
        As in `Health`.
    open_events
        Events that wait in unfinished sequences.
    cut_sequences
        Sequences that were ended before their gap, to make room.
    """

    unit: str = "records"
    lag: int | None = None
    problems: dict[str, str] = field(default_factory=dict)
    last_record_at: float | None = None
    bad_records: int = 0
    missing_records: int = 0
    filtered_records: int = 0
    losses: int = 0
    lost: int = 0
    passed_over_files: int = 0
    open_events: int = 0
    cut_sequences: int = 0

    @property
    def is_up(self) -> bool:
        """Whether all of the source can be read."""
        return not self.problems

    @property
    def passed_over_records(self) -> int:
        """The valid records that were not learned, for either reason."""
        return self.missing_records + self.filtered_records

    def add(self, other: SourceStatus) -> None:
        """Add what another reader of the same source reports."""
        for name in (each.name for each in fields(self) if each.type is int):
            setattr(self, name, getattr(self, name) + getattr(other, name))
        if other.lag is not None:
            self.lag = (self.lag or 0) + other.lag
        self.problems = self.problems | other.problems
        self.last_record_at = max(self.last_record_at or 0, other.last_record_at or 0) or None
