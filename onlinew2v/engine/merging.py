"""Fold into a base model what several copies of it have learned since they parted from it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from onlinew2v.core.machine.arrays import zeros
from onlinew2v.core.machine.structs import whole_or_undone
from onlinew2v.core.parts.matrix import Matrix, new_scratch
from onlinew2v.core.parts.pairs import Ending, beyond, renumbered
from onlinew2v.core.parts.sketch import Sketch
from onlinew2v.core.passes import combine, edits
from onlinew2v.core.passes.observe import EVICTION_MARGIN
from onlinew2v.engine import checkpoint, editing
from onlinew2v.engine.trainer import Trainer
from onlinew2v.engine.training.losses import loss_of
from onlinew2v.engine.training.schedule import MAX_HALF_LIVES
from onlinew2v.errors import SettingsError
from onlinew2v.settings import Settings
from onlinew2v.vectors.snapshot import unpack_words
from onlinew2v.vectors.store import NO_ROW, RowIds

RULES = dict(zip(("sum", "mean", "adasum"), combine.RULES, strict=True))
# Over four workers, by gradient steps alone, similarity was 0.08 with the sum, 0.50 with the mean
# and 0.58 with Adasum.
DEFAULT_RULE = "adasum"
Keys = NDArray[np.uint64]
Numbers = NDArray[np.float64]


@dataclass(frozen=True)
class Update:
    """A model's state, with only those rows of its matrices that changed since a revision."""

    meta: dict[str, Any]
    arrays: dict[str, Any]

    @classmethod
    def of(cls, trainer: Trainer, since: int, with_pairs: bool = False) -> Update:
        """A trainer that is restored from an update without pairs becomes a share.

        A share counts pairs from nothing, and its own updates always bring them back.
        """
        with trainer.paused:
            meta, arrays = checkpoint.export(trainer, since)
            if with_pairs or trainer.state.pairs.is_share:
                arrays["pair_entries"] = trainer.state.pairs.sorted()
            else:
                meta["numbers"]["pairs.is_share"] = 1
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
    if obstacle := loss_of(settings).merge_obstacle:
        raise SettingsError(obstacle)
    if settings.phrases:
        raise SettingsError("`phrases` cannot be merged: each copy joins different words")
    if settings.replay:
        raise SettingsError("replay cannot be merged: each copy remembers different sentences")


def _require_descent(base: Trainer, update: Update, index: int) -> None:
    def refuse(reason: str) -> None:
        raise SettingsError(f"model {index} did not train on from the base: {reason}")

    theirs = update.meta["settings"]
    if name := base.settings.fixed_difference(theirs):
        refuse(f"it has {name}={theirs[name]!r}, and the base {getattr(base.settings, name)!r}")
    state = base.state
    if update.number("rules.seed") != state.rules.seed:
        refuse("it drew another seed")
    if update.number("tokens") < state.tokens or update.number("admissions") < state.admissions:
        refuse("it has seen less than the base has")
    passed = slice(state.tokens.bit_length() + 1)
    if (update.arrays["milestones"][passed] != state.milestones[passed]).any():
        refuse("it began on other text")


def _rows_of(base: Trainer, keys: Keys) -> RowIds:
    rows = np.empty(len(keys), np.int64)
    edits.find_keys(base.state, keys, rows)
    return rows


def _estimates(counters: NDArray[np.float32], width: int, keys: Keys) -> Numbers:
    out = np.empty(len(keys))
    edits.estimate_keys(Sketch(counters=counters, width=width), keys, out)
    return out


def _known_counts(arrays: dict[str, Any]) -> tuple[Keys, Numbers]:
    """The words that a model holds or has waiting, and their counts."""
    keys = np.concatenate([arrays["keys"], arrays["waiting_keys"]])
    counts = np.concatenate([arrays["counts"], arrays["waiting_counts"]])
    return keys[keys != 0], counts[keys != 0]


def _mean_weight(half_lives: float) -> float:
    """What an occurrence is still worth, on average, at the end of a stretch this long."""
    return -math.expm1(-half_lives * math.log(2)) / half_lives if half_lives else math.log(2)


@dataclass(frozen=True)
class _Copy:
    """An update, with the factors that put its decaying numbers on the base's clock."""

    update: Update
    scale: float  # From its decay scale to the base's.
    fade: float  # How far the base's numbers have faded in it.
    boost: float  # Makes up for the decay that the merge applies to old and new alike.

    def gain(self, theirs: Any, ours: Any) -> Any:
        gain = theirs * self.scale - ours * self.fade
        return np.where(gain > 1e-9 * ours * self.fade, gain * self.boost, 0)  # Not rounding.


