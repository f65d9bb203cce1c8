import doctest
import importlib
import re
from functools import partial
from pathlib import Path

import pytest

import suffice
from suffice.cli.app import invoke

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
MODULES = ["suffice", "suffice.baselines", "suffice.datasets", "suffice.plots"]

pytestmark = pytest.mark.brief_fits


def name_of(page):
    return str(page.relative_to(ROOT))


def code_of(page):
    return re.findall(r"^```python\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)


@pytest.mark.parametrize("page", list(filter(code_of, PAGES)), ids=name_of)
@pytest.mark.filterwarnings("ignore:Rebuilt values have less spread")
@pytest.mark.filterwarnings("ignore:Read .* as separated by semicolons")
@pytest.mark.filterwarnings("ignore:Skipped line 1")
@pytest.mark.filterwarnings("ignore:Read a comma")
@pytest.mark.filterwarnings("ignore:Read 'n/a' as missing in 'weight'")
@pytest.mark.filterwarnings("ignore:Read the dates in 'seen' day first")
def test_the_code_of_a_page_runs(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    invoke(["demo", "-o", "tumours.csv"])
    for trained in ("SequentialExplainer", "audit"):
        monkeypatch.setattr(suffice, trained, partial(getattr(suffice, trained), effort=0.1))
    exec(compile("\n".join(code_of(page)), name_of(page), "exec"), {})


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]


@pytest.mark.parametrize("module", MODULES)
@pytest.mark.filterwarnings("ignore:Read 'n/a' as missing in 'price'")
def test_public_names_have_docstrings_whose_examples_run(module):
    package = importlib.import_module(module)
    runner = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE)
    for name in package.__all__:
        public = getattr(package, name)
        assert public.__doc__, name
        scope = vars(importlib.import_module(public.__module__)).copy()
        runner.run(doctest.DocTestParser().get_doctest(public.__doc__, scope, name, None, None))
    assert runner.failures == 0
