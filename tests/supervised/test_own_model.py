"""``estimator=``, ``scoring=``, ``cv=`` and ``within=``, and the tables that people have."""

import pickle

import anndata
import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse
from sklearn import metrics
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import FixedThresholdClassifier, GroupKFold, KFold, cross_val_score
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler
from sklearn.svm import LinearSVC

import suffice
from suffice import InputError, Notice, SupervisedSelector

RNG = np.random.default_rng(0)
X = pd.DataFrame(RNG.normal(size=(300, 6)), columns=list("abcdef"))
Y = (X @ [4, 2, 0.5, 0, 0, 0] + RNG.normal(size=300)).to_numpy()
ILL = np.where(Y > 2, "ill", "well")


class Counted(LinearRegression):
    fits = 0

    def fit(self, X, y):
        Counted.fits += 1
        return super().fit(X, y)


def test_the_users_model_judges_in_a_few_fits_and_predicts_from_the_kept_columns():
    chosen = SupervisedSelector(estimator=Counted()).fit(X, Y)
    assert (chosen.features_, Counted.fits < 60) == (["a", "b", "c"], True)
    expected = LinearRegression().fit(X[["a", "b", "c"]], Y).predict(X[["a", "b", "c"]])
    for rows in X, X[["c", "a", "b"]], pl.from_pandas(X), X.to_dict("records"):
        assert pickle.loads(pickle.dumps(chosen)).predict(rows) == pytest.approx(expected)
    assert chosen.estimator_.n_features_in_ == 3


def test_a_model_gets_the_features_that_it_can_use():
    y = 3 * X["a"] ** 2 + X["b"] + 0.2 * Y
    y -= 0.8 * X["a"]
    assert SupervisedSelector(1, estimator=KNeighborsRegressor()).fit(X, y).features_ == ["a"]
    assert SupervisedSelector(1, estimator=LinearRegression()).fit(X, y).features_ == ["b"]


@pytest.mark.parametrize(
    "prepare",
    [
        make_column_transformer((StandardScaler(), list("abcdef")), (OneHotEncoder(), ["town"])),
        make_column_transformer((StandardScaler(), list(range(6))), (OneHotEncoder(), [6])),
        FunctionTransformer(lambda rows: rows[list("abcdef")].assign(t=rows["town"] == "Ayr")),
    ],
)
def test_a_pipeline_that_names_its_columns_needs_only_the_kept_ones(prepare):
    table = X.assign(town=np.resize(["Ayr", "Bath"], 300)).set_axis(np.arange(300)[::-1])
    y, model = Y + 10 * (table["town"] == "Ayr"), make_pipeline(prepare, LinearRegression())
    chosen = SupervisedSelector(2, estimator=model).fit(table, y)
    design = np.c_[table["a"], table["town"] == "Ayr"]
    expected = LinearRegression().fit(design, y).predict(design)
    assert chosen.predict(table[["town", "a"]]) == pytest.approx(expected)


def test_a_column_that_the_pipeline_drops_is_never_chosen():
    model = make_pipeline(make_column_transformer(("passthrough", list("bcd"))), LinearRegression())
    assert SupervisedSelector(2, estimator=model).fit(X, Y).features_ == ["b", "c"]


def test_errors_are_those_of_the_given_folds_and_measure():
    folds, model = KFold(3, shuffle=True, random_state=1), LinearRegression()
    expected = -cross_val_score(model, X, Y, cv=folds, scoring="neg_mean_absolute_error").mean()
    scorer = metrics.make_scorer(metrics.mean_absolute_error, greater_is_better=False)
    for cv, scoring in (folds, "mae"), (list(folds.split(X)), scorer):
        chosen = SupervisedSelector(estimator=model, scoring=scoring, cv=cv).fit(X, Y)
        assert chosen.errors_[6] == pytest.approx(expected)
    groups = np.arange(300) // 10
    expected = 1 - cross_val_score(model, X, Y, groups=groups, cv=GroupKFold(3)).mean()
    chosen = SupervisedSelector(estimator=model, cv=GroupKFold(3)).fit(X, Y, groups=groups)
    assert chosen.errors_[6] == pytest.approx(expected)


@pytest.mark.parametrize(("within", "size"), [(0.02, 3), (0.6, 2), (6, 1)])
def test_within_is_a_share_of_the_error_of_all_features(within, size):
    chosen = SupervisedSelector(within=within).fit(X, Y)
    assert chosen.features_ == list("abc")[:size]
    assert chosen.errors_[size] <= (1 + within) * chosen.errors_[6]


def test_the_size_changes_with_no_new_search(monkeypatch, tmp_path):
    suffice.save(SupervisedSelector(1, exclude="f").fit(X, Y), tmp_path / "model")
    chosen = suffice.load(tmp_path / "model")
    assert chosen.ranking_[[0, 1, 2, 5]].tolist() == [1, 2, 3, 6]
    monkeypatch.delattr("suffice.supervised.selector.Choice")
    assert list(chosen.with_size(2).transform(X)) == ["a", "b"]
    with pytest.raises(InputError, match=r"with_size\(k, X, y\)"):
        chosen.with_size(2).predict(X)
    assert chosen.with_size(3, X, Y).score(X[["a", "b", "c"]], Y) > 0.94 > chosen.score(X, Y)
    with pytest.raises(InputError, match="more than the 5"):
        chosen.with_size(6)


