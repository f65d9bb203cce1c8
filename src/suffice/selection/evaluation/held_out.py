"""Judge a selector on rows that it has not seen, beside random panels and principal components.

The whole choice is repeated without each fold's held-out rows, so the figures carry no optimism
from having picked the columns that suit them.
"""

import operator
from collections.abc import Sequence
from dataclasses import fields, replace
from functools import reduce
from typing import Any

import numpy as np
from sklearn.base import clone

from suffice.data.splits import subject_codes
from suffice.selection.base import PanelSelector
from suffice.selection.column_selector import ColumnSelector
from suffice.selection.covariance.sketch import ImplicitCovariance
from suffice.selection.covariance.study import Study
from suffice.selection.evaluation.fold_scorer import FoldScorer, HeldRows
from suffice.selection.evaluation.folds import Folds
from suffice.selection.evaluation.random_panels import RandomPanels, affordable_trials, curve_sizes
from suffice.selection.evaluation.result import PanelEvaluation, PanelScores, Scores
from suffice.selection.evaluation.shares import Shares
from suffice.selection.inputs.sample import Sample
from suffice.selection.search.rules import Rules
from suffice.selection.search.span import Blocks
from suffice.selection.sizes import horizon, knee
from suffice.support.arrays import Array, Index
from suffice.support.errors import silenced
from suffice.support.progress import track

_EXAMPLES = 8
_MOST_FOR_CEILING = 1500
_DENSE_VALUES = 10_000_000
_NO_LIMITS = {"explained": None, "max_cost": None, "quotas": None, "swaps": False}


def fit_and_evaluate(
    selector: PanelSelector, folds: Folds, study: Study | None = None
) -> tuple[PanelEvaluation, bool]:
    """Fit ``selector`` on all rows, and judge it. Also say whether its size was suggested.

    A table that is too large for its covariance is fitted once, without the few held-out rows.
    """
    suggest = all(getattr(selector, name, None) is None for name in ("k", "explained", "max_cost"))
    once = False
    if study is None:
        assert folds.sample is not None
        if len(folds) == 1 and len(folds.splits[0].withheld) <= len(folds.sample) / 20:
            study = next(iter(folds)).study
            once = isinstance(study.covariance, ImplicitCovariance)
        study = study if once and study else Study.of(folds.sample, folds.seed)
    if suggest:
        selector.set_params(k=_suggest_size(selector, study, folds))
    selector._fit_study(study)
    return _evaluate(selector, study, folds, refit=not once), suggest


