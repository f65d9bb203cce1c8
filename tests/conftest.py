import os

from hypothesis import settings

# Test files run side by side, and threads that wait for each other across processes waste
# most of their time. So each process keeps to one core.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
os.environ.setdefault("OMP_NUM_THREADS", "1")
if (worker := os.environ.get("PYTEST_XDIST_WORKER")) and hasattr(os, "sched_setaffinity"):
    cores = sorted(os.sched_getaffinity(0))
    os.sched_setaffinity(0, {cores[int(worker.removeprefix("gw")) % len(cores)]})

settings.register_profile("suffice", deadline=None, derandomize=True, database=None)
settings.load_profile("suffice")
