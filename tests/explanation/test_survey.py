"""What boosted trees add to a table's networks: the survey, and the ceiling."""

from dataclasses import replace

import numpy as np
import pytest
from sklearn.metrics import log_loss

from suffice import EvalX
from suffice.explanation.evaluator.setup import TrainingSetup
from suffice.explanation.evaluator.tree_blend import fit_tree_blend
from suffice.labelled.dataset import Dataset
from suffice.labelled.rows import Examples
from suffice.neural.dense import Shape


def setup_for(X, y):
    dataset = Dataset.of(Examples(X, y), EvalX())
    return TrainingSetup.of(dataset, dataset.split(0))


class Guess:
    """A network that has learned nothing."""

    def log_probabilities(self, values, masks):
        return np.full((len(values), 2), np.log(0.5), np.float32)


@pytest.fixture(scope="module")
def X():
    return np.random.default_rng(0).normal(size=(2000, 30))


def test_a_sharp_threshold_gets_a_steep_ramp_and_its_feature_the_salience(X):
    setup = setup_for(X, X[:, 7] > 0.83)
    inputs = setup.screening.inputs
    steepest = np.argmax(inputs.slope * (inputs.shape == Shape.RAMP))
    at_threshold = setup.space.encode(np.full((1, 30), 0.83))[0, 7]
    assert inputs.source[steepest] == 7
    assert inputs.centre[steepest] == pytest.approx(at_threshold, abs=0.03)
    assert inputs.slope[steepest] > 10
    assert setup.salience.argmax() == 7
    assert setup.salience.mean() == pytest.approx(1)
    assert setup.features_in_play < 10


def test_features_that_matter_alike_are_all_in_play(X):
    assert setup_for(X, X.sum(axis=1)).features_in_play > 24


@pytest.mark.filterwarnings("ignore:.* all but restates the target")
def test_an_excluded_copy_of_the_target_takes_no_credit_and_lifts_no_ceiling(X):
    y = X[:, 3] + X[:, 4] + np.random.default_rng(1).normal(size=len(X)) > 0
    setup = replace(setup_for(np.c_[X, y], y), excluded=np.arange(31) == 30)
    assert set(np.argsort(-setup.salience)[:2]) == {3, 4}
    assert 30 not in fit_tree_blend(setup, Guess(), 0).columns


def test_the_ceiling_trusts_the_better_model_and_touches_only_rows_that_show_everything(X):
    y = X[:, 7] > 0.83
    setup = setup_for(X[:1500], y[:1500])
    ceiling, values = fit_tree_blend(setup, Guess(), 0), setup.space.encode(X[1500:])
    masks = np.ones((500, 30), bool)
    masks[250:, 7] = False
    improved = ceiling.improve(np.full((500, 2), 0.5), values, masks)
    assert ceiling.share > 0.9
    assert log_loss(y[1500:1750], improved[:250]) < 0.1
    assert (improved[250:] == 0.5).all()
