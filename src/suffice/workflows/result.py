"""What ``evaluate`` returns."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from suffice.reporting.document import document_of
from suffice.reporting.frames import frames_of
from suffice.reporting.summary import Summary

_LISTED_EXAMPLES = 5


@dataclass(frozen=True, repr=False, eq=False)
class Evaluation:
    """A fitted estimator with its held-out figures. ``suffice.report`` makes a page of it.

    Attributes
    ----------
    model : estimator
        The fitted copy of the estimator that was given.
    details : dict
        Everything that the report shows, as plain values.
    held_out : array of int, or None
        For an explainer, the positions of the rows of X that ``model`` was not fitted on. It
        is empty with ``test``, and if there were so few rows that the figures were cross-validated.
        A ``Flowchart`` is then the first fold's, so that its leaves still have held-out rows.
    """

    model: Any
    details: Summary
    held_out: Any = None
    _like: Any = None

    @cached_property
    def tables(self) -> dict[str, Any]:
        """Each table of the output by name, such as "features", as a frame of X's library."""
        return frames_of(document_of(self.details), self._like)

    @property
    def summary(self) -> Summary:
        """The dict that ``--json`` prints: ``details``, with only a few explained rows."""
        if "examples" not in self.details:
            return self.details
        rows = self.details["examples"][:_LISTED_EXAMPLES]
        return self.details | {"examples": [row | {"pixels": None} for row in rows]}

    def __repr__(self) -> str:
        return f"Evaluation: {self.details['finding']}"
