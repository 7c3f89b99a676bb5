"""Counts and lists in messages."""

from collections.abc import Sequence


def count(amount: int, noun: str) -> str:
    """As in "1 row" and "1,200 rows"."""
    return f"{amount:,} {noun}{'' if amount == 1 else 's'}"


def listed(names: Sequence[str], most: int = 4) -> str:
    """As in "a, b and c", or "a, b and 7 more"."""
    shown = [*names[: most - 1], f"{len(names) - most + 1:,} more"] if len(names) > most else list(names)
    return " and ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))
