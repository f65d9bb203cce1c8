"""Python callers get the notices that ``apply`` gives, once, and only for columns that count."""

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import cross_val_score

import suffice
from suffice import InputError, Notice, collect_notices
from suffice.cli.app import run

ODD = {"age": 670, "town": "Bath", "band": None}
SAID = [
    "Column 'town' has categories that were not seen in fitting, in 1 row: 'Bath'. They count as "
    "missing.",
    "Column 'age' has 1 implausible value, such as 670, outside the range seen, 18 to 90. Check "
    "for a slip, or for other units.",
    "Column 'band' is missing in 1 row, but had no gaps in fitting, so results for such rows are "
    "less sure.",
]


@pytest.mark.parametrize("method", ["predict", "predict_proba", "select", "explain", "apply"])
@pytest.mark.parametrize("container", [dict, lambda row: pd.DataFrame([row])])
def test_each_notice_is_given_once(chart, row, method, container):
    call = getattr(chart, method, lambda X: suffice.apply(chart, X))
    with pytest.warns(Notice) as caught:
        call(container(row | ODD))
    assert [str(warning.message) for warning in caught] == SAID
    assert caught[0].filename == __file__


def test_next_feature_checks_only_what_is_known(chart):
    with collect_notices() as notices:
        chart.next_feature(ODD)
    assert notices == SAID


def test_a_table_gets_one_notice_of_each_kind_and_scoring_gets_none():
    X = np.random.default_rng(0).normal(size=(100, 12))
    y = X[:, 0] > 0
    chart = suffice.Flowchart(effort=0.1).fit(X, y)
    X[0], X[1] = 100, np.nan
    with pytest.warns(Notice) as caught:
        chart.predict(X)
    far, gaps = (str(warning.message) for warning in caught)
    assert "'column_1' has 1 implausible value" in far
    assert "More columns have implausible values: 'column_2'" in far
    assert "'column_1' is missing in 1 row" in gaps
    assert cross_val_score(chart, X, y, cv=2, error_score="raise").min() > 0.8


def test_an_excluded_column_need_not_be_sent(chart, loans, row):
    expected, X = chart.explain(row)[0], loans[0]
    for sex in {}, {"sex": None}, {"sex": "x"}:
        without = {key: value for key, value in row.items() if key != "sex"} | sex
        assert chart.explain(without)[0] == expected
    np.testing.assert_array_equal(chart.select(X.drop(columns="sex")), chart.select(X)[:, :-1])
    pd.testing.assert_frame_equal(
        suffice.apply(chart, X.drop(columns="sex")), suffice.apply(chart, X)
    )
    with pytest.raises(InputError, match="lacks 1 column that the model needs: 'debt'"):
        chart.predict(X.drop(columns=["sex", "debt"]))


def test_the_command_does_without_an_excluded_column(chart, loans, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    suffice.save(chart, "chart.suffice")
    loans[0].drop(columns="sex").to_csv("new.csv", index=False)
    assert run(["apply", "chart.suffice", "new.csv", "-o", "out.csv"]) == 0
    assert capsys.readouterr().err == ""
    assert pd.read_csv("out.csv").prediction.tolist() == chart.predict(loans[0]).tolist()


def test_apply_and_next_feature_mark_the_same_doubtful_values(chart, row):
    changes = [{}, {"age": 12}, {"age": 41.5}, {"income": -3}, {"town": "Bath"}, {"debt": 999}]
    rows = [{k: v for k, v in (row | change).items() if k != "sex"} for change in changes]
    with collect_notices() as notices:
        marked = suffice.apply(chart, rows)["caution"].to_list()
        advised = [chart.next_feature(known).cautions for known in rows[:-1]]
    assert marked[1:3] == [
        "age is 12, outside the range seen, 18 to 90",
        "age is 41.5, but only whole numbers were seen",
    ]
    assert marked[3].startswith("income is -3, outside")
    assert marked[4] == "town is Bath, which counts as missing"
    assert "debt" not in chart.to_text()
    assert (marked[0], marked[5]) == (None, None)
    assert advised == [(), *((caution,) for caution in marked[1:-1])]
    assert "'age' has 1 implausible value, such as 41.5" in notices[2]
    assert "'income'" in notices[2]


def test_a_fraction_is_queried_in_an_array_too():
    X = np.random.default_rng(0).integers(0, 9, (60, 2)).astype(float)
    X[-1, 1] = 0.5
    chart = suffice.Flowchart(effort=0.1).fit(X, np.arange(60) % 2)
    with pytest.warns(Notice, match="'column_1' has 2 implausible values.*units.$"):
        chart.predict(np.full((2, 2), 1.5))


def test_a_row_that_lacks_answers_has_not_had_enough(chart, row):
    rows = [row, row | {"income": None}, row | {"age": None}, dict.fromkeys(row)]
    with collect_notices():
        found = suffice.apply(chart, pd.DataFrame(rows))
        advised = [chart.next_feature(known) for known in rows]
    stops = ["enough", "enough", "incomplete", "unanswered"]
    assert found["stop"].tolist() == [advice.stop for advice in advised] == stops
    assert found["prediction"].isna().tolist() == [False, False, False, True]
    assert found["probability_decline"].isna().tolist() == [False, False, False, True]
    assert advised[-1].prediction is None


def test_an_unobtainable_feature_that_is_never_wanted_is_not_missed(chart, row):
    known = {name: value for name, value in row.items() if name != "debt"}
    assert chart.next_feature(known, unobtainable="debt").stop == "enough"
