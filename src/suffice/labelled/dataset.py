"""From the caller's examples to encoded rows that can be split and trained on."""

import shlex
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any, Literal, cast

import numpy as np
from numpy.typing import NDArray

from suffice.data.column import SetAside
from suffice.data.containers import take_rows
from suffice.data.copies import find_near_copies
from suffice.data.new_rows.model_input import ModelInput
from suffice.data.row_keys import RowKeys, named_in
from suffice.data.schema import Schema
from suffice.data.splits import Dependence, Split
from suffice.labelled.by import read_subgroups
from suffice.labelled.donors import Background
from suffice.labelled.follow_up import (
    follow_up_columns,
    is_followed_unevenly,
    looks_like_duration,
    looks_like_flag,
)
from suffice.labelled.rows import Examples, Rows, strata_of
from suffice.labelled.scores import check_threshold
from suffice.labelled.settings import TableSettings
from suffice.labelled.several_targets import SeveralTargets
from suffice.labelled.spaces.space import Space
from suffice.labelled.spaces.table import ColumnSpace, RawTableSpace, TableSpace
from suffice.labelled.target import Outcome, Target
from suffice.labelled.target_leakage import find_restatements, warn_of_restatements
from suffice.labelled.task import standardised_terms, with_settled_task
from suffice.labelled.user_model import read_target
from suffice.support.arguments import check_weights
from suffice.support.arrays import Array, Index
from suffice.support.errors import InputError, counted, listing, notify, silenced

_LEAST_ROWS = 10
_OF_THE_START = ("status", "stat", "duration", "time", "os")
_ABOUT_ONE_CLASS = ("sensitivity", "decision_threshold")


