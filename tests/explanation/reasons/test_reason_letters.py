"""Reasons that can go into a letter: their direction, their number, and their words."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import suffice
from suffice import Flowchart, InputError, Notice, SequentialExplainer


def applicants(count, seed=0):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(count, 4)), columns=["age", "debt", "faint", "fainter"])
    home = pd.Series(rng.choice(["own", "rent", "with_family"], count))
    flags = {name: (rng.random(count) < 0.3).astype(int) for name in ("has_car", "has_pet")}
    return pd.concat([X, pd.get_dummies(home, prefix="home", dtype=int)], axis=1).assign(**flags)


class Lender:
    """It declines the young, the old, debtors and tenants."""

    classes_ = np.array(["approve", "decline"])

    def predict_proba(self, X):
        odds = 2 * X["age"] ** 2 + 2 * X["debt"] + 3 * X["home_rent"] + 0.02 * X["faint"] - 4
        return np.column_stack([expit(-odds), expit(odds)])


@pytest.fixture(scope="module")
def chart():
    return Flowchart(model=Lender(), max_leaves=8).fit(applicants(1000))


def listed(codes, X):
    """Give each reason a line, with its row's age."""
    stubs = ["reason", "value", "direction"]
    long = pd.wide_to_long(codes.assign(row=codes.index, age=X["age"]), stubs, "row", "n", "_")
    return long.dropna(subset="reason")


def test_a_direction_is_that_of_the_rows_own_value(chart):
    X = applicants(300, 1)
    found = listed(chart.reason_codes(X, "decline"), X)
    age = found[(found["reason"] == "age") & (found["age"].abs() > 1)]
    assert set(age["direction"]) == {"high", "low"}
    assert ((age["direction"] == "high") == (age["age"] > 0)).all()
    assert set(found.loc[found["reason"] == "debt", "direction"]) == {"high"}
    assert set(found["reason"]) == {"age", "debt", "home"}


def test_one_hot_columns_are_one_reason_also_after_saving(chart, tmp_path):
    X = applicants(300, 1)
    suffice.save(chart, tmp_path / "model")
    loaded = suffice.load(tmp_path / "model")
    assert chart.one_hot_ == loaded.one_hot_ == {"home": [4, 5, 6]}
    found = listed(chart.reason_codes(X, "decline", wording=None), X)
    assert set(found.loc[found["reason"] == "home", "value"]) == {"rent"}
    donors = loaded.quantiles_.donors(1, [np.array([4, 5, 6])])
    assert np.mean(donors[:, 4:7].sum(axis=1) == 1) > 0.9


def test_wording_differs_by_direction_and_is_never_contradicted(chart, tmp_path):
    X, path = applicants(300, 1), tmp_path / "wording.csv"
    lines = (
        "feature,wording,high,low",
        "age,,Old,Young",
        "debt,Debt is {direction},,",
        "home,Home,,",
    )
    path.write_text("\n".join(lines))
    found = listed(chart.reason_codes(X, "decline", wording=path), X)
    assert set(found["reason"]) == {"Old", "Young", "Debt is high", "Home"}
    assert set(found.loc[found["reason"] == "Young", "direction"]) == {"low"}
    wording = {"age": "Age too high", "debt": "Debt", "home_rent": "You rent"}
    with pytest.warns(Notice, match=r"another direction than that of 'age \(low\)'"):
        found = listed(chart.reason_codes(X, "decline", wording=wording), X)
    assert set(found["reason"]) == {"Age too high", "age is low", "Debt", "You rent"}
    assert set(found.loc[found["reason"] == "Age too high", "direction"]) == {"high"}
    with pytest.raises(InputError, match="any of 'high', 'low'"):
        chart.reason_codes(X, "decline", wording={"age": {"up": "Old"}})


@pytest.mark.brief_fits
def test_a_guarantee_covers_the_reasons_that_the_row_shows():
    X = applicants(900)[["age", "debt", "home_rent", "faint"]]
    fitted = SequentialExplainer(max_disagreement=0.1, model=Lender(), effort=0.1).fit(X)
    codes = fitted.reason_codes(X, "decline", top=2)
    shown = pd.DataFrame(fitted.select(X), columns=X.columns)
    second = codes.dropna(subset="reason_2")
    expected = [shown.loc[row, name] for row, name in second["reason_2"].items()]
    assert second["covered_2"].tolist() == expected
    assert set(expected) == {True, False}
