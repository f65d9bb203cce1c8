"""Try reasons on the user's model or on the explainer's, with a donor's values put in.

Each class holds some encoded rows that have the class ``wanted``. A mask marks columns of them.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
from narwhals import dependencies
from numpy.typing import NDArray

from suffice.data.containers import build_frame, columns_of, is_frame, is_pandas, take_rows
from suffice.data.matrices import membership
from suffice.data.schema import Schema
from suffice.data.table import Table
from suffice.explanation.reasons.decisions import model_decisions
from suffice.explanation.reasons.ranking import Ranking, margins_of, rank
from suffice.labelled.donors import N_DONORS, Background
from suffice.support.arrays import Array, Flags, Index
from suffice.support.errors import notify, silenced
from suffice.support.progress import listening, track

# Rows are ranked a few at a time, so that their values with each donor stay within this number.
_MOST_CELLS = 2**18


class Trials(ABC):
    """Some rows, and the ``donors`` whose values are tried in them."""

    def __init__(
        self, explainer: Any, wanted: int, values: NDArray[Any], donors: NDArray[Any]
    ) -> None:
        self._explainer, self._wanted = explainer, wanted
        self._values, self._donors = values, donors

    def changes(self) -> Flags:
        """Mark, as rows x donors x columns, the replacements that would change a value."""
        return self._values[:, None] != self._donors

    def above(self) -> Array:
        """In the same shape, give 1 where the row's value is the higher, and -1 where the lower."""
        return np.nan_to_num(np.sign(self._values[:, None] - self._donors))

    def margins(self, rows: Index, donors: Index, masks: Flags) -> Array:
        """Return the margin of each row, once the columns in its mask have its donor's values."""
        # Donors share many values, so about a third of the trials on a table of categories repeat.
        keys = np.ascontiguousarray(
            np.column_stack([rows, self._mixed_values(rows, donors, masks)])
        )
        _, firsts, places = np.unique(keys.view(f"V{keys[0].nbytes}")[:, 0], True, True)
        return self._run(rows[firsts], donors[firsts], masks[firsts])[places]

    @abstractmethod
    def _run(self, rows: Index, donors: Index, masks: Flags) -> Array:
        """Compute ``margins``."""

    def _mixed_values(self, rows: Index, donors: Index, masks: Flags) -> NDArray[Any]:
        return np.where(masks, self._donors[donors], self._values[rows])


class ModelTrials(Trials):
    """Runs the user's model. ``X`` and ``donors`` are tables as it takes them."""

    def __init__(
        self, explainer: Any, wanted: int, values: NDArray[Any], X: Any, donors: Any
    ) -> None:
        with silenced():  # Fitting, or reading X, has given the notices about these rows.
            super().__init__(explainer, wanted, values, explainer._encode(donors))
            self._mixed = MixedRows(X, donors, explainer.schema_)

    def reversed_by(self, masks: Flags) -> Array:
        """Return, for each row, the share of donors whose values in its mask reverse it."""
        replaced = masks[:, None] & self.changes()
        rows, donors = np.indices(replaced.shape[:2]).reshape(2, -1)
        with listening(None):
            mixed = self._mixed(rows, donors, replaced[rows, donors])
            decisions = model_decisions(self._explainer, mixed)
        return (decisions != self._wanted).reshape(len(masks), -1).mean(axis=1)

    def _run(self, rows: Index, donors: Index, masks: Flags) -> Array:
        explainer, target = self._explainer, self._explainer.outcome_.target
        with listening(None):
            mixed = self._mixed(rows, donors, masks)
            outputs = explainer._call_model(mixed, decisions=False)
        if (chances := outputs.probabilities) is None:
            return np.where(target.encode(outputs.decisions) == self._wanted, 1.0, -1.0)
        return margins_of(chances, self._wanted, target.positive, explainer.decision_threshold_)


