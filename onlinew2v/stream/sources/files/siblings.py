"""Read the rotations that no pattern matches."""

import contextlib
import functools
import os

from onlinew2v.storage.compression import SUFFIXES
from onlinew2v.stream.records.ending import PAUSE_SECONDS
from onlinew2v.stream.sources.files.identity.content import Content, Signature
from onlinew2v.stream.sources.files.identity.recognition import LONGEST_BANNER, Match
from onlinew2v.stream.sources.files.logs import FINGERPRINT_BYTES, Logs
from onlinew2v.stream.sources.files.reader import Reader, Work
from onlinew2v.stream.sources.files.rotations import Rotations
from onlinew2v.stream.sources.health import Health


class Siblings:
    """Looks at the unmatched files beside the logs, and adopts those that are rotations."""

    def __init__(self, logs: Logs, reader: Reader, health: Health) -> None:
        self._logs, self._reader, self._ledger, self._health = logs, reader, reader.ledger, health
        self._unrelated: dict[str, Signature] = {}

    def reconsider(self) -> None:
        """Judge again the files that were found unrelated, since a log has changed."""
        self._unrelated.clear()

    def read(self, changed: dict[str, Signature]) -> Work:
        """`changed` holds adopted siblings that no longer go on from their bookmarks.

        Those that their content proves come first, since they show how rotations are named.
        """
        siblings = changed | self._list()
        if not siblings:
            return
        stamps = {path: self._logs.stamp_of(path) for path in siblings}
        strangers = {path for log in self._logs.followed.values() for path in log.strangers}

        def doubt(path: str) -> tuple[bool, ...]:
            is_mover = self._reader.missing.has_inode(siblings[path].inode)
            return not is_mover, path in strangers, not stamps[path], not path.endswith(SUFFIXES)

        by_age = sorted(siblings, key=lambda path: (siblings[path].modified, path))
        by_doubt = sorted(by_age, key=doubt) if self._ledger.missing else []
        judge = Rotations(self._logs, self._ledger, self._health)
        for adopt, paths in ((self._adopt_by_content, by_doubt), (self._adopt_by_name, by_age)):
            for path in paths:
                if self._reader.is_due(path, siblings[path]):
                    read = functools.partial(adopt, judge=judge)
                    is_wanted = (stamp := stamps[path]) is not None and stamp.is_appended
                    yield from self._reader.visit(path, siblings[path], read, is_wanted)

    def _list(self) -> dict[str, Signature]:
        """Those with a log's name in theirs; and all, beside a log that is missing or short."""
        followed, present = self._logs.followed, self._ledger.present
        sought = {each.log for each in self._ledger.missing} & followed.keys()
        offsets = ((path, present[path].prefix.offset) for path in followed if path in present)
        short = {path for path, offset in offsets if 0 < offset < LONGEST_BANNER}
        searched = {os.path.dirname(path) for path in sought}
        watched = searched | {path.rpartition(os.sep)[0] for path in short}
        is_deep = bool(sought) or any(os.sep in "".join(log.shapes) for log in followed.values())
        siblings, unrelated = {}, {}
        for entry in self._logs.siblings(followed, self._reader.listing, is_deep):
            path, folder = entry.path, os.path.dirname(entry.path)
            is_near = folder in watched or os.path.dirname(folder) in searched
            is_taken = path in followed or (path in present and present[path].log in followed)
            if not is_taken and (is_near or self._logs.stamp_of(path)):
                with contextlib.suppress(OSError):
                    signature = Signature.of(entry.stat())
                    if self._unrelated.get(path) == signature:
                        unrelated[path] = signature
                    else:
                        siblings[path] = signature
        self._unrelated = unrelated
        return siblings

    def _adopt_by_content(self, content: Content, judge: Rotations) -> Work:
        mover, match = self._reader.missing.mover(content), self._reader.match(content)
        if log := judge.by_content(content, match, mover):
            yield from self._adopt(content, match, log, is_proved=bool(mover))
            # Under a name that says nothing, it may be only one of several copies.
            if mover or self._logs.stamp_of(content.path):
                self._reader.drop_found(content, match)

    def _adopt_by_name(self, content: Content, judge: Rotations) -> Work:
        own, match = self._ledger.present.get(content.path), self._reader.match(content)
        if own and own.is_proved and own.is_same_file(content):
            yield from self._adopt(content, match, own.log, is_proved=True)
        elif own and not own.is_blank and own.log in self._logs.followed:
            return  # It was adopted just now, and has grown since.
        elif self._may_be_old_archive(content):
            self._reader.troubles.wait_for(content, PAUSE_SECONDS)
        elif content.head and (log := judge.by_name(content, match)):
            yield from self._adopt(content, match, log, is_proved=False)
        else:
            self._unrelated[content.path] = content.signature
            if own and own.is_echo:
                self._ledger.drop(own)
            if not content.head and (stamp := self._logs.stamp_of(content.path)):
                self._reader.missing.explain_blank(content, match, stamp.log)

    def _may_be_old_archive(self, content: Content) -> bool:
        """Whether a file is being compressed, and too little of it is there to fingerprint it."""
        is_short = len(content.read_at(0, FINGERPRINT_BYTES)) < FINGERPRINT_BYTES
        return is_short and bool(content.damage) and content.quiet_seconds() <= PAUSE_SECONDS

    def _adopt(self, content: Content, match: Match, log: str, is_proved: bool) -> Work:
        self._reader.missing.explain_blank(content, match, log)
        yield from self._reader.read(content, match, log, is_rotated=True)
        self._ledger.present[content.path].is_proved = is_proved
