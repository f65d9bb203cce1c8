"""Every kind of page, in a real Chromium at the width of a phone."""

import re

import numpy as np
import pandas as pd
import pytest

import suffice
from suffice.auditing.leaves import observe_nodes
from suffice.labelled.dataset import Dataset
from suffice.labelled.rows import Examples
from suffice.reporting.document import Document
from suffice.reporting.explain import flowchart
from suffice.reporting.summary import jsonable
from suffice.reporting.verdict import verdict_of

pytestmark = pytest.mark.brief_fits

WIDTH = 375
BROKEN = {"bound": 0.02, "share": 0.1, "interval": [0.05, 0.2]}
SMALLEST_CHART_TEXT = """Math.min(...[...document.querySelectorAll('figure text')].map(
    text => parseFloat(getComputedStyle(text).fontSize) * text.ownerSVGElement.getScreenCTM().a))"""
READ_CHART = """function read(item) {
    const text = (node, selector) => node.querySelector(selector).textContent;
    const branches = [...item.querySelectorAll(':scope > ul > li')];
    return branches.length == 0 ? text(item, '.leaf') : Object.fromEntries([
        ['question', text(item, '.question b')], ...branches.map(b => [text(b, 'i'), read(b)])]);
}"""


PAGES = {
    "select": lambda get: suffice.report(*get("panel")),
    "select alone": lambda get: suffice.report(get("panel")[0]),
    "select for a target": lambda get: suffice.report(get("subset")),
    "pixels": lambda get: get("pixels"),
    "stability": lambda get: suffice.report(get("stability")),
    "explain": lambda get: get("explained"),
    "explainer alone": lambda get: suffice.report(get("assessment").explainer),
    "patches": lambda get: suffice.report(*get("patches")),
    "text": lambda get: suffice.report(*get("sentences")),
    "audit": lambda get: suffice.report(get("assessment").audit),
}


@pytest.mark.parametrize("kind", PAGES)
def test_a_page_is_quiet_offline_and_fits_a_phone(visit, request, kind):
    report = PAGES[kind](request.getfixturevalue)
    with visit(report) as tab:
        assert report.summary["finding"] in tab.inner_text("header")
        assert tab.locator("figure svg").count() > 0
        assert tab.evaluate("document.documentElement.scrollWidth") <= WIDTH
        assert tab.evaluate(SMALLEST_CHART_TEXT) >= 8
        assert tab.evaluate("window.broken") is None
        ids = tab.evaluate("[...document.querySelectorAll('[id]')].map(node => node.id)")
        assert len(set(ids)) == len(ids)


@pytest.mark.parametrize("kind", ["select", "select for a target", "patches", "text", "audit"])
def test_no_barrier_is_found_in_light_or_dark(visit, barriers, request, kind):
    with visit(PAGES[kind](request.getfixturevalue)) as tab:
        backgrounds = set()
        for scheme in "light", "dark":
            tab.emulate_media(color_scheme=scheme)
            assert barriers(tab) == []
            backgrounds.add(tab.evaluate("getComputedStyle(document.documentElement).background"))
        assert len(backgrounds) == 2


def test_the_page_opens_with_a_plain_verdict(visit, explained):
    made = explained.summary["decisions"]
    with visit(explained) as tab:
        assert re.fullmatch(
            r"About 2\.\d features for each case predict .* all of them\.", tab.inner_text("h1")
        )
        found, trust, advice = tab.locator(".plain dd").all_inner_texts()
        assert f"misses {100 - round(100 * made['sensitivity'])}." in found
        assert "240 held-out rows" in trust
        assert "AUROC" not in found + trust + advice


@pytest.mark.parametrize(
    ("changed", "headline", "tone", "advice"),
    [
        ({"verdict": "leak"}, "away by their choice", "bad", "cannot leak"),
        (
            dict.fromkeys(["prediction_interval", "full_interval"], (0.45, 0.6)),
            "Nothing here",
            "bad",
            "Collect more rows",
        ),
        ({"prediction_interval": (0.6, 0.95), "as_good": []}, "About 2", "wary", "--save"),
        ({"decisions": {"sensitivity": 0.45}}, "About 2", "good", "--sensitivity 0.8"),
        ({"guarantee": {"held_out": []}}, "A promise.", "good", "--save"),
        ({"guarantee": {"held_out": [BROKEN]}}, "A promise.", "bad", "Fit again"),
    ],
)
def test_the_verdict_follows_the_figures(explained, changed, headline, tone, advice):
    summary = explained.summary | changed | {"as_good": []}
    summary["decisions"] = explained.summary["decisions"] | changed.get("decisions", {})
    verdict = verdict_of(summary, Document("A finding.", lead="A promise."))
    assert (headline in verdict.headline, verdict.tone) == (True, tone)
    assert advice in verdict.advice


