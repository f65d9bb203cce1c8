"""Judge masks on held-out rows, one split at a time, and pool the splits into a result."""

import operator
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from suffice.auditing.leak import fit_detector, leak_by_row, moved_masks
from suffice.auditing.leaves import observe_nodes
from suffice.auditing.result import AuditResult, LeakVerdict
from suffice.auditing.rivals import adapted_to, rival_flowchart, rival_masks, rival_subset
from suffice.data.constraints import Constraints
from suffice.data.splits import Split
from suffice.explanation.confirmation import ModelOnWords
from suffice.explanation.constraints import MaskConstraints
from suffice.explanation.evaluator.predictor import Predictor, fit_predictor
from suffice.explanation.evaluator.setup import TrainingSetup
from suffice.explanation.evaluator.tree_blend import fit_tree_blend
from suffice.explanation.explainer import Explainer
from suffice.explanation.fixed_subset import SubsetSearch
from suffice.explanation.flowchart.estimator import Flowchart
from suffice.explanation.stepwise import StepwiseExplainer
from suffice.labelled.dataset import Dataset
from suffice.labelled.held_out import Fold, HeldOut
from suffice.labelled.scores import measure_of
from suffice.labelled.spaces.space import Masks
from suffice.labelled.spaces.text import TextSpace
from suffice.neural.inference import compiled_outputs
from suffice.support.arrays import Array, Flags, Index
from suffice.support.intervals import Interval, bootstrap_intervals, mean_interval, share_interval
from suffice.support.threads import side_by_side

# A leak is called when its interval lies above the first, and ruled out below the second.
_LEAST_LEAK, _MOST_UNSEEN_LEAK = 0.004, 0.03
# With few rows the detector also corrects the evaluator, which biases the leak by about this / n.
_SMALL_SAMPLE_BIAS = 10
_ROWS_TO_CALL, _ROWS_TO_CLEAR, _MINORITY_TO_CLEAR = 150, 400, 40


@dataclass(frozen=True)
class SplitAudit(Fold):
    """The masks and leaks of one split's held-out rows, and their estimates.

    ``estimates`` and ``log_losses`` have the evaluator's under "own", "full", "random" and
    "fixed" masks. With an explainer, ``estimates`` has its "prediction" too, and with a rival
    flow ``chart``, those of that "flowchart". ``costs`` has what each row spends under each set of
    masks, and is empty unless the explainer was given costs. With text and a model, ``keeps``
    marks the sentences whose decision it keeps on the "own" and on the "random" words.
    """

    masks: Masks
    leaks: Array
    log_losses: dict[str, Array]
    fixed: Masks
    evaluator: Predictor
    explainer: Explainer | None
    moved_masks: float | None
    chart: Flowchart | None
    costs: dict[str, Array]
    keeps: dict[str, Flags]


