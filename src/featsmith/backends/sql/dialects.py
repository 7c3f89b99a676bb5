"""Where the engines differ. In a template, {0} and {1} stand for arguments."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from fractions import Fraction

from sqlglot import exp

from featsmith.errors import FeatsmithError

# dbt would expand {{, {% and {#, and Spark ${, even within a string. No engine takes NUL in a query's text.
_CUT_HERE = re.compile(r"(?<=\{)(?=[{%#])|(?<=\$)(?=\{)|(?=\x00)|(?<=\x00)")
_TABLE_PART = re.compile(r""""(?:[^"]|"")+"|`(?:[^`]|``)+`|[^.]+""")


@dataclass(frozen=True)
class Dialect:
    name: str
    title: str
    # By value type.
    types: Mapping[str, str]
    date_parts: Mapping[str, str]
    # By value type: "time" or "instant".
    epoch_seconds: Mapping[str, str]
    # {1} is the zone.
    wall_clock: str
    # An equality in which missing matches missing, and on which the engine can still hash. {2} is any key.
    same: str
    # A condition; None where arithmetic raises instead of giving an infinity.
    is_finite: str | None
    # Stops a CTE's expressions from being copied into each of their uses. None where the engine does not copy.
    fence: str | None = None
    most_columns: int | None = None
    # Operations that the engine has, and that the others spell out.
    native: Mapping[str, str] = field(default_factory=dict)

    @property
    def raises(self) -> bool:
        """Whether overflow and underflow are errors."""
        return self.is_finite is None

    def identifier(self, name: str) -> str:
        if "\x00" in name or (self.name == "spark" and "${" in name):
            raise FeatsmithError(f"{self.title} cannot spell the name {name!r}. Rename that column.")
        return exp.to_identifier(name, quoted=True).sql(self.name)

    def table(self, name: str) -> tuple[str, str]:
        """A table's name as SQL, and its last part. Plain parts are left for the engine to fold in its own way."""
        parts = _TABLE_PART.findall(name) if isinstance(name, str) else []
        if not 0 < len(parts) <= 3 or ".".join(parts) != name:
            raise FeatsmithError(f"{name!r} is not a table's name. Give one such as 'flights' or 'analytics.flights'.")
        words = []
        for part in parts:
            mark = part[0]
            if len(part) > 2 and mark in '"`' and part[-1] == mark:
                words.append(part[1:-1].replace(mark * 2, mark))
            else:
                words.append(
                    part.lower() if self.name == "postgres" and part.isascii() and part.isidentifier() else part
                )
        return ".".join(map(self.identifier, words)), words[-1]

    def string(self, text: str) -> str:
        pieces = [self._piece(piece) for piece in _CUT_HERE.split(text) if piece] or ["''"]
        return pieces[0] if len(pieces) == 1 else f"({' || '.join(pieces)})"

    def _piece(self, text: str) -> str:
        if text == "\x00":
            if self.name == "postgres":
                raise FeatsmithError("PostgreSQL's text cannot hold the NUL character, and a level of the recipe does.")
            return "CHAR(0)" if self.name == "sqlite" else "CHR(0)"
        if text.replace(" ", "").replace("-", "").replace("_", "").isalnum():
            # Most levels need no escapes, and a big look-up has very many.
            return f"'{text}'"
        if self.name == "postgres" and "\\" in text:
            # Reads the same whatever standard_conforming_strings is set to.
            return "E" + exp.Literal.string(text.replace("\\", "\\\\")).sql(self.name)
        return exp.Literal.string(text).sql(self.name)

    def number(self, value: float) -> str:
        """A literal that becomes exactly this double beside another double."""
        text = repr(float(value))
        if self.name == "sqlite":
            # SQLite's reading of decimals may be off by a little, which matters next to halfway between two doubles.
            return f"{value:.17e}" if abs(Fraction(text) - Fraction(value)) > 0.48 * math.ulp(value) else text
        if float(value).is_integer() and abs(value) < 2**31:
            return str(int(value))
        # Without an exponent, DuckDB and Spark would read a DECIMAL.
        return text if "e" in text or self.name == "postgres" else f"{text}e0"