class _Merge:
    def __init__(self, base: Trainer, updates: Sequence[Update]) -> None:
        self.base, self.state, self.updates = base, base.state, updates
        self.tokens = self._added("tokens", base.state.tokens)
        elapsed = base.schedule.half_lives_until(base.state.tokens + self.tokens)
        self.copies = []
        for update in updates:
            own = base.schedule.half_lives_until(update.number("tokens"))
            boost = 2.0 ** min(elapsed, MAX_HALF_LIVES) * _mean_weight(elapsed) / _mean_weight(own)
            scale = base.state.decay_scale / update.number("unit")
            self.copies.append(_Copy(update, scale, 2.0**-own, boost))

    def _added(self, path: str, ours: int) -> int:
        return sum(update.number(path) - ours for update in self.updates)

    def _count(self) -> tuple[Keys, Numbers]:
        """The base's rows and then every other word that a copy holds or has waiting, in order of
        key, with their merged counts. Adds the sketches."""
        words, sketch = self.state.vocab, self.state.sketch
        our_waiting = self.state.waitlist.export(0, None)
        met = [our_waiting["waiting_keys"]]
        met += [update.arrays[name] for update in self.updates for name in ("keys", "waiting_keys")]
        others = np.setdiff1d(np.concatenate(met), self.state.bans.keys)
        others = others[(_rows_of(self.base, others) == NO_ROW) & (others != 0)]
        keys = np.concatenate([words.keys[: words.extent], others])

        def counts_in(counters: NDArray[np.float32], known: Keys, exact: Numbers) -> Numbers:
            """The sketch's estimates, but for the words whose counts are known."""
            counts, at = _estimates(counters, sketch.width, keys), _rows_of(self.base, known)
            is_other = np.isin(known, others)
            at[is_other] = words.extent + np.searchsorted(others, known[is_other])
            counts[at[at != NO_ROW]] = exact[at != NO_ROW]
            return counts

        held = {"keys": words.keys[: words.extent], "counts": words.counts[: words.extent]}
        before = counts_in(sketch.counters, *_known_counts(held | our_waiting))
        merged, their_sketch = before.copy(), zeros(len(sketch.counters), np.float32)
        sketch_gains = zeros(len(sketch.counters), np.float32)
        for copy in self.copies:
            arrays, places = copy.update.arrays, copy.update.arrays["sketch_places"]
            their_sketch[places] = arrays["sketch_counts"]
            merged += copy.gain(counts_in(their_sketch, *_known_counts(arrays)), before)
            their_sketch[places] = 0
            aged = 0.5 ** (copy.update.number("sketch.halvings") - sketch.halvings)
            sketch_gains[places] += copy.gain(
                arrays["sketch_counts"], sketch.counters[places] * aged
            )
        sketch.counters += sketch_gains
        return keys, np.where(keys, merged, 0)

    def _age_sketch(self) -> None:
        sketch = self.state.sketch
        added = self._added("sketch.added", sketch.added)
        added += self._added("sketch.halvings", sketch.halvings) * sketch.period
        # Each copy has aged its own share already, so only the rest of the halvings is due.
        done = min(update.number("sketch.halvings") for update in self.updates) - sketch.halvings
        halvings, sketch.added = divmod(sketch.added + added, sketch.period)
        sketch.halvings += halvings
        if halvings:
            sketch.counters *= np.float32(0.5 ** min(max(halvings - done, 1), 20))

    def _unite(self, keys: Keys, counts: Numbers) -> None:
        """Hold the most frequent words that fit under the cap."""
        state, words, extent = self.state, self.state.vocab, self.state.vocab.extent
        claims = np.append(counts[:extent], counts[extent:] / EVICTION_MARGIN)
        claims[np.flatnonzero(words.frozen[:extent])] = np.inf
        # A word that was only waiting in every copy has no spelling here, so it waits on.
        is_spelled = np.isin(keys, np.concatenate([each.arrays["keys"] for each in self.updates]))
        is_spelled[:extent] = True
        ranked = np.flatnonzero(is_spelled & (keys != 0))
        if len(ranked) > words.cap:
            ranked = ranked[np.argsort(-claims[ranked], kind="stable")]
        winners, losers = ranked[: words.cap], ranked[words.cap :]
        state.inputs.changed[np.flatnonzero(words.counts[:extent] != counts[:extent])] = (
            state.revision
        )
        words.counts[:extent] = counts[:extent]
        waiting = np.setdiff1d(np.arange(extent, len(keys)), winners)
        waiting = waiting[np.argsort(-counts[waiting], kind="stable")]
        state.waitlist.replace(keys[waiting], counts[waiting])
        edits.evict_rows(state, losers[losers < extent])
        for update in self.updates:
            theirs, lengths = update.arrays["keys"], np.maximum(update.arrays["lengths"], 0)
            rows = np.flatnonzero(_rows_of(self.base, theirs) == NO_ROW)
            rows = rows[np.isin(theirs[rows], keys[winners[winners >= extent]])]
            stops = np.cumsum(lengths)[rows]
            spelled = unpack_words(update.arrays["spellings"], stops - lengths[rows], stops)
            editing.admit(
                self.base, spelled, counts[extent + np.searchsorted(keys[extent:], theirs[rows])]
            )

    def _add_pairs(self) -> None:
        pairs = self.state.pairs
        have_counts = all(update.number("pairs.is_counting") for update in self.updates)
        if pairs.is_counting and not have_counts:
            # A refit from counts that lack a copy's text would undo its learning.
            pairs.release(Ending.MERGED)
        if not pairs.is_counting:
            return
        ours = pairs.sorted().copy()
        for update in self.updates:
            rows = _rows_of(self.base, update.arrays["keys"])
            theirs = renumbered(update.arrays["pair_entries"], rows)
            pairs.add(theirs if update.number("pairs.is_share") else beyond(theirs, ours))

    def _rows_in_base(self, update: Update, name: str, theirs: RowIds) -> RowIds:
        if name != "ngrams":
            return _rows_of(self.base, update.arrays["keys"][theirs])
        rows = np.append(0, self.state.subwords.buckets[update.arrays["ngram_buckets"]])[theirs]
        return np.where(rows, rows, NO_ROW).astype(np.int64)

    def _combine(self, name: str, matrix: Matrix, used: int, rule: int) -> None:
        size = self.base.settings.vector_size
        combination = combine.Combination(rule=rule, size=size, base=matrix, copies=np.zeros(used))
        combination.pending, combination.change = new_scratch(used, size), new_scratch(1, size)
        accumulator, bias = np.zeros(used), np.zeros(used)
        for copy in self.copies:
            arrays = copy.update.arrays
            theirs, values = arrays[f"{name}_rows"], arrays[name]
            # Whoever takes this merge as a patch must get back every row that it touched.
            matrix.changed[theirs[theirs < used]] = matrix.revision
            rows = self._rows_in_base(copy.update, name, theirs)
            is_kept = (rows != NO_ROW) & np.isfinite(matrix.accumulators[rows])
            if not is_kept.all():
                theirs, rows, values = theirs[is_kept], rows[is_kept], values[is_kept]
            combine.collect(combination, rows, values.ravel())
            spent = np.nan_to_num(arrays[f"{name}_energy"][theirs], posinf=0)
            accumulator[rows] += copy.gain(spent.astype(float), matrix.accumulators[rows])
            if name == "outputs":
                bias[rows] += arrays["outputs_bias"][theirs] - matrix.bias[rows]
        combine.apply(combination)
        matrix.accumulators[:used] += np.minimum(
            accumulator, 1e37
        )  # Infinity would freeze the row.
        matrix.bias[:used] += bias / np.maximum(combination.copies, 1)

    def _advance_clock(self) -> None:
        state, updates = self.state, self.updates
        state.total += sum(
            float(c.gain(c.update.number("total"), state.total)) for c in self.copies
        )
        state.sentences += self._added("sentences", state.sentences)
        for tally, path in ((state.unknown, "unknown"), (self.base.job.worker.loss, "worker.loss")):
            tally.total = np.mean([update.number(f"{path}.total") for update in updates])
            tally.weight = np.mean([update.number(f"{path}.weight") for update in updates])
        state.stream_hash = hash(tuple(update.number("stream_hash") for update in updates))
        passed = state.tokens.bit_length()
        state.tokens += self.tokens
        state.milestones[passed + 1 : state.tokens.bit_length() + 1] = state.stream_hash
        self.base.schedule.maintain()

    def run(self, rule: int) -> None:
        for part, rows in self.state.parts():
            part.detach(rows)
        self._unite(*self._count())
        self._age_sketch()
        self._add_pairs()
        for name, (matrix, used) in self.state.matrices().items():
            self._combine(name, matrix, used, rule)
        self._advance_clock()
        editing.refill_reservoir(self.base)


def merge(base: Trainer, updates: Sequence[Update], rule: str) -> None:
    """Change `base`. Nothing changes if an update is refused, or the merge is interrupted."""
    if rule not in RULES:
        raise SettingsError(f"rule must be one of {', '.join(map(repr, RULES))}, not {rule!r}")
    require_mergeable(base.settings)
    with base.paused:
        for index, update in enumerate(updates):
            _require_descent(base, update, index)
        if updates:
            base.edits += 1
            work = _Merge(base, updates)
            whole_or_undone(lambda: work.run(RULES[rule]), base.state, base.job.worker.loss)
