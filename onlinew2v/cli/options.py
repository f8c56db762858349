"""Arguments that several commands share."""

import dataclasses
import math
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from onlinew2v.cli.docstrings import default_of, descriptions
from onlinew2v.cli.wording import as_help, with_flags
from onlinew2v.errors import SettingsError
from onlinew2v.settings import NAMES, Settings
from onlinew2v.storage.atomic import scheme_of
from onlinew2v.storage.container import is_container
from onlinew2v.vectors import WordVectors
lazy from onlinew2v.model import Word2Vec

EXISTING = click.Path(exists=True, path_type=Path)
EXISTING_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
NEW_FILE = click.Path(dir_okay=False, path_type=Path)
POSITIVE = click.IntRange(min=1)


class _Quantity(click.ParamType[Any]):
    """A number, with or without one of some units."""

    def __init__(self, name: str, units: dict[str, int], kind: type, least: float = 0) -> None:
        self.name, self._units, self._kind, self._least = name, units, kind, least

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        number, unit = re.sub(r"(?i)(?<=\d) ?([a-z]*)$", r" \1", str(value)).partition(" ")[::2]
        try:
            amount = float(number) * (self._units | {"": 1})[unit.lower()]
            if amount >= self._least:
                return self._kind(amount)
        except ValueError, KeyError, OverflowError:
            pass
        units = ", ".join(self._units)
        raise click.BadParameter(f"{value!r} is not a positive number, bare or followed by {units}")


_TIME_UNITS = {"s": 1, "m": 60, "h": 3600, "d": 86_400}
_SIZE_UNITS = {
    prefix + suffix: base**power
    for suffix, base in (("b", 1000), ("ib", 1024))
    for power, prefix in enumerate("kmgt", 1)
}
SECONDS = _Quantity("seconds", _TIME_UNITS, float)
INTERVAL = _Quantity("seconds", _TIME_UNITS, float, least=math.ulp(0))
BYTES = _Quantity("bytes", _SIZE_UNITS, int)


def argument_options(file: str, name: str, **types: Any) -> Callable[[Any], Any]:
    """Flags for some arguments of a function or class, with its own defaults and descriptions.

    Each keyword is an argument, with the click type that reads it.
    """
    described = descriptions(file, name.removesuffix(".__init__"))

    def decorate(command: Any) -> Any:
        for argument, kind in reversed(types.items()):
            default = default_of(file, name, argument)
            command = click.option(
                "--" + argument.replace("_", "-"),
                type=kind,
                is_flag=kind is bool,
                default=default,
                show_default=bool(default),
                help=as_help(described[argument]).replace("`", ""),
            )(command)
        return command

    return decorate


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
    """Those of the values that came from the command line or from the environment."""
    source, sources = click.get_current_context().get_parameter_source, click.core.ParameterSource
    chosen = sources.COMMANDLINE, sources.ENVIRONMENT
    return {name: value for name, value in values.items() if source(name) in chosen}


def is_folder(path: str | Path) -> bool:
    """Whether this names a folder, on disk or in object storage."""
    return bool(scheme_of(path)) or Path(path).is_dir()


def open_vectors(path: str | Path) -> WordVectors:
    """From a checkpoint, a published folder (`DIR@VERSION` for an older one) or a vectors file."""
    folder, _, version = str(path).rpartition("@")
    if not Path(path).exists() and version.isdecimal() and folder and is_folder(folder):
        return WordVectors.open(folder, int(version), mapped=True)
    if is_folder(path):
        return WordVectors.open(path, mapped=True)
    if not is_container(path):
        return WordVectors.load_word2vec_format(path, tokenizer="whitespace")
    return Word2Vec.load(path).wv


def as_learned(wv: WordVectors, typed: tuple[str, ...]) -> list[str]:
    """`King` means `king` to a model whose tokenizer folds case, and `New York` `new_york`."""
    return [word if word in wv else _as_learned(wv, word) for word in typed]


def _as_learned(wv: WordVectors, word: str) -> str:
    try:
        tokens = wv.tokenize(word)
    except SettingsError:  # A tokenizer function, which files do not hold.
        tokens = []
    forms = [word.lower(), *(tokens if len(tokens) == 1 else ())]
    return next((form for form in forms if form in wv), word)
