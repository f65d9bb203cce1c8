"""Know which modules a forked process took over from its parent, whose threads it does not have."""

import os
import sys

_inherited: set[str] = set()

if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=lambda: _inherited.update(sys.modules))


def inherited(module: str) -> bool:
    """Whether this process was forked from one that had imported suffice and ``module``."""
    return module in _inherited
