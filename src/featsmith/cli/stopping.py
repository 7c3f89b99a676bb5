"""SIGTERM stops a command as Ctrl-C does, so that its unfinished output is removed."""

import os
import signal
import socket
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager


@contextmanager
def interrupted_by_sigterm() -> Iterator[None]:
    """Polars holds back Python's handlers until a query ends, and heeds SIGINT alone. So a thread passes it on."""
    if os.name != "posix" or threading.current_thread() is not threading.main_thread():
        yield
        return
    terminated = threading.Event()
    heard, told = socket.socketpair()
    told.setblocking(False)

    def relay() -> None:
        while number := heard.recv(1):
            if number[0] == signal.SIGTERM and not terminated.is_set():
                terminated.set()
                os.kill(os.getpid(), signal.SIGINT)

    def interrupt_if_terminated(*_: object) -> None:
        if terminated.is_set():
            raise KeyboardInterrupt

    listener = threading.Thread(target=relay, daemon=True)
    try:
        with heard, ExitStack() as undo:
            # A script's background jobs ignore SIGINT.
            if signal.getsignal(signal.SIGINT) == signal.SIG_IGN:
                undo.callback(signal.signal, signal.SIGINT, signal.signal(signal.SIGINT, interrupt_if_terminated))
            listener.start()
            undo.callback(listener.join)
            undo.callback(told.close)
            undo.callback(signal.set_wakeup_fd, signal.set_wakeup_fd(told.fileno()))
            undo.callback(signal.signal, signal.SIGTERM, signal.signal(signal.SIGTERM, lambda *_: None))
            yield
    finally:
        if terminated.is_set():
            sys.exit(128 + signal.SIGTERM)
