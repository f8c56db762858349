"""Pickles of format version 1 name their vectors' classes in this module, so it must stay."""

from typing import Any

from onlinew2v.vectors import snapshot
from onlinew2v.vectors.parts.columns import Column

__all__ = ["Column", "Snapshot"]


def Snapshot(
    meta: dict[str, Any], splitter: Any, columns: dict[str, Column], *rest: Any
) -> snapshot.Snapshot:
    """Today's snapshot, from the fields that such a pickle holds."""
    lacking = snapshot.optional_arrays(len(columns["counts"]))
    columns = {name: Column(array) for name, array in lacking.items()} | columns
    columns["spelling_ends"] = columns.pop("stops")
    return snapshot.Snapshot(meta, splitter, columns, *rest)
