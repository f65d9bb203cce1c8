"""Judge a selector on rows that it has not seen, beside random panels and principal components.

The whole choice is repeated without each fold's held-out rows, so the figures carry no optimism
from having picked the columns that suit them.
"""

import operator
from collections.abc import Sequence
from dataclasses import fields, replace
from functools import partial, reduce
from typing import Any

import numpy as np
from sklearn.base import clone

from suffice.data.containers import is_annotated
from suffice.data.matrices import as_matrix
from suffice.data.row_keys import RowKeys
from suffice.selection.base import PanelSelector
from suffice.selection.column_selector import (
    ColumnSelector,
    as_column_selector,
    fit_on_part,
    search_space,
)
from suffice.selection.covariance.sketch import ImplicitCovariance
from suffice.selection.covariance.training_set import TrainingSet
from suffice.selection.coverage import reliability
from suffice.selection.evaluation.fields.comparison import Comparison, Context
from suffice.selection.evaluation.fold_scorer import DecoderScorer, FoldScorer, few_panels
from suffice.selection.evaluation.folds import Folds, RandomPanels, affordable_panels, curve_sizes
from suffice.selection.evaluation.result import FoldScores, PanelEvaluation, Shares
from suffice.selection.inputs.sample import Sample
from suffice.selection.search.feasible_set import FeasibleSet
from suffice.selection.search.span import Blocks
from suffice.selection.solver import degrees_of_freedom, horizon, suggest_size
from suffice.support.arrays import Array, Index
from suffice.support.errors import notify, silenced
from suffice.support.progress import track

_EXAMPLES = 8
_MOST_FOR_CEILING = 1500
# A fit's cost is cubic in its dimensions. A curve that needs more than this ends at the panel.
_MOST_CURVE_DIMENSIONS = 600
_NO_LIMITS = {
    "explained": None,
    "max_cost": None,
    "quotas": None,
    "min_alpha": None,
    "swaps": False,
}


def fit_and_evaluate(
    selector: PanelSelector,
    X: Any,
    y: Any,
    batches: Any,
    keys: RowKeys,
    seed: int,
    context: Context,
) -> PanelEvaluation:
    """Fit ``selector`` on all rows, and judge it.

    A table that is too large for its covariance is fitted once, without the few held-out rows.
    """
    folds = Folds.of(selector._read(X, keys, y, batches).with_copies(), seed)
    sample = folds.sample
    assert sample is not None
    few_held = len(folds) == 1 and len(folds.holdouts[0].withheld) <= len(sample) / 20
    training = next(iter(folds)).training if few_held else None
    if training is not None and isinstance(training.covariance, ImplicitCovariance):
        evaluation = fit_in_folds(selector, training, folds, context, refit=False)
    else:
        evaluation = fit_in_folds(selector, TrainingSet.of(sample, seed), folds, context)
    return replace(evaluation, n_rows=len(sample), detection=_detection(selector, X, sample))


def fit_and_test(
    selector: PanelSelector,
    X: Any,
    y: Any,
    keys: RowKeys,
    test: Sequence[Any],
    seed: int,
    context: Context,
) -> PanelEvaluation:
    """Fit ``selector`` on X, and judge it on ``test``: rows, then their y, groups and time."""
    sample = selector._read(X, keys, y, None).with_copies()
    training = TrainingSet.of(sample, seed)
    selector._fit_measured(training)._checked(training)
    new, labels, groups, time = (*test, None, None, None)[:4]
    keys.check_apart(new_keys := keys.of_new_rows(new, groups, time))
    rows = Sample.read_like(sample.encodings, new, labels).keyed(new_keys)
    folds = Folds.given(training, rows, seed)
    evaluation = _evaluate(selector, training, folds, context, refit=False)
    return replace(evaluation, n_rows=len(sample), detection=_detection(selector, X, sample))


def fit_in_folds(
    selector: PanelSelector,
    training: TrainingSet,
    folds: Folds,
    context: Context,
    refit: bool = True,
) -> PanelEvaluation:
    """Fit ``selector``, and judge it in the folds. With no size, it takes their curve's knee."""
    search = as_column_selector(selector)
    if suggested := search._needs_size():
        constraints = search._constraints(training)
        curve = partial(_held_out_curve, search, training, folds, constraints.blocks)
        selector.k = suggest_size(constraints.feasible(), training.covariance.count, curve)
    selector._fit_measured(training)._checked(training)
    evaluation = _evaluate(selector, training, folds, context, refit)
    return replace(evaluation, size_was_suggested=suggested)


