"""The explainers on digits, chest X-rays and sentences, scored by an independent evaluator."""

import resource
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure

import suffice
from benchmarks.common import RESULTS, cell, parser, print_table, timed
from suffice.auditing.scoring import audit_split, pool_splits
from suffice.baselines import INVASE, L2X, BaseX
from suffice.data.constraints import Constraints
from suffice.explanation.constraints import MaskConstraints
from suffice.explanation.fixed_subset import SubsetSearch
from suffice.labelled.dataset import Dataset
from suffice.labelled.held_out import cross_predict
from suffice.labelled.rows import Examples
from suffice.labelled.scores import score

METHODS = {
    "sequential": suffice.SequentialExplainer,
    "REAL-X": suffice.RealX,
    "L2X": L2X,
    "INVASE": INVASE,
    "BASE-X": BaseX,
}


@dataclass
class Case:
    """All rows, of which the first ``train`` are fitted on. ``effort`` is the baselines'."""

    name: str
    X: Any
    y: Any
    train: int
    budgets: tuple[int, ...]
    settings: dict[str, Any]
    effort: float = 1.0

    def saved(self, name: str, estimator: Any) -> Any:
        """Fit an estimator once, keeping it, its time and the process's peak memory."""
        path = RESULTS / self.name / f"{name}.suffice"

        def fit() -> dict[str, float]:
            estimator.set_params(**self.settings)
            seconds = timed(lambda: estimator.fit(self.X[: self.train], self.y[: self.train]))[1]
            path.parent.mkdir(parents=True, exist_ok=True)
            suffice.save(estimator, path)
            return {
                "seconds": seconds,
                "GB": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20,
            }

        cell(f"{self.name}/{name}-fit", fit)
        return suffice.load(path)

    def explainer(self, method: str, budget: int) -> Any:
        """Return a fitted explainer. One sequential fit serves every budget."""
        if method == "sequential":
            return self.saved(method, METHODS[method](self.budgets[0])).with_budget(budget)
        effort = 1.0 if method == "REAL-X" else self.effort
        return self.saved(method, METHODS[method](budget, effort=effort))

    def evaluator(self) -> Any:
        """Return the evaluator, which has seen no explainer's masks."""
        return self.saved("evaluator", suffice.EvalX(random_state=1000))

    def scores(self, probabilities: Any) -> list[float]:
        """Return the accuracy and the AUROC of the test rows."""
        y = self.y[self.train :]
        return [100 * np.mean(probabilities.argmax(axis=1) == y), score(probabilities, y)]


def load(folder: Path, name: str) -> Case:
    """Read one of the three data sets."""
    if name == "sst2":
        parts = [
            suffice.read_table(folder / "tables" / f"sst2_{part}.tsv") for part in ("train", "dev")
        ]
        X, y = (np.concatenate([part[:, j].to_numpy() for part in parts]) for j in (0, 1))
        return Case(name, X, y, len(parts[0]), (4,), {})
    file = np.load(folder / f"{name}.npz")
    X = file["X"].reshape(-1, 28, 28)
    if name == "mnist":
        return Case(name, X, file["y"], 20_000, (32, 20), {"patch_size": 1}, effort=0.25)
    return Case(name, X, file["y"], 2698, (4,), {"patch_size": 4})


def measure(case: Case, method: str, budget: int) -> list[Any]:
    """Score a method's own predictor, the evaluator on its masks, and their leak."""
    explainer, test = case.explainer(method, budget), slice(case.train, None)
    dataset = Dataset.as_given(
        Examples(case.X, case.y), suffice.EvalX(effort=case.effort**1.5), explainer.space_
    )
    values, split = dataset.rows.values, np.split(np.arange(len(case.y)), [case.train])
    # Given masks and not the explainer, the audit has only its meter to go by.
    masks = explainer._feature_masks(values)
    audited = partial(audit_split, dataset, masks=masks, seed=0)
    result = pool_splits(cross_predict(dataset, [(split[0], split[1])], audited, 0))
    own, evaluated = (
        case.scores(model._estimates_from(values[test], masks[test]))
        for model in (explainer, case.evaluator())
    )
    return [result.mean_features, *own, *evaluated, result.leak, result.verdict]


def own_scores(case: Case, name: str, explainer: Any) -> list[float]:
    """Fit an explainer, and return its mean number of features and its own scores."""
    fitted = case.saved(name, explainer)
    values = fitted.space_.encode(case.X[case.train :])
    masks = fitted._feature_masks(values)
    return [masks.sum(axis=1).mean(), *case.scores(fitted._estimates_from(values, masks))]


