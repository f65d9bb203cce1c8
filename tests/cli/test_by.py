import numpy as np
import polars as pl
import pytest

pytestmark = pytest.mark.brief_fits
EXPLAIN = "explain loans.csv --target decision --model-outputs --method flowchart --effort 0.05"


@pytest.fixture
def loans(cli):
    """The model declines on low income, and old applicants also on their debt."""
    rng = np.random.default_rng(0)
    age, (income, debt) = rng.integers(20, 70, 1500), rng.normal(size=(2, 1500))
    declined = (income < -0.3) | ((age >= 60) & (debt > -0.3))
    table = pl.DataFrame({"age": age, "income": income, "debt": debt})
    table = table.with_columns(
        sex=rng.choice(["f", "m"], 1500), decision=np.where(declined, "decline", "approve")
    )
    table.write_csv("loans.csv")
    return table


def test_the_band_whose_declines_are_explained_as_approvals_is_pointed_out(cli, loans):
    options = "--budget 1 --by sex --by AGE --ignore age --cost debt=2 --json -o rows.csv"
    summary = cli(*EXPLAIN.split(), *options.split()).json
    found, rows = summary["subgroups"], pl.read_csv("rows.csv")
    declined = rows.filter("held_out", pl.col("age") >= 60, decision="decline")
    overturned = (declined["prediction"] == "approve").mean()
    oldest = found["groups"][-1]
    assert (oldest["column"], oldest["group"]) == ("age", "60 and over")
    assert oldest["positive_agreement"] == pytest.approx(1 - overturned)
    assert oldest["mean_cost"] == 1
    assert oldest["reasons"][0]["feature"] == "income"
    assert {(each["column"], each["group"]) for each in found["worse"]} == {("age", "60 and over")}
    assert f"overturn {overturned:.0%} of the model's {len(declined)} " in summary["cautions"][-1]
    assert cli(*summary["provenance"]["command"].split()[1:], "--json").json == summary


@pytest.mark.parametrize(
    ("line", "message"),
    [
        (f"{EXPLAIN} --by decision", "is the target"),
        (f"{EXPLAIN} --by sexx", "Did you mean 'sex'"),
        (f"{EXPLAIN} --by sex --ignore sex --test new.csv", "The test rows lack 'sex'"),
        ("select loans.csv --by sex", "--by needs --target"),
    ],
)
def test_a_by_that_cannot_be_used_is_refused(cli, loans, line, message):
    loans.drop("sex").write_csv("new.csv")
    outcome = cli(*line.split())
    assert outcome.status == 2
    assert message in outcome.err
