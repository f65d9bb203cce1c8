import os

import pytest
from hypothesis import settings

from suffice.reporting import console

# Test files run side by side, and threads that wait for each other across processes waste
# most of their time. So each process keeps to one core.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
os.environ.setdefault("OMP_NUM_THREADS", "1")
if (worker := os.environ.get("PYTEST_XDIST_WORKER")) and hasattr(os, "sched_setaffinity"):
    cores = sorted(os.sched_getaffinity(0))
    os.sched_setaffinity(0, {cores[int(worker.removeprefix("gw")) % len(cores)]})

# What a command prints must not depend on how busy the machine is.
console.SECONDS_APART = 3600

settings.register_profile("suffice", deadline=None, derandomize=True, database=None)
settings.load_profile("suffice")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_protocol(item):
    """Suit JAX to tests marked ``brief_fits``. As a hook, this covers their shared fixtures too.

    Unoptimised code compiles about four times as fast, and runs about four times as slowly.
    Smaller chunks spare padding a few dozen rows to a thousand.
    """
    if not item.get_closest_marker("brief_fits"):
        return (yield)
    import jax

    jax.config.update("jax_disable_most_optimizations", True)
    try:
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("JAX_DISABLE_MOST_OPTIMIZATIONS", "1")
            patch.setattr("suffice.neural.inference.chunk_size", lambda *shape: 64)
            return (yield)
    finally:
        jax.config.update("jax_disable_most_optimizations", False)


@pytest.fixture
def few_random_panels(monkeypatch):
    monkeypatch.setattr("suffice.selection.evaluation.folds._MOST_PANELS", 20)
