"""The whole state as a container's metadata and arrays, and back; see docs/formats.md."""

import dataclasses
import functools
import math
from collections.abc import Mapping
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

from onlinew2v.core.parts.matrix import Matrix
from onlinew2v.core.parts.replay import PAGE
from onlinew2v.core.parts.tree import ROOT
from onlinew2v.core.passes import upkeep
from onlinew2v.core.state import State
from onlinew2v.engine.trainer import Trainer
from onlinew2v.errors import FormatError, SettingsError
from onlinew2v.settings import MUTABLE, Settings
from onlinew2v.storage import container
from onlinew2v.storage.container import Container

KIND = "checkpoint"
_FREE = -1  # The length of the word in a row that holds none.
_NUMBERS = [
    "rules.seed",
    "random.state",
    "tokens",
    "sentences",
    "admissions",
    "evictions",
    "unit",
    "total",
    "decays",
    "rebuilt_at",
    "trail",
    "unknown.total",
    "unknown.weight",
    "vocab.victim",
    "sketch.added",
    "sketch.halvings",
    "sampler.density",
    "sampler.mass",
    "tree.top",
    "tree.rebuilds",
    "history.offered",
    "history.page",
    "history.written",
    "worker.random.state",
    "worker.draw",
    "worker.replay_cursor",
    "worker.blocks",
    "worker.loss.total",
    "worker.loss.weight",
]


def _owner(trainer: Trainer, path: str) -> tuple[Any, str]:
    *steps, name = path.split(".")
    name = {"unit": "decay_scale", "trail": "stream_hash"}.get(name, name)
    root = trainer.job if steps[:1] == ["worker"] else trainer.state
    return functools.reduce(getattr, steps, root), name


def matrices(trainer: Trainer) -> dict[str, tuple[Matrix, int]]:
    """Each matrix with the number of its rows in use."""
    state = trainer.state
    outputs = state.tree.nodes if trainer.settings.loss == "hs" else state.vocab.extent
    return {
        "inputs": (state.inputs, state.vocab.extent),
        "outputs": (state.outputs, outputs),
        "ngrams": (state.subwords.vectors, state.subwords.extent),
    }


def export(trainer: Trainer, since: int | None = None) -> tuple[dict[str, Any], dict[str, Any]]:
    """Views of the state, valid while its lock is held.

    With `since`, a version of the state, the matrices hold only the rows that have changed.
    """
    state, words = trainer.state, trainer.state.vocab
    rows = np.arange(words.extent)
    counters = np.flatnonzero(state.sketch.counters != 0).astype(np.int32)
    buckets = np.flatnonzero(state.subwords.buckets).astype(np.int32)
    arrays: dict[str, Any] = {
        "spellings": upkeep.gather_spellings(words, rows)[0],
        "lengths": np.where(words.keys[rows], words.lengths[rows], np.int32(_FREE)),
        "counts": words.counts[: words.extent],
        "frozen": words.frozen[: words.extent],
        "free_rows": words.free[: words.extent - words.size],
        "sketch_places": counters,
        "sketch_counts": state.sketch.counters[counters],
        "reservoir": state.sampler.reservoir[: state.sampler.filled if since is None else 0],
        "fed_counts": state.sampler.fed[: words.extent],
        "tree_children": state.tree.children[: 2 * state.tree.nodes],
        "ngram_buckets": buckets[np.argsort(state.subwords.buckets[buckets])],
        "history": state.history.keys[: state.history.pages * PAGE],
        "milestones": state.milestones,
    }
    for name, (matrix, used) in matrices(trainer).items():
        values = matrix.rows(used, trainer.settings.vector_size)
        if since is not None:
            arrays[f"{name}_rows"] = np.flatnonzero(matrix.changed[:used] >= since)
            values = values[arrays[f"{name}_rows"]]
        arrays |= {name: values, f"{name}_energy": matrix.accumulators[:used]}
    arrays["outputs_bias"] = state.outputs.bias[: len(arrays["outputs_energy"])]
    meta = {
        "settings": trainer.settings.as_stored(),
        "numbers": {path: getattr(*_owner(trainer, path)) for path in _NUMBERS},
        "positions": trainer.positions.current(),
        "tag": trainer.tag,
    }
    return meta, arrays


