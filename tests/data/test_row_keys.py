"""A column that names the subject or the time is found, and an ordinary one is left alone."""

import numpy as np
import pandas as pd
import pytest

import suffice
from suffice import InputError, Notice, SupervisedSelector
from suffice.data.row_keys import RowKeys

pytestmark = pytest.mark.filterwarnings("ignore::suffice.Notice")

PEOPLE = np.arange(240) % 40
DAYS = pd.date_range("2021-03-01", periods=240)


def table(**columns):
    values = np.random.default_rng(0).normal(size=(240, 3))
    return pd.DataFrame(values, columns=list("abc")).assign(**columns)


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("PatientID", PEOPLE),
        ("subject#", PEOPLE),
        ("cow_no", PEOPLE + 700),
        ("Customer", [f"C-{i}" for i in PEOPLE]),
        ("contact", [f"p{i}@example.org" for i in PEOPLE]),
    ],
)
def test_a_repeating_name_is_the_subject(name, values):
    keys = RowKeys.find(table(**{name: values}))
    assert keys.subject_column == name
    assert keys.dependence(240).n_units == 40
    assert RowKeys.find(table(**{name: values}), groups=False).dependence(240).independent


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("town", [f"Town {i}" for i in PEOPLE]),
        ("product_type_id", PEOPLE),
        ("family", PEOPLE % 6),
        ("subject", np.array(["maths", "art", "music"])[PEOPLE % 3]),
        ("patient_id", np.arange(240)),
        ("born", DAYS),
        ("signed up", np.random.default_rng(1).permutation(DAYS)),
    ],
)
def test_an_ordinary_column_is_neither(name, values):
    assert RowKeys.find(table(**{name: values})).dependence(240).independent


def test_rival_subjects_are_listed():
    X = table(patient_id=PEOPLE, device_id=np.arange(240) // 8)
    with pytest.raises(InputError, match=r"'patient_id', 'device_id'.*--split-by"):
        RowKeys.find(X)
    assert RowKeys.find(X, groups=X["device_id"]).dependence(240).n_units == 30


@pytest.mark.parametrize("dates", [DAYS, DAYS[::-1], DAYS.strftime("%d.%m.%Y")])
def test_a_sorted_date_is_the_time(dates):
    assert RowKeys.find(table(seen=dates)).time_column == "seen"
    assert RowKeys.find(table(seen=dates), time=False).time is None


def test_a_coin_toss_for_each_person_scores_chance_and_names_nobody(tmp_path):
    rng = np.random.default_rng(0)
    X = table(participant=[f"Person {i:02}" for i in PEOPLE])
    X[["a", "b", "c"]] = rng.normal(size=(40, 3))[PEOPLE] + 0.3 * X[["a", "b", "c"]]
    y = rng.integers(2, size=40)[PEOPLE]
    with pytest.warns(Notice, match="Took 'participant' for the subject"):
        found = suffice.evaluate(SupervisedSelector(2), X, y)
    assert found.summary["verdict"] == "nothing_predicts"
    assert not any("restates" in notice for notice in found.summary["notices"])
    suffice.save(found.model, tmp_path / "model")
    assert b"Person 0" not in (tmp_path / "model").read_bytes()


def test_everything_after_y_is_passed_by_name():
    with pytest.raises(TypeError, match="positional"):
        SupervisedSelector(1).fit(table(), PEOPLE % 2, np.ones(240))


@pytest.mark.parametrize("name", ["birth_date", "DOB", "Geburtsdatum", "date_naissance"])
def test_a_sorted_date_of_birth_is_a_feature_and_no_time(name):
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(100, 3)), columns=list("abc"))
    X[name] = pd.date_range("1960-01-01", periods=100, freq="97D")
    assert name in suffice.ColumnSelector(4).fit(X).get_feature_names_out()
