"""``RelevanceSelector``: every feature that is related to a target, with few false ones."""

from dataclasses import KW_ONLY, dataclass, fields
from typing import Any, Literal, Self, cast

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils import Tags

from suffice.data.labels import are_strings, public_name
from suffice.data.schema import Schema
from suffice.data.selector_mixin import KeepsColumns
from suffice.data.splits import draw_seed
from suffice.labelled.dataset import Dataset
from suffice.labelled.rows import Examples, with_plain_target
from suffice.labelled.settings import TableSettings
from suffice.supervised.association import associations
from suffice.support.arguments import Groups, Keys, Label, Missing, Seed, check_number


@dataclass(eq=False, repr=False)
class RelevanceSelector(KeepsColumns, BaseEstimator):
    """Find every feature that is related to the target, with a bound on the share of false ones.

    Each feature is tested for a trend, a curve, differences between its categories or at its gaps,
    and an interaction with another feature. A related feature need not be needed for prediction,
    and need not be a cause. Finding none is an answer.

    Parameters
    ----------
    fdr : float, default=0.1
        The false discovery rate: the most that the expected share of unrelated features among
        those selected may be.
    feature_groups : {name: columns} or list of lists, optional
        Columns that are tested, and selected, as one.
    task, positive, ignore, keep, categorical, missing
        See ``SupervisedSelector``.
    random_state : int, default=0
        Seeds the order in which the rows of a column's categories are compared.

    Attributes
    ----------
    selected_ : ndarray of int
        The positions of the selected columns, ascending. It may be empty.
    order_, features_ : ndarray of int, list
        Those columns, and the names of their features, from the strongest.
    q_values_, p_values_ : ndarray of shape (n_columns,)
        A column is selected if its q-value is at most ``fdr``. One that was set aside has 1.
    associations_ : list of Association
        For every feature, from the strongest: its ``name``, its ``q_value``, the ``shape`` and
        ``correlation`` of its effect, and the stronger feature that it is a near ``copy_of``.
    schema_
        The kind that was found for each column.

    Notes
    -----
    **The tests.** Each test is of a sum, over the rows, of a term of the feature times a score of
    the target. That score is a number's normal score, a mark for each class, or a log-rank score.
    The terms of each kind of feature are:

    - A number: its normal score, which gets most of the weight; the size of that score, for a
      curve; and two waves.
    - A category: a mark for each level; and, to pool many small effects, the mean score of the
      level's earlier rows in a random order.
    - With gaps: a mark for the gaps.
    - With a partner: its product with each of up to 1,500 other columns, with the ten strongest,
      and with any two of those that are clearly related.

    Simes's rule joins a feature's tests into one p-value, in which products have a fifth of the
    weight. A sum's variance is what a shuffled target would give, plus what the rows of one
    subject, or neighbours in time, add to it. A skewed sum is read from a gamma law where that has
    the heavier tail.

    Examples
    --------
    >>> import numpy as np
    >>> X = np.random.default_rng(0).normal(size=(300, 20))
    >>> y = X[:, 0] + X[:, 1] ** 2 + 2 * X[:, 2] * X[:, 3]
    >>> RelevanceSelector(fdr=0.01).fit(X, y).selected_
    array([0, 1, 2, 3])
    """

    fdr: float = 0.1
    _: KW_ONLY
    task: Literal["auto", "classification", "regression", "survival"] = "auto"
    positive: Label | None = None
    feature_groups: Groups | None = None
    ignore: Keys = None
    keep: Keys = None
    categorical: Keys = None
    missing: Missing = None
    random_state: Seed = 0

    def fit(
        self, X: Any, y: Any, *, sample_weight: Any = None, groups: Any = None, time: Any = None
    ) -> Self:
        """Test the columns of an array, a frame, a sparse matrix or AnnData.

        y has classes, numbers, (event, time), or several targets. ``groups`` and ``time`` give each
        row's subject and time, so that related rows do not count as separate evidence. By default
        they are looked for among the columns of X, and False turns that off.
        """
        check_number("fdr", self.fdr, below=1, like=0.1)
        reading = {each.name: getattr(self, each.name) for each in fields(self)[1:]}
        given = with_plain_target(Examples(X, y, groups, sample_weight, time))
        data = Dataset.of(given, TableSettings(**reading))
        self.associations_ = associations(data, draw_seed(self.random_state), self.fdr)
        self.schema_, self.target_ = cast(Schema, data.table_schema), data.target
        self.n_features_in_, self.n_samples_ = len(self.schema_.columns), len(data.rows)
        self.p_values_, self.q_values_ = np.ones((2, self.n_features_in_))
        for each in self.associations_:
            self.p_values_[each.columns], self.q_values_[each.columns] = each.p_value, each.q_value
        found = [each for each in self.associations_ if each.q_value <= self.fdr]
        self.features_ = [public_name(each.name) for each in found]
        self.order_ = np.array([j for each in found for j in each.columns], np.intp)
        self.selected_ = np.sort(self.order_)
        self.__dict__.pop("feature_names_in_", None)
        if self.schema_.named and are_strings(self.schema_.names):
            self.feature_names_in_ = np.array(self.schema_.names, dtype=object)
        return self

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = tags.input_tags.sparse = True
        tags.target_tags.required = tags.target_tags.multi_output = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags
