"""Run several ``suffice`` commands in one process, which pays for the imports once.

``suffice.cli.main`` takes over the process's signals, so it cannot run inside pytest. Standard
input is a JSON object of command lines, and the only argument is the folder to run them in.
Standard output gets each one's exit status and output, and the options behind a ``--help``.
"""

import io
import json
import os
import sys
from contextlib import redirect_stderr, redirect_stdout
from unittest.mock import patch

from typer.core import TyperCommand, TyperGroup

from suffice.cli import main


def describe(command, context):
    """Describe a command's arguments and flags. Its help does not say which of them repeat."""
    arguments, flags = [], {}
    for p in command.get_params(context):
        if p.param_type_name == "argument":
            arguments.append({"name": p.metavar, "required": p.required})
            continue
        takes = "nothing" if p.is_flag else "a value, repeatedly" if p.multiple else "a value"
        name = max(p.opts, key=len)
        flags[name] = {"takes": takes, "default": p.default, "required": p.required}
        lists = {"aliases": sorted(set(p.opts) - {name}), "negations": p.secondary_opts}
        flags[name] |= {key: list(names) for key, names in lists.items() if names}
    return {"arguments": arguments, "flags": flags}


def run(line):
    """Run one command line, with nothing to read on standard input."""
    outcome, out, err = {"status": 0}, io.StringIO(), io.StringIO()

    def record(command, context, formatter):
        outcome["options"] = describe(command, context)

    sys.argv, sys.stdin = ["suffice", *line.split()], io.StringIO()
    with (
        patch.object(TyperCommand, "format_help", record),
        patch.object(TyperGroup, "format_help", record),
        redirect_stdout(out),
        redirect_stderr(err),
    ):
        try:
            main()
        except SystemExit as stop:
            outcome["status"] = stop.code or 0
    return outcome | {"out": out.getvalue(), "err": err.getvalue()}


if __name__ == "__main__":
    os.chdir(sys.argv[1])
    lines = json.load(sys.stdin)
    print(json.dumps({name: run(line) for name, line in lines.items()}, default=str))
