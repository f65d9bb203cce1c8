"""Soften the labels of a small table with out-of-fold predictions from all features.

On a few hundred rows, a network that serves every mask fits the noise in the labels, and a policy
then seeks out the features that fit it best. A good prediction has about the same mean given the
shown values, and far less noise. It blends networks with a linear model, which is hard to beat on
so few rows.
"""

from dataclasses import replace

import numpy as np

from suffice.boosting.fitting import row_losses
from suffice.data.splits import Dependence, Split
from suffice.explanation.evaluator.predictor import fit_predictor
from suffice.explanation.evaluator.setup import TrainingSetup
from suffice.labelled.rows import Rows, strata_of
from suffice.neural.dense import Shape
from suffice.support.arrays import Array

_FOLDS = 4
_PENALTIES, _LINEAR_SHARES = (30, 5, 0.8, 0.1), np.linspace(0, 1, 11)
# The true label keeps this share, which makes up for what no model has learned.
_KEPT_SHARE = 0.25


def with_soft_labels(setup: TrainingSetup, rng: np.random.Generator) -> TrainingSetup:
    """Return ``setup`` with softer labels."""
    rows, outcome = setup.train + setup.validation, setup.outcome
    dependence = setup.dependence or Dependence(len(rows))
    strata = strata_of(rows.codes, outcome.is_regression)
    splits = dependence.folds(_FOLDS, int(rng.integers(2**31)), strata)
    truth = rows.codes if outcome.is_regression else rows.labels.astype(float)

    def loss(estimates: Array) -> float:
        return float(rows.weights @ row_losses(truth, estimates))

    linear = min((_linear(setup, rows, splits, penalty) for penalty in _PENALTIES), key=loss)
    networks = np.empty_like(truth)
    for fit, held in splits:
        predictor = fit_predictor(
            setup.on(rows[fit], rows[held]), rng, rate=0.9, label="Smoothing the labels"
        )
        shown = rows.available[held] & setup.usable
        networks[held] = outcome.estimates(predictor.log_probabilities(rows.values[held], shown))
    blend = min((share * linear + (1 - share) * networks for share in _LINEAR_SHARES), key=loss)
    blend += _KEPT_SHARE * (truth - blend)
    soft = replace(
        rows, labels=outcome.labels(blend) if outcome.is_regression else blend.astype(np.float32)
    )
    return setup.on(soft[: len(setup.train)], soft[len(setup.train) :])


def _linear(setup: TrainingSetup, rows: Rows, splits: list[Split], penalty: float) -> Array:
    """Predict each fold by ridge or logistic regression on the others."""
    from sklearn.linear_model import LogisticRegression, Ridge  # Predicting does without them.

    inputs, regression = (
        replace(setup.screening.inputs, amplitude=None),
        setup.outcome.is_regression,
    )
    plain = np.isin(inputs.shape, [Shape.LINE, Shape.CATEGORY, Shape.GAP])
    design = inputs(rows.values.astype(float))[:, plain & setup.usable[inputs.owner]]
    found = np.zeros(len(rows) if regression else rows.labels.shape)
    for fit, held in splits:
        given, weights = (design[fit], rows.codes[fit]), rows.weights[fit]
        if regression:
            found[held] = Ridge(4 * penalty).fit(*given, weights).predict(design[held])
        elif np.ptp(rows.codes[fit]) > 0:
            # Lighter rows equal a larger penalty, whose argument scikit-learn 1.10 has renamed.
            model = LogisticRegression(max_iter=1000, tol=1e-3).fit(*given, weights / penalty)
            found[held[:, None], model.classes_.astype(int)] = model.predict_proba(design[held])
        else:
            found[held] = rows.labels[fit[0]]
    return found
