"""``SupervisedSelector`` on twelve small tables, with no size, and with a user's own model."""

from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import lightgbm
import numpy as np
import pandas as pd
from scipy import stats
from sklearn.base import clone
from sklearn.feature_selection import RFE
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import KFold, StratifiedKFold
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler

import suffice
from benchmarks import rivals
from benchmarks.common import cell, parser, print_table, run_parts
from suffice.labelled.rows import Examples

RIVALS = ["univariate", "lasso", "stepwise", "forest"]
WIDE = {"prostate": "prostate_ge", "arcene": "arcene", "colon": "colon"}
#: The tables of numbers, of about thirty columns or more, on which a user's model is tried.
FOR_MODELS = {"sonar": 8, "dermatology": 10, "tecator": 10, "spambase": 12, "puma32h": 4, "pol": 8}
Fold = tuple[Any, Any, Any, Any]


def read(data: Path, name: str) -> tuple[pd.DataFrame, np.ndarray]:
    """Read a small table, or the training rows of a larger one. Classes come as text."""
    if name in WIDE:
        arrays = np.load(data / f"{WIDE[name]}.npz")
        return pd.DataFrame(arrays["X"].astype(float)), arrays["y"].astype(str)
    if (path := data / "small" / f"{name}.parquet").exists():
        table = pd.read_parquet(path)
        return table.iloc[:, :-1], table.iloc[:, -1].to_numpy()
    (task,) = rivals.read_tasks(data / "suite", [name], validation=False)
    return task.X, task.y.to_numpy().astype(str if task.classifies else float)


def folds(X: pd.DataFrame, y: np.ndarray, seed: int) -> Iterator[Fold]:
    """Yield the training and the test rows of four folds, and their targets."""
    kind = KFold if y.dtype.kind == "f" else StratifiedKFold
    for fit, held in kind(4, shuffle=True, random_state=seed).split(X, y):
        yield X.iloc[fit], X.iloc[held], y[fit], y[held]


def squared_errors(model: Any, X: Any, y: np.ndarray, trained: np.ndarray) -> list[float]:
    """Sum a model's squared errors or Brier scores, and those of the mean of ``trained``."""
    if hasattr(model, "classes_"):
        y, trained = (np.asarray(part)[:, None] == model.classes_ for part in (y, trained))
    predicted = model.predict_proba(X) if hasattr(model, "classes_") else model.predict(X)
    return [((y - guess) ** 2).sum() for guess in (predicted, trained.mean(axis=0))]


def selected(k: int | None, parts: Sequence[Fold]) -> dict[str, float]:
    """Return the selector's error as a share of a guess's, and its mean size."""
    errors, sizes = [], []
    for X, new, y, truth in parts:
        task = "regression" if y.dtype.kind == "f" else "classification"
        if k == -1:  # Every feature, apart from any that is set aside.
            usable = (
                suffice.SupervisedSelector(1, task=task)._dataset(Examples(X, y)).space.features
            )
        selector = suffice.SupervisedSelector(len(usable) if k == -1 else k, task=task).fit(X, y)
        errors.append(squared_errors(selector, new, truth, y))
        sizes.append(len(selector.features_))
    own, guess = np.sum(errors, axis=0)
    return {"error": own / guess, "size": np.mean(sizes)}


def with_k(data: Path, seed: int) -> None:
    """Compare with the best of the listed rivals, whose folds have the seed 0."""
    rows, ratios = [], []
    for line in pd.read_csv(data / "small" / "rivals.csv").itertuples():
        parts = list(folds(*read(data, line.table), seed))
        error = cell(f"small/{line.table}-{seed}", partial(selected, line.k, parts))["error"]
        best, name = min((getattr(line, rival), rival) for rival in RIVALS)
        ratios.append((error + 0.02) / (best + 0.02))
        rows.append([line.table, line.k, f"{error:.3f}", f"{best:.3f}", name, f"{ratios[-1]:.2f}"])
    header = ["table", "k", "error", "best rival's", "that rival", "ratio"]
    print_table(f"Small tables: ratio {stats.gmean(ratios):.3f}", header, rows)


