"""Find each decision of one kind, and give its reasons. docs/reason-codes.md has the rules."""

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
from suffice.explanation.reasons.donors import N_DONORS, Background, as_model_table
from suffice.explanation.reasons.given_outputs import (
    FLAG,
    find_outputs,
    read_decisions,
    scored_class,
)
from suffice.explanation.reasons.ranking import Flags, rank
from suffice.explanation.reasons.trials import ModelTrials, PredictorTrials, Trials, model_decisions
from suffice.explanation.reasons.wording import Wording
from suffice.explanation.spaces.table import TableSpace
from suffice.supervised.scores import check_threshold
from suffice.support.arrays import Array, Index
from suffice.support.checks import check_count
from suffice.support.errors import InputError, counted, listing, notify
from suffice.support.progress import track

# Rows are ranked a few at a time, so that their values with each donor stay within this number.
_MOST_CELLS = 2**19
# With fewer rows, much disagreement with the given outputs may be chance.
_LEAST_ROWS_TO_DOUBT = 20


class ReasonCoder:
    """Gives the reasons of one batch of rows after another, and then the notices about them all.

    Attributes
    ----------
    counts : how many ``rows`` there were, how many were ``listed``, and how many of those were
        ``extended`` or got no reason, among others.
    column : the name of the column that holds the model's outputs, once ``prepare`` has found one.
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
        target = explainer.outcome_.target
        if explainer.outcome_.is_regression:
            raise InputError(
                "Reason codes need decisions, but this explainer predicts a number. Fit it on the "
                "decisions, or on a model's probabilities with --threshold (decision_threshold=)."
            )
        if model_outputs is not None and explainer.model is not None:
            raise InputError("This explainer has its model, so it needs no model_outputs.")
        if threshold is not None:
            explainer = copy.copy(explainer)
            explainer.decision_threshold = threshold
        check_threshold(explainer.decision_threshold, target)
        self._explainer, self._outputs = explainer, model_outputs
        self._wanted, self._top = target.class_index(outcome), check_count("top", top)
        self._wording = Wording(explainer.space_.features, wording)
        self._usable = explainer.constraints_.included | explainer.constraints_.open
        self.outcome, self.checked = str(target.classes[self._wanted]), False
        self.column: str | None = None
        self.counts: Counter[str] = Counter()
        # For each reason, the listed rows that showed it, were moved by it, and were given it.
        self._shown, self._moved, self._given = np.zeros((3, len(self._wording.texts)), dtype=int)

    def prepare(self, names: list[str]) -> None:
        """Find the model's outputs among the columns of the new rows, if they are to be there."""
        if self._outputs is None or isinstance(self._outputs, str):
            self.column = find_outputs(self._explainer, names, self._outputs)

    def frame(self, X: Any) -> Any:
        """Return what ``reason_codes`` does."""
        parsed = self._explainer._read(X)
        given = parsed.given.to_frame() if isinstance(parsed.given, Records) else parsed.given
        columns = columns_of(given) if is_frame(given) else {}
        self.prepare(list(columns))
        rows, results = self.results(parsed, columns)
        self.announce()
        owners = self._explainer.space_.owners(parsed)
        beside = {name: columns[name] for name, j in zip(columns, owners, strict=False) if j < 0}
        return listed_rows(
            beside, rows, ({} if is_pandas(given) else {"row": rows}) | results, given
        )

    def results(self, X: Any, columns: dict[str, Any]) -> tuple[Index, dict[str, Any]]:
        """Return the positions of the rows that have the outcome, and the new columns for them.

        ``columns`` has the ``column`` of outputs if there is one.
        """
        import polars as pl

        explainer, parsed = self._explainer, self._explainer._read(X)
        values = explainer.space_.encode(parsed)
        X = None if explainer.model is None else as_model_table(explainer._for_model(parsed))
        shown = explainer.feature_masks(values)
        own = self._own_decisions(values, shown)
        decisions = self._model_decisions(X, columns, own)
        rows = np.flatnonzero((own if decisions is None else decisions) == self._wanted)
        self.counts.update(rows=len(values), listed=len(rows))
        values, shown = values[rows], shown[rows]
        agreement = self._reveal_until_agreed(values, shown, own[rows])
        donors = None if explainer.model is None else self._donors(X, decisions)
        self.checked = donors is not None
        X = take_rows(X, rows) if self.checked else None
        order, reversed_shares = self._rank(X, values, shown, donors, decisions is not None)
        texts, words = self._in_words(parsed, rows, order)
        results = {
            f"{name}_{place + 1}": pl.Series(cells[:, place].tolist(), dtype=pl.String)
            for name, cells in (("reason", texts), ("value", words))
            for place in range(self._top)
        }
        decider = "explainer" if decisions is None else "model"
        results["decided_by"] = pl.Series([decider] * len(rows), dtype=pl.String)
        if decisions is not None:
            results["agreement"] = pl.Series(agreement.tolist(), dtype=pl.String)
        results["checked"] = pl.Series(np.full(len(rows), self.checked))
        if self.checked:
            results["reversed"] = pl.Series(reversed_shares)
        return rows, results

    def source(self) -> str:
        """Say whose decisions were listed, and at what cut-off."""
        explainer, threshold = self._explainer, self._explainer.decision_threshold_
        classes, positive = explainer.classes_, explainer.outcome_.target.positive
        cut = f"{str(classes[positive])!r} from a chance of {threshold or 0.5:g} up"
        if self.column is None:
            whose = "the model's" if explainer.model is not None else "the explainer's own"
            return f"The decisions are {whose}" + (f", with {cut}." if threshold else ".")
        source = f"The decisions are the model's, from the column {self.column!r}"
        if not self.counts["probabilities"]:
            return f"{source}."
        scored = str(classes[scored_class(explainer)])
        return f"{source}, read as the chance of {scored!r}, with {cut}."

    def announce(self) -> None:
        """Issue the notices, with the counts of all batches."""
        explainer, counts, names = self._explainer, self.counts, np.array(self._wording.texts)
        if counts["own"] and explainer.about_ == "model":
            notify(
                "These are the explainer's own decisions, which differ from the model's in some "
                f"rows. To list the model's, name the column of its outputs with {FLAG}."
            )
        if counts["gaps"]:
            notify(f"Left out {counted(counts['gaps'], 'row')} with no output of the model.")
        decided = counts["rows"] - counts["gaps"]
        if decided >= _LEAST_ROWS_TO_DOUBT and counts["disagreed"] > decided / 2:
            notify(
                f"The explainer decides otherwise than the model in {counts['disagreed']:,} of "
                f"{decided:,} rows. Check that it was fitted for this model, and that any "
                f"probabilities are those of {str(explainer.classes_[scored_class(explainer)])!r}."
            )
        if counts["no reason"]:
            notify(
                f"{counted(counts['no reason'], 'row')} got no reason, since no feature that may "
                f"be shown pushes toward {self.outcome!r} there. Give such rows a reason by hand."
            )
        if self.checked and (unused := (self._shown > 0) & (self._moved == 0)).any():
            unused_names = np.array(explainer.space_.features.names)[unused[self._wording.owner]]
            notify(
                f"The explanations show {listing(unused_names)}, but other values there never "
                "moved the model for these rows, so that is given as no reason. It may stand in "
                "for something that the model does use."
            )
        if bare := [j for j in np.flatnonzero(self._given) if j in self._wording.lacking]:
            notify(f"There is no wording for {listing(names[bare])}, so the name stands in for it.")

    def _own_decisions(self, values: NDArray[Any], shown: Flags) -> Index:
        explainer = self._explainer
        estimates = explainer.estimates_from(values, shown)
        return explainer.outcome_.decisions(estimates, explainer.decision_threshold_)

    def _model_decisions(self, X: Any, columns: dict[str, Any], own: Index) -> Index | None:
        """Return each row's class by the model or by its outputs, or None if there is neither."""
        if self._explainer.model is not None:
            decisions = model_decisions(self._explainer, X)
        elif self.column is None and self._outputs is None:
            self.counts["own"] += len(own)
            return None
        else:
            outputs = self._outputs if self.column is None else columns[self.column]
            title = "model_outputs" if self.column is None else f"Column {self.column!r}"
            decisions, probabilities = read_decisions(self._explainer, outputs, title)
            if len(decisions) != len(own):
                raise InputError(
                    f"model_outputs has {counted(len(decisions), 'value')} for "
                    f"{counted(len(own), 'row')}. Give one a row, or the name of a column."
                )
            self.counts["probabilities"] += probabilities
        gaps = decisions < 0
        self.counts.update(gaps=gaps.sum(), disagreed=(~gaps & (decisions != own)).sum())
        return decisions

    def _reveal_until_agreed(self, values: NDArray[Any], shown: Flags, own: Index) -> NDArray[Any]:
        """Add to ``shown`` where it gives another decision, and say how each row came to agree."""
        agreement = np.full(len(values), "agrees", dtype=object)
        if len(rows := np.flatnonzero(own != self._wanted)):
            wanted = np.full(len(rows), self._wanted)
            shown[rows] = self._explainer.reveal_until(values[rows], wanted).masks
            agreed = self._own_decisions(values[rows], shown[rows]) == wanted
            agreement[rows] = np.where(agreed, "extended", "differs")
        self.counts.update(agreement.tolist())
        return agreement

    def _donors(self, X: Any, decisions: Any) -> Any:
        """Return rows to which the user's model gives another decision, or None if it has none."""
        if (background := self._explainer.background_) is not None:
            decisions = model_decisions(self._explainer, background.table)
        if (decisions == self._wanted).all():
            notify(
                f"The reasons are not checked against the model, as it gives {self.outcome!r} to "
                "every row at hand, and checking needs rows with another decision."
            )
            return None
        if background is None:
            notify(
                "This explainer holds no rows from fitting, so the reasons come from comparing the "
                "rows of X with one another, and another batch can give a row other reasons."
            )
            background = Background(X, np.ones(len(decisions)))
        return background.donors(decisions != self._wanted)

    def _rank(
        self, X: Any, values: NDArray[Any], shown: Flags, donors: Any, of_model: bool
    ) -> tuple[Index, Array]:
        """Return each row's reasons, and the share of the model's ``donors`` that they reverse."""
        explainer, wanted, quantiles = self._explainer, self._wanted, self._explainer.quantiles_
        made_up = None if quantiles is None else quantiles.donors(wanted)
        # The explainer's own decision rests on the shown features, but a model's may rest on any.
        visible = shown | self._usable if of_model and made_up is not None else shown
        order, reversed_shares = np.full((len(values), self._top), -1), np.zeros(len(values))
        size = max(1, _MOST_CELLS // (N_DONORS * values.shape[1]))
        with track("Finding the reasons", len(values)) as advance:
            for start in range(0, len(values), size):
                rows = np.arange(start, min(start + size, len(values)))
                trials: Trials
                if donors is None:
                    trials = PredictorTrials(
                        explainer, wanted, values[rows], made_up, visible[rows]
                    )
                else:
                    trials = ModelTrials(
                        explainer, wanted, values[rows], take_rows(X, rows), donors
                    )
                order[rows] = self._rank_by(trials, shown[rows])
                if isinstance(trials, ModelTrials):
                    reasons = self._wording.owner[explainer.space_.owner]
                    listed = (order[rows, :, None] == reasons).any(axis=1)
                    reversed_shares[rows] = trials.reversed_by(
                        listed & self._usable[explainer.space_.owner]
                    )
                advance(len(rows))
        self.counts["no reason"] += int((order[:, 0] < 0).sum())
        self._given += np.bincount(order[order >= 0], minlength=len(self._given))
        return order, reversed_shares

    def _rank_by(self, trials: Trials, shown: Flags) -> Index:
        """Rank the reasons, each of which is the columns of one feature or of several."""
        features = self._explainer.space_.owner
        reasons, usable = self._wording.owner[features], self._usable[features]
        changes, shown = (
            _any_of(trials.changes() & usable, reasons),
            _any_of(shown, self._wording.owner),
        )

        def margins(rows: Index, donors: Index, masks: Flags) -> Array:
            return trials.margins(rows, donors, masks[:, reasons] & usable)

        ranking = rank(margins, changes, shown, self._top)
        self._shown += (shown & changes.any(axis=1)).sum(axis=0)
        self._moved += ranking.moved.sum(axis=0)
        return ranking.order

    def _in_words(
        self, parsed: ParsedRows, listed: Index, order: Index
    ) -> tuple[NDArray[Any], NDArray[Any]]:
        """Return the text of each reason, and that of the row's value, or None after the last."""
        texts, words = np.full((2, *order.shape), None)
        rows, places, features = np.nonzero(
            (order[..., None] == self._wording.owner) & self._usable
        )
        values = self._explainer.space_.raw_values(parsed, listed[rows], features)
        cells: dict[Any, dict[Any, Any]] = {}
        for row, place, feature, value in zip(rows, places, features, values, strict=True):
            cells.setdefault((row, place), {})[feature] = value
        for cell, found in cells.items():
            texts[cell], words[cell] = self._wording.words(order[cell], found)
        return texts, words


def listed_rows(beside: dict[str, Any], rows: Index, results: dict[str, Any], like: Any) -> Any:
    """Make a frame of these rows of ``like``: the columns ``beside`` them, then their results."""
    taken = {name: take_rows(values, rows) for name, values in beside.items()}
    return build_frame(join_columns(taken, results), like.iloc[rows] if is_pandas(like) else like)


def _any_of(flags: Flags, owner: Index) -> Flags:
    """Mark each owner that has a marked part along the last axis. Every owner has some part."""
    order = np.argsort(owner, kind="stable")
    starts = np.unique(owner[order], return_index=True)[1]
    return np.logical_or.reduceat(flags[..., order], starts, axis=-1)