class PredictorTrials(Trials):
    """Runs the explainer's own predictor on the features that are ``visible`` in each row."""

    def __init__(
        self,
        explainer: Any,
        wanted: int,
        values: NDArray[Any],
        donors: NDArray[Any],
        visible: Flags,
    ) -> None:
        super().__init__(explainer, wanted, values, donors)
        self._visible, self._owner = visible, explainer.space_.owner

    def changes(self) -> Flags:
        return super().changes() & self._visible[:, None, self._owner]

    def _run(self, rows: Index, donors: Index, masks: Flags) -> Array:
        return self._predict(self._mixed_values(rows, donors, masks), self._visible[rows])

    def _predict(self, values: NDArray[Any], visible: Flags) -> Array:
        explainer = self._explainer
        target, blend = explainer.outcome_.target, getattr(explainer, "tree_blend_", None)
        # The trees alone rank reasons as well as their blend with the network, in half the time.
        if blend and (visible == blend.features).all():
            chances = blend.forest.predict(values[:, blend.columns])
        else:
            chances = explainer._estimates_from(values, visible)
        return margins_of(chances, self._wanted, target.positive, explainer.decision_threshold_)


class HidingTrials(PredictorTrials):
    """Hides a feature where the others replace it, for the older model files that lack donors."""

    def __init__(self, explainer: Any, wanted: int, values: NDArray[Any], visible: Flags) -> None:
        # Two blank donors differ from every value, and give the features an order and its reverse.
        super().__init__(explainer, wanted, values, np.full((2, values.shape[1]), np.nan), visible)

    def margins(self, rows: Index, donors: Index, masks: Flags) -> Array:
        visible, (trials, columns) = self._visible[rows], np.nonzero(masks)
        visible[trials, self._owner[columns]] = False
        return self._predict(self._values[rows], visible)


class MixedRows:
    """Mixes rows of X with ``donors``. A mask has an entry for each usable column of ``schema``."""

    def __init__(self, X: Any, donors: Any, schema: Schema) -> None:
        self._like, self._columns, usable = X, columns_of(X), schema.usable.tolist()
        names, given = list(self._columns), list(columns_of(donors).values())
        # A table may lack a column that is excluded, or that the model is known not to read.
        ours, theirs = (schema.locate(Table(t).header, usable, usable) for t in (X, donors))
        self._replaced = {}
        for place, j in enumerate(usable):
            if min(ours[j], theirs[j]) >= 0:
                self._replaced[name := names[ours[j]]] = place
                self._columns[name] = _append(self._columns[name], given[theirs[j]])

    def __call__(self, rows: Index, donors: Index, masks: NDArray[np.bool_]) -> Any:
        """Return these rows, each with its donor's values in the columns that its mask marks."""
        mixed, appended = {}, len(self._like) + donors
        for name, values in self._columns.items():
            place = self._replaced.get(name)
            taken = rows if place is None else np.where(masks[:, place], appended, rows)
            mixed[name] = values.iloc[taken] if is_pandas(values) else values[taken]
        if not is_frame(self._like):
            return np.column_stack(list(mixed.values()))
        return build_frame(mixed, self._like[:0])


def _append(own: Any, given: Any) -> Any:
    """Put the donors' values of a column after its own, widening its type if they need that."""
    if isinstance(own, np.ndarray):
        return np.concatenate([own, np.asarray(given)])
    if type(given) is not type(own):
        if is_pandas(given):
            given = given.astype(object).where(given.notna(), None)
        given = type(own)(given.tolist() if hasattr(given, "tolist") else given.to_list())
    if not is_pandas(own):
        import polars as pl

        frames = [own.to_frame("values"), given.to_frame("values")]
        return pl.concat(frames, how="vertical_relaxed").to_series()
    if own.dtype == "category":  # pandas would turn unequal sets of categories into plain objects.
        own = own.cat.add_categories(
            [v for v in given.dropna().unique() if v not in own.cat.categories]
        )
        given = given.astype(object).astype(own.dtype)
    return dependencies.get_pandas().concat([own, given], ignore_index=True)


class FoundReasons(NamedTuple):
    """Each row's reasons in order, -1 after the last, and what trying them showed.

    ``reversed`` is the share of donors with which they reverse the model, and NaN without one.
    ``tried`` and ``moved``, of rows x reasons, mark what was replaced, and what then had an effect.
    ``signs`` is as in a ``Ranking``.
    """

    order: Index
    reversed: Array
    tried: Flags
    moved: Flags
    signs: Array


def model_donors(explainer: Any, wanted: int, X: Any, decisions: Index) -> Any:
    """Return rows to which the user's model gives another class, or None if none is at hand.

    They are fitted rows. A loaded explainer has none, and takes rows of X, by their ``decisions``.
    """
    if (background := explainer.background_) is not None:
        decisions = model_decisions(explainer, background.table)
    if (decisions == wanted).all():
        notify(
            "The reasons are not checked against the model. That needs rows with another decision, "
            f"and it gives {str(explainer.classes_[wanted])!r} to every row at hand."
        )
        return None
    if background is None:
        notify(
            "This explainer holds no rows from fitting, so the reasons come from comparing the "
            "rows of X with one another, and another batch can give a row other reasons."
        )
        background = Background(X, np.ones(len(decisions)))
    return background.donors(decisions != wanted)


