"""Text to try the library on, which needs no download."""

import re
import sysconfig
from collections.abc import Iterator
from pathlib import Path

__all__ = ["standard_library_prose"]

_PROSE = re.compile(r'(?s:"""(.*?)""")|((?:^[ \t]*#.*\n)+)', re.MULTILINE)
_SKIPPED = {"site-packages", "dist-packages", "test", "tests", "encodings", "idle_test"}


def standard_library_prose() -> Iterator[str]:
    """Each paragraph of the standard library's docstrings and comments.

    Examples
    --------
    >>> sum(len(paragraph.split()) for paragraph in standard_library_prose()) > 100_000
    True
    """
    root = Path(sysconfig.get_path("stdlib"))
    folders = [
        path for path in sorted(root.iterdir()) if path.is_dir() and path.name not in _SKIPPED
    ]
    for path in [
        *sorted(root.glob("*.py")),
        *(p for folder in folders for p in sorted(folder.rglob("*.py"))),
    ]:
        for docstring, comment in _PROSE.findall(path.read_text("utf-8", "replace")):
            yield from (docstring or comment).split("\n\n")
