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
