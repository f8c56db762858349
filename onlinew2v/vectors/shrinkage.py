"""Discount the neighbours that have hardly been seen, whose vectors are mostly noise."""

import math
import numbers
from typing import Any

import numpy as np
from numpy.typing import NDArray

from onlinew2v.errors import SettingsError

# A word that has occurred this often scores half of its cosine.
DEFAULT_SHRINKAGE = 5.0
_HALF_LIFE_OF_VERSION_1 = 1e8  # Its default.


def checked_shrinkage(shrinkage: float) -> float:
    if not (isinstance(shrinkage, numbers.Real) and 0 <= shrinkage < math.inf):
        raise SettingsError(f"`shrinkage` must be a finite number from 0 up, not {shrinkage!r}")
    return float(shrinkage)


def discounts(occurrences: NDArray[np.float64], shrinkage: float) -> NDArray[np.float32]:
    """`n / (n + shrinkage)` for each number of occurrences, in a form that gives 1 for infinity."""
    return (1 / (1 + shrinkage / occurrences)).astype(np.float32)


def decay_scale_of(meta: dict[str, Any]) -> float | None:
    """What one occurrence adds to a version's counts, or `None` if they are not occurrences.

    Format version 1 does not record it. It follows from the total under that version's default
    half-life; a total that is too large for that comes from a warm start or a shorter half-life.
    """
    if "decay_scale" in meta:
        return meta["decay_scale"]
    lifetime = _HALF_LIFE_OF_VERSION_1 / math.log(2)
    age = meta["tokens"] / lifetime
    if not age or not meta["total"]:
        return None
    scale = meta["total"] / (lifetime * -math.expm1(-age))
    return scale if math.log(scale) <= age else None
