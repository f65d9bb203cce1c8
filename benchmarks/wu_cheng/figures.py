"""The figures. Each draws the cells that were run, and leaves out the others."""

from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from PIL import Image
from sklearn.linear_model import LinearRegression

from benchmarks.wu_cheng import comparison, core_rows, perturbation
from benchmarks.wu_cheng.methods import DEFAULT, FLOOR, GREEDY, NOT_RUN, PAPER, RANDOM, Runs
from benchmarks.wu_cheng.protocol import load

_COLOURS = {GREEDY: "#0072b2", PAPER: "#d55e00", RANDOM: "black", FLOOR: "#009e73"}
_COLOURS |= {"CAE": "#cc79a7", "PFA": "#e69f00"}
_SHOWN = 10


def draw(runs: Runs, folder: Path) -> None:
    """Write every figure into ``folder``."""
    folder.mkdir(parents=True, exist_ok=True)
    for name, make in (
        ("against-k", _against_k),
        ("stability", _stability),
        ("pixels", _pixels),
        ("core-rows", _core_rows),
    ):
        path = folder / f"selectors-{name}.png"
        make(runs).savefig(path, dpi=90, bbox_inches="tight")
        # A small palette keeps the files a third of the size.
        Image.open(path).convert("RGB").quantize(128, Image.Quantize.FASTOCTREE).save(path)
        print(f"Wrote {path}")


def _values(results: list[Any], key: str) -> list[float]:
    return [np.nan if result is None else result[key] for result in results]


def _against_k(runs: Runs) -> Figure:
    figure, curves = Figure((9, 3.4), layout="constrained"), comparison.curves(runs)
    del curves[DEFAULT]  # It lies under the greedy search's line.
    for axes, key in zip(figure.subplots(1, 2), ("error", "accuracy"), strict=True):
        for method, results in curves.items():
            colour = _COLOURS.get(method)
            look = {
                "color": colour or "0.75",
                "marker": "." if colour else "",
                "zorder": bool(colour),
            }
            label = method if colour else "Other baselines"
            axes.plot(comparison.COUNTS, _values(results, key), label=label, **look)
        axes.set(xlabel="columns chosen", ylabel=f"test {key} on ISOLET")
    lines = {line.get_label(): line for line in axes.lines}
    figure.legend(lines.values(), lines.keys(), loc="outside right center", frameon=False)
    return figure


def _stability(runs: Runs) -> Figure:
    figure = Figure((9, 2.8), layout="constrained")
    change, gap, weight = figure.subplots(1, 3)
    for method in (PAPER, GREEDY):
        results = [perturbation.left_out(runs, method, n) for n in perturbation.SIZES]
        for axes, key in ((change, "change"), (gap, "gap")):
            values = _values(results, key)
            axes.plot(perturbation.SIZES, values, ".-", color=_COLOURS[method], label=method)
    change.set(xlabel="training rows", ylabel="largest change in a test loss", ylim=(0, None))
    gap.set(xlabel="training rows", ylabel="test − training error", ylim=(0, None))
    gap.legend(frameon=False, fontsize=8, loc="upper right")
    weights = perturbation.FULL_WEIGHTS
    results = [perturbation.left_out(runs, PAPER, perturbation.MIDDLE_SIZE, w) for w in weights]
    labels = [f"1/{1 / w:g}" if 0 < w < 1 else f"{w:g}" for w in weights]
    weight.plot(labels, _values(results, "change"), ".-", color=_COLOURS[PAPER])
    weight.set(xlabel="λ₁", ylabel="largest change in a test loss", ylim=(0, None))
    weight.tick_params(axis="x", labelsize=8)
    return figure


def _pixels(runs: Runs) -> Figure:
    strips: dict[str, Any] = {}
    for name, title in (("fashion_mnist", "Fashion-MNIST"), ("coil20", "COIL-20")):
        split = load(runs.folder, name)
        test = split.test[:_SHOWN]
        strips[f"{title}: test images"] = np.vstack([np.zeros(test.shape[1]), test])
        for method in (GREEDY, PAPER):
            result, strip = runs.result(method, name), None
            if result is not None:
                columns = result["columns"]
                model = LinearRegression().fit(split.train[:, columns], split.train)
                mask = np.isin(np.arange(test.shape[1]), columns)
                strip = np.vstack([mask, model.predict(test[:, columns])])
            strips[f"{title}: {method}"] = strip
    return _strips(strips)


def _core_rows(runs: Runs) -> Figure:
    train, test = core_rows.images(runs.folder)
    result = core_rows.result(runs, "defaults", core_rows.SIZES[-1])
    if result is None:
        return _strips({"core rows": None})
    core, test = train[result["rows"]], test[:17]
    first = {"the first 34 core rows": core[:17], "": core[17:34]}
    return _strips({**first, "test rows": test, "rebuilt from 50": core_rows.rebuild(core, test)})


def _strips(strips: dict[str, Any]) -> Figure:
    """Draw each set of square images as one labelled row."""
    count = max((len(rows) for rows in strips.values() if rows is not None), default=_SHOWN)
    figure = Figure((9, 7.6 / count * len(strips)), layout="constrained")
    panels = figure.subplots(len(strips), squeeze=False).flat
    for axes, (label, rows) in zip(panels, strips.items(), strict=True):
        axes.set(xticks=[], yticks=[])
        axes.set_ylabel(label, rotation=0, ha="right", va="center", fontsize=9)
        if rows is None:
            axes.text(0.5, 0.5, NOT_RUN, ha="center")
            continue
        side = round(rows.shape[1] ** 0.5)
        axes.imshow(np.hstack(rows.reshape(-1, side, side)), cmap="gray_r", vmin=0, vmax=1)
    return figure
