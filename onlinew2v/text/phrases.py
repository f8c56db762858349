"""Join known phrases without Numba, exactly as `core/passes/phrasing.py` does while learning."""

import itertools
from collections.abc import Iterable, Iterator


def spans_of(tokens: list[str]) -> list[str]:
    """The spelling of every run of tokens that could be a phrase."""
    twos = list(map("_".join, zip(tokens, tokens[1:], strict=False)))
    return twos + list(map("_".join, zip(twos, tokens[2:], strict=False)))


class PhraseTable:
    """Holds in `phrase_of` each run of two or three tokens that spells one of the phrases."""

    def __init__(self, phrases: Iterable[str]) -> None:
        self.phrase_of = {run: phrase for phrase in phrases for run in _runs_spelling(phrase)}
        # Most pairs open no phrase, and are passed over without a step of Python.
        self._opens = {run[:2] for run in self.phrase_of}.__contains__

    def join(self, tokens: list[str]) -> list[str]:
        """From left to right, take the longest phrase that starts at each token."""
        joined, done = [], 0
        for at in itertools.compress(
            itertools.count(), map(self._opens, itertools.pairwise(tokens))
        ):
            if at < done:
                continue
            run = tuple(tokens[at : at + 3])
            if run in self.phrase_of or (run := run[:2]) in self.phrase_of:
                joined += [*tokens[done:at], self.phrase_of[run]]
                done = at + len(run)
        return joined + tokens[done:] if done else tokens


def _runs_spelling(phrase: str) -> Iterator[tuple[str, ...]]:
    """A token may itself hold underscores, so there can be several."""
    joints = [at for at, character in enumerate(phrase) if character == "_"]
    for cuts in (*itertools.combinations(joints, 1), *itertools.combinations(joints, 2)):
        edges = itertools.pairwise((-1, *cuts, len(phrase)))
        yield tuple(phrase[before + 1 : after] for before, after in edges)


def parts_of(phrase: str) -> Iterator[str]:
    """The shorter words and phrases that a phrase's spelling gives away."""
    pieces = phrase.split("_")
    for first, stop in itertools.combinations(range(len(pieces) + 1), 2):
        if stop - first < len(pieces):
            yield "_".join(pieces[first:stop])