@dataclass(frozen=True)
class Dataset:
    """The rows that have a target, as every estimator of one takes them.

    Attributes
    ----------
    given : the caller's examples, without any test rows.
    kept : the position of each of the ``rows`` among the ``n_given`` of the caller.
    keys : the subject and the time of each of the caller's rows.
    dependence : which of the ``rows`` belong together.
    target_source : "labels", or "model" if the target is a model's outputs.
    cutoff : the chance from which the user's model decides, unless it takes the likeliest class.
    model_input, background : the kind of table that the user's model was given, and a sample of it.
    first_test_row, test : where any test rows follow the caller's others, and those rows.
    subgroups : the names of those of ``bound_by``, and the subgroup of each of the caller's rows.
    """

    given: Examples
    space: Space
    outcome: Outcome
    settings: TableSettings
    rows: Rows
    kept: Index
    n_given: int
    keys: RowKeys
    dependence: Dependence
    target_source: Literal["labels", "model"] = "labels"
    cutoff: float | None = None
    model_input: ModelInput | None = None
    background: Background | None = None
    first_test_row: int = 0
    test: Examples | None = None
    subgroups: tuple[Sequence[str], Index] | None = None

    @classmethod
    def of(cls, given: Examples, settings: TableSettings, model_outputs: bool = False) -> "Dataset":
        """Encode examples to learn from. ``model_outputs`` says that y holds a model's outputs.

        Columns that restate the target are set aside, unless the settings ask for them.
        """
        given = given.in_memory()
        keys = RowKeys.find(given.X, given.groups, given.time, _wanted(settings, None))
        data = cls._read(given, settings, model_outputs, keys)
        # A model's outputs may well follow from one column.
        if (schema := data.table_schema) is None or settings._explained_model is not None:
            return data
        asked = named_in([settings.keep, getattr(settings, "include", None)], schema.names)
        later = [name for name in data._known_later(asked) if name not in asked]
        copies = [name for name in data.restatements() if name not in {*asked, *later}]
        if not schema.labelled or len(copies + later) in (0, len(schema.usable)):
            warn_of_restatements(copies)
            return data
        aside = dict.fromkeys(copies, SetAside.RESTATES_TARGET)
        aside |= {**keys.aside, **dict.fromkeys(later, SetAside.FOLLOW_UP)}
        with silenced():
            again = cls._read(given, settings, model_outputs, replace(keys, aside=aside))
        if settings.task == "auto" and looks_like_flag(data.target):
            data._check_followed_evenly(later, again)
        if copies:
            notify(
                f"Set aside {listing(copies)}: a copy of the target, or filled in after it. If it "
                "is known beforehand, pass --keep (keep=)."
            )
        if later:
            notify(
                f"Set aside {listing(later)}: known only at the end of the follow-up. "
                + "For the time to the event, pass --target TIME --event NAME. "
                * looks_like_flag(data.target)
                + "If it is known beforehand, pass --keep (keep=)."
            )
        if again.target.task != data.target.task:
            notify(f"Without {listing(copies + later)}, the task is {again.target.task}.")
        return again

    def _check_followed_evenly(self, durations: list[str], rest: "Dataset") -> None:
        """Refuse an event as a class if features of the ``rest`` tell how long a row was watched.

        Rows that are watched for longer have more events, so such features would seem to matter.
        """
        schema, event = cast(Schema, self.table_schema), self.target.column.name
        _, own, other = np.intersect1d(self.kept, rest.kept, return_indices=True)
        for name in durations:
            terms = standardised_terms(rest.rows.values[other], cast(Schema, rest.table_schema))
            place = [schema.names[j] for j in schema.usable].index(name)
            times = self.rows.values[own, place]
            if is_followed_unevenly(self.target, self.rows.codes[own], times, terms):
                raise InputError(
                    f"By {name!r}, some kinds of rows were followed for longer than others, and "
                    f"would seem to have {event!r} more often. Pass --target {shlex.quote(name)} "
                    f"--event {shlex.quote(event)} (y = (event, time)). If {event!r} is a plain "
                    "class, pass --task classification (task=)."
                )

    def _known_later(self, asked: set[str]) -> list[str]:
        """Name the features that say how a follow-up ended, or refuse to ignore its censoring."""
        target, schema = self.target, cast(Schema, self.table_schema)
        is_censored = len(target.names) > len(target.each)
        is_duration, is_flag = looks_like_duration(target), looks_like_flag(target)
        if not ((is_censored or is_duration or is_flag) and _is_dense(self.rows.values)):
            return []
        flags, durations = follow_up_columns(self.rows.values, schema)
        if is_censored:  # A status or a duration may also describe the start.
            return [name for name in flags + durations if name.lower() not in _OF_THE_START]
        if is_flag:
            return durations
        if self.settings.task == "auto" and (flags := [n for n in flags if n not in asked]):
            raise InputError(
                f"{target.column.name!r} looks like the time to an event, which is cut short where "
                f"{flags[0]!r} says that none was seen. Pass --event {shlex.quote(flags[0])} "
                "(y = (event, time)). If it is a plain number, pass --task regression (task=)."
            )
        return []

    @classmethod
    def as_given(
        cls,
        given: Examples,
        settings: TableSettings,
        space: Space | None,
        model_outputs: bool = False,
        target: Target | None = None,
    ) -> "Dataset":
        """Like ``of``, but for a choice that exists already, with any ``space`` and ``target``."""
        given = given.in_memory()
        keys = RowKeys.find(given.X, given.groups, given.time, _wanted(settings, space))
        outcome = None
        if target is not None:
            outcome = Outcome.fit(target, (codes := target.encode(given.y))[_have_target(codes)])
        return cls._read(given, settings, model_outputs, keys, space, outcome)

    def read_test(self, test: Examples) -> "Dataset":
        """Encode test rows in the same way as these."""
        test, of_model = test.in_memory(), self.target_source == "model"
        try:
            keys = self.keys.of_new_rows(test.X, test.groups)
            return self._read(test, self.settings, of_model, keys, self.space, self.outcome)
        except InputError as error:
            raise InputError(f"In the test rows: {error}") from None

    @classmethod
    def _read(
        cls,
        given: Examples,
        settings: TableSettings,
        model_outputs: bool,
        keys: RowKeys,
        space: Space | None = None,
        outcome: Outcome | None = None,
    ) -> "Dataset":
        X, y, is_new, has_model = given.X, given.y, not space, settings._explained_model is not None
        space = space or settings._fit_space(X, keys)
        values, known = space.encode(X), outcome.target if outcome else None
        target, codes, chances, cutoff = read_target(X, y, settings, space, model_outputs, known)
        schema = space.schema if isinstance(space, ColumnSpace) else None
        needs = [name for name in _ABOUT_ONE_CLASS if getattr(settings, name, None) is not None]
        if not known and settings.positive is None:
            if needs and len(target.classes):
                target.check_positive(needs[0].removeprefix("decision_"))
            elif (
                schema
                and not needs
                and settings.task == "auto"
                and not has_model
                and _is_dense(values)
            ):
                settled = _settled(target, y, values, schema, keys)
                target, codes = settled, codes if settled is target else settled.encode(y)
        check_threshold(settings.decision_threshold, target)
        if len(codes) != values.shape[0]:
            raise InputError(f"X has {values.shape[0]:,} rows, but y has {len(codes):,}.")
        weights = target.weighted(y, check_weights(given.weights, len(codes)), values, schema)
        kept, weights, dependence = _usable_rows(
            values, codes, target, keys, weights, schema, outcome is None
        )
        if len(kept) < (n_given := len(codes)):
            values, codes = values[kept], codes[kept]
        outcome = outcome or Outcome.fit(target, codes)
        labels = outcome.labels(codes) if chances is None else chances[kept].astype(np.float32)
        rows = Rows(values, space.available(values), labels, codes, weights)
        source: Any = "model" if model_outputs or has_model else "labels"
        data = cls(
            given, space, outcome, settings, rows, kept, n_given, keys, dependence, source, cutoff
        )
        if is_new and (by := getattr(settings, "bound_by", None)) is not None:
            data = replace(data, subgroups=read_subgroups(by, settings, given))
        if has_model and schema and is_new:
            sample = None if outcome.is_regression else Background.of(X, kept, rows)
            return replace(data, model_input=ModelInput.of(X, schema), background=sample)
        return data

    @property
    def target(self) -> Target:
        """What is to be predicted."""
        return self.outcome.target

    @property
    def is_regression(self) -> bool:
        """Whether estimates are numbers, and not the probabilities of one set of classes."""
        return self.outcome.is_regression

    @property
    def threshold(self) -> float | None:
        """The cut-off that the user gave, or else that of their model."""
        return self.settings.decision_threshold or self.cutoff

    @property
    def subgroup(self) -> Index:
        """Each row's place among the ``subgroups``, or -1 if it has none."""
        index = np.r_[self.subgroups[1] if self.subgroups else np.arange(0), -1]
        return index[np.minimum(self.kept, len(index) - 1)]

    @property
    def table_schema(self) -> Schema | None:
        """The schema whose usable columns the rows hold, unless they are images or text."""
        return self.space.schema if isinstance(self.space, ColumnSpace) else None

    def restatements(self) -> list[str]:
        """Name the columns of a table that restate the target."""
        if (schema := self.table_schema) is None or not _is_dense(self.rows.values):
            return []
        found = [
            find_restatements(each.rows, schema, each.dependence, each.is_regression)
            for each in self.each_target()
        ]
        return list(dict.fromkeys(chain(*found)))

    def each_target(self) -> list["Dataset"]:
        """Make a data set for each single target, of the rows that have it."""
        if not isinstance(self.target, SeveralTargets):
            return [self]
        found = []
        for part, codes in zip(self.target.parts, self.rows.codes.T, strict=True):
            outcome = Outcome(part, np.array([]))
            rows = replace(self.rows, labels=outcome.labels(codes), codes=codes)
            single, known = replace(self, outcome=outcome, rows=rows), ~np.isnan(codes)
            found.append(single if known.all() else single.take(np.flatnonzero(known)))
        return found

    def for_networks(self) -> "Dataset":
        """Return the same rows with values that a network can read, if these are raw."""
        if not isinstance(self.space, RawTableSpace):
            return self
        space = TableSpace(**vars(self.space))
        rows = replace(self.rows, values=space.scaled(self.rows.values))
        return replace(self, space=space, rows=rows)

    def with_test(self, test: "Dataset") -> tuple["Dataset", Split]:
        """Append the test rows, except any copies of these rows, and return the split too."""
        self.keys.check_apart(test.keys)
        if np.ptp(self.rows.weights) > 0 == np.ptp(test.rows.weights):
            notify("The test rows have no weights, so each counts alike in the figures.")
        rows, count, schema = self.rows + test.rows, len(self.rows), self.table_schema
        copies = _copies(rows.values, rows.codes, schema)
        fresh = np.arange(len(test.rows))
        if copies is not None and (seen := np.isin(copies[count:], copies[:count])).any():
            if (~seen).sum() < _LEAST_ROWS:
                raise InputError("The test rows are copies of the training rows. Give new ones.")
            notify(f"Left out {counted(seen.sum(), 'test row')} that the training rows hold too.")
            fresh = fresh[~seen]
        kept = np.r_[self.kept, self.n_given + test.kept[fresh]]
        both = replace(
            self,
            rows=self.rows + test.rows[fresh],
            kept=kept,
            n_given=self.n_given + test.n_given,
            first_test_row=self.n_given,
            test=test.given,
            dependence=self.dependence.followed_by(test.dependence[fresh]),
        )
        if (by := getattr(self.settings, "bound_by", None)) is not None:
            both = replace(
                both, subgroups=read_subgroups(by, self.settings, self.given, test.given)
            )
        return both, both._scorable([(np.arange(count), np.arange(count, len(kept)))])[0]

    def inputs(self, rows: Index) -> Any:
        """Return these rows as the caller gave them. They are all test rows, or none is."""
        return take_rows(*self.source(rows))

    def source(self, rows: Index) -> tuple[Any, Index]:
        """Return the caller's X that holds these rows, and their positions in it."""
        positions = self.kept[rows]
        if self.test is not None and positions[0] >= self.first_test_row:
            return self.test.X, positions - self.first_test_row
        return self.given.X, positions

    def units(self, rows: Index) -> Index:
        """Label these rows by the units that an interval may take to be independent."""
        series = None if self.dependence.time is None else self.take(rows).series
        return self.dependence.interval_units(rows, series)

    @property
    def series(self) -> NDArray[Any]:
        """The target as a column for each class, or as one of ranks for each number."""
        codes = self.rows.codes
        if not self.is_regression:
            return codes[:, None] == np.unique(codes)
        outputs = np.nan_to_num(self.target.outputs(codes, self.rows.weights))
        return np.column_stack(
            [np.searchsorted(np.sort(each), each) for each in outputs.reshape(len(codes), -1).T]
        )

    def take(self, rows: Index) -> "Dataset":
        """Keep the rows at these positions."""
        dependence = self.dependence[rows]
        return replace(self, rows=self.rows[rows], kept=self.kept[rows], dependence=dependence)

    @property
    def strata(self) -> Index:
        """The class, or the band of the target, by which splits are stratified."""
        codes = (
            self.series[:, 0] if self.target.task in ("survival", "several") else self.rows.codes
        )
        return strata_of(codes, self.is_regression)

    def split(self, seed: int, within: Index | None = None) -> Split:
        """Split the rows, or those ``within``, into training and validation rows."""
        within = np.arange(len(self.rows)) if within is None else within
        share = np.clip(1000 / len(within), 0.05, 0.15)
        train, validation = self.dependence[within].holdout(share, seed, self.strata[within])
        return np.random.default_rng(seed).permutation(within[train]), within[validation]

    def evaluation_splits(
        self, seed: int, *, few_rows: int, n_folds: int, share: float
    ) -> list[Split]:
        """Choose the rows to score."""
        splits = self.dependence.evaluation_splits(
            seed, few_rows=few_rows, n_folds=n_folds, share=share, strata=self.strata
        )
        return self._scorable(splits)

    def _scorable(self, splits: list[Split]) -> list[Split]:
        codes = self.rows.codes[np.concatenate([scored for _, scored in splits])]
        if len(np.unique(codes if self.is_regression else codes[codes >= 0])) < 2:
            remedy = ", or split them another way"
            if self.keys.time is not None:
                remedy = ", or pass --no-time (time=False) if their order does not matter"
            raise InputError(
                "The held-out rows all have the same target, or classes that fitting did not see, "
                f"so they cannot be scored. Give more rows{remedy}."
            )
        return splits


