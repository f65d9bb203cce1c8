"""What ``apply`` needs to know about a kind of model."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Sequence
from typing import Any

import numpy as np
import polars as pl

from suffice.data.containers import build_frame, count_rows, join_columns
from suffice.data.new_rows.cautions import cautions, lacking, without_values
from suffice.data.new_rows.parsed import ParsedRows, parse_rows
from suffice.data.schema import Schema
from suffice.explanation.next_feature import stop_when_lacking
from suffice.support.arrays import Flags
from suffice.support.errors import counted, silenced

#: The values of each column, by name.
ColumnValues = dict[str, Any]


class Use(ABC):
    """A fitted model, and what it makes of new rows.

    Attributes
    ----------
    schema : the columns that it reads. Pixels, and a column of sentences, count as columns too.
    needed : the positions of those that new rows must have.
    unread : those of ``needed`` that the user excluded. A table with a header may lack them.
    target : the name of the column that it predicts, if any.
    wraps_model : whether it calls a model of the user's own.
    image_shape : the height, width and channels of the images that it reads, if any.
    """

    schema: Schema
    needed: Sequence[int]
    unread: Collection[int] = ()
    target: str | None = None
    wraps_model = False
    image_shape: tuple[int, ...] | None = None
    _n_cautioned = 0

    def prepare(self, names: Sequence[str]) -> None:  # noqa: B027
        """Settle whatever depends on the columns that the new rows have."""

    def passes(self, name: str) -> bool:
        """Whether a column that the model uses goes to the output as it is."""
        return False

    def reads(self, name: str) -> bool:
        """Whether it reads the values of a column that the model was not fitted on."""
        return False

    def output(self, columns: ColumnValues, kept: ColumnValues, like: Any) -> Any:
        """Make the frame for the batch ``like``: the ``kept`` columns, and then the results."""
        return build_frame(join_columns(kept, self.results(self.inputs(columns, like))), like)

    def finish(self) -> None:  # noqa: B027
        """Issue any notices that concern all the batches."""

    @abstractmethod
    def results(self, X: Any) -> ColumnValues:
        """Return the new columns for X, which is laid out by ``inputs``."""

    @abstractmethod
    def describe(self, rows: str) -> str:
        """Say what was done to ``rows``, such as "300 rows"."""

    def remarks(self) -> list[str]:
        """List any sentences that the command prints after ``describe``."""
        if not self._n_cautioned:
            return []
        return [
            f"Doubtful values in {counted(self._n_cautioned, 'row')}: see the column 'caution'."
        ]

    def with_cautions(
        self, results: ColumnValues, X: Any, used: Flags | None = None
    ) -> ColumnValues:
        """Mark predictions from X. ``used`` is rows x ``needed``, and by default all are."""
        with silenced():  # Predicting has given the notices.
            rows = parse_rows(X, self.schema, list(self.needed), self.unread)
        if used is None:
            used = np.tile([j not in self.unread for j in self.needed], (len(rows), 1))
        results = _with_cautions(results, rows, used)
        self._n_cautioned += results["caution"].count()
        return results

    def inputs(self, columns: ColumnValues, like: Any) -> Any:
        """Lay the columns out as in fitting. Those that are absent, and not needed, are blank."""
        blank = np.full(count_rows(like), np.nan)
        frame = build_frame({name: columns.get(name, blank) for name in self.schema.names}, like)
        if self.schema.labelled or any(column.kind == "date" for column in self.schema.columns):
            return frame
        return np.asarray(frame)  # scikit-learn warns of names that fitting did not see.


def _with_cautions(results: ColumnValues, rows: ParsedRows, used: Flags) -> ColumnValues:
    """Add the column ``caution`` to predictions that rest on the ``used`` values of the rows.

    As in an interview, a row that lacks an answer has not had enough, and one that also has no
    value gets no prediction.
    """
    short = np.flatnonzero((used & lacking(rows)).any(axis=1))
    no_value = without_values(rows, used)
    results = dict(results)
    if "stop" in results and len(short):
        stops = results["stop"] = list(results["stop"])
        for row in short:
            stops[row] = stop_when_lacking(stops[row], no_value[row])
    if len(blank := short[no_value[short]]):
        for name in [name for name in results if name.startswith(("prediction", "probability"))]:
            results[name] = pl.Series(results[name]).scatter(blank, None)
    found = cautions(rows, used)
    texts = ["; ".join(found[row]) if row in found else None for row in range(len(rows))]
    return results | {"caution": pl.Series(texts, dtype=pl.String)}


def predicted_columns(model: Any, X: Any) -> ColumnValues:
    """Return a model's prediction for each row, and the probability of each class."""
    columns = {"prediction": model.predict(X).tolist()}
    if model.task_ == "classification":
        names = [f"probability_{label}" for label in model.classes_]
        columns |= zip(names, model.predict_proba(X).T, strict=True)
    return columns
