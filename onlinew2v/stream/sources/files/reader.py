"""Give an open file its bookmark, and read it from there."""

import dataclasses
import time
from collections.abc import Callable, Iterator

from onlinew2v.errors import FormatError, SourceError
from onlinew2v.stream.records.decoding import decode
from onlinew2v.stream.records.encodings import require_text
from onlinew2v.stream.records.formats import RecordFormat
from onlinew2v.stream.records.framing import Chunk
from onlinew2v.stream.sources.base import Prepare
from onlinew2v.stream.sources.files.cursor import Cursor
from onlinew2v.stream.sources.files.identity.bookmarks import Bookmark, Ledger, family_of
from onlinew2v.stream.sources.files.identity.content import (
    UNREADABLE,
    Content,
    Overwritten,
    Signature,
)
from onlinew2v.stream.sources.files.identity.prefix import Hasher
from onlinew2v.stream.sources.files.identity.recognition import Match, Recogniser
from onlinew2v.stream.sources.files.listing import Listing
from onlinew2v.stream.sources.files.losses import Missing
from onlinew2v.stream.sources.files.sharing import Share
from onlinew2v.stream.sources.files.troubles import Troubles, is_our_own
from onlinew2v.stream.sources.files.version_1 import Converter
from onlinew2v.vectors.published.manifest import MANIFEST

_JUDGED_RECORDS = 100

Work = Iterator[Chunk | None]
"""Chunks to learn, with None after each file so that the caller can take a break."""


