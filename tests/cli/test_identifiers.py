"""Identifiers and classes go from the input to the output unchanged."""

from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest

import suffice
from suffice import ColumnSelector, EvalX, Notice
from suffice.cli.inputs import load_inputs
from suffice.cli.options import Columns, Prediction, Reading, Splitting
from suffice.data.splits import subject_codes

pytestmark = [pytest.mark.brief_fits, pytest.mark.filterwarnings("ignore::suffice.Notice")]

ROWS = range(40)
IDENTIFIERS = {
    "long": [10**17 + 3 * i for i in ROWS],
    "twenty digits": [str(9 * 10**19 + 3 * i) for i in ROWS],
    "signed": [f"+{4479000000 + 3 * i}" for i in ROWS],
    "short and signed": [f"+{4400 + 3 * i}" for i in ROWS],
    "exponents": [f"{1 + i // 8}E{1 + i % 8}" for i in ROWS],
    "padded": [f"{3 * i:04}" for i in ROWS],
}
ID_COLUMNS = pl.col("^.* id$")
VALUES = np.random.default_rng(0).normal(size=(len(ROWS), 3)).round(3)


def table(**columns):
    return pl.DataFrame(columns).hstack(pl.DataFrame(VALUES, list("abc")))


def write(frame, name):
    if name.endswith("xlsx"):
        frame.with_columns(ID_COLUMNS.cast(pl.String)).write_excel(name)
    elif name.endswith("parquet"):
        frame.write_parquet(name)
    else:
        frame.write_csv(name, separator="\t" if name.endswith("tsv") else ",")


def identifiers_in(name):
    if name.endswith("xlsx"):
        frame = pl.read_excel(name, infer_schema_length=0)
    elif name.endswith("parquet"):
        frame = pl.read_parquet(name)
    else:
        frame = pl.read_csv(name, separator="\t" if "tsv" in name else ",", infer_schema=False)
    return frame.select(ID_COLUMNS.cast(pl.String)).to_dict(as_series=False)


@pytest.mark.parametrize("source", ["in.csv", "in.tsv", "in.parquet", "in.xlsx"])
def test_identifiers_pass_from_every_format_to_every_format(cli, source):
    columns = {f"{kind} id": values for kind, values in IDENTIFIERS.items()}
    write(table(**columns), source)
    expected = {name: list(map(str, values)) for name, values in columns.items()}
    assert cli("select", source, "-k", 2, "--save", "m", "-o", "cut.parquet").status == 0
    assert identifiers_in("cut.parquet") == expected
    for output in ("out.csv", "out.tsv.gz", "out.parquet", "out.xlsx"):
        assert cli("apply", "m", source, "--rebuild", "-o", output).status == 0
        assert identifiers_in(output) == expected


@pytest.mark.parametrize("identifiers", IDENTIFIERS.values(), ids=IDENTIFIERS)
def test_each_identifier_in_a_file_is_a_subject_of_its_own(cli, identifiers):
    write(table(id=[None, *identifiers[1:]]), "in.csv")
    inputs = load_inputs(Reading().open(Path("in.csv")), Columns(), Splitting("id"))
    assert len(set(subject_codes(inputs.examples.groups, len(ROWS)))) == len(ROWS)


@pytest.mark.parametrize("convert", [pl.DataFrame.to_pandas, pl.DataFrame.clone])
def test_masks_find_their_rows_by_long_identifiers(convert):
    X = convert(table(id=IDENTIFIERS["long"]))
    evaluator = EvalX(effort=0.02).fit(X, VALUES[:, 0] > 0)
    masks = table(id=IDENTIFIERS["long"]).with_columns(pl.exclude("id") > 0).reverse()
    np.testing.assert_array_equal(
        evaluator.predict_proba(X, convert(masks)), evaluator.predict_proba(X, VALUES > 0)
    )


def test_long_categories_stay_apart_and_whole():
    sites = pd.array([10**17, 10**17 + 1, None, 10**17 + 2] * 10, "Int64")
    X = pd.DataFrame({"site": sites, "a": VALUES[:, 0]})
    panel = ColumnSelector(1, include="site").fit(X)
    assert panel.reconstruct(X)["site"].tolist()[:2] == [10**17, 10**17 + 1]
    with pytest.warns(Notice, match="not seen in fitting"):
        assert panel.reconstruct(X.assign(site=10**17 + 3))["site"][0] == 10**17 + 3


def test_rebuilding_replaces_no_value_that_was_given(cli):
    write(table(region=["NA", "EU", "AS", "eu"] * 10), "in.csv")
    fitted = cli("select", "in.csv", "-k", 2, "--include", "region", "--save", "m")
    assert "Read 'NA' as a category" in fitted.err
    write(table(region=["NA", "Mars", "eu", None] * 10), "new.csv")
    assert cli("apply", "m", "new.csv", "--rebuild", "-o", "out.csv").status == 0
    regions = pl.read_csv("out.csv")["region"].to_list()
    assert regions[:3] == ["NA", "Mars", "eu"]
    assert regions[3] in ("AS", "EU", "eu", "NA")


@pytest.mark.parametrize(
    ("declared", "classes"), [([], ["High", "Low"]), (["y"], ["HIGH", "High", "Low", "null"])]
)
def test_the_remedy_for_merged_classes_works(cli, recwarn, declared, classes):
    write(table(y=["High", "High", "HIGH", "Low", "null"] * 8), "in.csv")
    source = Reading().open(Path("in.csv"))
    inputs = load_inputs(source, Columns(categorical=declared), Splitting(), Prediction(["y"]))
    chart = suffice.Flowchart(effort=0.2, **inputs.settings).fit(
        inputs.examples.X, inputs.examples.y
    )
    assert any("pass --categorical" in str(notice.message) for notice in recwarn) == (not declared)
    assert chart.classes_.tolist() == classes


def test_codes_that_are_equal_as_numbers_stay_apart(cli):
    codes = ["1.1", "1.10", "1.2", "1.20"] * 10
    write(table(clinic=codes, dose=[1.0, 2.0, 3.0, 4.0] * 10), "in.csv")
    inputs = load_inputs(Reading().open(Path("in.csv")), Columns(), Splitting("clinic"))
    assert len(set(subject_codes(inputs.examples.groups, len(ROWS)))) == 4
    options = ["--include", "clinic", "--categorical", "clinic", "--save", "m"]
    assert cli("select", "in.csv", "-k", 1, *options).status == 0
    Path("new.csv").write_text("clinic\n1.10\n1.2\n")
    assert cli("apply", "m", "new.csv", "-o", "out.parquet").status == 0
    rebuilt = pl.read_parquet("out.parquet")
    assert rebuilt["clinic"].to_list() == ["1.10", "1.2"]
    np.testing.assert_allclose(rebuilt["dose"], [2, 3], atol=0.2)


def test_a_list_tells_item_1_10_from_item_1_1(cli):
    pl.DataFrame(VALUES, ["1.1", "1.10", "other"]).write_parquet("in.parquet")
    Path("items.txt").write_text("1.10\n")
    Path("costs.csv").write_text("1.1,5\n1.10,1\n")
    for options in (
        ["-k", 1, "--include", "@items.txt"],
        ["--cost", "@costs.csv", "--max-cost", 2],
    ):
        assert cli("select", "in.parquet", *options, "-o", "cut.parquet").status == 0
        assert "1.10" in (columns := pl.read_parquet("cut.parquet").columns)
        assert "1.1" not in columns
