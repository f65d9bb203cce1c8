"""Record whether this process was forked. A fork copies no threads, so their pools hang."""

import os

_forks: list[None] = []

if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=lambda: _forks.append(None))


def is_forked() -> bool:
    """Whether this process was forked from one that had imported suffice."""
    return bool(_forks)
