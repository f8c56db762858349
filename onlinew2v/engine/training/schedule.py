"""What falls due between sentences. It goes by token counts, never by a clock."""

import math

from onlinew2v.core.parts import rebuild
from onlinew2v.core.parts.pairs import Ending
from onlinew2v.core.passes import upkeep
from onlinew2v.core.state import State
from onlinew2v.engine.training import refitting
from onlinew2v.settings import Settings

MAX_HALF_LIVES = 60  # At one go; more would take the decay's scale out of float32's range.
_DECAYS_PER_HALF_LIFE = 64
_REBUILDS_PER_HALF_LIFE = 16
_LEAST_REBUILD_TOKENS = 1000
_WORDS_PER_REBUILD_TOKEN = 4  # A rebuild visits every word, so a large tree waits longer.
# Gradient steps blur what a refit has found, so refits come at stream lengths that grow by
# this ratio. All refits together then take about seven times as long as the last.
_REFIT_GROWTH = 1.2
_FIRST_REFIT = 2000  # Tokens. Even so early, a refit helps a classifier behind the model.
_NEVER = 1 << 62


class Schedule:
    def __init__(self, state: State, settings: Settings) -> None:
        self._state, self._rebuild_every = state, settings.rebuild_every
        self._half_life = half_life = settings.half_life or math.inf
        self._counted_tokens, self._threads = settings.counted_tokens, settings.workers
        # However few the words, a refit takes about as long as learning this many tokens. So early
        # refits wait for as many, or until the stream has doubled.
        self._least_interval = settings.vector_size**2
        self._decay_period = int(max(min(half_life / _DECAYS_PER_HALF_LIFE, _NEVER), 64))

    def maintain(self) -> None:
        """Do what has become due. No training may be under way."""
        state = self._state
        if half_lives := self.half_lives_until(state.tokens):
            growth = 2.0 ** min(half_lives, MAX_HALF_LIVES)
            upkeep.decay(state, growth, state.tokens // self._decay_period)
        if state.tokens >= self._census_due():
            self._take_census()
        if state.tokens >= self.rebuild_due():
            rebuild.rebuild(state.tree, state.outputs, state.tokens)
        self.plan()

    def plan(self) -> None:
        """Tell the learning path when to come back."""
        decay_due = (self._state.decays + 1) * self._decay_period
        self._state.maintenance_due = min(decay_due, self.rebuild_due(), self._census_due())

    def refit(self, final: bool) -> None:
        """Refit at the user's wish; after a final refit the counts are freed."""
        refitting.refit(self._state, self._threads)
        if final:
            self._state.pairs.release(Ending.FINAL_REFIT)
        self.plan()

    def _take_census(self) -> None:
        """Sort the counts, and refit if that is due. After an interruption it does the rest."""
        pairs, tokens = self._state.pairs, self._state.tokens
        is_last = tokens >= self._counted_tokens or pairs.is_spent()
        if not is_last:
            pairs.take_census()
        is_due = tokens > pairs.refitted_at if is_last else tokens >= self._refit_due()
        if is_due and not pairs.is_share:
            refitting.refit(self._state, self._threads)
        if is_last:
            pairs.release(Ending.GROWN_UP if tokens >= self._counted_tokens else Ending.SPENT)

    def _refit_due(self) -> int:
        pairs = self._state.pairs
        earliest = pairs.refitted_at + min(pairs.refitted_at, self._least_interval)
        steps = math.ceil(math.log(max(earliest / _FIRST_REFIT, 1), _REFIT_GROWTH))
        return _NEVER if pairs.is_share else int(_FIRST_REFIT * _REFIT_GROWTH**steps)

    def _census_due(self) -> int:
        pairs = self._state.pairs
        if not pairs.is_counting:
            return _NEVER
        if pairs.since_census >= pairs.allowance:
            return 0
        return min(self._refit_due(), self._counted_tokens)

    def rebuild_tree(self) -> None:
        rebuild.rebuild(self._state.tree, self._state.outputs, self._state.tokens)
        self.plan()

    def half_lives_until(self, tokens: int) -> float:
        """The decay that will be due when the model has learned this many tokens."""
        periods = tokens // self._decay_period - self._state.decays
        return periods * self._decay_period / self._half_life

    def rebuild_due(self) -> int:
        """The tree must keep up with the counts, which change fast when young or short-lived."""
        tree = self._state.tree
        if not self._state.rules.has_tree or self._rebuild_every is None:
            return _NEVER
        affordable = tree.rebuilt_size / _WORDS_PER_REBUILD_TOKEN
        fading = max(self._half_life / _REBUILDS_PER_HALF_LIFE, affordable)
        interval = max(min(tree.rebuilt_at // 2, fading), _LEAST_REBUILD_TOKENS)
        return tree.rebuilt_at + int(min(interval, self._rebuild_every))
