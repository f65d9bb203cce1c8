"""``suffice rows``."""

import polars as pl
import pytest
from sklearn.datasets import load_wine

import suffice


@pytest.fixture
def wine(tmp_path):
    table = pl.from_pandas(load_wine(as_frame=True).data)
    table.write_csv(tmp_path / "wine.csv")
    return table


def test_writes_the_rows_that_it_names(cli, wine):
    result = cli("rows", "wine.csv", "-k", 3, "--json", "-o", "core.csv", "--save", "core").json
    positions = [number - 1 for number in result["selected"]]
    assert pl.read_csv("core.csv").equals(wine[positions])
    assert suffice.load("core").order_.tolist() == positions
    assert result["random_explained"] < result["explained"] < result["pca_explained"]


def test_the_report_lists_the_rows_and_keeps_names_as_text(cli, wine, tmp_path):
    wine.rename(lambda name: f"<b>{name}").write_csv("odd.csv")
    result = cli("rows", "odd.csv", "-k", 3, "--json", "--report", "core.html").json
    page = (tmp_path / "core.html").read_text()
    assert result["finding"] in page
    assert all(f'<td class="r">{row}<' in page for row in result["selected"])
    assert result["traits"][0][0].replace("<b>", "&lt;b&gt;") in page


@pytest.mark.filterwarnings("ignore:Only .* of the .* chosen")
def test_says_when_random_rows_do_as_well(cli, wine):
    outcome = cli("rows", "wine.csv", "-k", 20)
    assert "not clearly better than random" in outcome.out
    assert "Only 13 of the 20 chosen rows add anything" in outcome.err


@pytest.mark.parametrize("k", [170, 500])
@pytest.mark.filterwarnings("ignore:Only .* of the .* chosen")
def test_too_many_rows_get_one_message(cli, wine, k):
    outcome = cli("rows", "wine.csv", "-k", k)
    assert outcome.status == 2
    assert "Give at most" in outcome.err
