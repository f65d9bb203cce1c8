"""scikit-learn's surface of a selector, which keeps the caller's container and labels."""

from typing import Any

import numpy as np
from sklearn import get_config
from sklearn.feature_selection import SelectorMixin
from sklearn.utils.validation import check_is_fitted

from suffice.data.containers import (
    as_array,
    first_chunk,
    in_memory,
    is_annotated,
    is_dask,
    is_frame,
    partitions,
    take_columns,
)
from suffice.data.labels import are_strings, label_of
from suffice.data.matching import check_same_columns
from suffice.data.schema import Schema
from suffice.data.table import Table
from suffice.support.arrays import Index
from suffice.support.errors import InputError, listing


class KeepsColumns(SelectorMixin):
    """An estimator whose ``transform`` keeps the columns ``selected_`` of its ``schema_``."""

    schema_: Schema
    selected_: Index
    order_: Index
    n_features_in_: int

    def transform(self, X: Any) -> Any:
        """Cut X down to the chosen columns, keeping its type and its values."""
        check_is_fitted(self)
        if is_annotated(X):
            names = [self.schema_.names[j] for j in self.selected_]
            if self.schema_.named and (absent := sorted(set(names) - set(X.var_names))):
                raise InputError(f"var_names lacks chosen genes: {listing(absent)}. Is it in .raw?")
            return X[:, names if self.schema_.named else self.selected_]
        if is_dask(X):
            check_same_columns(self, first_chunk([(part,) for part, _ in partitions(X)])[0])
        else:
            X = X if is_frame(X := in_memory(X)) else as_array(X, sparse=True)
            check_same_columns(self, X)
            if is_frame(X) and not self.schema_.named and are_strings(Table(X).names):
                X = np.asarray(X)  # Its names are not the ones that get_feature_names_out gives.
        return take_columns(X, self.selected_)

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """Return the labels of the chosen columns, of any type unless the output is Polars."""
        names = super().get_feature_names_out(input_features)
        if input_features is None and self.schema_.named:
            output = vars(self).get("_sklearn_output_config", {}).get("transform")
            label = str if (output or get_config()["transform_output"]) == "polars" else label_of
            names = np.fromiter((label(self.schema_.names[j]) for j in self.selected_), object)
        return names

    def _get_support_mask(self) -> np.ndarray:
        check_is_fitted(self)
        return np.isin(np.arange(self.n_features_in_), self.selected_)
