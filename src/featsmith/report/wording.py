"""Numbers, dates and labels as a page shows them."""

import math
from collections.abc import Sequence
from datetime import timedelta

from featsmith.table.dates import EPOCH

_SUFFIXES = ((1e12, "T"), (1e9, "B"), (1e6, "M"), (1e3, "k"))


def number(value: float | None, digits: int = 4) -> str:
    """So many significant digits, but never fewer than a whole number has. Years get no comma."""
    if value is None or not math.isfinite(value):
        return "–"
    if value == 0:
        return "0"
    if not 1e-4 <= abs(value) < 1e15:
        return f"{value:.{digits}g}".replace("-", "−", value < 0)
    decimals = max(0, digits - 1 - math.floor(math.log10(abs(value))))
    text = f"{value:{',' if abs(value) >= 10_000 else ''}.{decimals}f}"
    return (text.rstrip("0").rstrip(".") if decimals else text).replace("-", "−")


def ticks(values: Sequence[float], fewest_digits: int = 2) -> list[str]:
    """The shortest labels that tell the values apart."""
    for digits in range(fewest_digits, 17):
        labels = [_short(value, digits) for value in values]
        if len(set(labels)) == len(set(values)):
            break
    return labels


def _short(value: float, digits: int) -> str:
    if 10.0 ** max(4, digits) <= abs(value) < 1e15:
        size, suffix = next(pair for pair in _SUFFIXES if abs(value) >= pair[0])
        return number(value / size, digits) + suffix
    return number(value, digits)


def moment(seconds: float, *, clock: bool = True) -> str:
    """Seconds since 1970 as a date, with the time of day unless that is midnight."""
    try:
        time = EPOCH + timedelta(seconds=seconds)
    except OverflowError:
        return "beyond the calendar"
    return time.isoformat(" ", "minutes").removesuffix(" 00:00") if clock else time.date().isoformat()


def percent(share: float) -> str:
    """Never 0% or 100% for a share that is neither."""
    if 0 < share < 0.001:
        return "<0.1%"
    if 0.999 < share < 1:
        return ">99.9%"
    return f"{share:.1%}" if 0 < share < 0.0995 or 0.99 < share < 1 else f"{share:.0%}"


def clipped(text: object, most: int = 60) -> str:
    """One line of at most so many characters. The end is kept, since similar names tend to differ there."""
    line = " ".join(str(text).split())
    tail = most // 3
    return line if len(line) <= most else f"{line[: most - tail - 1]}…{line[-tail:]}"


def signed(value: float, digits: int = 3) -> str:
    return ("+" if value > 0 else "") + number(value, digits)
