"""The methods that the two papers compare against."""

import lazy_loader

# The graph methods need no JAX, so each name in the stub loads on first use.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
