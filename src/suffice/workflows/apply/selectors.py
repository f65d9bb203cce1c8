"""Apply a panel of columns, a supervised selector, or core rows."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from suffice.data.containers import build_frame, columns_of
from suffice.data.table import read_vector
from suffice.reporting.select.words import REBUILT_VALUES
from suffice.selection.labels import predict_labels
from suffice.selection.margins import column_margins
from suffice.support.errors import counted, notify
from suffice.workflows.apply.use import ColumnValues, Use, predicted_columns


class PanelUse(Use):
    """Cut a table down to the chosen columns, or rebuild the others if it has only those."""

    def __init__(self, panel: Any, rebuild: bool | None, intervals: bool = False) -> None:
        self.schema, self.needed = panel.schema_, panel.selected_.tolist()
        self._panel, self._rebuild, self._intervals = panel, intervals or rebuild, intervals
        self._chosen = dict.fromkeys(self.schema.names[j] for j in self.needed)

    def prepare(self, names: Sequence[str]) -> None:
        if self._rebuild is None:
            others = {self.schema.names[j] for j in self.schema.usable} - self._chosen.keys()
            self._rebuild = others.isdisjoint(names)
        if self._rebuild:
            notify(REBUILT_VALUES)

    def passes(self, name: str) -> bool:
        return not self._rebuild and name in self._chosen

    def inputs(self, columns: ColumnValues, like: Any) -> Any:
        return build_frame({name: columns[name] for name in self._chosen}, like)

    def results(self, X: Any) -> ColumnValues:
        return self._with_estimates(_rebuilt(self._panel, X) if self._rebuild else {}, X, {})

    def _with_estimates(
        self, results: ColumnValues, X: Any, measured: ColumnValues
    ) -> ColumnValues:
        """Add intervals and estimates. ``measured`` marks the values that were not rebuilt."""
        for name, margin in (column_margins(self._panel, X) if self._intervals else {}).items():
            margin = np.where(measured.get(name, False), 0, margin)
            values = np.asarray(results[name], dtype=np.float64)
            results |= {f"{name} (low)": values - margin, f"{name} (high)": values + margin}
        if self._panel.targets_.kind == "columns":
            return results
        estimates = columns_of(self._panel.estimate(X))
        results |= {f"{name} (estimate)": values for name, values in estimates.items()}
        labels = predict_labels(self._panel, X)
        return results | {f"{name} (predicted)": values for name, values in labels.items()}

    def describe(self, rows: str) -> str:
        few = f"the {counted(len(self._chosen), 'chosen column')}"
        if self._rebuild:
            return f"Rebuilt all columns of {rows} from {few}"
        return f"Cut {rows} down to {few}"


class FillUse(PanelUse):
    """Fill the gaps among a table's numbers from the chosen columns, and leave all else."""

    def __init__(self, panel: Any, intervals: bool) -> None:
        super().__init__(panel, True, intervals)
        self._gaps = 0

    def inputs(self, columns: ColumnValues, like: Any) -> Any:
        return super().inputs(columns, like), columns

    def results(self, X: Any) -> ColumnValues:
        chosen, given = X
        results, measured = _rebuilt(self._panel, chosen), {}
        for column in self.schema.columns:
            if (name := column.name) not in given or (
                column.kind == "ignored" and not column.never_varied
            ):
                continue
            if column.kind == "numeric":
                measured[name] = ~np.isnan(numbers := column.encode(read_vector(given[name])))
                results[name] = np.where(measured[name], numbers, np.asarray(results[name]))
                self._gaps += int(np.count_nonzero(~measured[name]))
            else:
                results[name] = given[name]
        return self._with_estimates(results, chosen, measured)

    def describe(self, rows: str) -> str:
        few = counted(len(self._chosen), "chosen column")
        return f"Filled {counted(self._gaps, 'gap')} in {rows} from the {few}"


class SubsetUse(Use):
    """Cut a table down to the chosen columns, and predict the target from them."""

    def __init__(self, selector: Any) -> None:
        self.schema, self.needed = selector.schema_, selector.selected_.tolist()
        self._selector, self.target = selector, selector.target_.column.name
        self._chosen = {self.schema.names[j] for j in self.needed}

    def passes(self, name: str) -> bool:
        return name in self._chosen

    def results(self, X: Any) -> ColumnValues:
        return self.with_cautions(predicted_columns(self._selector, X), X)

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
