"""The whole state as a container's metadata and arrays, and back; see docs/formats.md."""

import math
from collections.abc import KeysView, Mapping
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

from onlinew2v.core.machine.structs import Struct, saved_numbers
from onlinew2v.core.parts.part import Arrays, Stored, require
from onlinew2v.core.parts.replay import PAGE
from onlinew2v.core.passes import upkeep
from onlinew2v.engine.trainer import Trainer
from onlinew2v.errors import FormatError, SettingsError
from onlinew2v.settings import Settings
from onlinew2v.storage import container
from onlinew2v.storage.container import Container

KIND = "checkpoint"


def _numbers(trainer: Trainer) -> dict[str, tuple[Struct, str]]:
    of_worker = saved_numbers(trainer.job.worker)
    return saved_numbers(trainer.state) | {f"worker.{name}": at for name, at in of_worker.items()}


def export(trainer: Trainer, since: int | None = None) -> tuple[dict[str, Any], Arrays]:
    """Views of the state, valid while it is paused.

    With `since`, a revision of the state, the matrices hold only the rows that have changed.
    """
    meta = {
        "settings": trainer.settings.as_stored(),
        "numbers": {name: getattr(*field) for name, field in _numbers(trainer).items()},
        "positions": trainer.positions.current(),
        "publishing": trainer.publishing,
        "tag": trainer.tag,
    }
    arrays: Arrays = {}
    for part, rows in trainer.state.parts():
        arrays |= part.export(rows, since)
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
    trainer = Trainer(settings.changed(changes, name))
    try:
        restore(trainer, stored.meta, _InFile(stored))
    except FormatError:
        raise
    except (ValueError, TypeError, LookupError, OverflowError) as error:
        raise stored.damaged(f"its contents contradict each other: {error}") from error
    return trainer


class _InFile:
    def __init__(self, file: Container) -> None:
        self._file, self.names = file, file.names

    def read(self, name: str) -> NDArray[Any]:
        return self._file.read(name) if name in self.names else np.zeros(0, np.int64)

    def read_into(self, name: str, out: NDArray[Any]) -> NDArray[Any]:
        return self._file.read_into(name, out) if name in self.names else out[:0]


class InMemory:
    """Exported arrays, read as a file's are."""

    def __init__(self, arrays: Mapping[str, NDArray[Any]]) -> None:
        self._arrays = arrays
        self.names: KeysView[str] = arrays.keys()

    def read(self, name: str) -> NDArray[Any]:
        return self._arrays.get(name, np.zeros(0, np.int64))

    def read_into(self, name: str, out: NDArray[Any]) -> NDArray[Any]:
        array = self.read(name)
        out[: len(array)] = array
        return out[: len(array)]


def restore(trainer: Trainer, meta: dict[str, Any], stored: Stored) -> None:
    """Overwrite a trainer's state. A number that an older file lacks stays as in a new model."""
    state, worker = trainer.state, trainer.job.worker
    for name, (struct, field) in _numbers(trainer).items():
        setattr(struct, field, meta["numbers"].get(name, getattr(struct, field)))
        require(math.isfinite(getattr(struct, field)), name)
    trainer.positions.stored, trainer.tag = dict(meta["positions"]), str(meta["tag"])
    trainer.publishing = dict(meta["publishing"])
    rows_before = dict(state.parts())
    upkeep.make_room(state, state.vocab.rows_in(stored) - state.vocab.extent, 0)
    for part, rows in state.parts():
        part.restore(rows, stored)
    for part, rows in state.parts():
        part.clear_rows(rows, rows_before[part])
    require(worker.draw >= 0, "the next negative sample")
    require(0 <= worker.replay_cursor <= state.history.pages * PAGE, "the next sentence to replay")
    trainer.change(trainer.settings)
