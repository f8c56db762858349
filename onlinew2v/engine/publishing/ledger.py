"""What a model remembers of its publishing. It is saved in the checkpoint."""

import collections
import secrets
from typing import Any

from onlinew2v.engine.trainer import Trainer

ForgottenWords = tuple[bool, str, str]  # As `manifest.Forgotten`, without a serial.

_MAX_FOLDERS = 8
_MAX_UNSAVED_FORGETS = 10_000


class Ledger:
    """Reads and changes `trainer.publishing`, which stays empty until the model first publishes.

    That dict is replaced and never altered, so an earlier one can be compared with it.
    """

    def __init__(self, trainer: Trainer, is_restored: bool) -> None:
        self._trainer, self.is_restored = trainer, is_restored
        # A checkpoint without an id may be older than its model's first publish.
        self.may_predate_id = is_restored and not self.ids
        self.restored_tokens = trainer.state.tokens
        self._forgotten_before_id: collections.deque[ForgottenWords] = collections.deque(
            maxlen=_MAX_UNSAVED_FORGETS
        )

    def _set(self, **fields: Any) -> None:
        with self._trainer.lock:
            self._trainer.publishing = self._trainer.publishing | fields

    @property
    def ids(self) -> list[str]:
        """The random names under which folders know this model. Copies of it share them."""
        return self._trainer.publishing.get("ids", [])

    def own_id(self) -> str:
        """The name to give a new folder."""
        with self._trainer.lock:
            if not self.ids:
                self.add_id(secrets.token_hex(8))
            return self.ids[0]

    def add_id(self, name: str) -> None:
        """Take on the name under which a folder has turned out to know this model."""
        with self._trainer.lock:
            if name not in self.ids:
                self._set(ids=[*self.ids, name])

    @property
    def checkpoint(self) -> str | None:
        """Where the model was kept when a session last published it."""
        return self._trainer.publishing.get("checkpoint")

    @checkpoint.setter
    def checkpoint(self, path: str) -> None:
        self._set(checkpoint=path)

    @property
    def folders(self) -> dict[str, dict[str, Any]]:
        """By address, latest last: the `forgets` applied from there, and those still `untold`."""
        return self._trainer.publishing.get("folders", {})

    def add_folder(self, address: str) -> None:
        """A new address may be a folder that was moved, so it is owed what any other is."""
        with self._trainer.lock:
            others = dict(self.folders)
            owed = [words for folder in others.values() for words in folder["untold"]]
            new = {"forgets": 0, "untold": [*self._forgotten_before_id, *owed]}
            record = others.pop(address, new)
            self._set(folders=dict([*others.items(), (address, record)][-_MAX_FOLDERS:]))

    def add_forgotten(self, words: ForgottenWords) -> None:
        """Note words that every folder has yet to be told of."""
        with self._trainer.lock:
            if self.folders:
                folders = self.folders.items()
                self._set(folders={a: f | {"untold": [*f["untold"], words]} for a, f in folders})
            elif self.may_predate_id:
                self._forgotten_before_id.append(words)

    def note_exchange(self, address: str, told: int, forgets: int) -> None:
        """The folder has the first `told` untold lists, and the model its first `forgets`."""
        with self._trainer.lock:
            record = {"forgets": forgets, "untold": self.folders[address]["untold"][told:]}
            self._set(folders=self.folders | {address: record})