def audit_split(
    dataset: Dataset, split: Split, masks: Masks, seed: int, explainer: Explainer | None = None
) -> SplitAudit:
    """Train an evaluator and a detector on one side of a split, and score the other.

    ``masks`` are those of all rows. The constraints of their ``explainer`` bind the baselines too.
    """
    constraints = (
        explainer.constraints_
        if explainer
        else MaskConstraints.of(Constraints.read(dataset.space.features))
    )
    # An explainer reads the values of its own space, which are raw for a flow chart.
    as_given, dataset = dataset.rows[split[1]], dataset.for_networks()
    rng = np.random.default_rng([seed, 1])  # Not the stream of an explainer with the same seed.
    train, validation = dataset.split(int(rng.integers(2**31)), split[0])
    setup = TrainingSetup.of(dataset, (train, validation)).under(constraints)
    known = masks[train], masks[validation]
    test, own = dataset.rows[split[1]], masks[split[1]]
    start, allowed = constraints.start(test.available), constraints.allowed(test.available)
    spent = float(np.average(known[0] @ constraints.costs, weights=setup.train.weights))
    budget = round(spent) if (constraints.costs % 1 == 0).all() else spent
    # An explainer that took a fixed order is itself the best fixed subset that is known.
    is_fixed = bool(getattr(explainer, "fixed_order_", None)) and (own == own[0]).all()

    # The direct test replaces encoded words, which a model that confirms them cannot read.
    is_testable = explainer and not explainer._confirms
    moved = moved_masks(explainer, as_given, own, rng) if explainer and is_testable else None

    def networks() -> tuple[Predictor, Array]:
        evaluator = fit_predictor(setup, rng, like=known, label="Training an evaluator")
        if moved == 0:  # A mask that follows from the shown values adds nothing to them.
            return evaluator, np.zeros(len(test))
        detector = fit_detector(setup, evaluator, known, rng)
        return evaluator, leak_by_row(evaluator, detector, test, own, dataset.units(split[1]))

    def rivals() -> tuple[Masks | None, Flowchart | None]:
        if dataset.table_schema is None:
            return None, None
        fixed = own[0] if is_fixed else rival_subset(dataset, split[0], constraints, budget, seed)
        if isinstance(explainer, Flowchart):
            return fixed, None
        return fixed, rival_flowchart(dataset, split[0], constraints, spent, seed)

    jobs: list[Callable[[], Any]] = [networks, rivals]
    run = side_by_side if dataset.table_schema else map
    (evaluator, leaks), (fixed, chart) = run(operator.call, jobs)
    if fixed is None:
        fixed = SubsetSearch(evaluator, setup.train, constraints).best(budget)
    sets = {
        "own": own,
        "full": start | allowed,
        "random": rival_masks(own, test.available, constraints, rng),
        "fixed": test.available & fixed,
    }
    evaluators = dict.fromkeys(sets, evaluator)
    if dataset.table_schema is not None:
        evaluators["fixed"] = adapted_to(fixed, evaluator, setup, rng)
    logs = {
        name: compiled_outputs(evaluators[name], test.values, shown) for name, shown in sets.items()
    }
    estimates = {name: dataset.outcome.estimates(values) for name, values in logs.items()}
    guarantee = getattr(explainer, "guarantee_", None)
    classes = dataset.outcome.target.classes.tolist()
    same_classes = explainer and explainer.outcome_.target.classes.tolist() == classes
    if explainer and same_classes and guarantee and guarantee.full_model == "own":
        # "All features" must mean the one model with which the guarantee promises to agree.
        estimates["full"] = explainer._estimates_from(as_given.values, sets["full"])
    elif tree_blend := fit_tree_blend(setup, evaluator, seed):
        estimates["full"] = tree_blend.improve(estimates["full"], test.values, sets["full"])
    if explainer and same_classes:
        estimates["prediction"] = explainer._estimates_from(as_given.values, own)
        if explainer.model is not None and dataset.target_source == "model":
            referred = explainer._referred(own)
            estimates["prediction"][referred] = (
                test.codes if dataset.is_regression else test.labels
            )[referred]
        if explainer._confirms and (on_words := explainer._on_words(dataset.inputs(split[1]))):
            estimates["prediction"] = on_words.estimates(np.arange(len(own)), own)
        if is_fixed:
            estimates["fixed"] = estimates["prediction"]
    if chart is not None:
        estimates["flowchart"] = chart._estimates_from(test.values, test.available)
    costs = {}
    if explainer and explainer.costs is not None:
        bought = sets | ({"flowchart": chart._feature_masks(test.values)} if chart else {})
        costs = {name: shown @ constraints.costs for name, shown in bought.items()}
    return SplitAudit(
        threshold=dataset.threshold or (explainer.decision_threshold_ if explainer else None),
        masks=own,
        leaks=leaks,
        estimates=estimates,
        log_losses={name: -(test.labels * values).sum(axis=1) for name, values in logs.items()},
        fixed=fixed,
        evaluator=evaluator,
        explainer=explainer,
        moved_masks=moved,
        chart=chart,
        costs=costs,
        keeps=_decisions_kept(dataset, split[1], sets),
    )


def _decisions_kept(dataset: Dataset, rows: Index, sets: dict[str, Masks]) -> dict[str, Flags]:
    """Put the shown words of these rows, and as many random ones, to the user's classifier."""
    model, space = dataset.settings._explained_model, dataset.space
    if model is None or not isinstance(space, TextSpace) or dataset.is_regression:
        return {}
    on_words = ModelOnWords(model, dataset.inputs(rows), space, dataset.outcome, dataset.threshold)
    return {name: on_words.keeps_decision(sets[name]) for name in ("own", "random")}


