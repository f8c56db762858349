"""A model's arguments: their defaults and ranges. `Word2Vec`'s docstring gives their meanings."""

import dataclasses
import math
import numbers
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import xxhash

from onlinew2v.errors import SettingsError, UnknownArgumentError
from onlinew2v.text import CUSTOM, TOKENIZERS, Splitter

DEFAULT_VOCAB_CAP = 1_000_000
SOFTMAX_VOCAB_CAP = 4096
DEFAULT_PAIR_BUDGET = 16_000_000
# By then gradient steps have caught up with the counts, even if these would still fit.
MOST_COUNTED_TOKENS = 25_000_000
_WIDEST_REFIT = 512  # Dimensions. Even the smallest refit takes time by the cube of their number.


def _setting(default: Any, kind: type, allowed: Any, *, none: bool = False) -> Any:
    """`allowed` lists the choices of a string, or gives the inclusive range of a number."""
    return field(default=default, metadata={"kind": kind, "allowed": allowed, "none": none})


@dataclass(frozen=True, kw_only=True)
class Settings:
    vector_size: int = _setting(100, int, (1, 4096))
    window: int | None = _setting(10, int, (1, 1000), none=True)
    min_count: int = _setting(3, int, (1, 1_000_000))
    sample: float = _setting(1e-3, float, (0, 1))
    negative: int = _setting(5, int, (1, 1000))
    ns_exponent: float = _setting(0.75, float, (0, 1))
    architecture: str = _setting("skipgram", str, ("skipgram", "cbow"))
    cbow_mean: bool = _setting(True, bool, None)
    loss: str = _setting("ns", str, ("ns", "hs", "softmax"))
    learning_rate: float = _setting(1.0, float, (1e-6, 10))
    max_vocab_size: int | None = _setting(None, int, (1, 1 << 28), none=True)
    half_life: float | None = _setting(1e8, float, (1, 1e18), none=True)
    rebuild_every: int | None = _setting(1_000_000, int, (1, 1 << 60), none=True)
    subwords: tuple[int, int] | None = _setting(None, tuple, (1, 16), none=True)
    phrases: bool = _setting(False, bool, None)
    max_pairs: int | None = _setting(None, int, (0, 1 << 31), none=True)
    replay: int = _setting(0, int, (0, 1000))
    vectors: str | None = _setting(None, str, ("input", "sum"), none=True)
    pooling: str = _setting("mean", str, ("mean", "weighted"))
    tokenizer: str | Splitter = _setting("words", str, TOKENIZERS)
    on: str | None = _setting(None, str, None, none=True)
    prefix: str | None = _setting(None, str, None, none=True)
    workers: int = _setting(1, int, (1, 256))
    seed: int | None = _setting(1, int, (0, (1 << 63) - 1), none=True)

    def __post_init__(self) -> None:
        for setting in dataclasses.fields(self):
            value = _checked(setting.name, getattr(self, setting.name), **setting.metadata)
            object.__setattr__(self, setting.name, value)
        if self.loss == "hs" and self.vectors == "sum":
            raise SettingsError(
                "with loss='hs' words have no output vectors, so use vectors='input'"
            )
        if self.subwords and self.max_pairs:
            raise SettingsError("a refit cannot move n-grams, so `subwords` needs `max_pairs=0`")
        if self.loss == "softmax" and self.vocab_cap > SOFTMAX_VOCAB_CAP:
            raise SettingsError(
                f"loss='softmax' visits every word at every step, so max_vocab_size can be at most"
                f" {SOFTMAX_VOCAB_CAP}; for more words use loss='hs' or loss='ns'"
            )

    @property
    def vocab_cap(self) -> int:
        default = SOFTMAX_VOCAB_CAP if self.loss == "softmax" else DEFAULT_VOCAB_CAP
        return self.max_vocab_size or default

    @property
    def pair_budget(self) -> int:
        if self.max_pairs is not None:
            return self.max_pairs
        is_unsuited = self.subwords or self.loss == "softmax" or self.vector_size > _WIDEST_REFIT
        return 0 if is_unsuited else DEFAULT_PAIR_BUDGET

    @property
    def counted_tokens(self) -> int:
        """Pair counts do not decay, so they are kept for no longer than one half-life."""
        return int(min(self.half_life or math.inf, MOST_COUNTED_TOKENS))

    @property
    def sums_vectors(self) -> bool:
        if self.vectors is None:
            return self.loss != "hs" and self.subwords is None
        return self.vectors == "sum"

    def as_dict(self) -> dict[str, Any]:
        return {setting.name: getattr(self, setting.name) for setting in dataclasses.fields(self)}

    def digest(self) -> str:
        """A few characters that tell differently trained models' features apart.

        Users' classifiers depend on it, so a later argument counts only away from its default.
        """
        stored = self.as_stored() | {"workers": 1, "on": None, "prefix": None}
        defining = {name: stored.pop(name) for name in _ALWAYS_DIGESTED}
        defining |= sorted(item for item in stored.items() if item[1] != getattr(Settings, item[0]))
        return xxhash.xxh32_hexdigest(repr(defining).encode())[:6]

    def changed(self, changes: Mapping[str, Any], model_name: str) -> Settings:
        """These settings with `changes`, which may not touch what is fixed for a model's life."""
        if unknown := changes.keys() - set(NAMES):
            raise UnknownArgumentError(f"Word2Vec has no argument {min(unknown)!r}")
        changed = dataclasses.replace(self, **changes)
        if name := self.fixed_difference(changed.as_stored()):
            raise SettingsError(
                f"{model_name} was trained with {name}={getattr(self, name)!r}, which cannot be"
                f" changed to {getattr(changed, name)!r}; leave that out, or start another model"
            )
        return changed

    def fixed_difference(self, stored: Mapping[str, Any]) -> str | None:
        """The first setting that is fixed for a model's life and has another value in `stored`."""
        ours = self.as_stored()
        return next((n for n in NAMES if n not in MUTABLE and stored[n] != ours[n]), None)

    def as_stored(self) -> dict[str, Any]:
        return self.as_dict() | ({"tokenizer": CUSTOM} if callable(self.tokenizer) else {})


