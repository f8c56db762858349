"""Arguments that several commands share."""

import dataclasses
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from onlinew2v.cli.docstrings import descriptions
from onlinew2v.cli.wording import as_help, with_flags
from onlinew2v.settings import NAMES, Settings
from onlinew2v.storage.container import is_container
from onlinew2v.vectors import WordVectors

EXISTING = click.Path(exists=True, path_type=Path)
EXISTING_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
NEW_FILE = click.Path(dir_okay=False, path_type=Path)
POSITIVE = click.IntRange(min=1)


class _SettingType(click.ParamType[Any]):
    """Only reads the text; `Settings` judges the value."""

    def __init__(self, setting: dataclasses.Field[Any]) -> None:
        self._kind, self._allows_none = setting.metadata["kind"], setting.metadata["none"]
        choices = setting.metadata["allowed"] if self._kind is str else None
        self._choices = choices
        self.name = (
            "[" + "|".join(choices) + "]"
            if choices
            else {tuple: "MIN,MAX", str: "TEXT"}.get(self._kind, "NUMBER")
        )

    def get_metavar(self, param: click.Parameter, ctx: click.Context) -> str:
        return self.name

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        if self._allows_none and value.lower() == "none":
            return None
        if self._kind is str:
            return (
                click.Choice(self._choices).convert(value, param, ctx) if self._choices else value
            )
        try:
            numbers = tuple(
                int(part) if part.isdecimal() else float(part) for part in value.split(",")
            )
        except ValueError:
            self.fail(f"{value!r} is not {self.name}", param, ctx)
        return numbers if self._kind is tuple or len(numbers) > 1 else numbers[0]


def setting_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """One flag for each of `Word2Vec`'s arguments."""
    described = descriptions("model.py", "Word2Vec")
    flags = {name: "--" + name.replace("_", "-") for name in NAMES}
    for setting in reversed(dataclasses.fields(Settings)):
        flag = flags[setting.name]
        description = as_help(with_flags(described[setting.name], flags))
        meaning = f"{description}  [default: {str(setting.default).lower()}]"
        if setting.metadata["kind"] is bool:
            command = click.option(f"{flag}/--no-{flag[2:]}", default=None, help=meaning)(command)
        else:
            command = click.option(flag, type=_SettingType(setting), help=meaning)(command)
    return command


def given(values: dict[str, Any]) -> dict[str, Any]:
    """Those of the values that were typed on the command line."""
    source = click.get_current_context().get_parameter_source
    return {
        name: value
        for name, value in values.items()
        if source(name) == click.core.ParameterSource.COMMANDLINE
    }


def open_vectors(path: str | Path) -> WordVectors:
    """From a checkpoint, a published folder (`DIR@VERSION` for an older one) or a vectors file."""
    folder, _, version = str(path).rpartition("@")
    if not Path(path).exists() and version.isdecimal() and Path(folder).is_dir():
        return WordVectors.open(folder, int(version))
    if Path(path).is_dir():
        return WordVectors.open(path)
    from onlinew2v.model import Word2Vec

    if is_container(path):
        return Word2Vec.load(path).wv
    return Word2Vec.from_vectors(path, tokenizer=str.split).wv


def as_learned(wv: WordVectors, typed: tuple[str, ...]) -> list[str]:
    """`King` means `king` to a model whose tokenizer folds case."""
    return [word if word in wv or word.lower() not in wv else word.lower() for word in typed]
