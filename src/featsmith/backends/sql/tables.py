"""Learnt tables in SQL: a short one is a CASE, a long look-up is a join, and many edges are a tree of CASEs."""

from collections.abc import Sequence
from itertools import starmap
from typing import Any

from featsmith.backends.sql import arithmetic, bounds
from featsmith.backends.sql.bounds import Bounds
from featsmith.backends.sql.expressions import DEEPEST, Builder, Join, Sql
from featsmith.formula.nodes import Scalar, ValueType

_MOST_CASES = 16
# SQLite joins at most 64 tables at once.
MOST_JOINS = 30


def is_in(sql: Builder, value: Sql, values: list[Scalar]) -> Sql:
    listed = [sql.literal(item, value.type) for item in values if item is not None]
    if sql.dialect.name == "spark" and 0 in values:
        # Spark's long lists tell -0.0 from 0.0.
        value = sql.infix("{0} + 0", value)
    tests = ["{0} IS NULL"] * (None in values) + ["{0} = {1}" if len(listed) == 1 else "{0} IN ({1})"] * bool(listed)
    if not tests:
        return sql.constant(0, "flag")
    template = f"CASE WHEN {' OR '.join(tests)} THEN 1 ELSE 0 END"
    return sql.fill(template, value, Sql(", ".join(listed)), type="flag", bounds=bounds.FLAG)


def bucket(sql: Builder, value: Sql, gives: ValueType, edges: list[float], values: list[Scalar], closed: str) -> Sql:
    value = sql.shared(value, len(edges) + 1)
    results = [sql.constant(result, gives) for result in values]
    found = _search(sql, value, edges, results, "<" if closed == "left" else "<=")
    return sql.cast(found._replace(bounds=bounds.of_values(values)), gives)


def interpolate(sql: Builder, value: Sql, xs: list[float], ys: list[float]) -> Sql:
    value, results = sql.store(value), [sql.constant(ys[0])]
    for x, next_x, y, next_y in zip(xs, xs[1:], ys, ys[1:], strict=False):
        slope = (next_y - y) / (next_x - x)
        if slope == 0:
            results.append(sql.constant(y))
        elif slope - slope != 0:
            results.append(sql.fill("CASE WHEN {0} = {1} THEN {2} END", value, x, y))
        else:
            run = arithmetic.add(sql, value, sql.constant(x), "-")
            # Written out here and never stored, as these bounds hold only within this piece's branch.
            results.append(_piece(sql, run._replace(bounds=Bounds(0, next_x - x, run.bounds.smallest)), slope, y))
    found = _search(sql, value, xs, [*results, sql.constant(ys[-1])], "<")
    reach = 2 * max(map(abs, ys))
    return sql.cast(found._replace(bounds=Bounds(-reach, reach).checked()), "number")


def _piece(sql: Builder, run: Sql, slope: float, y: float) -> Sql:
    text, uses = f"({run.text}) * {sql.dialect.number(slope)} + {sql.dialect.number(y)}", 1
    if sql.dialect.raises and run.bounds.smallest * slope == 0:
        least = bounds.SMALLEST / abs(slope)
        text, uses = f"CASE WHEN {run.text} < {least!r} THEN {sql.dialect.number(y)} ELSE {text} END", 2
    return run._replace(text=text, reads=run.reads * uses)


def _search(sql: Builder, value: Sql, edges: Sequence[float], results: Sequence[Sql], below: str) -> Sql:
    """The result of the interval that holds `value`, after a number of comparisons that grows with log(edges)."""
    mention = f"({value.text})" if value.loose else value.text

    def among(first: int, last: int) -> str:
        if first == last:
            return results[first].text
        size = 1
        while size * _MOST_CASES < last - first + 1:
            size *= _MOST_CASES
        *starts, final = range(first, last + 1, size)
        spans = ((start, start + size - 1) for start in starts)
        cases = (f"WHEN {mention} {below} {sql.dialect.number(edges[b])} THEN {among(a, b)}" for a, b in spans)
        return f"CASE {' '.join(cases)} ELSE {among(final, last)} END"

    tree = among(0, len(edges))
    return Sql(
        f"CASE WHEN {mention} IS NULL THEN NULL {tree.removeprefix('CASE ') if edges else f'ELSE {tree} END'}",
        stage=max(part.stage for part in (value, *results)),
        depth=max(value.depth + 1, DEEPEST - 1),
        reads=value.reads * (len(edges) + 1) + tuple(alias for result in results for alias in result.reads),
    )


