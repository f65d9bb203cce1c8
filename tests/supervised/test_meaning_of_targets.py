"""A target means what its author meant: its task, its positive class, and what merely copies it."""

import numpy as np
import pandas as pd
import pytest
from sklearn import datasets
from sklearn.model_selection import cross_val_score

from suffice import Flowchart, InputError, Notice, SupervisedSelector, evaluate
from suffice.labelled.dataset import Dataset
from suffice.labelled.rows import Examples
from suffice.labelled.target import Target

RNG = np.random.default_rng(0)
X = pd.DataFrame(RNG.normal(size=(400, 4)), columns=list("abcd"))
LEFT = X["a"] + RNG.normal(size=400) > 0.5


def read(X, y, **params):
    return Dataset.of(Examples(X, y), SupervisedSelector(**params))


@pytest.mark.parametrize("seed", range(4))
def test_a_small_count_is_an_amount(seed):
    visits = np.random.default_rng(seed).poisson(np.exp(0.5 * X["a"])).clip(max=7)
    with pytest.warns(Notice, match="for amounts"):
        assert read(X, visits).is_regression


@pytest.mark.parametrize("seed", range(4))
def test_many_codes_are_classes(seed):
    rng = np.random.default_rng(seed)
    ward = rng.integers(15, size=400)
    with pytest.warns(Notice, match="for codes"):
        data = read(X + 2 * rng.normal(size=(15, 4))[ward], 100 + 7 * ward)
    assert len(data.target.classes) == 15


@pytest.mark.parametrize("name", ["iris", "wine", "digits", "diabetes"])
@pytest.mark.filterwarnings("ignore::suffice.Notice")
def test_well_known_targets_keep_their_task(name):
    data = read(*getattr(datasets, f"load_{name}")(return_X_y=True))
    assert data.is_regression == (name == "diabetes")


@pytest.mark.parametrize("shape", [lambda a: 40 + 6 * a, lambda a: 3 * a**2, np.zeros_like])
def test_whole_amounts_stay_amounts(shape):
    y = (shape(X["a"].clip(-2, 2)) + 3 * np.random.default_rng(1).normal(size=400)).round()
    assert read(X, y).is_regression


@pytest.mark.filterwarnings("ignore:Found 1 row equal")
def test_cross_validation_stratifies_sorted_classes():
    scores = cross_val_score(SupervisedSelector(1), *datasets.load_iris(return_X_y=True), cv=3)
    assert scores.min() > 0.85


@pytest.mark.parametrize("labels", [("Ja", "Nein"), (1, -1), ("fraud", "not fraud"), (True, False)])
def test_an_evident_positive_class_is_found(labels):
    target = Target.infer(list(labels) * 5)
    assert target.classes[target.positive] == labels[0]
    target.check_positive("threshold")


@pytest.mark.parametrize("labels", [("sick", "well"), (1, 2)])
@pytest.mark.parametrize(
    "model",
    [
        Flowchart(sensitivity=0.9),
        Flowchart(decision_threshold=0.2),
        SupervisedSelector(decision_threshold=0.2),
    ],
)
def test_a_cut_off_needs_to_know_its_class(model, labels):
    with pytest.raises(InputError, match="--positive"):
        model.fit(X, np.where(LEFT, *labels))


def test_several_classes_have_no_positive_one():
    summary = evaluate(SupervisedSelector(1), X, np.digitize(X["a"] + X["b"], [-1, 1])).summary
    assert summary["positive"] is None
    assert "sensitivity" not in summary["decisions_finding"]


@pytest.mark.parametrize(
    "copy",
    [
        np.where(LEFT, RNG.choice(["moved", "price"], 400), "stayed"),
        np.where(LEFT, RNG.random(400), np.nan),
        np.where(LEFT, RNG.exponential(size=400), 0),
        LEFT + 0.03 * RNG.normal(size=400),
    ],
    ids=["reason", "blank", "zero", "noisy"],
)
def test_a_copy_of_the_classes_is_set_aside_unless_kept(copy):
    with pytest.warns(Notice, match="Set aside 'after': a copy of the target"):
        assert read(X.assign(after=copy), LEFT).space.features.names == tuple("abcd")
    assert "after" in read(X.assign(after=copy), LEFT, keep="after").space.features.names


def test_a_number_on_another_scale_is_set_aside_and_a_strong_predictor_stays():
    price = np.exp(X["a"] + 0.1 * X["b"])
    with pytest.warns(Notice, match="Set aside 'logged'"):
        assert read(X.assign(logged=np.log(price)), price).space.features.names == tuple("abcd")
    assert read(X, X["a"] > 0).space.features.names == tuple("abcd")
