"""What is known about the bytes that may follow those read so far."""

import enum


class Ending(enum.IntEnum):
    """The later members leave less hope that an unfinished record will be finished."""

    MORE = enum.auto()
    """More bytes are ready to be read."""
    WRITING = enum.auto()
    """That is all for now, and a writer may add more at any moment."""
    PAUSED = enum.auto()
    """The writer has paused. A last line still waits for its newline."""
    ENDED = enum.auto()
    """The run ends here. A last line needs no newline, if it looks whole."""
    AT_REST = enum.auto()
    """The file seems finished. Only a record that is plainly cut short still waits."""
    CLOSED = enum.auto()
    """Nothing can follow, so whatever is unfinished is a bad record."""
