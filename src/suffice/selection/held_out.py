"""Judge a selector on rows that it has not seen, beside random panels and principal components.

The whole choice is repeated without each fold's held-out rows, so the figures carry no optimism
from having picked the columns that suit them.
"""

import operator
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import fields, replace
from functools import reduce
from typing import Any

import numpy as np
from sklearn.base import clone

from suffice.data.errors import Notice
from suffice.data.progress import track
from suffice.data.splits import subject_codes
from suffice.selection.base import PanelSelector
from suffice.selection.column_selector import ColumnSelector
from suffice.selection.company import Company, affordable_trials, curve_sizes
from suffice.selection.evaluation import Evaluation, Fit, Scores
from suffice.selection.folds import Folds
from suffice.selection.moments import Array, Index
from suffice.selection.rules import Rules
from suffice.selection.sample import Sample
from suffice.selection.shares import Shares
from suffice.selection.sizes import horizon, knee
from suffice.selection.sketch import ImplicitCovariance
from suffice.selection.span import Blocks
from suffice.selection.study import Study
from suffice.selection.trials import HeldRows, Trial

_EXAMPLES = 8
_MOST_FOR_CEILING = 1500
_DENSE_VALUES = 10_000_000
_NO_LIMITS = {"explained": None, "max_cost": None, "quotas": None, "swaps": False}


def fit_and_evaluate(
    selector: PanelSelector, folds: Folds, study: Study | None = None
) -> tuple[Evaluation, bool]:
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


def evaluate(panel: PanelSelector, sample: Sample, seed: int, **splitting: Any) -> Evaluation:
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


def _direct_fit(panel: PanelSelector, sample: Sample, units: Index) -> Fit:
    held = HeldRows(sample, units, panel.mean_, panel.targets_)
    return _fit(held, panel._residuals(held.rows), panel.ridge_.dims)[0]


def _evaluate(panel: PanelSelector, study: Study, folds: Folds, refit: bool) -> Evaluation:
    size = len(getattr(panel, "reasons_", panel.order_))
    with _quiet():
        blocks, rules = panel._freedom(study, size)
    company = _company(panel, study, folds, blocks, rules)
    results, examples = [], None
    with track("Scoring held-out rows", len(folds)) as advance, _quiet():
        for fold in folds:
            # Every fold weighs the targets alike, or a column that is all but constant in one
            # fold's training rows could outweigh the rest.
            trial = Trial(fold, panel.targets_)
            rival = _refitted(panel, fold.study, size) if refit else None
            order = _feature_order(_extended(rival or panel, fold.study, company.sizes[-1]), blocks)
            results.append(_scores(panel, rival, order, trial, blocks, company))
            examples = examples or _examples(panel, trial)
            advance(1)
    assert examples is not None
    ungrouped = len(blocks) == len(panel.schema_.usable)
    return Evaluation(
        protocol=folds.protocol,
        size=size,
        components=_ranks(panel, blocks, _feature_order(panel, blocks))[-1],
        company=company,
        scores=_summed(results),
        examples=examples,
        had_choice=bool(len(rules.forced) < size < rules.allowed.sum()),
        evenly_weighted=ungrouped and panel.scale and getattr(panel, "rebuild", None) is None,
    )


def _company(
    panel: PanelSelector, study: Study, folds: Folds, blocks: Blocks, rules: Rules
) -> Company:
    large = isinstance(study.covariance, ImplicitCovariance)
    farthest = rules.size or 1
    if isinstance(panel, ColumnSelector) and not large:
        farthest = max(farthest, horizon(int(rules.allowed.sum()), study.covariance.count))
    company = Company.plan(folds, blocks, rules, farthest, folds.seed, pooled=large)
    if panel.targets_.kind != "outside" or large or len(blocks.owner) > _MOST_FOR_CEILING:
        return company
    return replace(company, everything=blocks.dims(np.flatnonzero(rules.allowed)))


