"""Score any panel, or principal components, on the held-out rows of one fold."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from suffice.data.matrices import membership
from suffice.selection.base import PanelSelector
from suffice.selection.covariance.ridge import Ridge
from suffice.selection.covariance.sketch import ImplicitCovariance
from suffice.selection.evaluation.folds import Fold, RandomPanels, is_series
from suffice.selection.evaluation.result import PanelScores, Shares
from suffice.selection.inputs.sample import Sample, centre_within
from suffice.selection.inputs.targets import Targets
from suffice.selection.search.span import Blocks
from suffice.support.arrays import Array, Index

_FILLING_ROUNDS, _LAST_READINGS = 5, 3
_TALL = 20  # Rows for each chosen dimension, above which a QR factorisation pays.
_PANELS = 4  # Each needs a network trained in each fold.


class HeldOutRows:
    """Held-out rows, centred on the fitted ``mean``, and the variance of their targets."""

    def __init__(
        self, sample: Sample, units: Index, mean: Array, targets: Targets, n_fitted: int
    ) -> None:
        self.sample, self.mean, self.n_fitted = sample, mean, n_fitted
        self.rows, self.units, self.targets = sample.dense() - mean, units, targets
        if sample.batches is not None:
            centre_within(self.rows, sample.batches)
        self.values = np.array(targets.of(self.rows))
        self.gaps = np.nonzero(np.isnan(self.values))
        self.values[self.gaps] = 0
        self.total = _row_sums(self.values)

    def indicators(self, classes: Index) -> Array:
        """Mark each row's class among these outside dimensions, with no centring."""
        encodings, labels = self.sample.encodings, self.sample.outside
        assert encodings.outside is not None
        assert labels is not None
        return np.nan_to_num(encodings.outside.expand(labels)[:, classes - len(encodings.table)])

    def error_variance(self, ridge: Ridge) -> Array | None:
        """What the fit expects of each dimension's squared error, if that is known."""
        raise NotImplementedError

    def totals(self, ratios: Mapping[str, tuple[Array, Array]]) -> dict[str, Shares]:
        """Sum each pair of parts and wholes over the units."""
        return {name: Shares.of(*ratio, self.units) for name, ratio in ratios.items()}

    def saved(self, residuals: Array) -> Array:
        """How much of each row's variance is rebuilt, given the targets' residuals."""
        residuals[self.gaps] = 0
        return self.total - _row_sums(residuals)

    def saved_by(self, ridge: Ridge, chosen: Array) -> Array:
        """How much of each row's variance ``ridge`` rebuilds from the ``chosen`` values."""
        tall = len(chosen) > _TALL * len(ridge.dims)
        if tall and not self.gaps[0].size and (np.abs(chosen) <= ridge.reach).all():
            # The rebuild is then linear. Working within its span spares forming every value.
            axes, weights = np.linalg.qr(self.targets.of(ridge.weights).T)
            rebuilt = chosen @ weights.T
            return np.einsum("nk,nk->n", rebuilt, 2 * (self.values @ axes) - rebuilt)
        residuals = self.targets.of(ridge.predict(chosen), overwrite=True)
        residuals -= self.values
        return self.saved(residuals)

    def own(self, dims: Index) -> Array:
        """How much of each row's variance lies in these dimensions themselves."""
        if self.targets.kind != "columns":
            return np.zeros(len(self.rows))
        return _row_sums(self.values[:, np.isin(self.targets.dims, dims)])

    def shares(self, saved: Sequence[Array], own: Sequence[Array] | None = None) -> Shares:
        """Sum some rebuilds over units: of all targets, or of those beyond their ``own``."""
        parts, wholes = np.column_stack(saved), self.total[:, None]
        if own is not None:
            parts, wholes = parts - np.column_stack(own), wholes - np.column_stack(own)
            wholes[wholes < 1e-12 * self.total[:, None]] = 0
        return Shares.of(parts, wholes, self.units)

    def by_quantity(self, values: Array, residuals: Array, owner: Index) -> Shares:
        """Find the share rebuilt of each quantity, to which ``owner`` assigns the dimensions."""
        member = membership(owner, owner.max() + 1).T
        gaps = np.isnan(residuals)
        wholes = np.where(gaps, 0, np.square(values)) @ member
        errors = np.where(gaps, 0, np.square(residuals)) @ member
        return Shares.of(wholes - errors, wholes, self.units)

    def panel_scores(self, residuals: Array, dims: Index) -> tuple[PanelScores, Array]:
        """Score the ``residuals`` of a rebuild from ``dims``. Also return what each row saves."""
        left = self.targets.of(residuals)
        quantities = self.by_quantity(self.values, left, self.targets.owner)
        saved = self.saved(left)
        whole, unchosen = self.shares([saved]), self.shares([saved], [self.own(dims)])
        return PanelScores(whole, unchosen, quantities), saved


