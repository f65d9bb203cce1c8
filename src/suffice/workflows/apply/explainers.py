"""Apply an explainer or an evaluator, to a table, images or sentences."""

import math
from typing import Any

import numpy as np
import polars as pl

from suffice.data.column import Column
from suffice.data.containers import columns_of, take_rows
from suffice.data.labels import default_names
from suffice.data.new_rows.model_input import columns_read
from suffice.data.schema import Schema
from suffice.explanation.estimator import MaskedEstimator
from suffice.explanation.explainer import Explainer
from suffice.explanation.spaces.image import ImageSpace
from suffice.explanation.spaces.table import TableSpace
from suffice.explanation.spaces.text import TextSpace
from suffice.workflows.apply.use import ColumnValues, Use, predicted_columns

# An explanation is made of Python objects, so only this many rows are explained at a time.
_EXPLAINED_ROWS = 2**15


class ExplainerUse(Use):
    """Give each row's explanation, or an evaluator's prediction from all features."""

    def __init__(self, model: MaskedEstimator) -> None:
        self._model: Any = model
        self.wraps_model = model.model is not None
        space, self.target = model.space_, model.outcome_.target.column.name
        if isinstance(space, ImageSpace):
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
            self.unread = model.excluded_columns().difference(wrapped)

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
