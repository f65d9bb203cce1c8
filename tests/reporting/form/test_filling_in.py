"""Fill in forms as a person would, in a real Chromium at the width of a phone."""

import csv
import io
import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import suffice
from suffice.explanation.sequential.guarantee.statement import Guarantee
from suffice.explanation.sequential.model import StopRule

WORDING = {
    "age": {"wording": "How old?", "unit": "years"},
    "smoker": {"wording": "Smokes?", "values": {"never": "Never did", "now": "Does now"}},
    "lipids": "Blood fats",
    "diagnosis": {"wording": "Health", "values": {"ill": "Unwell"}},
}
PATIENT = {"age": 61, "smoker": "now", "hdl": 1.25, "ldl": 3.5, "insured": True}
PATIENT |= {"seen": "2024-03-02"}
TYPED = {"How old?": "61", "hdl": "1,25", "ldl": "3.5", "seen": "2024-03-02"}
CLICKED = {"Smokes?": "Does now", "insured": "Yes"}


def press(tab, name):
    tab.get_by_role("button", name=name, exact=True).click()


def type_in(tab, text):
    tab.fill("#value", text)
    tab.press("#value", "Enter")


def finish(tab):
    while tab.is_visible("#asking"):
        if (question := tab.inner_text("#question")) in TYPED:
            type_in(tab, TYPED[question])
        else:
            press(tab, CLICKED[question])


def answers(tab):
    return tab.locator("#answers dd").all_inner_texts()


def downloaded(tab):
    with tab.expect_download() as download:
        press(tab, "Download")
    return list(csv.reader(io.StringIO(download.value.path().read_text("utf-8-sig"))))


def test_clicking_through_every_kind_of_control(open_form, saved):
    model = saved("version_1/sequential").with_budget(5)
    model.costs = {}
    with open_form(model, wording=WORDING, title="Check-up") as tab:
        assert (tab.title(), tab.inner_text("#stage")) == ("Check-up", "Before any answer")
        assert tab.is_hidden("#decision")
        finish(tab)
        assert set(answers(tab)) == {"61 years", "Does now", "1.25", "3.5", "Yes", "2024-03-02"}
        chance = model.predict_proba(PATIENT)[0, 0]
        assert tab.inner_text("#verdict") == "Health: Unwell"
        shown = re.search(r"“Unwell”\s+(?:over )?([\d.]+)%", tab.inner_text("#chances"))
        assert float(shown[1]) == pytest.approx(100 * chance, abs=0.5)
        assert tab.inner_text("#cost b") == "5"
        assert tab.is_hidden("#cautions")
        assert tab.evaluate("document.documentElement.scrollWidth") <= 375
        tab.fill("#reference", "Bed 4")
        lines = downloaded(tab)
        assert ["How old?", "61 years", "age"] in lines
        assert ["Prediction", "Unwell", "diagnosis"] in lines
        assert ["Reference", "Bed 4", ""] in lines
        assert len(re.findall(rb"/Type /Page\b", tab.pdf(format="A4"))) == 1
        press(tab, "Start again")
        assert (answers(tab), tab.input_value("#reference")) == ([], "")


def test_the_keyboard_alone_and_what_a_screen_reader_is_told(open_form, saved):
    model = saved("version_2/supervised")
    with open_form(model, wording=WORDING) as tab:
        keyboard = tab.keyboard

        def is_focused(role, name):
            return tab.get_by_role(role, name=name).evaluate("e => e === document.activeElement")

        keyboard.press("Tab")
        assert is_focused("textbox", "How old? years")
        keyboard.type("sixty\n")
        assert "not a number" in tab.get_by_role("alert").inner_text()
        keyboard.press("Control+A")
        keyboard.type("61\n")
        assert is_focused("textbox", "hdl")
        assert "Blood fats, part 1 of 2" in tab.inner_text("#progress")
        assert "%" not in tab.get_by_role("status").inner_text()
        keyboard.type("1.25\n3.5\n")
        assert is_focused("heading", "Smokes?")
        for key in "Tab", "Tab", "Space":
            keyboard.press(key)
        assert is_focused("heading", "Health: Unwell")
        assert answers(tab) == ["61 years", "1.25", "3.5", "Does now"]
        assert "Chance of “well”" in tab.get_by_role("status").inner_text()


