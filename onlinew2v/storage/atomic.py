"""Replace a file so that a crash leaves either the old one or the new one."""

import contextlib
import functools
import glob
import os
import re
import secrets
import stat
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from onlinew2v.errors import SettingsError

StrPath = str | os.PathLike[str]

# One slash is enough, because `Path` turns two into one. One letter would be a Windows drive.
_SCHEME = re.compile(r"([a-zA-Z][a-zA-Z0-9+.-]+):/")
_MOST_LINKS = 40  # In a row, as in Linux.


def scheme_of(path: StrPath) -> str | None:
    """The `s3` of `s3://bucket/name`, or `None` for a plain path."""
    match = _SCHEME.match(os.fspath(path))
    return match[1].lower() if match else None


def local_path(path: StrPath) -> Path:
    """The absolute path of a file to write. An address is refused, not taken for a folder."""
    if scheme := scheme_of(path):
        raise SettingsError(f"this file must be on a local disk, and {scheme}:// is not one")
    if os.fspath(path) == "-":
        raise SettingsError("this needs the name of a file, and - is not taken for one")
    return Path(path).resolve()


def _descriptor_of(path: StrPath) -> int | None:
    """The open file of this process that a path such as /dev/stdout stands for, if any."""
    link, descriptors = Path(path), Path("/dev/fd").resolve()
    for _ in range(_MOST_LINKS):
        if link.name.isdecimal() and link.parent.resolve() == descriptors:
            return int(link.name)
        if not link.is_symlink():
            break
        link = link.parent / link.readlink()
    return None


@contextlib.contextmanager
def replacing(path: StrPath, *, private: bool = False) -> Iterator[BinaryIO]:
    """Open a draft that takes the place of `path` if the block ends without an error.

    Parameters
    ----------
    path
        The file. If it exists, it keeps its mode, its group and, where allowed, its owner. A pipe,
        a device or an open file such as /dev/stdout is written to directly.
    private
        Whether a new file is for its owner's eyes only.
    """
    target = local_path(path)
    if (descriptor := _descriptor_of(path)) is not None:
        # To open it again by its name would empty a file that the shell is appending to.
        with open(descriptor, "wb", closefd=False) as file:
            yield file
        return
    if os.path.exists(path) and not os.path.isfile(path):  # A pipe must not be renamed over.
        with open(path, "wb") as file:
            yield file
        return
    draft = target.with_name(f".{target.name}.{secrets.token_hex(4)}.tmp")
    # A draft that was open to all for an instant could be read for as long as it stayed open.
    mode = 0o600 if private or target.exists() else 0o666
    try:
        with open(draft, "xb", opener=functools.partial(os.open, mode=mode)) as file:
            with contextlib.suppress(FileNotFoundError):
                copy_access(target, draft)
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    except OSError as error:
        if error.errno is None:
            raise
        raise OSError(error.errno, error.strerror, os.fspath(path)) from error
    finally:
        draft.unlink(missing_ok=True)
    if os.name == "posix":
        folder = os.open(target.parent, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)


def copy_access(source: Path, target: Path) -> None:
    """Give `target` the owner, group and mode of `source`, as far as this user may."""
    wanted = source.stat()
    mode = stat.S_IMODE(wanted.st_mode)
    if os.name == "posix":
        for owner, group in ((-1, wanted.st_gid), (wanted.st_uid, -1)):
            with contextlib.suppress(OSError):
                os.chown(target, owner, group)
        if target.stat().st_gid != wanted.st_gid:
            # What one group was allowed must not pass to another, which gets what everyone has.
            mode = mode & ~stat.S_IRWXG | (mode & stat.S_IRWXO) << 3
    target.chmod(mode)


def remove_drafts(folder: Path, name: str | None = None) -> None:
    """Delete what killed writers left behind. The caller must hold the writers' lock."""
    for draft in folder.glob(f".{glob.escape(name) if name else '*'}.{'?' * 8}.tmp"):
        draft.unlink(missing_ok=True)
