"""Keep compiled code on disk, under a name that says exactly what it was compiled from.

Numba's own cache writes an index before its data, reuses the data file's name, stamps a function
with its own file only, and ignores a folder that it cannot write. Here a file's name is a hash of
all of the core's source and of the target, so whatever is found under that name is right.
"""

import contextlib
import os
import pickle
import secrets
import sys
from collections.abc import Iterator
from importlib import resources
from importlib.resources.abc import Traversable
from pathlib import Path
from typing import Any

import llvmlite
import numba
import xxhash
from numba.core import compiler, serialize
from numba.core.caching import NullCache
from numba.misc.appdirs import AppDirs

_CHECKSUM_BYTES = 8
_BUILDS_KEPT = 16  # Of each function, so that other releases and CPUs can share a folder.


def _sources(folder: Traversable) -> Iterator[bytes]:
    for entry in sorted(folder.iterdir(), key=lambda entry: entry.name):
        if entry.name.endswith(".py"):
            yield entry.name.encode() + entry.read_bytes()
        elif entry.is_dir() and entry.name != "__pycache__":
            yield from _sources(entry)


def _source_stamp() -> str | None:
    """None if the package was installed without its source, which leaves nothing to go by."""
    source = b"\0".join(_sources(resources.files("onlinew2v.core")))
    return xxhash.xxh3_128_hexdigest(source) if source else None


# Taken on import, because an upgrade may replace the files under a running process.
_STAMP = _source_stamp()


def _folders() -> list[Path]:
    """Code is read from any of these, and written to the first that allows it."""
    chosen = [Path(numba.config.CACHE_DIR, "onlinew2v")] if numba.config.CACHE_DIR else []
    of_user = AppDirs(appname="onlinew2v", appauthor=False).user_cache_dir
    return [*chosen, Path(__file__).parent / "__pycache__", Path(of_user)]


class CodeCache(NullCache):
    """The cache of one function, in the form that Numba's dispatcher expects."""

    def __init__(self, function_name: str) -> None:
        self._function_name = function_name

    def _file_name(self, codegen: Any) -> str:
        tools = sys.implementation.cache_tag, numba.__version__, llvmlite.__version__
        options = bool(numba.config.BOUNDSCHECK), int(numba.config.OPT)
        build = repr((_STAMP, tools, options, codegen.magic_tuple()))
        return f"{self._function_name}-{xxhash.xxh3_128_hexdigest(build.encode())}.code"

    def stored_at(self, codegen: Any) -> Path | None:
        paths = (folder / self._file_name(codegen) for folder in _folders())
        return next(filter(os.path.isfile, paths), None)

    def load_overload(self, signature: Any, context: Any) -> Any:
        """The compiled function; or None, which makes Numba compile it, if no copy is whole."""
        # Numba's own cache refreshes the context here, which takes 0.3 s. Only compiling needs it,
        # and code that allocates, which ours does not.
        for folder in _folders():
            with contextlib.suppress(OSError):
                stored = (folder / self._file_name(context.codegen())).read_bytes()
                checksum, code = stored[:_CHECKSUM_BYTES], stored[_CHECKSUM_BYTES:]
                if checksum == xxhash.xxh3_64_digest(code):
                    return compiler.CompileResult._rebuild(context, *pickle.loads(code))
        return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        # After an upgrade, modules that were imported late may not be the ones in the stamp.
        if _STAMP is None or _source_stamp() != _STAMP or compiled.library.has_dynamic_globals:
            return
        code = serialize.dumps(compiled._reduce())
        for folder in _folders():
            with contextlib.suppress(OSError):  # A full disk must not stop training.
                self._write(folder / self._file_name(compiled.codegen), code)
                return

    def _write(self, path: Path, code: bytes) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        draft = path.with_suffix(f".{secrets.token_hex(4)}.tmp")
        try:
            draft.write_bytes(xxhash.xxh3_64_digest(code) + code)
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)
        builds = sorted(path.parent.glob(f"{self._function_name}-*"), key=os.path.getmtime)
        for old in builds[:-_BUILDS_KEPT]:
            old.unlink()
