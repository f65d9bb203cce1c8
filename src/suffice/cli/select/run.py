"""Fit and judge the selector of ``suffice select``, in memory or on a stream."""

from pathlib import Path
from typing import Any

from suffice.cli.select.data import Data, Loaded
from suffice.cli.select.options import Cells, Scale, Search
from suffice.cli.select.setup import image_shape
from suffice.reporting.select.summary import Summary, describe
from suffice.selection.base import PanelSelector
from suffice.selection.column_selector import ColumnSelector
from suffice.selection.covariance.matrices import MOST_FORMED
from suffice.selection.evaluation.folds import Folds
from suffice.selection.evaluation.held_out import fit_and_evaluate
from suffice.selection.evaluation.streaming import measure_stream
from suffice.selection.genes import record_panel
from suffice.support.atomic import replacing
from suffice.support.errors import InputError
from suffice.support.progress import track


def run(selector: PanelSelector, data: Data, search: Search, scale: Scale, seed: int) -> Summary:
    """Fit ``selector`` on all rows, and return the summary of its held-out figures."""
    loaded = detection = study = None
    if _streams(selector, data, search, scale):
        assert isinstance(selector, ColumnSelector)
        assert data.stream is not None
        study, folds = measure_stream(selector, data.stream, seed, scale.scheduler)
        rows, detection = study.covariance.count, study.detection
    else:
        loaded = data.load()
        sample = selector._read(loaded.X, loaded.y, loaded.batches)
        rows, folds = len(sample), Folds.of(sample, seed, loaded.groups, loaded.time)
        if data.matrix or getattr(selector, "min_detection", None) is not None:
            detection = sample.detection_rates()
    with track("Choosing columns", None):
        evaluation, suggested = fit_and_evaluate(selector, folds, study)
    summary = describe(
        selector,
        evaluation,
        rows,
        suggested=suggested,
        detection=detection,
        matrix=data.matrix,
        image_shape=image_shape(search, data),
    )
    if search.stability and loaded is not None:
        summary["stability"] = _stability(selector, loaded, seed)
    return summary


def annotate(selector: PanelSelector, data: Data, cells: Cells, path: Path) -> None:
    """Write a copy of the ``.h5ad`` file with the panel recorded in it."""
    settings = {"matrix": data.matrix, "batch_key": cells.batch}
    record_panel(data.adata, selector, data.load().X.detection_rates(), cells.key_added, settings)
    with replacing(path) as scratch:
        data.adata.write_h5ad(scratch)


def _streams(selector: PanelSelector, data: Data, search: Search, scale: Scale) -> bool:
    obstacle = None
    if data.stream is None:
        obstacle = "only tables can be"
    elif search.stability or not isinstance(selector, ColumnSelector):
        obstacle = "--stability and --method autoencoder need all rows at once"
    elif scale.stream is False:
        obstacle = "--no-stream is given"
    if scale.stream or scale.scheduler:
        if obstacle:
            raise InputError(f"This input cannot be streamed: {obstacle}.")
        return True
    return obstacle is None and data.large and len(data.names) <= MOST_FORMED // 2


def _stability(selector: PanelSelector, loaded: Loaded, seed: int) -> dict[str, Any]:
    from suffice.reporting.select.stability import summarize
    from suffice.selection.stability.measure import stability

    beside = {"groups": loaded.groups, "batches": loaded.batches}
    return summarize(stability(selector, loaded.X, loaded.y, **beside, random_state=seed))