def explained(k: int, parts: Sequence[Fold]) -> dict[str, float]:
    """Return the sequential explainer's error, and the folds in which it took a fixed order."""
    errors, fixed = [], 0
    for X, new, y, truth in parts:
        task = "regression" if y.dtype.kind == "f" else "classification"
        explainer = suffice.SequentialExplainer(k, task=task).fit(X, y)
        errors.append(squared_errors(explainer, new, truth, y))
        fixed += explainer.plan_.fixed_order
    own, guess = np.sum(errors, axis=0)
    return {"error": own / guess, "fixed": fixed}


def explainer(data: Path, seed: int) -> None:
    """Compare the sequential explainer with the same rivals, on the nine narrow tables."""
    rows, ratios = [], []
    for line in pd.read_csv(data / "small" / "rivals.csv").itertuples():
        if line.table not in WIDE:
            parts = list(folds(*read(data, line.table), seed))
            run = cell(f"small/{line.table}-{seed}-explainer", partial(explained, line.k, parts))
            best = min(getattr(line, rival) for rival in RIVALS)
            ratios.append((run["error"] + 0.02) / (best + 0.02))
            errors = f"{run['error']:.3f}", f"{best:.3f}", f"{ratios[-1]:.2f}"
            rows.append([line.table, line.k, *errors, run["fixed"]])
    header = ["table", "k", "error", "best rival's", "ratio", "folds with a fixed order"]
    print_table(f"The explainer on small tables: ratio {stats.gmean(ratios):.3f}", header, rows)


def scales(data: Path, seed: int) -> None:
    """Estimate each of five personality scales from four of its items, adaptive or fixed."""
    answers = pd.read_csv(data / "panels" / "spi.csv").sample(frac=1, random_state=seed)
    key, rows = pd.read_csv(data / "panels" / "spi_big_five_key.csv"), []
    for count in 400, 3000:
        found = []
        for _, scale in key.groupby("scale"):
            y = (X := answers[scale["item"]]) @ scale["weight"].to_numpy(float)
            fits = [
                method(4, task="regression").fit(X[:count], y[:count])
                for method in (suffice.SequentialExplainer, suffice.SupervisedSelector)
            ]
            found.append([fit.score(X[3000:], y[3000:]) for fit in fits])
        leads = -np.diff(found)
        means = (f"{score:.3f}" for score in np.mean(found, axis=0))
        rows.append([count, *means, f"{leads.min():+.3f} to {leads.max():+.3f}"])
    print_table("Five scales", ["training rows", "explainer", "selector", "lead by scale"], rows)


def without_k(data: Path, seed: int) -> None:
    """Compare the size that is found with all features, on both suites."""
    names = pd.read_csv(data / "small" / "rivals.csv")["table"]
    cases = {name: list(folds(*read(data, name), seed)) for name in names}
    for task in rivals.read_tasks(data / "suite", None, validation=seed != 0):
        kind = str if task.classifies else float
        targets = (y.to_numpy().astype(kind) for y in (task.y, task.y_test))
        cases[task.name] = [(task.X, task.X_test, *targets)]
    rows, ratios = [], []
    for name, parts in cases.items():
        few, every = (
            cell(f"small/{name}-{seed}-{k}", partial(selected, k, parts)) for k in (None, -1)
        )
        ratios.append(few["error"] / every["error"])
        sizes = f"{every['size']:,.0f}", f"{few['size']:,.0f}"
        rows.append([name, *sizes, f"{every['error']:.3f}", f"{ratios[-1]:.2f}"])
    title = (
        f"With no k: error ratio {stats.gmean(ratios):.3f}, or {np.mean(ratios):.3f} by the mean"
    )
    print_table(title, ["table", "features", "kept", "error of all", "ratio"], rows)


class Counted(Pipeline):
    """A pipeline that counts the fits of all its clones."""

    fits = 0

    def fit(self, X: Any, y: Any) -> "Counted":
        Counted.fits += 1
        return super().fit(X, y)


