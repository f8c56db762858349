"""How much a word counts in a text's vector. Plain Python, which the trainer runs compiled."""

from typing import Any

_HALF_WEIGHT_SHARE = 1e-3


def word_weight(share: Any, weighted: int) -> Any:
    """Smooth inverse frequency of a word's share of the stream, or 1."""
    return _HALF_WEIGHT_SHARE / (_HALF_WEIGHT_SHARE + share * weighted)
