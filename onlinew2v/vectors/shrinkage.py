"""Discount the neighbours that have hardly been seen, whose vectors are mostly noise."""

import math
import numbers

import numpy as np
from numpy.typing import NDArray

from onlinew2v.errors import SettingsError

# A word that has occurred this often scores half of its cosine.
DEFAULT_SHRINKAGE = 5.0


def checked_shrinkage(shrinkage: float) -> float:
    if not (isinstance(shrinkage, numbers.Real) and 0 <= shrinkage < math.inf):
        raise SettingsError(f"`shrinkage` must be a finite number from 0 up, not {shrinkage!r}")
    return float(shrinkage)


def discounts(occurrences: NDArray[np.float64], shrinkage: float) -> NDArray[np.float32]:
    """`n / (n + shrinkage)` for each number of occurrences, in a form that gives 1 for infinity."""
    return (1 / (1 + shrinkage / occurrences)).astype(np.float32)