NAMES = tuple(setting.name for setting in dataclasses.fields(Settings))
# The arguments of format version 1, in their order.
_ALWAYS_DIGESTED = (  # noqa: SIM905
    "vector_size window min_count sample negative ns_exponent architecture cbow_mean loss"
    " learning_rate max_vocab_size half_life rebuild_every subwords replay vectors pooling"
    " tokenizer on prefix workers seed"
).split()
MUTABLE = (
    "sample",
    "learning_rate",
    "rebuild_every",
    "vectors",
    "pooling",
    "on",
    "prefix",
    "workers",
)


def _checked(name: str, value: Any, *, kind: type, allowed: Any, none: bool) -> Any:
    """The value as a plain Python object of its kind."""
    if (value is None and none) or (name == "tokenizer" and (callable(value) or value == CUSTOM)):
        return value
    if kind is tuple:
        if isinstance(value, tuple | list) and len(value) == 2:
            low, high = (_number(name, bound, int, allowed) for bound in value)
            if low <= high:
                return low, high
        raise SettingsError(f"`{name}` must be a pair (shortest, longest), not {value!r}")
    if kind in (int, float):
        return _number(name, value, kind, allowed)
    if not isinstance(value, kind) or (allowed and value not in allowed):
        wanted = "one of " + ", ".join(map(repr, allowed)) if allowed else f"a {kind.__name__}"
        raise SettingsError(f"`{name}` must be {wanted}, not {value!r}")
    return value


def _number(name: str, value: Any, kind: type, bounds: tuple[float, float]) -> Any:
    is_number = isinstance(value, numbers.Real) and not isinstance(value, bool)
    if (
        is_number
        and bounds[0] <= value <= bounds[1]
        and (kind is float or value == math.floor(value))
    ):
        return kind(value)
    wanted = "a whole number" if kind is int else "a number"
    raise SettingsError(
        f"`{name}` must be {wanted} from {bounds[0]:,} to {bounds[1]:,}, not {value!r}"
    )
