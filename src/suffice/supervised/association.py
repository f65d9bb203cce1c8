"""Test each feature for any relation to the target, and bound the share of false discoveries.

Every test is of a sum, over the rows, of a *term* of the feature times a *probe* of the target.
``RelevanceSelector`` describes the tests, and how their variances allow for dependent rows.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any, Literal, NamedTuple, cast

import numpy as np
from numpy.typing import NDArray
from scipy import special

from suffice.data.matrices import dense
from suffice.labelled.dataset import Dataset
from suffice.labelled.spaces.table import ColumnSpace
from suffice.supervised.score_tests import Probes, ScoreTest, normal_scores
from suffice.support.arrays import Array, Index, inverse_deviation

Shape = Literal["rises", "falls", "valley", "peak", "waves", "categories", "gaps", "pair"]

# What each kind of test gets of its column's chance of a false discovery.
_TREND, _CURVE, _WAVE, _GAPS, _LEVELS, _ALL_LEVELS, _PAIRS = 0.6, 0.16, 0.02, 0.1, 0.5, 0.3, 0.2
_STRONG_PARTNERS, _MOST_PAIRED, _PAIR_PRODUCTS = 10, 1500, 2e9
_BLOCK_VALUES = 1_000_000
_NEAR_COPY, _ALIKE_PARTNERS = 0.95, 0.8
# A column is clearly related if chance would give as strong a one this seldom, among them all.
_CLEAR = 0.01
_GAP, _CURVED, _WAVY, _NUMBER, _EVERY_LEVEL = -1, -2, -3, -4, -5


@dataclass(frozen=True)
class Association:
    """How one feature is related to the target.

    Attributes
    ----------
    name, columns : the feature, and the positions of its columns.
    p_value : the chance of as strong a relation, in any of its tests, if there is none.
    q_value : the least false discovery rate at which it is selected.
    shape : how the ``outcome`` changes as the feature grows. It "rises" or "falls", has a
        "valley" or a "peak", or "waves". Else it differs between "categories", or at "gaps", or
        only as a "pair" with another feature.
    correlation : that of the outcome with the feature's strongest term, by ranks.
    other : the category that stands out, or the one or two partners of a pair.
    outcome : the class that the shape is about, or the one of several targets, or None.
    copy_of : a stronger discovery with which its correlation is 0.95 or more, or None.
    """

    name: str
    columns: list[int]
    p_value: float
    q_value: float
    shape: Shape
    correlation: float
    other: Any = None
    outcome: str | None = None
    copy_of: str | None = None


class _Tests(NamedTuple):
    """For each test: its column, its level or kind of term, its weight and its best probe."""

    column: Index
    kind: Index
    weight: Array
    p_value: Array
    probe: Index
    correlation: Array

    @classmethod
    def joined(cls, parts: list["_Tests"]) -> "_Tests":
        return cls(*map(np.concatenate, zip(*parts, strict=True)))


def associations(data: Dataset, seed: int, fdr: float = 0.1) -> list[Association]:
    """Test all features, and list them from the strongest. Copies are sought up to ``fdr``."""
    space, values = cast(ColumnSpace, data.space), data.rows.values
    values = values if isinstance(values, np.ndarray) else values.tocsc()
    probes, categorical, owner = Probes.of(data), space.categorical, space.owner
    test, step = ScoreTest(data, probes), max(1, _BLOCK_VALUES // len(data.rows))
    blocks = np.split(np.arange(len(owner)), range(step, len(owner), step))
    tests = _Tests.joined(
        [t for b in blocks for t in _alone(dense(values[:, b]), b, categorical[b], test, seed)]
    )
    alone = _simes(tests.p_value, tests.weight, tests.column)
    best = _strongest(tests.p_value / tests.weight, tests.column)

    def lines(columns: Index) -> Array:
        """Return a term for each: its centred ranks, or the mark of a category that stands out."""
        found = dense(values[:, columns]).astype(np.float64)
        for place in np.flatnonzero(categorical[columns]):
            found[:, place] = found[:, place] == max(tests.kind[best[columns[place]]], 0)
        return special.erf(normal_scores(found) / 2**0.5)

    in_pairs, partners = _with_partners(lines, blocks, owner, alone, test)
    share = _PAIRS * (len(space.features) > 1)
    of_columns = np.minimum(alone / (1 - share), in_pairs / max(share, 1e-300)).clip(max=1)
    p_values = _simes(of_columns, np.ones(len(owner)), owner)
    q_values, leading = benjamini_hochberg(p_values), _strongest(of_columns, owner)
    order = np.lexsort([-abs(tests.correlation[best[leading]]), p_values])
    names, usable, q_alone = space.features.names, space.schema.usable, benjamini_hochberg(alone)
    positions = np.split(usable[np.argsort(owner, kind="stable")], np.cumsum(np.bincount(owner)))

    def describe(feature: int) -> Association:
        at = best[column := leading[feature]]
        size, categories = tests.correlation[at], space.schema.columns[usable[column]].categories
        shape, other, outcome = _shape(tests.kind[at], size), None, probes.names[tests.probe[at]]
        # A pair is the news only if the column would not have been found alone.
        if in_pairs[column] < alone[column] and q_alone[column] > fdr:
            shape, outcome = "pair", None
            other = list(dict.fromkeys(names[j] for j in owner[partners[column]]))
        elif tests.kind[at] >= 0:  # The strongest test is that of one category.
            other = categories[tests.kind[at]]
        columns, p, q = positions[feature].tolist(), p_values[feature], q_values[feature]
        return Association(
            names[feature], columns, float(p), float(q), shape, float(size), other, outcome
        )

    found = list(map(describe, order))
    count = int((q_values <= fdr).sum())
    for place, leader in _near_copies(lines(leading[order[:count]]), _NEAR_COPY):
        found[place] = replace(found[place], copy_of=found[leader].name)
    return found


def benjamini_hochberg(p_values: Array) -> Array:
    """Return q-values: keeping those up to q expects at most that share of false ones."""
    order, found = np.argsort(-p_values), np.empty(len(p_values))
    scaled = p_values[order] * len(order) / np.arange(len(order), 0, -1)
    found[order] = np.minimum.accumulate(scaled)
    return found


def _alone(
    values: NDArray[Any], columns: Index, categorical: NDArray[np.bool_], test: ScoreTest, seed: int
) -> Iterator[_Tests]:
    """Test some columns for a trend, a curve and waves, or by category, and for telling gaps."""

    def tested(terms: Array, places: Any, kind: Any, weight: Any) -> _Tests:
        kinds, weights, _ = np.broadcast_arrays(kind, weight, places)
        return _Tests(columns[places], kinds, weights, *test.of_terms(terms))

    gaps, numbers = np.isnan(values), np.flatnonzero(~categorical)
    if len(gappy := np.flatnonzero(gaps.any(axis=0))):
        yield tested(gaps[:, gappy].astype(np.float64), gappy, _GAP, _GAPS)
    if len(numbers):
        scores, known = normal_scores(values[:, numbers]), ~gaps[:, numbers]
        yield tested(trend := test.centred(scores, known), numbers, _NUMBER, _TREND)
        # Two values make no curve, and what is left of one is rounding.
        ends = (scores == scores.min(axis=0)) | (scores == scores.max(axis=0))
        if len(curved := np.flatnonzero((known & ~ends).any(axis=0))):
            scores, known, trend = scores[:, curved], known[:, curved], trend[:, curved]
            cosine = np.cos(np.pi * special.ndtr(scores).astype(np.float32)).astype(np.float64)
            twice = 2 * cosine**2 - 1
            for term, kind, weight in (
                (abs(scores), _CURVED, _CURVE),
                (cosine * (2 * twice - 1), _WAVY, _WAVE),
                (2 * twice**2 - 1, _WAVY, _WAVE),
            ):
                term = test.centred(term, known)
                term -= trend * ((term * trend).sum(axis=0) / (trend**2).sum(axis=0))
                yield tested(term, numbers[curved], kind, weight)
    for place in np.flatnonzero(categorical):
        levels, counts = np.unique(values[~gaps[:, place], place], return_counts=True)
        levels = levels[np.argsort(-counts, kind="stable")[: _BLOCK_VALUES * 20 // len(values)]]
        levels = levels[1:] if len(levels) == 2 else levels  # The other level says the same.
        marks = test.centred(values[:, [place]] == levels, ~gaps[:, [place]])
        places = np.full(len(levels), place)
        yield tested(marks, places, levels.astype(np.intp), _LEVELS / max(len(levels), 1))
        if len(levels) > 2:
            p_value = test.of_categories(values[:, place], seed)
            one = columns[place], _EVERY_LEVEL, _ALL_LEVELS, p_value, 0, 0.0
            yield _Tests(*(np.array([each]) for each in one))


def _with_partners(
    lines: Callable[[Index], Array],
    blocks: list[Index],
    owner: Index,
    alone: Array,
    test: ScoreTest,
) -> tuple[Array, Index]:
    """Return each column's p-value for an interaction, and its best two partners, or one twice.

    Three families of products share that p-value: those of any two columns, those with a strong
    column, and those with two that are clearly related. ``alone`` has the p-values with no partner.
    """
    found, partners = np.ones((3, len(owner))), np.zeros((3, len(owner), 2), np.intp)

    def run(family: int, columns: Index, terms: Array, pairs: Index, products: Array) -> None:
        barred = (owner[columns, None, None] == owner[pairs]).any(axis=2)
        found[family, columns], best = test.of_products(terms, products, barred)
        partners[family, columns] = pairs[best]

    most = int(np.clip(np.sqrt(_PAIR_PRODUCTS / len(test)), _STRONG_PARTNERS, _MOST_PAIRED))
    terms = lines(paired := np.argsort(alone, kind="stable")[:most])
    run(0, paired, terms, np.c_[paired, paired], terms)
    # A pair that is only the luckiest must not make its members each other's strong partners.
    p_values = np.minimum(alone, np.where(found[0] * len(owner) < _CLEAR, found[0], 1))
    strong = np.argsort(p_values, kind="stable")[: 5 * _STRONG_PARTNERS]
    alike = [place for place, _ in _near_copies(lines(strong), _ALIKE_PARTNERS)]
    of_strong = lines(strong := np.delete(strong, alike)[:_STRONG_PARTNERS])
    first, second = np.triu_indices(int((p_values[strong] * len(owner) < _CLEAR).sum()))
    of_two = of_strong[:, first] * of_strong[:, second]
    for block in blocks:
        run(1, block, terms := lines(block), np.c_[strong, strong], of_strong)
        if len(first):
            run(2, block, terms, np.c_[strong[first], strong[second]], of_two)
    best = found.argmin(axis=0), np.arange(len(owner))
    return (len(found) * found[best]).clip(max=1), partners[best]


def _simes(p_values: Array, weights: Array, groups: Index) -> Array:
    """Combine each group's p-values by Simes's rule with weights. Groups are numbered from 0."""
    order = np.lexsort([p_values, groups])
    totals, ordered = np.bincount(groups, weights), groups[order]
    so_far = np.cumsum(weights[order]) - (np.cumsum(totals) - totals)[ordered]
    found = np.ones(len(totals))
    np.minimum.at(found, ordered, p_values[order] * totals[ordered] / so_far)
    return found


def _strongest(p_values: Array, groups: Index) -> Index:
    """Find the least p-value of each group."""
    order = np.lexsort([p_values, groups])
    return order[np.searchsorted(groups[order], np.arange(groups.max() + 1))]


def _shape(kind: int, correlation: float) -> Shape:
    if kind == _NUMBER:
        return "rises" if correlation > 0 else "falls"
    if kind == _CURVED:
        return "valley" if correlation > 0 else "peak"
    return "waves" if kind == _WAVY else "gaps" if kind == _GAP else "categories"


def _near_copies(lines: Array, least: float) -> Iterator[tuple[int, int]]:
    """Pair each column that nearly copies an earlier one, which is no copy itself, with that."""
    lines = lines - lines.mean(axis=0)
    lines = (lines * inverse_deviation((lines**2).sum(axis=0))).T.astype(np.float32)
    is_leader = np.ones(len(lines), dtype=bool)
    for start in range(0, len(lines), 256):
        alike = abs(lines[start : start + 256] @ lines[: start + 256].T) >= least
        for place, row in enumerate(alike, start):
            if len(earlier := np.flatnonzero(row[:place] & is_leader[:place])):
                is_leader[place] = False
                yield place, int(earlier[0])
