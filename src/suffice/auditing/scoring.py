"""Judge masks on held-out rows, one split at a time, and pool the splits into a result."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from suffice.auditing.leak import fit_detector, leak_by_row
from suffice.auditing.result import AuditResult, LeakVerdict
from suffice.data.splits import Split
from suffice.explanation.constraints import MaskConstraints
from suffice.explanation.dataset import Dataset
from suffice.explanation.evaluator.predictor import Predictor, fit_predictor, outputs
from suffice.explanation.evaluator.random_masks import masks_of_size
from suffice.explanation.fixed_subset import SubsetSearch
from suffice.explanation.scores import DecisionReport, scorer
from suffice.explanation.spaces.space import Masks
from suffice.support.arrays import Array
from suffice.support.errors import InputError
from suffice.support.intervals import Interval, bootstrap_intervals

# A leak is called when its interval lies above the first, and ruled out below the second.
_LEAST_LEAK, _MOST_UNSEEN_LEAK = 0.004, 0.03
# With few rows the detector also corrects the evaluator, which biases the leak by about this / n.
_SMALL_SAMPLE_BIAS = 10
_ROWS_TO_CALL, _ROWS_TO_CLEAR, _MINORITY_TO_CLEAR = 150, 400, 40


@dataclass(frozen=True)
class SplitAudit:
    """One split's test rows, their masks and leaks, and log probabilities under each mask set."""

    rows: NDArray[np.intp]
    masks: Masks
    leaks: NDArray[np.float64]
    predictions: dict[str, NDArray[np.float32]]
    fixed: Masks
    evaluator: Predictor


def audit_split(
    dataset: Dataset,
    split: Split,
    masks: Masks,
    seed: int,
    constraints: MaskConstraints | None = None,
) -> SplitAudit:
    """Train an evaluator and a detector on one side of a split, and score the other.

    The baselines keep to an explainer's ``constraints``, so that the comparison is fair.
    """
    rng = np.random.default_rng([seed, 1])  # Not the stream of an explainer with the same seed.
    train, validation = dataset.split(int(rng.integers(2**31)), split[0])
    setup, known = dataset.setup(train, validation), (masks[train], masks[validation])
    evaluator = fit_predictor(setup, rng, like=known, label="Training an evaluator")
    detector = fit_detector(setup, evaluator, known, rng)
    test, own = dataset.rows[split[1]], masks[split[1]]
    constraints = constraints or MaskConstraints.of(dataset.space.features)
    start, allowed = constraints.start(test.available), constraints.allowed(test.available)
    spent = float((known[0] @ constraints.costs).mean())
    budget = round(spent) if (constraints.costs % 1 == 0).all() else spent
    fixed = SubsetSearch(evaluator, setup.train, constraints).best(budget)
    sets = {
        "own": own,
        "full": start | allowed,
        "random": start | masks_of_size(rng, allowed, (own & allowed).sum(axis=1)),
        "fixed": test.available & fixed,
    }
    return SplitAudit(
        split[1],
        own,
        leak_by_row(evaluator, detector, test, own, dataset.units(split[1])),
        {name: outputs(evaluator, test.values, shown) for name, shown in sets.items()},
        fixed,
        evaluator,
    )


def pool_splits(
    dataset: Dataset, audits: Sequence[SplitAudit], seed: int, cannot_leak: bool = False
) -> AuditResult:
    """Pool the test rows of all splits."""
    scored = np.concatenate([audited.rows for audited in audits])
    rows, outcome, target = dataset.rows[scored], dataset.outcome, dataset.outcome.target
    if len(np.unique(rows.codes)) < 2:
        raise InputError(
            "The held-out rows all have the same target, so they cannot be scored. "
            "Give more rows, or split them another way."
        )
    logs = {
        name: np.concatenate([t.predictions[name] for t in audits])
        for name in audits[0].predictions
    }
    scorers = {name: scorer(outcome.estimates(values), rows.codes) for name, values in logs.items()}
    leaks = np.concatenate([each.leaks for each in audits])
    masks = np.concatenate([each.masks for each in audits])

    def figures(weights: Array) -> dict[str, float]:
        scores = {name: measure(weights) for name, measure in scorers.items()}
        leak = float(np.average(leaks, weights=weights))
        return scores | {"advantage": scores["own"] - scores["fixed"], "leak": leak}

    scores = figures(np.ones(len(rows)))
    units = dataset.units(scored)
    ranges = bootstrap_intervals(lambda weights: list(figures(weights).values()), units, seed)
    intervals = dict(zip(scores, ranges, strict=True))
    names, settings = dataset.space.features.names, dataset.settings
    minority = len(rows) - np.unique(rows.codes, return_counts=True)[1].max()
    return AuditResult(
        metric="r2" if outcome.is_regression else "auroc",
        score=scores["own"],
        score_interval=intervals["own"],
        full_score=scores["full"],
        full_interval=intervals["full"],
        random_score=scores["random"],
        random_interval=intervals["random"],
        fixed_score=scores["fixed"],
        fixed_interval=intervals["fixed"],
        fixed_features=[names[j] for j in np.flatnonzero(audits[0].fixed)],
        advantage_interval=intervals["advantage"],
        log_loss=float(-(rows.labels * logs["own"]).sum(axis=1).mean()),
        fixed_log_loss=float(-(rows.labels * logs["fixed"]).sum(axis=1).mean()),
        mean_features=float(masks.sum(axis=1).mean()),
        usage=dict(zip(names, masks.mean(axis=0).tolist(), strict=True)),
        leak=scores["leak"],
        leak_interval=intervals["leak"],
        verdict=leak_verdict(intervals["leak"], len(dataset.rows), len(rows), int(minority)),
        about=dataset.about,
        task=target.task,
        target=target.column.name,
        positive=None if outcome.is_regression else target.classes.tolist()[target.positive],
        rows=len(dataset.rows),
        scored_rows=len(rows),
        folds=len(audits),
        decisions=None
        if outcome.is_regression
        else DecisionReport.of(
            outcome, outcome.estimates(logs["own"]), rows, settings.decision_threshold
        ),
        **dataset.space.describe(),
        cannot_leak=cannot_leak,
        fixed_varies=any((each.fixed != audits[0].fixed).any() for each in audits),
    )


def leak_verdict(leak_interval: Interval, rows: int, scored: int, minority: int) -> LeakVerdict:
    """Give the verdict. ``minority`` counts the scored rows outside the commonest target value.

    A detector with few rows learns nothing and so gives a narrow interval around zero. Clearing
    masks therefore takes enough rows as well as a low interval.
    """
    low, high = leak_interval
    if low > _LEAST_LEAK + _SMALL_SAMPLE_BIAS / rows and scored >= _ROWS_TO_CALL:
        return "leak"
    enough = scored >= _ROWS_TO_CLEAR and minority >= _MINORITY_TO_CLEAR
    return "none_detected" if enough and high < _MOST_UNSEEN_LEAK else "inconclusive"
