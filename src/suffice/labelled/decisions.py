"""How good a classifier's decisions and risks are."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from suffice.labelled.rows import Rows
from suffice.labelled.target import Target
from suffice.support.arrays import Index
from suffice.support.display import Displayed
from suffice.support.intervals import Interval, share_interval

# A class is rare if it has less than this part of an equal share of the rows.
_RARE = 0.25


@dataclass(frozen=True, repr=False)
class DecisionReport(Displayed):
    """How good a classifier's decisions and risks are, for the ``positive`` class.

    ``ppv`` and ``npv`` are the predictive values: the share of the decisions for that class that
    are right, and the same for the decisions against it. Each ``*_interval`` is 95%, and allows
    for weights and subjects. A share of no rows is NaN.

    ``calibration`` has a (mean risk, observed rate, rows) triple for each tenth of the risks, and
    ``calibration_error`` is the mean distance between the first two. ``recall`` maps each class
    to the share of its rows that were decided so; against a model, that is the agreement.
    If a class is ``rare``, ``average_precision`` is that of its risks, and ``rare_share`` the
    share of the rows that it has, which is what a guess would score.
    """

    positive: Any
    threshold: float | None
    accuracy: float
    sensitivity: float
    specificity: float
    calibration_error: float
    calibration: list[tuple[float, float, int]]
    recall: dict[Any, float]
    rows: dict[Any, int]
    ppv: float
    npv: float
    accuracy_interval: Interval
    sensitivity_interval: Interval
    specificity_interval: Interval
    ppv_interval: Interval
    npv_interval: Interval
    rare: Any = None
    rare_share: float | None = None
    average_precision: float | None = None
    _like: Any = field(default=None, compare=False)

    def __repr__(self) -> str:
        rates = "accuracy", "sensitivity", "specificity", "ppv", "npv", "calibration_error"
        figures = ", ".join(f"{name}={getattr(self, name):.3f}" for name in rates)
        return f"DecisionReport(positive={self.positive!r}, {figures})"

    @classmethod
    def of(
        cls,
        target: Target,
        estimates: NDArray[np.float64],
        rows: Rows,
        threshold: float | None,
        units: Index,
        decisions: Index,
    ) -> "DecisionReport":
        """Compare the class probabilities in ``estimates`` with the targets of ``rows``.

        ``units`` labels each row with its subject, or with whatever else is independent.
        ``decisions`` are class indices.
        """
        positive, names = target.positive, target.classes.tolist()
        codes, weights = rows.codes, rows.weights

        def mean(values: NDArray[Any], where: Any = slice(None)) -> float:
            total = weights[where].sum()
            return float(values[where] @ weights[where] / total) if total else np.nan

        risks = estimates[:, positive]
        right, observed = decisions == codes, rows.labels[:, positive]
        tenth = np.searchsorted(np.quantile(risks, np.linspace(0.1, 0.9, 9)), risks)
        bins = [tenth == t for t in np.unique(tenth)]
        calibration = [(mean(risks, b), mean(observed, b), int(b.sum())) for b in bins]
        errors = [abs(risk - rate) for risk, rate, _ in calibration]
        decided, actual = decisions == positive, codes == positive
        rates: dict[str, Any] = {}
        for name, hits, among in (
            ("accuracy", right, slice(None)),
            ("sensitivity", decided, actual),
            ("specificity", ~decided, ~actual),
            ("ppv", actual, decided),
            ("npv", ~actual, ~decided),
        ):
            rates[name] = mean(hits, among)
            rates[f"{name}_interval"] = share_interval(hits[among], weights[among], units[among])
        report = cls(
            positive=names[positive],
            threshold=threshold,
            **rates,
            calibration_error=float(np.dot(errors, [mean(b) for b in bins])),
            calibration=calibration,
            recall={name: mean(right, codes == k) for k, name in enumerate(names)},
            rows={name: int((codes == k).sum()) for k, name in enumerate(names)},
        )
        shares = np.array([mean(codes == k) or np.inf for k in range(len(names))])
        rarest = int(shares.argmin())
        if shares[rarest] >= _RARE / len(names):
            return report
        from sklearn.metrics import average_precision_score  # This is slow to import.

        precision = average_precision_score(
            codes == rarest, estimates[:, rarest], sample_weight=weights
        )
        return replace(
            report,
            rare=names[rarest],
            rare_share=float(shares[rarest]),
            average_precision=float(precision),
        )
