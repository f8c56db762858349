"""Ask a running trainer to forget words, through files beside its checkpoint.

A request holds the words until it has been carried out, so it is as private as the checkpoint. It
outlives a crash of either side: the next session on the model carries it out.
"""

import contextlib
import json
import os
import re
import secrets
import time
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from onlinew2v.storage.atomic import copy_access, replacing

_REQUEST, _ANSWER = ".forget", ".forgotten"


@dataclass(frozen=True)
class Request:
    """The arguments of `forget`."""

    words: list[str]
    forever: bool
    folders: list[str]


@dataclass
class Forgetting:
    """What `forget` has done.

    Attributes
    ----------
    removed
        How many words the model has lost.
    unknown
        The places, among the words given, of those that it did not hold.
    folders
        The published folders in which the words are now hidden.
    skipped
        Why a folder that the checkpoint remembers was left alone.
    failures
        What could not be done. `forget` raises these.
    """

    removed: int = 0
    unknown: list[int] = field(default_factory=list)
    folders: list[str] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)
    failures: list[str] = field(default_factory=list)


def _write(path: Path, content: Any, checkpoint: Path) -> None:
    with replacing(path, private=True) as file:
        copy_access(checkpoint, Path(file.name))  # The other side may be another user.
        file.write(json.dumps(asdict(content)).encode())


def send(checkpoint: Path, request: Request) -> Path:
    """Leave a request, and return its file."""
    name = f".{checkpoint.name}.{time.time_ns():020d}{secrets.token_hex(2)}{_REQUEST}"
    _write(checkpoint.with_name(name), request, checkpoint)
    return checkpoint.with_name(name)


def waiting(checkpoint: Path) -> Iterator[tuple[Path, Request]]:
    """The requests for a checkpoint, oldest first."""
    pattern = re.compile(rf"\.{re.escape(checkpoint.name)}\.[0-9a-f]{{24}}\{_REQUEST}")
    for name in sorted(filter(pattern.fullmatch, os.listdir(checkpoint.parent))):
        path = checkpoint.with_name(name)
        yield path, Request(**json.loads(path.read_bytes()))


def answer(checkpoint: Path, request: Path, outcome: Forgetting) -> None:
    """Put the outcome, which spells out no word, in the request's place."""
    _write(request.with_suffix(_ANSWER), outcome, checkpoint)
    request.unlink(missing_ok=True)


def collect(request: Path) -> Forgetting | None:
    """The answer to a request, once there is one."""
    path = request.with_suffix(_ANSWER)
    with contextlib.suppress(FileNotFoundError):
        if not request.exists():
            outcome = Forgetting(**json.loads(path.read_bytes()))
            path.unlink()
            return outcome
    return None
