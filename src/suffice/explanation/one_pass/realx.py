"""REAL-X (Jethani et al., 2021): a selector trained against a predictor that cannot read codes."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from suffice.explanation.confirmation import ModelOnWords, confirmed_masks
from suffice.explanation.evaluator.predictor import predictor_loss
from suffice.explanation.explainer import Selection
from suffice.explanation.one_pass.base import (
    Batch,
    Loss,
    LossState,
    Networks,
    OnePassExplainer,
    cost_penalty,
    threshold_for,
)
from suffice.explanation.one_pass.rebar import rebar_surrogate
from suffice.labelled.dataset import Dataset
from suffice.labelled.rows import Rows
from suffice.labelled.spaces.text import TextSpace
from suffice.neural.backend import jax, jnp
from suffice.support.arguments import check_choice
from suffice.support.arrays import Index
from suffice.support.errors import InputError, notify

# The price of a nat of ``mask_information``, as a share of the price of a feature.
_CODE_PRICE = 0.35
_PRICED_SENTENCES = 400


def mask_information(logits: jax.Array, allowed: jax.Array) -> jax.Array:
    """Bound the nats that a mask tells about its row, and so the code that it could carry.

    This is the mean KL from a row's selection probabilities to their average over the batch.
    """
    chances = jax.nn.sigmoid(logits)
    usual = jax.lax.stop_gradient(
        ((chances * allowed).sum(axis=0) + 0.1) / (allowed.sum(axis=0) + 0.2)
    )
    kl = (
        chances * (logits - jnp.log(usual) + jnp.log1p(-usual))
        - jax.nn.softplus(logits)
        - jnp.log1p(-usual)
    )
    return (kl * allowed).sum(axis=1).mean()


def realx_loss(networks: Networks, batch: Batch, state: LossState, progress: jax.Array) -> Any:
    """REBAR for the selector, and random masks for the predictor unless it is frozen."""
    logits = batch.logits(networks.selector)
    h = batch.likelihood(state.frozen or networks.predictor)
    price = state.controller.penalty * state.costs.mean() * jnp.minimum(1, 2 * progress)
    loss, state = cost_penalty(networks.selector, logits, batch, state, progress)
    loss += _CODE_PRICE * price * mask_information(logits, batch.allowed)
    loss -= rebar_surrogate(h, logits, batch.logit_u, batch.logit_v).mean()
    if networks.predictor is not None:
        examples = (batch.values, batch.random, batch.labels)
        loss += predictor_loss(networks.predictor, examples, state.shrinkage, progress)[0]
    return loss, state


@dataclass(kw_only=True, repr=False, eq=False)
class RealX(OnePassExplainer):
    """For each row, select in one pass the features that suffice to predict it.

    The predictor is trained on random masks only, so the selector gains nothing by agreeing on
    a code with it. The selector does see the whole row, so its masks can still leak: ``audit``
    them, or use ``SequentialExplainer``, which cannot.

    With text and a ``model``, the shown words are put to that model in their order, and words are
    added until it gives nearly its output for the whole text. The prediction is then the model's,
    from those words. That takes at most 60 calls a sentence, and the budget counts added words.

    Parameters
    ----------
    budget : float, optional
        The mean cost of a row; training finds the penalty that meets it. With neither this nor
        ``penalty``, it is the cost of the smallest fixed subset that scores close to all features.
    penalty : float, optional
        The paper's λ: the nats that a unit of cost has to earn.
    training : {"step", "simultaneous"}
        Train the predictor first, or on each batch beside the selector as the paper does.
    costs, include, exclude, task, positive, horizon, decision_threshold, model, feature_groups, \
ignore, keep, categorical, missing, text, image_shape, patch_size, encoder, network, effort, \
random_state
        See ``SequentialExplainer``.

    Attributes
    ----------
    budget_ : float or None
    penalty_ : float
        The penalty at the end of training.
    task_ : str
    classes_ : array of shape (n_classes,)
    features_ : list of str

    Examples
    --------
    >>> from suffice.datasets import make_synthetic
    >>> X, y, _, _ = make_synthetic("S1", 1000, random_state=0)
    >>> round(RealX(budget=4, effort=0.1).fit(X, y).select(X).sum(axis=1).mean())
    4
    """

    training: str = "step"

    def _loss(self) -> Loss:
        return realx_loss

    def _pretrains(self) -> bool:
        check_choice("training", self.training, ("step", "simultaneous"))
        return self.training == "step"

    def _learn(self, dataset: Dataset, rows: Index | None, seed: int) -> None:
        super()._learn(dataset, rows, seed)
        self.confirms_words_ = self._confirms
        if self._confirms and self.budget_ is not None:
            train, validation = dataset.split(seed, rows)
            sample = np.r_[validation, train][:_PRICED_SENTENCES]
            self._leave_room(dataset.rows[sample], dataset.inputs(sample), self.budget_)

    def _leave_room(self, rows: Rows, X: Any, budget: float) -> None:
        """Raise the threshold, so that the budget also pays for the words that are added."""
        logits, costs = self._logits(rows.values, rows.available), self.constraints_.costs
        on_words = self._on_words(X)
        # Fewer words from the selector mean more additions, so this takes a second round.
        for _ in range(2):
            masks = self._select(rows.values, on_words).masks
            added = float(((masks & ~self._chosen(logits)) @ costs).mean())
            room = max(budget - added, self.constraints_.cheapest)
            self.threshold_ = threshold_for(logits, costs, room)
        if room + added > 1.1 * budget:
            notify(
                f"The model needs words that cost about {room + added:.1f} a sentence before it "
                f"agrees, which is over the budget of {budget:g}."
            )

    @property
    def _confirms(self) -> bool:
        return self.model is not None and isinstance(self.space_, TextSpace)

    def _on_words(self, X: Any) -> ModelOnWords | None:
        if self._confirms:
            return ModelOnWords(self.model, X, self.space_, self.outcome_, self.decision_threshold_)
        if getattr(self, "confirms_words_", False):
            raise InputError(
                "This explainer holds no model to confirm its words, and the model may decide "
                "otherwise on unconfirmed ones. In Python, restore it with set_params(model=...)."
            )
        return None

    def _select(self, values: NDArray[Any], on_words: ModelOnWords | None) -> Selection:
        chosen = self._choose(values)
        if on_words is None:
            return chosen
        available = self.space_.available(values)
        allowed, logits = self.constraints_.allowed(available), self._logits(values, available)
        masks = confirmed_masks(on_words, chosen.masks, allowed, logits)
        listed = masks & allowed
        order = np.argsort(~listed, axis=1, kind="stable")[:, : listed.sum(axis=1).max()]
        order = np.where(np.take_along_axis(listed, order, axis=1), order, -1)
        stops = np.where((masks != chosen.masks).any(axis=1), "extended", "confirmed")
        return Selection(masks, order, stops)