class Lookups:
    """Look-ups with the same arguments and keys, such as a group's mean and spread, share one join."""

    def __init__(self, sql: Builder) -> None:
        self._sql = sql
        self._joins: dict[tuple[Any, ...], tuple[Join, str]] = {}

    def find(
        self, by: list[Sql], gives: ValueType, keys: list[list[Scalar]], values: list[Scalar], default: Scalar
    ) -> Sql:
        sql, known = self._sql, bounds.of_values([*values, default])
        if not values:
            return sql.constant(default, gives)
        if len(values) <= _MOST_CASES:
            return sql.cast(self._cases(by, keys, values, default, gives)._replace(bounds=known), gives)
        signature = (*(key.text for key in by), *map(tuple, keys))
        join, matched = self._joins.get(signature) or self._join(by, keys)
        if sql.dialect.most_columns and len(join.columns) > sql.dialect.most_columns // 2:
            join, matched = self._join(by, keys)
        self._joins[signature] = join, matched
        column = sql.name(f"{sql.subject}_value")
        join.columns[column] = (sql.dialect.types[gives], [sql.literal(value, gives) for value in values])
        if default is None:
            text = column
        elif None not in values:
            text = f"COALESCE({column}, {sql.literal(default, gives)})"
        else:
            join.columns[matched] = (sql.dialect.types["flag"], ["1"] * len(values))
            text = f"CASE WHEN {matched} = 1 THEN {column} ELSE {sql.literal(default, gives)} END"
        return sql.store(Sql(text, gives, known, stage=join.condition.stage), pinned=True)

    def _cases(
        self, by: list[Sql], keys: list[list[Scalar]], values: list[Scalar], default: Scalar, gives: ValueType
    ) -> Sql:
        sql = self._sql
        args = list(by)

        def place(value: Scalar, value_type: ValueType) -> str:
            args.append(Sql(sql.literal(value, value_type)))
            return f"{{{len(args) - 1}}}"

        def test(index: int, key: Scalar) -> str:
            return f"{{{index}}} IS NULL" if key is None else f"{{{index}}} = {place(key, by[index].type)}"

        rows = [(row, place(value, gives)) for *row, value in zip(*keys, values, strict=True)]
        otherwise = place(default, gives)
        listed = [(row[0], result) for row, result in rows if row[0] is not None]
        if len(by) > 1 or not listed:
            cases = [f"WHEN {' AND '.join(starmap(test, enumerate(row)))} THEN {result}" for row, result in rows]
            return sql.fill(f"CASE {' '.join(cases)} ELSE {otherwise} END", *args)
        # This form mentions the key once, but cannot match a missing one.
        cases = [f"WHEN {place(key, by[0].type)} THEN {result}" for key, result in listed]
        if None in keys[0]:
            otherwise = f"CASE WHEN {{0}} IS NULL THEN {rows[keys[0].index(None)][1]} ELSE {otherwise} END"
        return sql.fill(f"CASE {{0}} {' '.join(cases)} ELSE {otherwise} END", *args)

    def _join(self, by: list[Sql], keys: list[list[Scalar]]) -> tuple[Join, str]:
        sql, tests, columns = self._sql, [], {}
        by = [sql.store(key) for key in by]
        for key, column in zip(by, keys, strict=True):
            name = sql.name(f"{sql.subject}_key")
            columns[name] = (sql.dialect.types[key.type], [sql.literal(value, key.type) for value in column])
            template = sql.dialect.same if None in column else "{0} = {1}"
            tests.append(template.format(name, key.text, "''" if key.type == "string" else "0"))
        # The first stage reads the user's table, whose names could clash with those of the join.
        stage = max(1, *(key.stage for key in by))
        while sum(join.condition.stage == stage for join in sql.joins) >= MOST_JOINS:
            stage += 1
        condition = Sql(" AND ".join(tests), stage=stage, reads=tuple(alias for key in by for alias in key.reads))
        sql.joins.append(Join(sql.name(f"{sql.subject}_lookup"), condition, columns))
        return sql.joins[-1], sql.name(f"{sql.subject}_found")
