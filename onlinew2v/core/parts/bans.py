"""The words that may never be admitted again. Only their keys are kept, not their spellings."""

import numpy as np

from onlinew2v.core.machine.arrays import U64
from onlinew2v.core.parts.part import Arrays, Part, Stored


class Bans(Part):
    keys: U64  # In ascending order.

    def add(self, keys: U64) -> None:
        self.keys = np.union1d(self.keys, keys)

    def export(self, rows: int, since: int | None) -> Arrays:
        return {"banned_keys": self.keys}

    def restore(self, rows: int, stored: Stored) -> None:
        self.keys = np.unique(stored.read("banned_keys").astype(np.uint64))