def _extracted(weekday: str) -> dict[str, str]:
    fields = {part: part.upper() for part in ("year", "quarter", "month", "week", "day", "hour", "minute")}
    return {part: f"EXTRACT({name} FROM {{0}})" for part, name in (fields | {"day_of_year": "DOY"}).items()} | {
        "weekday": f"EXTRACT({weekday} FROM {{0}}) - 1",
        "second": "FLOOR(EXTRACT(SECOND FROM {0}))",
    }


def _formatted(code: str, *modifiers: str) -> str:
    return f"STRFTIME({', '.join([repr(code), 'FLOOR({0})', *map(repr, ('unixepoch', *modifiers))])})"


_DUCKDB = Dialect(
    "duckdb",
    "DuckDB",
    {"number": "DOUBLE", "flag": "INTEGER", "string": "VARCHAR", "time": "TIMESTAMP", "instant": "TIMESTAMPTZ"},
    date_parts=_extracted("ISODOW"),
    epoch_seconds=dict.fromkeys(("time", "instant"), "EPOCH_US({0}) / 1e6"),
    wall_clock="TIMEZONE({1}, {0})",
    same="{0} IS NOT DISTINCT FROM {1}",
    is_finite="ISFINITE({0})",
)
_POSTGRES = Dialect(
    "postgres",
    "PostgreSQL",
    {"number": "FLOAT8", "flag": "INTEGER", "string": "TEXT", "time": "TIMESTAMP", "instant": "TIMESTAMPTZ"},
    date_parts=_extracted("ISODOW"),
    epoch_seconds=dict.fromkeys(("time", "instant"), "EXTRACT(EPOCH FROM {0})"),
    wall_clock="TIMEZONE({1}, {0})",
    # IS NOT DISTINCT FROM would make it a nested loop.
    same="COALESCE({0}, {2}) = COALESCE({1}, {2}) AND ({0} IS NULL) = ({1} IS NULL)",
    is_finite=None,
    fence="OFFSET 0",
    # A SELECT may list 1,664, but a view or table only 1,600.
    most_columns=1600,
)
# Having no type for times, SQLite holds them as seconds since 1970.
_SQLITE = Dialect(
    "sqlite",
    "SQLite",
    {"number": "REAL", "flag": "INTEGER", "string": "TEXT", "time": "REAL", "instant": "REAL"},
    date_parts={
        "year": _formatted("%Y"),
        "quarter": f"({_formatted('%m')} + 2) / 3",
        "month": _formatted("%m"),
        # An ISO week has the number of its Thursday among that year's Thursdays.
        "week": f"({_formatted('%j', '-3 days', 'weekday 4')} + 6) / 7",
        "day": _formatted("%d"),
        "day_of_year": _formatted("%j"),
        "weekday": f"({_formatted('%w')} + 6) % 7",
        "hour": _formatted("%H"),
        "minute": _formatted("%M"),
        "second": _formatted("%S"),
    },
    epoch_seconds=dict.fromkeys(("time", "instant"), "{0}"),
    wall_clock="{0}",
    same="{0} IS {1}",
    is_finite="ABS({0}) < 9e999",
    fence="LIMIT -1 OFFSET 0",
    most_columns=2000,
)
_SPARK = Dialect(
    "spark",
    "Spark SQL",
    {"number": "DOUBLE", "flag": "INT", "string": "STRING", "time": "TIMESTAMP_NTZ", "instant": "TIMESTAMP"},
    date_parts=_extracted("DOW_ISO"),
    epoch_seconds={
        "time": "CAST({0} - TIMESTAMP_NTZ '1970-01-01' AS DECIMAL(20, 6))",
        "instant": "UNIX_MICROS({0}) / 1e6",
    },
    # Any cast from an instant would go through the session's zone.
    wall_clock=(
        "CONVERT_TIMEZONE('UTC', {1}, TIMESTAMP_NTZ '1970-01-01' + UNIX_MICROS({0}) * INTERVAL '0.000001' SECOND)"
    ),
    same="{0} <=> {1}",
    is_finite="ABS({0}) < DOUBLE('inf')",
    native={
        "log1p": "LOG1P({0})",
        "expm1": "EXPM1({0})",
        # Its FLOOR gives a 64-bit integer. Doubles past this size are whole already.
        "floor": "CASE WHEN ABS({0}) < 1e18 THEN FLOOR({0}) ELSE {0} END",
    },
)

BY_NAME = {dialect.name: dialect for dialect in (_DUCKDB, _POSTGRES, _SQLITE, _SPARK)}
