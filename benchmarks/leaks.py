"""How often the audit flags masks of S1 that leak, masks that do not, and a diluted code."""

import argparse
from collections.abc import Callable, Sequence
from functools import cache, partial
from typing import Any

import numpy as np

import suffice
from benchmarks.codes import HONEST, LEAKY, position_code, position_leak
from benchmarks.common import cell, print_table
from suffice.datasets.switches import make_synthetic

SHARES = {2000: (0.5, 0.6), 20_000: (0.3, 0.35)}


@cache
def explainer() -> suffice.SequentialExplainer:
    """Fit on rows that no audit sees."""
    return suffice.SequentialExplainer(4).fit(*make_synthetic("S1", 10_000, [0, 0])[:2])


def flagged(name: str, make: Callable[..., Any], rows: int, seeds: int) -> list[str]:
    """Audit fresh rows under each seed, and count the verdicts of a leak."""

    def run(seed: int) -> dict[str, Any]:
        data = make_synthetic("S1", rows, [seed, 2])
        result = suffice.audit(
            data.X, data.y, make(data, np.random.default_rng(seed)), random_state=seed
        )
        return {"leak": result.leak, "score": result.score, "verdict": result.verdict}

    runs = [cell(f"leaks/{name}-{rows}-{seed}", partial(run, seed)) for seed in range(seeds)]
    score, leak = (np.mean([run[key] for run in runs]) for key in ("score", "leak"))
    return [
        f"{score:.3f}",
        f"{leak:.4f}",
        f"{sum(run['verdict'] == 'leak' for run in runs)} of {seeds}",
    ]


def main(argv: Sequence[str] | None = None) -> None:
    """Print both tables."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=20)
    parser.add_argument("--diluted-seeds", type=int, default=10)
    args = parser.parse_args(argv)
    kinds = {**LEAKY, **HONEST, "sequential masks": lambda data, rng: explainer().select(data.X)}
    header = ["eAUROC", "measured leak", "flagged"]
    print_table(
        "S1, 20,000 rows",
        ["masks", *header],
        ([name, *flagged(name, make, 20_000, args.seeds)] for name, make in kinds.items()),
    )
    large = make_synthetic("S1", 1_000_000, 0)
    print_table(
        "A diluted code",
        ["rows", "share coded", "true leak", *header],
        (
            [
                f"{rows:,}",
                f"{share:.0%}",
                f"{position_leak(large, share):.4f}",
                *flagged(
                    f"diluted-{share}",
                    partial(position_code, share=share),
                    rows,
                    args.diluted_seeds,
                ),
            ]
            for rows, shares in SHARES.items()
            for share in shares
        ),
    )


if __name__ == "__main__":
    main()