def user_model(kind: str, classifies: bool) -> Counted:
    """Make a linear or a boosted pipeline."""
    if kind == "linear":
        last = LogisticRegression(max_iter=1000) if classifies else Ridge()
    else:
        boosting = lightgbm.LGBMClassifier if classifies else lightgbm.LGBMRegressor
        last = boosting(n_estimators=60, num_leaves=15, verbose=-1, n_jobs=1)
    return Counted(make_pipeline(StandardScaler(), last).steps)


def importances(model: Pipeline) -> np.ndarray:
    """Return what ``RFECV`` reads of the last step by default."""
    last = model[-1]
    if hasattr(last, "coef_"):
        return np.linalg.norm(np.atleast_2d(last.coef_), axis=0)
    return last.feature_importances_


def shap_values(model: Pipeline, X: np.ndarray) -> np.ndarray:
    """Return each column's mean absolute SHAP value, which both kinds of model give exactly."""
    scaled, last = model[0].transform(X), model[-1]
    if hasattr(last, "coef_"):
        return abs(np.atleast_2d(last.coef_)).sum(axis=0) * abs(scaled).mean(axis=0)
    values = last.predict(scaled, pred_contrib=True).reshape(len(X), -1, X.shape[1] + 1)
    return abs(values).sum(axis=1).mean(axis=0)[:-1]


def by_shap(model: Pipeline, X: np.ndarray, y: np.ndarray, k: int) -> np.ndarray:
    """Drop the column with the least SHAP values, one at a time."""
    kept = np.arange(X.shape[1])
    while len(kept) > k:
        kept = np.delete(kept, shap_values(clone(model).fit(X[:, kept], y), X[:, kept]).argmin())
    return kept


def with_model(kind: str, k: int, parts: Sequence[Fold]) -> dict[str, float]:
    """Choose k columns in three ways, and score the user's model on each.

    ``RFECV`` ranks as ``RFE`` does, and repeats that in each of five folds to find a size.
    """
    errors = []
    for X, new, y, truth in parts:
        X, new = (part.fillna(X.mean()).to_numpy(float) for part in (X, new))
        classifies = y.dtype.kind != "f"
        model, Counted.fits = user_model(kind, classifies), 0
        scoring = "neg_brier_score" if classifies else "neg_mean_squared_error"
        ours = suffice.SupervisedSelector(k, estimator=model, scoring=scoring).fit(X, y).selected_
        fits, Counted.fits = Counted.fits, 0
        theirs = RFE(model, n_features_to_select=k, importance_getter=importances).fit(X, y)
        counts = {"fits": fits, "rfecv fits": 6 * Counted.fits}
        errors.append(
            [
                squared_errors(clone(model).fit(X[:, kept], y), new[:, kept], truth, y)
                for kept in (ours, theirs.support_, by_shap(model, X, y, k))
            ]
        )
    own, guess = np.sum(errors, axis=0).T
    return dict(zip(["ours", "rfecv", "shap"], own / guess, strict=True)) | counts


def models(data: Path, seed: int) -> None:
    """Compare with recursive elimination around the same model, on at most 2,000 rows."""
    rows, ratios = [], []
    for kind in "linear", "boosted":
        for name, k in FOR_MODELS.items():
            X, y = read(data, name)
            parts = list(folds(X[:2000], y[:2000], seed))
            run = cell(f"small/{name}-{seed}-{kind}", partial(with_model, kind, k, parts))
            ratios.append([run["ours"] / run[rival] for rival in ("rfecv", "shap")])
            errors = (f"{run[key]:.3f}" for key in ("ours", "rfecv", "shap"))
            rows.append([name, kind, k, *errors, run["fits"], run["rfecv fits"]])
    header = ["table", "model", "k", "ours", "`RFECV`", "SHAP", "our fits", "`RFECV`'s"]
    means = " and ".join(f"{ratio:.3f}" for ratio in stats.gmean(ratios))
    print_table(f"With a user's model: error ratios {means}", header, rows)


def main(argv: Sequence[str] | None = None) -> None:
    """Print the tables of docs/benchmarks/supervised.md and suite.md that are about these."""
    options = parser(__doc__)
    options.add_argument("--seed", type=int, default=0, help="of the folds; tune on another than 0")
    run_parts((with_k, without_k, models, explainer, scales), options, argv)


if __name__ == "__main__":
    main()
