"""``suffice export``: a saved model as a form for a browser."""

from pathlib import Path
from typing import Annotated

import typer

from suffice.cli.options import WRITTEN, Budget, Model
from suffice.support.errors import InputError


def command(
    model: Model,
    output: Annotated[
        Path, typer.Option("-o", "--output", metavar="OUT.html", help="The page to write."), WRITTEN
    ],
    wording: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Each column's question, unit and labels of values."),
    ] = None,
    title: Annotated[str | None, typer.Option(metavar="TEXT", help="The page's heading.")] = None,
    budget: Budget = None,
    currency: Annotated[
        str | None, typer.Option(metavar="CODE", help="For costs: a code such as EUR, or a sign.")
    ] = None,
) -> None:
    """Write a model as one offline page that asks the next question.

    MODEL is a sequential explainer or a flow chart of a table, from suffice explain --save, or
    the columns from suffice select --save, with --target or --key.
    """
    from suffice.reporting.console import say
    from suffice.workflows.export import export

    if output.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"A browser would not open {output} as a page. Use -o form.html.")
    export(model, output, wording=wording, title=title, budget=budget, currency=currency)
    say(f"Wrote {output} ({output.stat().st_size / 1000:,.0f} kB). Open it in a browser.")
