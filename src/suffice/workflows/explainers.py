"""The workflow of the explainers and ``EvalX``, on a table, images or sentences."""

import math
import os
from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl

from suffice.auditing.assessment import assess
from suffice.auditing.audit import audit
from suffice.auditing.result import AuditResult
from suffice.data.column import Column
from suffice.data.containers import columns_of, is_pandas, take_rows
from suffice.data.labels import default_names
from suffice.data.new_rows.model_input import columns_read
from suffice.data.schema import Schema
from suffice.data.table import Table
from suffice.explanation.estimator import MaskedEstimator
from suffice.explanation.explainer import Explainer
from suffice.explanation.explanation import Explanation
from suffice.explanation.reasons.codes import ReasonCoder, listed_rows
from suffice.io.wording import read_wording
from suffice.labelled.by import read_by
from suffice.labelled.rows import Examples, read_test
from suffice.labelled.spaces.image import PatchSpace
from suffice.labelled.spaces.table import TableSpace
from suffice.labelled.spaces.text import TextSpace
from suffice.neural.backend import require_jax
from suffice.reporting.explain import summary
from suffice.reporting.summary import Summary
from suffice.support.errors import InputError, counted
from suffice.workflows.applier import Applier, ColumnValues, predicted_columns
from suffice.workflows.families import not_ours
from suffice.workflows.result import Evaluation, record_figures

UNUSED = ()
# An explanation is made of Python objects, so only this many rows are explained at a time.
_EXPLAINED_ROWS = 2**15


def evaluate(
    explainer: MaskedEstimator,
    given: Examples,
    *,
    test: Sequence[Any] | None,
    by: Any,
    model_outputs: bool,
    wording: Any,
) -> Evaluation:
    """Fit a copy of an explainer, and audit it. See ``suffice.evaluate``."""
    if not isinstance(explainer, Explainer):
        raise not_ours(explainer, "evaluate")
    require_jax()
    given, scored = given.in_memory(), read_test(test)
    if isinstance(wording, str | os.PathLike):  # A file that cannot be read must not cost a fit.
        read_wording(wording, Table(given.X).names)
    found = assess(explainer, given, scored, model_outputs, read_by(by, explainer, given, scored))
    details = summary.of_assessment(found, (scored or given).X, given.names, wording)
    record_figures(found.explainer, details)
    return Evaluation(found.explainer, details, found.held_out[: 0 if scored else None])


def summarize(result: Any, given: Examples) -> Summary:
    """Summarize an explainer, with an audit if there is a y, or a result. See ``report``."""
    X, y, groups, _, time, _ = given.in_memory()
    if X is None and y is not None:
        raise InputError("y was given without X. Pass the rows that it belongs to.")
    match result:
        case Explainer(random_state=seed):
            how = {"groups": groups, "time": time, "random_state": seed}
            audited = None if y is None else audit(X, y, result, **how)
            return summary.of_explainer(result, X, y, audited, groups, time)
        case Explanation():
            return summary.of_explanation(result, X, y)
        case AuditResult() if X is None:
            return summary.of_audit(result)
        case AuditResult():
            raise InputError("A finished audit needs no X or y. Leave them out.")
    raise not_ours(result, "report")


def applier(
    model: MaskedEstimator,
    *,
    reasons: Any,
    top: int | None,
    wording: Any,
    model_outputs: str | None,
    threshold: float | None,
) -> Applier:
    """Explain new rows, or list the ``reasons`` of those that get this decision."""
    options = {"top": top, "wording": wording, "model-outputs": model_outputs}
    if reasons is None:
        for flag, value in (options | {"threshold": threshold}).items():
            if value is not None:
                raise InputError(
                    f"--{flag} ({flag.replace('-', '_')}=) needs --reasons (reasons=)."
                )
        return ExplainerApplier(model)
    if not isinstance(model, Explainer):
        raise InputError("--reasons (reasons=) does not apply to EvalX. Leave it out.")
    if not isinstance(model_outputs, str | None):
        raise InputError("model_outputs is the name of a column of X. Add the outputs to X.")
    top = 4 if top is None else top
    return ReasonsApplier(
        model, ReasonCoder(model, reasons, top, wording, model_outputs, threshold)
    )


class ExplainerApplier(Applier):
    """Give each row's explanation, or an evaluator's prediction from all features."""

    def __init__(self, model: MaskedEstimator) -> None:
        self._model: Any = model
        self.wraps_model = model.model is not None
        space, self.targets = model.space_, model.outcome_.target.names
        if isinstance(space, PatchSpace):
            names, self.image_shape = default_names(math.prod(space.shape)), space.shape
            self.schema = Schema(tuple(Column(name, "numeric") for name in names), named=False)
        elif isinstance(space, TextSpace):
            # Sentences are not encoded by a schema, and pass through as an ignored column does.
            self.schema = Schema((Column(space.column or "text", "ignored"),), bool(space.column))
        else:
            self.schema = model.schema_
        self.needed = [0] if isinstance(space, TextSpace) else self.schema.usable.tolist()
        if isinstance(space, TableSpace):
            wrapped = () if model.model is None else columns_read(model.model, self.schema)
            self.unread = model._excluded_columns().difference(wrapped)

    def results(self, X: Any) -> ColumnValues:
        model, is_table = self._model, isinstance(self._model.space_, TableSpace)
        if not isinstance(model, Explainer):
            results = predicted_columns(model, X)
            return self.with_cautions(results, X) if is_table else results
        frames, masks = [], []
        for run in np.split(np.arange(len(X)), range(_EXPLAINED_ROWS, len(X), _EXPLAINED_ROWS)):
            explanation = model.explain(take_rows(X, run))
            frames.append(explanation.to_frame())
            masks.append(explanation.masks)
        results = columns_of(pl.concat(frames))
        if not is_table:
            return results
        return self.with_cautions(results, X, np.concatenate(masks)[:, list(self.needed)])

    def describe(self, rows: str) -> str:
        return f"{'Explained' if isinstance(self._model, Explainer) else 'Predicted'} {rows}"


class ReasonsApplier(ExplainerApplier):
    """Keep the rows that have an outcome, and give each its reasons."""

    def __init__(self, model: Explainer, coder: ReasonCoder) -> None:
        super().__init__(model)
        self._coder = coder

    def prepare(self, names: Sequence[str]) -> None:
        self._coder.source.prepare(names)

    def reads(self, name: str) -> bool:
        return name == self._coder.source.column

    def output(self, columns: ColumnValues, kept: ColumnValues, like: Any) -> Any:
        before = self._coder.counts["rows"]
        rows, results = self._coder.results(self.inputs(columns, like), columns)
        # A file may have no identifier. Its rows count from 1 here, as they do in messages.
        numbers = {} if is_pandas(like) else {"row_number": before + rows + 1}
        return listed_rows(kept, rows, numbers | results, like)

    def finish(self) -> None:
        self._coder.announce()

    def describe(self, rows: str) -> str:
        listed, outcome = self._coder.counts["listed"], self._coder.outcome
        return f"Listed the {listed:,} of {rows} that have the decision {outcome!r}"

    def remarks(self) -> list[str]:
        counts, lines = self._coder.counts, [self._coder.source.describe()]
        if not self._coder.checked:
            lines.append("The reasons are the explainer's, and are not checked against a model.")
        if disagreed := counts["extended"] + counts["differs"]:
            lines.append(
                f"The shown features gave another decision in {counted(disagreed, 'listed row')}. "
                f"Revealing more settled {counts['extended']:,}: see the column 'agreement'."
            )
        return lines
