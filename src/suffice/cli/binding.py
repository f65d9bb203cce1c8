"""Turn a command's function into one that Typer can call, and guard the paths that it writes."""

import dataclasses
import inspect
import os
import re
import shlex
from collections import Counter
from collections.abc import Callable, Iterator
from itertools import chain
from pathlib import Path
from typing import Any

from typer import Context
from typer.core import TyperCommand, TyperOption

from suffice.cli.options import WRITTEN
from suffice.provenance.run import Run, running
from suffice.support.atomic import check_writable
from suffice.support.errors import InputError

_STYLES = ("as_json", "details")


class SingleValued(TyperCommand):
    """A command that refuses a repeated option, where Click would keep the last value.

    It leaves the words that were typed for each parameter in the context's ``meta["words"]``.
    """

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        typed, _, order = self.make_parser(ctx).parse_args(list(args))
        for option, count in Counter(order).items():
            if (
                count > 1
                and isinstance(option, TyperOption)
                and not (option.multiple or option.is_flag)
            ):
                raise InputError(f"{option.opts[0]} is given {count} times. It takes one value.")
        arguments_first = sorted(dict.fromkeys(order), key=lambda p: isinstance(p, TyperOption))
        ctx.meta["words"] = {p.name: _words(p, typed.get(p.name or "")) for p in arguments_first}
        return super().parse_args(ctx, args)


def _words(parameter: Any, typed: Any) -> list[str]:
    """Write a parameter as it was typed, but with its first flag, and that apart from its value."""
    if not isinstance(parameter, TyperOption):
        return [f"./{typed}" if re.match("-.", str(typed)) else typed]
    if parameter.is_flag:
        return (parameter.opts if typed else parameter.secondary_opts)[:1]
    values = typed if parameter.multiple else [typed]
    return [word for value in values for word in (parameter.opts[0], value)]


def bind(command: Callable[..., None]) -> Callable[..., None]:
    """Spread each dataclass parameter of ``command`` into one option per field.

    Before the command runs, each path marked ``WRITTEN`` is checked: it can be written, and it
    is no other path on the command line. The command then runs as a ``Run``, for its record.
    """
    declared = _parameters(command)
    groups: dict[str, Any] = {
        p.name: p.annotation for p in declared if dataclasses.is_dataclass(p.annotation)
    }
    members = {name: _parameters(group) for name, group in groups.items()}
    spread = [member for p in declared for member in members.get(p.name, [p])]
    written = {p.name for p in spread if WRITTEN in getattr(p.annotation, "__metadata__", ())}

    def call(context: Context, **values: Any) -> None:
        outputs = [path for name in sorted(written) for path in _paths(values[name])]
        inputs = [path for name in values.keys() - written for path in _paths(values[name])]
        check_outputs(outputs, inputs)
        # The outputs shape no figure, and leaving them out lets two runs' records be equal.
        words = (w for n, w in context.meta["words"].items() if n not in {*written, *_STYLES})
        line = shlex.join(["suffice", str(context.info_name), *chain.from_iterable(words)])
        run = Run(line, files={} if values.get("as_json") or values.get("report") else None)
        for name, group in groups.items():
            values[name] = group(**{p.name: values.pop(p.name) for p in members[name]})
        with running(run):
            command(**values)

    spread.append(inspect.Parameter("context", inspect.Parameter.KEYWORD_ONLY, annotation=Context))
    call.__doc__ = command.__doc__
    call.__signature__ = inspect.Signature(spread)  # type: ignore[attr-defined]
    call.__annotations__ = {p.name: p.annotation for p in spread}
    return call


def check_outputs(outputs: list[Path], inputs: list[Path]) -> None:
    """Raise if an output cannot be written, or would replace an input or another output."""
    for position, output in enumerate(outputs):
        if str(output) == "-":
            continue
        check_writable(output)
        if any(_same_file(output, path) for path in inputs):
            raise InputError(
                f"Writing {output} would overwrite an input of this command. Choose another name."
            )
        if any(_same_file(output, path) for path in outputs[:position]):
            raise InputError(f"{output} is given for two outputs. Give each its own name.")


def _parameters(function: Callable[..., Any]) -> list[inspect.Parameter]:
    parameters = inspect.signature(function, eval_str=True).parameters.values()
    return [parameter.replace(kind=parameter.KEYWORD_ONLY) for parameter in parameters]


def _paths(value: object) -> Iterator[Path]:
    for item in value if isinstance(value, list | tuple) else [value]:
        if isinstance(item, Path):
            yield item
        elif isinstance(item, str) and (listed := re.fullmatch(r"(?:[^=]*=)??@(.+)", item)):
            yield Path(listed[1])


def _same_file(output: Path, other: Path) -> bool:
    try:
        known = os.fstat(0) if str(other) == "-" else other.stat()
        return output.is_file() and os.path.samestat(output.stat(), known)
    except OSError:
        return os.path.realpath(output) == os.path.realpath(other)