class FoldScorer(HeldOutRows):
    """Held-out rows beside the covariance of the others, from which any panel can be fitted."""

    def __init__(self, fold: Fold, targets: Targets, blocks: Blocks) -> None:
        self.covariance, self.blocks = fold.training.covariance, blocks
        mean, count = self.covariance.known_mean, self.covariance.count
        super().__init__(fold.test, fold.units, mean, targets, count)
        self._fitted = fold.training.sample

    def saved_by_last_readings(self, ridge: Ridge) -> Array | None:
        """For a series: each row's variance rebuilt if the inputs stayed where training left them.

        Columns that drift apart from their means score above zero so, with no relation at all.
        """
        if (fitted := self._fitted) is None or not is_series(fitted.dependence):
            return None
        assert fitted.dependence.time is not None
        latest = fitted.take(np.argsort(fitted.dependence.time, kind="stable")[-_LAST_READINGS:])
        readings = (latest.dense() - self.mean)[:, ridge.dims]
        still = np.nansum(readings, axis=0) / np.isfinite(readings).sum(axis=0).clip(1)
        rebuilt = np.tile(ridge.predict(still[None]), (len(self.rows), 1))
        rebuilt[:, ridge.dims] = self.rows[:, ridge.dims]
        return self.saved(self.targets.of(rebuilt, overwrite=True) - self.values)

    def ridge(self, dims: Index, rows: Array | None = None) -> Ridge:
        """Fit the rebuild from some dimensions, given their rows of the covariance if known."""
        rows = self.covariance.rows(dims) if rows is None else rows
        return self.covariance.ridge(self.targets, dims, rows)

    def error_variance(self, ridge: Ridge) -> Array:
        return self.covariance.error_variance(ridge, self.covariance.rows(ridge.dims))

    def saved_by_decoder(self, ridge: Ridge) -> Array:
        """Return each row's variance that the panel's kind of decoder rebuilds from ``ridge.dims``.

        Here that decoder is the ridge regression itself.
        """
        return self.saved_by(ridge, self.rows[:, ridge.dims])

    def prefixes(self, dims: Index, lengths: Sequence[int]) -> list[Array]:
        """Return each row's variance rebuilt from the first so many of ``dims``."""
        dims = dims[: max(lengths)]
        rows, chosen = self.covariance.rows(dims), self.rows[:, dims]
        return [self.saved_by(self.ridge(dims[:n], rows[:n]), chosen[:, :n]) for n in lengths]

    def curve(self, order: Index, sizes: Sequence[int]) -> list[Array]:
        """Return each row's variance rebuilt from the first so many features of ``order``."""
        lengths = np.cumsum(self.blocks.widths[order])
        return self.prefixes(self.blocks.dims(order), [lengths[size - 1] for size in sizes])

    def random(self, panels: RandomPanels) -> tuple[list[Array], list[Array], list[Array]]:
        """Return each random panel's ``saved`` and ``own`` variance, and the curves of some."""
        if isinstance(self.covariance, ImplicitCovariance):
            # This caches the covariance of all their dimensions, in one pass over the rows.
            self.covariance.rows(self.blocks.dims(np.unique(panels.orders)))
        saved, own, curves = [], [], []
        for i, order in enumerate(panels.orders):
            sizes = panels.random_sizes if i < panels.curve_panels else [panels.size]
            curve = self.curve(order, sizes)
            saved.append(curve[sizes.index(panels.size)])
            own.append(self.own(self.blocks.dims(order[: panels.size])))
            curves += curve if i < panels.curve_panels else []
        return saved, own, curves

    def components(self, counts: Sequence[int]) -> list[Array]:
        """Return each row's variance rebuilt from so many principal components."""
        axes = self.covariance.components(self.targets, max(counts))
        scores = self.values @ axes.T
        running = np.cumsum(np.square(scores), axis=1)
        gappy = np.unique(self.gaps[0])
        gaps = np.searchsorted(gappy, self.gaps[0]), self.gaps[1]
        result = []
        for count in counts:
            saved = running[:, min(count, len(axes)) - 1].copy()
            if len(gappy):
                saved[gappy] = self.total[gappy] - _misfit(self.values[gappy], gaps, axes[:count])
            result.append(saved)
        return result


def _misfit(values: Array, gaps: tuple[Index, Index], axes: Array) -> Array:
    """Project rows on the axes, filling their gaps from the projection, and sum what is left."""
    for _ in range(_FILLING_ROUNDS):
        projected = (values @ axes.T) @ axes
        values[gaps] = projected[gaps]
    return _row_sums(values - projected)


def _row_sums(values: Array) -> Array:
    return np.einsum("nt,nt->n", values, values)


def few_panels(panels: RandomPanels) -> RandomPanels:
    """Keep a few random panels, and only the panel's own size."""
    size, orders = [panels.size], panels.orders[:_PANELS]
    return replace(panels, sizes=size, random_sizes=size, orders=orders, curve_panels=len(orders))


class DecoderScorer(FoldScorer):
    """A scorer that trains ``panel``'s kind of decoder for whichever columns it is given."""

    def __init__(self, fold: Fold, panel: PanelSelector, blocks: Blocks) -> None:
        super().__init__(fold, panel.targets_, blocks)
        self._training, self._panel = fold.training, panel

    def saved_by_decoder(self, ridge: Ridge) -> Array:
        return self._saved_from(ridge.dims)

    def _saved_from(self, dims: Index) -> Array:
        columns = np.unique(self._training.encodings.table.owner[dims])
        residuals = self._panel._decoding(self._training, columns)._residuals(self.rows)
        return self.saved(self.targets.of(residuals))

    def random(self, panels: RandomPanels) -> tuple[list[Array], list[Array], list[Array]]:
        dims = [self.blocks.dims(order[: panels.size]) for order in panels.orders]
        saved = [self._saved_from(each) for each in dims]
        return saved, [self.own(each) for each in dims], saved
