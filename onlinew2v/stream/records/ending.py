"""What is known about the bytes that may follow those read so far."""

import enum

# A writer gets this long to finish a record, also in a file that has just been renamed.
PAUSE_SECONDS = 5.0


class Ending(enum.IntEnum):
    """The later members leave less hope that an unfinished record will be finished."""

    MORE = enum.auto()
    """More bytes are ready to be read."""
    WRITING = enum.auto()
    """That is all for now, and a writer may add more at any moment."""
    PAUSED = enum.auto()
    """The writer has had time to finish its record. A last line still waits for its newline."""
    ENDED = enum.auto()
    """The run ends here. A last line needs no newline, if it looks whole."""
    AT_REST = enum.auto()
    """The file seems finished. Only a record that is plainly cut short still waits."""
    CLOSED = enum.auto()
    """Nothing can follow, so whatever is unfinished is a bad record."""
