"""How often a random subgroup is called worse, and how often a planted gap is found."""

import warnings
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor

import suffice
from benchmarks import adult
from benchmarks.common import parser, print_table
from suffice.data.column import Column
from suffice.labelled.by import ByColumn
from suffice.labelled.subgroups import HeldOutPredictions, find_shortfalls
from suffice.labelled.target import Target

TRAIN = 8000
# The shares of each column's subgroups: two sexes, five bands, and some that are rare.
SHARES = ([0.33, 0.67], [0.2] * 5, [0.85, 0.1, 0.03, 0.01, 0.01])


def predictions(X: Any, y: Any, few: list[int], subjects: Any) -> HeldOutPredictions:
    """Predict the rows after the first ``TRAIN`` by boosting on a few columns, and on all."""
    target = Target.infer(y)
    codes, classify = target.encode(y), target.task == "classification"
    kind = HistGradientBoostingClassifier if classify else HistGradientBoostingRegressor
    own, full = (
        kind(random_state=0).fit(values[:TRAIN], codes[:TRAIN]).predict(values[TRAIN:])
        for values in (X[:, few], X)
    )
    rows, decided = np.arange(len(own)), (own, full) if classify else (None, None)
    return HeldOutPredictions(
        target, rows, codes[TRAIN:], np.ones(len(rows)), subjects[TRAIN:], own, *decided
    )


def tables(folder: Path) -> dict[str, HeldOutPredictions]:
    """Return predictions for Adult and for California, whose subjects are squares of 0.1°."""
    X, y = adult.load(folder)
    X = X.apply(lambda c: c if c.dtype.kind in "if" else c.factorize()[0]).to_numpy(float)
    houses = suffice.read_table(folder / "tables" / "california_housing.csv")[:, :-1].to_numpy()
    houses = np.random.default_rng(0).permutation(houses)
    squares = np.unique(houses[:, :2] // 0.1, axis=0, return_inverse=True)[1]
    values, prices = houses[:, :-1], houses[:, -1]
    return {
        "Adult": predictions(X, y, [0, 4, 7, 10], np.arange(len(X))),
        "California, dear or not": predictions(values, prices > 200_000, [2, 7], squares),
        "California, price": predictions(values, prices, [2, 7], squares),
    }


def trial(
    held: HeldOutPredictions, size: int, how: str, rng: np.random.Generator, planted: bool
) -> bool:
    """Draw rows and subgroups, and say whether one is called worse, or the planted one is."""
    rows = rng.choice(len(held.codes), size, replace=False)
    arrays = {k: v[rows] for k, v in vars(held).items() if isinstance(v, np.ndarray)}
    if how != "subjects":
        arrays["units"] = np.arange(size)
    if how == "weights":
        arrays["weights"] = rng.lognormal(size=size)
    units, by = arrays["units"], []
    for j, shares in enumerate(SHARES):
        column = Column(str(j), "categorical", tuple(range(len(shares))))
        by.append(ByColumn(column, rng.choice(len(shares), units.max() + 1, p=shares)[units] * 1.0))
    if planted:
        spoilt = (by[1].codes == 0) & (rng.random(size) < 0.3)
        if held.decisions is None:
            arrays["estimates"][spoilt] = np.min(held.estimates)
        else:
            arrays["decisions"][spoilt] = 0
    worse, _ = find_shortfalls(replace(held, **arrays | {"positions": np.arange(size)}), by)
    return any(not planted or (each.column, each.group) == ("1", "0") for each in worse)


def main(argv: Sequence[str] | None = None) -> None:
    """Print the false alarms and the finds, for each table, design and number of rows."""
    options = parser(__doc__)
    options.add_argument("--draws", type=int, default=100)
    args = options.parse_args(argv)
    warnings.simplefilter("ignore", suffice.Notice)
    rng, sizes, lines = np.random.default_rng(0), (300, 4000), []
    for name, held in tables(args.data).items():
        for how in ("rows", "weights") if name == "Adult" else ("rows", "subjects"):
            counts = [
                sum(trial(held, size, how, rng, planted) for _ in range(args.draws))
                for planted in (False, True)
                for size in sizes
            ]
            lines.append([name, how, *counts])
    header = [f"{what}, {size:,} rows" for what in ("false alarms", "found") for size in sizes]
    print_table(f"Of {args.draws} draws", ["table", "design", *header], lines)


if __name__ == "__main__":
    main()
