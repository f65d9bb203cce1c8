"""Deferring slow imports changes nothing that a later import or scikit-learn can see."""

import subprocess
import sys

import pytest

from suffice.cli.imports import _deferred


@pytest.fixture
def slow_module(tmp_path, monkeypatch):
    (tmp_path / "slow_module.py").write_text("VALUE = object()")
    monkeypatch.syspath_prepend(tmp_path)
    yield
    sys.modules.pop("slow_module", None)


def test_a_kept_proxy_reads_the_real_module(slow_module):
    with _deferred("slow_module"):
        kept = __import__("slow_module")
    assert "slow_module" not in sys.modules
    assert kept.VALUE is __import__("slow_module").VALUE


def test_a_module_that_is_used_in_the_block_is_imported_once(slow_module):
    with _deferred("slow_module"):
        from slow_module import VALUE
    assert sys.modules["slow_module"].VALUE is VALUE


def test_a_module_that_is_absent_or_imported_is_left_alone():
    with _deferred("absent_module"), pytest.raises(ImportError):
        __import__("absent_module")
    with _deferred("subprocess"):
        assert __import__("subprocess") is subprocess
    assert sys.modules["subprocess"] is subprocess


def test_scikit_learn_sees_the_real_modules_afterwards():
    code = """
import sys
from suffice.cli.imports import _Proxy, import_base_classes
import_base_classes()
assert not {"pandas", "scipy.stats", "sklearn.feature_selection"} & sys.modules.keys()
holders = [m for name, m in sys.modules.items() if name.startswith(("sklearn", "scipy"))]
kept = [value for m in holders for value in vars(m).values() if type(value) is _Proxy]

import pandas, scipy.stats, sklearn.feature_selection
assert scipy.stats is sys.modules["scipy.stats"]
assert all(proxy.__file__ == sys.modules[proxy.__name__].__file__ for proxy in kept)
assert not any(type(module) is _Proxy for module in sys.modules.values())
selector = sklearn.feature_selection.VarianceThreshold().set_output(transform="pandas")
assert list(selector.fit_transform(pandas.DataFrame({"a": [1, 2], "b": [1, 1]}))) == ["a"]
"""
    subprocess.run([sys.executable, "-c", code], check=True)
