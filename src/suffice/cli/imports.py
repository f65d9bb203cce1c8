"""Import scikit-learn's base classes without the modules that come with them unused.

``sklearn.utils`` imports pandas and ``scipy.stats``, and ``sklearn.feature_selection`` imports most
of scikit-learn. Together they would take half of a short command's time. While the base classes are
imported, each of the three is replaced by a proxy, which imports the real module on first use. Code
that keeps a proxy, as ``sklearn.utils.fixes`` does, therefore works as it would with the module.
"""

import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib import import_module
from importlib.util import find_spec
from types import ModuleType
from typing import Any


def import_base_classes() -> None:
    """Import ``BaseEstimator`` and ``SelectorMixin``, unless scikit-learn is already imported."""
    if "sklearn" in sys.modules:
        return
    with _deferred("pandas"), _deferred("scipy.stats"):
        sklearn = import_module("sklearn")
    # If a later scikit-learn moves this private module, the command imports it in the usual way.
    with _deferred("sklearn.feature_selection") as package, suppress(ImportError, AttributeError):
        package.__path__ = [f"{folder}/feature_selection" for folder in sklearn.__path__]
        package.SelectorMixin = import_module("sklearn.feature_selection._base").SelectorMixin
        import_module("suffice.data.selector_mixin")


class _Proxy(ModuleType):
    """Stands for the module of the same name, and imports it when an attribute is first read."""

    def __getattr__(self, attribute: str) -> Any:
        _unregister(self)
        return getattr(import_module(self.__name__), attribute)


@contextmanager
def _deferred(name: str) -> Iterator[Any]:
    """Make ``import name`` give a proxy in the block, if it is installed and not yet imported."""
    proxy = _Proxy(name)
    if name not in sys.modules and find_spec(name):
        sys.modules[name] = proxy
    try:
        yield proxy
    finally:
        _unregister(proxy)


def _unregister(proxy: _Proxy) -> None:
    if sys.modules.get(proxy.__name__) is proxy:
        del sys.modules[proxy.__name__]
