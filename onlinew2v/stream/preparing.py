"""The work on a chunk that needs no state, and so can be done ahead, on the thread that reads."""

import dataclasses
from collections.abc import Sequence
from typing import Any

from onlinew2v.engine.training.feeding import Feed, Packed, SharedFeed
from onlinew2v.errors import SentenceError
from onlinew2v.stream.records.decoding import Decoded, decode, plain_text
from onlinew2v.stream.records.formats import RecordFormat
from onlinew2v.stream.sources.base import Prepare
from onlinew2v.text import Tokenizer


@dataclasses.dataclass
class Prepared(Sequence[Any]):
    """A chunk's records, with the sentences that they come to."""

    records: Sequence[Any]
    sentences: str | Decoded
    """Text with a line for each record, or else the decoded records."""
    packed: Packed | None = None
    """All the sentences, unless a record is bad."""

    def __len__(self) -> int:
        return len(self.records)

    def __getitem__(self, index: Any) -> Any:
        return self.records[index]


def prepare(records: Sequence[Any], format: RecordFormat, tokenizer: Tokenizer) -> Prepared:
    """Decode and pack records that are not grouped."""
    text = plain_text(records, format)
    sentences = decode(records, format) if text is None else text
    try:
        if isinstance(sentences, str):
            return Prepared(records, sentences, tokenizer.pack_lines(sentences))
        if not sentences.bad:
            return Prepared(records, sentences, tokenizer.pack_all(sentences.values))
    except SentenceError:
        pass  # The lane finds out which record it is.
    return Prepared(records, sentences)


def preparer(format: RecordFormat, tokenizer: Tokenizer, feed: Feed) -> Prepare | None:
    """What a source that reads ahead is to do with its records meanwhile, if anything.

    Grouping must go in order, and a user's own tokenizer may not be safe on another thread.
    """
    if not isinstance(feed, SharedFeed) or format.group_by or not tokenizer.is_builtin:
        return None

    def prepare_and_split(records: Sequence[Any]) -> Prepared:
        prepared = prepare(records, format, tokenizer)
        if isinstance(prepared.packed, bytes):
            prepared.packed = feed.split_soon(prepared.packed)
        return prepared

    return prepare_and_split
