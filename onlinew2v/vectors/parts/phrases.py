"""Join the phrases of many sentences with array operations, as `PhraseTable.join` does for one."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from onlinew2v.text.phrases import PhraseTable
from onlinew2v.vectors.parts.spans import KeyIndex, Spans, chained
from onlinew2v.vectors.store import NO_ROW


class PhraseIndex:
    """Finds phrases by their tokens' keys. `words` has the line of each word and phrase."""

    def __init__(self, table: PhraseTable, words: KeyIndex) -> None:
        self._indexes = {}
        for length in (2, 3):
            runs = [run for run in table.phrase_of if len(run) == length]
            keys = Spans.of_tokens([token for run in runs for token in run]).keys()
            lines = words.find(Spans.of_tokens([table.phrase_of[run] for run in runs]).keys())
            self._indexes[length] = KeyIndex(chained(keys, length)[::length], lines)

    def join(self, keys: NDArray[np.uint64], lines: NDArray[Any], bounds: NDArray[Any]) -> None:
        """Give each phrase's first token the phrase's line, and its other tokens NO_ROW."""
        longest: dict[int, tuple[int, int]] = {}
        for length, index in self._indexes.items():
            found = index.find(chained(keys, length))
            starts = np.flatnonzero(found != NO_ROW)
            starts = starts[starts + length <= bounds[bounds.searchsorted(starts, "right")]]
            matches = zip((starts + length).tolist(), found[starts].tolist(), strict=True)
            longest.update(zip(starts.tolist(), matches, strict=True))
        done = 0
        for start, (stop, line) in sorted(longest.items()):
            if start >= done:
                lines[start], lines[start + 1], lines[stop - 1], done = line, NO_ROW, NO_ROW, stop
