"""Arithmetic that follows the rules in `formula.operations` on every engine.

Most engines give an infinity or NaN, which a later check removes. PostgreSQL raises on overflow and on underflow,
so there each risky operation is guarded beforehand.
"""

import math
from collections.abc import Callable, Sequence
from functools import partial, reduce

from featsmith.backends.sql import bounds
from featsmith.backends.sql.bounds import LARGEST, SMALLEST, Bounds
from featsmith.backends.sql.expressions import Builder, Sql

# Just inside the logarithms of the largest and the smallest double.
_OVERFLOW, _UNDERFLOW = 709.782712893, -745.0
_TERMS_AT_ONCE = 50


def _guarded(sql: Builder, result: str, guards: Sequence[str], known: Bounds, *args: Sql | float) -> Sql:
    """`guards` are WHEN clauses that catch every row on which `result` would raise."""
    if not guards:
        return sql.fill(result, *args, bounds=known, loose=not result[0].isalpha())
    return sql.fill(f"CASE {' '.join(guards)} ELSE {result} END", *args, bounds=known.checked())


def add(sql: Builder, a: Sql, b: Sql, symbol: str = "+") -> Sql:
    if b.constant is not None and b.bounds.high <= 0:
        if b.bounds.low == 0:
            return a
        b, symbol = sql.constant(-b.bounds.low), "-" if symbol == "+" else "+"
    known = bounds.of_sum(a.bounds, b.bounds if symbol == "+" else bounds.of_negation(b.bounds))
    guards = []
    if sql.dialect.raises and not known.finite:
        # Two terms of one sign, which together pass the largest double.
        alike = "SIGN({0}) = SIGN({1})" if symbol == "+" else "SIGN({0}) = -SIGN({1})"
        halves = "GREATEST(ABS({0}), 1) / 2 + GREATEST(ABS({1}), 1) / 2"
        guards.append(f"WHEN {alike} AND {halves} > {LARGEST / 2!r} THEN NULL")
    return _guarded(sql, f"{{0}} {symbol} {{1}}", guards, known, a, b)


def _scaling_guards(known: Bounds, b: Sql, dividing: bool) -> list[str]:
    if b.constant is None:
        size = f"LN(ABS(NULLIF({{0}}, 0))) {'-' if dividing else '+'} LN(ABS(NULLIF({{1}}, 0)))"
        too_large, too_small = f"{size} > {_OVERFLOW}", f"{size} < {_UNDERFLOW}"
    else:
        factor = b.bounds.largest
        most, least = (end * factor if dividing else end / factor for end in (LARGEST, SMALLEST))
        too_large, too_small = f"ABS({{0}}) >= {most!r}", f"ABS({{0}}) < {least!r}"
    return [f"WHEN {too_large} THEN NULL"] * (not known.finite) + [f"WHEN {too_small} THEN 0"] * (known.smallest == 0)


def multiply(sql: Builder, a: Sql, b: Sql) -> Sql:
    if a.constant is not None:
        a, b = b, a
    known = bounds.of_product(a.bounds, b.bounds)
    guards = _scaling_guards(known, b, dividing=False) if sql.dialect.raises else []
    return _guarded(sql, "{0} * {1}", guards, known, a, b)


def divide(sql: Builder, a: Sql, b: Sql) -> Sql:
    b = sql.finite(b)
    known = bounds.of_quotient(a.bounds, b.bounds)
    guards = _scaling_guards(known, b, dividing=True) if sql.dialect.raises and b.bounds[:2] != (0, 0) else []
    if b.bounds.low > 0 or b.bounds.high < 0:
        return _guarded(sql, "{0} / {1}", guards, known, a, b)
    return _guarded(sql, "{0} / NULLIF({1}, 0)", guards, known.checked() if sql.dialect.raises else known, a, b)


