"""Judge a fitted panel on new rows, as it stands: nothing is fitted or chosen again."""

from typing import Any

from suffice.data.containers import in_memory, is_annotated
from suffice.selection.base import PanelSelector, row_keys_of
from suffice.selection.covariance.ridge import Ridge
from suffice.selection.covariance.training_set import TrainingSet
from suffice.selection.evaluation.fields.comparison import Context, field_of
from suffice.selection.evaluation.fields.questionnaires import Questionnaire
from suffice.selection.evaluation.fold_scorer import HeldOutRows
from suffice.selection.evaluation.folds import rows_to_score
from suffice.selection.evaluation.result import FieldScores, PanelScores
from suffice.selection.inputs.sample import Sample
from suffice.support.arrays import Array, Index
from suffice.support.errors import silenced


class _NewRows(HeldOutRows):
    def __init__(self, sample: Sample, units: Index, panel: PanelSelector) -> None:
        super().__init__(sample, units, panel.mean_, panel.targets_, panel.n_samples_seen_)
        self._panel = panel

    def error_variance(self, ridge: Ridge) -> Array | None:
        return getattr(self._panel, "error_variance_", None)  # The first release saved none.


def score_new_rows(
    panel: PanelSelector, X: Any, y: Any, groups: Any, time: Any
) -> tuple[PanelScores, FieldScores, int, int]:
    """Return the shares rebuilt, the field's figures, and the numbers of rows given and scored."""
    genes, X = is_annotated(X), panel._expression(in_memory(X))
    with silenced():  # Nothing is split or set aside, so there is nothing to announce.
        keys = row_keys_of(panel, X, groups, time)
    whole = Sample.read_like(panel.parts_, X, y).keyed(keys)
    rows, units = rows_to_score(whole, seed=0)
    held = _NewRows(whole.take(rows), units, panel)
    fit = held.panel_scores(panel._residuals(held.rows), panel.ridge_.dims)[0]
    field = field_of(panel, Context(genes=genes, sites=True))
    figures = held.totals(field.measurer(held)(panel.ridge_))
    figures |= field.details(held, panel.ridge_, panel.ridge_)
    if isinstance(field, Questionnaire):
        figures |= field.described(TrainingSet.of(whole))
    return fit, FieldScores(field.name, figures), len(whole), len(rows)
