"""Say of each new row which of its values should make a reader doubt its prediction.

``used`` marks the values that a prediction rests on, as rows x the columns of the parsed rows.
``reporting/form/templates`` follows the same rules.
"""

from collections import defaultdict

import numpy as np

from suffice.data.new_rows.drift import describe_value, unfamiliar
from suffice.data.new_rows.parsed import ParsedRows
from suffice.data.table import read_objects
from suffice.support.arrays import Flags


def lacking(rows: ParsedRows) -> Flags:
    """Mark the gaps that are no answer, because fitting saw none in their column."""
    schema = rows.schema
    expected = [schema.gaps_are_answers or schema.columns[j].has_gaps for j in rows.columns]
    return np.isnan(rows.codes) & np.logical_not(expected)


def without_values(rows: ParsedRows, used: Flags) -> Flags:
    """Mark the rows that use nothing but gaps."""
    return ~(used & ~np.isnan(rows.codes)).any(axis=1)


def cautions(rows: ParsedRows, used: Flags) -> dict[int, list[str]]:
    """Describe the doubtful values of each row that has some, by the row's position."""
    found = defaultdict(list)
    for place in np.flatnonzero(used.any(axis=0)).tolist():
        column, codes = rows.schema.columns[rows.columns[place]], rows.codes[:, place]
        gaps = np.flatnonzero(used[:, place] & np.isnan(codes))
        for row, value in zip(gaps.tolist(), rows.readable(place, gaps), strict=True):
            if value is not None and column.unseen(read_objects([value])):
                found[row].append(f"{column.name} is {value}, which counts as missing")
            elif not column.has_gaps:
                found[row].append(f"{column.name} is missing, which it never was in fitting")
        for row in np.flatnonzero(used[:, place] & unfamiliar(column, codes)).tolist():
            found[row].append(f"{column.name} is {describe_value(column, codes[row])}")
    return found
