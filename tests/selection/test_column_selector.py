import pickle
import tracemalloc

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.base import clone
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

from suffice import ColumnSelector, InputError, Notice

pytestmark = pytest.mark.filterwarnings("ignore:Set aside 'person_id'. an identifier")


@pytest.mark.parametrize("rows", [150, 600])
def test_finds_planted_columns(rows):
    rng = np.random.default_rng(0)
    sources = rng.normal(size=(rows, 5))
    X = sources @ rng.normal(size=(5, 500)) + 2 * rng.normal(size=(rows, 500))
    X[:, [3, 50, 200, 310, 499]] = sources
    assert ColumnSelector(5).fit(X).selected_.tolist() == [3, 50, 200, 310, 499]


@pytest.mark.parametrize("shape", [(300, 20), (30, 500)])
@pytest.mark.parametrize("scale", [True, False])
def test_the_error_curve_is_that_of_least_squares(correlated, rebuilt, shape, scale):
    X = correlated(*shape) * np.geomspace(0.1, 10, shape[1]) + 1e6
    panel = ColumnSelector(6, scale=scale).fit(X)
    scaled = X / X.std(axis=0) if scale else X
    expected = [1 - rebuilt(scaled, panel.order_[:size]) for size in range(1, 7)]
    np.testing.assert_allclose(panel.error_curve_, expected, atol=1e-6)
    assert panel.selected_.tolist() == sorted(panel.order_)
    assert panel.score(X) == pytest.approx(panel.training_score_)


def test_units_do_not_matter_when_scaled(correlated):
    X = correlated(200, 15)
    rescaled = X * np.geomspace(1e-9, 1e9, 15)
    first, second = (ColumnSelector(4).fit(table) for table in (X, rescaled))
    assert first.order_.tolist() == second.order_.tolist()
    assert first.score(X) == pytest.approx(second.score(rescaled))


@pytest.mark.parametrize("share", [0.5, 0.9, 0.97])
def test_explained_gives_the_smallest_panel_that_reaches_it(correlated, share):
    X = correlated(200, 20)
    panel = ColumnSelector(explained=share).fit(X)
    assert panel.score(X) >= share - 1e-9
    assert ColumnSelector(len(panel.order_) - 1).fit(X).score(X) < share


def test_all_of_the_variance_takes_every_column(correlated):
    assert len(ColumnSelector(explained=1).fit(correlated(200, 20)).order_) == 20


def test_with_no_size_it_stops_at_the_rank(correlated):
    assert len(ColumnSelector().fit(correlated(500, 60, rank=5, noise=0.1)).selected_) == 5


def test_reconstruct_is_close_to_least_squares_with_many_rows(correlated):
    X = correlated(3000, 12) + 50
    panel = ColumnSelector(4).fit(X)
    chosen = panel.transform(X)
    expected = LinearRegression().fit(chosen, X).predict(chosen)
    np.testing.assert_allclose(panel.reconstruct(chosen), expected, atol=0.03)
    np.testing.assert_array_equal(panel.reconstruct(X)[:, panel.selected_], chosen)
    np.testing.assert_allclose(panel.reconstruct(chosen[:1]), panel.reconstruct(chosen)[:1])


def test_ridge_rescues_a_panel_nearly_as_large_as_the_rows(correlated):
    X = correlated(240, 600)
    train, test = X[:40], X[40:]
    panel = ColumnSelector(38, scale=False).fit(train)
    plain = LinearRegression().fit(panel.transform(train), train).predict(panel.transform(test))
    assert np.square(panel.reconstruct(test) - test).mean() < np.square(plain - test).mean() / 3


def test_a_column_that_hardly_varied_cannot_throw_a_row_far_off(correlated):
    X = correlated(200, 10)
    X[:, 0] = np.arange(200) == 5
    X[150, 0] = 1e4
    panel = ColumnSelector(3, include=0).fit(X[:100])
    rebuilt = panel.reconstruct(X[150:151])[0]
    assert rebuilt[0] == 1e4
    assert np.abs(rebuilt[1:]).max() < 2 * np.abs(X[:, 1:]).max()


def test_a_gap_in_a_chosen_column_is_rebuilt_from_the_rest(correlated):
    X = correlated(3000, 10)
    panel = ColumnSelector(4).fit(X)
    chosen = panel.transform(X).copy()
    expected = LinearRegression().fit(chosen[:, 2:], X).predict(chosen[:, 2:])
    chosen[:, :2], chosen[0] = np.nan, np.nan
    result = panel.reconstruct(chosen)
    np.testing.assert_allclose(result[1:], expected[1:], atol=0.03)
    np.testing.assert_allclose(result[0], X.mean(axis=0))


