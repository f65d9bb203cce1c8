"""The report: one offline page for any result."""

import html
import os
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from suffice.data.files.atomic import replacing
from suffice.reporting.summaries import summarize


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

    summary: dict[str, Any]

    @cached_property
    def html(self) -> str:
        """The page, drawn when it is first asked for."""
        from suffice.reporting.page import render

        return render(self.summary)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the page to ``path``, which is complete or left as it was."""
        with replacing(path) as scratch:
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


def report(
    result: Any,
    X: Any = None,
    y: Any = None,
    *,
    groups: Any = None,
    image_shape: Sequence[int] | None = None,
) -> Report:
    """Make a page that opens with the finding, to show in a notebook or to save.

    Parameters
    ----------
    result : selector, explainer, Explanation, AuditResult or StabilityResult
        Estimators must be fitted.
    X : table, images or sentences, optional
        For a selector: the rows that it was fitted on, or new ones, to get held-out figures.
        For an explainer: new rows to explain. For an ``Explanation``: the rows that it explains.
    y : array of shape (n_rows,), optional
        The target of X. With it, an explainer is also audited on these rows, which takes about
        as long as a fit. A selector needs it only with ``rebuild="y"``.
    groups : array of shape (n_rows,), optional
        Each row's subject, which splits and intervals respect.
    image_shape : tuple, optional
        For a selector of pixels: (height, width) or (height, width, channels).

    Returns
    -------
    Report
        It has ``save(path)``, ``html`` and ``summary``, and ``suffice.plots`` can draw from it.

    Examples
    --------
    >>> import suffice
    >>> from sklearn.datasets import load_wine
    >>> X = load_wine().data
    >>> page = suffice.report(suffice.ColumnSelector(k=3).fit(X), X)
    >>> page.summary["explained"] > page.summary["random_explained"]
    True
    """
    return Report(summarize(result, X, y, groups, image_shape))
