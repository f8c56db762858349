"""Join known phrases without Numba, exactly as `core/passes/phrasing.py` does while learning."""

import itertools
from collections.abc import Iterable, Iterator


def spans_of(tokens: list[str]) -> list[str]:
    """The spelling of every run of tokens that could be a phrase."""
    twos = list(map("_".join, zip(tokens, tokens[1:], strict=False)))
    return twos + list(map("_".join, zip(twos, tokens[2:], strict=False)))


class PhraseTable:
    def __init__(self, phrases: Iterable[str]) -> None:
        self._phrases = set(phrases)
        # Most tokens open no phrase, and are passed over without a step of Python.
        self._openings = {
            phrase[:at] for phrase in self._phrases for at, c in enumerate(phrase) if c == "_"
        }

    def join(self, tokens: list[str]) -> list[str]:
        """From left to right, take the longest phrase that starts at each token."""
        joined, done = [], 0
        opens = map(self._openings.__contains__, tokens)
        for at in itertools.compress(range(len(tokens) - 1), opens):
            if at < done:
                continue
            phrase, stop = f"{tokens[at]}_{tokens[at + 1]}", at + 2
            may_go_on = phrase in self._openings and stop < len(tokens)
            if may_go_on and (longer := f"{phrase}_{tokens[stop]}") in self._phrases:
                phrase, stop = longer, stop + 1
            if phrase in self._phrases:
                joined += [*tokens[done:at], phrase]
                done = stop
        return joined + tokens[done:] if done else tokens


def parts_of(phrase: str) -> Iterator[str]:
    """The shorter words and phrases that a phrase's spelling gives away."""
    pieces = phrase.split("_")
    for first, stop in itertools.combinations(range(len(pieces) + 1), 2):
        if stop - first < len(pieces):
            yield "_".join(pieces[first:stop])
