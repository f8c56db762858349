"""Take a flag's help from the docstring of the argument that it stands for.

The docstring is read from the source, because importing its module would load Numba and river,
which most commands never need.
"""

import ast
import functools
import re
from importlib import resources
from typing import Any

_ENTRY = re.compile(r"^\**(\S[^:\n]*?)(?: :.*)?\n((?:[ ].*\n?|\n)+)", re.MULTILINE)


@functools.cache
def _module(file: str) -> ast.Module:
    return ast.parse(resources.files("onlinew2v").joinpath(file).read_text("utf-8"))


def definition(file: str, name: str) -> ast.ClassDef | ast.FunctionDef:
    """A class or function, such as `Session.learn` in `stream/session.py`."""
    node = _module(file)
    for step in name.split("."):
        node = next(child for child in node.body if getattr(child, "name", None) == step)  # type: ignore[assignment]
    return node  # type: ignore[return-value]


def descriptions(file: str, name: str) -> dict[str, str]:
    """By argument, what the Parameters section of that definition's docstring says."""
    return section(ast.get_docstring(definition(file, name)) or "", "Parameters")


def section(docstring: str, title: str) -> dict[str, str]:
    """The entries of one section of a docstring in NumPy's style."""
    body = re.search(rf"^{title}\n-+\n(.*?)(?:\n\n\S|\Z)", docstring, re.MULTILINE | re.DOTALL)
    return {name: " ".join(text.split()) for name, text in _ENTRY.findall(body[1] if body else "")}


def default_of(file: str, name: str, argument: str) -> Any:
    """An argument's default in a function's signature; `None` if it has none."""
    signature = definition(file, name).args  # type: ignore[union-attr]
    pairs = [
        *zip(reversed(signature.args), reversed(signature.defaults), strict=False),
        *zip(signature.kwonlyargs, signature.kw_defaults, strict=True),
    ]
    default = next((value for parameter, value in pairs if parameter.arg == argument), None)
    if isinstance(default, ast.Name | ast.Attribute):
        return _constant(_module(file), ast.unparse(default).split("."))
    return None if default is None else ast.literal_eval(default)


def _constant(scope: ast.Module | ast.ClassDef, path: list[str]) -> Any:
    """The literal behind a name such as `Retention.keep`, wherever it is imported from."""
    for node in scope.body:
        match node:
            case ast.ImportFrom(str(module), names) if path[0] in (alias.name for alias in names):
                file = module.removeprefix("onlinew2v.").replace(".", "/") + ".py"
                return _constant(_module(file), path)
            case ast.ClassDef(name) if name == path[0]:
                return _constant(node, path[1:])
            case ast.Assign([ast.Name(name)], value) | ast.AnnAssign(ast.Name(name), _, value):
                if name == path[0] and value is not None:
                    return ast.literal_eval(value)
    raise LookupError(".".join(path))
