"""``reason_codes`` on a lender's model whose every weight is known."""

import copy
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy.special import expit, logit

import suffice
from suffice import Flowchart, InputError, Notice
from suffice.storage.packing import Packer

REASONS = [f"reason_{place}" for place in (1, 2, 3, 4)]


def applicants(count, seed):
    rng = np.random.default_rng(seed)
    debt = rng.normal(size=count)
    columns = {"id": [f"a{seed}-{row}" for row in range(count)], "debt": debt}
    columns |= {name: rng.normal(size=count) for name in ("income", "late", "noise")}
    columns["job"] = pd.Categorical(rng.choice(["none", "part", "full"], count))
    return pd.DataFrame(columns, index=np.arange(count)[::-1] + 1000)


def terms(X):
    """Each feature's part in the log odds of a decline."""
    debt, income, late, job = (np.asarray(X[name]) for name in ("debt", "income", "late", "job"))
    parts = {"debt": 2 * debt, "income": -1.5 * income, "late": late, "job": 2.0 * (job == "none")}
    return pd.DataFrame(parts)


class Lender:
    classes_ = np.array(["approve", "decline"])

    def predict_proba(self, X):
        risks = expit(terms(X).sum(axis=1).to_numpy() - 1.5)
        return np.column_stack([1 - risks, risks])


def risks(X):
    return Lender().predict_proba(X)[:, 1]


def fit(kind=Flowchart, **arguments):
    return kind(**{"model": Lender(), "ignore": "id"} | arguments).fit(applicants(1000, 0))


def reloaded(explainer, folder):
    suffice.save(explainer, folder / "model")
    return suffice.load(folder / "model")


@pytest.fixture(scope="module")
def chart():
    return fit(max_leaves=4)


@pytest.fixture(scope="module")
def X():
    return applicants(200, 1)


@pytest.mark.parametrize("threshold", [None, 0.2, 0.8])
def test_every_decline_of_the_model_gets_reasons_that_count_against_it(chart, X, threshold):
    codes = chart.reason_codes(X, "decline", threshold=threshold)
    declined = X[risks(X) >= (threshold or 0.5)]
    assert codes.index.tolist() == declined.index.tolist()
    assert codes["id"].tolist() == declined["id"].tolist()
    assert codes["reason_1"].notna().all()
    assert codes["checked"].all()
    assert set(codes["decided_by"]) == {"model"}
    assert chart.decision_threshold is None
    fitted = applicants(1000, 0)
    approved = terms(fitted[risks(fitted) < (threshold or 0.5)])
    excess = terms(declined) - approved.mean()
    margins = logit(risks(declined)) - logit(threshold or 0.5)
    falls = terms(declined).to_numpy()[:, None] - approved.to_numpy()
    reversing = (falls > margins[:, None, None]).mean(axis=1)
    firsts = approved.columns.get_indexer(codes["reason_1"])
    assert reversing[np.arange(len(codes)), firsts].mean() > reversing.max(axis=1).mean() - 0.05
    for row, reasons in enumerate(codes[REASONS].to_numpy()):
        assert all(excess[name][row] > -0.4 for name in reasons if isinstance(name, str))
    assert codes["reversed"].mean() > 0.9


def test_a_threshold_for_the_other_class_needs_the_positive_one_named(chart, X):
    with pytest.raises(InputError, match="--positive"):
        chart.reason_codes(X, "approve", threshold=0.2)
    codes = (
        copy.copy(chart).set_params(positive="decline").reason_codes(X, "approve", threshold=0.2)
    )
    assert codes.index.equals(X.index[risks(X) < 0.2])


def test_a_rows_reasons_do_not_depend_on_its_batch_or_container(chart, X):
    codes = chart.reason_codes(X, "decline")
    alone = chart.reason_codes(
        X.loc[codes.index[3:4]].astype({"job": str}).astype({"job": "category"}), "decline"
    )
    assert alone.fillna("").to_numpy().tolist() == codes[3:4].fillna("").to_numpy().tolist()
    polars = chart.reason_codes(
        pl.DataFrame({name: X[name].tolist() for name in X.columns[::-1]}), "decline"
    )
    assert polars["row"].to_list() == np.flatnonzero(risks(X) >= 0.5).tolist()
    assert polars[REASONS].fill_null("").rows() == list(
        map(tuple, codes[REASONS].fillna("").to_numpy())
    )
    record = chart.reason_codes(X.loc[codes.index[3]].to_dict(), "decline")
    assert record["id", "reason_1"].row(0) == tuple(codes[["id", "reason_1"]].iloc[3])
    none = chart.reason_codes(X[risks(X) < 0.5], "decline")
    assert len(none) == 0
    assert list(none) == list(codes)


