"""Charts of images: chosen pixels, rebuilt images and shown patches."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.patches import Rectangle
from matplotlib.patheffects import withStroke
from numpy.typing import NDArray

from suffice.reporting.charts import canvas
from suffice.reporting.charts.canvas import INK, MAIN, WARM
from suffice.reporting.explain import words
from suffice.reporting.summary import Summary

_NEEDS_SHAPE = "Give suffice.report(selector, X, image_shape=(height, width))."
_NEEDS_IMAGES = "Give suffice.report(explainer, images)."
_ACROSS, _MOST_NUMBERED = 4, 30
_SHADES = LinearSegmentedColormap.from_list("use", ["#f3f6f8", MAIN, "#0b2f3d"])


def chosen_pixels(summary: Summary, *, ax: Axes | None = None) -> Axes:
    """Draw a selector's pixels over a mean of held-out images, with the most useful numbered."""
    images = canvas.require(summary, "images", _NEEDS_SHAPE)
    originals = images["originals"] or np.zeros((1, *images["shape"][:2]))
    ax = _picture(ax, _shown(np.mean(originals, axis=0)), widest=3.4, alpha=0.55)
    size = float(np.clip(230 / max(images["shape"][:2]), 3, 13))
    rows, columns = np.array(images["pixels"]).T
    ax.plot(columns + 0.5, rows + 0.5, "s", color=WARM, ms=size, mec="white", mew=0.4)
    for rank, (row, column) in enumerate(images["pixels"][: _MOST_NUMBERED * (size >= 8)], 1):
        style = {"ha": "center", "color": "white", "fontsize": 0.62 * size}
        canvas.note(ax, str(rank), column + 0.5, row + 0.5, (0, 0), **style)
    return ax


def rebuilt_images(summary: Summary, *, ax: Axes | None = None) -> Axes:
    """Draw held-out images, each above its rebuild from the chosen pixels alone."""
    images = canvas.require(summary, "images", _NEEDS_SHAPE)
    canvas.require(summary, "held_out", _NEEDS_SHAPE)
    across = min(_ACROSS, len(images["originals"]))
    starts = range(0, len(images["originals"]) - across + 1, across)
    lines = [images[key][i : i + across] for i in starts for key in ("originals", "rebuilt")]
    sheet, corners = _contact_sheet([_shown(np.array(i)) for line in lines for i in line], across)
    ax = _picture(ax, sheet, widest=3.7)
    middles = [top + images["shape"][0] / 2 for top, _ in corners[::across]]
    ax.set_yticks(middles, ["Real", "Rebuilt"] * len(starts))
    return ax


def shown_patches(summary: Summary, *, most: int = 12, ax: Axes | None = None) -> Axes:
    """Draw up to ``most`` explained images, with the shown patches numbered in order."""
    canvas.require(summary, "image", _NEEDS_IMAGES)
    rows = [row for row in summary["examples"] if row["pixels"]][:most]
    canvas.require(summary | {"examples": rows}, "examples", _NEEDS_IMAGES)
    pictures = [np.array(row["pixels"]) / 255 for row in rows]
    sheet, corners = _contact_sheet(pictures, min(_ACROSS, len(rows)), gap=0.22)
    ax, scale = _picture(ax, sheet), len(pictures[0]) / summary["image"]["shape"][0]
    for row, (top, left) in zip(rows, corners, strict=True):
        canvas.note(ax, canvas.label(row["decision"], 12), left, top, (0, 6))
        for rank, box in enumerate(words.patch_boxes(row, summary["image"]), start=1):
            x, y, width, height = scale * np.array(box) + [left, top, 0, 0]
            ax.add_patch(Rectangle((x, y), width, height, ec=WARM, fc=(WARM, 0.35), lw=0.8))
            if summary["unit"] == "patch":
                style = {"ha": "center", "color": "white", "fontsize": 7, "weight": "bold"}
                style["path_effects"] = [withStroke(linewidth=1.5, foreground=INK)]
                canvas.note(ax, str(rank), x + width / 2, y + height / 2, (0, 0), **style)
    return ax


def patch_use(summary: Summary, ax: Axes | None) -> Axes:
    """Shade each patch by the share of images that show it."""
    image = summary["image"]
    shares, size = np.zeros(image["shape"][:2]), image["patch_size"]
    for name, (top, left) in image["corners"].items():
        shares[top : top + size, left : left + size] = summary["usage"][name]
    ax = _picture(ax, shares, widest=3.0, cmap=_SHADES, vmax=shares.max() or 1)
    bar = ax.figure.colorbar(ax.images[-1], ax=ax, label="Images that show it", shrink=0.8)
    bar.outline.set_visible(False)  # type: ignore[operator]
    canvas.as_percent(bar.ax.yaxis)
    return ax


def _picture(ax: Axes | None, pixels: NDArray[Any], widest: float = 4.3, **style: Any) -> Axes:
    height, width = pixels.shape[:2]
    ax = canvas.axes(ax, float(np.clip(widest * height / width, 1, 4.6)) + 0.1, None)
    style = {"cmap": "gray", "vmin": 0, "vmax": 1, **style}
    ax.imshow(pixels, interpolation="nearest", extent=(0, width, height, 0), **style)
    ax.set(xticks=[], yticks=[], frame_on=False)
    return ax


def _shown(image: NDArray[Any]) -> NDArray[Any]:
    """Keep red, green and blue, or else the first channel."""
    if image.ndim == 2:
        return image
    return image[..., :3] if image.shape[2] >= 3 else image[..., 0]


def _contact_sheet(
    pictures: Sequence[NDArray[Any]], across: int, gap: float = 0.06
) -> tuple[NDArray[np.float64], list[tuple[int, int]]]:
    """Lay pictures out on white, and return the top and left of each."""
    height, width, *channels = pictures[0].shape
    above, beside = max(1, round(gap * height)), max(1, round(0.06 * width))
    corners = [
        (above + i // across * (height + above), i % across * (width + beside))
        for i in range(len(pictures))
    ]
    sheet = np.ones((corners[-1][0] + height, across * (width + beside) - beside, *channels))
    for picture, (top, left) in zip(pictures, corners, strict=True):
        sheet[top : top + height, left : left + width] = picture
    return sheet, corners
