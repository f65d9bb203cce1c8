"""Record which modules a forked process inherited.

A fork copies no threads, so an inherited module that has a thread pool may hang when it is used.
"""

import os
import sys

_inherited: set[str] = set()

if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=lambda: _inherited.update(sys.modules))


def inherited(module: str) -> bool:
    """Whether this process was forked from one that had imported suffice and ``module``."""
    return module in _inherited


def is_forked() -> bool:
    """Whether this process was forked from one that had imported suffice."""
    return bool(_inherited)
