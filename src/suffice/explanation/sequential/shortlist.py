"""Train on the most promising features of a table that has far more features than its rows support.

The networks are trained on a narrow copy of the table, and then given the whole table's shape. They
ignore the other features, so nothing that uses a fitted explainer has to know of the shortlist.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from suffice.data.features import Features
from suffice.explanation.constraints import MaskConstraints
from suffice.explanation.evaluator.predictor import Predictor
from suffice.explanation.evaluator.setup import TrainingSetup
from suffice.explanation.sequential.policy import Policy
from suffice.labelled.rows import Rows
from suffice.labelled.spaces.table import TableSpace
from suffice.neural.dense import MLP, Dense, MaskedMLP, Shape, TableInputs
from suffice.supervised.search.problem import TreeRows
from suffice.supervised.search.screening import Screen
from suffice.support.arrays import Index

# Sizes are multiples of this, so that the folds of a table share a compilation.
_MULTIPLE = 64
# The policy's output for a feature that it has not learned, which stands for a gain of about 0.
_NO_GAIN = -30


@dataclass(frozen=True)
class Shortlist:
    """The positions of the listed ``features`` in the whole ``space``."""

    space: TableSpace
    features: Index

    @classmethod
    def of(cls, setup: TrainingSetup, constraints: MaskConstraints, size: int) -> "Shortlist":
        """List this many of the open features, with the included ones and any prerequisites."""
        assert isinstance(setup.space, TableSpace)
        listed = constraints.included.copy()
        listed[_best_first(setup, constraints)[:size]] = True
        return cls(setup.space, np.flatnonzero(constraints.with_prerequisites(listed)))

    def narrow_setup(self, setup: TrainingSetup) -> TrainingSetup:
        """Return a setup whose table has the listed features alone."""
        space, features, columns = self.space, self.space.features, self._columns

        def narrow(rows: Rows) -> Rows:
            values, available = rows.values[:, columns], rows.available[:, self.features]
            return replace(rows, values=values, available=available)

        names = tuple(features.names[j] for j in self.features)
        owner = _positions(features.owner, self.features)
        narrow_space = replace(
            space,
            features=Features(names, features.column_names, owner),
            centre=space.centre[columns],
            scale=space.scale[columns],
            inputs=self._narrow_inputs(),
        )
        train, validation = narrow(setup.train), narrow(setup.validation)
        return replace(
            setup, space=narrow_space, train=train, validation=validation, excluded=False
        )

    def narrow_constraints(self, constraints: MaskConstraints) -> MaskConstraints:
        """Return the constraints among the listed features."""
        pairs = _positions(np.array(constraints.prerequisites, np.intp), self.features).tolist()
        return MaskConstraints(
            constraints.costs[self.features],
            constraints.included[self.features],
            constraints.open[self.features],
            constraints.max_cost,
            tuple((later, earlier) for later, earlier in pairs if later >= 0),
        )

    def widen_predictor(self, predictor: Predictor) -> Predictor:
        """Make a predictor of the narrow table read the whole one."""
        return replace(predictor, network=self._reading_all(predictor.network))

    def widen_policy(self, policy: Policy) -> Policy:
        """Make a policy of the narrow table rank every feature, with the unlisted ones last."""
        network, openings = self._reading_all(policy.network), policy.openings
        if isinstance(network, MaskedMLP):
            *hidden, last = network.mlp.layers
            last = Dense(self._spread(last.weight.T, 0).T, self._spread(last.bias, _NO_GAIN))
            network = replace(network, mlp=MLP((*hidden, last)))
        if openings is not None:
            openings = replace(openings, features=self.features[openings.features].astype(np.int32))
        costs = policy.prices.costs
        prices = replace(policy.prices, costs=self._spread(costs, costs.max()))
        return replace(policy, network=network, prices=prices, openings=openings)

    @property
    def _columns(self) -> Index:
        return np.flatnonzero(np.isin(self.space.owner, self.features))

    def _narrow_inputs(self) -> TableInputs:
        """Keep the listed features' inputs, and fill up with flat ramps to a round number."""
        inputs = self.space.inputs
        kept = np.flatnonzero(np.isin(inputs.owner, self.features))
        padded = np.resize(kept, rounded_up(len(kept)))
        flat = np.arange(len(padded)) >= len(kept)
        return TableInputs(
            _positions(inputs.source[padded], self._columns).astype(np.int32),
            _positions(inputs.owner[padded], self.features).astype(np.int32),
            np.where(flat, np.int32(Shape.RAMP), inputs.shape[padded]),
            inputs.centre[padded],
            np.where(flat, 0, inputs.slope[padded]),
        )

    def _reading_all(self, network: Any) -> Any:
        """Point a network, or prototypes, at the whole table's columns and masks."""
        reader = network.inputs if isinstance(network, MaskedMLP) else network
        source, owner = self._columns[reader.source], self.features[reader.owner]
        reader = replace(reader, source=source.astype(np.int32), owner=owner.astype(np.int32))
        if not isinstance(network, MaskedMLP):
            return reader
        first, *others = network.mlp.layers
        of_inputs, of_masks, of_context = np.split(first.weight, [len(reader), -1])
        weight = np.vstack([of_inputs, self._spread(of_masks, 0), of_context])
        return replace(network, inputs=reader, mlp=MLP((Dense(weight, first.bias), *others)))

    def _spread(self, entries: Any, fill: float) -> Any:
        """Turn an entry for each listed feature into one for each feature."""
        spread = np.full((len(self.space.features), *entries.shape[1:]), fill, entries.dtype)
        spread[self.features] = entries
        return spread


def _best_first(setup: TrainingSetup, constraints: MaskConstraints) -> Index:
    """Order the open features by their best place in any of several rankings.

    Boosted trees credit features that matter together, but few of those that repeat each other. So
    features are also ranked by what they predict alone, and both rankings are repeated per cost.
    """
    rows = TreeRows.of(setup.train, setup.space, setup.outcome)
    alone = Screen(rows, np.random.default_rng(0)).gains(rows.prior(), frozenset())
    candidates = np.flatnonzero(constraints.open)
    merits = np.array([setup.screening.salience, alone])[:, candidates]
    costs = np.maximum(constraints.relative_costs[candidates], 1e-9)
    places = np.argsort(np.argsort(-np.r_[merits, merits / costs], kind="stable")).min(axis=0)
    if np.ptp(costs) > 0:  # The least budget must be able to buy a listed feature.
        starters = constraints.choices(constraints.included[None])[0, candidates]
        places[np.lexsort((places, np.where(starters, costs, np.inf)))[0]] = -1
    return candidates[np.argsort(places, kind="stable")]


def _positions(items: Any, among: Index) -> Index:
    """Find each item in a sorted array, or give -1."""
    return np.where(np.isin(items, among), np.searchsorted(among, items), -1)


def rounded_up(count: float) -> int:
    """Round a number of features or inputs up to a size that tables can share."""
    return _MULTIPLE * int(np.ceil(count / _MULTIPLE))
