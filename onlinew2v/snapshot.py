"""Pickles of format version 1 name their vectors' classes in this module, so it must stay."""

from typing import Any

import numpy as np

from onlinew2v.vectors import snapshot
from onlinew2v.vectors.snapshot import Column

__all__ = ["Column", "Snapshot"]


def Snapshot(
    meta: dict[str, Any], splitter: Any, columns: dict[str, Column], *rest: Any
) -> snapshot.Snapshot:
    """Today's snapshot, from the fields that such a pickle holds."""
    exempt = Column(np.zeros(len(columns["counts"]), np.uint8))
    return snapshot.Snapshot(meta, splitter, columns | {"exempt": exempt}, *rest)