@pytest.mark.parametrize("shape", [(600, 30), (60, 500)])
def test_many_gaps_do_less_harm_than_filling_in_means(correlated, shape):
    X = correlated(shape[0] + 500, shape[1])
    train, test = X[500:].copy(), X[:500]
    train[np.random.default_rng(0).random(train.shape) < 0.4] = np.nan
    filled = np.where(np.isnan(train), np.nanmean(train, axis=0), train)
    errors = [
        np.square(ColumnSelector(6).fit(rows).reconstruct(test) - test).mean()
        for rows in (train, filled)
    ]
    assert errors[0] < 0.9 * errors[1]


def test_gaps_do_not_make_an_unrelated_category_look_useful():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"kind": rng.choice(list("abcde"), 3000), "x": rng.normal(size=3000)})
    frame["job"] = rng.choice(["p", "q", "r"], 3000)
    frame.loc[::10, "x"] = np.nan
    frame.loc[(frame.kind == "a") | (frame.x > 2), "job"] = None
    panel = ColumnSelector(1, include="kind", rebuild="x").fit(frame)
    assert panel.reasons_[0].gain < 0.01
    panel = ColumnSelector(1, include="job").fit(frame)
    assert panel.score(frame) == pytest.approx(panel.training_score_, abs=0.02)


@pytest.mark.filterwarnings("ignore:'column_1' has gaps")
@pytest.mark.filterwarnings("ignore:(Only .*|None) of the .* chosen")
def test_rows_with_no_outside_value_are_dropped(correlated):
    X = correlated(200, 8)
    y = np.where(np.arange(200) < 80, np.nan, X[:, 0] * X[:, 1] + X[:, 2])
    with pytest.warns(Notice, match="dropped"):
        panel = ColumnSelector(2, rebuild="y").fit(X, y)
    expected = ColumnSelector(2, rebuild="y").fit(X[80:], y[80:])
    streamed = (
        ColumnSelector(2, rebuild="y").partial_fit(X[:50], y[:50]).partial_fit(X[50:], y[50:])
    )
    np.testing.assert_allclose(panel.estimate(X), expected.estimate(X))
    np.testing.assert_allclose(streamed.estimate(X), expected.estimate(X))


@pytest.mark.parametrize("library", [pd.DataFrame, pl.DataFrame])
def test_mixed_frames_come_back_in_their_own_type(survey, library):
    frame = survey if library is pd.DataFrame else pl.from_pandas(survey)
    with pytest.warns(Notice, match="person_id"):
        panel = ColumnSelector(3, include="height").fit(frame)
    small = panel.transform(frame)
    whole = panel.reconstruct(small)
    assert type(small) is type(whole) is library
    assert list(small.columns) == panel.get_feature_names_out().tolist()
    assert "city" in small.columns
    assert list(whole.columns) == list(frame.columns)
    assert np.mean(np.array(whole["shirt"].to_list()) == survey["shirt"]) > 0.65
    assert panel.schema_.names[panel.stand_in_[2]] == "height"


def test_a_categorical_column_weighs_as_much_as_a_number():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"kind": rng.choice(list("abcdefgh"), 4000), "x": rng.normal(size=4000)})
    gains = [reason.gain for reason in ColumnSelector(2).fit(frame).reasons_]
    assert gains == pytest.approx([0.5, 0.5], abs=0.01)


def test_rare_categories_share_one_indicator_and_pass_through():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {"code": [f"c{i}" for i in rng.integers(0, 90, 900)], "x": rng.random(900)}
    )
    with pytest.warns(Notice, match="64 commonest"):
        panel = ColumnSelector(1, include="code").fit(frame)
    assert panel.reconstruct(frame)["code"].tolist() == frame["code"].tolist()


def test_an_unseen_category_counts_as_a_gap(survey):
    panel = ColumnSelector(2, include="shirt").fit(survey)
    new = survey.head(3).assign(shirt="XXL")
    with pytest.warns(Notice, match="XXL"):
        assert panel.reconstruct(new)["height"].notna().all()


def test_reordered_columns_are_matched_or_refused(survey):
    panel, reordered = ColumnSelector(3).fit(survey), survey.iloc[:, ::-1]
    pd.testing.assert_frame_equal(panel.reconstruct(reordered), panel.reconstruct(survey))
    with pytest.raises(InputError, match="same order"):
        panel.transform(reordered)


def test_the_weights_table_reproduces_the_rebuild(correlated):
    frame = pd.DataFrame(correlated(100, 4) + 9, columns=["a", "intercept", "c", "d"])
    panel = ColumnSelector(2, include="intercept").fit(frame)
    table = panel.rebuild_weights()
    inputs = frame[table.columns[2:]].to_numpy()
    result = table["(intercept)"].to_numpy() + inputs @ table[:, 2:].to_numpy().T
    np.testing.assert_allclose(result, panel.reconstruct(frame))


