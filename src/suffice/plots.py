"""The report's charts, as Matplotlib functions.

Each takes what ``suffice.report`` takes, or a report, and an optional ``ax``. It returns the axes.
"""

import functools
import inspect
from collections.abc import Callable
from typing import Any

from matplotlib.axes import Axes

from suffice.reporting.charts import audit, explain, images, select
from suffice.reporting.charts.explain import prediction_path
from suffice.workflows.report import summarize

__all__ = [
    "budget_curve",
    "calibration",
    "chosen_pixels",
    "errors_by_rows",
    "feature_use",
    "leak",
    "prediction_path",
    "rebuilt_images",
    "reveal_tree",
    "score_curve",
    "scores",
    "selection_frequency",
    "shown_patches",
    "site_map",
    "survival_curves",
    "variance_curve",
    "volcano",
    "worst_rebuilt",
]


def _of_any_result(chart: Callable[..., Axes]) -> Callable[..., Axes]:
    """Let a chart of a summary take any result, as its first argument."""

    @functools.wraps(chart)
    def draw(result: Any, **options: Any) -> Axes:
        return chart(summarize(result), **options)

    signature = inspect.signature(chart)
    first, *options = signature.parameters.values()
    parameters = [first.replace(name="result", annotation=Any), *options]
    draw.__signature__ = signature.replace(parameters=parameters)  # type: ignore[attr-defined]
    return draw


calibration = _of_any_result(audit.calibration)
leak = _of_any_result(audit.leak)
scores = _of_any_result(audit.scores)
budget_curve = _of_any_result(explain.budget_curve)
feature_use = _of_any_result(explain.feature_use)
reveal_tree = _of_any_result(explain.reveal_tree)
chosen_pixels = _of_any_result(images.chosen_pixels)
rebuilt_images = _of_any_result(images.rebuilt_images)
shown_patches = _of_any_result(images.shown_patches)
errors_by_rows = _of_any_result(select.errors_by_rows)
selection_frequency = _of_any_result(select.selection_frequency)
site_map = _of_any_result(select.site_map)
variance_curve = _of_any_result(select.variance_curve)
worst_rebuilt = _of_any_result(select.worst_rebuilt)
score_curve = _of_any_result(select.score_curve)
survival_curves = _of_any_result(select.survival_curves)
volcano = _of_any_result(select.volcano)
