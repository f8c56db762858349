"""Fold into a base model what several copies of it have learned since they parted from it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from onlinew2v.core import combine, edits
from onlinew2v.core.arrays import zeros
from onlinew2v.core.matrix import Matrix, new_rows
from onlinew2v.core.observe import EVICTION_MARGIN
from onlinew2v.core.sketch import Sketch
from onlinew2v.engine import checkpoint, editing
from onlinew2v.engine.trainer import Trainer
from onlinew2v.errors import SettingsError
from onlinew2v.settings import MUTABLE, Settings
from onlinew2v.snapshot import unpack_words
from onlinew2v.table import NO_ROW, Rows

RULES = dict(zip(("sum", "mean", "adasum"), combine.RULES, strict=True))
DEFAULT_RULE = "adasum"
Keys = NDArray[np.uint64]
Numbers = NDArray[np.float64]


@dataclass(frozen=True)
class Update:
    """A model's state, with only those rows of its matrices that changed since some version."""

    meta: dict[str, Any]
    arrays: dict[str, Any]

    @classmethod
    def of(cls, trainer: Trainer, since: int) -> "Update":
        with trainer:
            meta, arrays = checkpoint.export(trainer, since)
            arrays["keys"] = trainer.state.vocab.keys[: trainer.state.vocab.extent]
            return cls(
                meta,
                {
                    name: np.require(array, requirements=["C", "O"])
                    for name, array in arrays.items()
                },
            )

    def number(self, path: str) -> Any:
        return self.meta["numbers"][path]

    @property
    def size(self) -> int:
        return sum(array.nbytes for array in self.arrays.values())


def require_mergeable(settings: Settings) -> None:
    if settings.loss == "hs":
        raise SettingsError(
            "loss='hs' cannot be merged: each copy grows a different tree; use 'ns'"
        )
    if settings.replay:
        raise SettingsError("replay cannot be merged: each copy remembers different sentences")


def _require_descent(base: Trainer, update: Update, index: int) -> None:
    def refuse(reason: str) -> None:
        raise SettingsError(f"model {index} did not train on from the base: {reason}")

    for name, value in base.settings.as_stored().items():
        if name not in MUTABLE and update.meta["settings"][name] != value:
            refuse(f"it has {name}={update.meta['settings'][name]!r}, and the base {value!r}")
    state = base.state
    if update.number("rules.seed") != state.rules.seed:
        refuse("it drew another seed")
    if update.number("tokens") < state.tokens or update.number("admissions") < state.admissions:
        refuse("it has seen less than the base has")
    passed = slice(state.tokens.bit_length() + 1)
    if (update.arrays["milestones"][passed] != state.milestones[passed]).any():
        refuse("it began on other text")


def _rows_of(base: Trainer, keys: Keys) -> Rows:
    rows = np.empty(len(keys), np.int64)
    edits.find_keys(base.state, keys, rows)
    return rows


def _estimates(counters: NDArray[np.float32], width: int, keys: Keys) -> Numbers:
    out = np.empty(len(keys))
    edits.estimate_keys(Sketch(counters=counters, width=width), keys, out)
    return out


