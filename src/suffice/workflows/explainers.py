"""Fit and judge explainers, and summarize what they and the audit return."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from suffice.auditing.assessment import assess
from suffice.auditing.audit import audit
from suffice.auditing.result import AuditResult
from suffice.data.containers import in_memory
from suffice.explanation.explainer import Explainer
from suffice.explanation.explanation import Explanation
from suffice.neural.backend import require_jax
from suffice.reporting.explain import summary
from suffice.reporting.summary import Summary
from suffice.supervised.labelled import Examples, read_test
from suffice.supervised.subgroups.grouping import read_by
from suffice.support.errors import InputError
from suffice.workflows.result import Evaluation


def evaluate_explainer(
    explainer: Any,
    X: Any,
    y: Any,
    groups: Any,
    time: Any,
    *,
    test: Sequence[Any] | None,
    by: Any,
    sample_weight: Any,
    model_outputs: bool,
    row_names: Sequence[str] | None,
) -> Evaluation:
    """Fit a copy of an explainer, and audit it. See ``suffice.evaluate``."""
    if not isinstance(explainer, Explainer):
        raise InputError(
            "evaluate takes one of suffice's selectors or explainers, such as "
            f"ColumnSelector(k=10), and not {explainer!r}."
        )
    require_jax()
    X, y = in_memory(X), in_memory(y)
    given, scored = Examples(X, y, groups, sample_weight, time), read_test(test)
    columns = read_by(by, explainer, given, scored)
    found = assess(explainer, given, scored, model_outputs, columns)
    details = summary.of_assessment(found, X if scored is None else scored.X, row_names)
    if scored is None:
        return Evaluation(found.explainer, details, found.held_out)
    details["protocol"] = f"{len(found.held_out):,} test rows"
    return Evaluation(found.explainer, details, np.array([], dtype=np.intp))


def summarize_masks(result: Any, X: Any, y: Any, groups: Any, time: Any) -> Summary:
    """Summarize an explainer, with an audit if there is a y, or a result. See ``report``."""
    if X is None and y is not None:
        raise InputError("y was given without X. Pass the rows that it belongs to.")
    X, y = in_memory(X), in_memory(y)
    if isinstance(result, Explainer):
        how = {"groups": groups, "time": time, "random_state": result.random_state}
        audited = None if y is None else audit(X, y, result, **how)
        return summary.of_explainer(result, X, y, audited, groups, time)
    if isinstance(result, Explanation):
        return summary.of_explanation(result, X, y)
    if not isinstance(result, AuditResult):
        raise InputError(
            f"There is no report for a {type(result).__name__}. Give a fitted selector or "
            "explainer, or the result of evaluate, explain, audit or stability."
        )
    if X is not None:
        raise InputError("A finished audit needs no X or y. Leave them out.")
    return summary.of_audit(result)
