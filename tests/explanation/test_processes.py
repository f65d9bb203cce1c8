"""Explainers under process-wide conditions, which need a process of their own."""

import os
import subprocess
import sys

import pytest

pytestmark = pytest.mark.brief_fits

FIT = """
import multiprocessing, numpy as np, suffice
X = np.random.default_rng(0).normal(size=(300, 3))
explainer = suffice.RealX(1, effort=0.05).fit(X, X[:, 1] > 0)
print(explainer.select(X).mean(axis=0).argmax())
try:
    with multiprocessing.get_context("fork").Pool(1) as pool:
        pool.apply_async(explainer.predict, [X]).get(timeout=60)
except RuntimeError as error:
    print(error)
"""


@pytest.mark.skipif(not hasattr(os, "fork"), reason="There is no fork here.")
def test_64_bit_mode_trains_and_a_forked_worker_names_spawn():
    environment = os.environ | {"JAX_ENABLE_X64": "1"}
    done = subprocess.run(
        [sys.executable, "-c", FIT], env=environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    chosen, error = done.stdout.splitlines()
    assert chosen == "1"
    assert "get_context('spawn')" in error
