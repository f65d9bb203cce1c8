"""The suite's tables, and what a user would try on them instead of suffice."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import lightgbm
import numpy as np
import pandas as pd
from sklearn import ensemble
from sklearn import tree as trees
from sklearn.feature_selection import f_classif, f_regression
from sklearn.model_selection import train_test_split

import suffice


@dataclass
class Task:
    """A table's training and test rows, and how many features a row may use.

    ``listed`` has the rivals' scores on the test rows that come with the data.
    """

    name: str
    kind: str
    budget: int
    X: pd.DataFrame
    X_test: pd.DataFrame
    y: pd.Series
    y_test: pd.Series
    listed: dict[str, float]

    @property
    def classifies(self) -> bool:
        """Whether the score is accuracy, and not R²."""
        return self.kind == "classification"

    @cached_property
    def codes(self) -> tuple[np.ndarray, np.ndarray]:
        """The training and test rows as numbers, with categories as codes."""
        both = pd.concat([self.X, self.X_test])
        for name in both.select_dtypes(exclude="number"):
            both[name] = both[name].astype("category").cat.codes.replace(-1, np.nan)
        values = both.to_numpy(float)
        return values[: len(self.X)], values[len(self.X) :]

    @cached_property
    def split(self) -> list[np.ndarray]:
        """The training rows that the rivals fit on, and the fifth that they validate on."""
        fit, held = train_test_split(np.arange(len(self.y)), test_size=0.2, random_state=0)
        # LightGBM refuses a validation row whose class it has not met.
        unseen = ~self.y.iloc[held].isin(self.y.iloc[fit]).to_numpy() & self.classifies
        return [np.r_[fit, held[unseen]], held[~unseen]]


def read_tasks(folder: Path, names: Sequence[str] | None, validation: bool) -> list[Task]:
    """Read the tables. With ``validation``, a quarter of the training rows are the test rows."""
    tasks = []
    for line in pd.read_csv(folder / "rivals.csv").itertuples():
        if names and line.table not in names:
            continue
        train, test = (
            pd.read_parquet(folder / f"{line.table}.{part}.parquet") for part in ("train", "test")
        )
        if validation:
            train, test = train_test_split(train, test_size=0.25, random_state=1)
        kind = "regression" if line.metric == "r2" else "classification"
        name = line.table + " (validation)" * validation
        targets = [part.iloc[:, -1] for part in (train, test)]
        if kind == "classification":
            classes = pd.Index(np.unique(targets[0]))
            targets = [pd.Series(classes.get_indexer(y), y.index) for y in targets]
        sides = train.iloc[:, :-1], test.iloc[:, :-1], *targets
        tasks.append(Task(name, kind, line.budget, *sides, {} if validation else line._asdict()))
    return tasks


def boosted(task: Task, columns: Any = slice(None)) -> Any:
    """Fit LightGBM on some columns, stopping early."""
    kind = lightgbm.LGBMClassifier if task.classifies else lightgbm.LGBMRegressor
    model = kind(
        n_estimators=600,
        learning_rate=0.08,
        min_child_samples=10,
        reg_lambda=1,
        colsample_bytree=0.8,
        random_state=0,
        verbose=-1,
    )
    X, y, (fit, held) = task.codes[0][:, columns], task.y.to_numpy(), task.split
    stop = lightgbm.early_stopping(30, verbose=False)
    return model.fit(X[fit], y[fit], eval_X=X[held], eval_y=y[held], callbacks=[stop])


def score_columns(task: Task, columns: Any) -> dict[str, float]:
    """Score boosting on these columns, on the test rows."""
    return {"score": boosted(task, columns).score(task.codes[1][:, columns], task.y_test)}


def boosting_all(task: Task) -> dict[str, float]:
    """Every column."""
    return score_columns(task, slice(None))


def top_gain(task: Task) -> dict[str, float]:
    """The columns with LightGBM's highest gain."""
    gains = boosted(task).booster_.feature_importance("gain")
    return score_columns(task, np.argsort(-gains)[: task.budget])


def forest_importance(task: Task) -> dict[str, float]:
    """The columns that a random forest finds most important."""
    kind = ensemble.RandomForestClassifier if task.classifies else ensemble.RandomForestRegressor
    importances = kind(100, random_state=0).fit(task.codes[0], task.y).feature_importances_
    return score_columns(task, np.argsort(-importances)[: task.budget])


def mrmr(task: Task) -> dict[str, float]:
    """Columns added by their F statistic over their mean correlation with those before."""
    X = pd.DataFrame(task.codes[0])
    X = X.fillna(X.mean()).fillna(0)
    with warnings.catch_warnings(action="ignore"):  # Constant columns have no statistic.
        statistics = (f_classif if task.classifies else f_regression)(X, task.y)[0]
    relevance = np.nan_to_num(statistics, posinf=1e12)
    correlations, chosen = X.corr().abs().fillna(1).clip(0.001).to_numpy(), [relevance.argmax()]
    while len(chosen) < task.budget:
        merits = relevance / correlations[chosen].mean(axis=0)
        merits[chosen] = -1
        chosen.append(merits.argmax())
    return score_columns(task, chosen)


def linear_selection(task: Task) -> dict[str, float]:
    """The columns from which a linear map best rebuilds the target."""
    y = task.y.astype("category") if task.classifies else task.y
    panel = suffice.ColumnSelector(task.budget, rebuild="y").fit(task.X, y)
    return score_columns(task, panel.selected_)


def forward_selection(task: Task) -> dict[str, float]:
    """Columns added one at a time, by the validation error of 12 extremely randomised trees."""
    kind = ensemble.ExtraTreesClassifier if task.classifies else ensemble.ExtraTreesRegressor
    X, y, (fit, held) = task.codes[0], task.y.to_numpy(), task.split

    def score(columns: list[int]) -> float:
        forest = kind(12, min_samples_leaf=3, random_state=0).fit(X[fit][:, columns], y[fit])
        return forest.score(X[held][:, columns], y[held])

    chosen: list[int] = []
    while len(chosen) < task.budget:
        chosen = max(([*chosen, j] for j in range(X.shape[1]) if j not in chosen), key=score)
    return score_columns(task, chosen)


def tree(task: Task) -> dict[str, float]:
    """The CART that validates best, among those whose paths use at most 1.05 k columns."""
    kind = trees.DecisionTreeClassifier if task.classifies else trees.DecisionTreeRegressor
    X, y, (fit, held) = task.codes[0], task.y.to_numpy(), task.split

    def columns_a_row(model: Any, rows: np.ndarray) -> float:
        tests = model.tree_.feature[:, None] == np.arange(X.shape[1])
        return float(((model.decision_path(rows) @ tests.astype(int)) > 0).sum(axis=1).mean())

    sizes = [{"max_depth": depth} for depth in range(1, 21)]
    sizes += [
        {"max_leaf_nodes": leaves} for leaves in np.unique(np.geomspace(4, 1024, 17).astype(int))
    ]
    fitted = (
        kind(min_samples_leaf=least, random_state=0, **size).fit(X[fit], y[fit])
        for size in sizes
        for least in (1, 5)
    )
    affordable = (model for model in fitted if columns_a_row(model, X[fit]) <= 1.05 * task.budget)
    best = max(affordable, key=lambda model: model.score(X[held], y[held]))
    return {"score": best.score(task.codes[1], task.y_test)}
