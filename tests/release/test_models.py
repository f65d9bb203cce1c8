"""Version 1 files keep their arguments and fitted attributes, score alike and go on learning.

``tests/storage/test_fixtures.py`` checks their transforms and predictions.
"""

import pytest

from . import models
from .compare import differences, expected

pytestmark = pytest.mark.filterwarnings("ignore::suffice.Notice")

MODELS = expected("models")


@pytest.mark.parametrize("name", MODELS)
def test_a_file_gives_what_the_release_gave(name):
    found = models.describe(name, MODELS[name]["attributes"])
    assert differences(MODELS[name]["gives"], found, name) == []
