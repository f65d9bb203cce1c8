"""The arguments that say how to read the inputs and the target."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar, Literal

import numpy as np

from suffice.data.column import SetAside
from suffice.data.column_types import guess_column
from suffice.data.containers import is_frame
from suffice.data.features import Features, positions
from suffice.data.labels import name_of
from suffice.data.matrices import as_matrix
from suffice.data.row_keys import RowKeys
from suffice.data.schema import Schema
from suffice.data.table import Table
from suffice.data.text import is_text
from suffice.labelled.spaces.encoded import EncodedSpace
from suffice.labelled.spaces.image import ImageSpace
from suffice.labelled.spaces.space import Space
from suffice.labelled.spaces.table import PlainSpace, TableSpace
from suffice.labelled.spaces.text import TextSpace
from suffice.support.arguments import EncoderArgument, Groups, Keys, Label, Missing, Model, Seed
from suffice.support.errors import InputError, notify, silenced

if TYPE_CHECKING:
    import equinox

# A table of sentences has few other columns, so wider ones are not searched for text.
_MOST_COLUMNS_WITH_TEXT = 4


@dataclass(kw_only=True, repr=False, eq=False)
class TableSettings:
    """How to read a table and its target. See ``SupervisedSelector``."""

    task: Literal["auto", "classification", "regression", "survival"] = "auto"
    positive: Label | None = None
    decision_threshold: float | None = None
    horizon: float | None = None
    feature_groups: Groups | None = None
    ignore: Keys = None
    keep: Keys = None
    categorical: Keys = None
    missing: Missing = None
    random_state: Seed = 0

    #: Whether the target must be one number or one set of classes, as a network's is.
    _needs_levels: ClassVar[bool] = False

    @property
    def _explained_model(self) -> Model | None:
        """The user's model whose outputs take the place of y."""
        return None

    def _fit_space(self, X: Any, keys: RowKeys) -> Space:
        """Learn to encode X, apart from the columns that hold its ``keys``."""
        schema = self._fit_schema(as_matrix(X) or X, keys)
        return PlainSpace(schema, Features.of(schema.names, schema.usable, self.feature_groups))

    def _fit_schema(self, X: Any, keys: RowKeys) -> Schema:
        reading = "ignore", "keep", "categorical", "missing"
        return keys.schema(X, {name: getattr(self, name) for name in reading})


@dataclass(kw_only=True, repr=False, eq=False)
class Settings(TableSettings):
    """Arguments of ``EvalX``, the explainers and ``audit``. See ``SequentialExplainer``."""

    model: Model | None = None
    text: str | None = None
    image_shape: tuple[int, ...] | None = None
    patch_size: int | None = None
    encoder: EncoderArgument | None = None
    network: "equinox.Module | None" = None
    effort: float = 1.0

    _table_space: ClassVar[type[TableSpace]] = TableSpace
    _needs_levels: ClassVar[bool] = True

    @property
    def _explained_model(self) -> Model | None:
        return self.model

    def _fit_space(self, X: Any, keys: RowKeys) -> Space:
        """Find out whether X holds images, text or a table."""
        first = X[0] if isinstance(X, list | tuple) and X else 0
        # A sparse matrix can be a dict too, and has its own error.
        if (isinstance(X, Mapping) and not hasattr(X, "shape")) or isinstance(first, Mapping):
            raise InputError(
                "Dicts are for a fitted model. To fit, make a frame: pandas.DataFrame(X)."
            )
        if self.image_shape is not None or len(getattr(X, "shape", ())) > 2 or np.ndim(first) > 1:
            _refuse(
                self, "images", "feature_groups", "ignore", "keep", "categorical", "missing", "text"
            )
            if self.encoder is None:
                return ImageSpace.fit(X, self.image_shape, self.patch_size)
            _refuse(self, "an encoder's vectors", "network")
            return EncodedSpace.fit(X, self.image_shape, self.patch_size, self.encoder)
        column = find_text_column(X, self) if self.text is None else name_of(self.text)
        if column is not None or is_text(X):
            _refuse(self, "text", "feature_groups", "patch_size", "encoder")
            return TextSpace.fit(X, column)
        _refuse(self, "a table without image_shape", "patch_size", "encoder")
        return self._table_space.fit(X, self._fit_schema(X, keys), self.feature_groups)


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
