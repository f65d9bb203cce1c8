"""What ``suffice apply`` does with a table, for each kind of model."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from suffice.cli.new_rows import NewRows, Step
from suffice.data.column import Column
from suffice.data.schema import Schema
from suffice.data.table import default_names
from suffice.io.source import TableSource
from suffice.reporting.select.words import REBUILT_VALUES
from suffice.support.errors import counted, notify

_EXPLAINED_ROWS = 2**15


@dataclass(frozen=True)
class Job:
    """Rows, what to do with each batch, and a sentence for it with ``{rows}`` in it."""

    rows: NewRows
    step: Step
    done: str


def panel_job(panel: Any, source: TableSource, rebuild: bool | None) -> Job:
    """Cut a table down to the chosen columns, or rebuild the others if it has only those."""
    schema = panel.schema_
    rows = NewRows(source, schema, panel.selected_)
    chosen = {schema.names[j] for j in panel.selected_}
    kept = chosen.union(rows.carried)
    if rebuild is None:
        rebuild = not {schema.names[j] for j in schema.usable}.intersection(rows.names) - chosen

    def step(batch: pl.DataFrame) -> pl.DataFrame:
        if rebuild:
            result = beside(rows.carried_from(batch), _rebuilt(panel, batch))
        else:
            result = pl.DataFrame([batch[name] for name in rows.names if name in kept])
        if panel.targets_.kind == "columns":
            return result
        estimates = panel.estimate(batch)
        return beside(result, estimates.rename(lambda name: f"{name} (estimate)"))

    few = f"the {counted(len(chosen), 'chosen column')}"
    if not rebuild:
        return Job(rows, step, f"Cut {{rows}} down to {few}")
    notify(REBUILT_VALUES)
    return Job(rows, step, f"Rebuilt all columns of {{rows}} from {few}")


def core_rows_job(core: Any, source: TableSource, rebuild: bool | None) -> Job:
    """Rebuild each row from the core rows, or give the weight of each of those in it."""
    rows = NewRows(source, core.schema_, core.schema_.usable)
    few = f"the {counted(len(core.selected_), 'core row')}"
    names = [f"row_{position + 1}" for position in core.selected_]

    def step(batch: pl.DataFrame) -> pl.DataFrame:
        X = _as_fitted(core.schema_, batch)
        if rebuild is False:
            result = pl.from_numpy(np.asarray(core.transform(X)), names, orient="row")
        else:
            result = _rebuilt(core, X)
        return beside(rows.carried_from(batch), result)

    if rebuild is False:
        return Job(rows, step, f"Found the weights of {few} in {{rows}}")
    return Job(rows, step, f"Rebuilt {{rows}} from {few}")


def explainer_job(explainer: Any, source: TableSource) -> Job:
    """Explain each row of a table, of flat images or of sentences."""
    from suffice.explanation.spaces.image import ImageSpace

    schema = input_schema(explainer)
    needed = schema.usable.tolist() or [0]
    rows = NewRows(source, schema, needed, explainer.outcome_.target.column.name)

    def step(batch: pl.DataFrame) -> pl.DataFrame:
        X = pl.DataFrame([batch[schema.names[j]] for j in needed])
        flat_images = isinstance(explainer.space_, ImageSpace)
        return beside(
            rows.carried_from(batch), answers(explainer, X.to_numpy() if flat_images else X)
        )

    return Job(rows, step, f"{verb(explainer)} {{rows}}")


def input_schema(model: Any) -> Schema:
    """Describe the columns that a model reads, also if they are pixels or one of sentences."""
    if hasattr(model, "schema_"):
        return model.schema_
    space = model.space_
    if hasattr(space, "vocabulary"):
        return Schema((Column(space.column or "text", "ignored"),), named=bool(space.column))
    names = default_names(math.prod(space.shape))
    return Schema(tuple(Column(name, "numeric") for name in names), named=False)


def answers(explainer: Any, X: Any) -> pl.DataFrame:
    """Give each row's explanation, or an evaluator's prediction from all features."""
    if hasattr(explainer, "explain"):
        # An explanation is made of Python objects, so a few rows are done at a time.
        starts = range(0, len(X), _EXPLAINED_ROWS)
        return pl.concat(explainer.explain(X[i : i + _EXPLAINED_ROWS]).to_frame() for i in starts)
    columns = {"prediction": explainer.predict(X).tolist()}
    if explainer.task_ == "classification":
        names = [f"probability_{label}" for label in explainer.classes_]
        columns |= zip(names, explainer.predict_proba(X).T, strict=True)
    return pl.DataFrame(columns)


def verb(explainer: Any) -> str:
    """Say what ``answers`` did."""
    return "Explained" if hasattr(explainer, "explain") else "Predicted"


def beside(left: pl.DataFrame, right: pl.DataFrame) -> pl.DataFrame:
    """Join two frames side by side. A name on the left gives way to the same on the right."""
    taken, columns = set(right.columns), []
    for values in left:
        name = values.name
        while name in taken:
            name += " (input)"
        taken.add(name)
        columns.append(values.alias(name))
    return pl.DataFrame([*columns, *right])


def _as_fitted(schema: Schema, batch: pl.DataFrame) -> pl.DataFrame:
    """Lay a batch out as in fitting, with the ignored columns blank, as scikit-learn expects."""
    blank = pl.repeat(None, batch.height, dtype=pl.Float64, eager=True)
    return pl.DataFrame(
        [blank.alias(c.name) if c.kind == "ignored" else batch[c.name] for c in schema.columns]
    )


def _rebuilt(model: Any, batch: pl.DataFrame) -> pl.DataFrame:
    rebuilt = model.reconstruct(batch)
    known = [c.name for c in model.schema_.columns if c.kind != "ignored" or c.categories]
    return pl.DataFrame([rebuilt[name] for name in known])
