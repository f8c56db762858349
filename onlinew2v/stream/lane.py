"""One source's way into the model, and what it means when its records cannot be learned."""

import contextlib
import dataclasses
import functools
import re
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from onlinew2v.engine.trainer import Trainer
from onlinew2v.engine.training.feeding import Feed, Packed
from onlinew2v.errors import SentenceError, SourceError
from onlinew2v.stream.preparing import Prepared, prepare
from onlinew2v.stream.records.decoding import Decoded, decode
from onlinew2v.stream.records.formats import MESSAGE_KEY
from onlinew2v.stream.records.grouping import Grouper, Sequences
from onlinew2v.stream.sources.base import Source
from onlinew2v.stream.status import SourceStatus
from onlinew2v.stream.watch import Watch

# The usual tokenizer would make two words of SKU-637, but it is still one item.
_ONE_ID = re.compile(r"\s*[\w\-.:/#@+=\"]+\s*", re.ASCII)
_LINE = re.compile(r".+")


@dataclass
class Intake:
    """What the lanes of a run share."""

    trainer: Trainer
    feed: Feed
    is_consistent: bool = True  # False while the model may be ahead of the positions.


def has_given(saved: dict[str, Any], source: Source) -> bool:
    """Whether, by a checkpoint, the source has ever given a record in its present format."""
    return saved.get("has_given", False) and saved["format"] == source.format.stored()