@pytest.mark.parametrize(
    ("arguments", "y", "message"),
    [
        ({"estimator": LinearSVC(), "scoring": "log_loss"}, ILL, "needs probabilities"),
        ({"estimator": LinearSVC(), "decision_threshold": 0.2}, Y > 0, "needs probabilities"),
        ({"estimator": StandardScaler()}, Y, "Give a classifier"),
        ({"estimator": LinearRegression}, Y, "Give a classifier"),
        ({"estimator": LinearRegression(), "task": "classification"}, ILL, "is for regression"),
        ({"scoring": "f1"}, Y, "cannot score this target"),
        ({"scoring": "mae"}, ILL, "cannot score this target"),
        ({"scoring": "acuracy"}, ILL, "accuracy"),
        ({"scoring": ["mae", "r2"]}, Y, "Give one name"),
        ({"cv": 1}, Y, "cv"),
        ({"cv": GroupKFold(3)}, Y, "cv cannot split"),
        ({"within": -1}, Y, "within"),
    ],
)
def test_a_bad_combination_is_refused_before_the_search(arguments, y, message, monkeypatch):
    monkeypatch.delattr("suffice.supervised.selector.Choice")
    with pytest.raises(InputError, match=message):
        SupervisedSelector(**arguments).fit(X, y)


def test_the_figures_speak_in_the_users_measure():
    result = suffice.evaluate(
        SupervisedSelector(2, scoring="mae"), X[:200], Y[:200], test=(X[200:], Y[200:])
    )
    found, error = result.summary, abs(result.model.predict(X[200:]) - Y[200:]).mean()
    assert (found["metric"], found["score"]) == ("mean_absolute_error", pytest.approx(error))
    assert found["score_interval"][0] < error < found["score_interval"][1] < found["chance"]
    assert f"MAE {error:#.3g}" in found["finding"]
    assert "R²" not in suffice.report(result).html.replace("loss in R²", "")


def test_a_measure_is_about_the_positive_class_and_the_models_own_decisions():
    model = FixedThresholdClassifier(LogisticRegression(), threshold=0.9)
    selector = SupervisedSelector(2, estimator=model, scoring="f1", positive="ill")
    result = suffice.evaluate(selector, X[:200], ILL[:200], test=(X[200:], ILL[200:]))
    expected = metrics.f1_score(ILL[200:], result.model.predict(X[200:]), pos_label="ill")
    assert result.summary["score"] == pytest.approx(expected)


def test_a_model_without_probabilities_is_ranked_by_its_scores():
    selector = SupervisedSelector(2, estimator=LinearSVC(), scoring="roc_auc")
    result = suffice.evaluate(selector, X[:200], ILL[:200], test=(X[200:], ILL[200:]))
    scores = result.model.estimator_.decision_function(X[200:][["a", "b"]])
    assert result.summary["score"] == pytest.approx(metrics.roc_auc_score(ILL[200:], scores))
    assert (hasattr(result.model, "predict_proba"), result.summary["decisions"]) == (False, None)


def test_a_file_keeps_the_choice_and_never_another_predictor_than_the_users(tmp_path):
    with pytest.warns(Notice, match="not your estimator"):
        suffice.save(SupervisedSelector(2, estimator=LinearRegression()).fit(X, Y), tmp_path / "m")
    loaded = suffice.load(tmp_path / "m")
    assert list(suffice.apply(loaded, X)) == ["a", "b"]
    with pytest.raises(InputError, match="no predictor"):
        loaded.predict(X)


def test_a_line_is_drawn_and_saved(tmp_path):
    suffice.save(SupervisedSelector(3).fit(X, Y), tmp_path / "model")
    far = suffice.load(tmp_path / "model").predict(X[:1] * 0 + [3, 3, 3, 0, 0, 0])
    assert far == pytest.approx(19.5, abs=1.5)


@pytest.mark.parametrize("stays_sparse", [False, True])
def test_sparse_matrices_and_cells_are_selected_from(stays_sparse, monkeypatch):
    if stays_sparse:
        monkeypatch.setattr("suffice.labelled.spaces.table.MOST_DENSE_VALUES", 0)
        monkeypatch.setattr("suffice.supervised.choice.MOST_DENSE_VALUES", 0)
        monkeypatch.setattr("suffice.supervised.choice._LEAST_DENSE_COLUMNS", 10)
    values = sparse.random_array((300, 40), density=0.3, rng=0, format="csr")
    y = 5 * values[:, [7, 31]].sum(axis=1) + np.random.default_rng(0).normal(size=300) / 3
    result = suffice.evaluate(
        SupervisedSelector(2), values[:200], y[:200], test=(values[200:], y[200:])
    )
    chosen = result.model
    assert (chosen.selected_.tolist(), sparse.issparse(chosen.transform(values))) == ([7, 31], True)
    assert chosen.score(values[200:], y[200:]) == pytest.approx(result.summary["score"])
    assert chosen.predict(values) == pytest.approx(chosen.predict(values.toarray()))
    cells = anndata.AnnData(values, {"dose": y}, {"var_names": [f"g{j}" for j in range(40)]})
    panel = SupervisedSelector(2, estimator=LinearRegression()).fit(cells, "dose")
    assert sorted(panel.features_) == ["g31", "g7"]
    assert panel.score(panel.transform(cells), y) > 0.9