def pool_splits(held: HeldOut[SplitAudit]) -> AuditResult:
    """Pool the held-out rows of all splits."""
    dataset, audits, first, rows = held.data, held.folds, held.folds[0], held.rows
    # Verdicts are about the predictions that the user gets. Those of a model that confirms words
    # agree with it by construction, so there the evaluator's count.
    is_scored = "prediction" in held.names and not (first.explainer and first.explainer._confirms)
    found = held.scores("prediction" if is_scored else "own")
    if not is_scored:
        found.pop("prediction", None)
    scores = {name: each.score for name, each in found.items()}
    intervals = {name: each.interval for name, each in found.items()}
    leaks, masks = held.pooled(lambda each: each.leaks), held.pooled(lambda each: each.masks)

    def log_loss(name: str) -> float:
        return held.mean(held.pooled(lambda each: each.log_losses[name]))

    (leak_interval,) = bootstrap_intervals(
        lambda times: [np.average(leaks, weights=times * rows.weights)], held.units, held.seed
    )
    names, usage = dataset.space.features.names, np.average(masks, axis=0, weights=rows.weights)
    minority = len(rows) - int(np.unique(rows.codes, return_counts=True)[1].max())
    shares = [each.moved_masks for each in audits if each.moved_masks is not None]
    moved = float(np.mean(shares)) if shares else None
    verdict = leak_verdict(leak_interval, len(dataset.rows), len(rows), minority)
    nodes, target = None, dataset.target
    if isinstance(first.explainer, Flowchart):
        nodes = observe_nodes(first.explainer, dataset.take(held.scored))
    return AuditResult(
        metric=measure_of(target).key,
        score=scores["own"],
        score_interval=intervals["own"],
        full_score=scores["full"],
        full_interval=intervals["full"],
        random_score=scores["random"],
        random_interval=intervals["random"],
        fixed_score=scores["fixed"],
        fixed_interval=intervals["fixed"],
        fixed_features=[names[j] for j in np.flatnonzero(first.fixed)],
        advantage_interval=found["fixed"].lead_interval,
        full_advantage_interval=found["full"].lead_interval,
        chance=held.chance(),
        log_loss=log_loss("own"),
        fixed_log_loss=log_loss("fixed"),
        mean_features=float(usage.sum()),
        usage=dict(zip(names, usage.tolist(), strict=True)),
        leak=held.mean(leaks),
        leak_interval=leak_interval,
        verdict="none_detected" if moved == 0 else verdict,
        about=dataset.target_source,
        task=target.task,
        target=target.column.name,
        horizon=getattr(target, "horizon", None),
        positive=target.class_of_interest(dataset.settings.positive),
        rows=len(dataset.rows),
        scored_rows=len(rows),
        folds=len(audits),
        protocol=held.protocol,
        decisions=held.decisions("own", dataset.threshold),
        **dataset.space.describe(),
        cannot_leak=isinstance(first.explainer, StepwiseExplainer),
        fixed_varies=any((each.fixed != first.fixed).any() for each in audits),
        prediction_score=scores.get("prediction"),
        prediction_interval=intervals.get("prediction"),
        moved_masks=moved,
        weighted=bool(np.ptp(rows.weights) > 0),
        flowchart_score=scores.get("flowchart"),
        flowchart_interval=intervals.get("flowchart"),
        flowchart_advantage_interval=found["flowchart"].lead_interval
        if "flowchart" in found
        else None,
        flowchart_leaves=first.chart.n_leaves_ if first.chart else None,
        node_figures=nodes,
        **_spending(held),
        **_keeping(held),
    )


def _keeping(held: HeldOut[SplitAudit]) -> dict[str, Any]:
    """Return the fields of an ``AuditResult`` that say how often a model keeps its decision."""
    if not held.folds[0].keeps:
        return {}
    own, random = held.pooled(lambda f: f.keeps["own"]), held.pooled(lambda f: f.keeps["random"])
    interval = share_interval(own, held.rows.weights, held.units)
    return {"kept": held.mean(own), "kept_interval": interval, "random_kept": held.mean(random)}


def _spending(held: HeldOut[SplitAudit]) -> dict[str, Any]:
    """Return the fields of an ``AuditResult`` that are about costs, if there are any."""
    spent = {
        name: np.concatenate([each.costs[name] for each in held.folds])
        for name in held.folds[0].costs
        if all(name in each.costs for each in held.folds)
    }
    if not spent:
        return {}
    return {"cost_interval": mean_interval(spent["own"], held.rows.weights, held.units)} | {
        "mean_cost" if name == "own" else f"{name}_cost": held.mean(costs)
        for name, costs in spent.items()
    }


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
