"""Feature names that are readable, unique and accepted by LightGBM, XGBoost and SQL engines."""

import re
import zlib
from collections.abc import Iterable

MAX_BYTES = 63  # PostgreSQL cuts longer names

_REJECTED = re.compile(r"""[\[\]{}<>",:`\\\x00-\x1f\x7f]+""")
_SPELT = {"<=": " le ", ">=": " ge ", "<": " lt ", ">": " gt ", "+": " plus ", "%": " pct "}
_PLAIN_WORDS = re.compile(r"(?!_)\w+(?<!_)").fullmatch
_SPELLABLE = re.compile("|".join(map(re.escape, _SPELT)))


def slug(level: object) -> str:
    """A level or a number as part of a name: "[0, 5)" gives "0_5", and -1.5 gives "minus_1_5"."""
    if level is None:
        return "missing"
    text = str(int(level)) if isinstance(level, float) and level.is_integer() and abs(level) < 1e15 else str(level)
    if _PLAIN_WORDS(text):
        return text
    text = re.sub(r"(?<![\w.])-(?=\d)", " minus ", _SPELLABLE.sub(lambda match: _SPELT[match[0]], text))
    return re.sub(r"\W+", "_", text).strip("_") or "blank"


def safe_name(name: str) -> str:
    """`name` itself wherever that is acceptable."""
    if not (name.isascii() and name.isidentifier()):
        name = _REJECTED.sub("_", name).lstrip("=+-@ ").rstrip() or "unnamed"
    encoded = name.encode()
    if len(encoded) <= MAX_BYTES:
        return name
    return f"{encoded[: MAX_BYTES - 9].decode(errors='ignore')}_{zlib.crc32(encoded):08x}"


class Namer:
    """Hands out safe names that differ even to engines which ignore case or turn spaces into underscores."""

    def __init__(self, taken: Iterable[str] = ()) -> None:
        self._copies = dict.fromkeys(map(self._key, taken), 1)

    def claim(self, wanted: str) -> str:
        name = safe_name(wanted)
        first = key = self._key(name)
        while key in self._copies:
            self._copies[first] += 1
            name = safe_name(f"{wanted}_{self._copies[first]}")
            key = self._key(name)
        self._copies[key] = 1
        return name

    @staticmethod
    def _key(name: str) -> str:
        return name.lower().replace(" ", "_")