def evaluate_fitted(
    panel: PanelSelector, X: Any, y: Any, batches: Any, keys: RowKeys, seed: int
) -> PanelEvaluation:
    """Repeat a fitted panel's choice within X, any of whose rows it may have been fitted on."""
    if batches is None and panel.parts_.batch is not None:
        notify("The panel was fitted within batches. Pass batches= for figures within them too.")
    context = Context(genes=is_annotated(X))
    sample = Sample.read_like(panel.parts_, X := panel._expression(X), y, batches)
    sample = sample.checked().keyed(keys).with_copies()
    folds, training = Folds.of(sample, seed), TrainingSet.of(sample, seed)
    with silenced():
        direct = panel._score_sample(sample)
    return replace(
        _evaluate(panel, training, folds, context, refit=True),
        n_rows=len(sample),
        direct=direct,
        detection=_detection(panel, X, sample),
    )


def _detection(panel: PanelSelector, X: Any, sample: Sample) -> Array | None:
    matters = as_matrix(X) is not None or as_column_selector(panel).min_detection is not None
    return sample.detection_rates() if matters else None


def _evaluate(
    panel: PanelSelector, training: TrainingSet, folds: Folds, context: Context, refit: bool
) -> PanelEvaluation:
    size, results, examples = len(panel.reasons_), [], None
    with silenced():
        blocks, feasible = search_space(panel, training)
    random_panels = _draw_random_panels(panel, training, folds, blocks, feasible)
    timed = folds.timed or (
        training.sample is not None and training.sample.dependence.time is not None
    )
    sites = context.sites or timed or reliability(training) is not None
    comparison = Comparison(panel, training, blocks, feasible, replace(context, sites=sites))
    with track("Scoring held-out rows", len(folds)) as advance, silenced():
        for fold in folds:
            # Every fold weighs the targets alike, or a column that is all but constant in one
            # fold's training rows could outweigh the rest.
            scorer = (
                DecoderScorer(fold, panel, blocks)
                if panel._has_own_decoder
                else FoldScorer(fold, panel.targets_, blocks)
            )
            refitted = _refitted(panel, fold.training) if refit else None
            longer = _extended(refitted or panel, fold.training, random_panels.sizes[-1])
            order = _feature_order(longer, blocks)
            results.append(_scores(panel, refitted, order, scorer, random_panels))
            comparison.add(fold.training, scorer, refitted or panel, order)
            examples = examples or _examples(panel, scorer)
            advance(1)
    assert examples is not None
    ungrouped = len(blocks) == len(panel.schema_.usable)
    return PanelEvaluation(
        protocol=folds.protocol,
        n_rows=training.covariance.count,
        size=size,
        components=_prefix_ranks(panel, blocks, _feature_order(panel, blocks))[-1],
        random_panels=random_panels,
        scores=_summed(results),
        examples=examples,
        field=comparison.scores,
        coverage=training.coverage() if np.min(training.covariance.coverage) < 1 else None,
        timed=folds.timed,
        refitted=refit,
        had_choice=bool(len(feasible.forced) < size < feasible.allowed.sum())
        and not panel.targets_.lie_within(panel.ridge_.dims),
        evenly_weighted=ungrouped
        and panel._weighs_equally(panel.schema_)
        and as_column_selector(panel).rebuild is None,
        detection=training.detection,
    )


def _draw_random_panels(
    panel: PanelSelector, training: TrainingSet, folds: Folds, blocks: Blocks, feasible: FeasibleSet
) -> RandomPanels:
    large = isinstance(training.covariance, ImplicitCovariance)
    farthest = feasible.size or 1
    end = horizon(feasible, training.covariance.count)
    affordable = not large and end * blocks.widths.mean() <= _MOST_CURVE_DIMENSIONS
    if isinstance(panel, ColumnSelector) and affordable:
        farthest = max(farthest, end)
    random_panels = RandomPanels.plan(folds, blocks, feasible, farthest, pooled=large)
    if panel._has_own_decoder:
        return few_panels(random_panels)
    if panel.targets_.kind != "outside" or large or len(blocks.owner) > _MOST_FOR_CEILING:
        return random_panels
    return replace(random_panels, everything=blocks.dims(np.flatnonzero(feasible.allowed)))


