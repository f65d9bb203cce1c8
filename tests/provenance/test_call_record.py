import datetime
import json
import subprocess
import sys

import anndata
import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse

import suffice
from suffice.provenance import content
from suffice.provenance.content import content_hash, literal

COLUMNS = {
    "n": [1.5, None, 3.0],
    "word": ["a", None, "b"],
    "day": [datetime.datetime(2024, 1, 2)] * 3,
}


@pytest.fixture(scope="module")
def X():
    rng = np.random.default_rng(0)
    return pd.DataFrame(rng.normal(size=(60, 2)) @ rng.normal(size=(2, 4)), columns=[*"abc", "<i>"])


def test_a_frame_has_one_hash_in_any_library_and_in_any_chunks(monkeypatch):
    monkeypatch.setattr(content, "_CHUNK_VALUES", 6)
    frames = pd.DataFrame(COLUMNS, index=[7, 8, 9]), pl.DataFrame(COLUMNS), pl.LazyFrame(COLUMNS)
    assert len({content_hash(frame) for frame in frames}) == 1
    array = np.arange(24.0).reshape(6, 4)
    assert content_hash(pd.DataFrame(array, columns=[*"abcd"])) == content_hash(
        pl.DataFrame(array, [*"abcd"])
    )
    assert content_hash(array) == content_hash(np.asfortranarray(array))


def test_any_change_changes_the_hash():
    frame, array = pd.DataFrame(COLUMNS), np.arange(6.0).reshape(2, 3)
    different = [
        frame,
        frame[::-1],
        frame.rename(columns={"n": "m"}),
        frame.assign(n=[1.5, 0, 3]),
        frame.assign(word=["a", "", "b"]),
        frame.astype({"word": "category"}),
        frame.assign(lists=[[1], [2], [3]]),
        array,
        array.reshape(3, 2),
        sparse.csr_array(array),
        sparse.csr_array(array * 2),
        anndata.AnnData(array),
        anndata.AnnData(array * 2),
        (frame, [0, 1, 0]),
        (frame, [0, 1, 1]),
        {"site": np.array(["a", "b"], dtype=object)},
        {"site": np.array(["ab", ""], dtype=object)},
    ]
    assert len({content_hash(each) for each in different} - {None}) == len(different)


def test_a_hash_is_the_same_in_another_process():
    value = "[np.array(['a', 1, None], dtype=object), {'k': np.float32(2)}]"
    code = f"import numpy as np, {content.__name__} as c; print(c.content_hash({value}))"
    printed = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout
    assert printed.strip() == content_hash(eval(value))


def test_the_recorded_call_gives_the_same_summary(X):
    costs, groups = pd.Series({"a": 2.0, "b": 0.5}), np.arange(60) // 3
    selector = suffice.ColumnSelector(2, costs=costs, exclude={"<i>", "c"}, random_state=7)
    summary = suffice.evaluate(selector, X, groups=groups).summary
    record = json.loads(json.dumps(summary["provenance"]))
    assert (record["version"], record["seed"]) == (suffice.__version__, 7)
    assert record["constraints"]["costs"] == {"a": 2.0, "b": 0.5}
    assert record["data"] == {"X": content_hash(X), "groups": content_hash(groups)}
    names = {"suffice": suffice, "ColumnSelector": suffice.ColumnSelector, "X": X, "groups": groups}
    assert eval(record["call"], names).summary == summary
    page = suffice.report(summary).html
    assert content_hash(X) in page
    assert record["date"] in page
    assert "<i>" not in page


def test_each_kind_of_result_has_the_record_of_its_own_call(X):
    panel = suffice.ColumnSelector(2).fit(X)
    stability = suffice.stability(panel, X, n_resamples=2, n_left_out=1, random_state=3)
    for name, summary in {
        "stability": suffice.report(stability).summary,
        "score_panel": suffice.score_panel(panel, X),
        "report": suffice.report(panel, X).summary,
    }.items():
        record = summary["provenance"]
        assert record["call"].startswith(f"suffice.{name}(ColumnSelector(k=2).fit(...), X")
        assert record["data"] == {"X": content_hash(X)}
        assert record["seed"] == (3 if name == "stability" else 0)


def test_private_objects_and_large_arrays_are_not_written_out(X):
    class Scorer:
        def __call__(self, rows):
            return rows["a"].to_numpy() + rows["b"].to_numpy() > 0

        def __repr__(self):
            return "Scorer(key='secret')"

    chart = suffice.Flowchart(model=Scorer(), missing={"a": np.arange(100.0, 900)}).fit(X)
    page = suffice.report(chart, X)
    record = page.summary["provenance"]
    assert "secret" not in page.html
    assert record["call"] == "suffice.report(Flowchart(missing=missing, model=model).fit(...), X)"
    assert record["constraints"]["model"] == "<Scorer>"
    assert record["constraints"]["missing"].startswith("<dict, SHA-256 ")
    assert literal({("a", 1): np.arange(2)}) == {("a", 1): [0, 1]}


def test_the_call_says_that_subjects_were_turned_off():
    X = np.random.default_rng(0).normal(size=(60, 4))
    result = suffice.evaluate(suffice.ColumnSelector(2), X, groups=False)
    assert "groups=False" in json.dumps(result.summary["provenance"])


def test_strings_of_any_length_are_hashed_by_their_text():
    words = [np.array(["a", last], np.dtypes.StringDType()) for last in "bbc"]
    assert content_hash(words[0]) == content_hash(words[1]) != content_hash(words[2])