def test_an_audit_with_a_caution_does_not_endorse_the_masks(explained):
    summary = explained.summary | {"kind": "audit", "as_good": []}
    verdict = verdict_of(summary, Document("A finding.", cautions=["No better than chance."]))
    assert verdict.advice == "Do not show these as grounds."


def test_a_models_output_is_not_called_the_truth(explained):
    summary = explained.summary | {"about": "model", "margin": 1.3}
    assert "within 1.3 of the model's output" in verdict_of(summary, Document("")).found


def test_search_takes_a_reveal_as_the_terminal_writes_it(visit_in_each, explained):
    examples = explained.summary["examples"]
    reveals = [[f"{r['feature']} = {r['value']}" for r in row["reveals"]] for row in examples]
    wanted = next(each for row in reveals for each in row if re.search(r"\$ = \d\.\d$", each))
    script = "text => (search.value = text, search.dispatchEvent(new Event('input')), count.value)"
    with visit_in_each(explained) as tab:
        expected = f"{sum(wanted in row for row in reveals)} of 240 rows"
        for text in wanted, wanted.replace(" = ", "="), f"{wanted} → 13%":
            assert tab.evaluate(script, text) == expected
        assert "all 240 held-out rows" in tab.evaluate(
            "document.getElementById('covers').innerText"
        )
        assert tab.evaluate("document.documentElement.scrollWidth") <= WIDTH


def test_a_wide_table_says_that_it_scrolls_and_prints_whole(visit):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(np.repeat(rng.normal(size=(120, 8)), 3, 1) + rng.normal(size=(120, 24)))
    X = X.add_prefix("item_")
    key = {f"Agreeableness_{k}": list(X.columns[3 * k : 3 * k + 3]) for k in range(8)}
    result = suffice.evaluate(suffice.ColumnSelector(16, rebuild=key), X)
    cut_off = """[...document.querySelectorAll('section > .figures')]
        .filter(box => box.scrollWidth > box.clientWidth + 1).length"""
    with visit(suffice.report(result)) as tab:
        tab.wait_for_selector(".scales.scrolls")
        assert tab.locator("section > .scrolls").count() == tab.evaluate(cut_off)
        tab.emulate_media(media="print")
        tab.set_viewport_size({"width": 640, "height": 900})  # A4, within wide margins.
        assert tab.evaluate(cut_off) == 0


def test_names_stay_text_in_rows_and_charts(visit, explained, hostile_names):
    script, math, markup = hostile_names
    with visit(explained) as tab:
        rows = tab.text_content("#rows")
        assert all(text in rows for text in [script, math, markup, "<b>basic</b>", "<i>yes"])
        assert {math, markup} <= set(tab.locator("figure text").all_text_contents())
        assert tab.locator("script").count() == 1


def test_search_finds_rows_and_more_shows_more(visit, explained):
    examples = explained.summary["examples"]
    gold = [row for row in examples if "gold" in [reveal["value"] for reveal in row["reveals"]]]
    with visit(explained) as tab:
        shown = tab.locator("#rows article:visible")
        assert shown.count() == 12
        tab.click("#more")
        assert shown.count() == 36
        tab.fill("#search", examples[-1]["row"].upper())
        assert shown.locator("h3 span").all_inner_texts() == [examples[-1]["row"]]
        assert tab.locator("#more").is_hidden()
        tab.fill("#search", "gold")
        assert tab.inner_text("#count") == f"{len(gold)} of {len(examples)} rows"
        tab.fill("#search", "no such thing")
        assert shown.count() == 0


