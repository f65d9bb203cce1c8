"""``suffice ask`` follows the explainer, and understands what people type."""

import io
import json
import sys
from pathlib import Path

import polars as pl
import pytest

import suffice
from suffice import InputError
from suffice.cli.interview import Interview, describe, read_answer
from suffice.data.column import Column

SAVED = Path(__file__).parents[1] / "storage" / "version_1"
MODEL = SAVED / "sequential.suffice"
ROWS = pl.DataFrame(json.loads((SAVED / "sequential.json").read_text())["input"])
NUMBER, DATE = Column("x", "numeric", low=0, high=9), Column("x", "date", low=0, high=9)
WORDS = Column("x", "categorical", ("No", "No phone", "Yes"))
CODES = Column("x", "categorical", (3, 6, 7))
FLAG = Column("x", "categorical", (False, True))
OTHERS = ("age=50", "smoker=now", "insured=yes", "seen=2024-05-01")


@pytest.fixture
def ask(cli, monkeypatch):
    def call(answers, *options):
        monkeypatch.setattr(sys, "stdin", io.StringIO("".join(f"{a}\n" for a in answers)))
        return cli("ask", MODEL, *options)

    return call


@pytest.fixture
def ask_lipids(ask):
    """Know all but the group of hdl and ldl, and spend a budget that buys everything."""
    return lambda *answers: ask(answers, "--json", "--budget", 5, *(f"--known={o}" for o in OTHERS))


@pytest.mark.parametrize("position", range(3))
def test_a_truthful_interview_ends_as_explain_does(cli, monkeypatch, position):
    model, row = suffice.load(MODEL), ROWS[position]
    ask_column = Interview._ask_column

    def truthfully(self, column):
        value = row[column.name].item()
        monkeypatch.setattr(sys, "stdin", io.StringIO(f"{'missing' if value is None else value}\n"))
        return ask_column(self, column)

    monkeypatch.setattr(Interview, "_ask_column", truthfully)
    result = cli("ask", MODEL, "--json").json
    assert set(result["answers"]) == {
        n for n, m in zip(row.columns, model.select(row)[0], strict=True) if m
    }
    assert list(result["probabilities"].values()) == pytest.approx(model.predict_proba(row)[0])


def test_what_is_not_known_is_not_asked_again(ask):
    result = ask(["don't know", "?", "", "Don’t know", "unknown"], "--json", "--budget", 5).json
    assert sorted(result["unobtainable"]) == sorted(suffice.load(MODEL).features_)
    assert (result["answers"], result["stop"]) == ({}, "unanswered")
    assert (result["prediction"], result["probabilities"]) == (None, None)


def test_a_group_is_asked_for_as_one(ask_lipids):
    answers = ask_lipids("1,5", "missing").json["answers"]
    assert (answers["hdl"], answers["ldl"]) == (1.5, None)
    half_known = ask_lipids("1.5", "?").json
    unknown = ask_lipids("?").json
    assert half_known["unobtainable"] == ["lipids"]
    assert half_known["probabilities"] == unknown["probabilities"]
    assert half_known["cost"] == ask_lipids("1.5", "quit").json["cost"] == unknown["cost"] + 1


def test_slips_are_caught_and_can_be_undone(ask_lipids):
    outcome = ask_lipids("high", "-0.1", "1.5", "undo", "1.4", "3")
    assert "'high' is not a number" in outcome.err
    assert "-0.1, outside the range" in outcome.err
    assert outcome.json["answers"]["hdl"] == 1.4


def test_a_queried_value_is_used_if_it_is_typed_again_and_marked_on_the_result(ask_lipids):
    result = ask_lipids("150", "150", "3").json
    assert result["answers"]["hdl"] == 150
    assert [caution[:29] for caution in result["cautions"]] == ["hdl is 150, outside the range"]


def test_undo_takes_back_a_whole_turn(ask):
    assert ask(["?", "undo", "undo", "quit"], "--json").json["unobtainable"] == []


def test_answers_that_end_early_give_a_prediction_only_if_there_are_some(ask):
    outcome = ask([])
    assert (outcome.status, outcome.err) == (0, "")
    assert "Before any answer: diagnosis = " in outcome.out
    assert "chance of ill" in outcome.out
    assert "Result: no prediction" in outcome.out
    outcome = ask([], "--known=age=50", "--budget", 5)
    assert "Result: diagnosis = " in outcome.out
    assert "ended early" in outcome.out


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        ([SAVED / "panel.suffice"], "holds ColumnSelector"),
        ([SAVED / "images.suffice"], "one of images"),
        ([MODEL, "--known", "agee=3"], "Did you mean 'age'"),
        ([MODEL, "--known", "age"], "COLUMN=VALUE"),
        ([MODEL, "--known", "hdl=1"], "comes as a whole"),
        ([MODEL, "--budget", 99], "budget"),
    ],
)
def test_wrong_models_and_options(cli, arguments, said):
    outcome = cli("ask", *arguments)
    assert outcome.status == 2
    assert said in outcome.err


@pytest.mark.parametrize(
    ("column", "text", "value"),
    [
        *((NUMBER, "1,234.5", 1234.5), (NUMBER, "2,5", 2.5), (NUMBER, "$3", 3)),
        *(
            (WORDS, "no", "No"),
            (WORDS, "no p", "No phone"),
            (WORDS, "3", "Yes"),
            (WORDS, "y", "Yes"),
        ),
        *((CODES, "3.0", 3), (FLAG, "n", False), (FLAG, "1", True)),
        (DATE, "31/1/2024", "2024-01-31"),
    ],
)
def test_answers(column, text, value):
    assert read_answer(column, text) == value


@pytest.mark.parametrize(
    ("column", "text", "said"),
    [
        *(
            (NUMBER, "1,234", "ambiguous"),
            (NUMBER, "inf", "not a number"),
            (WORDS, "n", "could be"),
        ),
        *(
            (WORDS, "yse", "Did you mean 'Yes'"),
            (CODES, "2", "not one"),
            (DATE, "1/2/2024", "ambiguous"),
        ),
    ],
)
def test_unclear_answers(column, text, said):
    with pytest.raises(InputError, match=said):
        read_answer(column, text)


def test_only_words_get_a_numbered_menu():
    assert describe(WORDS) == "[1] No  [2] No phone  [3] Yes"
    assert describe(CODES) == "(one of '3', '6', '7')"
