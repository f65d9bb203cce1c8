"""The demo runs the real commands."""

from pathlib import Path

import pytest


@pytest.mark.filterwarnings("ignore:Set aside 'pixel_")
def test_the_demo_selects_and_explains_and_leaves_nothing_behind(cli, tmp_path):
    outcome = cli("demo")
    assert outcome.status == 0, outcome.err
    selection, explanation = outcome.out.split("$ suffice ")[1:]
    assert "PCA" in selection
    assert "AUROC" in explanation
    assert (Path.cwd(), list(tmp_path.iterdir())) == (tmp_path, [])