def other_fits(case: Case) -> Iterator[list[str]]:
    """Score the sequential explainer on digits with exactly 20 pixels, and as a plain table."""
    table = replace(case, X=case.X.reshape(len(case.X), -1), settings={})
    for name, data, explainer in (
        ("exactly 20", case, suffice.SequentialExplainer(20, max_features=20)),
        ("as a table", table, suffice.SequentialExplainer(32)),
    ):
        run = partial(own_scores, data, name.replace(" ", "-"), explainer)
        features, accuracy, auroc = cell(f"{case.name}/sequential {name}", run)
        figures = f"{features:.1f}", f"{accuracy:.1f}", f"{auroc:.3f}"
        yield [f"sequential, {name}", *figures, "", "", "", ""]


def references(case: Case) -> dict[str, list[float]]:
    """Score all features, and the best fixed subset of each size, by the evaluator."""
    evaluator, test = case.evaluator(), case.X[case.train :]
    space = evaluator.space_
    rows = Dataset.as_given(
        Examples(case.X[: case.train], case.y[: case.train]), evaluator, space
    ).rows
    search = SubsetSearch(
        evaluator.predictor_,
        rows[np.random.default_rng(0).permutation(len(rows))],
        MaskConstraints.of(Constraints.read(space.features)),
    )
    figures = {"all features": case.scores(evaluator.predict_proba(test))}
    for budget in case.budgets if case.name != "sst2" else ():
        masks = np.tile(search.best(budget), (len(test), 1))
        figures[f"best fixed {budget}"] = case.scores(evaluator.predict_proba(test, masks))
    return figures


def draw(case: Case, methods: list[str], path: Path) -> None:
    """Draw each method's shown pixels over the same ten test images."""
    y = case.y[case.train :]
    each = 10 // len(np.unique(y))
    images = case.X[case.train :][
        np.concatenate([np.flatnonzero(y == k)[:each] for k in np.unique(y)])
    ]
    figure = Figure(figsize=(9, 0.9 * len(methods)), layout="constrained")
    for method, axes in zip(methods, figure.subplots(len(methods), 10, squeeze=False), strict=True):
        masks = case.explainer(method, case.budgets[0]).select(images)
        for ax, image, mask in zip(axes, images, masks, strict=True):
            ax.imshow(image, cmap="gray")
            ax.imshow(np.ma.masked_equal(mask, 0), cmap="autumn", alpha=0.65)
            ax.set(xticks=[], yticks=[])
        axes[0].set_ylabel(method, fontsize=8)
    figure.savefig(path, dpi=90)


def main(argv: Sequence[str] | None = None) -> None:
    """Print a table for each data set, and draw the image ones under ``benchmarks/results``."""
    options = parser(__doc__)
    options.add_argument("--sets", nargs="+", default=["mnist", "pneumonia_mnist", "sst2"])
    options.add_argument("--methods", nargs="+", default=list(METHODS), choices=METHODS)
    args = options.parse_args(argv)
    for case in (load(args.data, name) for name in args.sets):
        methods = ["REAL-X"] if case.name == "sst2" else args.methods
        rows = []
        for method in methods:
            for budget in case.budgets if method == "sequential" else case.budgets[:1]:
                *figures, verdict = cell(
                    f"{case.name}/{method}-{budget}", partial(measure, case, method, budget)
                )
                digits = zip(figures, (1, 1, 3, 1, 3, 3), strict=True)
                rows.append([method, *(f"{value:.{n}f}" for value, n in digits), verdict])
        if case.name == "mnist" and "sequential" in methods:
            rows += other_fits(case)
        for name, (accuracy, auroc) in cell(
            f"{case.name}/references", partial(references, case)
        ).items():
            rows.append([name, "", "", "", f"{accuracy:.1f}", f"{auroc:.3f}", "", ""])
        print_table(
            case.name,
            ["masks", "features", "ACC", "AUROC", "eACC", "eAUROC", "leak", "verdict"],
            rows,
        )
        fit = cell(f"{case.name}/{methods[0]}-fit", None)
        print(f"\nFitting {methods[0]} took {fit['seconds']:.0f} s and {fit['GB']:.1f} GB.")
        if case.name != "sst2":
            draw(case, methods, RESULTS / f"{case.name}.png")


if __name__ == "__main__":
    main()
