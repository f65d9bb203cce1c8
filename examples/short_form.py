"""Shorten a 25-item personality questionnaire to ten items that keep its five scale scores.

    python examples/short_form.py FOLDER

FOLDER holds bfi.csv and bfi.dictionary.csv, from the R package psych.
"""

import sys
from pathlib import Path

import numpy as np
import polars as pl
from sklearn.model_selection import train_test_split

import suffice


def main(folder: Path) -> None:
    items = suffice.read_table(folder / "bfi.dictionary.csv").drop_nulls("Keying")
    wording = dict(items.select("rownames", "Item").rows())
    key: dict[str, dict[str, int]] = {}
    for item, scale, sign in items.select("rownames", "Big6", "Keying").rows():
        key.setdefault(scale, {})[item] = sign
    answers = suffice.read_table(folder / "bfi.csv").select(list(wording))
    train, test = train_test_split(answers, test_size=0.3, random_state=0)

    # Two items from each scale, so that each can also be scored by hand.
    quotas = {scale: (list(signs), 2, 2) for scale, signs in key.items()}
    form = suffice.ColumnSelector(10, rebuild=key, quotas=quotas).fit(train)
    for reason in form.reasons_:
        print(f"{reason.name}  {wording[reason.name]:45} or else {reason.substitutes[0][0]}")

    rng = np.random.default_rng(0)
    random_forms = []
    for _ in range(50):
        drawn = [item for signs in key.values() for item in rng.choice(list(signs), 2, False)]
        random_forms.append(suffice.ColumnSelector(10, rebuild=key, include=drawn).fit(train))

    complete = test.drop_nulls()
    full_scores = complete.select(
        pl.sum_horizontal(pl.col(item) * sign for item, sign in signs.items()).alias(scale)
        for scale, signs in key.items()
    )

    def correlations(panel: suffice.ColumnSelector) -> list[float]:
        estimates = panel.estimate(panel.transform(complete))
        return [np.corrcoef(estimates[scale], full_scores[scale])[0, 1] for scale in key]

    by_chance = np.mean([correlations(panel) for panel in random_forms], axis=0)
    print(f"\nCorrelation with the full scale, for {len(complete)} held-out people\n")
    print("| scale | short form | two random items a scale |\n| --- | --- | --- |")
    for scale, ours, theirs in zip(key, correlations(form), by_chance, strict=True):
        print(f"| {scale} | {ours:.3f} | {theirs:.3f} |")


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(Path(sys.argv[1]))
