"""Long work says where it is. Nothing is shown unless a listener, such as the command line, is set."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

Listener = Callable[[str, float | None, float | None], None]

_listener: ContextVar[Listener | None] = ContextVar("listener", default=None)


def announce(activity: str, done: float | None = None, total: float | None = None) -> None:
    """Tell the listener what is being done and, where known, how much of it is finished."""
    if listener := _listener.get():
        listener(activity, done, total)


@contextmanager
def listening(listener: Listener | None) -> Iterator[None]:
    """Send announcements to `listener` within the block; None silences them."""
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)
