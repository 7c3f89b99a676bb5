"""Polars leaves a failed or interrupted query while its threads are still in our code.

If Python exits before they are done, the process aborts. So on the way out, it waits for them.
"""

import atexit
import sys
import threading
import time
from traceback import walk_stack

_LONGEST_WAIT = 30.0
_PAUSE = 0.002


def is_foreign(thread: threading.Thread) -> bool:
    """Whether Python did not start the thread, which is then one of Polars' own."""
    return thread.name.startswith("Dummy")


def _any_running() -> bool:
    own = {thread.ident for thread in threading.enumerate() if not is_foreign(thread)}
    stacks = (walk_stack(frame) for ident, frame in sys._current_frames().items() if ident not in own)
    return any(frame.f_globals.get("__name__", "").startswith("featsmith.") for stack in stacks for frame, _ in stack)


@atexit.register
def _wait() -> None:
    deadline, quiet = time.monotonic() + _LONGEST_WAIT, 0
    # More than one look, since a thread between two calls has no frame.
    while quiet < 3 and time.monotonic() < deadline:
        time.sleep(_PAUSE)
        quiet = 0 if _any_running() else quiet + 1