def _wanted(settings: TableSettings, space: Space | None) -> list[Any]:
    """List the arguments that make columns features, even if they name the subject or the time."""
    if isinstance(space, ColumnSpace):
        return [space.schema.names[j] for j in space.schema.usable]
    include = getattr(settings, "include", None)
    return [settings.keep, settings.categorical, settings.feature_groups, include]


def _usable_rows(
    values: NDArray[Any],
    codes: Array,
    target: Target,
    keys: RowKeys,
    weights: Array,
    schema: Schema | None,
    training: bool,
) -> tuple[Index, Array, Dependence]:
    """Find the rows with a target and a weight, and check that they are enough.

    Returns their positions, their weights scaled to a mean of 1, and which belong together.
    """
    if dropped := (~_have_target(codes) & (weights > 0)).sum():
        notify(f"Dropped {dropped:,} rows that have no target.")
    kept = np.flatnonzero(_have_target(codes) & (weights > 0))
    if training and (weights == 0).any() and len(np.unique(codes[kept])) == 1:
        raise InputError("The rows that have a weight hold only one class, or one value.")
    if len(kept) < _LEAST_ROWS:
        raise InputError(
            f"There are too few rows to hold any out: n_samples = {len(kept)}, and at least "
            f"{_LEAST_ROWS} are needed."
        )
    dependence = keys.dependence(len(codes))[kept]
    if len(kept) < len(codes):
        values, codes, weights = values[kept], codes[kept], weights[kept]
    for part, column in zip(target.each, codes.reshape(len(codes), -1).T, strict=True):
        known = np.flatnonzero(~np.isnan(column))
        if training and len(known) < _LEAST_ROWS:
            raise InputError(
                f"Only {len(known):,} rows have the target {part.column.name!r}, and at least "
                f"{_LEAST_ROWS} are needed. Leave it out."
            )
        if training:
            _check_subjects(dependence[known].subjects, column[known])
            _warn_of_rare_classes(part, column[known])
    copies = _copies(values, codes, schema)
    return kept, weights / weights.mean(), dependence.with_copies(copies)


