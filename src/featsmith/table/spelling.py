"""How numbers, flags and gaps are written as text. Records and frames share these rules. Pure Python."""

import re
from collections.abc import Mapping

# Among numbers, flags and dates each of these, in any letter case, is a gap.
MISSING_MARKS = frozenset(
    {"", "na", "n/a", "n.a.", "nan", "nat", "<na>", "null", "none", "\\n", "?", "-", "--", "–", "—", "."}
    | {"#div/0!", "#n/a", "#value!", "#ref!", "#name?", "#num!", "#null!"}
    | {sign + word for sign in ("", "+", "-") for word in ("inf", "infinity", "nan")}
)
# What programs write for a gap among categories, where it could also be a level.
LEVEL_MARKS = ("NA", "N/A", "n/a", "NaN", "nan", "<NA>", "NULL", "null", "\\N", "?", "-", "#N/A", "#DIV/0!")

TRUTHS = {"true": 1, "false": 0}
# These make no column a flag, since a third answer may turn up, but a flag can be written with them.
ANSWERS = TRUTHS | {"yes": 1, "no": 0, "y": 1, "n": 0, "t": 1, "f": 0}

OTHER_MARK = {".": ",", ",": "."}
# A whole number of this size is an id: float64 would soon merge neighbours.
ID_SIZE = 10**15
LEADING_ZERO = r"^0[0-9]+$"
# Such as 1.234 or 12,345: the mark could be the decimal one, or set off thousands.
TWO_READINGS = r"^[-+−(\s$€£¥₹]*[1-9][0-9]{0,2}[.,][0-9]{3}[-)%\s$€£¥₹]*$"
CURRENCIES = "$€£¥₹"

_SPACES = " \u00a0\u202f\u2009'’"
_CURRENCY = f"[{CURRENCIES}]"


def bare_number(decimal: str) -> str:
    """A regular expression, for Python and Polars alike, of an unsigned number with this decimal mark."""
    group = f"[{group_marks(decimal)}]"
    # Groups of two are Indian: 12,34,567.
    lakhs = "|[1-9][0-9]?(?:,[0-9]{2})+,[0-9]{3}" if decimal == "." else ""
    whole = f"(?:[0-9]+|[1-9][0-9]{{0,2}}(?:{group}[0-9]{{3}})+{lakhs})"
    return f"(?:{whole}(?:[{decimal}][0-9]*)?|[{decimal}][0-9]+)(?:[eE][+-]?[0-9]+)?"


def group_marks(decimal: str) -> str:
    return OTHER_MARK[decimal] + _SPACES


def _dressed_number(decimal: str) -> re.Pattern[str]:
    gap = "[ \u00a0\u202f]?"
    return re.compile(
        rf"(?P<bracket>\()?(?P<sign>[-+−])?(?:{_CURRENCY}{gap}(?P<inner>[-−])?)?(?P<digits>{bare_number(decimal)})"
        rf"(?P<trailing>-)?(?:{gap}(?:{_CURRENCY}|(?P<percent>%)))?(?(bracket)\))"
    )


_NUMBERS = {mark: (_dressed_number(mark), str.maketrans(mark, ".", group_marks(mark))) for mark in OTHER_MARK}


def number_with(text: str, decimal: str) -> float | None:
    """The number that `text` spells with this decimal mark, if any. (5) and 5- are negative, and 5% is 0.05."""
    pattern, plain = _NUMBERS[decimal]
    found = pattern.fullmatch(text)
    if found is None:
        return None
    signs = [sign for sign in found.group("bracket", "sign", "inner", "trailing") if sign]
    if len(signs) > 1:
        return None
    number = float(found["digits"].translate(plain)) / (100 if found["percent"] else 1)
    return -number if signs and signs != ["+"] else number


def parse_number(text: str, decimal: str | None, words: Mapping[str, int]) -> float:
    """Text with one reading gets it, and `decimal` chooses between two. Raises ValueError with the remedy, if any."""
    preferred = decimal or "."
    number = number_with(text, preferred)
    if number is None:
        number = number_with(text, OTHER_MARK[preferred])
    elif decimal is None and "," in text and number_with(text, ",") is not None:
        raise ValueError("Its comma could be a decimal mark or set off thousands. Pass it as a number.")
    if number is None:
        number = words.get(text.lower())
    if number is None:
        raise ValueError
    return float(number)
