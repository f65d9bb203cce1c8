"""The first and last lines of the small files that name columns."""

import pytest

from suffice import InputError
from suffice.cli.lists import named_numbers, scoring_key
from suffice.io.notes import read_notes

KNOWN = ["age", "bmi", "total", "#children"]


def write(folder, text):
    (folder / "list.csv").write_text(text)
    return folder / "list.csv"


def costs(folder, text):
    return named_numbers([f"@{write(folder, text)}"], "--cost", KNOWN)


@pytest.mark.parametrize(
    "text",
    [
        "Prices this year\n\nage,1\nbmi,2\n",
        "age,1\nbmi,2\n\nSource: price list\n",
        "age,1\nbmi,2\nSum,3\n",
    ],
)
def test_a_title_and_a_footer_are_left_out(tmp_path, text):
    assert costs(tmp_path, text) == {"age": 1, "bmi": 2}


def test_a_column_called_total_is_no_footer(tmp_path):
    assert costs(tmp_path, "age,1\nbmi,2\ntotal,3\n") == {"age": 1, "bmi": 2, "total": 3}
    notes = read_notes(write(tmp_path, "age,Age\nbmi,Weight\nTotal,All of it\n"), KNOWN)
    assert notes["wording"]["total"] == "All of it"


def test_a_first_line_with_empty_cells_is_no_title(tmp_path):
    key = write(tmp_path, "age,risk,,\nbmi,risk,-1,Weight\ntotal,risk,2,All of it\n")
    assert scoring_key(key, KNOWN) == {"risk": {"age": 1, "bmi": -1, "total": 2}}


@pytest.mark.parametrize(
    "text",
    [
        "total\nage,1\nbmi,2\n",
        "age,1\nbmi,2\ntotal\n",
        "age,1,a\n#children,2\nbmi,2,b\ntotal,3,c\n",
    ],
)
def test_a_short_line_about_a_column_is_refused(tmp_path, text):
    with pytest.raises(InputError, match=r"list\.csv"):
        costs(tmp_path, text)