def _have_target(codes: Array) -> NDArray[np.bool_]:
    return np.asarray(~np.isnan(codes.reshape(len(codes), -1)).all(axis=1))


def _settled(target: Target, y: Any, values: Any, schema: Schema, keys: RowKeys) -> Target:
    """Settle whether the whole numbers of each plain target are amounts or classes."""
    if isinstance(target, SeveralTargets):
        parts = [with_settled_task(*pair, values, schema, keys) for pair in target.columns(y)]
        is_same = all(new is old for new, old in zip(parts, target.parts, strict=True))
        return target if is_same else SeveralTargets.of(parts)
    return with_settled_task(target, y, values, schema, keys) if type(target) is Target else target


def _check_subjects(subjects: Index | None, codes: NDArray[np.float64]) -> None:
    """Raise if each class is one subject, as happens if class weights are passed as groups."""
    if subjects is None or not 1 < (count := len(np.unique(subjects))) < _LEAST_ROWS:
        return
    if len(np.unique(codes)) == count == len(np.unique(np.c_[subjects, codes], axis=0)):
        raise InputError(
            "Each class is one subject, so a class that is held out could not be learned. Pass "
            "--no-split-by (groups=False). For row weights, pass --weight (sample_weight=)."
        )


def _warn_of_rare_classes(target: Target, codes: NDArray[np.float64]) -> None:
    if target.task == "classification":
        rare = np.bincount(codes.astype(int), minlength=len(target.classes)) < 5
        if rare.any():
            notify(
                f"These classes have fewer than 5 rows, too few to learn: "
                f"{listing(target.classes[rare])}."
            )


def _is_dense(values: Any) -> bool:
    return isinstance(values, np.ndarray)


def _copies(values: Any, codes: Array, schema: Schema | None) -> Index | None:
    if not _is_dense(values):  # Rows that are alike stay so in a few random directions.
        values = values @ np.random.default_rng(0).normal(size=(values.shape[1], 32))
    if codes.ndim > 1:  # Rows agree in this number if they agree in all their targets.
        codes = np.unique(np.nan_to_num(codes), axis=0, return_inverse=True)[1].astype(np.float64)
    return find_near_copies(values, codes, schema.usable_dates if schema else ())