def evaluate(panel: PanelSelector, sample: Sample, seed: int, **splitting: Any) -> PanelEvaluation:
    """Judge a fitted panel on the very rows that it was fitted on, or on new ones."""
    folds, study = Folds.of(sample, seed, **splitting), Study.of(sample, seed)
    spread = np.sqrt(study.covariance.variance)
    same = np.abs(study.covariance.mean - panel.mean_) <= 1e-6 * spread + 1e-12 * abs(panel.mean_)
    if study.covariance.count == panel.n_samples_seen_ and same.all():
        return _evaluate(panel, study, folds, refit=True)
    groups = splitting.get("groups")
    units = np.arange(len(sample)) if groups is None else subject_codes(groups, len(sample))
    piece = units % (1 + len(sample) * sample.parts.width // _DENSE_VALUES)
    pieces = (np.flatnonzero(piece == number) for number in np.unique(piece))
    fits = [_direct_fit(panel, sample.take(rows), units[rows]) for rows in pieces]
    return replace(_evaluate(panel, study, folds, refit=False), direct=_summed(fits))


def _direct_fit(panel: PanelSelector, sample: Sample, units: Index) -> PanelScores:
    held = HeldRows(sample, units, panel.mean_, panel.targets_)
    return _fit(held, panel._residuals(held.rows), panel.ridge_.dims)[0]


def _evaluate(panel: PanelSelector, study: Study, folds: Folds, refit: bool) -> PanelEvaluation:
    size = len(getattr(panel, "reasons_", panel.order_))
    with silenced():
        blocks, rules = panel._freedom(study, size)
    random_panels = _draw_random_panels(panel, study, folds, blocks, rules)
    results, examples = [], None
    with track("Scoring held-out rows", len(folds)) as advance, silenced():
        for fold in folds:
            # Every fold weighs the targets alike, or a column that is all but constant in one
            # fold's training rows could outweigh the rest.
            scorer = FoldScorer(fold, panel.targets_)
            rival = _refitted(panel, fold.study, size) if refit else None
            order = _feature_order(
                _extended(rival or panel, fold.study, random_panels.sizes[-1]), blocks
            )
            results.append(_scores(panel, rival, order, scorer, blocks, random_panels))
            examples = examples or _examples(panel, scorer)
            advance(1)
    assert examples is not None
    ungrouped = len(blocks) == len(panel.schema_.usable)
    return PanelEvaluation(
        protocol=folds.protocol,
        size=size,
        components=_ranks(panel, blocks, _feature_order(panel, blocks))[-1],
        random_panels=random_panels,
        scores=_summed(results),
        examples=examples,
        had_choice=bool(len(rules.forced) < size < rules.allowed.sum()),
        evenly_weighted=ungrouped and panel.scale and getattr(panel, "rebuild", None) is None,
    )


def _draw_random_panels(
    panel: PanelSelector, study: Study, folds: Folds, blocks: Blocks, rules: Rules
) -> RandomPanels:
    large = isinstance(study.covariance, ImplicitCovariance)
    farthest = rules.size or 1
    if isinstance(panel, ColumnSelector) and not large:
        farthest = max(farthest, horizon(int(rules.allowed.sum()), study.covariance.count))
    random_panels = RandomPanels.plan(folds, blocks, rules, farthest, folds.seed, pooled=large)
    if panel.targets_.kind != "outside" or large or len(blocks.owner) > _MOST_FOR_CEILING:
        return random_panels
    return replace(random_panels, everything=blocks.dims(np.flatnonzero(rules.allowed)))


def _scores(
    panel: PanelSelector,
    rival: PanelSelector | None,
    order: Index,
    scorer: FoldScorer,
    blocks: Blocks,
    random_panels: RandomPanels,
) -> Scores:
    """Score ``rival``, which was chosen without these rows, or else the panel's own columns."""
    final, encoding = scorer.ridge(panel.ridge_.dims), panel.parts_.table
    residuals = scorer.rows - final.predict(scorer.rows[:, final.dims])
    owner = np.searchsorted(encoding.schema.usable, encoding.owner)
    columns = scorer.by_quantity(scorer.rows[:, : len(owner)], residuals[:, : len(owner)], owner)
    if rival is not None:
        residuals = rival._residuals(scorer.rows)
    fit, saved = _fit(scorer, residuals, (rival or panel).ridge_.dims)
    curve, ranks = _curve(scorer, blocks, order, random_panels.sizes), _ranks(panel, blocks, order)
    curve[random_panels.sizes.index(random_panels.size)] = saved
    random, own, random_curve = _random(scorer, blocks, random_panels)
    dims = random_panels.everything
    return Scores(
        fit=fit,
        curve=scorer.shares(curve),
        pca=scorer.shares(scorer.components([ranks[count - 1] for count in random_panels.sizes])),
        random=scorer.shares(random),
        random_unchosen=scorer.shares(random, own),
        random_curve=scorer.shares(random_curve),
        advantage=scorer.shares([saved - np.mean(random, axis=0)]),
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


def _fit(held: HeldRows, residuals: Array, dims: Index) -> tuple[PanelScores, Array]:
    left = held.targets.of(residuals)
    quantities = held.by_quantity(held.values, left, held.targets.owner)
    saved = held.saved(left)
    return PanelScores(
        held.shares([saved]), held.shares([saved], [held.own(dims)]), quantities
    ), saved


def _curve(scorer: FoldScorer, blocks: Blocks, order: Index, sizes: Sequence[int]) -> list[Array]:
    lengths = np.cumsum(blocks.widths[order])
    return scorer.prefixes(blocks.dims(order), [lengths[count - 1] for count in sizes])


def _random(
    scorer: FoldScorer, blocks: Blocks, random_panels: RandomPanels
) -> tuple[list[Array], list[Array], list[Array]]:
    if isinstance(scorer.covariance, ImplicitCovariance):
        scorer.covariance.rows(
            blocks.dims(np.unique(random_panels.orders))
        )  # One pass serves them all.
    size, saved, own, curves = random_panels.size, [], [], []
    for i, order in enumerate(random_panels.orders):
        sizes = random_panels.random_sizes if i < random_panels.curve_panels else [size]
        curve = _curve(scorer, blocks, order, sizes)
        saved.append(curve[sizes.index(size)])
        own.append(scorer.own(blocks.dims(order[:size])))
        curves += curve if i < random_panels.curve_panels else []
    return saved, own, curves


def _suggest_size(selector: PanelSelector, study: Study, folds: Folds) -> int:
    """Find the knee of the greedy search's held-out curve."""
    greedy = (
        selector if isinstance(selector, ColumnSelector) else ColumnSelector(scale=selector.scale)
    )
    constraints = greedy._constraints(study)
    rules, blocks = constraints.rules(), constraints.blocks
    farthest = max(horizon(int(rules.allowed.sum()), study.covariance.count), len(rules.forced))
    sizes = curve_sizes(farthest, affordable_trials(folds, blocks, farthest))
    curves, targets = [], study.targets(greedy.rebuild, greedy.scale)
    with track("Finding a size", len(folds)) as advance, silenced():
        for fold in folds:
            ranking = clone(greedy).set_params(k=farthest, **_NO_LIMITS)._fit_study(fold.study)
            scorer = FoldScorer(fold, targets)
            curves.append(
                scorer.shares(_curve(scorer, blocks, _feature_order(ranking, blocks), sizes))
            )
            advance(1)
    shares = np.nan_to_num(reduce(operator.add, curves).value)
    return rules.nearest_size(knee(np.array(sizes), shares))


def _refitted(panel: PanelSelector, study: Study, size: int) -> PanelSelector:
    rival = clone(panel).set_params(k=size)
    if isinstance(rival, ColumnSelector):
        rival.set_params(explained=None)
    return rival._fit_study(study)


def _extended(panel: PanelSelector, study: Study, farthest: int) -> PanelSelector:
    """Carry a panel on greedily, whatever its limits, so that the curve goes beyond it."""
    if not isinstance(panel, ColumnSelector) or len(panel.reasons_) >= farthest:
        return panel
    longer = clone(panel).set_params(k=farthest, include=panel.order_, **_NO_LIMITS)
    longer._fit_study(study)
    longer.order_ = np.concatenate([panel.order_, longer.order_[len(panel.order_) :]])
    return longer


def _feature_order(panel: PanelSelector, blocks: Blocks) -> Index:
    features = blocks.owner[np.searchsorted(panel.parts_.table.owner, panel.order_)]
    return np.array(list(dict.fromkeys(features.tolist())))


def _ranks(panel: PanelSelector, blocks: Blocks, order: Index) -> list[int]:
    """Count the dimensions of each prefix. A categorical column's indicators may sum to one."""
    encoding = panel.parts_.table
    columns, firsts = encoding.schema.columns, np.flatnonzero(encoding.level == 0)
    spare = firsts[[not columns[j].has_gaps for j in encoding.owner[firsts]]]
    lost = np.bincount(blocks.owner[spare], minlength=len(blocks))
    return np.cumsum(np.maximum(blocks.widths - lost, 1)[order]).tolist()


def _summed(results: Sequence[Any]) -> Any:
    """Add up, over folds, each ``Shares`` of a dataclass."""
    if results[0] is None:
        return None
    if isinstance(results[0], Shares):
        return reduce(operator.add, results)
    names = [field.name for field in fields(results[0])]
    return type(results[0])(*(_summed([getattr(r, name) for r in results]) for name in names))
