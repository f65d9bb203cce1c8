"""A partly known row, and the answer to what should be found out next."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from suffice.data.containers import columns_of, in_memory, is_frame
from suffice.data.features import positions
from suffice.data.labels import label_of
from suffice.data.new_rows.parsed import ParsedRows, encode_and_check
from suffice.data.new_rows.records import Records
from suffice.data.table import Header
from suffice.labelled.spaces.space import Masks, Space
from suffice.labelled.spaces.table import TableSpace
from suffice.support.errors import InputError, listing


@dataclass(frozen=True)
class NextFeature:
    """What to find out next, and the prediction from what is known.

    ``ranking`` lists the features that can still be had, best first, each with the margin by
    which its expected gain beats its price at this budget; an included one has infinity. A flow
    chart lists only those that it asks for next, each with the chance that it does. ``stop`` is
    None while another is needed, and else one of an ``Explanation``'s ``stops``. If a wanted
    answer was lacking, it is "incomplete" in place of "enough" or "sure". If no value was given
    either, it is "unanswered", and there is no prediction. ``cost`` is what the known features
    cost, with any that are partly known. ``cautions`` describes the doubtful values.
    """

    ranking: list[tuple[Any, float]]
    stop: str | None
    prediction: Any
    probabilities: dict[Any, float] | None
    cost: float = 0.0
    cautions: tuple[str, ...] = ()

    @property
    def enough(self) -> bool:
        """Whether to stop asking."""
        return self.stop is not None

    @property
    def feature(self) -> Any:
        """The feature to find out next, or None when it is time to stop."""
        return None if self.enough else self.ranking[0][0]


def stop_when_lacking(stop: str, has_no_value: bool) -> str:
    """Correct the reason for stopping of a row that lacks an answer that was wanted."""
    if has_no_value:
        return "unanswered"
    return "incomplete" if stop in ("enough", "sure") else stop


class PartlyKnown(NamedTuple):
    """One row, as it was read and as the model's ``values``, and masks of 1 x features.

    ``shown`` features are known, and ``barred`` ones cannot be had. A barred group is still
    ``charged`` if some of its columns are known, since its test was done.
    """

    parsed: ParsedRows
    values: NDArray[np.floating]
    shown: Masks
    barred: Masks
    charged: Masks


def partly_known(space: Space, known: Any, unobtainable: Any) -> PartlyKnown:
    """Encode one row, and mark its known features and its unobtainable ones."""
    if not isinstance(space, TableSpace):
        raise InputError("next_feature is for tables.")
    if is_frame(known := in_memory(known)) and len(known) == 1:
        known = {label_of(name): values.to_list()[0] for name, values in columns_of(known).items()}
    if is_frame(known) or not hasattr(known, "items"):
        raise InputError(
            "Give one row, as a dict from the names of its known columns to their values."
        )
    schema, features = space.schema, space.features
    where = {name: j for j, name in enumerate(schema.names)}
    answers = {}
    for key, value in known.items():
        exact = type(key) is str and key in where
        j = where[key] if exact else positions([key], schema.names)[0]
        if j in answers:
            raise InputError(f"The row has {schema.names[j]!r} more than once. Keep one.")
        answers[j] = value
    row = Records(Header(schema.names, schema.named), [[answers.get(j)] for j in where.values()])
    usable = schema.usable.tolist()
    sources = [j if j in answers else -1 for j in usable]
    codes, raw = encode_and_check(row, sources, [schema.columns[j] for j in usable])
    charged, barred = np.zeros((2, 1, len(features)), dtype=bool)
    barred[0, features.find(unobtainable)] = True
    for feature in {features.owner[j] for j in answers} - {-1}:
        name = features.names[feature]
        absent = [schema.names[j] for j in features.columns(feature) if j not in answers]
        if absent and not barred[0, feature]:
            raise InputError(
                f"The group {name!r} comes as a whole, but {listing(absent)} is not given. "
                "Give None for a value that is missing, or list the group as unobtainable."
            )
        if barred[0, feature] and not absent:
            raise InputError(f"{name!r} is both known and unobtainable. Take it out of one.")
        charged[0, feature] = True
    parsed = ParsedRows(schema, row, row.header, usable, codes, raw)
    return PartlyKnown(parsed, space.scaled(codes), charged & ~barred, barred, charged)
