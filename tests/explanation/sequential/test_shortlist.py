"""Screening the features of a wide table, and giving the trained networks the table's shape."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import suffice
from suffice.data.constraints import Constraints
from suffice.explanation.constraints import MaskConstraints
from suffice.explanation.evaluator.networks import draw_scorer
from suffice.explanation.evaluator.predictor import Predictor
from suffice.explanation.evaluator.setup import TrainingSetup
from suffice.explanation.sequential.plan import plan_training
from suffice.explanation.sequential.policy import Openings, Policy, Prices
from suffice.explanation.sequential.prototypes import Prototypes
from suffice.explanation.sequential.shortlist import Shortlist
from suffice.labelled.dataset import Dataset
from suffice.labelled.rows import Examples
from suffice.neural.inference import numpy_outputs

DEPTH = 8
GROUPS = {"pair": ["c3", "c150"]}


def wide_table(count, seed=0):
    """Of 160 columns, a number, a category and one column of a group predict the label."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(count, 160)), columns=[f"c{j}" for j in range(160)])
    X["c90"] = rng.choice(["a", "b", "c"], count)
    y = X.c140 + X.c150 + 2 * (X.c90 == "b") > 0.7
    X.loc[rng.random(count) < 0.05, ["c140", "c20"]] = np.nan
    return X, y


@pytest.fixture(scope="module")
def setup():
    settings = suffice.SequentialExplainer(feature_groups=GROUPS, ignore="c1")
    dataset = Dataset.of(Examples(*wide_table(200)), settings)
    return TrainingSetup.of(dataset, dataset.split(0))


def shortlisted(setup, prerequisites=None, **given):
    features = setup.space.features
    constraints = MaskConstraints.of(Constraints.read(features, **given), prerequisites)
    size = plan_training(setup, constraints, DEPTH, guarantee=False).shortlist
    shortlist = Shortlist.of(setup.under(constraints), constraints, size)
    return shortlist, constraints, [features.names[j] for j in shortlist.features]


def test_the_features_that_predict_are_listed(setup):
    names = shortlisted(setup)[2]
    assert len(names) == 64
    assert {"c90", "c140", "pair"} <= set(names)


def test_a_narrow_table_a_deep_walk_and_a_model_get_no_shortlist(setup):
    def size(setup, depth=DEPTH, guarantee=False, **given):
        constraints = MaskConstraints.of(Constraints.read(setup.space.features, **given))
        return plan_training(setup, constraints, depth, guarantee).shortlist

    assert size(setup) == 64
    assert size(setup, exclude=range(100, 140)) == size(setup, 40) == 0
    assert size(replace(setup, target_source="model")) == size(setup, guarantee=True) == 0


def test_the_validation_rows_have_no_say(setup):
    other = replace(setup, validation=setup.train[:20])
    assert shortlisted(other)[2] == shortlisted(setup)[2]


def test_the_constraints_hold_among_the_listed_features(setup):
    listed = shortlisted(setup)[2]
    free, cheap, first = [name for name in setup.space.features.names if name not in listed][:3]
    shortlist, constraints, names = shortlisted(
        setup, {"c140": first}, costs={cheap: 0.9}, include=free, exclude="c90"
    )
    assert {free, cheap, first, "c140"} <= set(names)
    assert "c90" not in names
    narrow = shortlist.narrow_constraints(constraints)
    masks = constraints.included | (np.random.default_rng(0).random((50, 158)) < 0.5)
    np.testing.assert_array_equal(
        narrow.choices(masks[:, shortlist.features]),
        constraints.choices(masks)[:, shortlist.features],
    )


def test_widened_networks_give_the_outputs_of_the_narrow_ones(setup):
    rng, (shortlist, _, _) = np.random.default_rng(0), shortlisted(setup)
    narrow, listed = shortlist.narrow_setup(setup), shortlist.features
    masks = rng.random(setup.train.available.shape) < 0.3
    wide_rows, narrow_rows = (setup.train.values, masks), (narrow.train.values, masks[:, listed])
    predictor = Predictor.random(rng, narrow)
    np.testing.assert_allclose(
        shortlist.widen_predictor(predictor).log_probabilities(*wide_rows),
        predictor.log_probabilities(*narrow_rows),
        rtol=1e-6,
    )
    prices = Prices(np.ones(64, np.float32), np.float32(1))
    for network in (draw_scorer(narrow, rng), Prototypes.fit(narrow)):
        wide = shortlist.widen_policy(Policy(network, prices, Openings(np.ones(1), np.array([5]))))
        outputs = numpy_outputs(wide.network, *wide_rows)
        np.testing.assert_allclose(outputs[:, listed], numpy_outputs(network, *narrow_rows), 1e-5)
        assert np.delete(outputs, listed, axis=1).max() < -25
        assert wide.openings.features.tolist() == [listed[5]]


def test_a_wide_table_is_explained_within_its_budget_and_survives_a_file(tmp_path):
    explainer = suffice.SequentialExplainer(3, feature_groups=GROUPS, max_cost=5, effort=0.5)
    with pytest.warns(suffice.Notice, match="64 most promising of the 159 features"):
        explainer.fit(*wide_table(200))
    X, y = wide_table(1000, seed=1)
    assert explainer.score(X, y) > 0.85
    shown = explainer._feature_masks(explainer.space_.encode(X)).sum(axis=1)
    assert shown.max() <= 5
    assert shown.mean() == pytest.approx(3, abs=0.4)
    suffice.save(explainer, tmp_path / "wide.suffice")
    loaded = suffice.load(tmp_path / "wide.suffice")
    np.testing.assert_array_equal(loaded.predict_proba(X), explainer.predict_proba(X))
