"""Settings of the whole process, which fits on several threads need at once."""

import threading
import warnings
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from contextvars import ContextVar

from featsmith.errors import FeatsmithWarning

_is_quiet = ContextVar("is_quiet", default=False)


def shared(setting: Callable[[], AbstractContextManager[object]]) -> Callable[[], AbstractContextManager[None]]:
    """Of overlapping blocks, the first to enter makes the setting and the last to leave undoes it."""
    lock, undo, users = threading.Lock(), ExitStack(), 0

    @contextmanager
    def block() -> Iterator[None]:
        nonlocal users
        with lock:
            if not users:
                undo.enter_context(setting())
            users += 1
        try:
            yield
        finally:
            with lock:
                users -= 1
                if not users:
                    undo.close()

    return block


@shared
@contextmanager
def _ignoring_libraries() -> Iterator[None]:
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", module=r"sklearn|scipy|numpy|lightgbm|featsmith\.learn\.(estimators|metrics)")
        yield


@contextmanager
def quietly() -> Iterator[None]:
    """Silence the libraries. Put a block around a pool of threads too, and theirs then leave the filters alone."""
    token = _is_quiet.set(True)
    try:
        with _ignoring_libraries():
            yield
    finally:
        _is_quiet.reset(token)


@contextmanager
def recording() -> Iterator[list[tuple[type[Warning], str]]]:
    """Collect the warnings of all threads, except what libraries say on a thread that is within `quietly`."""
    caught: list[tuple[type[Warning], str]] = []

    def record(message: Warning | str, category: type[Warning], *_: object, **__: object) -> None:
        if issubclass(category, FeatsmithWarning) or not _is_quiet.get():
            caught.append((category, str(message)))

    with warnings.catch_warnings(action="always"):
        warnings.showwarning = record
        yield caught