def _scores(
    panel: PanelSelector,
    refitted: PanelSelector | None,
    order: Index,
    scorer: FoldScorer,
    random_panels: RandomPanels,
) -> FoldScores:
    """Score ``refitted``, which was chosen without these rows, or else the panel's own columns."""
    final, encoding = scorer.ridge(panel.ridge_.dims), panel.parts_.table
    residuals = scorer.rows - final.predict(scorer.rows[:, final.dims])
    owner = np.searchsorted(encoding.schema.usable, encoding.owner)
    columns = scorer.by_quantity(scorer.rows[:, : len(owner)], residuals[:, : len(owner)], owner)
    if refitted is not None:
        residuals = refitted._residuals(scorer.rows)
    fit, saved = scorer.panel_scores(residuals, (refitted or panel).ridge_.dims)
    curve, ranks = (
        scorer.curve(order, random_panels.sizes),
        _prefix_ranks(panel, scorer.blocks, order),
    )
    sizes = random_panels.sizes[: random_panels.sizes.index(random_panels.size) + 1]
    listed = _feature_order(panel, scorer.blocks)
    same = np.array_equal(listed, order[: len(listed)])
    prefixes = scorer.shares(curve[: len(sizes)] if same else scorer.curve(listed, sizes))
    curve[len(sizes) - 1] = saved
    random, own, random_curve = scorer.random(random_panels)
    dims, pca, ridge = random_panels.everything, None, (refitted or panel).ridge_
    still = scorer.saved_by_last_readings(ridge if refitted else final)
    # PCA of scores or of outside values is no useful ceiling, as it needs the values themselves.
    if panel.targets_.kind == "columns":
        pca = scorer.shares(scorer.components([ranks[count - 1] for count in random_panels.sizes]))
    return FoldScores(
        fit=fit,
        curve=scorer.shares(curve),
        pca=pca,
        random=scorer.shares(random),
        random_unchosen=scorer.shares(random, own),
        random_curve=scorer.shares(random_curve),
        advantage=scorer.shares([saved - np.mean(random, axis=0)]),
        still=None if still is None else scorer.shares([still], [scorer.own(ridge.dims)]),
        over_still=None if still is None else scorer.shares([saved - still]),
        prefixes=prefixes,
        columns=columns,
        everything=None if dims is None else scorer.shares(scorer.prefixes(dims, [len(dims)])),
    )


def _examples(panel: PanelSelector, scorer: FoldScorer) -> tuple[Array, Array]:
    ridge, encoding = scorer.ridge(panel.ridge_.dims), panel.parts_.table
    shown = scorer.rows[np.unique(np.linspace(0, len(scorer.rows) - 1, _EXAMPLES).astype(int))]
    original, rebuilt = (
        encoding.collapse((rows + scorer.covariance.mean)[:, : len(encoding)])
        for rows in (shown, ridge.predict(shown[:, ridge.dims]))
    )
    return original, rebuilt


def _held_out_curve(
    search: ColumnSelector, training: TrainingSet, folds: Folds, blocks: Blocks, farthest: int
) -> tuple[Index, Array]:
    """Return some sizes, and what the greedy panel of each rebuilds of the held-out rows."""
    sizes = curve_sizes(farthest, affordable_panels(folds, blocks, farthest))
    curves, targets = [], search._targets(training)
    with track("Finding a size", len(folds)) as advance, silenced():
        for fold in folds:
            greedy = fit_on_part(clone(search).set_params(k=farthest, **_NO_LIMITS), fold.training)
            scorer = FoldScorer(fold, targets, blocks)
            curves.append(scorer.shares(scorer.curve(_feature_order(greedy, blocks), sizes)))
            advance(1)
    return np.array(sizes), np.nan_to_num(_summed(curves).value)


def _refitted(panel: PanelSelector, training: TrainingSet) -> PanelSelector:
    copy = clone(panel).set_params(k=len(panel.reasons_))
    if isinstance(copy, ColumnSelector):
        copy.set_params(explained=None)
    return fit_on_part(copy, training)


def _extended(panel: PanelSelector, training: TrainingSet, farthest: int) -> PanelSelector:
    """Extend a panel greedily, whatever its limits, so that the curve goes beyond it."""
    if not isinstance(panel, ColumnSelector) or len(panel.reasons_) >= farthest:
        return panel
    longer = clone(panel).set_params(
        k=farthest, include=[panel.schema_.names[j] for j in panel.order_], **_NO_LIMITS
    )
    fit_on_part(longer, training)
    longer.order_ = np.concatenate([panel.order_, longer.order_[len(panel.order_) :]])
    return longer


def _feature_order(panel: PanelSelector, blocks: Blocks) -> Index:
    features = blocks.owner[np.searchsorted(panel.parts_.table.owner, panel.order_)]
    return np.array(list(dict.fromkeys(features.tolist())))


def _prefix_ranks(panel: PanelSelector, blocks: Blocks, order: Index) -> list[int]:
    """Count the independent dimensions of each prefix."""
    return np.cumsum(degrees_of_freedom(panel.parts_.table, blocks)[order]).tolist()


def _summed(results: Sequence[Any]) -> Any:
    """Add up, over folds, each ``Shares`` of a dataclass."""
    if results[0] is None:
        return None
    if isinstance(results[0], Shares):
        return reduce(operator.add, results)
    names = [field.name for field in fields(results[0])]
    return type(results[0])(*(_summed([getattr(r, name) for r in results]) for name in names))
