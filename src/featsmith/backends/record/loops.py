"""The loops that compute one record.

`row` holds every value in a slot, and starts with None in those still to be computed. A job names the slots that it
reads and, last, the one that it writes. One call runs all the jobs of a kind that are ready, as a Python call costs
more than the arithmetic does.
"""

from collections.abc import Callable
from typing import Any

Row = list[Any]
Jobs = list[tuple[Any, ...]]
Loop = Callable[[Row, Jobs], None]


def unary(row: Row, jobs: Jobs) -> None:
    for function, source, target in jobs:
        if (a := row[source]) is not None:
            try:
                result = function(a)
            except (ArithmeticError, ValueError):
                continue
            if result.__class__ is not float or result - result == 0.0:
                row[target] = result


def binary(row: Row, jobs: Jobs) -> None:
    for function, left, right, target in jobs:
        if (a := row[left]) is not None and (b := row[right]) is not None:
            try:
                result = function(a, b)
            except (ArithmeticError, ValueError):
                continue
            if result - result == 0.0:
                row[target] = result


def variadic(row: Row, jobs: Jobs) -> None:
    for function, sources, target in jobs:
        values = [row[source] for source in sources]
        if None not in values and (result := function(*values)) - result == 0.0:
            row[target] = result


def compare(row: Row, jobs: Jobs) -> None:
    for function, left, right, target in jobs:
        if (a := row[left]) is not None and (b := row[right]) is not None:
            row[target] = 1 if function(a, b) else 0


def rescale(row: Row, jobs: Jobs) -> None:
    for centre, spread, source, target in jobs:
        if (a := row[source]) is not None and (result := (a - centre) / spread) - result == 0.0:
            row[target] = result


def clip(row: Row, jobs: Jobs) -> None:
    for low, high, source, target in jobs:
        if (a := row[source]) is not None:
            row[target] = low if a < low else high if a > high else a


def logical(row: Row, jobs: Jobs) -> None:
    for decisive, left, right, target in jobs:
        a, b = row[left], row[right]
        if (a is not None and (a != 0) == decisive) or (b is not None and (b != 0) == decisive):
            row[target] = decisive
        elif a is not None and b is not None:
            row[target] = 1 - decisive


def coalesce(row: Row, jobs: Jobs) -> None:
    for first, second, target in jobs:
        row[target] = row[second] if (a := row[first]) is None else a


def where(row: Row, jobs: Jobs) -> None:
    for condition, then, otherwise, target in jobs:
        row[target] = row[then] if row[condition] else row[otherwise]


def indicate(row: Row, jobs: Jobs) -> None:
    """All the membership tests of one value in one look-up. Their slots start at 0."""
    for find, source in jobs:
        for target in find(row[source], ()):
            row[target] = 1


def look_up(row: Row, jobs: Jobs) -> None:
    for find, default, source, target in jobs:
        row[target] = find(row[source], default)


def look_up_jointly(row: Row, jobs: Jobs) -> None:
    for find, default, key_of, target in jobs:
        row[target] = find(key_of(row), default)


def pick(row: Row, jobs: Jobs) -> None:
    for index, source, target in jobs:
        if (vector := row[source]) is not None and (entry := vector[index]) is not None and entry - entry == 0.0:
            row[target] = float(entry)


def kernel(row: Row, jobs: Jobs) -> None:
    for function, sources, target in jobs:
        row[target] = function(*[row[source] for source in sources])
