"""Import a name when it is first used, and name the extra that a missing module belongs to."""

import importlib
from collections.abc import Callable, Mapping
from types import ModuleType
from typing import Any

from suffice.support.errors import MissingExtraError


def lazy_exports(package: str, homes: Mapping[str, str]) -> Callable[[str], Any]:
    """Return a module ``__getattr__`` that loads each name of ``homes`` from its module."""

    def load(name: str) -> Any:
        if name not in homes:
            raise AttributeError(f"module {package!r} has no attribute {name!r}")
        return getattr(importlib.import_module(homes[name]), name)

    return load


def require(module: str, extra: str, purpose: str) -> ModuleType:
    """Import ``module``, which the optional ``extra`` installs for ``purpose``."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise MissingExtraError(
            f"{purpose} needs the '{extra}' extra, because {module} is not installed. "
            f'In a checkout of suffice, run: pip install ".[{extra}]"'
        ) from error
