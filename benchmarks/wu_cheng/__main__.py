"""Run the experiments of Wu & Cheng (2021), and print their tables.

Finished cells are kept under benchmarks/results, so a run resumes where it stopped.
"""

import warnings
from collections.abc import Sequence
from pathlib import Path

from benchmarks import common
from benchmarks.wu_cheng import comparison, core_rows, figures, perturbation, wide
from benchmarks.wu_cheng.methods import Runs
from suffice import Notice

EXPERIMENTS = {
    "seeds": comparison.seeds,
    "wide": wide.spread_on_wide_data,
    "speed": comparison.speed,
    "core-rows": core_rows.table,
    "methods": comparison.all_methods,
    "accuracy-lost": comparison.accuracy_lost,
    "against-k": comparison.against_k,
    "stability-rows": perturbation.against_rows,
    "stability-weight": perturbation.against_full_weight,
    "overlap": perturbation.overlap,
}


def main(argv: Sequence[str] | None = None) -> None:
    """Parse the command line and run."""
    parser = common.parser(__doc__)
    parser.add_argument("--only", nargs="+", choices=EXPERIMENTS, help="run just these")
    parser.add_argument("--show", action="store_true", help="print saved cells, and run nothing")
    parser.add_argument("--images", type=Path, help="draw the saved cells into this folder")
    arguments = parser.parse_args(argv)
    # GLIOMA has fewer rows than the paper's k, which every fit would point out.
    warnings.simplefilter("ignore", Notice)
    for name in arguments.only or EXPERIMENTS:
        EXPERIMENTS[name](Runs(arguments.data, compute=not arguments.show))
    if arguments.images:
        figures.draw(Runs(arguments.data, compute=False), arguments.images)


if __name__ == "__main__":
    main()