def test_undo_dont_know_missing_and_far_values(open_form, saved):
    with open_form(saved("version_2/supervised")) as tab:
        type_in(tab, "610")
        assert "610, outside the range seen" in tab.inner_text("#complaint")
        assert answers(tab) == []
        press(tab, "Use it anyway")
        type_in(tab, "1.2")
        press(tab, "Don’t know")
        press(tab, "Missing")
        assert answers(tab) == ["610", "1.2", "Don’t know", "Missing"]
        cautions = tab.inner_text("#cautions")
        for words in (
            "want of an answer: “ldl”",
            "not known: “hdl”",
            "for “smoker”",
            "“age” is 610",
        ):
            assert words in cautions
        for _ in range(4):
            press(tab, "Undo")
        assert tab.is_disabled("#undo")
        tab.dblclick("#unknown")
        assert answers(tab) == ["Don’t know"]
        press(tab, "Don’t know")
        press(tab, "None of these")
        assert tab.inner_text("#verdict") == "No prediction"
        assert not any(line[0] == "Prediction" for line in downloaded(tab))


@pytest.fixture(scope="module")
def chart():
    """It asks for income, then people and age, and then the two parts of a blood test."""
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"income": rng.uniform(5, 900, 200), "people": rng.integers(1, 15, 200)})
    X = X.assign(
        age=rng.integers(28, 78, 200), hdl=rng.uniform(size=200), ldl=rng.uniform(size=200)
    )
    options = {"feature_groups": {"blood": ["hdl", "ldl"]}, "costs": {"blood": 30}}
    return suffice.Flowchart(include=["income", "people", "age"], effort=0.2, **options).fit(
        X, np.where(X.hdl + rng.normal(0, 0.1, 200) > 0.5, "Present", "Absent")
    )


def test_impossible_values_are_queried_and_any_outside_the_range_is_marked(open_form, chart):
    with open_form(chart) as tab:
        for text, fault in ("-3", "outside the range"), ("2.5", "only whole numbers"):
            type_in(tab, text)
            assert fault in tab.inner_text("#complaint")
            press(tab, "Use it anyway")
        for text in "6", "0.9", "0.5":
            type_in(tab, text)
        row = {"income": -3, "people": 2.5, "age": 6, "hdl": 0.9, "ldl": 0.5}
        with pytest.warns(suffice.Notice, match="implausible"):
            expected = chart.next_feature(row).cautions
        shown = tab.locator("#cautions li").all_inner_texts()
        assert [re.sub("[“”]", "", line[:-1]) for line in shown] == list(expected)
        assert expected[2] == "age is 6, outside the range seen, 28 to 77"
        assert "enough" not in tab.inner_text("#result") + str(downloaded(tab))


@pytest.mark.parametrize("button", ["Don’t know", "Missing"])
def test_absent_answers_are_never_enough_and_alone_give_no_prediction(open_form, chart, button):
    with open_form(chart) as tab:
        press(tab, button)
        press(tab, "Finish now")
        assert tab.inner_text("#verdict") == "No prediction"
        press(tab, "Undo")
        while tab.is_visible("#asking"):
            press(tab, button)
        assert tab.inner_text("#verdict") == "No prediction"
        assert "%" not in tab.inner_text("main")
        press(tab, "Start again")
        press(tab, button)
        for text in "2", "40", "0.9", "0.5":
            type_in(tab, text)
        assert tab.inner_text("#verdict") == "y: Present"
        assert "lacking" in tab.inner_text("#why")


def test_a_test_that_is_partly_known_is_charged_and_undo_forgets_the_name(open_form, chart):
    with open_form(chart) as tab:
        for text in "100", "2", "40", "0.9":
            type_in(tab, text)
        press(tab, "Don’t know")
        assert tab.inner_text("#cost b") == "30"
        tab.fill("#reference", "Bed 4")
        press(tab, "Undo")
        press(tab, "Undo")
        press(tab, "Don’t know")
        assert (tab.inner_text("#cost b"), tab.input_value("#reference")) == ("0", "")


