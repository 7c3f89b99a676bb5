"""The errors and warnings that featsmith raises for a user's input."""

import sys
import warnings
from collections.abc import Iterable


class FeatsmithError(ValueError):
    """A mistake in the input or the options. The message names the cause and the remedy."""


class FeatsmithWarning(UserWarning):
    """Something that featsmith did with awkward input, and that the user should know."""


def warn(message: str) -> None:
    """A warning that points at the user's own line."""
    frame, level = sys._getframe(), 1
    while frame.f_back and frame.f_globals.get("__name__", "").startswith("featsmith."):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, FeatsmithWarning, stacklevel=level)


def suggest(name: str, known: Iterable[str], otherwise: str = "") -> str:
    """A sentence that points from a mistyped name to the nearest known one, or else says `otherwise` or lists some."""
    from difflib import get_close_matches

    by_folded = {option.casefold(): option for option in known}
    if nearest := get_close_matches(name.casefold(), by_folded, n=1):
        return f"Did you mean {by_folded[nearest[0]]!r}?"
    if otherwise:
        return otherwise
    shown = ", ".join(map(repr, list(by_folded.values())[:12]))
    return f"Choose from {shown}{', ...' if len(by_folded) > 12 else '.'}" if shown else "There are none."