class Reader:
    """Reads one file at a time.

    Attributes
    ----------
    listing
        That of the present look.
    cursor
        In the file that is being read, if there is one.
    new_files
        How many files with content of their own have been met since this was last reset.
    prepare
        For `Cursor.chunks`.
    """

    def __init__(
        self, ledger: Ledger, format: RecordFormat, share: Share | None, troubles: Troubles
    ) -> None:
        self.ledger, self.troubles = ledger, troubles
        self._format, self._share = format, share
        self._recogniser, self._converter = Recogniser(ledger, format), Converter(ledger)
        self.missing = Missing(ledger, self._recogniser)
        self.listing = Listing()
        self.cursor: Cursor | None = None
        self.new_files = 0
        self.prepare: Prepare | None = None

    def is_due(self, path: str, signature: Signature) -> bool:
        """Whether a file may hold something to read now."""
        own = self.ledger.present.get(path)
        is_read = own is not None and own.is_read and own.signature == signature
        return not is_read and not self.troubles.is_put_off(path, signature)

    def visit(
        self, path: str, signature: Signature, read: Callable[[Content], Work], is_wanted: bool
    ) -> Work:
        """Run `read` on an open file. If that fails, it is reported only if the file is wanted."""
        started = time.thread_time()
        try:
            with Content(path, self._format) as content:
                for chunk in read(content):
                    paused = time.thread_time()
                    yield chunk
                    started += time.thread_time() - paused
                if not content.is_plain or self.ledger.is_blank_at(path):
                    self.troubles.note_cost(path, time.thread_time() - started)
        except Overwritten, FileNotFoundError:
            self.troubles.is_disturbed = True  # It was rotated just now, and will turn up again.
        except (*UNREADABLE, SourceError) as error:
            if (own := self.ledger.present.get(path)) and own.is_blank and not own.samples:
                self.ledger.drop(own)
            if is_wanted or own:
                self.troubles.cannot_read(path, signature, error, path in self.listing.named)
            else:
                self.troubles.put_off(path, signature)
        yield None

    def holds(self, content: Content, own: Bookmark) -> bool:
        """Whether a file still begins with all that was learned from it."""
        self._convert(content)
        if own.is_blank or not self.ledger.is_present(own):
            return False
        # Hashing a large log again for every line that it gains would take quadratic time.
        has_grown = content.signature.size > own.signature.size and own.is_same_file(content)
        is_trusted = (has_grown and own.is_watched) or content.signature == own.signature
        hasher = own.prefix.last_blocks() if is_trusted else Hasher()
        return hasher.read_to(own.prefix.offset, content) == own.prefix.digest

    def match(self, content: Content, own: Bookmark | None = None) -> Match:
        """The bookmarks that a file fits. `own` is one that it `holds`."""
        if own is None:
            mover = self.missing.mover(content)
            if mover and mover.is_read and mover.signature[:3] == content.signature[:3]:
                return Match.with_all_of(mover)  # It was only renamed, and need not be hashed.
            self._convert(content)
        return self._recogniser.match(content, own)

    def _convert(self, content: Content) -> None:
        for converted in self._converter.convert(content):
            self._recogniser.add(converted)

    def read(self, content: Content, match: Match, log: str, is_rotated: bool) -> Work:
        """Give a file the bookmark that its match calls for, and yield the records after that."""
        bookmark = self._attach(content, match, log, is_rotated)
        if match.is_complete or not (content.head or content.damage):
            bookmark.is_read = True
        elif self._share and not self._share.includes(content.head):
            self.troubles.put_off(content.path, content.signature)
        else:
            yield from self._read_after(bookmark, content)

    def drop_found(self, content: Content, match: Match) -> None:
        """End the search for the missing files that one which was just read has all of."""
        extent = self.ledger.present[content.path].extent
        for relative in match.held:
            # Under the same name, it is shorter only because a bad record was cut out.
            is_whole = relative.extent <= extent or relative.path == content.path
            if is_whole and relative in self.ledger.missing:
                self.ledger.drop(relative)

    def _attach(self, content: Content, match: Match, log: str, is_rotated: bool) -> Bookmark:
        own = self.ledger.present.get(content.path)
        bookmark = self._bookmark_for(content, match, own)
        if own and own.signature.size < content.signature.size:
            bookmark.has_grown = True
        bookmark.log, bookmark.is_rotated = log, is_rotated or content.is_compressed
        bookmark.signature, bookmark.generation = content.signature, content.generation
        bookmark.extent = max(content.extent, bookmark.prefix.offset)
        bookmark.is_read, bookmark.is_watched = False, True
        for relative in filter(self.ledger.missing.__contains__, match.held):
            relative.family = bookmark.family
        if bookmark is not own:
            self.ledger.present[content.path] = bookmark
            self._recogniser.add(bookmark)
        return bookmark

    def _bookmark_for(self, content: Content, match: Match, own: Bookmark | None) -> Bookmark:
        path, signature, farthest = content.path, content.signature, match.farthest
        if match.original and match.whole:
            family = match.original.family
            return Bookmark(path, path, signature, family, prefix=match.whole, is_echo=True)
        if farthest is None:
            require_text(content.head, content.format, path)
            if path.endswith(MANIFEST) and is_our_own(path):
                raise FormatError(f"{path} belongs to a folder of published vectors")
            return Bookmark(path, path, signature, family_of(signature))
        if farthest is own:
            return farthest
        return dataclasses.replace(
            farthest, path=path, was_emptied=False, is_proved=False, patience=0, gone_at=0
        )

    def _read_after(self, bookmark: Bookmark, content: Content) -> Work:
        names = self.listing.logs.get(content.path, ""), content.path, bookmark.log
        format, start = _format_for(content.format, names), bookmark.prefix.offset
        self.cursor = Cursor(content, bookmark, format, self.troubles.follows)
        chunks = self.cursor.chunks(self.prepare)
        try:
            for chunk in chunks:
                if not bookmark.prefix.offset:
                    self._require_some_good(chunk, content.path)
                yield chunk
            bookmark.is_read = bookmark.extent == bookmark.prefix.offset and not content.damage
            if not bookmark.is_read:
                self.troubles.note_rest(self.cursor, content.path in self.listing.named)
        finally:
            chunks.close()
            self.cursor = None
            self.new_files += not start and bookmark.prefix.offset > 0
            self._recogniser.add(bookmark, since=start)

    def _require_some_good(self, first: Chunk, path: str) -> None:
        """Pass over a stray file in another format, whose bad records would stop a follower."""
        is_unasked = self.troubles.follows and path not in self.listing.named
        if is_unasked and len(first) >= _JUDGED_RECORDS:
            decoded = decode(first, self._format)
            is_all_bad = decoded.bad and not (decoded.values or decoded.missing or decoded.filtered)
            if is_all_bad and any(each.lines for each in self.ledger):
                raise FormatError(f"{path} begins with only bad records: {decoded.bad[0][1]}")


def _format_for(format: RecordFormat, names: tuple[str, ...]) -> RecordFormat:
    """By the first of a file's names whose suffix says anything."""
    default = format.for_name("")
    return next((told for name in names if (told := format.for_name(name)) != default), default)
