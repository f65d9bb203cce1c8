"""What ``apply`` needs to know about a kind of model."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Sequence
from typing import Any

import numpy as np

from suffice.data.containers import build_frame, count_rows, join_columns
from suffice.data.schema import Schema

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
        return []

    def inputs(self, columns: ColumnValues, like: Any) -> Any:
        """Lay the columns out as in fitting. Those that are absent, and not needed, are blank."""
        blank = np.full(count_rows(like), np.nan)
        frame = build_frame({name: columns.get(name, blank) for name in self.schema.names}, like)
        if self.schema.labelled or any(column.kind == "date" for column in self.schema.columns):
            return frame
        return np.asarray(frame)  # scikit-learn warns of names that fitting did not see.


def predicted_columns(model: Any, X: Any) -> ColumnValues:
    """Return a model's prediction for each row, and the probability of each class."""
    columns = {"prediction": model.predict(X).tolist()}
    if model.task_ == "classification":
        names = [f"probability_{label}" for label in model.classes_]
        columns |= zip(names, model.predict_proba(X).T, strict=True)
    return columns
