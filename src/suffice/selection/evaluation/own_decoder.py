"""Score other panels with a selector's own decoder, so that it gets no credit for the decoder."""

from dataclasses import replace

import numpy as np

from suffice.selection.base import PanelSelector
from suffice.selection.covariance.ridge import Ridge
from suffice.selection.evaluation.fold_scorer import FoldScorer
from suffice.selection.evaluation.folds import Fold
from suffice.selection.evaluation.random_panels import RandomPanels
from suffice.selection.search.span import Blocks
from suffice.support.arrays import Array, Index

_PANELS = 4  # Each needs a network trained in each fold.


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
