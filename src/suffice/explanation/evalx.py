"""The evaluator of Jethani et al. (2021), as an estimator."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.utils.metaestimators import available_if

from suffice.data.new_rows.parsed import ParsedRows
from suffice.explanation.estimator import MaskedEstimator
from suffice.explanation.evaluator.predictor import Predictor, fit_predictor
from suffice.explanation.evaluator.setup import TrainingSetup
from suffice.explanation.evaluator.tree_blend import fit_tree_blend
from suffice.explanation.given_masks import read_masks
from suffice.support.arguments import check_number


@dataclass(kw_only=True, repr=False, eq=False)
class EvalX(MaskedEstimator):
    """Predict from any subset of a row's features.

    It is trained on masks that are drawn without looking at the row, so it estimates
    P(y | shown values) and cannot read a code in the choice of features. Where a row of a table
    shows every feature, the network is averaged with boosted trees.

    Parameters
    ----------
    mask_rate : float, optional
        The chance that training shows a feature; the paper has 0.5. By default a rate is drawn
        for each row, which also covers the sparse masks of explanations.
    task, positive, horizon, decision_threshold, model, feature_groups, ignore, keep, \
categorical, missing, text, image_shape, patch_size, encoder, network, effort, random_state
        See ``SequentialExplainer``.

    Attributes
    ----------
    task_ : str
        "classification" or "regression".
    classes_ : array of shape (n_classes,)
    features_ : list of str
        The names of the features.

    Examples
    --------
    >>> from suffice.datasets import make_synthetic
    >>> X, y, masks, _ = make_synthetic("S1", 1000, random_state=0)
    >>> EvalX(effort=0.1).fit(X, y).predict_proba(X, masks=masks).shape
    (1000, 2)
    """

    mask_rate: float | None = None

    def _train(self, setup: TrainingSetup, rng: np.random.Generator) -> Predictor:
        if self.mask_rate is not None:
            check_number("mask_rate", self.mask_rate, below=1)
        predictor = fit_predictor(setup, rng, rate=self.mask_rate)
        self.tree_blend_ = fit_tree_blend(setup, predictor, int(rng.integers(2**31)))
        return predictor

    def predict(self, X: Any, masks: Any = None) -> NDArray[Any]:
        """Predict from the features that ``masks`` shows, or from all.

        ``masks`` has a row for each row of X and a column for each of its columns.
        """
        return self._decide(self._from_shown(X, masks))

    @available_if(MaskedEstimator._may_classify)
    def predict_proba(self, X: Any, masks: Any = None) -> NDArray[np.float64]:
        """Return rows x classes probabilities. See ``predict``."""
        return self._from_shown(X, masks)

    def _from_shown(self, X: Any, masks: Any) -> NDArray[np.float64]:
        values = self._encode(X := self._read(X))
        shown = self.space_.available(values)
        if masks is not None:
            shown &= read_masks(masks, X.given if isinstance(X, ParsedRows) else X, self.space_)
        return self._estimates_from(values, shown)