class ReasonSearch:
    """Finds up to ``top`` reasons for the class ``wanted``. ``owner`` is each feature's reason."""

    def __init__(self, explainer: Any, wanted: int, owner: Index, top: int) -> None:
        self._explainer, self._wanted, self._top = explainer, wanted, top
        self.usable = explainer.constraints_.usable
        self._owner, self._reasons = owner, owner[explainer.space_.owner]
        self._usable_columns = self.usable[explainer.space_.owner]
        marks = np.isin(explainer.space_.owner, list(chain(*explainer.one_hot_.values())))
        # Columns x reasons, which marks each column that can be high or low.
        amounts = self._usable_columns & ~explainer.space_.unordered & ~marks
        self._amounts = membership(self._reasons, owner.max() + 1).T * amounts[:, None]

    def in_model(self, values: NDArray[Any], shown: Flags, X: Any, donors: Any) -> FoundReasons:
        """Try the ``donors``' values in the user's model. ``values`` is X encoded."""

        def trials(rows: Index) -> Trials:
            return ModelTrials(
                self._explainer, self._wanted, values[rows], take_rows(X, rows), donors
            )

        return self._search(trials, shown)

    def in_predictor(self, values: NDArray[Any], shown: Flags, for_model: bool) -> FoundReasons:
        """Try made-up donors' values in the explainer's predictor.

        The explainer's own decision rests on the shown features, but a model's may rest on any.
        """
        explainer, wanted, quantiles = self._explainer, self._wanted, self._explainer.quantiles_
        if quantiles is None:
            return self._search(
                lambda r: HidingTrials(explainer, wanted, values[r], shown[r]), shown
            )
        owner, sets = explainer.space_.owner, explainer.one_hot_.values()
        donors = quantiles.donors(wanted, [np.flatnonzero(np.isin(owner, each)) for each in sets])
        visible = shown | self.usable if for_model else shown
        return self._search(
            lambda r: PredictorTrials(explainer, wanted, values[r], donors, visible[r]), shown
        )

    def _search(self, trials_of: Callable[[Index], Trials], shown: Flags) -> FoundReasons:
        count, shown = len(shown), any_by_owner(shown, self._owner)
        order, (tried, moved) = np.full((count, self._top), -1), np.zeros((2, *shown.shape), bool)
        reversed_shares, signs = np.full(count, np.nan), np.zeros(shown.shape)
        size = max(1, _MOST_CELLS // (N_DONORS * len(self._reasons)))
        with track("Finding the reasons", count) as advance:
            for start in range(0, count, size):
                trials = trials_of(rows := np.arange(start, min(start + size, count)))
                tried[rows], (order[rows], moved[rows], signs[rows]) = self._rank(
                    trials, shown[rows]
                )
                if isinstance(trials, ModelTrials):
                    listed = (order[rows, :, None] == self._reasons).any(axis=1)
                    reversed_shares[rows] = trials.reversed_by(listed & self._usable_columns)
                advance(len(rows))
        return FoundReasons(order, reversed_shares, tried, moved, signs)

    def _rank(self, trials: Trials, shown: Flags) -> tuple[Flags, Ranking]:
        """Rank the reasons, each of which is one column or several."""

        def margins(rows: Index, donors: Index, masks: Flags) -> Array:
            return trials.margins(rows, donors, masks[:, self._reasons] & self._usable_columns)

        changes = any_by_owner(trials.changes() & self._usable_columns, self._reasons)
        above = np.sign(trials.above().reshape(-1, len(self._reasons)) @ self._amounts)
        return np.asarray(changes.any(axis=1)), rank(
            margins, changes, above.reshape(changes.shape), shown, self._top
        )


def any_by_owner(flags: Flags, owner: Index) -> Flags:
    """Mark each owner that has a marked part along the last axis. Every owner has some part."""
    order = np.argsort(owner, kind="stable")
    starts = np.unique(owner[order], return_index=True)[1]
    return np.logical_or.reduceat(flags[..., order], starts, axis=-1)
