"""``stability``: would other rows give these columns again?"""

from typing import Any

import numpy as np

from suffice.data.containers import empty_frame, in_memory
from suffice.data.row_keys import RowKeys
from suffice.data.splits import Dependence, draw_seed
from suffice.provenance.record import recorded
from suffice.selection.stability.agreement import classify_columns
from suffice.selection.stability.refits import Refits, Subsample
from suffice.selection.stability.resampling import (
    FOLDS,
    learning_curve,
    split_in_halves,
    training_sizes,
)
from suffice.selection.stability.result import StabilityResult
from suffice.support.arguments import Seed, check_count
from suffice.support.errors import InputError, notify, silenced
from suffice.support.progress import listening, track

_CHUNKS, _LEAST_ROWS = 20, 20


@recorded()
def stability(
    selector: Any,
    X: Any,
    y: Any = None,
    *,
    groups: Any = None,
    batches: Any = None,
    time: Any = None,
    n_resamples: int = 40,
    n_left_out: int = 10,
    random_state: Seed = 0,
) -> StabilityResult:
    """Refit a column selector on parts of X, and measure how much its choice changes.

    The figures are measurements, and not bounds. Errors are those of a ridge regression from
    the chosen columns, whatever the selector's own criterion. It takes about
    ``n_resamples + 20 + 8 * n_left_out`` fits; those of a ``ColumnSelector`` start from merged
    moments, and do not read the rows again.

    Parameters
    ----------
    selector : estimator with ``get_support``
        Any scikit-learn column selector. If it is fitted, its own columns are the ones judged.
        It is never changed.
    X : array, sparse matrix or data frame
        The rows to resample. Copies of a row count once.
    y : array, optional
        A target, for a selector that needs one.
    groups : array or False, optional
        Each row's subject. The rows of one subject stay together. By default it is looked for
        among the columns of X, as the time is, and False turns that off.
    batches : array, optional
        Each row's batch, as given to ``ColumnSelector.fit``.
    time : array or False, optional
        Each row's date or time. Whole periods are then resampled. With ``groups``, a subject
        belongs to the period in which it was last seen, unless subjects span much of the time.
    n_resamples : int, default=40
        The number of half-samples, which come in disjoint pairs.
    n_left_out : int, default=10
        At each training size, how many rows to leave out, and to replace, one at a time. It is
        rounded up to a multiple of the five folds.
    random_state : int, RandomState or None, default=0
        The seed of the resampling. The selector keeps its own.

    Returns
    -------
    StabilityResult
        Its ``verdict``, ``firm``, ``interchangeable``, ``unsettled`` and ``more_rows_help`` sum
        it up, and printing it gives them in words.

    Notes
    -----
    **Statuses.**

    - **Nearly every** means at least three quarters of the way from chance to always. When 10 of
      100 columns are chosen, that is 77.5% of the halves.
    - A **stand-in** rebuilds at least a quarter of the variance that is unique to the chosen
      column, and more than chance would explain. It must also be a near-duplicate, or have been
      chosen when the column was not.
    - A **near-duplicate** shares 98% of the column's variance. A share of 80% is enough if swapping
      the two loses less than three standard errors. Counting alone would miss these, because a
      column that leads by luck in the whole table also leads in most of its halves.

    **The verdict.**

    - ``stable``: all columns are firm.
    - ``interchangeable``: no column is unsettled, and some are interchangeable.
    - ``unstable``: most columns are unsettled, and the overlap is below 0.4.
    - ``mixed``: in any other case.

    **Limits.**

    - These are measurements, not bounds. Wu & Cheng's theorem does not cover the greedy search.
    - Each fit sees only half the rows, so the statuses err on the side of caution.
    - The errors are those of a linear ridge regression, whatever the selector optimises. For a
      selector from another library, all columns have equal weight in them.
    - The selector keeps its own seed, so only the rows vary. Give it ``random_state=None`` to vary
      both.
    - The defaults take up to 140 fits, so lower ``n_resamples`` and ``n_left_out`` for a slow
      selector.
    - The table must fit in memory, and have at least 20 rows and 5 subjects.
    - With a time, each half is made of whole periods, out of 20. Errors are measured on five
      successive periods, each by a fit on the periods before and after it.

    Examples
    --------
    >>> import numpy as np
    >>> from suffice import ColumnSelector
    >>> noise = np.random.default_rng(0).normal(size=(200, 40))
    >>> stability(ColumnSelector(k=4), noise).verdict
    'unstable'
    """
    if isinstance(selector, type) or not hasattr(selector, "get_support"):
        raise InputError(
            "stability needs a column selector, such as ColumnSelector(k=10), with get_support."
        )
    check_count("n_resamples", n_resamples)
    check_count("n_left_out", n_left_out)
    seed = draw_seed(random_state)
    keys = RowKeys.find(X := in_memory(X), groups, time, features=range(np.shape(X)[1]))
    refits = Refits(selector, X, keys, in_memory(y), in_memory(batches), seed)
    dependence = refits.sample.dependence[refits.rows]
    chunks, rng = _chunks(refits, dependence, seed), np.random.default_rng(seed)
    sizes = training_sizes(chunks, len(refits.chosen))
    n_pairs, n_probes = -(-n_resamples // 2), -(-n_left_out // FOLDS)
    n_fits = 2 * n_pairs + len(sizes) * FOLDS * (1 + 2 * n_probes)
    with track("Resampling", n_fits) as step, listening(None), silenced():
        halves = split_in_halves(refits, chunks, n_pairs, rng, step)
        points, gain, interval = learning_curve(refits, chunks, sizes, n_probes, rng, step)
    names, owner = refits.encoding.schema.names, refits.encoding.owner
    chosen, rows = refits.chosen.tolist(), refits.scaled_rows()
    low, high = np.quantile(halves.overlaps, [0.1, 0.9]).tolist()
    return StabilityResult(
        columns=classify_columns(
            rows, owner, chosen, refits.free, halves.masks, halves.members, names
        ),
        names=tuple(names),
        frequency=halves.masks.mean(axis=0),
        overlap=float(halves.overlaps.mean()),
        overlap_range=(low, high),
        span=halves.span,
        random_span=halves.random_span,
        sizes=points,
        doubling_gain=gain,
        doubling_interval=interval,
        n_rows=len(refits.rows),
        n_resamples=2 * n_pairs,
        by_period=dependence.by_period,
        _like=empty_frame(X),
    )


def _chunks(refits: Refits, rows: Dependence, seed: int) -> list[Subsample]:
    """Cut the rows into the chunks from which every resample is put together."""
    n_rows, k = len(refits.rows), len(refits.chosen)
    if k == 0:
        raise InputError("The selector chose no column, so there is no selection to judge.")
    if n_rows < _LEAST_ROWS:
        raise InputError(f"Resampling needs {_LEAST_ROWS} rows or more, and there are {n_rows}.")
    parts = [refits.rows[part] for part in rows.chunks(min(_CHUNKS, n_rows // 2), seed)]
    if len(parts) < FOLDS:
        what = "periods" if rows.by_period else "subjects"
        raise InputError(f"Resampling needs {FOLDS} {what} or more, and there are {len(parts)}.")
    if len(refits.free) and np.isin(refits.free, refits.chosen).all():
        notify("The selector had no column to leave out, so its being stable says nothing.")
    if k >= n_rows // 2:
        notify(
            f"A half-sample has {n_rows // 2:,} rows, too few to tell {k:,} columns apart, so "
            "some of its choices are arbitrary. Choose fewer columns, or gather more rows."
        )
    return [refits.subsample(rows) for rows in parts]
