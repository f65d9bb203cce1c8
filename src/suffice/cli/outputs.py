"""Where a command's result goes: a model file, a report, and standard output."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from suffice.support.errors import InputError


@dataclass(frozen=True)
class Outputs:
    """A command's output options. Make it before the work starts, since it checks them.

    ``tables`` maps each option that writes a table, such as ``-o``, to its path.
    """

    as_json: bool
    report: Path | None = None
    save: Path | None = None
    tables: Mapping[str, Path | None] = field(default_factory=dict)

    def __post_init__(self) -> None:
        rivals = ["--json"] * self.as_json + self._piped
        if len(rivals) > 1:
            raise InputError(f"Only one of {' and '.join(rivals)} can use standard output.")

    def deliver(
        self,
        summary: dict[str, Any],
        print_text: Callable[[dict[str, Any]], None],
        *,
        model: Any = None,
        details: dict[str, Any] | None = None,
    ) -> None:
        """Save the model, write the report, and print the summary unless a table is piped.

        The report shows ``details``, if it has more to show than the summary.
        """
        from suffice.reporting.console import notices, print_json

        said = {"notices": notices()}
        if self.save is not None:
            from suffice.storage.model_file import save

            save(model, self.save)
        if self.report is not None:
            from suffice.workflows.report import report

            report((details or summary) | said).save(self.report)
        if not self._piped:
            (print_json if self.as_json else print_text)(summary | said)

    @property
    def _piped(self) -> list[str]:
        return [f"{flag} -" for flag, path in self.tables.items() if str(path) == "-"]
