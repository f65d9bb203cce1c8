"""Which of the optional mechanisms train a sequential explainer. docs/math has each of them."""

from dataclasses import dataclass, replace

from suffice.explanation.constraints import MaskConstraints
from suffice.explanation.evaluator.setup import TrainingSetup
from suffice.explanation.sequential.shortlist import rounded_up
from suffice.labelled.spaces.table import TableSpace

# The more that the labels hold, the more features can be learned: ten classes need more than two.
_BITS_A_FEATURE, _FEATURES_A_REVEAL = 4, 3
# Soft labels come from folds, which fewer rows than this cannot fill.
_LEAST_ROWS_TO_SOFTEN = 40
# With more features in play, a dozen tries at a time would take too long to rank them all.
_MOST_TO_LOOK_AHEAD = 128


@dataclass(frozen=True)
class TrainingPlan:
    """The mechanisms that train a sequential explainer. A fitted one has it as ``plan_``.

    Attributes
    ----------
    screening : boosted trees set up the networks' inputs, and each feature's salience.
    shortlist : the number of features that the networks are trained on, or 0 for all.
    short_training : few rows get fewer steps, smaller batches and more shrinkage.
    soft_labels : each label is mixed with an out-of-fold prediction.
    high_fidelity : the networks get finer inputs and less shrinkage, to follow a model closely.
    forecaster : the policy learns to settle the full model's decision, for a guarantee.
    look_ahead : the policy learns by trying reveals, and not to first order.
    prototypes : prototypes compete with a first-order policy. In ``plan_``, they won.
    openings : the first feature is settled by trial.
    fine_tuning : under a budget, the predictor is trained further on the policy's own masks.
    tree_blend : a row that shows every feature is predicted with boosted trees too.
    fixed_order : one order for every row competes with the policy. In ``plan_``, it won.
    """

    screening: bool
    shortlist: int
    short_training: bool
    soft_labels: bool
    high_fidelity: bool
    forecaster: bool
    look_ahead: bool
    prototypes: bool
    openings: bool
    fine_tuning: bool
    tree_blend: bool
    fixed_order: bool

    def after_screening(self, features_in_play: float) -> "TrainingPlan":
        """Settle the kind of policy, once it is known how many features matter."""
        ahead = self.look_ahead and features_in_play <= _MOST_TO_LOOK_AHEAD
        prototypes, openings = self.prototypes and not ahead, self.openings and ahead
        return replace(self, look_ahead=ahead, prototypes=prototypes, openings=openings)


def plan_training(
    setup: TrainingSetup, constraints: MaskConstraints, depth: int, guarantee: bool
) -> TrainingPlan:
    """Plan for paths of up to ``depth`` reveals, from the kind and the size of the data alone."""
    table, of_model = isinstance(setup.space, TableSpace), setup.target_source == "model"
    size = rounded_up(max(setup.label_bits / _BITS_A_FEATURE, _FEATURES_A_REVEAL * depth))
    # A model that is explained, or that a guarantee is about, may read any feature.
    narrows = table and not (of_model or guarantee) and constraints.open.sum() > 2 * size
    rows = len(setup.train) + len(setup.validation)
    return TrainingPlan(
        screening=table,
        shortlist=size if narrows else 0,
        short_training=bool(setup.few_rows),
        soft_labels=bool(setup.few_rows and rows >= _LEAST_ROWS_TO_SOFTEN and not of_model),
        high_fidelity=of_model and guarantee,
        forecaster=guarantee,
        look_ahead=True,
        prototypes=True,
        openings=table and not constraints.included.any(),
        fine_tuning=table and not (guarantee or setup.few_rows),
        tree_blend=table and of_model,
        fixed_order=table and not (guarantee or constraints.prerequisites),
    )
