"""The report: one offline page for any result."""

import html
import os
from dataclasses import dataclass
from functools import cached_property

from suffice.reporting.summary import Summary
from suffice.support.atomic import REPORT, replacing


@dataclass(frozen=True, repr=False, eq=False)
class Report:
    """A page that shows in a notebook and saves as one HTML file.

    Attributes
    ----------
    summary : dict
        Every figure on the page, as plain values.
    html : str
        The page.
    """

    summary: Summary

    @cached_property
    def html(self) -> str:
        """The page, drawn when it is first asked for."""
        from suffice.reporting.page import render

        return render(self.summary)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the page to ``path``, which is complete or left as it was."""
        with replacing(path, REPORT) as scratch:
            scratch.write_text(self.html, encoding="utf-8")

    def __repr__(self) -> str:
        return f"Report: {self.summary['finding']}"

    def _repr_html_(self) -> str:
        # The frame keeps the page's styles and the notebook's apart.
        return (
            '<iframe title="suffice report" sandbox="allow-scripts" '
            'style="width: 100%; height: 760px; border: 0; resize: vertical" '
            f'srcdoc="{html.escape(self.html)}"></iframe>'
        )
