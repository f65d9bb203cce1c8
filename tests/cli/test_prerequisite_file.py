"""``--prerequisite @FILE``."""

import pytest

from suffice import InputError
from suffice.cli.lists import prerequisites

pytestmark = pytest.mark.filterwarnings("ignore::suffice.Notice")


def read(folder, text):
    (folder / "order.csv").write_text(text)
    return prerequisites([f"@{folder / 'order.csv'}"], ["blood", "scan", "biopsy"])


def test_a_feature_is_repeated_for_each_prerequisite(tmp_path):
    text = "feature,prerequisite,note\nbiopsy,scan,always\nbiopsy,blood,by law\n"
    assert read(tmp_path, text) == {"biopsy": ["scan", "blood"]}


@pytest.mark.parametrize(
    "text", ["biopsy,scan,blood\n", "feature,needs,needs too\nbiopsy,scan,blood\n"]
)
def test_a_layout_that_would_be_misread_is_refused(tmp_path, text):
    with pytest.raises(InputError, match="the prerequisite"):
        read(tmp_path, text)
