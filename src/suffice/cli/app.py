"""The ``suffice`` program: find the command, run it, and turn each failure into one message."""

import importlib
import os
import sys
from collections.abc import Sequence
from contextlib import nullcontext
from types import ModuleType
from typing import Annotated

import typer

from suffice.cli import process
from suffice.cli.binding import SingleValued, bind
from suffice.support.errors import InputError, MissingExtraError, TrainingError, describe_failure
from suffice.support.threads import allowing_threads
from suffice.support.version import __version__

#: The module, within this package, that has each command's function.
COMMANDS = {
    "demo": "demo",
    "select": "select.command",
    "explain": "explain.command",
    "audit": "audit.command",
    "apply": "apply",
    "ask": "ask",
    "export": "export",
    "rows": "rows",
}
_BAD_INPUT = 2


def run_as_process() -> None:
    """Run the command on the command line, and exit with its status."""
    process.rest_idle_threads()
    process.collect_garbage_seldom()
    process.exit_on_interrupt()
    process.buffer_output()
    process.tolerate_any_text()
    process.keep_compiled_code()
    try:
        with allowing_threads():
            status = run(sys.argv[1:])
    except BrokenPipeError:
        status = 1
    try:
        sys.stdout.flush()
    except OSError:
        # Python flushes again on exit, and would report a closed pipe or a full disk once more.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        status = status or _BAD_INPUT
    process.skip_last_collection()
    sys.exit(status)


def run(arguments: Sequence[str]) -> int:
    """Run the command that ``arguments`` name, and return its exit status."""
    named = bool(arguments) and arguments[0] in COMMANDS
    try:
        with _console().narrating() if named else nullcontext(), process.repairing_compiled_code():
            return invoke(arguments or ["--help"])
    except BrokenPipeError:
        raise
    except typer.TyperException as error:
        command = f"suffice {arguments[0]}" if named else "suffice"
        message = f"{' '.join(error.format_message().split())} See '{command} --help'."
    except (InputError, MissingExtraError, TrainingError, OSError) as error:
        message = describe_failure(error)
    except MemoryError:
        message = "There is not enough memory for this table. Use fewer rows or columns."
    _console().print_error(message)
    return _BAD_INPUT


def invoke(arguments: Sequence[str]) -> int:
    """Parse ``arguments`` and call their command, letting its errors through."""
    named = arguments[0] in COMMANDS
    app = typer.Typer(
        rich_markup_mode="rich" if named else None,
        add_completion=False,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    app.callback()(_program)
    for name in arguments[:1] if named else COMMANDS:
        command = importlib.import_module(f"suffice.cli.{COMMANDS[name]}").command
        app.command(name, cls=SingleValued)(bind(command))
    group = typer.main.get_command(app)
    return group.main(list(arguments), prog_name="suffice", standalone_mode=False) or 0


def _console() -> ModuleType:
    # Importing Rich would double the time that ``suffice --help`` takes.
    return importlib.import_module("suffice.reporting.console")


def _print_version(asked: bool) -> None:
    if asked:
        print(f"suffice {__version__}", flush=True)
        raise typer.Exit


def _program(
    version: Annotated[
        bool,
        typer.Option(
            "--version", callback=_print_version, is_eager=True, help="Print the version."
        ),
    ] = False,
) -> None:
    """Which features are enough? Select columns, explain rows and audit explanations."""
