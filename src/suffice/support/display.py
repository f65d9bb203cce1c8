"""Let a result show itself in a notebook, and give its tables as frames."""

from importlib import import_module
from typing import Any


class Displayed:
    """A result. Its layout belongs to a higher layer, which is imported only when it is shown."""

    #: An empty frame of the caller's library, or None for Polars.
    _like: Any = None

    @property
    def tables(self) -> dict[str, Any]:
        """Each table of the result by name, as a frame of the caller's library, or of Polars."""
        return import_module("suffice.workflows.display").tables_of(self)

    def _repr_html_(self) -> str:
        return as_html(self)


def as_html(result: Any) -> str:
    """Lay out a result for a notebook."""
    return import_module("suffice.workflows.display").html_of(result)
