"""The public charts draw the results' own figures, on the axes that they are given."""

import io

import matplotlib as mpl
import numpy as np
import pytest
from matplotlib.figure import Figure

import suffice
from suffice import plots

pytestmark = [pytest.mark.brief_fits, pytest.mark.filterwarnings("ignore:Glyph .* missing")]


@pytest.fixture
def ax():
    """Axes whose figure must keep its size, and must draw without reading names as maths."""
    figure = Figure(figsize=(7, 5), dpi=30)
    yield figure.add_subplot()
    assert figure.get_size_inches().tolist() == [7, 5]
    figure.savefig(io.BytesIO(), format="png")


def labels(ax):
    return [text.get_text() for text in ax.get_yticklabels()]


def test_variance_curve(panel, ax):
    assert plots.variance_curve(panel[0], ax=ax) is ax
    assert ax.lines[0].get_ydata() == pytest.approx(1 - panel[0].error_curve_, abs=1e-5)


def test_score_curve(subset, ax):
    curve, _, everything, *_ = plots.score_curve(subset, ax=ax).lines
    assert curve.get_ydata().tolist() == [point["score"] for point in subset.summary["curve"]]
    assert everything.get_ydata()[0] == subset.summary["full_score"]


def test_worst_rebuilt(pixels, ax):
    plots.worst_rebuilt(pixels, most=3, ax=ax)
    assert labels(ax) == [entry["name"] for entry in pixels.summary["rebuilt"][:3]]


def test_chosen_pixels(pixels, ax):
    across, down = plots.chosen_pixels(pixels, ax=ax).lines[0].get_data()
    names = [f"column_{8 * int(y) + int(x) + 1}" for x, y in zip(across, down, strict=True)]
    assert names == pixels.summary["selected"]


def test_rebuilt_images(pixels, ax):
    sheet, images = (
        plots.rebuilt_images(pixels, ax=ax).images[0].get_array(),
        pixels.summary["images"],
    )
    assert np.allclose(sheet[1:9, :8], images["originals"][0])
    assert np.allclose(sheet[10:18, :8], images["rebuilt"][0])


def test_selection_frequency(stability, ax):
    widths = [bar.get_width() for bar in plots.selection_frequency(stability, ax=ax).patches]
    assert sorted(widths) == sorted(stability.frequency[stability.frequency > 0])


def test_errors_by_rows(stability, ax):
    line = plots.errors_by_rows(stability, ax=ax).lines[0]
    assert line.get_xydata().tolist() == [[size.rows, size.test_error] for size in stability.sizes]


def test_budget_curve(assessment, ax):
    line = plots.budget_curve(assessment.explainer, ax=ax).lines[0]
    assert line.get_xydata().tolist() == [[p.budget, p.score] for p in assessment.explainer.curve_]


def test_feature_use(assessment, ax):
    widths = [bar.get_width() for bar in plots.feature_use(assessment.audit, ax=ax).patches]
    assert widths == sorted(filter(None, assessment.audit.usage.values()), reverse=True)


def test_feature_use_of_images(patches, ax):
    explainer, images = patches
    shades = plots.feature_use(suffice.report(*patches), ax=ax).images[0].get_array()
    assert np.allclose(shades, explainer.select(images).mean(axis=0))


def test_reveal_tree(explained, ax):
    plots.reveal_tree(explained, ax=ax)
    assert ax.patches[0].get_width() == explained.summary["paths"][0]["share"]


def test_prediction_path(assessment, table, ax):
    explanation = assessment.explainer.explain(table[0][:1])
    dots = [line.get_xdata()[0] for line in plots.prediction_path(explanation[0], ax=ax).lines]
    assert dots == [explanation.baseline[0], *explanation.predictions[0]]


def test_shown_patches(patches, ax):
    explainer, images = patches
    plots.shown_patches(suffice.report(explainer, images[:5]), ax=ax)
    area = sum(box.get_width() * box.get_height() for box in ax.patches)
    assert area == explainer.select(images[:5]).sum()


def test_scores(assessment, ax):
    found = assessment.audit
    dots = [line.get_xdata()[0] for line in plots.scores(found, ax=ax).lines[1::2]]
    baselines = [found.full_score, found.fixed_score, found.flowchart_score, found.random_score]
    assert dots == [found.prediction_score, found.score, *baselines]


def test_leak(assessment, ax):
    bar = plots.leak(assessment.audit, ax=ax).collections[0].get_segments()[0]
    assert tuple(bar[:, 0]) == assessment.audit.leak_interval


def test_calibration(assessment, ax):
    points = plots.calibration(assessment.audit, ax=ax).lines[1].get_xydata()
    assert np.allclose(points, np.array(assessment.audit.decisions.calibration)[:, :2])


def test_without_axes_a_chart_makes_its_own_figure(assessment):
    mpl.use("agg")
    from matplotlib import pyplot

    figure = plots.leak(assessment.audit).figure
    assert pyplot.gcf() is figure
    pyplot.close(figure)


def test_a_chart_of_the_wrong_result_says_what_it_needs(panel, assessment):
    for chart, result, words in [
        (plots.leak, panel[0], "suffice.audit"),
        (plots.worst_rebuilt, panel[0], "selector, X"),
        (plots.budget_curve, assessment.audit, "SequentialExplainer"),
        (plots.shown_patches, assessment.audit, "images"),
    ]:
        with pytest.raises(suffice.InputError, match=words):
            chart(result)
