"""Lists, costs, keys and wording are read by their headings, as any table is."""

import pytest

from suffice import InputError
from suffice.cli import lists
from suffice.io.notes import read_notes

KNOWN = ["age", "sex", "blood test", "scan"]


@pytest.fixture
def file(tmp_path):
    def write(text):
        (tmp_path / "side.csv").write_text(text, encoding="utf-8")
        return tmp_path / "side.csv"

    return write


@pytest.mark.parametrize(
    "text",
    [
        "SEX\nAge\n",
        "# Protected\nFeature\nsex\nage\n",
        "\ufeffsex\r\n age \r\n",
        ",x\n1,sex\n2,age\n",
    ],
)
def test_a_list_loses_no_name(file, text):
    assert lists.names([f"@{file(text)}"], KNOWN) == ["sex", "age"]


@pytest.mark.parametrize("text", ["gender\nage\n", "blood tests\nage\n"])
def test_an_unknown_first_name_is_no_header(file, text):
    with pytest.raises(InputError, match="no known name"):
        lists.names([f"@{file(text)}"], KNOWN)


@pytest.mark.parametrize(
    "text",
    [
        "Age,1.5\nScan,1200\n",
        'Price (USD),Notes,Test\n$1.5,quick,age\n"$1,200.00",slow,scan\n',
        "Untersuchung;Kosten\nage;1,5\nscan;1.200,0\n",
        "test,minutes,cost\nage,3,1.5\nscan,45,1200\n",
    ],
)
def test_costs_in_any_layout(file, text):
    assert lists.named_numbers([f"@{file(text)}"], "--cost", KNOWN) == {"age": 1.5, "scan": 1200}


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("age,1,5\nscan,2,5\n", "not clear which column"),
        ("age;1,500\nscan;2\n", "not plainly a number"),
        ("age,1\nscan,free\n", "not plainly a number"),
        ("age,1\nage,2\n", "two numbers"),
    ],
)
def test_doubtful_costs_are_refused(file, text, said):
    with pytest.raises(InputError, match=said):
        lists.named_numbers([f"@{file(text)}"], "--cost", KNOWN)


@pytest.mark.parametrize(
    "text",
    [
        "age,calm,1\nsex,calm,−1\n",
        "Reversed,Scale,Item\n0,calm,age\n1,calm,sex\n",
        "item,reverse scored,subscale\nage,,calm\nsex,R,calm\n",
        "scale,item,keyed\ncalm,age,+\ncalm,sex,-\n",
    ],
)
def test_a_key_in_any_layout(file, text):
    assert lists.scoring_key(file(text), KNOWN) == {"calm": {"age": 1, "sex": -1}}


def test_flags_without_a_heading_are_not_taken_for_weights(file):
    with pytest.raises(InputError, match="'weight', 'reversed'"):
        lists.scoring_key(file("age,calm,0\nsex,calm,1\n"), KNOWN)


def test_prerequisites_and_wording_may_come_first(file):
    path = file("prerequisite,test\nblood test,scan\nage,scan\n")
    assert lists.prerequisites([f"@{path}"], KNOWN) == {"scan": ["blood test", "age"]}
    path = file("wording,column\nHow old?,age\nA scan,Scan\n")
    assert read_notes(path, KNOWN)["wording"] == {"age": "How old?", "scan": "A scan"}
