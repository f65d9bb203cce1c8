"""Explainers under process-wide conditions, which need a process of their own."""

import os
import subprocess
import sys

import pytest

pytestmark = pytest.mark.brief_fits

FIT = """
import multiprocessing, numpy as np, suffice
X = np.random.default_rng(0).normal(size=(300, 3))
y = X[:, 1] > 0
explainer = suffice.RealX(1, effort=0.05).fit(X, y)
print(explainer.select(X).mean(axis=0).argmax())
try:
    with multiprocessing.get_context("fork").Pool(1) as pool:
        print((pool.apply_async(explainer.predict, [X]).get(60) == explainer.predict(X)).all())
        pool.apply_async(explainer.fit, [X, y]).get(timeout=60)
except RuntimeError as error:
    print(error)
"""


@pytest.mark.slow
@pytest.mark.skipif(not hasattr(os, "fork"), reason="There is no fork here.")
def test_64_bit_mode_trains_and_a_forked_worker_predicts_but_cannot_fit():
    environment = os.environ | {"JAX_ENABLE_X64": "1"}
    done = subprocess.run(
        [sys.executable, "-c", FIT], env=environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    chosen, same, error = done.stdout.splitlines()
    assert (chosen, same) == ("1", "True")
    assert "get_context('spawn')" in error
