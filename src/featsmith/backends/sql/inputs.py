"""A table's columns read as their kind, as `table.values` reads them, within what an engine can cast.

A spelling that the engine cannot read stops the query, rather than becoming a wrong or missing value.
"""

import re
from collections.abc import Iterable

from featsmith.backends.sql import bounds
from featsmith.backends.sql.expressions import Builder, Sql
from featsmith.backends.sql.reading import READINGS
from featsmith.table import dates
from featsmith.table.schema import Field
from featsmith.table.spelling import ANSWERS
from featsmith.table.values import as_text, missing_numbers

# The commonest marks of a gap. The whole list, repeated for each column, would bury the query.
_GAPS = ("", "na", "n/a", "nan", "null", "?", "-")

_TWO, _FOUR = "([0-9][0-9]?)", "([0-9][0-9][0-9][0-9])"
# For the date formats that start so: a pattern, and the order of its groups in an ISO date.
_REORDERED = {
    r"%d.%m.%Y": (f"^{_TWO}[-/.]{_TWO}[-/.]{_FOUR}", "321"),
    r"%m.%d.%Y": (f"^{_TWO}[-/.]{_TWO}[-/.]{_FOUR}", "312"),
    r"%Y[/.]%m.%d": (f"^{_FOUR}[/.]{_TWO}[/.]{_TWO}", "123"),
    r"%Y%m%d": (f"^{_FOUR}([0-9][0-9])([0-9][0-9])", "123"),
}


def read_input(sql: Builder, column: str, field: Field) -> Sql:
    """`column` is the text that refers to it in the first stage."""
    reader = _Reader(sql, column, field)
    read = {"number": reader.number, "flag": reader.flag, "string": reader.level}.get(field.value_type, reader.time)
    return sql.store(read()._replace(type=field.value_type))


def write_output(sql: Builder, value: Sql) -> Sql:
    if sql.dialect.name == "sqlite" and value.type in ("time", "instant"):
        return sql.fill("STRFTIME('%Y-%m-%d %H:%M:%f', {0}, 'unixepoch')", value)
    return value if value.constant is None or value.is_null else sql.cast(value, value.type)


