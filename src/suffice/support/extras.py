"""Import an optional dependency, or name the extra that installs it."""

import importlib
from types import ModuleType

from suffice.support.errors import MissingExtraError


def require(module: str, extra: str, purpose: str) -> ModuleType:
    """Import ``module``, which the optional ``extra`` installs for ``purpose``."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise MissingExtraError(
            f"{purpose} needs the '{extra}' extra, because {module} is not installed. "
            f'In a checkout of suffice, run: pip install ".[{extra}]"'
        ) from error