def write(trainer: Trainer, file: BinaryIO) -> None:
    with trainer.paused:
        container.write(file, KIND, *export(trainer))


def read(file: BinaryIO, name: str, changes: Mapping[str, Any]) -> Trainer:
    """`changes` may give mutable settings, and the function that stood for a custom tokenizer."""
    stored = Container(file, KIND, name)
    try:
        settings = Settings(**stored.meta["settings"])
    except (SettingsError, TypeError, KeyError) as error:
        raise stored.damaged(f"its settings are not valid: {error}") from error
    changed = dataclasses.replace(settings, **changes)
    for setting, value in changed.as_stored().items():
        if setting not in MUTABLE and value != getattr(settings, setting):
            raise SettingsError(
                f"{name} was trained with {setting}={getattr(settings, setting)!r},"
                f" which cannot be changed to {value!r}"
            )
    trainer = Trainer(changed)
    try:
        restore(trainer, stored.meta, stored)
    except FormatError:
        raise
    except (ValueError, TypeError, LookupError, OverflowError) as error:
        raise stored.damaged(f"its contents contradict each other: {error}") from error
    return trainer


class InMemory:
    """Exported arrays, read as a container's are."""

    def __init__(self, arrays: Mapping[str, NDArray[Any]]) -> None:
        self.read = arrays.__getitem__
        self.names = arrays.keys()

    def read_into(self, name: str, out: NDArray[Any]) -> NDArray[Any]:
        array = self.read(name)
        out[: len(array)] = array
        return out[: len(array)]


def _require(condition: Any, subject: str) -> None:
    if not np.all(condition):
        raise ValueError(subject)


def _within(values: Any, low: float, high: float) -> bool:
    return bool(np.size(values) == 0 or low <= np.min(values) <= np.max(values) <= high)


def restore(trainer: Trainer, meta: dict[str, Any], stored: Container | InMemory) -> None:
    """Overwrite a trainer's state. Kernels do not check indices, so every one is checked here."""
    state, before = trainer.state, matrices(trainer)
    for path in _NUMBERS:
        setattr(*_owner(trainer, path), meta["numbers"][path])
        _require(math.isfinite(meta["numbers"][path]), path)
    trainer.positions.stored, trainer.tag = dict(meta["positions"]), str(meta["tag"])
    _require(
        state.decay_scale >= 1 and min(state.tokens, state.total, state.decays) >= 0, "the clock"
    )
    upkeep.set_decay_scale(state, state.decay_scale)
    _restore_words(state, stored)
    _restore_samples(trainer, stored)
    if trainer.settings.loss == "hs":
        _restore_tree(state, stored)
    if trainer.settings.subwords:
        buckets, subwords = stored.read("ngram_buckets"), state.subwords
        _require(_within(buckets, 0, len(subwords.buckets) - 1), "n-gram buckets")
        subwords.buckets[:] = 0
        subwords.buckets[buckets], subwords.extent = (
            np.arange(1, len(buckets) + 1),
            len(buckets) + 1,
        )
        _require(np.count_nonzero(subwords.buckets) == len(buckets), "n-gram buckets")
    stored.read_into("milestones", state.milestones)
    for name, (matrix, used) in matrices(trainer).items():
        values = matrix.rows(max(used, before[name][1]), trainer.settings.vector_size)
        values[used:] = matrix.accumulators[used : len(values)] = matrix.bias[
            used : len(values)
        ] = 0
        if f"{name}_rows" in stored.names:
            values[stored.read(f"{name}_rows")] = stored.read(name)
        else:
            _require(len(stored.read_into(name, values)) == used, name)
            _require(_within(matrix.values[: used * matrix.stride], -1e30, 1e30), name)
        _require(
            _within(stored.read_into(f"{name}_energy", matrix.accumulators[:used]), 0, np.inf), name
        )
    _require(np.isfinite(stored.read_into("outputs_bias", state.outputs.bias)), "biases")
    trainer.change(trainer.settings)