class _Merge:
    """Quantities that decay are compared in the base's unit, as of the moment of parting."""

    def __init__(self, base: Trainer, updates: Sequence[Update]) -> None:
        self.base, self.state, self.updates = base, base.state, updates
        half_lives = [base.half_lives(u.number("decays") - base.state.decays) for u in updates]
        # What the base's numbers had faded to in each copy, and what converts the copy's own.
        self.fades = [2.0**-spent for spent in half_lives]
        self.scales = [base.state.unit / update.number("unit") for update in updates]
        self.each = list(zip(updates, self.fades, self.scales, strict=True))

    def count(self) -> tuple[Keys, Numbers, Numbers, NDArray[np.float32]]:
        """Every word that any model holds, its count in the base and its gain; and the sketch's."""
        words, sketch = self.state.vocab, self.state.sketch
        ours = words.keys[: words.extent]
        theirs = np.concatenate([update.arrays["keys"] for update in self.updates])
        new = np.unique(theirs[(_rows_of(self.base, theirs) == NO_ROW) & (theirs != 0)])
        keys = np.concatenate([ours, new])
        before = np.append(
            words.counts[: words.extent], _estimates(sketch.counters, sketch.width, new)
        )
        gains, counters, counter_gains = (
            np.zeros(len(keys)),
            *(zeros(len(sketch.counters), np.float32) for _ in "ab"),
        )
        for update, fade, scale in self.each:
            arrays, places = update.arrays, update.arrays["sketch_places"]
            counters[places] = arrays["sketch_counts"]
            counts = _estimates(counters, sketch.width, keys)
            counters[places] = 0
            held = np.flatnonzero(arrays["keys"])
            at = _rows_of(self.base, arrays["keys"][held])
            at[at == NO_ROW] = len(ours) + np.searchsorted(new, arrays["keys"][held[at == NO_ROW]])
            counts[at] = arrays["counts"][held]
            gains += np.maximum(counts * scale - before * fade, 0)
            aged = fade * 0.5 ** (update.number("sketch.halvings") - sketch.halvings)
            counter_gains[places] += np.maximum(
                arrays["sketch_counts"] * scale - sketch.counters[places] * aged, 0
            )
        return keys, before, gains, counter_gains

    def unite(self, keys: Keys, counts: Numbers) -> None:
        """Hold the most frequent words that fit under the cap."""
        words, extent = self.state.vocab, self.state.vocab.extent
        claims = counts / np.where(np.arange(len(keys)) < extent, 1, EVICTION_MARGIN)
        claims[:extent][words.frozen[:extent] != 0] = np.inf
        candidates = np.flatnonzero(keys)
        losers = (
            candidates[np.argsort(-claims[candidates], kind="stable")[words.cap :]]
            if len(candidates) > words.cap
            else candidates[:0]
        )
        words.counts[:extent] = np.where(keys[:extent], counts[:extent], 0)
        self.state.inputs.changed[:extent][words.counts[:extent] != self._counts_before] = (
            self.state.version
        )
        edits.evict_rows(self.state, losers[losers < extent])
        winners = np.setdiff1d(np.arange(extent, len(keys)), losers)
        for update in self.updates:
            theirs, lengths = update.arrays["keys"], np.maximum(update.arrays["lengths"], 0)
            rows = np.flatnonzero(_rows_of(self.base, theirs) == NO_ROW)
            rows = rows[np.isin(theirs[rows], keys[winners])]
            stops = np.cumsum(lengths)[rows]
            spelled = unpack_words(update.arrays["spellings"], stops - lengths[rows], stops)
            editing.admit(
                self.base, spelled, counts[extent + np.searchsorted(keys[extent:], theirs[rows])]
            )

    def combine(self, name: str, matrix: Matrix, used: int, rule: int) -> None:
        size = self.base.settings.vector_size
        combination = combine.Combination(
            rule=rule,
            size=size,
            base=matrix,
            pending=new_rows(used, size),
            change=new_rows(1, size),
            copies=np.zeros(used),
        )
        energy, bias = np.zeros(used), np.zeros(used)
        for update, fade, scale in self.each:
            theirs, values = update.arrays[f"{name}_rows"], update.arrays[name]
            # Whoever takes this merge as a patch must get back every row that it touched.
            matrix.changed[theirs[theirs < used]] = matrix.version
            if name == "ngrams":
                rows = np.append(0, self.state.subwords.buckets[update.arrays["ngram_buckets"]])[
                    theirs
                ]
                rows[rows == 0] = NO_ROW
            else:
                rows = _rows_of(self.base, update.arrays["keys"][theirs])
            is_kept = (rows != NO_ROW) & np.isfinite(matrix.energy[rows])
            if not is_kept.all():
                theirs, rows, values = theirs[is_kept], rows[is_kept], values[is_kept]
            combine.collect(combination, rows.astype(np.int64), values.ravel())
            spent = np.nan_to_num(update.arrays[f"{name}_energy"][theirs], posinf=0) * scale
            energy[rows] += np.maximum(spent - matrix.energy[rows] * fade, 0)
            if name == "outputs":
                bias[rows] += update.arrays["outputs_bias"][theirs] - matrix.bias[rows]
        combine.apply(combination)
        matrix.energy[:used] += energy
        matrix.bias[:used] += bias / np.maximum(combination.copies, 1)

    def run(self, rule: int) -> None:
        state, updates, sketch = self.state, self.updates, self.state.sketch
        self._counts_before = state.vocab.counts[: state.vocab.extent].copy()
        keys, before, gains, counter_gains = self.count()
        total = sum(u.number("total") * scale - state.total * fade for u, fade, scale in self.each)
        aged = [u.number("sketch.halvings") - sketch.halvings for u in updates]
        added = sum(
            u.number("sketch.added") + n * sketch.period - sketch.added
            for u, n in zip(updates, aged, strict=True)
        )
        tokens = sum(update.number("tokens") - state.tokens for update in updates)
        state.sentences += sum(update.number("sentences") - state.sentences for update in updates)
        sketch.counters += counter_gains
        halvings, sketch.added = divmod(sketch.added + added, sketch.period)
        self.unite(keys, before + gains)
        if halvings:
            sketch.counters *= np.float32(0.5 ** min(halvings, 20))
            sketch.halvings += halvings
        for name, (matrix, used) in checkpoint.matrices(self.base).items():
            self.combine(name, matrix, used, rule)
        state.total += total
        for tally, path in ((state.unknown, "unknown"), (self.base.job.worker.loss, "worker.loss")):
            tally.total = np.mean([update.number(f"{path}.total") for update in updates])
            tally.weight = np.mean([update.number(f"{path}.weight") for update in updates])
        state.trail = int(
            np.bitwise_xor.reduce([update.number("trail") >> i for i, update in enumerate(updates)])
        )
        state.milestones[
            state.tokens.bit_length() + 1 : (state.tokens + tokens).bit_length() + 1
        ] = state.trail
        state.tokens += tokens
        self.base.maintain()
        editing.refill_reservoir(self.base)
        self.base.edits += 1


def merge(base: Trainer, updates: Sequence[Update], rule: str) -> None:
    """Change `base`. Nothing changes if an update is refused."""
    if rule not in RULES:
        raise SettingsError(f"rule must be one of {', '.join(map(repr, RULES))}, not {rule!r}")
    require_mergeable(base.settings)
    with base:
        for index, update in enumerate(updates):
            _require_descent(base, update, index)
        if updates:
            _Merge(base, updates).run(RULES[rule])
