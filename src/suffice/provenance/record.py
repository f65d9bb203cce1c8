"""Write the record of a command or of a call. ``suffice.report`` lists its keys."""

import inspect
import os
import platform
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from functools import cache, partial, wraps
from importlib import metadata
from numbers import Integral
from pathlib import Path
from typing import Any, ParamSpec, TypeVar

from suffice.provenance.content import content_hash, is_default, literal, type_name
from suffice.provenance.run import Run, current_run, file_hash, running
from suffice.support.version import __version__

Record = dict[str, Any]
_P = ParamSpec("_P")
_Result = TypeVar("_Result")

# These arguments hold rows, which are hashed and never written out, however few they are.
_ROW_DATA = {
    "X",
    "y",
    "groups",
    "time",
    "test",
    "by",
    "sample_weight",
    "batches",
    "row_names",
    "masks",
    "coordinates",
    "result",
}
# A table has at least ten rows, so a shorter list of strings must be the names of columns.
_MOST_NAMES = 9
_LIBRARIES = ("numpy", "scipy", "scikit-learn", "polars", "jax", "lightgbm")


def _as_field(result: Any, record: Callable[[], Record]) -> Any:
    return replace(result, provenance=record())


def recorded(
    attach: Callable[[Any, Callable[[], Record]], Any] = _as_field,
) -> Callable[[Callable[_P, _Result]], Callable[_P, _Result]]:
    """Make a public function add a record of its call to its result.

    ``attach`` takes the result and a function that makes the record. Only the outermost call is
    recorded, and none within a command, which has a record of its own.
    """

    def decorate(function: Callable[_P, _Result]) -> Callable[_P, _Result]:
        signature = inspect.signature(function)

        @wraps(function)
        def call(*args: _P.args, **named: _P.kwargs) -> _Result:
            bound = signature.bind(*args, **named)
            bound.apply_defaults()
            arguments = dict(bound.arguments)
            arguments |= arguments.pop("settings", {})
            if (run := current_run()) is not None:
                run.arguments = run.arguments or arguments
                return function(*args, **named)
            with running(Run(arguments=arguments)):
                result = function(*args, **named)
            return attach(result, partial(_call_record, function, arguments))

        return call

    return decorate


def command_record() -> Record | None:
    """Return the record of the running command, if it wants one."""
    if (run := current_run()) is None or run.files is None:
        return None
    return _record(run.arguments, run.files) | {"command": run.command}


def _call_record(function: Callable[..., Any], arguments: dict[str, Any]) -> Record:
    """Write a call as code, in which each name stands for data or for an object of the user's."""
    name, estimator = _estimator(arguments)
    source = getattr(estimator, "source_", None)
    if "layer" in arguments:
        source = {"layer": arguments["layer"], "use_raw": arguments["use_raw"]}
    parameters, words, data = inspect.signature(function).parameters, list[str](), {}
    for place, (key, value) in enumerate(arguments.items()):
        if is_default(value, parameters.get(key)):
            continue
        if key == name:
            word = _construction(estimator, cloned=key == "estimator")
        elif key in ("model", "masks") and isinstance(value, str | os.PathLike):
            word = repr(path := os.fspath(value))
            if Path(path).is_file():
                data[path] = file_hash(Path(path))
        elif _holds_rows(key, value):
            word = key
            if found := content_hash(value, source):
                data[key] = found
        else:
            word = _code(key, value)
        words.append(word if place == len(words) and place < 3 else f"{key}={word}")
    return _record(arguments, data) | {"call": f"suffice.{function.__name__}({', '.join(words)})"}


def _record(arguments: dict[str, Any], data: Mapping[str, str]) -> Record:
    """Build what the records of a command and of a call share. ``data`` has the inputs' hashes."""
    name, estimator = _estimator(arguments)
    given, changed = (estimator.get_params(deep=False), _changed(estimator)) if name else ({}, {})
    seed = (given | arguments).get("random_state")
    # None is worth recording only where it is a choice, as in max_leaves=None.
    given = {k: v for k, v in given.items() if v is not None or k in changed}
    given |= {
        key: value
        for key, value in arguments.items()
        if key != name and key not in _ROW_DATA and not _is_unset(value)
    }
    return {
        "version": __version__,
        "date": datetime.now(UTC).date().isoformat(),
        "command": None,
        "call": None,
        "seed": int(seed) if isinstance(seed, Integral) else None,
        "estimator": type(estimator).__name__ if name else None,
        "constraints": {
            key: _described(value) for key, value in given.items() if key != "random_state"
        },
        "data": dict(data),
        "libraries": dict(_libraries()),
    }


def _estimator(arguments: dict[str, Any]) -> tuple[str | None, Any]:
    """Find the estimator that a function fits or judges, and the name of its argument."""
    for name in next(iter(arguments), None), "masks":
        if name and hasattr(arguments.get(name), "get_params"):
            return name, arguments[name]
    return None, None


def _is_unset(value: Any) -> bool:
    return value is None or value is False or (isinstance(value, dict) and not value)


def _holds_rows(key: str, value: Any) -> bool:
    """Whether an argument holds the data of rows, and not merely the names of columns."""
    if key not in _ROW_DATA or value is False:
        return False
    if key == "X":
        return True
    names = value if isinstance(value, list) else [value]
    return len(names) > _MOST_NAMES or not all(isinstance(name, str) for name in names)


def _construction(estimator: Any, cloned: bool) -> str:
    """Write the code that makes an estimator. Unless it is ``cloned``, it may have been fitted."""
    words = [f"{key}={_code(key, value)}" for key, value in _changed(estimator).items()]
    fitted = not cloned and any(key.endswith("_") for key in vars(estimator))
    return f"{type(estimator).__name__}({', '.join(words)}){'.fit(...)' * fitted}"


def _changed(estimator: Any) -> dict[str, Any]:
    """Return the parameters of an estimator that are not at their defaults."""
    defaults = inspect.signature(type(estimator)).parameters
    given = estimator.get_params(deep=False)
    return {key: value for key, value in given.items() if not is_default(value, defaults.get(key))}


def _code(key: str, value: Any) -> str:
    """Write a small plain value out, and leave any other as a variable named for its argument."""
    try:
        return repr(literal(value))
    except ValueError:
        return key


def _described(value: Any) -> Any:
    """Return a small plain value, and for any other its type and perhaps its hash."""
    try:
        return literal(value)
    except ValueError:
        found = content_hash(value)
        return f"<{type_name(value)}{f', SHA-256 {found}' if found else ''}>"


@cache
def _libraries() -> dict[str, str]:
    versions = {"python": platform.python_version()}
    for name in _LIBRARIES:
        with suppress(metadata.PackageNotFoundError):  # Some platforms have no JAX or LightGBM.
            versions[name] = metadata.version(name)
    return versions
