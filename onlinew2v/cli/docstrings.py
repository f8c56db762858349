"""Take a flag's help from the docstring of the argument that it stands for.

The docstring is read from the source, because importing its module would load Numba and river,
which most commands never need.
"""

import ast
import functools
import re
from importlib import resources

_PARAMETERS = re.compile(r"^Parameters\n-+\n(.*?)(?:\n\n\S|\Z)", re.MULTILINE | re.DOTALL)
_ENTRY = re.compile(r"^(\S+).*\n((?:[ ].*\n?|\n)+)", re.MULTILINE)


@functools.cache
def definition(file: str, name: str) -> ast.ClassDef | ast.FunctionDef:
    """A class or function, such as `Session.learn` in `stream/session.py`."""
    node = ast.parse(resources.files("onlinew2v").joinpath(file).read_text("utf-8"))
    for step in name.split("."):
        node = next(child for child in node.body if getattr(child, "name", None) == step)  # type: ignore[assignment]
    return node  # type: ignore[return-value]


def descriptions(file: str, name: str) -> dict[str, str]:
    """By argument, what the Parameters section of that definition's docstring says."""
    section = _PARAMETERS.search(ast.get_docstring(definition(file, name)) or "")
    entries = _ENTRY.findall(section[1] if section else "")
    return {argument: " ".join(text.split()) for argument, text in entries}
