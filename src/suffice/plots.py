"""The report's charts, as Matplotlib functions.

Each takes what ``suffice.report`` takes, or a report, and an optional ``ax``. It returns the axes.
"""

from suffice.reporting.charts.audit import calibration, leak, scores
from suffice.reporting.charts.explain import budget_curve, feature_use, prediction_path, reveal_tree
from suffice.reporting.charts.images import chosen_pixels, rebuilt_images, shown_patches
from suffice.reporting.charts.select import (
    errors_by_rows,
    selection_frequency,
    variance_curve,
    worst_rebuilt,
)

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
    "scores",
    "selection_frequency",
    "shown_patches",
    "variance_curve",
    "worst_rebuilt",
]
