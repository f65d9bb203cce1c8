import json

import numpy as np
import pytest
from sklearn.decomposition import PCA
from sklearn.linear_model import LinearRegression

from suffice import ColumnSelector, InputError, evaluate, report
from suffice.baselines.pfa import PFA
from suffice.data.row_keys import RowKeys
from suffice.selection.evaluation.folds import Folds

pytestmark = pytest.mark.usefixtures("few_random_panels")


def summarize(*arguments, **options):
    return report(*arguments, **options).summary


def planted(rows, seed=0):
    rng = np.random.default_rng(seed)
    sources = rng.normal(size=(rows, 3))
    mixed = sources @ np.random.default_rng(9).normal(size=(3, 13)) + rng.normal(size=(rows, 13))
    return np.hstack([sources, mixed])


def test_the_figures_equal_scikit_learns_on_the_same_split():
    X = planted(4000)
    train, test = X[:3000], X[3000:]
    summary = evaluate(ColumnSelector(3, scale=False), train, test=test).summary
    chosen = ColumnSelector(3, scale=False).fit(train).selected_
    rebuilt = LinearRegression().fit(train[:, chosen], train).predict(test[:, chosen])
    pca = PCA(3).fit(train)
    variance, rest = np.square(test - train.mean(axis=0)).sum(axis=0), np.delete(range(16), chosen)
    error = np.square(test - rebuilt).sum(axis=0)
    floor = np.square(test - pca.inverse_transform(pca.transform(test))).sum()
    assert "the 1,000 test rows" in summary["protocol"]
    assert summary["explained"] == pytest.approx(1 - error.sum() / variance.sum(), abs=1e-3)
    expected = 1 - error.sum() / variance[rest].sum()
    assert summary["explained_unchosen"] == pytest.approx(expected, abs=1e-3)
    assert summary["pca_explained"] == pytest.approx(1 - floor / variance.sum(), abs=1e-4)
    assert summary["rebuilt"][0]["name"] == f"column_{(error / variance).argmax() + 1}"
    assert summary["random_explained"] < summary["explained"] < summary["pca_explained"]
    assert summary["verdict"] == "better_than_random"
    assert json.loads(json.dumps(summary, allow_nan=False)) == summary


@pytest.mark.parametrize(("shape", "seed"), [((40, 600), 0), ((300, 20), 1), ((3000, 20), 2)])
def test_noise_is_no_better_than_random(shape, seed):
    X = np.random.default_rng(seed).normal(size=shape)
    summary = summarize(ColumnSelector(5).fit(X), X)
    assert summary["verdict"] == "no_better_than_random"
    assert "no better than random" in summary["finding"]
    assert summary["explained_unchosen"] < 0.01
    assert ("cross-validation" in summary["protocol"]) == (shape[0] < 1000)


def test_subjects_do_not_straddle_the_split():
    rng = np.random.default_rng(0)
    subjects = np.repeat(np.arange(12), 10)
    X = rng.normal(size=(12, 60))[subjects] + 0.5 * rng.normal(size=(120, 60))
    panel = ColumnSelector(11).fit(X)
    assert summarize(panel, X)["explained_unchosen"] > 0.3
    assert summarize(panel, X, groups=subjects)["explained_unchosen"] < 0.1


def test_a_rare_class_reaches_every_fold():
    labels = np.array(["common"] * 95 + ["rare"] * 5)
    sample = ColumnSelector(rebuild="y")._read(planted(100), RowKeys(), labels, None)
    assert [(labels[held.test] == "rare").sum() for held in Folds.of(sample, 0).holdouts] == [1] * 5


def test_without_rows_the_figures_are_marked_as_training_ones():
    X = planted(200)
    panel = ColumnSelector(3).fit(X)
    summary = summarize(panel)
    assert not summary["held_out"]
    assert "training rows" in summary["finding"]
    assert summary["random_explained"] is None
    assert summary.keys() == summarize(panel, X).keys()


def test_random_panels_obey_the_same_constraints():
    X = planted(300)
    X[:, 8:] = np.random.default_rng(1).normal(size=(300, 8))
    free = summarize(ColumnSelector(2).fit(X), X)
    bound = summarize(ColumnSelector(2, quotas={"noise": (range(8, 16), 2, None)}).fit(X), X)
    assert bound["random_unchosen"] < 0.01 < free["random_unchosen"]
    assert summarize(ColumnSelector(2, include=[0, 1]).fit(X), X)["verdict"] is None


def test_any_selector_can_be_summarized():
    X = planted(100)
    panel = PFA(3).fit(X)
    for summary in summarize(panel), summarize(panel, X):
        assert [feature["name"] for feature in summary["features"]] == summary["selected"]
        assert 0.2 < summary["explained"] < 0.9


def test_too_few_rows_are_refused():
    X = planted(4)
    with pytest.raises(InputError, match="too few rows"):
        summarize(ColumnSelector(1).fit(X), X)
