"""The networks for each kind of input, and the head that turns their outputs into a prediction."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import entr

from suffice.explanation.evaluator.setup import TrainingSetup
from suffice.labelled.spaces.encoded import EncodedSpace
from suffice.labelled.spaces.image import ImageSpace
from suffice.labelled.spaces.table import TableSpace
from suffice.labelled.spaces.text import TextSpace
from suffice.labelled.target import Outcome
from suffice.neural.backend import Constant, library, log_softmax
from suffice.neural.dense import MaskedMLP, PixelInputs
from suffice.neural.images import ConvNet, Custom
from suffice.neural.patches import Evidence, PatchPool, PatchScorer
from suffice.neural.words import BagOfWords, WordScorer
from suffice.support.errors import InputError

# Part of the model format: they turn a saved network's outputs into a distribution.
_LOG_SHARPNESS_OFFSET, _MOST_LOG_SHARPNESS, _FREE_TERM_WEIGHT = -1.0, 5, 0.3
# Narrower layers are no quicker, and wider ones take too long on a CPU.
_NARROWEST, _WIDEST = 64, 192


class Head(Constant):
    """Turn a network's outputs into log probabilities of the levels.

    Outputs of zero give the ``prior``. For a regression, the outputs are the natural parameters
    of a bell curve over the knots' ``places``, and then a small free term for each knot.
    """

    prior: Any
    places: Any

    @classmethod
    def of(cls, outcome: Outcome, labels: NDArray[np.floating]) -> Head:
        """Make the head for a predictor that will be trained on these labels."""
        counts = labels.sum(axis=0, dtype=np.float64) + 0.5
        prior = np.log(counts / counts.sum()).astype(np.float32)
        places = np.linspace(-2.4, 2.4, len(prior), dtype=np.float32)
        return cls(prior, places if outcome.is_regression else None)

    @property
    def n_inputs(self) -> int:
        """How many outputs the network needs."""
        return len(self.prior) + (0 if self.places is None else 2)

    def __call__(self, outputs: Any) -> Any:
        if self.places is None:
            return log_softmax(self.prior + outputs)
        xp, middle, flat = library(outputs), outputs[:, :1], _LOG_SHARPNESS_OFFSET
        sharpness = xp.exp(xp.minimum(outputs[:, 1:2] + flat, _MOST_LOG_SHARPNESS))
        bell = -sharpness * (self.places - middle) ** 2 + math.exp(flat) * self.places**2
        return log_softmax(self.prior + bell + _FREE_TERM_WEIGHT * outputs[:, 2:])


def draw_network(setup: TrainingSetup, rng: np.random.Generator, n_out: int) -> Any:
    """Draw a masked network with ``n_out`` outputs, around the user's own if there is one."""
    space, custom, count = setup.space, setup.network, len(setup.space.features)
    if isinstance(space, ImageSpace):
        if custom is not None:
            return Custom.around(rng, custom, _pixels(space), space.shape, n_out)
        if space.patch_size > 1:
            return ConvNet.random(rng, _pixels(space), space.shape, n_out)
        # Scattered pixels are better served by an MLP than by convolutions.
        return MaskedMLP.random(rng, _pixels(space), count, [384, 256, 256, n_out])
    if isinstance(space, EncodedSpace):
        pool = PatchPool.random(rng, count, space.projection.shape[1])
        return MaskedMLP.random(rng, pool, count, [_NARROWEST, n_out])
    if custom is not None:
        raise InputError("network= is for images. Tables and text use the built-in networks.")
    if isinstance(space, TextSpace):
        return BagOfWords.random(rng, space.n_words, n_out)
    assert isinstance(space, TableSpace)
    # A hidden layer gets about as many weights as the training labels hold nats.
    nats = len(setup.train) * entr(setup.train.labels.mean(axis=0)).sum()
    width = _width(0.8 * nats**0.5)
    return MaskedMLP.random(rng, setup.screening.inputs, count, [width, width, n_out])


def draw_detector(setup: TrainingSetup, rng: np.random.Generator, n_out: int) -> Any:
    """Draw a network to look for a code, which can use features that predict nothing."""
    space, count = setup.space, len(setup.space.features)
    if not isinstance(space, TableSpace):
        return draw_network(setup, rng, n_out)
    return MaskedMLP.random(rng, space.inputs, count, [_width(count / 2)] * 2 + [n_out])


def draw_scorer(
    setup: TrainingSetup, rng: np.random.Generator, predictor_network: Any = None
) -> Any:
    """Draw a masked network with one output for each feature."""
    space, count = setup.space, len(setup.space.features)
    if isinstance(space, TextSpace):
        return WordScorer.from_embeddings(rng, predictor_network.embeddings)
    if isinstance(space, EncodedSpace):
        return PatchScorer.from_pool(rng, predictor_network.inputs)
    if not isinstance(space, ImageSpace):
        width = _width(setup.features_in_play)
        return MaskedMLP.random(rng, setup.screening.inputs, count, [width, width, count])
    if isinstance(predictor_network, MaskedMLP):
        return predictor_network.with_new_outputs(rng, count)
    width = 64 if count <= 64 else 256
    return MaskedMLP.random(rng, _pixels(space), count, [width, width, count])


def draw_policy(setup: TrainingSetup, rng: np.random.Generator, predictor_network: Any) -> Any:
    """Draw a network that scores the hidden features, given a trained predictor's."""
    if not isinstance(setup.space, EncodedSpace):
        return draw_scorer(setup, rng, predictor_network)
    count = len(setup.space.features)
    return MaskedMLP.random(rng, Evidence(predictor_network), count, [_NARROWEST] * 2 + [count])


def _width(wanted: float) -> int:
    """Round a hidden layer's width, so that tables of like size share a compilation."""
    return int(np.clip(32 * round(wanted / 32), _NARROWEST, _WIDEST))


def _pixels(space: ImageSpace) -> PixelInputs:
    return PixelInputs(np.repeat(space.features.owner, space.shape[2]).astype(np.int32))