class Lane:
    """Reads a source, passes its records through the stages, and learns what comes out."""

    def __init__(self, source: Source, saved: dict[str, Any], intake: Intake, watch: Watch) -> None:
        self.source, self.watch = source, watch
        self._intake, self._trainer, self._saved = intake, intake.trainer, saved
        watch.has_given = has_given(saved, source)
        watch.sentences = saved.get("sentences", 0)
        self._grouper = Grouper(source.format)
        self._withheld: list[bytes] = []
        self._held: list[Any] = []  # The position to save instead of the source's, if any.
        self._looked_at = time.monotonic()
        self._learn_sequences(lambda: self._grouper.restore(saved.get("open_sequences")))

    def saved(self) -> dict[str, Any]:
        """What a checkpoint holds for this source."""
        saved = {"format": {}, "has_given": False} | self._saved
        saved["position"] = self._held[0] if self._held else self.source.position()
        if self.watch.has_given:  # A format that has never worked is not worth remembering.
            saved |= {"format": self.source.format.stored(), "has_given": True}
        saved["sentences"] = self.watch.sentences
        saved["open_sequences"] = self._grouper.snapshot()
        return saved

    def status(self) -> SourceStatus:
        """How the source is doing."""
        health = dataclasses.asdict(self.source.health)
        return dataclasses.replace(self.watch.status, lag=self.source.lag(), **health)

    def step(self) -> int | None:
        """Read once. Returns the number of records, or `None` when the source has ended."""
        chunk = self.source.read()
        if chunk is None:
            self._learn_sequences(self._grouper.flush)
            self._release_withheld()
            self.watch.check_end()
            self._held.clear()
            return None
        if len(chunk):
            self.watch.status.last_record_at = time.time()
            self._learn(chunk)
        self._let_time_pass(was_empty=not len(chunk))
        return len(chunk)

    def _let_time_pass(self, was_empty: bool) -> None:
        is_behind, now = self.source.is_behind(), time.monotonic()
        if is_behind is None:
            is_behind = not (was_empty and self.source.health.is_up)
        # Neither an outage nor the time spent on learning is a silence of the keys.
        seconds, self._looked_at = (now - self._looked_at) * was_empty, now
        if not is_behind:
            self._learn_sequences(lambda: self._grouper.expire(seconds))
            self._release_withheld()
            self.watch.check_caught_up()

    def _learn(self, chunk: Sequence[Any]) -> None:
        format, tokenizer = self.source.format, self._trainer.tokenizer
        if format.group_by:
            times = None if format.time_field else self.source.message_times()
            keys = self.source.message_keys() if format.group_by == MESSAGE_KEY else None
            return self._settle(decode(chunk, format, keys, times), len(chunk), self._group)
        prepared = chunk if isinstance(chunk, Prepared) else prepare(chunk, format, tokenizer)
        sentences, packed = prepared.sentences, prepared.packed
        if isinstance(sentences, str):
            with contextlib.suppress(SentenceError):  # Below, it is found out which record it is.
                if packed and self._has_pair(line[0] for line in _LINE.finditer(sentences)):
                    return self._commit_sentences(packed, len(chunk), len(chunk))
            sentences, packed = decode(prepared.records, format), None
        if not sentences.bad:
            with contextlib.suppress(SentenceError):
                learn = functools.partial(self._learn_decoded, packed=packed)
                return self._settle(sentences, len(chunk), learn)
        sentences.convert("values", self._checked)
        return self._settle(sentences, len(chunk), self._learn_decoded)

    def _checked(self, sentence: Any) -> Any:
        self._count_tokens(sentence)
        return sentence

    def _count_tokens(self, sentence: Any) -> int:
        return self._trainer.count_tokens(self._trainer.tokenizer.pack(sentence))

    def _has_pair(self, sentences: Iterable[Any]) -> bool:
        """Whether any sentence has two tokens, and so can teach something."""
        is_builtin = self._trainer.tokenizer.is_builtin
        return any(
            self._count_tokens(sentence) > 1
            for sentence in sentences
            if not (is_builtin and type(sentence) is str and _ONE_ID.fullmatch(sentence))
        )

    def _settle(self, decoded: Decoded, count: int, learn: Callable[[Decoded, int], None]) -> None:
        """Learn the good records of a chunk, as far as the bad ones allow."""
        fatal = None
        if decoded.bad and not self.watch.skips_bad:
            count, cause = decoded.bad[0]
            fatal = f"{self.source.locate(count)}: {cause}"
            decoded.keep_before(count)
        review = self.watch.review(decoded, self.source.locate)
        if not decoded.values:
            self.watch.extend_run(review)
            self._hold(self.watch.is_suspicious)
            self.watch.check_bad_run()
        learn(decoded, count)
        self.watch.count(review)
        if fatal is not None:
            self._release_withheld()
            raise SourceError(f"{fatal}. To go on without it, pass `skip_bad=True`")

    def _hold(self, holds: bool) -> None:
        """While only doubtful records come, the saved position stays before the first of them.

        So a run that is started again with mended options loses none.
        """
        if holds and not self._held:
            self._held = [self.source.position()]
        elif not holds and not self._withheld:
            self._held = []

    def _group(self, decoded: Decoded, count: int) -> None:
        with self._trainer.lock:
            self._learn_sequences(lambda: self._grouper.add(decoded), count)
            if decoded.values:
                self.watch.gave()
                self._hold(False)

    def _learn_sequences(self, take: Callable[[], Sequences], count: int | None = None) -> None:
        """Change the grouper, learn and advance as one, so that no save falls between them."""
        with self._trainer.lock:
            self._intake.is_consistent = False
            sequences = take()
            for _, _, packed in self._trainer.tokenizer.batches(sequences):
                self._intake.feed.feed(packed, True)
            if count is not None:
                self.source.advance(count)
            self._intake.is_consistent = True
        self.watch.grouped(sequences, len(self._grouper), self._grouper.cut_sequences)

    def _learn_decoded(self, decoded: Decoded, count: int, packed: Packed | None = None) -> None:
        sentences = decoded.values
        if packed is None:
            packed = self._trainer.tokenizer.pack_all(sentences)
        if self._has_pair(sentences):
            return self._commit_sentences(packed, count, len(sentences))
        singles = [sentence for sentence in sentences if self._count_tokens(sentence)]
        # Learned now, a source's first singles would be lost to a run that groups them.
        withholds = singles and not self.watch.sentences and self.source.position() is not None
        if withholds:
            self._hold(True)
        self.watch.check_singles(singles)
        if withholds:
            self._withheld.append(self._trainer.tokenizer.pack_all(sentences))
            packed = b""
        return self._commit(packed, count)

    def _commit_sentences(self, packed: Packed, count: int, sentences: int) -> None:
        with self._trainer.lock:
            self._release_withheld()
            self._commit(packed, count)
            self.watch.gave_sentences(sentences)

    def _release_withheld(self) -> None:
        if self._withheld:
            with self._trainer.lock:
                packed, self._withheld = b"".join(self._withheld), []
                self._commit(packed, None)

    def _commit(self, packed: Packed, count: int | None) -> None:
        """Learn and advance as one, so that no save can fall between them."""
        state = self._trainer.state
        with self._trainer.lock:
            before, self._intake.is_consistent = state.tokens, False
            try:
                self._intake.feed.feed(packed, True)
            except SentenceError:
                self._intake.is_consistent = True
                raise
            if count is not None:
                self.source.advance(count)
            if state.tokens > before:
                self.watch.gave()
                self._hold(False)
            self._intake.is_consistent = True
