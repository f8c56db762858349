"""Checks that a new version must pass before it goes live; see `Word2Vec.publish`."""

import dataclasses
import logging
import math

from onlinew2v.errors import SettingsError
from onlinew2v.evaluate.benchmarks import Benchmark, read_benchmark
from onlinew2v.evaluate.drift import Movement
from onlinew2v.storage.atomic import StrPath
from onlinew2v.vectors import WordVectors

logger = logging.getLogger("onlinew2v")

_LEAST_ITEMS = 20  # A score on fewer swings by chance, unless the file itself is that short.


def _require_between(name: str, value: float, low: float, high: float) -> None:
    if not low <= value <= high:
        raise SettingsError(f"`{name}` must be from {low} to {high}, not {value!r}")


class DriftGate:
    """Holds a version whose words have moved too far from the live version's; see `Drift`.

    Parameters
    ----------
    max_drift
        Hold a version if the drift of its worst-moved word is above this; 0.5 is a fair start.
    min_stability
        Hold a version if its stability, the mean cosine with the live vectors, is below this.

    Examples
    --------
    >>> from onlinew2v import Word2Vec
    >>> from onlinew2v.evaluate import DriftGate
    >>> model = Word2Vec(min_count=1)
    >>> model.learn_one("the same words")
    >>> print(DriftGate(0.1)(model.wv, model.wv))
    None
    """

    def __init__(self, max_drift: float | None = None, min_stability: float | None = None) -> None:
        if max_drift is None and min_stability is None:
            raise SettingsError("give `max_drift`, `min_stability` or both")
        self._max_drift = 2.0 if max_drift is None else max_drift
        self._min_stability = -1.0 if min_stability is None else min_stability
        _require_between("max_drift", self._max_drift, 0, 2)
        _require_between("min_stability", self._min_stability, -1, 1)

    def __call__(self, live: WordVectors, new: WordVectors) -> str | None:
        """Why `new` must be held, or `None`."""
        if not len(live):
            return None
        movement = Movement(live, new)
        reason = self.verdict(movement.worst_drift, movement.stability)
        worst = (repr(movement.words[place]) for place in (-movement.drifts).argsort()[:3])
        return reason and f"{reason}, most in {', '.join(worst)}"

    def verdict(self, worst_drift: float, stability: float) -> str | None:
        """The same, from the two figures of a `Drift`."""
        if not worst_drift <= self._max_drift:
            return f"drift {worst_drift:.4f} is above {self._max_drift}"
        if not stability >= self._min_stability:
            return f"stability {stability:.4f} is below {self._min_stability}"
        return None


class BenchmarkGate:
    """Holds a version that does worse on a benchmark.

    Both versions are scored on the items that the live one knows, so new words change nothing, and
    an item that is lost counts as zero. Small drops add up for as long as this object lasts, and
    gains offset them; a promotion or a rollback starts the sum anew.

    Parameters
    ----------
    benchmark
        Hold a version that does worse on this similarity or analogy file.
    max_drop
        The most that the benchmark's score may fall.
    """

    def __init__(self, benchmark: StrPath, max_drop: float = 0.02) -> None:
        _require_between("max_drop", max_drop, 0, 2)
        self._benchmark, self._max_drop = read_benchmark(benchmark), max_drop
        self._drops: dict[int | None, float] = {}  # By version, how far below the best it is.
        self._has_warned = False

    def __call__(self, live: WordVectors, new: WordVectors) -> str | None:
        """Why `new` must be held, or `None`."""
        items = self._known_to(live)
        if items is None or math.isnan((before := items.score(live)).value):
            if len(live) and not self._has_warned:
                self._has_warned = True
                logger.warning(
                    "the live version knows too few words of %s, so for now it holds nothing back",
                    self._benchmark.name,
                )
            return None
        after = items.score(new)
        kept = min(after.covered / before.covered, 1)
        score = 0.0 if math.isnan(after.value) else min(after.value, after.value * kept)
        earlier = self._drops.get(live.version, 0.0)
        drop = max(earlier + before.value - score, 0.0)
        self._drops = {live.version: earlier}
        if drop > self._max_drop:
            return f"{items.name} has dropped by {drop:.3f}, which is more than {self._max_drop}"
        self._drops[new.version] = drop
        return None

    def _known_to(self, wv: WordVectors) -> Benchmark | None:
        whole, words = self._benchmark, set(map(str.lower, wv.index_to_key))
        pairs = [pair for pair in whole.pairs if words.issuperset(pair[:2])]
        questions = [question for question in whole.questions if words.issuperset(question)]
        if len(pairs or questions) < min(_LEAST_ITEMS, len(whole.pairs or whole.questions) / 2):
            return None
        return dataclasses.replace(whole, pairs=pairs, questions=questions)