class _Reader:
    def __init__(self, sql: Builder, column: str, field: Field) -> None:
        self._sql, self._column, self._field = sql, column, field
        self._how = READINGS[sql.dialect.name]
        self._double, self._string = sql.dialect.types["number"], sql.dialect.types["string"]

    def number(self) -> Sql:
        sql, how, field = self._sql, self._how, self._field
        text = f"CAST({{0}} AS {self._string})"
        cases = [f"WHEN {how.is_text} AND LOWER(TRIM({text})) IN ({{1}}) THEN NULL"]
        if field.decimal == ",":
            pointed = f"REPLACE(REPLACE({text}, '.', ''), ',', '.')"
            grouped = f"({text} LIKE '%,%' OR {text} LIKE '%_.___' AND {text} NOT LIKE '0%')"
            cases.append(f"WHEN {how.is_text} AND {grouped} THEN {self._cast(pointed)}")
        template = f"CASE {' '.join(cases)} ELSE {self._cast('{0}')} END"
        value = sql.finite(self._first(template, self._gaps(), self._complaint("a number")))
        for sentinel in missing_numbers(field):
            value = sql.fill("NULLIF({0}, {1})", value, sentinel)
        return value

    def flag(self) -> Sql:
        text = self._first(f"LOWER({self._how.text})")
        no, yes = ([word for word, truth in ANSWERS.items() if truth == n] + [f"{n}", f"{n}.0"] for n in (0, 1))
        failure = f"CAST({self._fail('{0}', '{4}')} AS INTEGER)"
        return self._sql.fill(
            "CASE WHEN {0} IN ({1}) THEN 1 WHEN {0} IN ({2}) THEN 0 WHEN {0} NOT IN ({3}) THEN " + f"{failure} END",
            text,
            self._listed(yes),
            self._listed(no),
            self._gaps(),
            self._complaint("a flag"),
            bounds=bounds.FLAG,
        )

    def level(self) -> Sql:
        sql, how, field = self._sql, self._how, self._field
        # By way of text, as PostgreSQL refuses a cast between some types even in a branch that is never taken.
        number = "{0}" if sql.dialect.name == "sqlite" else f"CAST(CAST({{0}} AS {self._string}) AS {self._double})"
        text = self._first(
            f"CASE WHEN NOT {how.is_fractional} THEN NULLIF({how.text}, '') WHEN ABS({number}) < 1e300 "
            f"THEN {how.number_text.replace('{0}', number)} END"
        )
        level = sql.fill(f"CASE WHEN {{0}} LIKE '%.0' THEN {how.whole} ELSE {{0}} END", text)
        if marks := [mark for mark in map(as_text, field.missing) if mark]:
            level = sql.fill("CASE WHEN {0} NOT IN ({1}) THEN {0} END", level, self._listed(marks))
        if field.levels:
            return sql.fill("CASE WHEN {0} IN ({1}) THEN {0} END", level, self._listed(field.levels))
        if field.digits:
            digits = (
                "TRIM(LEADING '0123456789' FROM {0})" if sql.dialect.name == "spark" else "LTRIM({0}, '0123456789')"
            )
            return sql.fill(
                f"CASE WHEN LENGTH({{0}}) < {field.digits} AND {digits} = '' "
                f"THEN SUBSTR('{'0' * field.digits}', LENGTH({{0}}) + 1) || {{0}} ELSE {{0}} END",
                level,
            )
        return level

    def time(self) -> Sql:
        sql, how = self._sql, self._how
        text = self._first(how.time_text)
        choice = f"CASE WHEN LOWER({{0}}) IN ({{1}}) THEN NULL WHEN {how.is_iso} THEN {{0}} ELSE {{2}} END"
        text = sql.store(sql.fill(choice, text, self._gaps(), self._as_iso(text)))
        if self._field.timezone is None:
            return sql.fill(how.wall_clock, text)
        if sql.dialect.name == "sqlite":
            return sql.fill(how.instant, text)
        local = sql.fill(how.localise, sql.store(sql.fill(how.wall_clock, text)), self._text(self._field.timezone))
        return sql.fill(f"CASE WHEN {how.has_offset} THEN {how.instant} ELSE {{1}} END", text, local)

    def _as_iso(self, text: Sql) -> Sql:
        """For text that is written as at fit, if that was not ISO."""
        sql, how, written = self._sql, self._how, self._field.date_format or ""
        failure = sql.fill(self._fail("{0}", "{1}"), text, self._complaint("an ISO date"))
        if written in dates.COUNTS:
            unit, origin = dates.COUNTS[written]
            count = f"({self._cast('{0}')} - {origin})"
            micros = f"ROUND({count} * {unit / 1000!r}) * 1000" if origin else f"ROUND({count} * {unit!r})"
            template = how.from_micros.replace("{0}", micros) + ("" if origin else " || 'Z'")
            return sql.fill(template, text, failure, self._complaint("a number"))
        layout = next((layout for start, layout in _REORDERED.items() if re.match(start, written)), None)
        if how.rewrite and layout and "%p" not in written:
            pattern, order = layout
            iso = sql.fill(how.rewrite, text, self._text(pattern), self._text("-".join(how.group + n for n in order)))
            if "%H%M%S" in written:
                clock = ":".join(how.group + n for n in "123")
                iso = sql.fill(how.rewrite, iso, self._text(f"[T ]{_TWO * 3}"), self._text(f" {clock}"))
            return sql.fill("CASE WHEN {0} <> {1} THEN {0} ELSE {2} END", sql.store(iso), text, failure)
        if how.parse and "%" in written and not written.startswith("%Y-%m-%d"):
            return sql.fill(how.parse, text, self._text(written.replace("%.f", ".%f")))
        return failure

    def _first(self, template: str, *others: Sql) -> Sql:
        """A column of the first stage, which alone can read the user's table."""
        text = template.format(self._column, *(other.text for other in others))
        return self._sql.store(Sql(text, bounds=bounds.UNCHECKED), pinned=True)

    def _cast(self, value: str) -> str:
        """`value` as a double. The template's {2} is the complaint."""
        attempt = self._how.try_number.replace("{0}", value)
        if self._field.invalid == "missing":
            return attempt
        if self._sql.dialect.name == "sqlite":
            return f"COALESCE({attempt}, {self._fail(value, '{2}')})"
        return f"CAST({value} AS {self._double})"

    def _fail(self, value: str, complaint: str) -> str:
        if self._field.invalid == "missing":
            return f"CAST(NULL AS {self._string})"
        return f"CASE WHEN {value} IS NOT NULL THEN {self._how.fail.replace('{0}', f'{complaint} || {value}')} END"

    def _complaint(self, expected: str) -> Sql:
        return self._text(f"Column {self._field.name} holds a value that is not {expected}: ")

    def _gaps(self) -> Sql:
        return self._listed(dict.fromkeys([*_GAPS, *(mark.strip().lower() for mark in self._field.missing)]))

    def _listed(self, texts: Iterable[str]) -> Sql:
        return Sql(", ".join(map(self._sql.dialect.string, texts)))

    def _text(self, text: str) -> Sql:
        return self._sql.constant(text, "string")
