"""Each command records what is needed to run it again."""

import hashlib
import io
import shlex
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from PIL import Image


@pytest.fixture(autouse=True)
def files(cli):
    rng = np.random.default_rng(0)
    values = rng.normal(size=(120, 2)) @ rng.normal(size=(2, 4)) + rng.normal(size=(120, 4))
    table = pl.DataFrame(values, ["a", "it's b", "c", "d"])
    table[:80].write_csv("my rows.csv")
    table[80:].write_csv("new.csv")
    Path("costs.csv").write_text("a,2\nc,3\n")


def hashes(*names):
    return {name: hashlib.sha256(Path(name).read_bytes()).hexdigest() for name in names}


@pytest.mark.parametrize(
    ("line", "others"),
    [
        ('select -k2 --seed=5 --no-scale --include "it\'s b" -oout.csv --save m', []),
        (
            "select --cost @costs.csv --cost d=4 --max-cost 3 --test new.csv",
            ["costs.csv", "new.csv"],
        ),
        ("rows -k 2 --seed 9 --report page.html", []),
    ],
)
def test_the_recorded_command_gives_the_same_json(cli, line, others):
    first = cli(*shlex.split(line), "--json", "my rows.csv").json
    record = first["provenance"]
    assert record["data"] == hashes("my rows.csv", *others)
    program, *words = shlex.split(record["command"])
    assert program == "suffice"
    assert not {"-o", "--save", "--report", "--json"} & {*words}
    assert cli(*words, "--json").json == first


def test_the_page_gives_the_command_the_constraints_and_the_hash(cli):
    cli("select", "new.csv", "-k", 2, "--cost", "@costs.csv", "--seed", 41, "--report", "page.html")
    page = Path("page.html").read_text()
    assert "suffice select new.csv -k 2 --cost @costs.csv --seed 41<" in page
    assert "costs = {&#39;a&#39;: 2.0, &#39;c&#39;: 3.0}" in page
    assert "<dt>Seed<dd>41" in page
    assert f"{hashes('new.csv')['new.csv']}  new.csv" in page


def test_standard_input_and_a_saved_model_are_hashed(cli, monkeypatch):
    cli("select", "my rows.csv", "-k", 2, "--save", "m")
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(Path("new.csv").read_bytes())))
    record = cli("apply", "m", "-", "--score", "--json").json["provenance"]
    assert record["command"] == "suffice apply m - --score"
    assert record["data"] == hashes("m") | {"-": hashes("new.csv")["new.csv"]}


def test_a_folder_is_hashed_as_the_listing_of_its_images(cli, monkeypatch):
    rng, names = np.random.default_rng(0), sorted(f"{k}.png" for k in range(20))
    Path("scans").mkdir()
    for name in names:
        Image.fromarray(rng.integers(256, size=(3, 3), dtype=np.uint8)).save(f"scans/{name}")
    record = cli("select", "scans", "-k", 2, "--json").json["provenance"]
    monkeypatch.chdir("scans")
    listing = "".join(f"{found}  {name}\n" for name, found in hashes(*names).items())
    assert record["data"] == {"scans": hashlib.sha256(listing.encode()).hexdigest()}
