import copy
from dataclasses import replace

import jax
import numpy as np
import pytest
from scipy.special import expit
from sklearn.metrics import log_loss

from suffice import EvalX, SequentialExplainer, load, save
from suffice.data.constraints import Constraints
from suffice.explanation.constraints import MaskConstraints
from suffice.explanation.evaluator.predictor import Predictor, log_losses
from suffice.explanation.evaluator.setup import TrainingSetup
from suffice.explanation.sequential.frontier import Frontier
from suffice.explanation.sequential.policy import (
    LOG_GAIN_OFFSET,
    Openings,
    Policy,
    Prices,
)
from suffice.explanation.sequential.prototypes import Prototypes
from suffice.explanation.sequential.training import fine_tune
from suffice.explanation.sequential.walk import to_the_end, walk
from suffice.labelled.dataset import Dataset
from suffice.labelled.rows import Examples

pytestmark = pytest.mark.filterwarnings("ignore:Set aside 'patient_id'. an identifier")


@pytest.mark.slow
def test_a_pair_that_matters_only_together_is_found_among_200_columns():
    X = np.random.default_rng(0).normal(size=(4000, 200))
    y = X[:, 17] * X[:, 140] > 0
    fitted = SequentialExplainer(budget=2, max_features=3, effort=0.2).fit(X[:3000], y[:3000])
    assert fitted.select(X[3000:])[:, [17, 140]].all(axis=1).mean() > 0.9
    assert fitted.score(X[3000:], y[3000:]) > 0.9


@pytest.mark.slow
def test_without_looking_ahead_it_finds_independent_columns_that_matter(monkeypatch):
    monkeypatch.setattr("suffice.explanation.sequential.plan._MOST_TO_LOOK_AHEAD", 0)
    X = np.random.default_rng(0).normal(size=(3000, 12))
    fitted = SequentialExplainer(budget=2, max_features=4, effort=0.15)
    masks = fitted.fit(X, X[:, 5] + X[:, 10] > 0).select(X)
    assert (masks[:, [5, 10]].mean(axis=0) > 0.6).all()


def test_an_opening_leads_only_where_nothing_is_shown_and_it_can_be_had():
    openings = Openings(np.array([0.01, 0.3], np.float32), np.array([2, 1]))
    gains = np.tile(np.float32([0.5, -0.1, 0.2, 0.0]), (4, 1))
    masks = np.zeros((4, 4), bool)
    masks[2, 3], gains[3, 2] = True, -np.inf
    lifted = openings.put_first(gains, masks, np.float32([0.02, 0.2, 0.02, 0.02]))
    assert np.argmax(lifted, axis=1).tolist() == [2, 1, 0, 0]


@pytest.mark.parametrize("task", ["classification", "regression"])
def test_uncertainty_is_the_information_expected_from_learning_the_outcome(task):
    rng = np.random.default_rng(0)
    dataset = Dataset.of(Examples(rng.normal(size=(200, 2)), np.arange(200) % 5), EvalX(task=task))
    setup, levels = TrainingSetup.of(dataset, dataset.split(0)), dataset.rows.labels.shape[1]
    chances = rng.dirichlet(np.ones(levels))
    known, before = np.log(np.eye(levels) + 1e-30), np.log(np.tile(chances, (levels, 1)))
    expected = chances @ setup.information(known, before)
    assert setup.uncertainty(before)[0] == pytest.approx(expected, rel=1e-4)


def test_fine_tuning_learns_from_the_masks_of_the_policy(explainer, train, new):
    """An untrained predictor comes near the best log loss on the policy's masks."""
    rng = np.random.default_rng(0)
    dataset = Dataset.as_given(Examples(*train), explainer, explainer.space_)
    setup = TrainingSetup.of(dataset, dataset.split(0))
    blank = Predictor.random(rng, setup)
    tuned = fine_tune(replace(explainer._reveal_model, predictor=blank), setup, rng)
    rows = Dataset.as_given(Examples(*new), explainer, explainer.space_).rows
    masks = explainer._feature_masks(rows.values)
    X = new[0]
    risks = expit(np.where(X.ward == "heart", (X.pressure - 120) / 5, 3 * (X.sugar - 5)))
    best = log_loss(new[1] == "ill", risks)
    assert log_losses(blank, rows, masks).mean() > best + 0.25
    assert log_losses(tuned, rows, masks).mean() == pytest.approx(best, abs=0.06)


