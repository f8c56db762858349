"""Import optional dependencies, naming the extra that brings them."""

import importlib
from typing import Any

from onlinew2v.errors import MissingExtraError


def require(module: str, extra: str) -> Any:
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise MissingExtraError(
            f"{module} is needed here; in onlinew2v's folder run: pip install '.[{extra}]'"
        ) from error
