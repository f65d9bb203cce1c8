from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import r2_score, roc_auc_score

from suffice import EvalX
from suffice.explanation.evaluator.predictor import masks_of_size, others_masks, random_masks
from suffice.labelled.scores import scorer
from suffice.labelled.target import Outcome, Target


@pytest.mark.slow
@pytest.mark.parametrize("mask_rate", [None, 0.5])
def test_every_mask_gives_the_exact_conditional(mask_rate):
    rng = np.random.default_rng(0)
    cells = np.array(list(product([0.0, 1.0], [0.0, 1.0], [0.0, 1.0, np.nan])))
    weights = rng.dirichlet(np.full(len(cells), 8))
    chances = rng.dirichlet(np.ones(3), len(cells))
    drawn = rng.choice(len(cells), 300_000, p=weights)
    y = (rng.random((len(drawn), 1)) > chances[drawn].cumsum(axis=1)).sum(axis=1)
    evaluator = EvalX(mask_rate=mask_rate, effort=3).fit(cells[drawn], y)
    plain = np.nan_to_num(cells, nan=2)
    for mask in map(np.array, product([False, True], repeat=3)):
        alike = (plain[:, None, mask] == plain[None, :, mask]).all(axis=2) * weights
        exact = alike @ chances / alike.sum(axis=1, keepdims=True)
        estimated = evaluator.predict_proba(cells, masks=np.tile(mask, (len(cells), 1)))
        np.testing.assert_allclose(estimated, exact, atol=0.04)


def test_a_regression_gives_the_conditional_mean():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(6000, 3))
    evaluator = EvalX(effort=0.5).fit(X, 2 * X[:, 0] + X[:, 1])
    assert r2_score(2 * X[:, 0] + X[:, 1], evaluator.predict(X)) > 0.98
    assert r2_score(2 * X[:, 0], evaluator.predict(X, masks=np.tile([1, 0, 1], (6000, 1)))) > 0.97


@given(st.lists(st.floats(-1e6, 1e6, width=32), min_size=2, max_size=60, unique=True))
def test_sharing_a_value_between_knots_keeps_it(values):
    codes = np.array(values)
    outcome = Outcome.fit(Target.infer([0.5, 1.5], "regression"), codes)
    labels = outcome.labels(codes)
    np.testing.assert_allclose(labels.sum(axis=1), 1, atol=1e-6)
    np.testing.assert_allclose(labels @ outcome.knots, codes, atol=1e-6 * abs(codes).max())


@given(seed=st.integers(0, 999), classes=st.integers(2, 4))
def test_weighted_auroc_matches_scikit_learn(seed, classes):
    rng = np.random.default_rng(seed)
    codes, weights = np.arange(40) % classes, rng.integers(1, 4, 40).astype(float)
    counts = rng.integers(1, 4, (40, classes))
    chances = counts / counts.sum(axis=1, keepdims=True)
    expected = roc_auc_score(
        codes, chances[:, 1] if classes == 2 else chances, sample_weight=weights, multi_class="ovr"
    )
    assert scorer(chances, codes)(weights) == pytest.approx(expected)
    assert scorer(chances[:, 0], codes)(weights) == pytest.approx(
        r2_score(codes, chances[:, 0], sample_weight=weights)
    )


def test_drawn_masks_have_their_rate_and_stay_within_what_is_available():
    rng = np.random.default_rng(0)
    available = np.arange(30) < rng.integers(10, 13, (5000, 1))
    assert random_masks(rng, available, 0.5)[available].mean() == pytest.approx(0.5, abs=0.01)
    assert set(random_masks(rng, available).sum(axis=1)) == set(range(13))
    sizes = rng.integers(0, 10, 5000)
    masks = masks_of_size(rng, available, sizes)
    np.testing.assert_array_equal(masks.sum(axis=1), sizes)
    shuffled = others_masks(rng, masks, available)
    assert not (shuffled & ~available).any()
    np.testing.assert_array_equal(shuffled.sum(axis=0), masks.sum(axis=0))
    assert (shuffled != masks).any(axis=1).mean() > 0.9
