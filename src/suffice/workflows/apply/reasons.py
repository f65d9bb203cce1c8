"""Apply an explainer for its reason codes: one row for each decision of one kind."""

from collections.abc import Sequence
from typing import Any

from suffice.data.containers import is_pandas
from suffice.explanation.explainer import Explainer
from suffice.explanation.reasons.codes import ReasonCoder, listed_rows
from suffice.support.errors import InputError, counted
from suffice.workflows.apply.explainers import ExplainerUse
from suffice.workflows.apply.use import ColumnValues, Use


def with_reasons(
    use: Use,
    model: Any,
    outcome: Any,
    top: int | None,
    wording: Any,
    model_outputs: str | None,
    threshold: float | None,
) -> Use:
    """Turn ``use`` into one that lists reasons, if an ``outcome`` is given."""
    if outcome is None:
        options = {
            "top": top,
            "wording": wording,
            "model_outputs": model_outputs,
            "threshold": threshold,
        }
        for name, given in options.items():
            if given is not None:
                raise InputError(
                    f"--{name.replace('_', '-')} ({name}=) needs --reasons (reasons=)."
                )
        return use
    if not isinstance(model, Explainer):
        raise InputError(
            f"--reasons (reasons=) is for explainers, such as `suffice explain` saves, not for "
            f"{type(model).__name__}."
        )
    if not isinstance(model_outputs, str | None):
        raise InputError("model_outputs is the name of a column of X. Add the outputs to X.")
    top = 4 if top is None else top
    return ReasonsUse(model, ReasonCoder(model, outcome, top, wording, model_outputs, threshold))


class ReasonsUse(ExplainerUse):
    """Keep the rows that have an outcome, and give each its reasons."""

    def __init__(self, model: Explainer, coder: ReasonCoder) -> None:
        super().__init__(model)
        self._coder = coder

    def prepare(self, names: Sequence[str]) -> None:
        self._coder.source.prepare(names)

    def reads(self, name: str) -> bool:
        return name == self._coder.source.column

    def output(self, columns: ColumnValues, kept: ColumnValues, like: Any) -> Any:
        before = self._coder.counts["rows"]
        rows, results = self._coder.results(self.inputs(columns, like), columns)
        # A file may have no identifier. Its rows count from 1 here, as they do in messages.
        numbers = {} if is_pandas(like) else {"row_number": before + rows + 1}
        return listed_rows(kept, rows, numbers | results, like)

    def finish(self) -> None:
        self._coder.announce()

    def describe(self, rows: str) -> str:
        listed, outcome = self._coder.counts["listed"], self._coder.outcome
        return f"Listed the {listed:,} of {rows} that have the decision {outcome!r}"

    def remarks(self) -> list[str]:
        counts, lines = self._coder.counts, [self._coder.source.describe()]
        if not self._coder.checked:
            lines.append("The reasons are the explainer's, and are not checked against a model.")
        if disagreed := counts["extended"] + counts["differs"]:
            lines.append(
                f"The shown features gave another decision in {counted(disagreed, 'listed row')}. "
                f"Revealing more settled {counts['extended']:,}: see the column 'agreement'."
            )
        return lines