@pytest.mark.filterwarnings("ignore::suffice.Notice")
def test_ordered_categories_keep_their_order():
    rng, grades = np.random.default_rng(0), ["poor", "fair", "good", "great", "best", "beyond"]
    codes = rng.integers(6, size=120)
    y = codes + 2 * rng.normal(size=120)
    for frame in (
        pd.DataFrame({"grade": pd.Categorical.from_codes(codes, grades, ordered=True)}),
        pl.DataFrame({"grade": pl.Series(np.array(grades)[codes], dtype=pl.Enum(grades))}),
    ):
        chosen = SupervisedSelector(1).fit(frame, y)
        assert (np.diff(chosen.mixes_[0].line.predict(np.arange(6.0)[:, None])) > 0).all()
        assert (np.diff(chosen.predict(pl.DataFrame({"grade": grades}))) > 0).all()


def test_hundreds_of_levels_each_get_their_mean():
    rng = np.random.default_rng(0)
    effects, shop = rng.normal(size=300), rng.permutation(np.arange(4200) % 300)
    table = pl.DataFrame({"aisle": np.char.add("a", shop.astype(str)), "x": rng.normal(size=4200)})
    chosen = SupervisedSelector(1).fit(table, effects[shop] + 0.3 * rng.normal(size=4200))
    assert chosen.score(table, effects[shop]) > 0.97


def test_a_long_tail_does_not_decide_the_choice():
    rng = np.random.default_rng(1)
    values = rng.normal(size=(1000, 10))
    y = np.exp(0.5 * values[:, 8:].sum(axis=1) + 2 * rng.normal(size=1000))
    with pytest.warns(Notice, match="long tail"):
        chosen = SupervisedSelector(2).fit(values, y)
    assert (chosen.selected_.tolist(), chosen.predict(values).min() > 0) == ([8, 9], True)


def test_rates_are_weighed_by_their_exposure():
    rng = np.random.default_rng(0)
    values = rng.normal(size=(4000, 4))
    exposure, rate = np.exp(values[:, 0]).clip(0.02, 3) / 3, 0.3 * np.exp(0.7 * values[:, 1])
    counts = rng.poisson(exposure * rate)
    chosen = SupervisedSelector(1, scoring="poisson").fit(
        values, counts / exposure, sample_weight=exposure
    )
    assert chosen.selected_.tolist() == [1]
    assert chosen.predict(values) @ exposure == pytest.approx(counts.sum(), rel=0.1)


def test_the_one_marker_of_a_rare_class_is_kept():
    rng = np.random.default_rng(0)
    values = rng.normal(size=(2000, 5))
    y = np.where(
        rng.random(2000) < 0.02,
        "rare",
        np.where(values[:, 0] + rng.normal(size=2000) > 0, "a", "b"),
    )
    values[y == "rare", 3] += 2
    assert {0, 3} <= set(SupervisedSelector().fit(values, y).selected_)


@pytest.mark.filterwarnings("ignore::suffice.Notice")
def test_a_test_row_that_copies_a_training_row_does_not_shift_the_others():
    selector, rows = SupervisedSelector(2, estimator=LinearRegression()), np.r_[0, 200:300]
    result = suffice.evaluate(selector, X[:200], Y[:200], test=(X.iloc[rows], Y[rows]))
    assert result.summary["score"] > 0.9


@pytest.mark.parametrize("scoring", ["roc_auc", "neg_log_loss"])
def test_a_long_table_that_is_sorted_by_class_can_be_scored(scoring):
    values = np.random.default_rng(0).normal(size=(6000, 3))
    values = values[np.argsort(values[:, 0] + values[::-1, 0] / 4)]
    chosen = SupervisedSelector(1, scoring=scoring).fit(values, np.arange(6000) >= 5200)
    assert chosen.selected_.tolist() == [0]
    assert np.isfinite(list(chosen.errors_.values())).all()


def test_every_column_may_be_included():
    result = suffice.evaluate(SupervisedSelector(include=["a", "b"]), X[["a", "b"]], Y)
    assert result.summary["selected"] == ["a", "b"]


def test_a_risk_takes_no_threshold():
    with pytest.raises(InputError, match="needs a chance"):
        SupervisedSelector(1, decision_threshold=0.3).fit(X, (Y > 0, abs(Y)))
