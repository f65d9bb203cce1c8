"""Options that several commands share.

A command takes a whole group by annotating one parameter with its dataclass. ``--help`` imports
this module, so whatever is slow to import is imported where it is used.
"""

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import asdict, dataclass, fields
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal, NamedTuple, get_args

import typer

from suffice.cli import lists
from suffice.io.format import FileFormat, output_format
from suffice.support.errors import InputError

if TYPE_CHECKING:
    from suffice.io.source import TableSource

WRITTEN = "written"
"""Marks a path that the command writes, as in ``Annotated[Path, typer.Option(), WRITTEN]``."""


def option(panel: str, flags: str, metavar: str | None, text: str) -> Any:
    """Declare an option under a heading of the help. ``flags`` are separated by spaces."""
    return typer.Option(
        *flags.split(), metavar=metavar or "", help=text, rich_help_panel=panel, show_default=False
    )


constraint = partial(option, "Constraints (each can be repeated; @FILE reads many)")
Names = list[str] | None


class Parsed(NamedTuple):
    """Marks an option whose words need reading, given the names of the columns and groups."""

    read: Callable[[Any, Sequence[str]], Any]


AS_NAMES = Parsed(lists.names)
CostList = Annotated[
    Names,
    constraint("--cost", "NAME=COST", "A cost; the default is 1."),
    Parsed(lambda words, known: lists.named_numbers(words, "--cost", known)),
]


def flags_given(*groups: Any) -> dict[str, str]:
    """Map each field of these groups of options that is not at its default to its flag."""
    return {
        # Within Annotated, Typer keeps an option's first flag as its default.
        field.name: get_args(field.type)[1].default
        for group in groups
        for field in fields(group)
        if getattr(group, field.name) != field.default
    }


def parameters(group: Any, known: Sequence[str]) -> dict[str, Any]:
    """Read the options that were given. A field has the name of the parameter that it sets."""
    given = {name: getattr(group, name) for name in flags_given(group)}
    for field in fields(group):
        for mark in get_args(field.type):
            if isinstance(mark, Parsed) and field.name in given:
                given[field.name] = mark.read(given[field.name], known)
    return given


def flags_beyond(estimator: Any, *groups: Any, but: Collection[str] = ()) -> list[str]:
    """List the flags that were given, for which this class of estimator has no parameter."""
    taken = {field.name for field in fields(estimator)}.union(but)
    return [flag for name, flag in flags_given(*groups).items() if name not in taken]


def as_words(group: Any, names: Collection[str] | None = None) -> list[str]:
    """Write the options that were given, or these of them, as a command line has them."""
    words = []
    for name, flag in flags_given(group).items():
        if names is not None and name not in names:
            continue
        if isinstance(value := getattr(group, name), bool):
            words.append(flag.split("/")[0 if value else 1])
        else:
            for item in value if isinstance(value, list) else [value]:
                words += [flag, str(item)]
    return words


def _reading(flags: str, metavar: str | None, text: str) -> Any:
    return option("Reading the file (each is guessed if left out)", flags, metavar, text)


def _columns(flags: str, metavar: str, text: str) -> Any:
    return option("Columns (each option can be repeated)", flags, metavar, text)


def _check_is_file(path: Path | None) -> Path | None:
    if str(path) == "-":
        raise InputError("A model or a report cannot go to standard output. Give a file name.")
    return path


def _file(flag: str, metavar: str, text: str) -> Any:
    return typer.Option(
        flag, metavar=metavar, help=text, rich_help_panel="Output", callback=_check_is_file
    )


def _check_format(path: Path | None) -> Path | None:
    if path is not None:
        output_format(path)
    return path


File = Annotated[
    Path,
    typer.Argument(
        metavar="FILE",
        help="A table: CSV, TSV, Parquet, Excel, SPSS, Stata, SAS, .npy or .npz, "
        "or - for standard input.",
    ),
]
Model = Annotated[Path, typer.Argument(metavar="MODEL", help="A file written by --save.")]
Budget = Annotated[
    float | None,
    typer.Option(metavar="COST", help="Another budget, for a sequential explainer or flow chart."),
]
Seed = Annotated[int, typer.Option(min=0, max=2**32 - 1, metavar="N", help="The random seed.")]
Missing = Annotated[
    list[str] | None,
    _columns("--missing", "COLUMN=VALUE", "A code that means missing; * is every column."),
]
Json = Annotated[bool, option("Output", "--json", None, "Print the result as JSON.")]
Details = Annotated[bool, option("Output", "--details", None, "Print every table and figure.")]
Report = Annotated[Path | None, _file("--report", "OUT.html", "Write a report."), WRITTEN]
Save = Annotated[Path | None, _file("--save", "MODEL", "Save the fitted model."), WRITTEN]
Output = Annotated[
    Path | None,
    typer.Option(
        "-o",
        "--output",
        metavar="OUT",
        help="Write a table: .csv or .tsv (also .gz), .parquet, .xlsx, .npy, or - for stdout.",
        rich_help_panel="Output",
        callback=_check_format,
    ),
    WRITTEN,
]