def power(sql: Builder, a: Sql, b: Sql) -> Sql:
    if not sql.dialect.raises:
        return sql.fill("POWER({0}, {1})", a, b, bounds=bounds.UNCHECKED)
    guards = []
    if a.bounds.low < 0 and not (b.constant is not None and float(b.bounds.low).is_integer()):
        guards.append("WHEN {0} < 0 AND {1} <> FLOOR({1}) THEN NULL")
    if b.bounds.low < 0:
        guards.append("WHEN {0} = 0 AND {1} < 0 THEN NULL")
    if b.bounds.largest >= 0.9:
        # The result's logarithm is b × ln|a|. That product could itself overflow, so the limits are divided instead.
        size, reach = "SIGN({1}) * LN(ABS(NULLIF({0}, 0)))", "GREATEST(ABS({1}), 0.9)"
        guards.append(f"WHEN {size} > {_OVERFLOW} / {reach} THEN NULL WHEN {size} < {_UNDERFLOW} / {reach} THEN 0")
    a, b = (sql.cast(side, "number") if side.constant is not None else side for side in (a, b))
    return _guarded(sql, "POWER({0}, {1})", guards, bounds.ANY, a, b)


def modulo(sql: Builder, a: Sql, b: Sql) -> Sql:
    a, b = sql.shared(a), sql.shared(b)
    return add(sql, a, multiply(sql, b, floor(sql, sql.finite(divide(sql, a, b)))), "-")


