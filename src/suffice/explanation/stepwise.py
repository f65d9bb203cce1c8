"""What the explainers that ask for one feature after another have in common."""

from dataclasses import dataclass
from typing import Any

from suffice.data.features import Features
from suffice.explanation.constraints import MaskConstraints
from suffice.explanation.explainer import Explainer
from suffice.explanation.next_feature import NextFeature
from suffice.explanation.spaces.space import Masks
from suffice.support.arrays import Array


@dataclass(kw_only=True, repr=False, eq=False)
class StepwiseExplainer(Explainer):
    """Chooses each feature from the values already shown, so it can keep to a cap and an order."""

    max_cost: float | None = None
    prerequisites: Any = None

    def next_feature(self, known: Any, unobtainable: Any = None) -> NextFeature:
        """Rank what to find out next about one row of a table, or say that it is enough."""
        raise NotImplementedError

    def _constraints(self, features: Features) -> MaskConstraints:
        return super()._constraints(features).limited(features, self.max_cost, self.prerequisites)

    def _advice(
        self, ranking: list[tuple[Any, float]], stop: str | None, estimates: Array, shown: Masks
    ) -> NextFeature:
        """Make the result of ``next_feature``, given the estimates and the mask of its one row."""
        probabilities = None
        if not self.outcome_.is_regression:
            probabilities = dict(zip(self.classes_.tolist(), estimates[0].tolist(), strict=True))
        prediction, cost = (
            self._decide(estimates).tolist()[0],
            float(shown @ self.constraints_.costs),
        )
        return NextFeature(ranking, stop, prediction, probabilities, cost)
