"""The leak meter, I(y; mask | shown values) in nats, and a direct test of an explainer.

By Bayes' rule, knowing that mask s is the row's own multiplies P(y | shown values) by
P(s | shown values, y) and renormalises. A detector learns that factor, as the odds that a mask is
the row's own and not another row's. The leak is the held-out log likelihood that the factor adds
to the evaluator's. If masks do not leak, the factor is the same for every y and adds nothing,
however imperfect the evaluator is.

The direct test replaces hidden values, and sees whether a mask changes. If it never does, the mask
is a function of the shown values, and adds nothing to them.
"""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import log_softmax

from suffice.explanation.evaluator.networks import draw_detector
from suffice.explanation.evaluator.predictor import Predictor, in_steps, others_masks, train_network
from suffice.explanation.evaluator.setup import ROUND_STEPS, TrainingSetup
from suffice.explanation.explainer import Explainer
from suffice.labelled.rows import Rows
from suffice.labelled.spaces.space import Masks
from suffice.neural.backend import Constant, Module, jax, jnp
from suffice.neural.dense import roughness
from suffice.neural.inference import compiled_outputs
from suffice.neural.training import Batches
from suffice.support.arrays import Array, Index

_STRENGTHS = (0.03, 0.125, 0.25, 0.5, 0.75, 1.0, 1.25)
# How much surer the evaluator may be made: not at all up to 64 features, and 15% from 256.
_FEATURE_COUNTS, _SHARPENINGS = (64, 256), (1, 1.15)
# If none of this many masks moves, then with 95% confidence under 0.15% would.
_TRIALS = 2000


class Basis(Constant):
    """Spreads a network's outputs over the levels: a common term, then the ways to differ."""

    matrix: Any

    @classmethod
    def of(cls, evaluator: Predictor) -> Basis:
        """Classes differ freely, and a regression's knots by a slope and a bend."""
        places, count = evaluator.head.places, len(evaluator.head.prior)
        ways = (
            np.eye(count) - 1 / count if places is None else np.array([places, places**2 - 1]) / 2
        )
        return cls(np.vstack([np.ones(count), 0.5 * ways]).astype(np.float32))


class Detector(Module):
    """For each level of the outcome, the log odds that a mask is the row's own."""

    network: Any
    basis: Basis

    def __call__(self, values: jax.Array, masks: jax.Array) -> jax.Array:
        return self.network(values, masks.astype("float32")) @ self.basis.matrix


def _detection_loss(xp: Any, odds: Any, labels: Any, sign: Any) -> Any:
    return (labels * xp.logaddexp(0, -sign[:, None] * odds)).sum(axis=1).mean()


def _batch_loss(detector: Detector, batch: Any, shrinkage: Any, progress: Any) -> Any:
    values, masks, labels, sign = batch
    penalty = shrinkage * roughness(detector.network, progress)
    return _detection_loss(jnp, detector(values, masks), labels, sign) + penalty, shrinkage


def fit_detector(
    setup: TrainingSetup, evaluator: Predictor, masks: tuple[Masks, Masks], rng: np.random.Generator
) -> Detector:
    """Learn to tell own masks from others'. ``masks`` are the training and validation rows'."""

    def examples(rows: Rows, own: Masks, count: int) -> tuple[NDArray[Any], ...]:
        chosen = rows.draw(rng, count // 2)
        drawn = rows[np.repeat(chosen, 2)]
        paired = np.repeat(own[chosen], 2, axis=0)
        paired[1::2] = others_masks(rng, paired[1::2], drawn.available[1::2])
        signs = np.tile(np.array([1, -1], np.float32), count // 2)
        return drawn.values, paired, drawn.labels, signs

    def draw(detector: Detector) -> Any:
        return in_steps(*examples(setup.train, masks[0], ROUND_STEPS * setup.batch))

    values, shown, labels, sign = examples(
        setup.validation, masks[1], min(4096, 16 * len(setup.validation))
    )

    def validate(detector: Detector) -> float:
        return float(_detection_loss(np, compiled_outputs(detector, values, shown), labels, sign))

    basis = Basis.of(evaluator)
    start = Detector(draw_detector(setup, rng, len(basis.matrix)), basis)
    objective = Batches(_batch_loss, draw, validate)
    steps = min(setup.steps / 2, 2000)
    return train_network(setup, start, objective, steps, "Looking for a code")


def leak_by_row(
    evaluator: Predictor, detector: Detector, rows: Rows, masks: Masks, units: Index
) -> NDArray[np.float64]:
    """Return the log likelihood that each held-out row gains from knowing its mask.

    Over many features, honest masks sum up their own values better than the evaluator does, and
    the detector then merely makes it surer. A code also helps an evaluator that is surer already.
    So such an evaluator is tried too, and the smaller gain counts.
    """
    plain = compiled_outputs(evaluator, rows.values, masks).astype(np.float64)
    odds = compiled_outputs(detector, rows.values, masks)
    surer = log_softmax(np.interp(masks.shape[1], _FEATURE_COUNTS, _SHARPENINGS) * plain, axis=1)
    return min((_gains(start, odds, rows, units) for start in (plain, surer)), key=rows.weights.dot)


def _gains(plain: Array, odds: NDArray[np.float32], rows: Rows, units: Index) -> Array:
    """Tilt the log probabilities by the odds, and return each row's gain.

    Each half of the ``units`` sets how far the detector is trusted on the other half. The
    detector's validation rows would not do: an explainer may have been fitted on them.
    """
    tilted = np.array([log_softmax(plain + strength * odds, axis=1) for strength in _STRENGTHS])
    gains = (rows.labels * (tilted - plain)).sum(axis=2)
    half = np.unique(units, return_inverse=True)[1] % 2
    best = np.argmax([gains[:, half != side].sum(axis=1) for side in (0, 1)], axis=1)
    return gains[best[half], np.arange(len(rows))]


def moved_masks(explainer: Explainer, rows: Rows, masks: Masks, rng: np.random.Generator) -> float:
    """Fill in the hidden values from other rows, and return the share of masks that change."""
    tried, donors = (rng.integers(len(rows), size=_TRIALS) for _ in range(2))
    # A sentence's length is known beforehand, so only words that both rows have are exchanged.
    kept = masks[tried] | ~rows.available[tried] | ~rows.available[donors]
    mixed = np.where(explainer.space_.shown_values(kept), rows.values[tried], rows.values[donors])
    return float((explainer._feature_masks(mixed) != masks[tried]).any(axis=1).mean())
