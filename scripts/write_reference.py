#!/usr/bin/env python3
"""Write docs/reference.md from the docstrings, which are where each argument is described."""

import inspect
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import onlinew2v
from onlinew2v import datasets, evaluate, serve, stream
from onlinew2v.cli.docstrings import section

PAGE = Path(__file__).parent.parent / "docs" / "reference.md"
HEAD = """# Reference

This page is written from the docstrings by `scripts/write_reference.py`. `help()` shows the same,
with examples and with the meaning of every method's arguments.

[`onlinew2v`](#onlinew2v), [`stream`](#onlinew2vstream), [`evaluate`](#onlinew2vevaluate),
[`serve`](#onlinew2vserve), [`datasets`](#onlinew2vdatasets)
"""
# Their arguments are the flags of `train`, so they are listed here too.
METHODS_IN_FULL = {"Session.learn", "Word2Vec.publish"}
# Only the library itself calls the methods of these.
WITHOUT_METHODS = {"RecordFormat", "SourceStatus", "DriftGate", "BenchmarkGate"}
WITHOUT_METHODS |= {"FileSource", "KafkaSource", "PipeSource"}


def opening(thing: Any) -> list[str]:
    """The paragraphs of a docstring before its first section."""
    text = re.split(r"\n\n\w+\n-+\n", inspect.getdoc(thing) or "")[0]
    return [" ".join(paragraph.split()) for paragraph in text.split("\n\n")]


def call_of(name: str, thing: Any) -> str:
    if isinstance(thing, property):
        return name
    parameters = inspect.signature(thing).parameters.values()
    shown = [str(each.replace(annotation=each.empty)) for each in parameters if each.name != "self"]
    return f"{name}({', '.join(shown)})"


def table(titles: str, rows: list[tuple[str, ...]]) -> Iterator[str]:
    if rows:
        cells = [titles.split(), ["---"] * len(rows[0]), *rows]
        yield "\n".join(
            "| " + " | ".join(c.replace("|", r"\|") for c in row) + " |" for row in cells
        )


def arguments_of(thing: Any) -> list[tuple[str, ...]]:
    described = section(inspect.getdoc(thing) or "", "Parameters")
    parameters = inspect.signature(thing).parameters if described else {}
    defaults = {name: p.default for name, p in parameters.items() if p.default is not p.empty}
    return [
        (f"`{name}`", f"`{defaults[name]!r}`" if name in defaults else "", meaning)
        for name, meaning in described.items()
    ]


def methods_of(kind: type) -> dict[str, Any]:
    ours = [base for base in kind.__mro__ if base.__module__.startswith("onlinew2v")]
    ours = [base for base in ours if base is kind or base is not stream.Source]
    names = dict.fromkeys(name for base in ours for name in vars(base) if name[0] != "_")
    members = {name: getattr(kind, name) for name in names}
    return {
        name: member
        for name, member in members.items()
        if inspect.isfunction(member) or inspect.ismethod(member) or isinstance(member, property)
    }


def describe(name: str, thing: Any) -> Iterator[str]:
    yield f"### `{name}`"
    yield from opening(thing)
    yield from table("Argument Default Meaning", arguments_of(thing))
    attributes = section(inspect.getdoc(thing) or "", "Attributes").items()
    yield from table("Attribute Meaning", [(f"`{name}`", text) for name, text in attributes])
    if inspect.isclass(thing) and name not in WITHOUT_METHODS:
        methods = methods_of(thing)
        rows = [(f"`{call_of(key, each)}`", opening(each)[0]) for key, each in methods.items()]
        yield from table("Member Meaning", rows)
        for key, method in methods.items():
            if f"{name}.{key}" in METHODS_IN_FULL:
                yield from describe(f"{name}.{key}", method)


def page() -> str:
    blocks = [HEAD.strip()]
    for module in (onlinew2v, stream, evaluate, serve, datasets):
        blocks.append(f"## `{module.__name__}`")
        things = {name: getattr(module, name) for name in module.__all__}
        errors = [name for name in things if name.endswith("Error")]
        for name in sorted(things.keys() - errors, key=lambda name: (name != "Word2Vec", name)):
            blocks += describe(name, things[name])
        blocks += ["### Errors"] * bool(errors)
        blocks += table(
            "Error Meaning", [(f"`{name}`", opening(things[name])[0]) for name in errors]
        )
    return "\n\n".join(blocks) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page())
