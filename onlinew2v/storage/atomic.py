"""Replace a file so that a crash leaves either the old one or the new one."""

import contextlib
import glob
import os
import secrets
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

StrPath = str | os.PathLike[str]


@contextlib.contextmanager
def replacing(path: StrPath) -> Iterator[BinaryIO]:
    target = Path(path).resolve()
    if target.exists() and not target.is_file():  # A pipe or a device must not be renamed over.
        with open(path, "wb") as file:
            yield file
        return
    draft = target.with_name(f".{target.name}.{secrets.token_hex(4)}.tmp")
    try:
        with draft.open("xb") as file:
            with contextlib.suppress(FileNotFoundError):
                shutil.copymode(target, draft)
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    except OSError as error:
        raise OSError(error.errno, error.strerror, os.fspath(path)) from error
    finally:
        draft.unlink(missing_ok=True)
    if os.name == "posix":
        folder = os.open(target.parent, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)


def remove_drafts(folder: Path, name: str | None = None) -> None:
    """Delete what killed writers left behind. The caller must hold the writers' lock."""
    for draft in folder.glob(f".{glob.escape(name) if name else '*'}.{'?' * 8}.tmp"):
        draft.unlink(missing_ok=True)