def floor(sql: Builder, a: Sql) -> Sql:
    known = Bounds(a.bounds.low // 1, a.bounds.high // 1, 1)
    return sql.fill(sql.dialect.native.get("floor", "FLOOR({0})"), a, bounds=known)


def _within(sql: Builder, result: str, domain: str, always: bool, a: Sql, known: Bounds) -> Sql:
    return sql.fill(result if always else f"CASE WHEN {domain} THEN {result} END", a, bounds=known)


def sqrt(sql: Builder, a: Sql) -> Sql:
    known = Bounds(0, math.sqrt(a.bounds.largest), math.sqrt(a.bounds.smallest))
    return _within(sql, "SQRT({0})", "{0} >= 0", a.bounds.low >= 0, a, known)


def log(sql: Builder, a: Sql) -> Sql:
    return _within(sql, "LN({0})", "{0} > 0", a.bounds.low > 0, a, Bounds(-745, 710, 1e-16))


def log1p(sql: Builder, a: Sql) -> Sql:
    known = Bounds(0 if a.bounds.low >= 0 else -37, 710, min(a.bounds.smallest / 2, 0.5)).checked()
    # The second factor undoes the rounding of 1 + a (Goldberg, 1991).
    spelt_out = "CASE WHEN ABS({0}) < 1e-15 THEN {0} WHEN {0} > -1 THEN LN(1 + {0}) * ({0} / (1 + {0} - 1)) END"
    return sql.fill(sql.dialect.native.get("log1p", spelt_out), a, bounds=known)


def exp(sql: Builder, a: Sql) -> Sql:
    high = 2 * math.exp(a.bounds.high) if a.bounds.high < 700 else math.inf
    guards = [f"WHEN {{0}} > {_OVERFLOW} THEN NULL"] * (a.bounds.high > _OVERFLOW)
    guards += [f"WHEN {{0}} < {_UNDERFLOW} THEN 0"] * (a.bounds.low < _UNDERFLOW)
    known = Bounds(0, high, math.exp(min(a.bounds.low, 0)) / 2)
    if sql.dialect.raises:
        return _guarded(sql, "EXP({0})", guards, known.checked(), a)
    return sql.fill("EXP({0})", a, bounds=known)


def expm1(sql: Builder, a: Sql) -> Sql:
    high = math.exp(a.bounds.high) if a.bounds.high < 700 else math.inf
    known = Bounds(-1, high, min(a.bounds.smallest / 2, 0.5))
    if "expm1" in sql.dialect.native:
        return sql.fill(sql.dialect.native["expm1"], a, bounds=known)
    # Near 0, the second factor undoes the rounding of exp(a), as in log1p.
    return sql.fill(
        "CASE WHEN ABS({0}) < 1e-15 THEN {0} WHEN ABS({0}) < 1 THEN (EXP({0}) - 1) * ({0} / LN(EXP({0}))) "
        f"WHEN {{0}} < -40 THEN -1.0 WHEN {{0}} <= {_OVERFLOW} THEN EXP({{0}}) - 1 END",
        a,
        bounds=known.checked(),
    )


def weighted_sum(sql: Builder, *args: Sql, weights: Sequence[float], offset: float) -> Sql:
    terms = [multiply(sql, a, sql.constant(weight)) for a, weight in zip(args, weights, strict=True)]
    while len(terms) > 1:
        terms = [_total(sql, terms[start : start + _TERMS_AT_ONCE]) for start in range(0, len(terms), _TERMS_AT_ONCE)]
    return add(sql, terms[0], sql.constant(offset))


def _total(sql: Builder, terms: list[Sql]) -> Sql:
    known = reduce(bounds.of_sum, (term.bounds for term in terms))
    places = [f"{{{index}}}" for index in range(len(terms))]
    if known.finite or not sql.dialect.raises or len(terms) == 1:
        return sql.infix(" + ".join(places), *terms, bounds=known)
    if len(terms) == 2:
        return add(sql, terms[0], terms[1])
    # One guard for all the terms, at the price of giving up on a sum with a term above 1e306.
    largest = f"GREATEST({', '.join(f'ABS({place})' for place in places)})"
    guard = f"WHEN {largest} > {LARGEST / (len(terms) + 1)!r} THEN NULL"
    return _guarded(sql, " + ".join(places), [guard], Bounds(-LARGEST, LARGEST), *terms)


def _extreme(sql: Builder, a: Sql, b: Sql, comparison: str) -> Sql:
    # LEAST and GREATEST pass over a missing argument, except in SQLite.
    template = f"CASE WHEN {{0}} {comparison}= {{1}} THEN {{0}} WHEN {{1}} {comparison} {{0}} THEN {{1}} END"
    choose = min if comparison == "<" else max
    low, high = choose(a.bounds.low, b.bounds.low), choose(a.bounds.high, b.bounds.high)
    return sql.fill(template, a, b, bounds=Bounds(low, high, min(a.bounds.smallest, b.bounds.smallest)))


def clip(sql: Builder, a: Sql, low: float, high: float) -> Sql:
    ends = bounds.of_values([low, high])
    known = ends if low > 0 or high < 0 else ends._replace(smallest=min(ends.smallest, a.bounds.smallest))
    return sql.fill("CASE WHEN {0} < {1} THEN {1} WHEN {0} > {2} THEN {2} ELSE {0} END", a, low, high, bounds=known)


def _absolute(sql: Builder, a: Sql) -> Sql:
    return sql.fill("ABS({0})", a, bounds=Bounds(0, a.bounds.largest, a.bounds.smallest))


ARITHMETIC: dict[str, Callable[..., Sql]] = {
    "add": add,
    "subtract": partial(add, symbol="-"),
    "multiply": multiply,
    "divide": divide,
    "power": power,
    "modulo": modulo,
    "negate": lambda sql, a: sql.infix("-{0}", a, bounds=bounds.of_negation(a.bounds)),
    "abs": _absolute,
    "sign": lambda sql, a: sql.cast(sql.fill("SIGN({0})", a, bounds=Bounds(-1, 1, 1)), "number"),
    "floor": floor,
    "sqrt": sqrt,
    "log": log,
    "log1p": log1p,
    "exp": exp,
    "expm1": expm1,
    "sin": lambda sql, a: sql.fill("SIN({0})", a, bounds=Bounds(-1, 1, min(a.bounds.smallest / 2, 1e-20))),
    "cos": lambda sql, a: sql.fill("COS({0})", a, bounds=Bounds(-1, 1, 1e-20)),
    "asin": lambda sql, a: _within(sql, "ASIN({0})", "ABS({0}) <= 1", a.bounds.largest <= 1, a, Bounds(-2, 2)),
    "least": partial(_extreme, comparison="<"),
    "greatest": partial(_extreme, comparison=">"),
    "clip": clip,
    "weighted_sum": weighted_sum,
}

# An infinite or NaN argument leaves its mark on the result, so that one check after a chain of these is enough.
TAKE_UNCHECKED = frozenset({"add", "subtract", "multiply", "divide", "negate", "abs", "weighted_sum"})
