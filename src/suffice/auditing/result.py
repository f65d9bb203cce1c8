"""What an audit found, in figures and in words."""

from dataclasses import dataclass
from typing import Any, Literal

from suffice.explanation.scores import DecisionReport

Interval = tuple[float, float]
Verdict = Literal["leak", "none_detected", "inconclusive"]


@dataclass(frozen=True, repr=False)
class AuditResult:
    """Held-out scores of some masks, their baselines and their leak. Print it for the verdict.

    Every score comes from a fresh evaluator that cannot read a code. Intervals are 95%, over
    rows or, with ``groups``, over subjects.

    Attributes
    ----------
    metric : {"auroc", "r2"}
        AUROC is one class against the rest, averaged.
    score, full_score, random_score, fixed_score : float
        The scores of the masks, of all features, of random masks of the same sizes, and of the
        best single subset of that size, ``fixed_features``. Each has its ``*_interval``.
    advantage_interval : (float, float)
        Of ``score - fixed_score``, paired by row.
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
        The task, the target's name, and a classification's positive class.
    rows, scored_rows, folds : int
        The rows with a target, those that were scored, and the number of splits.
    decisions : DecisionReport or None
        The evaluator's accuracy, calibration, sensitivity and specificity.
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
    log_loss: float
    fixed_log_loss: float
    mean_features: float
    usage: dict[str, float]
    leak: float
    leak_interval: Interval
    verdict: Verdict
    about: str
    task: str
    target: str
    positive: Any
    rows: int
    scored_rows: int
    folds: int
    decisions: DecisionReport | None

    @property
    def metric_name(self) -> str:
        """The metric as people write it."""
        return "AUROC" if self.metric == "auroc" else "R²"

    def score_in_words(self) -> str:
        """Say how the masks score, and whether they beat one fixed subset."""
        text = (
            f"A mean of {self.mean_features:.1f} features a row predicts {self._subject} with "
            f"{self.metric_name} {self.score:.3f}, where all features give {self.full_score:.3f}. "
        )
        low, high = self.advantage_interval
        if not self.full_interval[0] > (0.5 if self.metric == "auroc" else 0):
            return (
                text + "Even all features do no better than chance, so there is little to explain."
            )
        relation = "better than" if low > 0 else "worse than" if high < 0 else "no better than"
        return (
            text + f"That is {relation} showing every row the same {len(self.fixed_features)} "
            f"({self.fixed_score:.3f})."
        )

    def verdict_in_words(self) -> str:
        """Say what the leak means."""
        low, high = (round(bound, 3) + 0.0 for bound in self.leak_interval)
        size = f"{round(self.leak, 3) + 0.0:.3f} nats, 95% interval {low:.3f} to {high:.3f}"
        if self.verdict == "leak":
            return (
                f"Leak: the choice of features gives away {self._subject}, beyond what their "
                f"values say ({size}). A reader of the values alone misses part of the grounds."
            )
        if self.verdict == "none_detected" and low > 0:
            return (
                f"No leak detected: what the choice of features adds about {self._subject} is too "
                f"small to tell from the meter's own error ({size})."
            )
        if self.verdict == "none_detected":
            return (
                f"No leak detected: the choice of features adds nothing measurable about "
                f"{self._subject} to their values ({size})."
            )
        return (
            f"Inconclusive: {self.scored_rows:,} held-out rows are too few to tell whether the "
            f"choice of features gives away {self._subject} ({size})."
        )

    @property
    def _subject(self) -> str:
        return "the labels" if self.about == "labels" else "the model's outputs"

    def __repr__(self) -> str:
        return f"{self.score_in_words()}\n{self.verdict_in_words()}"
