"""What is known of a number before any row is seen, so that guards which can never fire are left out."""

import math
import sys
from collections.abc import Iterable
from typing import NamedTuple

LARGEST = sys.float_info.max
SMALLEST = math.ulp(0.0)


class Bounds(NamedTuple):
    """Infinite ends mean that the value itself may be infinite or NaN."""

    low: float = -LARGEST
    high: float = LARGEST
    # No value but 0 is nearer to 0 than this.
    smallest: float = SMALLEST

    @property
    def largest(self) -> float:
        return max(-self.low, self.high, SMALLEST)

    @property
    def finite(self) -> bool:
        return self.largest <= LARGEST

    def checked(self) -> "Bounds":
        """After values that are not finite have been made missing."""
        low, high = (min(max(end, -LARGEST), LARGEST) for end in (self.low, self.high))
        return Bounds(low, high, min(max(self.smallest, SMALLEST), LARGEST))


ANY = Bounds()
UNCHECKED = Bounds(-math.inf, math.inf)
FLAG = Bounds(0, 1, 1)


def of_values(values: Iterable[object]) -> Bounds:
    numbers = [value for value in values if isinstance(value, int | float)] or [0.0]
    return Bounds(min(numbers), max(numbers), min((abs(number) for number in numbers if number), default=LARGEST))


def of_either(options: Iterable[Bounds]) -> Bounds:
    lows, highs, smallest = zip(*options, strict=True)
    return Bounds(min(lows), max(highs), min(smallest))


def of_sum(a: Bounds, b: Bounds) -> Bounds:
    if not (a.finite and b.finite):
        return UNCHECKED
    # Terms cancel only down to the last digit of one that is never 0.
    never_zero = [math.ulp(term.smallest) / 2 for term in (a, b) if term.low > 0 or term.high < 0]
    return Bounds(a.low + b.low, a.high + b.high, max([math.ulp(min(a.smallest, b.smallest)), *never_zero]))


def of_negation(a: Bounds) -> Bounds:
    return Bounds(-a.high, -a.low, a.smallest)


def of_product(a: Bounds, b: Bounds) -> Bounds:
    """`smallest` is 0 where the product may underflow."""
    if not (a.finite and b.finite):
        return UNCHECKED
    corners = [x * y for x in (a.low, a.high) for y in (b.low, b.high)]
    return Bounds(min(corners), max(corners), min(a.smallest * b.smallest, LARGEST))


def of_quotient(a: Bounds, b: Bounds) -> Bounds:
    """`smallest` is 0 where the quotient may underflow."""
    if not a.finite:
        return UNCHECKED
    reach = a.largest / max(b.smallest, SMALLEST)
    return Bounds(0 if a.low >= 0 and b.low >= 0 else -reach, reach, min(a.smallest / b.largest, LARGEST))
