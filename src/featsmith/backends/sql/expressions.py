"""Pieces of SQL, and putting them together without copying a long piece or nesting too deep."""

import re
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from featsmith.backends.sql import bounds
from featsmith.backends.sql.bounds import Bounds
from featsmith.backends.sql.dialects import Dialect
from featsmith.formula.nodes import Constant, Scalar, ValueType
from featsmith.table.names import Namer

# A piece gets a column of its own before its copies would add more characters than this.
_MOST_COPIED = 120
# Before version 3.46, SQLite's parser holds 100 symbols, and a level of nesting takes up to ten.
DEEPEST = 6

_PLACEHOLDER = re.compile(r"\{(\d+)\}")
_OPENS = ("(", ", ", "WHEN ", "THEN ", "ELSE ", "FROM ")
_CLOSES = (")", ",", " WHEN", " THEN", " ELSE", " END", " AS ")


class Sql(NamedTuple):
    text: str
    type: ValueType = "number"
    bounds: Bounds = bounds.ANY
    # Whether it needs brackets beside an operator.
    loose: bool = False
    # A flag that is held as a Boolean rather than as an integer.
    condition: bool = False
    constant: Constant | None = None
    # The first stage that can compute it.
    stage: int = 0
    depth: int = 0
    # The columns that it reads, once for each mention.
    reads: tuple[str, ...] = ()

    @property
    def is_null(self) -> bool:
        return self.constant is not None and self.constant.value is None


@dataclass
class Join:
    """A learnt table, which one stage joins on `condition`."""

    name: str
    condition: Sql
    # By column name: its type and literals.
    columns: dict[str, tuple[str, list[str]]] = field(default_factory=dict)


class Stored(NamedTuple):
    """A column of the stage `value.stage`. A pinned one reads a table that later stages cannot see."""

    alias: str
    value: Sql
    pinned: bool


class Builder:
    """Collects the columns and joins of a query."""

    def __init__(self, dialect: Dialect, table_name: str) -> None:
        self.dialect = dialect
        self.stored: list[Stored] = []
        self.joins: list[Join] = []
        # What new columns are named after.
        self.subject = "value"
        self._namer = Namer([table_name])

    def name(self, wanted: str) -> str:
        """A quoted name that no other column or CTE has."""
        return self.dialect.identifier(self._namer.claim(wanted.replace("$", "_")))

    def literal(self, value: Scalar, value_type: ValueType) -> str:
        if value is None:
            return "NULL"
        if isinstance(value, str):
            return self.dialect.string(value)
        return str(int(value)) if value_type == "flag" else self.dialect.number(value)

    def constant(self, value: Scalar, value_type: ValueType = "number") -> Sql:
        text = f"CAST(NULL AS {self.dialect.types[value_type]})" if value is None else self.literal(value, value_type)
        return Sql(text, value_type, bounds.of_values([value]), text.startswith("-"), constant=Constant(value))

    def store(self, value: Sql, pinned: bool = False) -> Sql:
        """Give a value a column of its own."""
        if not pinned and (value.constant is not None or value.reads == (value.text,)):
            return value
        alias = self.name(self.subject)
        self.stored.append(Stored(alias, value, pinned))
        return Sql(alias, value.type, value.bounds, condition=value.condition, stage=value.stage + 1, reads=(alias,))

    def shared(self, value: Sql, uses: int = 2) -> Sql:
        """The value in a form that may be mentioned so many times."""
        return self.store(value) if len(value.text) * (uses - 1) > _MOST_COPIED or value.depth >= DEEPEST else value

    def fill(self, template: str, *args: Sql | float, **known: Any) -> Sql:
        """`template` with {0}, {1} and so on replaced. `known` gives the result's `type`, `bounds` and the like."""
        uses = [0] * len(args)
        for index in _PLACEHOLDER.findall(template):
            uses[int(index)] += 1
        pieces = [
            self.shared(argument, count) if isinstance(argument, Sql) else self.constant(argument)
            for argument, count in zip(args, uses, strict=True)
        ]

        def piece(match: re.Match[str]) -> str:
            argument = pieces[int(match[1])]
            enclosed = template.endswith(_OPENS, 0, match.start()) and template.startswith(_CLOSES, match.end())
            return f"({argument.text})" if argument.loose and not enclosed else argument.text

        return Sql(
            _PLACEHOLDER.sub(piece, template),
            stage=max(argument.stage for argument in pieces),
            depth=1 + max(argument.depth for argument in pieces),
            reads=tuple(
                alias for argument, count in zip(pieces, uses, strict=True) for alias in argument.reads * count
            ),
            **known,
        )

    def infix(self, template: str, *args: Sql | float, **known: Any) -> Sql:
        return self.fill(template, *args, loose=True, **known)

    def test(self, template: str, *args: Sql | float) -> Sql:
        return self.infix(template, *args, type="flag", bounds=bounds.FLAG, condition=True)

    def cast(self, value: Sql, value_type: ValueType) -> Sql:
        return self.fill(
            f"CAST({{0}} AS {self.dialect.types[value_type]})", value, type=value_type, bounds=value.bounds
        )

    def as_condition(self, value: Sql) -> Sql:
        return value if value.condition else self.test("{0} <> 0", value)

    def as_plain(self, value: Sql) -> Sql:
        """A Boolean as an integer, and anything else as it is."""
        return self.cast(value, "flag") if value.condition else value

    def as_number(self, value: Sql) -> Sql:
        """A flag as a double, and anything else as it is."""
        if value.type != "flag":
            return value
        return (
            self.cast(self.as_plain(value), "number") if value.constant is None else self.constant(value.constant.value)
        )

    def finite(self, value: Sql) -> Sql:
        """With the missing value in the place of infinities and NaN."""
        if value.bounds.finite:
            return value
        # PostgreSQL meets them only in its inputs. There and in Spark, NaN sorts above infinity.
        test = self.dialect.is_finite or "ABS({0}) < 'Infinity'"
        return self.fill(f"CASE WHEN {test} THEN {{0}} END", value, bounds=value.bounds.checked())
