"""Choose what to try the reasons on, and rank them for any number of rows."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from suffice.data.containers import take_rows
from suffice.explanation.reasons.decisions import model_decisions
from suffice.explanation.reasons.ranking import rank
from suffice.explanation.reasons.trials import HidingTrials, ModelTrials, PredictorTrials, Trials
from suffice.labelled.donors import N_DONORS, Background
from suffice.support.arrays import Array, Flags, Index
from suffice.support.errors import notify
from suffice.support.progress import track

# Rows are ranked a few at a time, so that their values with each donor stay within this number.
_MOST_CELLS = 2**18


class FoundReasons(NamedTuple):
    """Each row's reasons in order, -1 after the last, and what trying them showed.

    ``reversed`` is the share of donors with which they reverse the model, and NaN without one.
    ``tried`` and ``moved``, of rows x reasons, mark what was replaced, and what then had an effect.
    """

    order: Index
    reversed: Array
    tried: Flags
    moved: Flags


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
        donors, visible = quantiles.donors(wanted), shown | self.usable if for_model else shown
        return self._search(
            lambda r: PredictorTrials(explainer, wanted, values[r], donors, visible[r]), shown
        )

    def _search(self, trials_of: Callable[[Index], Trials], shown: Flags) -> FoundReasons:
        count, shown = len(shown), any_by_owner(shown, self._owner)
        order, (tried, moved) = np.full((count, self._top), -1), np.zeros((2, *shown.shape), bool)
        reversed_shares = np.full(count, np.nan)
        size = max(1, _MOST_CELLS // (N_DONORS * len(self._reasons)))
        with track("Finding the reasons", count) as advance:
            for start in range(0, count, size):
                trials = trials_of(rows := np.arange(start, min(start + size, count)))
                order[rows], tried[rows], moved[rows] = self._rank(trials, shown[rows])
                if isinstance(trials, ModelTrials):
                    listed = (order[rows, :, None] == self._reasons).any(axis=1)
                    reversed_shares[rows] = trials.reversed_by(listed & self._usable_columns)
                advance(len(rows))
        return FoundReasons(order, reversed_shares, tried, moved)

    def _rank(self, trials: Trials, shown: Flags) -> tuple[Index, Flags, Flags]:
        """Rank the reasons, each of which is one column or several."""

        def margins(rows: Index, donors: Index, masks: Flags) -> Array:
            return trials.margins(rows, donors, masks[:, self._reasons] & self._usable_columns)

        changes = any_by_owner(trials.changes() & self._usable_columns, self._reasons)
        ranking = rank(margins, changes, shown, self._top)
        return ranking.order, np.asarray(changes.any(axis=1)), ranking.moved


def any_by_owner(flags: Flags, owner: Index) -> Flags:
    """Mark each owner that has a marked part along the last axis. Every owner has some part."""
    order = np.argsort(owner, kind="stable")
    starts = np.unique(owner[order], return_index=True)[1]
    return np.logical_or.reduceat(flags[..., order], starts, axis=-1)