@pytest.mark.parametrize(
    ("make", "k", "useful"),
    [
        (lambda X: np.hstack([X[:, :3], X[:, :3], np.full((60, 2), 0.1)]), 7, 3),
        (lambda X: X[:8], 20, 7),
        (lambda X: np.tile(X[:5], (1, 20)), 12, 4),
        (lambda X: np.repeat(X[:4], 30, axis=0), 6, 3),
        (lambda X: np.ones((10, 4)), 2, 0),
    ],
)
def test_k_beyond_the_rank_gives_k_columns_and_a_warning(correlated, make, k, useful):
    X = make(correlated(60, 30))
    with pytest.warns(Notice, match=f"{f'Only {useful}' if useful else 'None'} of the {k} "):
        panel = ColumnSelector(k, exclude=0).fit(X)
    assert len(set(panel.selected_) - {0}) == k
    assert np.isfinite(panel.reconstruct(X)).all()


def test_hundreds_from_thousands_without_repeats(correlated):
    assert len(set(ColumnSelector(200).fit(correlated(300, 2000, rank=30)).selected_)) == 200


@pytest.mark.parametrize("shape", [(30, 30_000), (1_000_000, 6)])
def test_no_square_matrix_of_the_longer_side(correlated, shape):
    X = correlated(*shape) * 1e3
    tracemalloc.start()
    ColumnSelector(5, scale=False).fit(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 150e6


def test_the_input_is_left_alone(correlated):
    for X in correlated(50, 8), correlated(20, 500):
        X[0, 0] = np.nan
        X.flags.writeable = False
        assert np.isfinite(ColumnSelector(3).fit(X).score(X))


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"k": 9}, "k=9 is more than the 5"),
        ({"k": 0}, "whole number"),
        ({"k": 2.5}, "whole number"),
        ({"k": 2, "explained": 0.5}, "not both"),
        ({"explained": 90}, "like 0.9"),
        ({"rebuild": "y"}, r"fit\(X, y\)"),
        ({"rebuild": np.zeros((20, 2))}, "rebuild='y'"),
        ({"rebuild": np.arange(20) % 3}, "rebuild='y'"),
        ({"include": "colum_2"}, "Did you mean 'column_2'"),
    ],
)
def test_bad_arguments_name_their_remedy(correlated, params, message):
    with pytest.raises(InputError, match=message):
        ColumnSelector(**params).fit(correlated(20, 5))


@pytest.mark.parametrize(("value", "message"), [(np.inf, "infinite"), (1e200, "too large")])
def test_unusable_values_name_their_column(correlated, value, message):
    X = correlated(20, 5)
    X[7, 2] = value
    with pytest.raises(InputError, match=f"'column_3'.* {message}"):
        ColumnSelector(2).fit(X)


def test_pickle_clone_and_grid_search(correlated):
    X = correlated(120, 12)
    panel = ColumnSelector(3, quotas={"low": ([0, 1], 1, None)}).fit(X)
    assert pickle.loads(pickle.dumps(panel)).score(X) == clone(panel).fit(X).score(X)
    pipeline = make_pipeline(ColumnSelector(), LinearRegression())
    search = GridSearchCV(pipeline, {"columnselector__k": [1, 6]}, cv=2).fit(X, X.sum(axis=1))
    assert search.best_params_ == {"columnselector__k": 6}


def test_a_score_with_only_constant_columns_left_says_so():
    X = np.column_stack([np.random.default_rng(0).normal(size=(50, 2)), np.full(50, 3.3)])
    panel = ColumnSelector(2, scale=False).fit(X)
    with pytest.warns(Notice, match="itself chosen, or constant"):
        assert np.isnan(panel.score(X))


@pytest.mark.parametrize("container", [np.asarray, pd.DataFrame])
def test_the_names_out_of_an_array_can_be_included_and_excluded(container):
    X = container(np.random.default_rng(0).normal(size=(60, 8)))
    old = ColumnSelector(k=2, include=[6, 1]).fit(X)
    names = old.get_feature_names_out()
    assert ColumnSelector(k=3, include=names).fit(X).order_[:2].tolist() == [1, 6]
    assert ColumnSelector(k=6, exclude=names).fit(X).selected_.tolist() == [0, 2, 3, 4, 5, 7]
    grouped = ColumnSelector(k=1, feature_groups={"x1": [4, 5]}, include="x1")
    assert grouped.fit(X).selected_.tolist() == [4, 5]


def test_a_named_table_has_no_column_x0():
    X = pl.from_numpy(np.random.default_rng(0).normal(size=(60, 2)), ["column_1", "column_2"])
    with pytest.raises(InputError, match="no column named 'x0'"):
        ColumnSelector(k=1, include="x0").fit(X)