def test_rows_that_differ_from_the_model_can_be_picked_out(visit, with_model, table):
    X = table[0][:100]
    differing = np.sum(with_model.model(X) != with_model.predict(X))
    assert 0 < differing < 100
    with visit(suffice.report(with_model, X)) as tab:
        tab.check("#differing")
        assert tab.inner_text("#count") == f"{differing} of 100 rows"
        assert "which differs" in tab.locator("#rows article:visible").first.inner_text()


def test_the_boxes_on_an_image_cover_its_mask(visit, patches):
    explainer, images = patches
    with visit(suffice.report(explainer.explain(images), images)) as tab:
        for article in tab.locator("#rows article").all()[:4]:
            row = int(article.locator("h3 span").inner_text().split()[1]) - 1
            covered = np.zeros((9, 9), dtype=bool)
            for x, y, width, height in article.locator("rect").evaluate_all(
                "boxes => boxes.map(b => [b.x, b.y, b.width, b.height].map(v => v.baseVal.value))"
            ):
                covered[y : y + height, x : x + width] = True
            assert np.array_equal(covered, np.pad(explainer.select(images)[row], (0, 1)))


def test_the_marked_words_are_the_chosen_ones(visit, sentences):
    explainer, X = sentences
    chosen = [word for words in explainer.explain(X).values for word in words]
    with visit(suffice.report(explainer, X)) as tab:
        assert sorted(tab.locator("mark").all_text_contents()) == sorted(chosen) != []
        assert "<u>is" in tab.text_content("#rows")


def test_a_notebook_and_its_report_keep_their_own_styles(visit, explained):
    notebook = f"<style>h1 {{ color: rgb(255, 0, 0) }}</style>{explained._repr_html_()}"
    with visit(notebook) as tab:
        frame = tab.frame_locator("iframe")
        colour = frame.locator("h1").evaluate("node => getComputedStyle(node).color")
        assert colour != "rgb(255, 0, 0)"
        assert tab.evaluate("getComputedStyle(document.body).maxWidth") == "none"
        frame.locator("#search").fill(explained.summary["examples"][0]["row"])
        assert frame.locator("#rows article:visible").count() == 1


def test_following_the_drawn_flow_chart_gives_its_predictions(visit, table, hostile_names):
    X = table[0].drop(columns="id")
    chart = suffice.Flowchart(effort=0.2).fit(X, table[1])
    with visit(suffice.report(chart)) as tab:
        drawing = tab.evaluate(f"({READ_CHART})(document.querySelector('.flow li'))")
        assert all(name in tab.text_content(".flow") for name in hostile_names)
        assert tab.evaluate("document.documentElement.scrollWidth") <= WIDTH

    def follow(step, row):
        if isinstance(step, str):
            return step
        name, test, value = re.fullmatch(r"(.*) (≤|is) (.*)\?", step["question"]).groups()
        passes = row[name] <= float(value) if test == "≤" else row[name] == value
        return follow(step["yes" if passes else "no"], row)

    assert [follow(drawing, row) for row in X.to_dict("records")] == chart.predict(X).tolist()


@pytest.mark.parametrize("max_leaves", [16, None])
def test_a_flow_chart_prints_on_one_page(visit, max_leaves):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"a number with a long name " * 2: rng.normal(size=2000)})
    X["town"] = rng.choice([f"Upper Town {k}" for k in range(25)], len(X))
    y = X.iloc[:, 0] + X["town"].str.split().str[-1].astype(int) / 5
    chart = suffice.Flowchart(max_leaves=max_leaves, effort=0.2).fit(X, y)
    summary = suffice.report(chart).summary | {"rows_source": "held-out", "folds": 1}
    observed = observe_nodes(chart, Dataset.of(Examples(X, y), chart))
    summary["chart"] = flowchart.describe(chart, jsonable(observed), True, None)
    with visit(suffice.report(summary)) as tab:
        assert tab.locator(".flow .end").count() == (max_leaves or 32)
        assert ("too large to show" in tab.inner_text("section:has(.flow)")) == (max_leaves is None)
        tab.add_style_tag(content="header, footer, section:not(:has(.flow)) { display: none }")
        tab.add_style_tag(content="body { padding-block: 0 }")
        for paper in ("A4", "Letter"):
            pdf = tab.pdf(
                format=paper, margin=dict.fromkeys(["top", "bottom", "left", "right"], "1cm")
            )
            assert len(re.findall(rb"/Type /Page\b", pdf)) == 1
