"""Find the workflow of an estimator's family, and run one of its steps.

A workflow is a module with the functions ``evaluate``, ``summarize`` and ``applier``. Their keyword
arguments are the options that apply to the family, and ``UNUSED`` names the facts about rows that
it has no use for.
"""

import inspect
from collections.abc import Callable, Mapping
from importlib import import_module
from types import ModuleType
from typing import Any

from suffice.support.errors import InputError

# By the name of a base class, so that one family's work does not import another's libraries.
_WORKFLOWS = {
    "PanelSelector": "panels",
    "CoreRows": "core_rows",
    "SupervisedSelector": "subsets",
    "RelevanceSelector": "relevance",
    "MaskedEstimator": "explainers",
    "Explanation": "explainers",
    "AuditResult": "explainers",
}
# The options with which a user of ``suffice apply`` can meet a refusal.
_ALSO_FLAGS = (
    "rebuild",
    "fill",
    "intervals",
    "reasons",
    "top",
    "wording",
    "model_outputs",
    "threshold",
)
_TAKES = {
    "evaluate": "one of suffice's selectors or explainers, such as ColumnSelector(k=10)",
    "apply": "one of suffice's models",
    "report": "a fitted selector or explainer, or a result such as that of evaluate or audit",
}


def workflow_of(model: Any, caller: str) -> ModuleType:
    """Import the workflow of a model, on behalf of the public function ``caller``."""
    for base in type(model).__mro__:
        if base.__module__.startswith("suffice.") and base.__name__ in _WORKFLOWS:
            return import_module(f"suffice.workflows.{_WORKFLOWS[base.__name__]}")
    raise not_ours(model, caller)


def not_ours(model: Any, caller: str) -> InputError:
    """Say that a public function does not take this kind of object."""
    return InputError(f"{caller} takes {_TAKES[caller]}, not a {type(model).__name__}.")


def run_step(step: Callable[..., Any], model: Any, *given: Any, **options: Any) -> Any:
    """Call a step with the options that it takes, and refuse any other that was given."""
    taken = inspect.signature(step).parameters
    refuse(model, {name: value for name, value in options.items() if name not in taken})
    return step(model, *given, **{name: options[name] for name in options if name in taken})


def refuse(model: Any, options: Mapping[str, Any]) -> None:
    """Raise if any of these options, which do not apply to the model, was given."""
    for name, value in options.items():
        if value is not None and value is not False:
            named = f"--{name.replace('_', '-')} ({name}=)" if name in _ALSO_FLAGS else name
            raise InputError(f"{named} does not apply to {type(model).__name__}. Leave it out.")
