"""``evaluate``: fit an estimator, and judge it on rows that it did not see."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from suffice.support.errors import InputError, recording
from suffice.workflows.result import Evaluation


def evaluate(
    estimator: Any,
    X: Any,
    y: Any = None,
    groups: Any = None,
    time: Any = None,
    *,
    model_outputs: bool = False,
    row_names: Sequence[str] | None = None,
) -> Evaluation:
    """Fit a copy of a selector or an explainer, and judge it on rows that it did not see.

    This is what ``suffice select``, ``suffice rows`` and ``suffice explain`` do. An explainer is
    audited on a fifth of the rows, or by cross-validation if there are under 1,000.

    Parameters
    ----------
    estimator : selector, CoreRows or explainer
        It is not changed.
    X : table, images or sentences
        Whatever the estimator's ``fit`` takes.
    y : array of shape (n_rows,), optional
        The target, for an estimator that needs one.
    groups : array of shape (n_rows,), optional
        Each row's subject. The rows of one subject stay on one side of every split.
    time : array of shape (n_rows,), optional
        Each row's date or time. The latest rows are held out.
    model_outputs : bool, default=False
        For an explainer: whether y holds a model's outputs, and not labels.
    row_names : list of str, optional
        For an explainer: what the report calls each row, such as an image's file.

    Returns
    -------
    Evaluation
        ``model`` is the fitted copy, and ``summary`` the dict that ``--json`` prints.

    Examples
    --------
    >>> import suffice
    >>> from suffice.datasets import make_synthetic
    >>> X, y, _, _ = make_synthetic("S1", 1000, random_state=0)
    >>> result = suffice.evaluate(suffice.SequentialExplainer(budget=4, effort=0.1), X, y)
    >>> result.summary["scored_rows"], result.model.budget_
    (200, 4)
    """
    with recording() as notices:
        result = _of_explainer(estimator, X, y, groups, time, model_outputs, row_names)
    return replace(result, details=result.details | {"notices": notices})


def _of_explainer(
    explainer: Any, X: Any, y: Any, groups: Any, time: Any, model_outputs: bool, names: Any
) -> Evaluation:
    # These import JAX, which a selector does without.
    from suffice.auditing.assessment import assess
    from suffice.explanation.explainer import Explainer
    from suffice.reporting.explain.summary import of_assessment

    if not isinstance(explainer, Explainer):
        raise InputError(
            "evaluate takes one of suffice's selectors or explainers, such as "
            f"ColumnSelector(k=10), and not {explainer!r}."
        )
    found = assess(explainer, X, y, groups, time, model_outputs)
    return Evaluation(found.explainer, of_assessment(found, X, y, names), found.held_out)
