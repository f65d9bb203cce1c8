"""Which features are enough? Select columns, explain rows and audit explanations."""

import lazy_loader

from suffice.support import threads as _threads  # noqa: F401  It watches for forks from now on.
from suffice.support.version import __version__ as __version__

# Importing scikit-learn and JAX takes seconds, so each name in the stub loads on first use.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
