"""Decide which versions a folder keeps: all recent ones, and fewer the older they are."""

import math
import numbers
from collections.abc import Iterator
from dataclasses import dataclass

from onlinew2v.errors import SettingsError
from onlinew2v.vectors.published.manifest import DELTA, Manifest, Version

RECENT_SECONDS = 300
# A version every 5 s, thinned out over a day, needs about 25 snapshots.
DEFAULT_SNAPSHOTS = 32
LEAST_DEFAULT_BYTES = 1 << 30
MAX_VERSIONS = 1000  # Every reader parses the manifest after every publish.


@dataclass(frozen=True)
class Retention:
    """How much to keep. `Word2Vec.publish` describes the fields."""

    keep: int = 5
    keep_for: float = 86_400.0
    keep_bytes: int | None = None

    def __post_init__(self) -> None:
        for name, least in (("keep", 1), ("keep_for", 0), ("keep_bytes", 0)):
            value = getattr(self, name)
            is_default_bound = name == "keep_bytes" and value is None
            if not (is_default_bound or (isinstance(value, numbers.Real) and value >= least)):  # type: ignore[operator]
                raise SettingsError(f"`{name}` must be at least {least}, not {value!r}")

    def bound(self, manifest: Manifest) -> int:
        """The most bytes that the versions may take."""
        if self.keep_bytes is not None:
            return self.keep_bytes
        largest = max(version.size for version in manifest.versions.values())
        return max(DEFAULT_SNAPSHOTS * largest, LEAST_DEFAULT_BYTES)

    def thin(self, manifest: Manifest, now: float) -> list[Version]:
        """Take the versions that are not worth keeping out of the manifest, and return them.

        Dropping a version leaves a gap in time between its neighbours. A gap is acceptable if it
        is no longer than its age, so going back by any time never goes back by more than twice
        that. Past the bound on disk, the versions that leave the least gap for their age go too.
        """
        versions, dropped = manifest.versions, list[Version]()
        protected = {*list(versions)[-int(self.keep) :], manifest.live}
        excess = sum(version.size for version in versions.values()) - self.bound(manifest)
        while True:
            is_pressed = excess > 0 or len(versions) > MAX_VERSIONS
            candidates = [
                (loss, number)
                for number, loss, age in self._losses(versions, now)
                if number not in protected
                and (is_pressed or age >= self.keep_for or (age >= RECENT_SECONDS and loss <= 1))
            ]
            if not candidates:
                return dropped
            dropped.append(versions.pop(min(candidates)[1]))
            excess -= dropped[-1].size

    def _losses(
        self, versions: dict[int, Version], now: float
    ) -> Iterator[tuple[int, float, float]]:
        """For each version that no delta needs: its number, its gap over its age, and that age.

        A version's age counts from when the next took its place. Versions that were never live
        have a timeline of their own, so that they never stand in for one that was.
        """
        needed = {number - 1 for number, version in versions.items() if version.kind == DELTA}
        served = [(v.live_at, n) for n, v in versions.items() if v.live_at is not None]
        unserved = [(v.published_at, n) for n, v in versions.items() if v.live_at is None]
        for timeline in (sorted(served), sorted(unserved)):
            for place, (_, number) in enumerate(timeline):
                if number not in needed:
                    start = timeline[place - 1][0] if place else -math.inf
                    end = timeline[min(place + 1, len(timeline) - 1)][0]
                    age = max(now - end, 1e-6)
                    yield number, 0 if age >= self.keep_for else (end - start) / age, age
