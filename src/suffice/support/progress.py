"""Let long work announce its progress without knowing who is listening."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar

Advance = Callable[[float], None]
Listener = Callable[[str, float | None], AbstractContextManager[Advance]]

_listener: ContextVar[Listener | None] = ContextVar("listener", default=None)


def track(label: str, total: float | None) -> AbstractContextManager[Advance]:
    """Open a task of ``total`` units. Call what it yields with the units just finished."""
    listener = _listener.get()
    return listener(label, total) if listener else nullcontext(lambda units: None)


@contextmanager
def listening(listener: Listener | None) -> Iterator[None]:
    """Send the tasks opened inside the block to ``listener``, or nowhere if it is None."""
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)
