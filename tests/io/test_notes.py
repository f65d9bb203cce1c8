import pytest

from suffice import InputError, Notice
from suffice.io.notes import read_notes, split_labels

KNOWN = ["age", "debt", "007"]


def notes(tmp_path, text, encoding="utf-8"):
    (tmp_path / "notes.csv").write_bytes(text.encode(encoding))
    return read_notes(tmp_path / "notes.csv", KNOWN)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize(
    "text",
    [
        'age,Âge trop bas\ndebt,"Owes, in all"\n',
        "Variable;Libellé\r\nAGE;Âge trop bas\r\ndebt;Owes, in all\r\nother;Unused\r\n",
        "name\tcode\tReason\nage\tR1\tÂge trop bas\ndebt\tR2\tOwes, in all\n007\tR3\t\n",
        '007,ItemLabel,Item\nage,q1,Âge trop bas\ndebt,q2,"Owes, in all"\n',
    ],
)
def test_wording_is_read_with_or_without_a_header(tmp_path, text, encoding):
    assert notes(tmp_path, text, encoding)["wording"] == {
        "age": "Âge trop bas",
        "debt": "Owes, in all",
    }


def test_codes_and_units_stay_as_written(tmp_path):
    assert notes(tmp_path, "age,01\ndebt,1.50\n007,03\n")["wording"] == {
        "age": "01",
        "debt": "1.50",
        "007": "03",
    }
    found = notes(tmp_path, "column,unit,wording\nage,years,Age\ndebt,,Debt\n")
    assert found["wording"] == {"age": "Age", "debt": "Debt"}
    assert found["unit"] == {"age": "years"}


@pytest.mark.parametrize(
    "text",
    [
        "0=No; <=5=Yes, a little",
        "0 = No | <=5 = Yes, a little |",
        "0=No, <=5=Yes, a little",
        "0=No\n<=5=Yes, a little",
    ],
)
def test_labels_of_values_are_split(text):
    assert split_labels("x", text) == {"0": "No", "<=5": "Yes, a little"}


@pytest.mark.parametrize("text", ["18 to 90", "0=No; Yes", "0=No; 0=Yes"])
def test_labels_that_could_be_misread_are_left_out(text):
    with pytest.warns(Notice, match="Left out the values of 'x'"):
        assert split_labels("x", text) == {}


@pytest.mark.parametrize(
    "text",
    [
        "age\ndebt\n",
        "height,Too short\n",
        "age,Young\nage,Old\n",
        "age,Young\ndebt,Owes, in all\n",
        "debt,Owes, in all\nage,Young\n007,Spy\n",
        "feature,wording\nage,Young\n007,Spy\ndebt,Owes, in all\n",
    ],
)
def test_a_file_that_could_be_misread_is_refused(tmp_path, text):
    with pytest.raises(InputError, match=r"notes\.csv"):
        notes(tmp_path, text)
