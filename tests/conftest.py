import os

from hypothesis import settings

# Test files run side by side, so each process keeps to one BLAS thread.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
os.environ.setdefault("OMP_NUM_THREADS", "1")

settings.register_profile("suffice", deadline=None, derandomize=True, database=None)
settings.load_profile("suffice")
