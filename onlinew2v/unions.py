"""Refuse a river union in which one model's features would hide another's."""

import functools
from collections.abc import Callable, Iterator
from typing import Any

from river import compose

from onlinew2v.errors import SettingsError


def _prefixes(step: Any) -> Iterator[str]:
    """Those of our features that come out of a step under their own names."""
    if hasattr(step, "feature_prefix"):
        yield step.feature_prefix
    elif isinstance(step, compose.TransformerUnion):
        for member in step.transformers.values():
            yield from _prefixes(member)
    elif isinstance(step, compose.Pipeline):
        naming_steps = [each for each in step.steps.values() if not _keeps_names(each)]
        yield from _prefixes(naming_steps[-1] if naming_steps else None)


def _keeps_names(step: Any) -> bool:
    return type(step).__module__ == "river.preprocessing.scale"


def _refusing_equal_names(method: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(method)
    def checked(union: compose.TransformerUnion, *members: Any) -> Any:
        result = method(union, *members)
        prefixes = list(_prefixes(union))
        if repeated := [prefix for prefix in prefixes if prefixes.count(prefix) > 1]:
            raise SettingsError(
                f"two members of this union name their features {repeated[0]}_0 and so on, and"
                " one's would hide the other's; give each a `prefix` of its own"
            )
        return result

    return checked


def guard_unions() -> None:
    """river's union keeps one of two features with the same name, and does not tell its members
    about each other. So the check goes on the union itself; it looks only at this library's steps.
    """
    for name in ("__init__", "__add__"):
        method = getattr(compose.TransformerUnion, name)
        setattr(compose.TransformerUnion, name, _refusing_equal_names(method))
