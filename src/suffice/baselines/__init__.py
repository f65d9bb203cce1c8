"""The methods that the two papers compare against.

Of the ten selectors:

- All are limited to 500 million values. The columns are centred and scaled to a mean variance of 1,
  so penalties do not depend on the units. A categorical column gets the rank of its best indicator.
- With more columns than rows, UDFS's scatter matrix has a large null space, so its result depends
  on the seed.
- The networks train for fewer steps than the paper allows. Raise ``steps`` to match it.
"""

import lazy_loader

# The graph methods need no JAX, so each name in the stub loads on first use.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
