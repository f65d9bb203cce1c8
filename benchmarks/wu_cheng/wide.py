"""Why the paper's settings give such different errors on its wide data sets, from run to run."""

import numpy as np

from benchmarks.common import print_table
from benchmarks.wu_cheng.methods import PAPER, Runs
from benchmarks.wu_cheng.protocol import SETTINGS, load

_SEEDS, _DRAWS = 5, 100


def spread_on_wide_data(runs: Runs) -> None:
    """Print each seed's error by least squares and by ridge, beside those of random columns."""
    rows = []
    for name in ("prostate_ge", "arcene"):
        setting, split = SETTINGS[name], load(runs.folder, name)
        results = [runs.result(PAPER, name, seed=seed) for seed in range(_SEEDS)]
        rng, width = np.random.default_rng(0), split.train.shape[1]
        random = [split.error(rng.choice(width, setting.k, replace=False)) for _ in range(_DRAWS)]
        rows.append(
            [
                setting.title,
                setting.authors_error,
                *(
                    ", ".join(f"{r[key]:.3g}" for r in results if r)
                    for key in ("error", "ridge_error")
                ),
                ", ".join(f"{error:.3g}" for error in np.quantile(random, [0, 0.1, 0.5, 0.9, 1])),
            ]
        )
    header = ["data", "authors", "least squares, by seed", "ridge, by seed"]
    print_table("The wide data sets", [*header, "random: least, 10%, median, 90%, most"], rows)
