"""Where a command's result goes: a model file, a report, and standard output."""

import shlex
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, cast

from suffice.io.format import ANNDATA, WRITTEN_KINDS, output_format
from suffice.provenance.run import Run, current_run
from suffice.support.atomic import MODEL, REPORT, check_replaceable
from suffice.support.errors import InputError, describe_failure


@dataclass(frozen=True)
class Outputs:
    """A command's output options. Make it before the work starts, since it checks them.

    ``tables`` maps each option that writes a table, such as ``-o``, to its path.
    """

    as_json: bool
    details: bool
    report: Path | None = None
    save: Path | None = None
    tables: Mapping[str, Path | None] = field(default_factory=dict)

    def __post_init__(self) -> None:
        to_stdout = ["--json"] * self.as_json + self._piped
        if len(to_stdout) > 1:
            raise InputError(f"Only one of {' and '.join(to_stdout)} can use standard output.")
        for path, kind in (self.save, MODEL), (self.report, REPORT):
            if path is not None:
                check_replaceable(path, kind)
        for flag, path in self.tables.items():
            if path is not None and str(path) != "-":
                kind = ANNDATA if flag == "--annotate" else WRITTEN_KINDS[output_format(path)]
                check_replaceable(path, kind)

    def deliver(
        self,
        summary: dict[str, Any],
        *,
        model: Any = None,
        whole: dict[str, Any] | None = None,
        writers: Mapping[str, Callable[[Path], None]] | None = None,
    ) -> None:
        """Save the model, print the summary unless a table is piped, and write the other files.

        ``whole`` is for the terminal and the report, if it has more than the JSON. ``writers`` has
        a function for each option in ``tables``. One output that fails does not stop the others.
        """
        from suffice.provenance.record import command_record
        from suffice.reporting.console import notices, print_json
        from suffice.reporting.summary import jsonable

        run_details = {"notices": notices(), "provenance": jsonable(command_record())}
        steps: list[Callable[[], None]] = []
        if self.save is not None:
            from suffice.storage.model_file import save

            steps.append(partial(save, model, self.save))
        shown = (whole or summary) | run_details
        if self.as_json:
            steps.append(partial(print_json, summary | run_details))
        elif not self._piped:
            steps.append(partial(self._print, shown, model is not None))
        for flag, write in (writers or {}).items():
            if (path := self.tables[flag]) is not None:
                steps.append(partial(write, path))
        if (page := self.report) is not None:
            from suffice.workflows.report import report

            steps.append(lambda: report(shown).save(page))
        _attempt_all(steps)

    def _print(self, summary: dict[str, Any], has_model: bool) -> None:
        from suffice.reporting.console import say
        from suffice.reporting.document import document_of
        from suffice.reporting.terminal import print_document

        print_document(document_of(summary), self.details)
        typed = cast(str, cast(Run, current_run()).command)
        if self.save is not None:
            new = "NEW_IMAGES" if summary.get("unit") in ("patch", "pixel") else "NEW_ROWS.csv"
            step = shlex.join(["suffice", "apply", str(self.save), new, "-o", "out.csv"])
        else:
            step = typed + " --details" * (not self.details)
            step += " --report report.html" * (self.report is None and summary["kind"] != "score")
            step += " --save model.suffice" * has_model
        if step != typed:
            say()
            say("Next: ", (step, "cyan"), wrap=False)

    @property
    def _piped(self) -> list[str]:
        return [f"{flag} -" for flag, path in self.tables.items() if str(path) == "-"]


def _attempt_all(steps: list[Callable[[], None]]) -> None:
    """Run every step, and then raise one error for those that failed."""
    failures: list[str] = []
    closed: BaseException | None = None
    for step in steps:
        try:
            step()
        except (BrokenPipeError, SystemExit) as error:  # Rich exits when its pipe is closed.
            closed = error
        except (InputError, OSError) as error:
            failures.append(describe_failure(error))
    if failures:
        rest = " The other outputs are complete." * (len(failures) < len(steps))
        raise InputError(" ".join(failures) + rest)
    if closed is not None:
        raise closed
