#!/usr/bin/env python3
"""Use gensim, for tests and benchmarks, in a Python of its own. Run this file to install that.

gensim 4.4 neither has a wheel for any Python after 3.13, nor builds there. Its objects stay in a
child process, and all other values cross the pipes as pickles. To use a Python that you have
already, with gensim installed, name it in GENSIM_PYTHON.
"""

import functools
import inspect
import io
import operator
import os
import pickle
import shutil
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, BinaryIO

PREFIX = Path(__file__).resolve().parent.parent / ".venv" / "gensim"
PYTHON = Path(os.environ.get("GENSIM_PYTHON") or PREFIX / "bin" / "python")
MISSING = "needs gensim: run scripts/gensim_peer.py, or set GENSIM_PYTHON"


def _send(pipe: BinaryIO, value: Any, number_of: Callable[[Any], int | None]) -> None:
    pickler = pickle.Pickler(whole := io.BytesIO(), protocol=5)
    pickler.persistent_id = number_of
    pickler.dump(value)  # A value that cannot be pickled leaves nothing in the pipe.
    pickle.dump(whole.getvalue(), pipe)
    pipe.flush()


def _receive(pipe: BinaryIO, object_of: Callable[[int], Any]) -> Any:
    unpickler = pickle.Unpickler(io.BytesIO(pickle.load(pipe)))
    unpickler.persistent_load = object_of
    return unpickler.load()


@functools.cache
def process() -> subprocess.Popen[bytes]:
    """The child, which ends when this process does."""
    if not PYTHON.exists():
        sys.exit(f"this {MISSING}")
    command = [PYTHON, "-I", __file__, "serve"]
    return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)


def _ask(function: Callable[..., Any], /, *arguments: Any, **options: Any) -> Any:
    def number_of(value: Any) -> int | None:
        return value.number if type(value) is Remote else None

    _send(process().stdin, (function, arguments, options), number_of)
    result, error = _receive(process().stdout, Remote)
    if error is not None:
        raise error
    return result


class Remote:
    """Stands for one of gensim's modules, classes, methods or objects."""

    def __init__(self, number: int) -> None:
        self.number = number

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):  # pytest looks for such names in all that a module holds.
            raise AttributeError(name)
        return _ask(getattr, self, name)

    def __call__(self, /, *arguments: Any, **options: Any) -> Any:
        return _ask(operator.call, self, *arguments, **options)

    def __getitem__(self, key: Any) -> Any:
        return _ask(operator.getitem, self, key)

    def __contains__(self, key: Any) -> bool:
        return _ask(operator.contains, self, key)

    def __len__(self) -> int:
        return _ask(len, self)


gensim = Remote(0)


def _serve() -> None:
    import gensim

    kept, requests, answers = [gensim], sys.stdin.buffer, sys.stdout.buffer
    sys.stdout = sys.stderr

    def number_of(value: Any) -> int | None:
        if (module := inspect.getmodule(value if callable(value) else type(value))) is None:
            return None
        if not (inspect.ismodule(value) or module.__name__.startswith("gensim")):
            return None
        kept.append(value)
        return len(kept) - 1

    while requests.peek(1):
        try:
            function, arguments, options = _receive(requests, kept.__getitem__)
            _send(answers, (function(*arguments, **options), None), number_of)
        except Exception as error:
            _send(answers, (None, error), number_of)


def _install() -> None:
    if not PYTHON.exists():
        if not shutil.which("micromamba"):
            sys.exit("install micromamba, or name a Python 3.13 in GENSIM_PYTHON")
        create = ["micromamba", "create", "-qy", "-p", PREFIX, "-c", "conda-forge"]
        subprocess.run([*create, "python=3.13", "pip"], check=True)
    subprocess.run([PYTHON, "-m", "pip", "install", "-q", "gensim>=4.4"], check=True)


if __name__ == "__main__":
    _serve() if sys.argv[1:] == ["serve"] else _install()