def test_a_chart_cannot_reveal_more_and_marks_the_rows_that_differ(chart, X):
    codes = chart.reason_codes(X, "decline")
    agrees = chart.predict(X.loc[codes.index]) == "decline"
    assert not agrees.all()
    assert codes["agreement"].tolist() == np.where(agrees, "agrees", "differs").tolist()


@pytest.mark.brief_fits
def test_the_sequential_explainer_reveals_more_and_stands_in_for_the_model(X, tmp_path):
    explainer = fit(suffice.SequentialExplainer, budget=1, effort=0.2)
    codes = explainer.reason_codes(X, "decline")
    agrees = explainer.predict(X.loc[codes.index]) == "decline"
    assert ((codes["agreement"] == "agrees") == agrees).all()
    assert (codes["agreement"][~agrees] == "extended").mean() > 0.7
    saved = reloaded(explainer, tmp_path).reason_codes(X, "decline", model_outputs=risks(X))
    assert saved["agreement"].equals(codes["agreement"])
    assert not saved["checked"].any()
    assert (saved["reason_1"] == codes["reason_1"]).mean() > 0.75


def test_a_shown_feature_that_the_model_ignores_is_no_reason(X):
    with pytest.warns(Notice, match="show 'noise', which the model does not seem to use"):
        codes = fit(include="noise").reason_codes(X, "decline")
    assert "noise" not in codes[REASONS].to_numpy()


def test_excluded_features_are_no_reasons_and_groups_are_replaced_whole(X):
    seen = []

    def model(table):
        seen.append(table)
        return Lender().predict_proba(table)

    explainer = fit(model=model, exclude="late", feature_groups={"means": ["debt", "income"]})
    codes = explainer.reason_codes(X, 1)
    assert set(codes[REASONS].stack().dropna()) == {"means", "job"}
    assert codes["value_1"][codes["reason_1"] == "means"].str.match(r"\(debt .*, income ").all()
    tried, known = pd.concat(seen), pd.concat([X, applicants(1000, 0)])
    for together in (["debt", "income"], ["id", "late"]):
        assert len(tried.merge(known[together])) == len(tried)


def test_a_model_that_gives_only_labels_on_an_array():
    X = np.random.default_rng(0).normal(size=(400, 4))
    chart = Flowchart(model=lambda Z: np.where((Z[:, :2] > 0.5).any(axis=1), "no", "yes")).fit(X)
    codes = chart.reason_codes([[2, 2, 2, 2], [0, 0, 0, 0], [-1, 2, 2, 2]], "no", top=3)
    assert codes["row"].to_list() == [0, 2]
    assert codes["reversed"].to_list() == [1, 1]
    assert sorted(codes.row(0)[1:3]) == ["column_1", "column_2"]
    assert codes.row(1)[1:4] == ("column_2", None, None)
    assert (
        chart.reason_codes([[-1, 2, 2, 2]], "no", wording={1: "Second"})["reason_1"][0] == "Second"
    )


@pytest.mark.filterwarnings("ignore:The gaps in column 'late' alone predict")
def test_apply_gives_the_model_its_own_codes_for_gaps(X):
    coded = X.assign(late=np.where(X["noise"] > 1, 99, X["late"]))
    chart = Flowchart(model=Lender(), ignore="id", missing={"late": 99}).fit(coded)
    codes = suffice.apply(chart, coded, reasons="decline")
    assert codes.index.equals(X.index[risks(coded) >= 0.5])
    assert (codes["value_1"][coded["late"] == 99] == "missing").all()


def test_features_with_one_wording_are_one_reason(chart, X):
    wording = {"Debt": "Cannot afford it", "income": "Cannot afford it", "job": "Work: {value}"}
    with pytest.warns(Notice, match="no wording for 'late'"):
        codes = chart.reason_codes(X, "decline", wording=wording)
    assert set(codes[REASONS].stack().dropna()) == {"Cannot afford it", "Work: none", "late"}
    assert codes[REASONS].eq("Cannot afford it").sum(axis=1).max() == 1


