"""The arguments that say how to read the inputs and the target."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from suffice.data.column import SetAside
from suffice.data.column_types import guess_column
from suffice.data.containers import is_frame
from suffice.data.features import positions
from suffice.data.labels import name_of
from suffice.data.row_keys import RowKeys
from suffice.data.table import Table
from suffice.data.text import is_text
from suffice.explanation.spaces.image import ImageSpace
from suffice.explanation.spaces.space import Space
from suffice.explanation.spaces.table import RawTableSpace, TableSpace
from suffice.explanation.spaces.text import TextSpace
from suffice.support.errors import InputError, notify, silenced

# A table of sentences has few other columns, so wider ones are not searched for text.
_MOST_COLUMNS_WITH_TEXT = 4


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

    #: Whether a table's numbers stay in their own units, unscaled.
    reads_raw_values: ClassVar[bool] = False


def fit_space(X: Any, settings: Settings, keys: RowKeys) -> Space:
    """Find out whether X holds images, text or a table, and learn to encode it."""
    first = X[0] if isinstance(X, list | tuple) and X else 0
    # A sparse matrix can be a dict too, and has its own error.
    if (isinstance(X, Mapping) and not hasattr(X, "shape")) or isinstance(first, Mapping):
        raise InputError("Dicts are for a fitted model. To fit, make a frame: pandas.DataFrame(X).")
    if settings.image_shape is not None or len(getattr(X, "shape", ())) > 2 or np.ndim(first) > 1:
        _refuse(
            settings, "images", "feature_groups", "ignore", "keep", "categorical", "missing", "text"
        )
        return ImageSpace.fit(X, settings.image_shape, settings.patch_size)
    column = find_text_column(X, settings) if settings.text is None else name_of(settings.text)
    if column is not None or is_text(X):
        _refuse(settings, "text", "feature_groups", "patch_size")
        return TextSpace.fit(X, column)
    _refuse(settings, "a table without image_shape", "patch_size")
    reading = "ignore", "keep", "categorical", "missing"
    schema = keys.schema(X, {name: getattr(settings, name) for name in reading})
    kind = RawTableSpace if settings.reads_raw_values else TableSpace
    return kind.fit(X, schema, settings.feature_groups)


def find_text_column(X: Any, settings: Settings) -> str | None:
    """Name a frame's one column of sentences, if it has nothing else to predict from."""
    if not is_frame(X) or settings.categorical or settings.keep or settings.missing:
        return None
    table = Table(X)
    used = sorted(set(range(len(table.names))) - set(positions(settings.ignore, table.names)))
    if len(used) > _MOST_COLUMNS_WITH_TEXT:
        return None
    with silenced():
        keys = RowKeys.find(X, splits=False).aside
        columns = [
            guess_column(
                table.names[j], table.column(j), categorical=False, keep=False, gap_codes=()
            )
            for j in used
            if table.names[j] not in keys
        ]
    sentences = [column.name for column in columns if column.set_aside is SetAside.FREE_TEXT]
    if len(sentences) != 1 or not all(column.set_aside for column in columns):
        return None
    notify(
        f"Took the words of {sentences[0]!r} for the features. --text (text=) names another column."
    )
    return sentences[0]


def _refuse(settings: Settings, kind: str, *names: str) -> None:
    for name in names:
        value = getattr(settings, name)
        if value is not None and not (hasattr(value, "__len__") and len(value) == 0):
            raise InputError(f"{name} does not apply to {kind}. Leave it out.")
