"""Audit the masks, attributions or fitted explainer of any tool."""

from dataclasses import fields, replace
from functools import partial
from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from suffice.auditing.result import AuditResult
from suffice.auditing.scoring import audit_split, pool_splits
from suffice.data.containers import empty_frame, in_memory
from suffice.data.splits import draw_seed
from suffice.explanation.explainer import Explainer
from suffice.explanation.explanation import Explanation
from suffice.explanation.given_masks import marked_held_out, open_masks, read_masks
from suffice.labelled.dataset import Dataset
from suffice.labelled.held_out import cross_predict
from suffice.labelled.rows import Examples
from suffice.labelled.settings import Settings
from suffice.labelled.spaces.space import Masks
from suffice.labelled.target_leakage import warn_of_restatements
from suffice.neural.backend import require_jax
from suffice.provenance.record import recorded
from suffice.support.arguments import Model, Seed
from suffice.support.errors import InputError, notify, unknown_name

FITTED_ROWS_FLATTER = (
    "Rows that it was fitted on flatter the score, and can show a leak that new rows lack."
)


@recorded()
def audit(
    X: Any,
    y: Any,
    masks: Any,
    *,
    top_k: int | None = None,
    model: Model | None = None,
    groups: Any = None,
    time: Any = None,
    id_column: str | None = None,
    sample_weight: Any = None,
    model_outputs: bool = False,
    all_rows: bool = False,
    random_state: Seed = 0,
    **settings: Any,
) -> AuditResult:
    """Score the features that ``masks`` shows, and measure what their choice gives away.

    Parameters
    ----------
    X : table, images or sentences
        Rows that the source of the masks was not fitted on.
    y : array of shape (n_rows,), or None
        The labels. With None, the target is the output of ``model``, or of the explainer's.
    masks : array, frame, path, explainer, Explanation or shap.Explanation
        Masks of 0 and 1, a fitted explainer, or attributions together with ``top_k``. Those of
        pixels, such as saliency maps, are summed into patches. Frames match X by column name, and
        by identifier or index where both have one. One-hot columns, named like ``colour_red``, are
        summed into their column.
    top_k : int, optional
        Show each row's features with the k largest attributions, by size.
    model : estimator or function, optional
        Audit against this fitted model's outputs, in place of y.
    groups, time : array of shape (n_rows,) or False, optional
        Each row's subject, which splits and intervals respect, and its time, to score the latest.
        By default they are looked for among the columns of X, and False turns that off.
    id_column : str, optional
        The column that matches masks to rows. An identifier that both have is found unasked.
    sample_weight : array of shape (n_rows,), optional
        How much each row counts, in training and in every figure.
    model_outputs : bool, default=False
        Whether y holds a model's outputs, and not labels.
    all_rows : bool, default=False
        Of the ``-o`` file of ``suffice explain``, also audit the rows that it was fitted on.
    random_state : int, optional
    **settings
        ``task``, ``positive``, ``decision_threshold``, ``horizon``, ``feature_groups``, ``ignore``,
        ``keep``, ``categorical``, ``missing``, ``text``, ``image_shape``, ``patch_size``,
        ``encoder``, ``network`` and ``effort``, as for ``SequentialExplainer``. A fitted explainer
        brings its own features.

    Returns
    -------
    AuditResult

    Notes
    -----
    **The verdict.** The first rule that applies gives the verdict.

    - ``none_detected``: you gave an explainer, and none of its masks changed when the hidden values
      were replaced.
    - ``leak``: the leak's interval lies above 0.004 + 10/n nats, for n rows, and at least 150 rows
      were scored.
    - ``none_detected``: the interval lies below 0.03 nats, and at least 400 rows were scored, 40 of
      them outside the commonest class.
    - ``inconclusive``: none of these. Give more rows.

    The first rule is a direct test, in which a row's hidden values are filled in from another row,
    2,000 times. ``moved_masks`` is the share of masks that change. If it is 0, so is the leak.

    With 10,000 rows or more, or with a time, ``suffice audit`` holds out 35% of the rows. Otherwise
    it scores every row by cross-validation.

    **The rivals.** The fixed subset of a table comes from a quick run of ``select --target``, whose
    full search may choose differently. That of images or text comes from a greedy search. Its cost
    is rounded if all costs are whole numbers. Only a table has a rival flow chart.

    Examples
    --------
    >>> from suffice.datasets import make_synthetic
    >>> X, y, masks, _ = make_synthetic("S1", 100, random_state=0)
    >>> audit(X, y, masks, effort=0.1).verdict
    'inconclusive'
    """
    require_jax()
    names = [field.name for field in fields(Settings)]
    for name in settings.keys() - set(names):
        raise unknown_name(name, names, "argument of audit")
    examples = Examples(X := in_memory(X), y, groups, sample_weight, time)
    if isinstance(masks, Explainer):
        check_is_fitted(masks)
        if top_k is not None:
            raise InputError("top_k is for attributions. An explainer has its own budget.")
        own = {name: getattr(masks, name) for name in ("positive", "network", "effort")}
        own |= {"task": masks.task_, "decision_threshold": masks.decision_threshold_}
        if masks.horizon is not None and y is not None and not model_outputs and model is None:
            own["horizon"] = masks.horizon
        settings = own | settings
        model = masks.model if model is None and y is None else model
        chosen = Settings(**settings, model=model)
        dataset = Dataset.as_given(examples, chosen, masks.space_, model_outputs)
        explainer, shown = masks, masks._masks_of(dataset)
    else:
        chosen = Settings(**_with_identifier(settings, id_column), model=model)
        dataset = Dataset.as_given(examples, chosen, None, model_outputs)
        given = masks.masks if isinstance(masks, Explanation) else open_masks(masks)
        shown = read_masks(given, X, dataset.space, top_k, id_column)
        if not all_rows:
            dataset = _held_out_only(dataset, marked_held_out(given, X, dataset.space, id_column))
        explainer, shown = None, shown[dataset.kept] & dataset.rows.available
    warn_of_restatements(dataset.restatements())
    seed = draw_seed(random_state)
    # Every row is scored, unless there are so many that a part gives narrow intervals.
    n_folds = 5 if len(dataset.rows) < 1500 else 3
    splits = dataset.evaluation_splits(seed, few_rows=10_000, n_folds=n_folds, share=0.35)
    audited = partial(audit_split, dataset, masks=shown, seed=seed, explainer=explainer)
    return replace(pool_splits(cross_predict(dataset, splits, audited, seed)), _like=empty_frame(X))


def _held_out_only(dataset: Dataset, held_out: Masks | None) -> Dataset:
    if held_out is None or held_out.all():
        return dataset
    rows = np.flatnonzero(held_out[dataset.kept])
    if len(rows) == 0:
        raise InputError(
            f"The explainer was fitted on all of these rows. {FITTED_ROWS_FLATTER} Give the -o "
            "file of suffice apply on new rows, or pass --all-rows (all_rows=True)."
        )
    notify(
        f"Audited the {len(rows):,} rows that are marked as held out. "
        "--all-rows (all_rows=) audits all."
    )
    return dataset.take(rows)


def _with_identifier(settings: dict[str, Any], id_column: str | None) -> dict[str, Any]:
    ignore = settings.get("ignore")
    listed = [] if ignore is None else [ignore] if isinstance(ignore, str | int) else list(ignore)
    return settings if id_column is None else {**settings, "ignore": [*listed, id_column]}
