"""Import scikit-learn's base classes without the modules that come with them unused.

``sklearn.utils`` imports pandas and ``scipy.stats``, and ``sklearn.feature_selection`` imports most
of scikit-learn. Together they would take half of a short command's time. All three are held back
only here, and can be imported afterwards as usual.
"""

import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib import import_module
from importlib.util import find_spec, module_from_spec
from typing import Any


def import_base_classes() -> None:
    """Import ``BaseEstimator`` and ``SelectorMixin``, unless the process is past saving time."""
    if {"pandas", "scipy.stats"} & sys.modules.keys():
        return
    # If a later scikit-learn is laid out differently, the command imports it in the usual way.
    with suppress(ImportError):
        with _replaced("pandas", None), _replaced("scipy.stats", _empty("scipy.stats")):
            import_module("sklearn.base")
        with _replaced("sklearn.feature_selection", package := _empty("sklearn.feature_selection")):
            package.SelectorMixin = import_module(f"{package.__name__}._base").SelectorMixin
            import_module("suffice.data.selector_mixin")


def _empty(name: str) -> Any:
    """Return a package whose ``__init__.py`` has not run."""
    spec = find_spec(name)
    assert spec is not None
    return module_from_spec(spec)


@contextmanager
def _replaced(name: str, module: Any) -> Iterator[None]:
    """Make ``import name`` find ``module`` in the block. None makes the import fail."""
    sys.modules[name] = module
    try:
        yield
    finally:
        del sys.modules[name]
