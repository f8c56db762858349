"""Share files out over a cluster by how they begin, so that all copies go to one worker."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import xxhash

HEAD_BYTES = 1024
_NO_FILES = "0:"


def part_names(heads: Iterable[bytes]) -> list[str]:
    """A part for each head that no other head is the beginning of."""
    roots: list[bytes] = []
    for head in sorted(set(heads) - {b""}):
        if not roots or not head.startswith(roots[-1]):
            roots.append(head)
    return [_name_of(root) for root in roots] or [_NO_FILES]


def _name_of(head: bytes) -> str:
    return f"{len(head)}:{xxhash.xxh3_64_hexdigest(head)}"


@dataclass(frozen=True)
class Share:
    """Which files a worker learns. It recognises all of them, as its peers do."""

    own: frozenset[str]
    others: frozenset[str]
    lengths: frozenset[int]
    is_steward: bool
    """One worker also learns the files that no part names yet, and reports what is lost."""

    @classmethod
    def of(cls, parts: Sequence[str], all_parts: Sequence[str]) -> Share:
        """The share with some of the parts that `part_names` gave."""
        lengths = frozenset(int(part.partition(":")[0]) for part in all_parts)
        own = frozenset(parts)
        return cls(own, frozenset(all_parts) - own, lengths, all_parts[0] in own)

    def includes(self, head: bytes) -> bool:
        """Whether this worker learns a file that begins so."""
        names = {_name_of(head[:length]) for length in self.lengths if length <= len(head)}
        return bool(names & self.own) or (self.is_steward and not names & self.others)
