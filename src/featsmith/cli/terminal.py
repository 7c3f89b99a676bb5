"""Results on standard output, and messages and progress on standard error. Users' text stays text on both."""

import json
import re
import shutil
import sys
import textwrap
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, TextIO

from featsmith.cli.spelling import with_flags
from featsmith.errors import FeatsmithWarning
from featsmith.progress import listening

# What a terminal would obey rather than show, including the marks that reverse the direction of writing.
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_WIDEST_MESSAGE = 100


def show(result: Any, as_json: bool = False) -> None:
    """Print a result as people read it, or its `to_dict()` as JSON."""
    if as_json:
        show_data(result.to_dict())
    else:
        _put(inert(with_flags(str(result))), sys.stdout)


def show_data(data: Any) -> None:
    _put(json.dumps(data, indent=2), sys.stdout)


def show_code(code: str) -> None:
    """A file or a program gets the code exactly, in UTF-8 whatever the locale."""
    if sys.stdout.isatty():
        _put(inert(code), sys.stdout)
    else:
        sys.stdout.buffer.write(f"{code.rstrip()}\n".encode())
        sys.stdout.buffer.flush()


def tell(message: str) -> None:
    """One paragraph on standard error. A log gets it as one line."""
    text = inert(with_flags(message)).replace("\n", " ")
    if sys.stderr.isatty():
        width = min(shutil.get_terminal_size().columns, _WIDEST_MESSAGE)
        text = textwrap.fill(text, width, break_long_words=False, break_on_hyphens=False)
    _put(text, sys.stderr)


def tell_lines(*lines: str) -> None:
    """Lines on standard error that must not be wrapped, such as commands to copy."""
    _put(inert("\n".join(lines)), sys.stderr)


def inert(text: str) -> str:
    return _CONTROL.sub(lambda control: repr(control[0])[1:-1], text)


@contextmanager
def showing_notes() -> Iterator[None]:
    """Show each of featsmith's warnings once, as a plain note. Those of other libraries need Python's -W."""
    told = set()
    usual = warnings.showwarning

    def note(message: Warning | str, category: type[Warning], *place: Any) -> None:
        if not issubclass(category, FeatsmithWarning):
            if sys.warnoptions:
                usual(message, category, *place)
        elif str(message) not in told:
            told.add(str(message))
            tell(f"Note: {message}")

    with warnings.catch_warnings(action="always", category=FeatsmithWarning):
        warnings.showwarning = note  # type: ignore[assignment]
        yield


@contextmanager
def showing_progress() -> Iterator[None]:
    """A bar that follows the library's announcements and then disappears. Only a terminal gets it."""
    if not sys.stderr.isatty():
        yield
        return
    from rich.console import Console
    from rich.progress import BarColumn, Progress, SpinnerColumn, TaskProgressColumn, TextColumn, TimeElapsedColumn

    activity = TextColumn("{task.description}", markup=False)
    columns = (SpinnerColumn(), TimeElapsedColumn(), BarColumn(20), TaskProgressColumn(), activity)
    console = Console(stderr=True, markup=False, emoji=False, highlight=False)
    with Progress(
        *columns, console=console, transient=True, redirect_stdout=False, disable=console.is_dumb_terminal
    ) as bar:
        bar.add_task("Starting", total=None)
        (task,) = bar.tasks

        def follow(activity: str, done: float | None, total: float | None) -> None:
            # Set directly, since `update` can neither forget a total nor go on after reaching one.
            task.description, task.completed, task.total = inert(activity), done or 0, total

        with listening(follow):
            yield


def _put(text: str, stream: TextIO) -> None:
    encoding = stream.encoding or "utf-8"
    stream.write(f"{text}\n".encode(encoding, "backslashreplace").decode(encoding))
    stream.flush()