def _scores(
    panel: PanelSelector,
    rival: PanelSelector | None,
    order: Index,
    trial: Trial,
    blocks: Blocks,
    company: Company,
) -> Scores:
    """Score ``rival``, which was chosen without these rows, or else the panel's own columns."""
    final, layout = trial.ridge(panel.ridge_.dims), panel.parts_.table
    residuals = trial.rows - final.predict(trial.rows[:, final.dims])
    owner = np.searchsorted(layout.schema.usable, layout.owner)
    columns = trial.by_quantity(trial.rows[:, : len(owner)], residuals[:, : len(owner)], owner)
    if rival is not None:
        residuals = rival._residuals(trial.rows)
    fit, saved = _fit(trial, residuals, (rival or panel).ridge_.dims)
    curve, ranks = _curve(trial, blocks, order, company.sizes), _ranks(panel, blocks, order)
    curve[company.sizes.index(company.size)] = saved
    random, own, random_curve = _random(trial, blocks, company)
    dims = company.everything
    return Scores(
        fit=fit,
        curve=trial.shares(curve),
        pca=trial.shares(trial.components([ranks[count - 1] for count in company.sizes])),
        random=trial.shares(random),
        random_unchosen=trial.shares(random, own),
        random_curve=trial.shares(random_curve),
        advantage=trial.shares([saved - np.mean(random, axis=0)]),
        columns=columns,
        everything=None if dims is None else trial.shares(trial.prefixes(dims, [len(dims)])),
    )


def _examples(panel: PanelSelector, trial: Trial) -> tuple[Array, Array]:
    ridge, layout = trial.ridge(panel.ridge_.dims), panel.parts_.table
    shown = trial.rows[np.unique(np.linspace(0, len(trial.rows) - 1, _EXAMPLES).astype(int))]
    original, rebuilt = (
        layout.collapse((rows + trial.covariance.mean)[:, : len(layout)])
        for rows in (shown, ridge.predict(shown[:, ridge.dims]))
    )
    return original, rebuilt


def _fit(held: HeldRows, residuals: Array, dims: Index) -> tuple[Fit, Array]:
    left = held.targets.of(residuals)
    quantities = held.by_quantity(held.values, left, held.targets.owner)
    saved = held.saved(left)
    return Fit(held.shares([saved]), held.shares([saved], [held.own(dims)]), quantities), saved


def _curve(trial: Trial, blocks: Blocks, order: Index, sizes: Sequence[int]) -> list[Array]:
    lengths = np.cumsum(blocks.widths[order])
    return trial.prefixes(blocks.dims(order), [lengths[count - 1] for count in sizes])


def _random(
    trial: Trial, blocks: Blocks, company: Company
) -> tuple[list[Array], list[Array], list[Array]]:
    if isinstance(trial.covariance, ImplicitCovariance):
        trial.covariance.rows(blocks.dims(np.unique(company.orders)))  # One pass serves them all.
    size, saved, own, curves = company.size, [], [], []
    for i, order in enumerate(company.orders):
        sizes = company.random_sizes if i < company.curve_panels else [size]
        curve = _curve(trial, blocks, order, sizes)
        saved.append(curve[sizes.index(size)])
        own.append(trial.own(blocks.dims(order[:size])))
        curves += curve if i < company.curve_panels else []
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
    with track("Finding a size", len(folds)) as advance, _quiet():
        for fold in folds:
            ranking = clone(greedy).set_params(k=farthest, **_NO_LIMITS)._fit_study(fold.study)
            trial = Trial(fold, targets)
            curves.append(
                trial.shares(_curve(trial, blocks, _feature_order(ranking, blocks), sizes))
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
    layout = panel.parts_.table
    columns, firsts = layout.schema.columns, np.flatnonzero(layout.level == 0)
    spare = firsts[[not columns[j].has_gaps for j in layout.owner[firsts]]]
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


@contextmanager
def _quiet() -> Iterator[None]:
    """The real fit has said all that there is to say about these rows."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", Notice)
        yield
