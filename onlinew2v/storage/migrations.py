"""Bring what an earlier release stored up to the present format, one version at a time.

A checkpoint needs no step here for a number or an array that it merely lacks, since those start as
in a new model. A step is for what was renamed or changed its meaning, and for a new argument under
whose default an old model would not go on as it was. Each source reads its own older positions.
"""

from collections.abc import Callable
from typing import Any

Meta = dict[str, Any]

VERSION = 2


def _checkpoint_from_1(meta: Meta) -> Meta:
    numbers = dict(meta["numbers"])
    numbers["stream_hash"] = numbers.pop("trail")
    numbers["tree.rebuilt_at"] = numbers.pop("rebuilt_at")
    numbers["pairs.is_counting"] = 0  # Counts of only the later text would undo what it knows.
    return meta | {"numbers": numbers, "publishing": {}}


# By the kind of file and the version that it has, the step to the next version.
_STEPS: dict[tuple[str, int], Callable[[Meta], Meta]] = {
    ("checkpoint", 1): _checkpoint_from_1,
}


def migrated(kind: str, version: int, meta: Meta) -> Meta:
    """A file's metadata as the present version would have written it."""
    for old in range(version, VERSION):
        if step := _STEPS.get((kind, old)):
            meta = step(meta)
    return meta
