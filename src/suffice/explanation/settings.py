"""The arguments that say how to read the inputs and the target."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from suffice.data.containers import is_frame
from suffice.data.features import positions
from suffice.data.schema import Schema
from suffice.data.table import Table
from suffice.data.text import is_text, sentences_of, split_words
from suffice.explanation.spaces.image import ImageSpace
from suffice.explanation.spaces.space import Space
from suffice.explanation.spaces.table import TableSpace
from suffice.explanation.spaces.text import TextSpace
from suffice.support.errors import InputError


@dataclass(kw_only=True, repr=False, eq=False)
class Settings:
    """Arguments of ``EvalX``, the explainers and ``audit``. See ``SequentialExplainer``."""

    task: str = "auto"
    positive: Any = None
    decision_threshold: float | None = None
    model: Any = None
    feature_groups: Any = None
    ignore: Any = None
    keep: Any = None
    categorical: Any = None
    missing: Any = None
    text: str | None = None
    image_shape: tuple[int, ...] | None = None
    patch_size: int | None = None
    network: Any = None
    effort: float = 1.0
    random_state: Any = 0


def fit_space(X: Any, settings: Settings) -> Space:
    """Find out whether X holds images, text or a table, and learn to encode it."""
    first = X[0] if isinstance(X, list | tuple) and X else 0
    if settings.image_shape is not None or len(getattr(X, "shape", ())) > 2 or np.ndim(first) > 1:
        _refuse(
            settings, "images", "feature_groups", "ignore", "keep", "categorical", "missing", "text"
        )
        return ImageSpace.fit(X, settings.image_shape, settings.patch_size)
    column = settings.text or _lone_text_column(X, settings)
    if column is not None or is_text(X):
        _refuse(settings, "text", "feature_groups", "patch_size")
        return TextSpace.fit(X, column)
    _refuse(settings, "a table without image_shape", "patch_size")
    schema = Schema.infer(
        X,
        ignore=settings.ignore,
        keep=settings.keep,
        categorical=settings.categorical,
        missing=settings.missing,
    )
    return TableSpace.fit(X, schema, settings.feature_groups)


def _lone_text_column(X: Any, settings: Settings) -> str | None:
    """Name the frame's only column, if that holds sentences."""
    if not is_frame(X) or settings.categorical or settings.keep:
        return None
    names = Table(X).names
    left = set(names) - {names[j] for j in positions(settings.ignore, names)}
    if len(left) != 1:
        return None
    sentences = sentences_of(X, *left)[:1000]
    varied = len(set(sentences)) > len(sentences) / 2
    return left.pop() if varied and np.mean([len(split_words(s)) for s in sentences]) >= 3 else None


def _refuse(settings: Settings, kind: str, *names: str) -> None:
    for name in names:
        value = getattr(settings, name)
        if value is not None and not (hasattr(value, "__len__") and len(value) == 0):
            raise InputError(f"{name} does not apply to {kind}. Leave it out.")
