"""Find each decision of one kind, and give its reasons."""

import copy
from collections import Counter
from typing import Any

import numpy as np
from numpy.typing import NDArray

from suffice.data.containers import (
    build_frame,
    columns_of,
    is_frame,
    is_pandas,
    join_columns,
    take_rows,
)
from suffice.data.new_rows.parsed import ParsedRows
from suffice.data.new_rows.records import Records
from suffice.explanation.reasons.decisions import DecisionSource
from suffice.explanation.reasons.trials import (
    FoundReasons,
    ReasonSearch,
    any_by_owner,
    model_donors,
)
from suffice.explanation.reasons.wording import Wording
from suffice.labelled.donors import as_model_table
from suffice.labelled.scores import check_threshold
from suffice.labelled.spaces.table import TableSpace
from suffice.support.arguments import check_count
from suffice.support.arrays import Flags, Index
from suffice.support.errors import InputError, counted, listing, notify

# Trees can ignore a feature in a few rows and use it in others, so a few rows prove nothing.
_LEAST_ROWS_TO_CALL_UNUSED = 5


class ReasonCoder:
    """Gives the reasons of one batch of rows after another, and then the notices about them all.

    The arguments are those of ``Explainer.reason_codes``.

    Attributes
    ----------
    outcome : the class, as text.
    source : where the decisions come from.
    checked : whether the reasons were tried on the user's model.
    counts : the ``rows`` so far, and those ``listed``, ``unexplained`` and of each agreement.
    """

    def __init__(
        self,
        explainer: Any,
        outcome: Any,
        top: int,
        wording: Any,
        model_outputs: Any,
        threshold: float | None,
    ) -> None:
        if not isinstance(explainer.space_, TableSpace):
            raise InputError("Reason codes are for tables. For images and text, use explain.")
        if explainer.outcome_.is_regression:
            raise InputError(
                "Reason codes need decisions, but this explainer predicts a number. Fit it on the "
                "decisions, or on a model's probabilities with --threshold (decision_threshold=)."
            )
        if threshold is not None:
            explainer = copy.copy(explainer)
            explainer.decision_threshold = threshold
        target = explainer.outcome_.target
        check_threshold(explainer.decision_threshold, target)
        self._explainer, self._wanted = explainer, target.class_index(outcome)
        self._wording = Wording(explainer.space_.features, wording, explainer.one_hot_)
        self._search = ReasonSearch(
            explainer, self._wanted, self._wording.owner, check_count("top", top)
        )
        self.outcome, self.checked = str(target.classes[self._wanted]), False
        # Alphabetical order makes "good" the positive class, where a score is often that of "bad".
        if threshold is not None and explainer.positive is None and self._wanted != target.positive:
            target.check_positive("threshold")
        self.source = DecisionSource(explainer, model_outputs)
        self.counts: Counter[str] = Counter()
        # For each reason, the rows that showed it, and those that it moved.
        self._shown, self._moved = np.zeros((2, len(self._wording.names)), dtype=int)

    def frame(self, X: Any) -> Any:
        """Return what ``reason_codes`` does."""
        parsed = self._explainer._read(X)
        given = parsed.given.to_frame() if isinstance(parsed.given, Records) else parsed.given
        columns = columns_of(given) if is_frame(given) else {}
        self.source.prepare(list(columns))
        rows, results = self.results(parsed, columns)
        self.announce()
        owners = self._explainer.space_.owners(parsed)
        beside = {name: columns[name] for name, j in zip(columns, owners, strict=False) if j < 0}
        positions = {} if is_pandas(given) else {"row": rows}
        return listed_rows(beside, rows, positions | results, given)

    def results(self, X: Any, columns: dict[str, Any]) -> tuple[Index, dict[str, Any]]:
        """Return the positions of the rows that have the outcome, and the new columns for them.

        ``columns`` has the model's outputs, if the ``source`` reads them from a column.
        """
        import polars as pl

        explainer, parsed = self._explainer, self._explainer._read(X)
        values = explainer.space_.encode(parsed)
        table = None if explainer.model is None else as_model_table(explainer._for_model(parsed))
        shown = explainer._feature_masks(values)
        own = self._own_decisions(values, shown)
        decisions = self.source.decisions(table, columns, own)
        rows = np.flatnonzero(decisions == self._wanted)
        values, shown = values[rows], shown[rows]
        usual = any_by_owner(shown, self._wording.owner)
        agreement = self._reveal_until_agreed(values, shown, own[rows])
        donors = None if table is None else model_donors(explainer, self._wanted, table, decisions)
        self.checked = donors is not None
        if self.checked:
            found = self._search.in_model(values, shown, take_rows(table, rows), donors)
        else:
            found = self._search.in_predictor(values, shown, self.source.is_model)
        self.counts.update(agreement, rows=len(own), listed=len(rows))
        self._count(found, shown)
        texts = self._in_words(parsed, rows, found)
        texts["decided_by"] = ["model" if self.source.is_model else "explainer"] * len(rows)
        if self.source.is_model:
            texts["agreement"] = agreement
        # A column keeps its type in a batch where it is empty, as a Parquet file needs.
        results = {name: pl.Series(cells, dtype=pl.String) for name, cells in texts.items()}
        if getattr(explainer, "guarantee_", None):
            covered = np.take_along_axis(usual, found.order, 1).astype(object)
            covered[found.order < 0] = None
            for place, column in enumerate(covered.T, start=1):
                results[f"covered_{place}"] = pl.Series(column.tolist(), dtype=pl.Boolean)
        results["checked"] = pl.Series(np.full(len(rows), self.checked))
        if self.checked:
            results["reversed"] = pl.Series(found.reversed)
        return rows, results

    def announce(self) -> None:
        """Issue the notices, with the counts of all batches."""
        self.source.announce()
        if count := self.counts["unexplained"]:
            notify(
                f"{counted(count, 'row')} got no reason, as no feature that may be shown was found "
                f"to push toward {self.outcome!r} there. Such rows are listed with reason_1 empty."
            )
        unused = (self._shown >= _LEAST_ROWS_TO_CALL_UNUSED) & (self._moved == 0)
        if self.checked and unused.any():
            names = np.array(self._explainer.space_.features.names)[unused[self._wording.owner]]
            notify(
                f"The explanations show {listing(names)}, which the model does not seem to use: "
                "other values there never moved it. That is given as no row's reason."
            )
        self._wording.announce()

    def _own_decisions(self, values: NDArray[Any], shown: Flags) -> Index:
        estimates = self._explainer._estimates_from(values, shown)
        return self._explainer.outcome_.decisions(estimates, self._explainer.decision_threshold_)

    def _reveal_until_agreed(self, values: NDArray[Any], shown: Flags, own: Index) -> list[str]:
        """Add to ``shown`` where it gives another decision, and say how each row came to agree."""
        agreement = np.full(len(values), "agrees", dtype=object)
        if len(rows := np.flatnonzero(own != self._wanted)):
            wanted = np.full(len(rows), self._wanted)
            shown[rows] = self._explainer._reveal_until(values[rows], wanted).masks
            agreed = self._own_decisions(values[rows], shown[rows]) == wanted
            agreement[rows] = np.where(agreed, "extended", "differs")
        return agreement.tolist()

    def _count(self, found: FoundReasons, shown: Flags) -> None:
        self.counts["unexplained"] += int((found.order[:, 0] < 0).sum())
        self._shown += (any_by_owner(shown, self._wording.owner) & found.tried).sum(axis=0)
        self._moved += found.moved.sum(axis=0)

    def _in_words(self, parsed: ParsedRows, listed: Index, found: FoundReasons) -> dict[str, Any]:
        """Return the columns of reasons, values and directions, with None after a row's last."""
        order = found.order
        in_reason = (order[..., None] == self._wording.owner) & self._search.usable
        rows, places, features = np.nonzero(in_reason)
        values = self._explainer.space_.raw_values(parsed, listed[rows], features)
        cells: dict[Any, dict[Any, Any]] = {}
        for row, place, feature, value in zip(rows, places, features, values, strict=True):
            cells.setdefault((row, place), {})[feature] = value
        reasons, words, directions = np.full((3, *order.shape), None)
        for cell, own in cells.items():
            sign, reason = found.signs[cell[0], order[cell]], order[cell]
            directions[cell] = "high" if sign > 0 else "low" if sign < 0 else None
            if all(value is None for value in own.values()):
                directions[cell] = "missing"
            reasons[cell], words[cell] = self._wording.words(reason, own, directions[cell])
        return {
            f"{name}_{place}": column.tolist()
            for name, table in (("reason", reasons), ("value", words), ("direction", directions))
            for place, column in enumerate(table.T, start=1)
        }


def listed_rows(beside: dict[str, Any], rows: Index, results: dict[str, Any], like: Any) -> Any:
    """Make a frame of these rows of ``like``: the columns ``beside`` them, then their results."""
    taken = {name: take_rows(values, rows) for name, values in beside.items()}
    return build_frame(join_columns(taken, results), like.iloc[rows] if is_pandas(like) else like)