def test_numbers_are_read_as_people_write_them_or_refused(open_form, saved):
    read = {"1,5": 1.5, "0,125": 0.125, "1.025": 1.025, "1,2340": 1.234, "−3": -3, ",5": 0.5}
    read |= {"1 234,5": 1234.5, "1.234,5": 1234.5, "1,234.5": 1234.5, "1,234,567": 1234567}
    read |= {"1.234.567": 1234567, " 7 ": 7, "1e3": 1000, "1234,567": 1234.567}
    read |= dict.fromkeys(["1,234", "", "-", ".", "12 kg", "1 2", "1,2,3", "0x10", "1e999", "5%"])
    with open_form(saved("version_2/flowchart")) as tab:
        script = "([decimal, texts]) => texts.map(text => readNumber({decimal}, text).code ?? null)"
        assert dict(zip(read, tab.evaluate(script, [".", list(read)]), strict=True)) == read
        assert tab.evaluate(script, [",", ["1.025", "1.0250"]]) == [None, 1.025]


def test_a_guarantee_is_stated_as_it_holds_without_the_model(open_form, saved):
    model = saved("version_2/sequential")
    model.stop_rule_ = StopRule(model.predictor_, np.ones(2), None, 0, -1, refers=True)
    facts = 0.95, None, "model", None, 300, False, 2, 2
    model.certified_ = Guarantee(0.02, *facts, referred=0.1, without_model=0.07, with_model=0.02)
    model.model, model.target_source_ = object(), "model"
    with open_form(model, wording=WORDING) as tab:
        assert str(replace(model.guarantee_, max_disagreement=0.07)) in tab.inner_text("footer")
        assert "what another model would say" in tab.inner_text("footer")
        finish(tab)
        assert "model itself has to decide" in tab.inner_text("#why")
        assert (tab.inner_text("#stage"), tab.is_hidden("#cautions")) == ("Best guess only", True)
        press(tab, "Undo")
        press(tab, "Don’t know")
        assert "not covered by the guarantee." in tab.inner_text("#cautions")
        press(tab, "Undo")
        press(tab, "Finish now")
        assert "not covered by the guarantee." in tab.inner_text("#cautions")
    warned = pytest.warns(suffice.Notice, match="guarantee does not hold at a budget of 2")
    with warned, open_form(model, budget=2) as tab:
        assert "uarantee" not in tab.inner_text("footer")


def test_hostile_text_stays_text_and_the_page_cannot_reach_out(open_form):
    script, quotes = "</script><script>window.broken=1</script><!--", "\"'`${1}&amp;{{1}}"
    towns = [f"<img src=x onerror=alert({k})>" for k in range(13)]
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"__proto__": rng.choice(["=cmd|x", "constructor"], 200)})
    X[script], X["dtype"] = rng.choice(towns, 200), rng.integers(1, 4, 200)
    y = pd.Series(np.where(X["__proto__"] == "=cmd|x", f"@{script}", quotes), name="</title><b>")
    chart = suffice.Flowchart(include=[script, "dtype"], keep="__proto__", effort=0.2).fit(X, y)
    wording = {"dtype": {"wording": f"+{quotes}", "unit": script, "values": {2: "<b>\u202e"}}}
    with open_form(chart, wording=wording) as tab:
        assert (tab.title(), tab.inner_text("#question")) == ("Predict </title><b>", script)
        press(tab, "Next")
        assert tab.inner_text("#complaint") == "Choose an answer from the list."
        tab.select_option("#list", label=towns[3])
        press(tab, "Next")
        assert tab.locator("#choices button").all_inner_texts() == ["1", "2 (<b>\\u202e)", "3"]
        press(tab, "3")
        press(tab, "=cmd|x")
        assert answers(tab) == [towns[3], f"3 {script}", "=cmd|x"]
        assert tab.inner_text("#verdict") == f"</title><b>: @{script}"
        cells = [cell for line in downloaded(tab) for cell in line]
        assert {"'=cmd|x", f"'@{script}", f"'+{quotes}", "__proto__"} <= set(cells)
        assert not any(cell.startswith(tuple("=+-@")) for cell in cells)
        assert (tab.evaluate("window.broken"), tab.locator("img").count()) == (None, 0)
        assert tab.evaluate("document.documentElement.scrollWidth") <= 375
        policy = tab.get_attribute("meta[http-equiv]", "content")
        assert {"default-src 'none'", "form-action 'none'"} <= set(policy.split("; "))
        assert re.search(r"script-src 'sha256-[^ ]*'$", policy)
