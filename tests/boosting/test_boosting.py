"""The forest equals LightGBM, and the fit equals LightGBM's own objectives."""

import os
import subprocess
import sys

import lightgbm
import numpy as np
import pytest

from suffice.boosting import fitting
from suffice.boosting.fitting import TreeSettings, boost, row_losses
from suffice.support.errors import MissingExtraError

CATEGORICAL = np.array([False, False, True, False])
QUICK = TreeSettings(max_rounds=15, learning_rate=0.3, column_share=1.0)
HELD = np.arange(0, 600, 4)


def table(classes):
    rng = np.random.default_rng(classes)
    values = rng.normal(size=(600, 4))
    values[:, 2] = rng.integers(40, size=600)
    signal = values[:, 0] ** 2 + values[:, 1] + 2 * (values[:, 2] % 3 == 0)
    values[:, 1:3][rng.random((600, 2)) < 0.15] = np.nan
    if not classes:
        return values, signal
    edges = np.quantile(signal, np.arange(1, classes) / classes)
    return values, np.eye(classes)[np.searchsorted(edges, signal)]


@pytest.mark.parametrize("classes", [0, 2, 4])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_the_forest_predicts_as_lightgbm_does_and_a_row_alone_as_in_a_batch(classes, dtype):
    values, target = table(classes)
    values = values.astype(dtype)
    fit = boost(values, target, categorical=CATEGORICAL, validation=HELD, settings=QUICK)
    forest = fit.forest()
    assert forest.level_left.any()
    np.testing.assert_allclose(forest.predict(values[HELD]), fit.held_out, atol=1e-12)
    values[:3, 2] = 40, 1000, -1
    np.testing.assert_allclose(batch := forest.predict(values), fit.predict(values), atol=1e-12)
    for row in (0, 17, 599):
        np.testing.assert_array_equal(forest.predict(values[[row]])[0], batch[row])


@pytest.mark.parametrize(("classes", "objective"), [(0, "l2"), (2, "binary"), (4, "multiclass")])
def test_the_objectives_are_lightgbms_own(classes, objective):
    values, target = table(classes)
    weights = np.tile([0.5, 1.5], 300)
    parameters = {"objective": objective, "num_class": classes if classes > 2 else 1, "eta": 0.3}
    parameters |= {"min_data_in_leaf": 10, "lambda_l2": 1, "verbosity": -1, "num_threads": 1}
    # Small trees have no ties among their splits, which rounding would break differently.
    parameters |= {"num_leaves": 5}
    data = lightgbm.Dataset(values, target.argmax(axis=1) if classes else target, weight=weights)
    expected = lightgbm.train(parameters, data, 3).predict(values)
    settings = TreeSettings(max_rounds=3, max_leaves=5, learning_rate=0.3, column_share=1.0)
    found = boost(values, target, weights=7 * weights, settings=settings).forest().predict(values)
    np.testing.assert_allclose(found[:, 1] if classes == 2 else found, expected, atol=1e-3)


def test_soft_labels_are_learned_and_a_class_may_have_no_row():
    values = np.repeat([[0.0], [1.0]], 100, axis=0)
    target = np.repeat([[0.7, 0.2, 0.1, 0], [0.1, 0.3, 0.6, 0]], 100, axis=0)
    forest = boost(values, target, settings=TreeSettings(max_trees=400)).forest()
    assert forest.roots.size <= 400
    np.testing.assert_allclose(forest.predict(values), target, atol=0.01)


def test_a_gap_that_training_never_saw_follows_most_rows():
    values = np.repeat([[1.0], [2.0]], [30, 170], axis=0)
    forest = boost(values, values[:, 0], settings=QUICK).forest()
    assert forest.predict(np.array([[np.nan]])) == forest.predict(np.array([[2.0]]))


@pytest.mark.parametrize("values", [np.ones((40, 2)), np.zeros((40, 0)), np.eye(40)[:, :2]])
def test_columns_that_cannot_be_split_give_the_mean(values):
    fit = boost(values, np.arange(40.0))
    np.testing.assert_allclose(fit.forest().predict(values), 19.5)
    assert not fit.gains().any()


def test_validation_rows_stop_a_fit_to_noise():
    values, target = table(2)
    target = np.random.default_rng(0).permutation(target)
    fit = boost(values, target, validation=HELD)
    assert fit.rounds < 10
    assert row_losses(target[HELD], fit.held_out).mean() < 0.71


def test_threads_change_nothing_and_nothing_is_printed(monkeypatch, capfd):
    values, target = table(4)
    results = []
    for threads in (1, 2):
        monkeypatch.setattr(fitting, "_threads", lambda _, count=threads: count)
        fit = boost(values, target, categorical=CATEGORICAL, settings=TreeSettings(max_rounds=2))
        results.append(fit.forest().predict(values))
    np.testing.assert_array_equal(*results)
    assert capfd.readouterr() == ("", "")


def test_a_failed_import_names_the_remedy(monkeypatch):
    monkeypatch.setitem(sys.modules, "lightgbm", None)
    with pytest.raises(MissingExtraError, match="brew install libomp"):
        boost(*table(0))


@pytest.mark.parametrize("sign", [1, -1])
def test_tiny_values_are_split_as_any_with_the_same_order_are(sign):
    rng = np.random.default_rng(0)
    powers = np.r_[rng.integers(40, 200, 280), [np.inf] * 10, [np.nan] * 10]
    target = np.nan_to_num(np.sin(powers.clip(max=250) / 20), nan=3)
    tiny, plain = sign * 10.0 ** -powers[:, None], sign / powers[:, None]
    fit = boost(tiny, target, settings=QUICK)
    expected = boost(plain, target, settings=QUICK).predict(plain)
    np.testing.assert_allclose(fit.predict(tiny), expected)
    np.testing.assert_allclose(fit.forest().predict(tiny), expected)


@pytest.mark.skipif(sys.platform != "linux", reason="needs fork")
def test_a_forked_worker_fits_after_its_parent_used_threads():
    code = """
import multiprocessing, numpy as np
from suffice.boosting import fitting
fitting._THREADED_VALUES = 0
X = np.random.default_rng(0).normal(size=(5000, 4))
def fit():
    fitting.boost(X, X[:, 0], settings=fitting.TreeSettings(max_rounds=1)).predict(X)
fit()
worker = multiprocessing.get_context("fork").Process(target=fit, daemon=True)
worker.start()
worker.join(30)
assert worker.exitcode == 0
"""
    subprocess.run(
        [sys.executable, "-c", code], env=os.environ | {"OMP_NUM_THREADS": "2"}, check=True
    )


@pytest.mark.parametrize("classes", [0, 4])
def test_many_rows_at_once_get_what_a_walk_gives_each(classes):
    values, target = table(classes)
    forest = boost(
        values, target, categorical=CATEGORICAL, validation=HELD, settings=QUICK
    ).forest()
    values[:3, 2], values[3:5, 0] = (40, 1000, -1), (np.inf, np.nan)
    values[5, forest.column[0]] = forest.threshold[0]
    np.testing.assert_array_equal(
        forest.predict(np.r_[values, values])[:600], forest.predict(values)
    )