@dataclass(frozen=True)
class Reading:
    """Overrides of the guesses about a file's format."""

    separator: Annotated[
        str | None, _reading("--separator", "CHAR", "A character, or tab or space.")
    ] = None
    decimal: Annotated[str | None, _reading("--decimal", ".|,", "The decimal mark.")] = None
    encoding: Annotated[str | None, _reading("--encoding", "NAME", "Such as utf-8 or cp1252.")] = (
        None
    )
    header: Annotated[
        bool | None, _reading("--header/--no-header", None, "Whether a row names the columns.")
    ] = None
    skip_lines: Annotated[int | None, _reading("--skip-lines", "N", "Lines above the header.")] = (
        None
    )
    skip_footer: Annotated[
        int | None, _reading("--skip-footer", "N", "Lines to drop from the end.")
    ] = None
    sheet: Annotated[str | None, _reading("--sheet", "NAME", "The sheet of a workbook.")] = None
    array: Annotated[str | None, _reading("--array", "NAME", "The array of a .npz file.")] = None
    day_first: Annotated[
        bool | None, _reading("--day-first/--month-first", None, "How to read 01/02/2024.")
    ] = None
    levels: Annotated[
        Path | None, _reading("--levels", "FILE", "Answers in words, one a line, lowest first.")
    ] = None

    def open(self, file: Path, expected_names: Iterable[str] = ()) -> "TableSource":
        """Open ``file`` as a table, to read whole or in batches."""
        from suffice.io.read import open_table

        stated = asdict(self)
        stated["levels"] = self.levels and lists.answer_levels(self.levels)
        return open_table(file, FileFormat(**stated, expected_names=frozenset(expected_names)))


@dataclass(frozen=True)
class Columns:
    """Overrides of the guesses about what each column holds."""

    ignore: Annotated[list[str] | None, _columns("--ignore", "NAME", "Leave a column out.")] = None
    keep: Annotated[
        list[str] | None, _columns("--keep", "NAME", "Use a column that would be set aside.")
    ] = None
    categorical: Annotated[
        list[str] | None, _columns("--categorical", "NAME", "Treat its values as categories.")
    ] = None
    missing: Missing = None

    def missing_codes(self) -> dict[Any, list[str]]:
        """Return the values of ``--missing``, by column."""
        codes: dict[str, list[str]] = {}
        for pair in self.missing or []:
            name, equals, value = pair.rpartition("=")
            if not (name and equals):
                raise InputError(
                    f"--missing takes COLUMN=VALUE, such as --missing age=-9, not {pair!r}."
                )
            codes.setdefault(name, []).append(value)
        return codes


@dataclass(frozen=True)
class Splitting:
    """How rows are held out."""

    split_by: Annotated[
        str | None,
        option("Held-out rows", "--split-by", "NAME", "Keep the rows of one subject together."),
    ] = None
    time: Annotated[
        str | None, option("Held-out rows", "--time", "NAME", "Hold out the latest rows.")
    ] = None
    no_split_by: Annotated[
        bool, option("Held-out rows", "--no-split-by", None, "Take no column for the subject.")
    ] = False
    no_time: Annotated[
        bool, option("Held-out rows", "--no-time", None, "Take no column for the time.")
    ] = False

    def __post_init__(self) -> None:
        if self.split_by and self.no_split_by:
            raise InputError("Give --split-by or --no-split-by, not both.")
        if self.time and self.no_time:
            raise InputError("Give --time or --no-time, not both.")

    def arguments(self, groups: Any, time: Any) -> dict[str, Any]:
        """Return these as the library's ``groups`` and ``time``, or False where turned off."""
        return {
            "groups": False if self.no_split_by else groups,
            "time": False if self.no_time else time,
        }


goal_option = partial(option, "What to predict")


@dataclass(frozen=True)
class Prediction:
    """The target, and how decisions about it are made."""

    target: Annotated[
        Names, goal_option("--target", "NAME", "What to predict; select takes many, or @FILE.")
    ] = None
    event: Annotated[
        str | None,
        goal_option("--event", "NAME", "The target is a time; this says if an event ended it."),
    ] = None
    horizon: Annotated[
        float | None,
        goal_option("--horizon", "TIME", "Predict whether the event comes by this time."),
    ] = None
    task: Annotated[
        Literal["auto", "classification", "regression"],
        goal_option("--task", "NAME", "classification or regression; guessed."),
    ] = "auto"
    positive: Annotated[
        str | None,
        goal_option("--positive", "CLASS", "The class that a threshold is for, or the event's."),
    ] = None
    threshold: Annotated[
        float | None,
        goal_option("--threshold", "CHANCE", "Decide for that class from this chance up."),
    ] = None
    weight: Annotated[str | None, goal_option("--weight", "NAME", "How much each row counts.")] = (
        None
    )

    def columns(self, known: Sequence[str]) -> list[str]:
        """List the columns that y is read from, with any event first."""
        targets = lists.names(self.target, known)
        if self.event is not None and len(targets) != 1:
            raise InputError("--event needs one --target: the time until the event or censoring.")
        return targets if self.event is None else [self.event, *targets]
