"""Rules of the source tree that import-linter cannot express."""

import ast
import collections

from helpers import ROOT

SOURCES = sorted((ROOT / "onlinew2v").rglob("*.py"))


def is_private(name):
    return name.startswith("_") and not name.endswith("__")


def private_names(path):
    """Those that a module defines, and those that it imports or reads from other objects."""
    defined, used = set(), set()
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.FunctionDef | ast.ClassDef):
            defined.add(node.name)
        elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            defined.add(node.id)
        elif isinstance(node, ast.Attribute):
            is_own = isinstance(node.value, ast.Name) and node.value.id == "self"
            (defined if is_own and isinstance(node.ctx, ast.Store) else used).add(node.attr)
        elif isinstance(node, ast.ImportFrom):
            used.update(alias.name for alias in node.names)
    return set(filter(is_private, defined)), set(filter(is_private, used))


def test_private_names_stay_in_their_package():
    names = {path: private_names(path) for path in [*SOURCES, *ROOT.glob("examples/*.py")]}
    owners = collections.defaultdict(set)
    for path, (defined, _) in names.items():
        for name in defined:
            owners[name].add(path.parent)
    reached = [
        f"{path.relative_to(ROOT)}: {name}"
        for path, (_, used) in names.items()
        for name in used
        if owners[name] and path.parent not in owners[name]  # The rest belong to other libraries.
    ]
    assert reached == []


def test_no_folder_holds_more_than_sixteen_modules():
    sizes = collections.Counter(path.parent for path in SOURCES)
    assert {folder for folder, size in sizes.items() if size > 16} == set()
