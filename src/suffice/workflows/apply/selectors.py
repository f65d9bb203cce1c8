"""Apply a panel of columns, a supervised selector, or core rows."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from suffice.data.containers import build_frame, columns_of
from suffice.reporting.select.words import NEGATIVE_WEIGHTS, REBUILT_VALUES
from suffice.support.errors import counted, notify
from suffice.workflows.apply.use import ColumnValues, Use, predicted_columns


class PanelUse(Use):
    """Cut a table down to the chosen columns, or rebuild the others if it has only those."""

    def __init__(self, panel: Any, rebuild: bool | None) -> None:
        self.schema, self.needed = panel.schema_, panel.selected_.tolist()
        self._panel, self._rebuild = panel, rebuild
        self._chosen = dict.fromkeys(self.schema.names[j] for j in self.needed)

    def prepare(self, names: Sequence[str]) -> None:
        if self._rebuild is None:
            others = {self.schema.names[j] for j in self.schema.usable} - self._chosen.keys()
            self._rebuild = others.isdisjoint(names)
        if self._rebuild:
            notify(REBUILT_VALUES)
        if self._panel.targets_.has_reversed_items and self._panel.item_range is None:
            notify(NEGATIVE_WEIGHTS)

    def passes(self, name: str) -> bool:
        return not self._rebuild and name in self._chosen

    def inputs(self, columns: ColumnValues, like: Any) -> Any:
        return build_frame({name: columns[name] for name in self._chosen}, like)

    def results(self, X: Any) -> ColumnValues:
        results = _rebuilt(self._panel, X) if self._rebuild else {}
        if self._panel.targets_.kind == "columns":
            return results
        estimates = columns_of(self._panel.estimate(X))
        return results | {f"{name} (estimate)": values for name, values in estimates.items()}

    def describe(self, rows: str) -> str:
        few = f"the {counted(len(self._chosen), 'chosen column')}"
        if self._rebuild:
            return f"Rebuilt all columns of {rows} from {few}"
        return f"Cut {rows} down to {few}"


class SubsetUse(Use):
    """Cut a table down to the chosen columns, and predict the target from them."""

    def __init__(self, selector: Any) -> None:
        self.schema, self.needed = selector.schema_, selector.selected_.tolist()
        self._selector, self.target = selector, selector.target_.column.name
        self._chosen = {self.schema.names[j] for j in self.needed}

    def passes(self, name: str) -> bool:
        return name in self._chosen

    def results(self, X: Any) -> ColumnValues:
        return predicted_columns(self._selector, X)

    def describe(self, rows: str) -> str:
        return f"Predicted {rows} from the {counted(len(self._chosen), 'chosen column')}"


class CoreRowsUse(Use):
    """Rebuild each row from the core rows, or give the weight of each of those in it."""

    def __init__(self, core: Any, rebuild: bool | None) -> None:
        self.schema, self.needed = core.schema_, core.schema_.usable.tolist()
        self._core, self._rebuild = core, rebuild is not False

    def results(self, X: Any) -> ColumnValues:
        if self._rebuild:
            return _rebuilt(self._core, X)
        names = [f"row_{position + 1}" for position in self._core.selected_]
        return dict(zip(names, np.asarray(self._core.transform(X)).T, strict=True))

    def describe(self, rows: str) -> str:
        few = f"the {counted(len(self._core.selected_), 'core row')}"
        if self._rebuild:
            return f"Rebuilt {rows} from {few}"
        return f"Found the weights of {few} in {rows}"


def _rebuilt(model: Any, X: Any) -> ColumnValues:
    """Rebuild the columns that are features, and the constant ones, whose value is known."""
    rebuilt = zip(model.schema_.columns, columns_of(model.reconstruct(X)).values(), strict=True)
    return {c.name: values for c, values in rebuilt if c.kind != "ignored" or c.categories}
