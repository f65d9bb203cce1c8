"""``AutoencoderSelector``: choose columns with Wu & Cheng's two-branch autoencoder."""

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

import numpy as np
from sklearn.base import clone

from suffice.selection.autoencoder.training import (
    PAPER_EPOCHS,
    PAPER_RATE,
    NetworkSettings,
    fit_network,
    held_out_error,
)
from suffice.selection.column_selector import ColumnSelector
from suffice.selection.covariance.matrices import MOST_FORMED
from suffice.selection.covariance.training_set import TrainingSet
from suffice.selection.scoring import ScaledRows, ScoringSelector, tune
from suffice.support.arguments import Keys, Missing, Seed, check_choice, check_count, check_number
from suffice.support.arrays import Array, Index
from suffice.support.errors import InputError, silenced

# The paper's value is first, so that it wins ties.
_FULL_WEIGHTS = (1 / 128, 1 / 1024, 1 / 16, 1 / 2)
# Beyond this width, a Gram step costs more than a minibatch step.
_MOST_AUTO_GRAM = 2000


@dataclass(eq=False, repr=False)
class AutoencoderSelector(ScoringSelector):
    """Choose k columns with the network of Wu & Cheng (NeurIPS 2021).

    Each column has a score Φ. One branch rebuilds the rows from the k best columns, and a second
    from all of them, through the same encoder and decoder. By default it returns
    ``ColumnSelector``'s columns, with a score for every column. It is worth running in place of
    that only with ``decoder="mlp"``. ``AutoencoderSelector.paper`` gives the published settings.

    Parameters
    ----------
    k : int, default=10
        The number of columns to choose.
    scale : bool, optional
        Give each column equal weight. Turn it off for columns that share one unit. It is
        true by default, except for the genes of an AnnData object.
    importance : {"abs", "square"}, default="abs"
        The score Φ of a weight w: ``|w|`` or ``w²``.
    full_weight : float or "auto", default=1/128
        The paper's λ₁, the weight of the second branch. ``"auto"`` tries four values, and keeps
        the one that rebuilds validation rows best.
    solver : {"auto", "gram", "minibatch"}, default="auto"
        ``"gram"`` takes full steps from the covariance, at a cost that does not depend on the
        number of rows. ``"auto"`` uses it for a linear decoder and up to 2,000 columns.
    decoder : {"linear", "mlp"}, default="linear"
        ``"mlp"`` adds two hidden layers, for columns that depend on each other non-linearly.
        It changes which columns are chosen, and serves ``reconstruct`` and ``score``.
    init : {"greedy", "paper"}, default="greedy"
        ``"paper"`` starts from equal scores and random layers. With ``scale=False`` it also
        leaves the values uncentred, as the paper does, so they should lie near [0, 1].
    epochs : int, optional
        Make exactly this many passes over the rows, at a constant rate. A Gram step is one pass.
    batch_size : int, default=128
        The rows in a minibatch.
    learning_rate : float, optional
        Adam's rate. The default suits the other settings.
    random_state : int, RandomState or None, default=0
        The seed.
    ignore, keep, categorical, missing
        As for ``ColumnSelector``.

    Attributes
    ----------
    selected_, order_ : ndarray of shape (k,)
        The chosen columns: ascending, and by falling score.
    scores_ : ndarray of shape (n_columns,)
        Each column's Φ, or NaN if it was set aside.
    full_weight_ : float
        The λ₁ used.
    solver_ : str
        The solver used.
    loss_curve_ : ndarray
        The mean loss in each round of steps.
    network_ : Network
        The weights. They act on centred values times ``input_scale_``, plus ``input_offset_``.

    Notes
    -----
    **The non-linear decoder.** Training seldom changes which columns are in the top k, so the
    initial search must already detect non-linear relations. For that search, each numeric column is
    expanded with up to six hinge functions max(x − q, 0) at its quantiles q, on a sample of up to
    4,000 rows. The search can then tell that x determines x², while x² does not determine x. This
    search is additive. The decoder can learn a product of two chosen columns, but a column that
    matters only through products may not be chosen.

    ``suffice select`` and ``evaluate`` train the same decoder for four random panels and for each
    ``--compare`` list, so every fold trains at least five networks. They tell you if the network
    gains nothing over the linear search.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> X = load_wine().data
    >>> panel = AutoencoderSelector(k=3).fit(X)
    >>> panel.reconstruct(panel.transform(X)).shape
    (178, 13)
    """

    k: int = 10
    _: KW_ONLY
    scale: bool | None = None
    importance: str = "abs"
    full_weight: float | str = 1 / 128
    solver: str = "auto"
    decoder: str = "linear"
    init: str = "greedy"
    epochs: int | None = None
    batch_size: int = 128
    learning_rate: float | None = None
    random_state: Seed = 0
    ignore: Keys = None
    keep: Keys = None
    categorical: Keys = None
    missing: Missing = None

    @classmethod
    def paper(cls, k: int, batch_size: int = 128, **changes: Any) -> Self:
        """Return a selector with exactly the published settings, apart from any ``changes``.

        The paper scales each column to [0, 1] first, and so should the caller. These settings
        rebuild about as well as random columns do.
        """
        published = {"scale": False, "solver": "minibatch", "init": "paper"}
        schedule = {"epochs": PAPER_EPOCHS, "batch_size": batch_size, "learning_rate": PAPER_RATE}
        return cls(k).set_params(**published | schedule | changes)

    def check_settings(self, n_rows: int, width: int) -> None:
        check_choice("importance", self.importance, ("abs", "square"))
        check_choice("solver", self.solver, ("auto", "gram", "minibatch"))
        check_choice("decoder", self.decoder, ("linear", "mlp"))
        check_choice("init", self.init, ("greedy", "paper"))
        check_count("batch_size", self.batch_size)
        if self.full_weight != "auto":
            check_number("full_weight", self.full_weight, zero=True)
        if self.epochs is not None:
            check_count("epochs", self.epochs)
        if self.learning_rate is not None:
            check_number("learning_rate", self.learning_rate)
        if self.solver == "gram" and self.decoder == "mlp":
            raise InputError("The Gram solver needs a linear decoder. Use solver='minibatch'.")
        if self.solver == "gram" and width > MOST_FORMED:
            raise InputError(
                f"The Gram solver handles at most {MOST_FORMED:,} columns, and there are "
                f"{width:,}. Use solver='minibatch'."
            )

    def score_features(self, rows: ScaledRows) -> Array:
        gram_suits = self.decoder == "linear" and len(rows.owner) <= _MOST_AUTO_GRAM
        automatic = "gram" if gram_suits else "minibatch"
        self.solver_ = automatic if self.solver == "auto" else self.solver
        matrix, paper = rows.matrix, self.init == "paper"
        # Adam's steps have an absolute size, so the values are brought to a variance of 1.
        unit = 1.0 if paper else np.sqrt(np.vdot(matrix, matrix) / matrix.size) or 1.0
        matrix /= unit
        self.input_scale_ = matrix.any(axis=0) * self.scale_ / unit
        self.input_offset_ = self.mean_ * (paper and self.scale is False)
        matrix += self.input_offset_
        if self.full_weight == "auto":
            self.full_weight_ = tune("full_weight", _FULL_WEIGHTS, rows, self._validation_error)
        else:
            self.full_weight_ = float(self.full_weight)
        self.network_, losses = fit_network(rows, self._settings(self.full_weight_))
        self.loss_curve_ = np.array(losses)
        return self.network_.scores()

    def _fit_measured(self, training: TrainingSet) -> Self:
        if self.init != "greedy" or self.decoder != "linear":
            return self._fit_from(training, None)
        with silenced():
            search = ColumnSelector(self.k, scale=self.scale)._fit_measured(training)
        return self._fit_from(training, search.order_)

    @property
    def _has_own_decoder(self) -> bool:
        return self.decoder == "mlp"

    def _decoding(self, training: TrainingSet, columns: Index) -> Self:
        # With no second branch, the other columns' scores get no gradient, and stay at zero.
        other = clone(self).set_params(k=len(columns), full_weight=0.0, init="greedy")
        return other._fit_from(training, columns, fixed=True)

    def _settings(self, full_weight: float) -> NetworkSettings:
        return NetworkSettings(
            greedy=self.init == "greedy",
            gram=self.solver_ == "gram",
            nonlinear=self.decoder == "mlp",
            squared=self.importance == "square",
            full_weight=full_weight,
            epochs=self.epochs,
            batch_size=self.batch_size,
            learning_rate=self.learning_rate,
        )

    def _validation_error(self, rows: ScaledRows, held: Array) -> Callable[[float], float]:
        return lambda weight: held_out_error(
            fit_network(rows, self._settings(weight))[0], rows, held
        )

    def _decode(self, chosen: Array) -> Array:
        linear = super()._decode(chosen)
        if self.network_.mlp is None:
            return linear
        dims, scale, offset = self.ridge_.dims, self.input_scale_, self.input_offset_
        filled = linear[:, dims]
        inputs = filled * scale[dims] + offset[dims]
        output = np.asarray(self.network_.decode(inputs @ self.network_.full_encoder()[dims]))
        rebuilt = (output - offset) / np.where(scale > 0, scale, np.inf)
        rebuilt[:, dims] = filled
        return rebuilt