def test_a_file_holds_no_fitted_row_and_says_whose_decisions_it_lists(chart, X, tmp_path):
    packer = Packer()
    packer.pack(chart)
    fitted = applicants(1000, 0)
    assert "a0-" not in str(packer.objects)
    stored = chart.quantiles_.values.reshape(-1, 5)[:, None, :3]
    assert not np.isclose(stored, fitted[["debt", "income", "late"]]).all(axis=2).any()
    saved = reloaded(chart, tmp_path)
    assert saved.background_ is None
    codes = saved.reason_codes(X, "decline", model_outputs=chart.predict(X))
    assert codes.index.equals(X.index[chart.predict(X) == "decline"])
    assert set(codes["decided_by"]) == {"model"}
    assert not codes["checked"].any()
    for reasons, shown in zip(
        codes[REASONS].to_numpy(), chart.explain(X.loc[codes.index]).features, strict=True
    ):
        assert reasons[0] in shown
        assert set(pd.Series(reasons).dropna()) <= set(shown)


def test_a_loaded_explainer_that_is_given_its_model_takes_donors_from_the_batch(chart, X, tmp_path):
    saved = reloaded(chart, tmp_path).set_params(model=Lender())
    with pytest.warns(Notice, match="comparing the rows of X with one another"):
        assert saved.reason_codes(X, "decline")["reversed"].mean() > 0.9
    with pytest.warns(Notice, match="not checked against the model"):
        codes = saved.reason_codes(X[X["debt"] > 1.5], "decline")
    assert not codes["checked"].any()
    assert codes["reason_1"].notna().all()


@pytest.mark.filterwarnings("ignore:.* got no reason")
def test_outputs_are_labels_or_the_chance_of_the_positive_class(chart, X):
    explainer = copy.copy(chart).set_params(model=None)
    declined = X.index[risks(X) >= 0.3]
    labels = np.where(risks(X) >= 0.3, "Decline", "approve")
    assert explainer.reason_codes(X, "decline", model_outputs=labels).index.equals(declined)
    scored = X.assign(score=np.r_[np.nan, risks(X)[1:]])
    with pytest.warns(Notice, match="Left out 1 row with no output"):
        codes = explainer.reason_codes(scored, "decline", model_outputs="score", threshold=0.3)
    assert codes.index.equals(declined[declined != X.index[0]])
    with pytest.warns(Notice, match="probabilities are those of 'decline'"):
        explainer.reason_codes(X, "decline", model_outputs=1 - risks(X))
    for outputs, message in [
        (100 * risks(X), "from 0 to 1"),
        (["refer"] * len(X), "has 'refer'"),
        (risks(X)[1:], "199 values for 200 rows"),
        ("scores", "no column named 'scores'"),
    ]:
        with pytest.raises(InputError, match=message):
            explainer.reason_codes(X, "decline", model_outputs=outputs)


def test_a_row_that_no_feature_counts_against_is_listed_with_a_notice(chart, X):
    explainer, best = copy.copy(chart).set_params(model=None), X.iloc[[risks(X).argmin()]]
    with pytest.warns(Notice, match="1 row got no reason"):
        codes = explainer.reason_codes(best, "decline", model_outputs=["decline"])
    assert codes["reason_1"].isna().all()
    assert codes["agreement"].tolist() == ["differs"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"outcome": "declined"}, "Did you mean 'decline'"),
        ({"top": 0}, "top"),
        ({"threshold": 30}, "threshold"),
        ({"model_outputs": "score"}, "has its model"),
        ({"wording": ["Debt"]}, "wording is a list"),
        ({"wording": {"debt": 3}}, "is not text"),
        ({"wording": {"age": "Too young"}}, "No feature has any text"),
    ],
)
def test_bad_arguments_are_named(chart, X, arguments, message):
    with pytest.raises(InputError, match=message):
        chart.reason_codes(X, **{"outcome": "decline"} | arguments)


@pytest.mark.parametrize(
    ("name", "message"), [("sequential_regression", "predicts a number"), ("images", "for tables")]
)
def test_only_decisions_about_a_table_have_reason_codes(name, message):
    saved = suffice.load(Path(__file__).parents[2] / "storage" / "version_1" / f"{name}.suffice")
    with pytest.raises(InputError, match=message):
        saved.reason_codes(None, 1)
