"""How often replacing a decision's top reasons reverses it: ours against TreeSHAP's.

Gradient boosting is fitted on the first rows of a table. The decisions to explain, and the donors
that judge the reasons, are later rows, which no tool has seen. Every tool gets the same donors.
"""

import copy
import time
from collections import Counter
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.ensemble import HistGradientBoostingClassifier

import suffice
from benchmarks import adult
from benchmarks.common import cell, parser, print_table, timed
from suffice.support.errors import silenced

ROWS, DONORS, TOP = 1000, 50, 4
ADULT_NAMES = (
    "age workclass fnlwgt education education-num marital-status occupation relationship race sex "
    "capital-gain capital-loss hours-per-week native-country"
)


def load_adult(folder: Path) -> tuple[Any, Any, int]:
    """Return the shuffled table, its labels, and the number of training rows."""
    X, y = adult.load(folder)
    return X.set_axis(ADULT_NAMES.split(), axis=1), y, adult.TRAIN


def load_telco(folder: Path) -> tuple[Any, Any, int]:
    """Return the shuffled table, its labels, and the number of training rows."""
    table = suffice.read_table(folder / "tables" / "Telco-Customer-Churn.csv").to_pandas()
    table = table.iloc[np.random.default_rng(0).permutation(len(table)), 1:]
    return table.iloc[:, :-1], table.iloc[:, -1].to_numpy(), 5000


def tools(explainer: Any, outcome: str) -> dict[str, Any]:
    """Name each tool's function from rows with this outcome to their lists of reasons."""
    import shap

    model, trees = explainer.model, shap.TreeExplainer(explainer.model)
    alone = copy.copy(explainer).set_params(model=None)

    def listed(codes: Any) -> list[list[str]]:
        rows = codes.filter(like="reason_").to_numpy()
        return [[name for name in row if isinstance(name, str)] for row in rows]

    def tree_shap(X: Any) -> list[list[str]]:
        values = trees.shap_values(X) * (1 if outcome == model.classes_[1] else -1)
        return [[X.columns[j] for j in np.argsort(-row)[:TOP] if row[j] > 0] for row in values]

    return {
        "`reason_codes`, with the model": lambda X: listed(explainer.reason_codes(X, outcome)),
        "`reason_codes`, from its outputs": lambda X: listed(
            alone.reason_codes(X, outcome, model_outputs=model.predict(X))
        ),
        "TreeSHAP": tree_shap,
        "`Explanation.reasons`": lambda X: [
            [reveal.feature for reveal in row] for row in alone.explain(X).reasons(outcome, TOP)
        ],
    }


def reversed_shares(model: Any, X: Any, reasons: list[list[str]], donors: Any) -> Any:
    """Return each row's share of its ``donors``, rows x donors x columns, that reverse it."""
    masks = np.array([X.columns.isin(names) for names in reasons])
    mixed = np.where(masks[:, None], donors, X.to_numpy()[:, None]).reshape(-1, X.shape[1])
    after = model.predict(type(X)(mixed, columns=X.columns)).reshape(len(X), -1)
    return (after != model.predict(X)[:, None]).mean(axis=1)


def compare(explainer: Any, test: Any, outcome: str) -> dict[str, dict[str, Any]]:
    """Judge each tool's reasons for the first test rows that have this outcome."""
    model = explainer.model
    has_outcome = model.predict(test) == outcome
    X, others = test[has_outcome][:ROWS], test[~has_outcome]
    donors = others.to_numpy()[
        np.random.default_rng(0).integers(len(others), size=(len(X), DONORS))
    ]
    typical = others.median().mask(X.columns.isin(explainer.categorical), others.mode().iloc[0])
    figures, pairs = {}, {}
    for name, tool in tools(explainer, outcome).items():
        reasons, seconds = timed(partial(tool, X), time.process_time)
        first = {top: [names[:top] for names in reasons] for top in (1, 2, TOP)}
        shares = {top: reversed_shares(model, X, names, donors) for top, names in first.items()}
        commonest, count = Counter(n for names in first[2] for n in names).most_common(1)[0]
        pairs[name] = shares[2]
        figures[name] = {
            "rows": len(X),
            "with a reason": np.mean([bool(names) for names in reasons]),
            "reversed": [share.mean() for share in shares.values()],
            "typical": reversed_shares(model, X, first[2], typical.to_numpy()).mean(),
            "commonest": [commonest, count / len(X)],
            "speed": len(X) / seconds,
        }
    for name, shares_of_two in pairs.items():
        gains = shares_of_two - pairs["TreeSHAP"]
        figures[name]["gain"] = [gains.mean(), 1.96 * gains.std() / np.sqrt(len(gains))]
    return figures


def run(X: Any, y: Any, n_train: int) -> dict[str, Any]:
    """Fit the model and its explainer, and compare the tools for each of its two decisions."""
    words, X = list(X.select_dtypes(exclude="number")), adult.as_numbers(X).astype(float)
    model = HistGradientBoostingClassifier(random_state=0).fit(X[:n_train], y[:n_train])
    explainer = suffice.SequentialExplainer(4, model=model, categorical=words).fit(X[:n_train])
    return {outcome: compare(explainer, X[n_train:], outcome) for outcome in model.classes_}


def main(argv: Sequence[str] | None = None) -> None:
    """Print a table for each decision on Adult and on Telco."""
    folder = parser(__doc__).parse_args(argv).data
    header = "reasons,rows with one,top 1,top 2,top 4,top 2 less TreeSHAP's,top 2 made typical"
    for table, load in {"Adult": load_adult, "Telco": load_telco}.items():
        with silenced():
            found = cell(f"reason_codes/{table}", partial(run, *load(folder)))
        for outcome, figures in found.items():
            rows = [
                [
                    name,
                    *(f"{share:.1%}" for share in [f["with a reason"], *f["reversed"]]),
                    "{:+.1f} ± {:.1f}".format(*np.multiply(f["gain"], 100)),
                    f"{f['typical']:.1%}",
                    "{}, {:.0%}".format(*f["commonest"]),
                    f"{f['speed']:,.0f}",
                ]
                for name, f in figures.items()
            ]
            title = f"{table}: {figures['TreeSHAP']['rows']:,} rows decided {outcome}"
            print_table(title, [*header.split(","), "commonest in top 2", "rows a second"], rows)


if __name__ == "__main__":
    main()
