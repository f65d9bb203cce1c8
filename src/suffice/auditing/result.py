"""What an audit found, in figures and in words."""

from dataclasses import dataclass, field
from typing import Any, Literal

from suffice.auditing import words
from suffice.auditing.leaves import Observed
from suffice.labelled.decisions import DecisionReport
from suffice.support.display import Displayed
from suffice.support.intervals import Interval

LeakVerdict = Literal["leak", "none_detected", "inconclusive"]


@dataclass(frozen=True, repr=False)
class AuditResult(Displayed):
    """Held-out scores of some masks, their baselines and their leak. Print it for the verdict.

    Every score but ``prediction_score`` and ``flowchart_score`` comes from a fresh evaluator that
    cannot read a code. Intervals are 95%, over rows, subjects or periods.

    Attributes
    ----------
    metric : {"auroc", "r2"}
        AUROC is one class against the rest, averaged.
    score, full_score, random_score, fixed_score : float
        The scores of the masks, of all features, of random masks of the same cost, and of the
        best single subset of that size, ``fixed_features``. Each has its ``*_interval``.
    advantage_interval, full_advantage_interval : (float, float)
        Of ``prediction_score``, or else ``score``, less ``fixed_score`` or ``full_score``, paired
        by row.
    chance : float
        The score of a guess on the same rows. For a number, that is the training rows' mean.
    of_method : bool
        Whether the scores are those of refits on folds. ``mean_features``, ``usage`` and
        ``mean_cost`` are then still the kept explainer's, and ``folds_cost`` is the refits' cost.
    log_loss, fixed_log_loss : float
        The log loss of the masks and of that subset, in nats.
    mean_features : float
    usage : dict
        The share of rows that show each feature.
    leak, leak_interval
        What the choice of features says about the target beyond their values, in nats. The
        estimate errs low, and can be slightly below zero.
    verdict : {"leak", "none_detected", "inconclusive"}
    about : {"labels", "model"}
        Whether the target was the labels or a model's outputs.
    task, target, positive
        The task, the target's name, and the positive class: of two, or the one that was named.
    rows, scored_rows, folds : int
        The rows with a target, those that were scored, and the number of splits.
    protocol : str
        Which rows were scored, and what was kept together, in words.
    decisions : DecisionReport or None
        The evaluator's accuracy, calibration, sensitivity, specificity and predictive values.
    unit, columns, image
        What one feature is, the kind of each column of a table, and how images were cut.
    prediction_score, prediction_interval
        Given an explainer, the score of its own predictions, which are what its user gets.
    moved_masks : float or None
        Given an explainer, the share of masks that changed when the hidden values were replaced.
        If none did, the masks cannot leak, and ``leak`` is 0.
    weighted : bool
        Whether rows counted by ``sample_weight``.
    horizon : float or None
        For a time to an event, the time by which it is predicted.
    fixed_varies : bool
        Whether the folds chose different fixed subsets. ``fixed_features`` is then the first's.
    cannot_leak : bool
        Whether the masks came from an explainer that reads only the values already shown.
    flowchart_score, flowchart_interval, flowchart_leaves
        For a table, the score of a ``Flowchart`` with the masks' mean cost as its budget, and its
        leaves, in the first fold. They are None if the masks are a flow chart's.
    flowchart_advantage_interval : (float, float) or None
        Of ``prediction_score``, or else ``score``, less ``flowchart_score``, paired by row.
    node_figures : list or None
        Given a ``Flowchart``, the held-out ``rows`` at each of its ``nodes_``, their observed
        ``value``, and its ``interval``.
    mean_cost, cost_interval, full_cost, fixed_cost, random_cost, flowchart_cost
        Given an explainer with ``costs``, what a held-out row spends on average under the masks
        and under each baseline. Included features are free.
    kept, kept_interval, random_kept
        With text and a classifier as ``model``: the share of sentences whose decision it keeps
        when it reads only the shown words, in their order, and when it reads as many random ones.
    provenance : dict
        The version, the day, the call, the seed, and a hash of the data.
    """

    metric: str
    score: float
    score_interval: Interval
    full_score: float
    full_interval: Interval
    random_score: float
    random_interval: Interval
    fixed_score: float
    fixed_interval: Interval
    fixed_features: list[str]
    advantage_interval: Interval
    full_advantage_interval: Interval
    chance: float
    log_loss: float
    fixed_log_loss: float
    mean_features: float
    usage: dict[str, float]
    leak: float
    leak_interval: Interval
    verdict: LeakVerdict
    about: str
    task: str
    target: str
    positive: Any
    rows: int
    scored_rows: int
    folds: int
    decisions: DecisionReport | None
    protocol: str
    unit: str = "feature"
    columns: dict[str, str] = field(default_factory=dict)
    image: dict[str, Any] | None = None
    cannot_leak: bool = False
    fixed_varies: bool = False
    of_method: bool = False
    folds_cost: float | None = None
    prediction_score: float | None = None
    prediction_interval: Interval | None = None
    moved_masks: float | None = None
    weighted: bool = False
    horizon: float | None = None
    flowchart_score: float | None = None
    flowchart_interval: Interval | None = None
    flowchart_advantage_interval: Interval | None = None
    flowchart_leaves: int | None = None
    node_figures: list[Observed] | None = None
    mean_cost: float | None = None
    cost_interval: Interval | None = None
    full_cost: float | None = None
    fixed_cost: float | None = None
    random_cost: float | None = None
    flowchart_cost: float | None = None
    kept: float | None = None
    kept_interval: Interval | None = None
    random_kept: float | None = None
    provenance: dict[str, Any] | None = field(default=None, compare=False)
    _like: Any = field(default=None, compare=False)

    def score_in_words(self) -> str:
        """Say how the masks score, and whether they beat one fixed subset and a flow chart."""
        figures = vars(self)
        score = f"{words.score(figures)}."
        rivals = filter(None, [words.against_fixed(figures), words.against_flowchart(figures)])
        parts = [words.remedy(figures), score, *words.cautions(figures), *rivals]
        return " ".join(filter(None, parts))

    def verdict_in_words(self) -> str:
        """Say what the leak means."""
        return words.leak(vars(self))

    def __repr__(self) -> str:
        return f"{self.score_in_words()}\n{self.verdict_in_words()}"