def _restore_words(state: State, stored: Container | InMemory) -> None:
    words, lengths, spellings = state.vocab, stored.read("lengths"), stored.read("spellings")
    extent, is_held = len(lengths), lengths != _FREE
    lengths = np.where(is_held, lengths, 0)
    _require(extent <= words.cap and _within(lengths, 0, np.inf), "word lengths")
    _require(lengths.sum() == len(spellings), "spellings")
    words.keys[: words.extent] = words.counts[: words.extent] = words.frozen[: words.extent] = 0
    words.lengths[: words.extent] = state.sampler.fed[: words.extent] = words.arena_used = 0
    upkeep.make_room(state, max(extent - words.extent, 0), len(spellings))
    words.extent, words.size, words.arena_used = extent, int(is_held.sum()), len(spellings)
    words.arena[: len(spellings)], words.lengths[:extent] = spellings, lengths
    words.starts[:extent], words.keys[:extent] = np.cumsum(lengths) - lengths, is_held
    words.slots[:] = 0
    _require(not extent or upkeep.index_words(words) == words.size, "a word is there twice")
    free = stored.read_into("free_rows", words.free)
    _require(np.array_equal(np.sort(free), np.flatnonzero(~is_held)), "free rows")
    counts = stored.read_into("counts", words.counts[:extent])
    _require(_within(counts[is_held], 1e-300, 1e300) and not counts[~is_held].any(), "counts")
    stored.read_into("frozen", words.frozen[:extent])
    _require(0 <= words.victim < max(extent, 1), "the next victim")


def _restore_samples(trainer: Trainer, stored: Container | InMemory) -> None:
    state, worker = trainer.state, trainer.job.worker
    sampler, history, places = state.sampler, state.history, stored.read("sketch_places")
    if "inputs_rows" in stored.names:
        state.sketch.counters[:] = 0
    state.sketch.counters[places] = stored.read("sketch_counts")
    _require(_within(stored.read("sketch_counts"), 0, 1e38), "the sketch")
    sampler.filled = len(stored.read_into("reservoir", sampler.reservoir))
    _require(
        _within(sampler.reservoir[: sampler.filled], 0, state.vocab.extent - 1), "the reservoir"
    )
    _require(_within(stored.read_into("fed_counts", sampler.fed), 0, 1e300), "the reservoir")
    _require(worker.draw >= 0 and sampler.density > 0 and sampler.mass >= 0, "the reservoir")
    pages = stored.read_into("history", history.keys).reshape(-1, PAGE)
    history.pages = len(pages)
    _require(not pages[:, -1].any() and -1 <= history.page < max(history.pages, 1), "the history")
    _require(
        0 <= history.written <= PAGE and bool(history.offered) == bool(history.pages), "the history"
    )
    _require(0 <= worker.replay_cursor <= pages.size, "the history")


def _restore_tree(state: State, stored: Container | InMemory) -> None:
    tree, words = state.tree, state.vocab
    children = np.append(stored.read_into("tree_children", tree.children), tree.top)
    tree.nodes = nodes = max(words.size - 1, 0)
    if not words.size:
        return
    expected = np.append(~np.flatnonzero(words.keys[: words.extent])[::-1], np.arange(nodes))
    _require(np.array_equal(np.sort(children), expected), "the tree")
    branches = np.append(np.arange(2 * nodes), ROOT)
    tree.word_branch[~children[children < 0]] = branches[children < 0]
    tree.node_branch[children[children >= 0]] = branches[children >= 0]
    ancestors = np.append(tree.node_branch[:nodes] >> 1, ROOT)
    for _ in range(nodes.bit_length()):
        ancestors = ancestors[ancestors]
    _require(ancestors == ROOT, "the tree has a cycle")
