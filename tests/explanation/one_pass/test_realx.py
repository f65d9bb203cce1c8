from itertools import product

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import entropy
from sklearn.metrics import roc_auc_score

from suffice import InputError, RealX, TrainingError
from suffice.baselines import INVASE, L2X, BaseX
from suffice.explanation.one_pass.base import threshold_for
from suffice.explanation.one_pass.realx import mask_information
from suffice.explanation.one_pass.rebar import draw_noise, log_probability, rebar_surrogate

pytestmark = pytest.mark.filterwarnings("ignore:Set aside 'patient_id'. an identifier")


def reward(masks):
    return jnp.sin(masks @ jnp.array([1.0, -2.0, 0.7, 1.5])) + masks[:, 0] * masks[:, 1]


@pytest.mark.parametrize("logits", [[0.0, 0.0, 0.0, 0.0], [1.5, -2.0, 0.3, -4.0]])
def test_rebar_has_the_exact_gradient_as_its_mean(logits):
    logits, every = jnp.array(logits), jnp.array(list(product([0.0, 1.0], repeat=4)))

    def expectation(logits):
        p = jax.nn.sigmoid(logits)
        return jnp.where(every > 0, p, 1 - p).prod(axis=1) @ reward(every)

    noise = draw_noise(np.random.default_rng(0), (2, 400_000, 4))
    each = jax.jit(jax.grad(lambda rows: rebar_surrogate(reward, rows, *noise).sum()))
    samples = np.asarray(each(jnp.tile(logits, (400_000, 1))), dtype=float)
    error = samples.std(axis=0) / np.sqrt(len(samples))
    assert (error < 0.003).all()
    assert (abs(samples.mean(axis=0) - jax.grad(expectation)(logits)) < 4 * error).all()
    assert jnp.exp(log_probability(logits, every)).sum() == pytest.approx(1, abs=1e-5)


def test_mask_information_is_the_mean_kl_to_the_average():
    chances = np.random.default_rng(0).uniform(0.05, 0.95, (4000, 3))
    expected = entropy([chances, 1 - chances], [chances.mean(0)[None], 1 - chances.mean(0)[None]])
    found = mask_information(jnp.log(chances / (1 - chances)), jnp.ones(chances.shape, bool))
    assert found == pytest.approx(expected.sum(axis=1).mean(), rel=1e-3)


@given(seed=st.integers(0, 999), budget=st.floats(0.1, 6))
def test_the_threshold_is_the_lowest_within_the_budget(seed, budget):
    rng = np.random.default_rng(seed)
    logits, costs = rng.normal(size=(20, 4)).round(1), rng.uniform(0.5, 2, 4)
    spent = [((logits > cut) @ costs).mean() for cut in [-np.inf, *logits.ravel()]]
    best = max(cost for cost in spent if cost <= budget * (1 + 1e-9))
    assert ((logits > threshold_for(logits, costs, budget)) @ costs).mean() == pytest.approx(best)


@pytest.mark.parametrize(
    "method",
    [RealX(2), RealX(2, training="simultaneous"), L2X(2), INVASE(2), BaseX(2)],
    ids=repr,
)
def test_each_method_finds_the_signal_within_its_budget(method, train, new):
    fitted = method.set_params(effort=0.5, exclude="town").fit(*train)
    X, y = new
    masks = fitted.select(X)
    assert masks.sum(axis=1).mean() == pytest.approx(2, rel=0.08)
    assert not masks[:, X.columns.get_loc("town")].any()
    # L2X is unsteady: a different processor's rounding can move it by a tenth.
    least = 0.7 if isinstance(fitted, L2X) else 0.8
    assert roc_auc_score(y, fitted.predict_proba(X)[:, 1]) > least
    assert [set(names) for names in fitted.explain(X).features] == [
        set(X.columns[m]) for m in masks
    ]
    if isinstance(fitted, L2X):
        assert set(masks.sum(axis=1)) == {2}


def test_a_penalty_trades_features_and_one_that_selects_nothing_is_reported(train):
    sizes = [RealX(penalty=p, effort=0.2).fit(*train).select(train[0]).sum() for p in (0.002, 0.05)]
    assert sizes[0] > sizes[1] > 0
    with pytest.raises(TrainingError, match=r"selects no feature.*Lower the penalty"):
        RealX(penalty=5, effort=0.2).fit(*train)


def test_with_no_size_it_takes_that_of_the_smallest_good_subset(train):
    assert RealX(effort=0.4).fit(*train).budget_ == 3


@pytest.mark.parametrize(
    ("method", "message"),
    [
        (RealX(2, penalty=0.1), "not both"),
        (RealX(2, training="both"), "'step', 'simultaneous'"),
        (L2X(2.5), "whole budget"),
    ],
)
def test_bad_arguments_are_named(train, method, message):
    with pytest.raises(InputError, match=message):
        method.fit(*train)
