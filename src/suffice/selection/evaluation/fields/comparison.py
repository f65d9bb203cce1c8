"""Score the user's own panels, and those of the field's usual rules, on the same held-out rows."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from suffice.data.containers import in_memory, is_annotated
from suffice.data.features import positions
from suffice.data.matching import match_names
from suffice.data.schema import Schema
from suffice.selection.base import PanelSelector, row_keys_of
from suffice.selection.column_selector import ColumnSelector, as_column_selector
from suffice.selection.covariance.ridge import Ridge
from suffice.selection.covariance.training_set import TrainingSet
from suffice.selection.evaluation.fields.field import Field, Measures
from suffice.selection.evaluation.fields.genes import Genes
from suffice.selection.evaluation.fields.questionnaires import Questionnaire
from suffice.selection.evaluation.fields.sensors import Numbers, Sensors
from suffice.selection.evaluation.fold_scorer import FoldScorer, HeldOutRows
from suffice.selection.evaluation.folds import rows_to_score
from suffice.selection.evaluation.result import FieldScores, PanelScores, Rival
from suffice.selection.inputs.sample import Sample
from suffice.selection.search.feasible_set import FeasibleSet
from suffice.selection.search.span import Blocks
from suffice.support.arrays import Array, Index
from suffice.support.errors import InputError, counted, listing, notify, silenced

LINEAR_SEARCH = "the linear search"


@dataclass(frozen=True)
class Context:
    """What is known beside the table: lists to ``compare`` with, and what its columns are."""

    compare: Mapping[str, Iterable[Any]] = field(default_factory=dict)
    genes: bool = False
    sites: bool = False


class _Curved(Field):
    """A panel with a non-linear decoder, whose rival is the linear search and rebuild."""

    def rankings(self, training: TrainingSet, allowed: NDArray[np.bool_]) -> dict[str, Index]:
        with silenced():
            search = as_column_selector(self.panel)._fit_measured(training)
        return {LINEAR_SEARCH: search.ridge_.dims}


def field_of(panel: PanelSelector, context: Context) -> Field:
    """Find the field that a fitted panel belongs to."""
    if not isinstance(panel, ColumnSelector):
        return (_Curved if panel._has_own_decoder else Field)(panel)
    if panel.targets_.kind == "scores":
        return Questionnaire(panel)
    if context.genes:
        return Genes(panel)
    if panel.rebuild is not None or (panel.parts_.table.level >= 0).any():
        return Field(panel)
    return (Sensors if context.sites or panel.min_coverage is not None else Numbers)(panel)


class Comparison:
    """A panel's figures in its field's measures, and those of its rivals, summed over folds."""

    def __init__(
        self,
        panel: PanelSelector,
        training: TrainingSet,
        blocks: Blocks,
        feasible: FeasibleSet,
        context: Context,
    ) -> None:
        self._panel, self._field, self._blocks = panel, field_of(panel, context), blocks
        self._feasible, schema = feasible, panel.schema_
        self._lists = {name: _found(name, keys, schema) for name, keys in context.compare.items()}
        owner = panel.parts_.table.owner
        rivals = {
            name: Rival(np.array(list(dict.fromkeys(owner[dims].tolist()))), ())
            for name, dims in self._usual(training).items()
        }
        rivals |= {name: Rival(*found, given=True) for name, found in self._lists.items()}
        self.scores = FieldScores(self._field.name, self._field.described(training), rivals)

    def add(
        self, training: TrainingSet, scorer: FoldScorer, own: PanelSelector, order: Index
    ) -> None:
        """Score a fold. ``own`` was chosen without its rows, and ``order`` extends that panel."""
        measure, figures = self._field.measurer(scorer), self.scores.figures

        def with_share(measures: Measures, saved: Array) -> Measures:
            return measures | {"explained": (saved[:, None], scorer.total[:, None])}

        saved = scorer.saved(scorer.targets.of(own._residuals(scorer.rows)))
        ours = with_share(measure(own.ridge_), saved)
        _add(figures, scorer.totals(ours) | {"periods": [scorer.shares([saved]).value[0]]})
        dims = {n: self._panel.parts_.table.dims(found[0]) for n, found in self._lists.items()}
        for name, chosen in (self._usual(training) | dims).items():
            ridge = scorer.ridge(chosen)
            # The user's lists get the panel's kind of decoder. The usual rules are all linear.
            saved = (
                scorer.saved_by_decoder(ridge)
                if name in dims
                else scorer.saved_by(ridge, scorer.rows[:, chosen])
            )
            theirs = with_share(measure(ridge), saved)
            leads = {key: (ours[key][0] - part, whole) for key, (part, whole) in theirs.items()}
            _add(self.scores.rivals[name].figures, scorer.totals(theirs))
            _add(self.scores.rivals[name].leads, scorer.totals(leads))
        if self._field.name is not None:
            listed = scorer.ridge(self._panel.ridge_.dims)
            _add(figures, self._field.details(scorer, own.ridge_, listed))
        if sizes := self._field.curve_sizes:
            size = len(own.reasons_)
            for count in sorted({size, *(n for n in sizes if n <= len(order))}):
                found = (
                    ours
                    if count == size
                    else measure(scorer.ridge(self._blocks.dims(order[:count])))
                )
                _add(self.scores.curve.setdefault(count, {}), scorer.totals(found))

    def _usual(self, training: TrainingSet) -> dict[str, Index]:
        """Fill a panel of the same size by each usual rule, if single columns are being chosen."""
        blocks, feasible, size = self._blocks, self._feasible, len(self._panel.order_)
        if len(blocks) < len(self._panel.schema_.usable) or feasible.costs is not None:
            return {}
        if not len(feasible.forced) < size < feasible.allowed.sum():
            return {}
        allowed, panels = (blocks.owner >= 0) & feasible.allowed[blocks.owner], {}
        for name, dims in self._field.rankings(training, allowed).items():
            features = dict.fromkeys(
                [*feasible.forced, *blocks.owner[dims[allowed[dims]]].tolist()]
            )
            if features:
                panels[name] = blocks.dims(list(features)[:size])
        return panels


def _found(name: str, keys: Any, schema: Schema) -> tuple[Index, tuple[str, ...]]:
    """Return the usable columns in a list, and its other names."""
    keys = list(dict.fromkeys([keys] if isinstance(keys, str) else keys))
    if all(isinstance(key, str) for key in keys):
        places = match_names(keys, schema.names)
    else:
        places = [positions([key], schema.names)[0] for key in keys]
    usable = set(schema.usable.tolist())
    columns = list(dict.fromkeys(j for j in places if j in usable))
    skipped = tuple(str(key) for key, j in zip(keys, places, strict=True) if j not in usable)
    if not columns:
        raise InputError(
            f"The list {name!r} has no usable column of the data, only {listing(skipped)}."
            f" Give names such as {listing((schema.names[j] for j in schema.usable[:3]), 3)}."
        )
    if skipped:
        notify(
            f"Skipped {counted(len(skipped), 'name')} of the {len(keys):,} in {name!r}, which the "
            f"data lacks or sets aside: {listing(skipped)}."
        )
    return np.array(columns), skipped


def _add(sums: dict[str, Any], more: Mapping[str, Any]) -> None:
    for name, value in more.items():
        sums[name] = sums[name] + value if name in sums else value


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
