"""Corrections, steady buttons, margins and the other things that let a person trust a form."""

import copy
import re

import numpy as np
import pandas as pd
import pytest

import suffice

# These scripts use the page's own controls, so that they run in each browser.
ACT = """steps => steps.map(step => {
    const text = (selector) => [...document.querySelectorAll(selector)].map(e => e.innerText);
    const named = [...document.querySelectorAll("#choices button, #answers button, nav button")];
    const button = named.find(each => each.innerText === step && each.offsetParent);
    if (button) button.click();
    else { byId("value").value = step; byId("next").click(); }
    return {asked: interview.current?.question.name, answers: text("#answers dd"),
        spare: byId("spare").textContent,
        result: byId("result").hidden ? null : byId("result").innerText};
})"""
PLACES = """() => {
    const seen = new Set();
    for (const question of questions) {
        const feature = form.features.findIndex(each => each.questions.includes(question));
        showQuestion({feature, question});
        const tops = ["undo", "restart", "controls", "next", "unknown", "missing"].map(byId);
        seen.add(tops.map(e => e.getBoundingClientRect()).map(box => [box.x, box.y]).join());
    }
    return seen.size;
}"""


@pytest.fixture(scope="module")
def chart():
    """It asks for the age, the plan and the town, and then for calls or for data by the plan."""
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.integers(20, 80, (600, 3)), columns=["age", "calls", "data"])
    X = X.assign(plan=rng.choice(["voice", "web"], 600), town=rng.choice(list("ABCDEF"), 600))
    y = np.where(X["plan"] == "voice", X["calls"] > 65, X["data"] > 35)
    costs = {"calls": 12.5, "data": 1200}
    return suffice.Flowchart(include=["age", "plan", "town"], costs=costs, effort=0.2).fit(X, y)


def test_one_answer_changes_and_the_later_ones_are_kept(open_in_each, chart):
    with open_in_each(chart) as tab:
        done = tab.evaluate(ACT, ["41", "voice", "B", "70"])[-1]
        assert done["answers"] == ["41", "voice", "B", "70"]
        editing, changed = tab.evaluate(ACT, ["41", "52"])
        assert (editing["asked"], changed["answers"]) == ("age", ["52", "voice", "B", "70"])
        assert "y: Yes" in changed["result"]
        _, rerouted, finished = tab.evaluate(ACT, ["voice", "web", "25"])
        assert (rerouted["asked"], rerouted["answers"]) == ("data", ["52", "web", "B"])
        assert "y: No" in finished["result"]
        assert finished["spare"] == "No longer used: “calls”."
        assert tab.evaluate(ACT, ["web", "voice"])[-1]["answers"] == changed["answers"]
        _, cancelled, undone = tab.evaluate(ACT, ["B", "Undo", "Undo"])
        assert (cancelled["answers"], undone["answers"]) == (
            changed["answers"],
            finished["answers"],
        )


def test_the_buttons_stay_where_they_are(open_in_each, chart):
    with open_in_each(chart, wording={"age": "How old was the customer, " * 5}) as tab:
        assert tab.evaluate(PLACES) == 1


def test_costs_have_a_currency_and_downloads_have_their_own_names(open_form, chart):
    for currency, costs in ("EUR", ["€12.50", "€1,200"]), ("kr", ["kr 12.50", "kr 1,200"]):
        with open_form(chart, currency=currency, title="Leaving?") as tab:
            assert tab.evaluate("[12.5, 1200].map(cost => money(cost, form.currency))") == costs
            tab.evaluate(ACT, ["41", "voice", "B", "70"])
            assert tab.inner_text("#cost b") == costs[0]
    with open_form(chart, title="Leaving?") as tab:
        tab.evaluate(ACT, ["41", "voice", "B", "70"])
        tab.fill("#reference", "../Bed 4")
        names = set()
        for _ in range(3):
            with tab.expect_download() as download:
                tab.evaluate("download()")
            names.add(download.value.suggested_filename)
        assert len(names) == 3
        assert all(re.fullmatch(r"Leaving-Bed-4-[\d-]+\.csv", name) for name in names)


def test_a_currency_needs_costs(saved, tmp_path):
    with pytest.raises(suffice.InputError, match="no costs"):
        suffice.export(saved("version_3/flowchart"), tmp_path / "form.html", currency="EUR")


def test_an_estimate_has_its_held_out_margin_and_no_more_digits(open_form):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"size": rng.uniform(30, 200, 1200), "other": rng.normal(size=1200)})
    price = 2000 * X["size"] + rng.normal(0, 20_000, 1200)
    model = suffice.evaluate(suffice.SupervisedSelector(1), X, price.rename("price")).model
    assert model.held_out_figures_["margin"] == pytest.approx(1.645 * 20_000, rel=0.15)
    with open_form(model) as tab:
        result = tab.evaluate(ACT, ["100"])[0]["result"]
        assert re.search(r"price: (19|20)\d,000 ± \d\d,000\n", result)
        assert "9 in 10 held-out cases" in result
        script = (
            "[[1.2345, 0.25], [-0.001, 3.1], [285425], [0.012345]].map(p => estimateWords(...p))"
        )
        assert tab.evaluate(script) == ["1.23 ± 0.25", "0.0 ± 3.1", "285,000", "0.0123"]


def test_a_decision_at_a_low_threshold_says_why(open_form):
    X = pd.DataFrame({"smoker": ["yes", "no"] * 200})
    y = np.where(np.isin(np.arange(400) % 20, [0, 2, 4]), "ill", "well")
    chart = suffice.Flowchart(positive="ill", decision_threshold=0.2, effort=0.2).fit(X, y)
    with open_form(chart) as tab:
        ill, _, well = tab.evaluate(ACT, ["yes", "Undo", "no"])
        assert re.search(
            "“ill” at a chance of only (29|30)%, because .* from 20% up", ill["result"]
        )
        assert "because" not in well["result"]


def test_a_short_questionnaire_gives_sums_and_estimates_within_their_margins(
    open_form, questionnaire
):
    result, X = questionnaire
    model, asked = result.model, X.columns[result.model.selected_]
    full = np.c_[6 - X["q0"] + X.iloc[:, 1:6].sum(axis=1), X.iloc[:, 6:].sum(axis=1)]
    covered = abs(model.estimate(X).to_numpy() - full) <= model.held_out_figures_["margins"]
    np.testing.assert_allclose(covered.mean(axis=0), 0.9, atol=0.05)
    with open_form(model) as tab:
        shown = tab.evaluate(ACT, ["5"] * len(asked))[-1]["result"]
    calm = 1 + 5 * len(asked.intersection(X.columns[1:6]))
    assert re.search(rf"calm\s+{calm}\s+\d+\.\d ± \d\.\d", shown)
    assert not hasattr(suffice.ColumnSelector.fit(copy.deepcopy(model), X), "held_out_figures_")


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_no_barrier_is_found(open_form, chart, questionnaire, barriers, scheme):
    for model, steps in (chart, ["41", "voice", "B", "70"]), (questionnaire[0].model, ["5"] * 5):
        with open_form(model) as tab:
            tab.emulate_media(color_scheme=scheme)
            for some in steps[:2], steps[2:]:
                tab.evaluate(ACT, some)
                assert barriers(tab) == []
