"""``suffice ask``: an adaptive questionnaire."""

from typing import Annotated, Any

import typer

from suffice.cli.options import Budget, Json, Model
from suffice.support.errors import InputError


def command(
    model: Model,
    known: Annotated[
        list[str] | None,
        typer.Option(metavar="COLUMN=VALUE", help="A value known already. It can be repeated."),
    ] = None,
    budget: Budget = None,
    as_json: Json = False,
) -> None:
    """Ask for one row's values until they suffice to predict it.

    MODEL is a sequential explainer or a flow chart of a table, from suffice explain --save.
    """
    from suffice.cli.interview import Interview
    from suffice.labelled.spaces.table import TableSpace
    from suffice.reporting.console import print_json
    from suffice.workflows.apply import load_model

    explainer = load_model(model, budget)
    sequential = hasattr(explainer, "next_feature")
    if not (sequential and isinstance(explainer.space_, TableSpace)):
        held = "one of images" if sequential else type(explainer).__name__
        raise InputError(
            f"ask needs a sequential explainer of a table, or a flow chart, and {model} holds "
            f"{held}. Save one with: suffice explain FILE --target NAME --save MODEL"
        )
    interview = Interview(explainer, _known_values(known or [], explainer.schema_), stderr=as_json)
    advice = interview.run()
    if not as_json:
        interview.conclude(advice)
        return
    print_json(
        {
            "prediction": advice.prediction,
            "probabilities": advice.probabilities,
            "answers": interview.known,
            "unobtainable": interview.unobtainable,
            "stop": advice.stop,
            "cost": advice.cost,
            "cautions": list(advice.cautions),
            "guarantee": interview.guarantee(advice),
        }
    )


def _known_values(pairs: list[str], schema: Any) -> dict[str, Any]:
    from suffice.cli.interview import read_answer
    from suffice.data.features import positions

    values = {}
    for pair in pairs:
        # Both a name and a value may hold "=", as in income=<=50K.
        fitting = [name for name in schema.names if pair.startswith(f"{name}=")]
        name = max(fitting, key=len, default=pair.partition("=")[0])
        column = schema.columns[positions(name, schema.names)[0]]
        if "=" not in pair or column.kind == "ignored":
            raise InputError(f"--known takes COLUMN=VALUE for a column in use, not {pair!r}.")
        text = pair[len(name) + 1 :].strip()
        values[column.name] = read_answer(column, text) if text else None
    return values