def test_prototypes_give_the_spread_of_what_the_levels_expect():
    """Against Bayes' rule, written out for one row with one value shown and one gap."""
    rng = np.random.default_rng(0)
    means, counts = rng.uniform(0.1, 0.9, (3, 4, 3)), rng.integers(1, 9, (3, 4))
    model = Prototypes(
        np.arange(3), np.arange(3), np.ones(3), np.full(3, 2), means, np.log(counts), 2
    )
    outputs = jax.jit(Prototypes.__call__)(
        model, np.array([[1.5, np.nan, 1e30]]), np.array([[1.0, 1.0, 0.0]])
    )
    joint = counts * (means[..., 0] ** 0.25 * (1 - means[..., 0]) ** 0.75) ** 2
    expected = np.average(means[..., 2], axis=1, weights=joint)
    variance = np.cov(expected, aweights=joint.sum(axis=1), ddof=0)
    assert np.exp(outputs[0, 2] + LOG_GAIN_OFFSET) == pytest.approx(variance**0.5, rel=1e-4)


def prototypes_for(X, y, settings, excluded=False):
    dataset = Dataset.of(Examples(X, y), settings)
    return Prototypes.fit(replace(TrainingSetup.of(dataset, dataset.split(0)), excluded=excluded))


def test_among_many_copies_prototypes_ask_for_one_of_each():
    """Two bits make the class, and each is repeated, with noise, in 20 columns."""
    rng = np.random.default_rng(0)
    bits = rng.integers(2, size=(300, 2))
    X = np.repeat(2 * bits - 1, 20, axis=1) + rng.normal(0, 0.1, (300, 40))
    prototypes = prototypes_for(X, bits @ [1, 2], EvalX(), np.arange(40) == 0)
    policy, nothing = Policy(prototypes, Prices(np.ones(40), 1.0)), np.zeros(X.shape, bool)
    constraints = MaskConstraints(np.ones(40), nothing[0], ~nothing[0])
    masks = walk(policy.gains_in_numpy(X, 0.01), nothing, constraints, 2, to_the_end).masks
    assert (masks.reshape(300, 2, 20).sum(axis=2) == 1).all()
    assert np.ptp(prototypes.means[..., 0]) == 0, "an excluded column is stored"
    assert set(np.exp(prototypes.log_counts).round().ravel()).isdisjoint({1, 2})


@pytest.mark.parametrize(
    ("budget", "gained", "penalty", "cost"), [(2, 0, 0.1, 1), (2, 0.99, 1e4, 2), (4, 0, 0.1, 4)]
)
def test_a_budget_is_not_used_up_on_cheap_features_that_tell_less(budget, gained, penalty, cost):
    """The first penalty's cost jumps from 1 to 4. The second buys the cheapest features."""
    frontier = Frontier(
        penalties=np.array([0.1, 1e4]),
        thresholds=np.array([[3.0, 2, 1], [3, 2, 1]]),
        costs=np.array([[0.0, 1, 4], [0, 2, 4]]),
        information=np.array([[0, 1, 2], [0, gained, gained]]),
        must_reveal=False,
    )
    assert frontier.setting(budget)[::2] == (penalty, cost)


def test_a_budget_for_prototypes_holds_on_new_rows():
    """Rows that the prototypes were made from find their own at once, and would look cheap."""
    rng = np.random.default_rng(0)
    X, y = rng.integers(2, size=(2600, 24)), rng.integers(2, size=2600)
    dataset = Dataset.of(Examples(X, y), EvalX())
    setup, new = (
        TrainingSetup.of(dataset, (np.arange(120), np.arange(120, 1600))),
        dataset.rows[1600:],
    )
    prototypes = replace(Prototypes.fit(setup), sharpness=np.float32(3))
    constraints = MaskConstraints.of(Constraints.read(setup.space.features))
    policy = Policy(prototypes, Prices(constraints.relative_costs, 1.0))
    frontier = Frontier.measure(setup, policy, Predictor.random(rng, setup), constraints, 24, False)
    [masks] = frontier.masks([12], policy, constraints, new, 24)
    assert masks.sum(axis=1).mean() == pytest.approx(12, rel=0.06)


@pytest.mark.filterwarnings("ignore:Column .* had no gaps in fitting")
def test_saved_prototypes_read_no_hidden_value(explainer, train, new, tmp_path):
    changed = copy.copy(explainer)
    changed.policy_ = Policy(prototypes_for(*train, explainer), explainer.policy_.prices)
    changed.threshold_, changed.max_features_ = -np.inf, 2
    save(changed, tmp_path / "model.suffice")
    masks = changed.select(new[0])
    assert masks[:, [2, 3]].mean() > 0.9
    hidden = new[0].astype(object).where(masks, None)
    np.testing.assert_array_equal(load(tmp_path / "model.suffice").select(hidden), masks)
