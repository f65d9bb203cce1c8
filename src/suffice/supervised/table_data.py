"""From the caller's table, target and constraints to the arrays that the search takes."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from suffice.data.containers import in_memory
from suffice.data.features import Features
from suffice.data.row_keys import RowKeys
from suffice.data.schema import Schema
from suffice.data.target import Target
from suffice.supervised.labelled import Examples, LabelledData, RowArrays, usable_rows
from suffice.supervised.scores import check_threshold
from suffice.supervised.search.problem import LabelledRows, Limits
from suffice.supervised.target_leakage import without_restatements
from suffice.supervised.task import with_settled_task
from suffice.support.arrays import Array
from suffice.support.checks import check_count, check_number
from suffice.support.errors import InputError, listing


@dataclass(frozen=True)
class TableRows(RowArrays):
    """The usable columns in their own units. The ``labels`` of a regression are its ``codes``."""

    values: NDArray[np.floating]
    labels: Array
    codes: Array
    weights: Array


@dataclass(frozen=True)
class TableData(LabelledData[TableRows]):
    """The rows of a table that have a target."""

    schema: Schema
    features: Features

    @classmethod
    def of(
        cls, given: Examples, params: dict[str, Any], like: "TableData | None" = None
    ) -> "TableData":
        """Read rows by a selector's ``params``, or test rows in the same way as ``like``."""
        given = given._replace(X=in_memory(given.X), y=in_memory(given.y))
        read = partial(cls._read, given, params, like)
        if like is not None:
            return read(like.keys.of_new_rows(given.X, given.groups))
        wanted = [params[name] for name in ("keep", "categorical", "include", "feature_groups")]
        keys = RowKeys.find(given.X, given.groups, given.time, wanted)
        return without_restatements(read, keys, [params["keep"], params["include"]])

    @classmethod
    def _read(
        cls, given: Examples, params: dict[str, Any], like: "TableData | None", keys: RowKeys
    ) -> "TableData":
        X, y, positive = given.X, given.y, params["positive"]
        if like is None:
            reading = {name: params[name] for name in ("ignore", "keep", "categorical", "missing")}
            schema = keys.schema(X, reading)
            features = Features.of(schema.names, schema.usable, params["feature_groups"])
            target = Target.infer(y, params["task"], positive)
        else:
            schema, features, target = like.schema, like.features, like.target
        values, threshold = schema.codes(X, schema.usable), params["decision_threshold"]
        if like is None and (params["task"], positive, threshold) == ("auto", None, None):
            target = with_settled_task(target, y, values, schema, keys)
        check_threshold(threshold, target)
        if threshold is not None and positive is None:
            target.check_positive("threshold")
        codes = target.encode_to_score(y)
        kept, weights, dependence = usable_rows(
            values, codes, target, keys, given.sample_weight, schema, like is None
        )
        n_given = len(codes)
        if len(kept) < n_given:
            values, codes = values[kept], codes[kept]
        classes = np.arange(len(target.classes))
        labels = (codes[:, None] == classes).astype(np.float64) if len(classes) else codes
        rows = TableRows(values, labels, codes, weights)
        return cls(target, rows, kept, n_given, keys, dependence, schema, features)

    @property
    def table_schema(self) -> Schema:
        return self.schema

    @property
    def arrays(self) -> LabelledRows:
        """The rows as the search takes them."""
        usable, rows = self.schema.usable, self.rows
        categorical = np.array([self.schema.columns[j].kind == "categorical" for j in usable])
        owner = self.features.owner[usable]
        return LabelledRows(
            rows.values, owner, categorical, rows.labels, rows.weights, self.dependence
        )


def read_limits(data: TableData, params: dict[str, Any]) -> Limits:
    """Resolve a selector's constraints. Included features count toward ``k`` and ``max_cost``."""
    features, include, exclude = data.features, params["include"], params["exclude"]
    if not data.schema.named:
        include, exclude = map(features.from_sklearn_names, (include, exclude))
    included, excluded = features.marked(include, exclude)
    costs, free = features.costs(params["costs"]), ~included & ~excluded
    names = listing(np.array(features.names, dtype=object)[included])
    if excluded.all():
        raise InputError("No column is left to choose after exclude.")
    size, budget = params["k"], params["max_cost"]
    if size is not None:
        if check_count("k", size) > (available := int((~excluded).sum())):
            raise InputError(  # scikit-learn's checks look for "1 feature(s)".
                f"k={size} is more than the {available:,} feature(s) to choose from. Give at most "
                f"{available:,}."
            )
        if size < included.sum():
            raise InputError(f"include names more than k={size} features: {names}. Raise k.")
        size = int(size - included.sum())
    if budget is not None:
        most, spent = check_number("max_cost", budget, zero=True), costs[included].sum()
        if spent > most * (1 + 1e-9):
            raise InputError(f"{names} alone cost {spent:g}, above max_cost={most:g}. Raise it.")
        if not included.any() and costs[free].min() > most:
            raise InputError(
                f"max_cost={most:g} buys nothing: the cheapest feature costs "
                f"{costs[free].min():g}. Raise max_cost."
            )
        budget = max(most - spent, 0.0)
    return Limits(costs, included, free, size, budget)
