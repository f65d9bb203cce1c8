"""Turn any result into its plain summary."""

from collections.abc import Sequence
from typing import Any

from suffice.data.errors import InputError
from suffice.reporting import select_summary, stability_summary
from suffice.selection.base import PanelSelector
from suffice.selection.stability_result import StabilityResult

Summary = dict[str, Any]

_KINDS = ("select", "stability", "explain", "audit")


def summarize(
    result: Any,
    X: Any = None,
    y: Any = None,
    groups: Any = None,
    image_shape: Sequence[int] | None = None,
) -> Summary:
    """Summarize ``result``. A summary passes through. See ``suffice.report``."""
    if isinstance(result, PanelSelector):
        if getattr(X, "ndim", 2) > 2:
            X, image_shape = X.reshape(len(X), -1), X.shape[1:]
        return select_summary.summarize(result, X, y, groups=groups, image_shape=image_shape)
    if image_shape is not None:
        raise InputError("image_shape is for selectors. An explainer knows its images' shape.")
    if isinstance(result, dict) and result.get("kind") in _KINDS:
        _refuse_rows(X, y, "summary")
        return result
    if isinstance(result, StabilityResult):
        _refuse_rows(X, y, "stability result")
        found = stability_summary.summarize(result)
        return {"kind": "stability", "finding": found["conclusions"][0], "stability": found}
    return _of_masks(result, X, y, groups)


def _of_masks(result: Any, X: Any, y: Any, groups: Any) -> Summary:
    # These import JAX, which a selector's report does without.
    from suffice.auditing.assessment import Assessment
    from suffice.auditing.result import AuditResult
    from suffice.explanation.explainer import Explainer
    from suffice.explanation.explanation import Explanation
    from suffice.reporting import audit_summary, explain_summary

    if X is None and y is not None:
        raise InputError("y was given without X. Pass the rows that it belongs to.")
    if isinstance(result, Explainer):
        return explain_summary.of_explainer(result, X, y, groups)
    if isinstance(result, Explanation):
        return explain_summary.of_explanation(result, X, y)
    if isinstance(result, Assessment):
        return explain_summary.of_assessment(result, X, y)
    if isinstance(result, AuditResult):
        _refuse_rows(X, y, "finished audit")
        return audit_summary.summarize(result)
    raise InputError(
        f"There is no report for a {type(result).__name__}. Give a fitted selector or explainer, "
        "or the result of explain, audit or stability."
    )


def _refuse_rows(X: Any, y: Any, what: str) -> None:
    if X is not None or y is not None:
        raise InputError(f"A {what} needs no X or y. Leave them out.")
