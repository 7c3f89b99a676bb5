"""Operations that are one Polars expression of their arguments."""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
import polars as pl

from featsmith.backends.statistics import Floats


def through_numpy(function: Callable[..., Floats], *args: pl.Expr) -> pl.Expr:
    """An elementwise NumPy function. Missing values pass through it as NaN, which the caller turns back to null."""

    def run(columns: Any) -> pl.Series:
        with np.errstate(all="ignore"):
            return pl.Series(function(*(column.to_numpy() for column in columns)))

    return pl.map_batches(args, run, pl.Float64, is_elementwise=True)


def _probit(shares: Floats) -> Floats:
    from scipy.special import ndtri

    quantiles: Floats = ndtri(shares)
    return quantiles


def _power(base: Floats, exponent: Floats) -> Floats:
    # IEEE gives 1 for NaN ** 0 and for 1 ** NaN; adding the zeros brings the NaN back.
    return np.power(base, exponent) + (0 * base + 0 * exponent)


def _divide(a: pl.Expr, b: pl.Expr) -> pl.Expr:
    # Polars multiplies by a scalar divisor's reciprocal, so that 49 / 49 falls short of 1.
    return through_numpy(np.divide, a, b)


def _date_part(time: pl.Expr, part: str) -> pl.Expr:
    value: pl.Expr = getattr(time.dt, "ordinal_day" if part == "day_of_year" else part)()
    return (value - 1 if part == "weekday" else value).cast(pl.Float64)


def _weighted_sum(*args: pl.Expr, weights: Any, offset: float) -> pl.Expr:
    terms = [argument * float(weight) for argument, weight in zip(args, weights, strict=True)]
    return pl.sum_horizontal(terms, ignore_nulls=False) + offset


def _interpolate(value: pl.Expr, xs: Any, ys: Any) -> pl.Expr:
    points = np.asarray(xs, float), np.asarray(ys, float)
    return through_numpy(lambda values: np.interp(values, *points) + 0 * values, value)


EXPRESSIONS: dict[str, Callable[..., pl.Expr]] = {
    "add": operator.add,
    "subtract": operator.sub,
    "multiply": operator.mul,
    "divide": _divide,
    "power": lambda a, b: through_numpy(_power, a, b),
    "modulo": lambda a, b: through_numpy(lambda x, y: x - y * np.floor(x / y), a, b),
    "negate": operator.neg,
    "abs": pl.Expr.abs,
    "sign": pl.Expr.sign,
    "floor": pl.Expr.floor,
    "sqrt": pl.Expr.sqrt,
    "log": lambda a: through_numpy(np.log, a),
    "log1p": lambda a: through_numpy(np.log1p, a),
    "exp": lambda a: through_numpy(np.exp, a),
    "expm1": lambda a: through_numpy(np.expm1, a),
    "sin": pl.Expr.sin,
    "cos": pl.Expr.cos,
    "asin": pl.Expr.arcsin,
    "probit": lambda a: through_numpy(_probit, a),
    "least": lambda a, b: through_numpy(np.minimum, a, b),
    "greatest": lambda a, b: through_numpy(np.maximum, a, b),
    "clip": lambda a, low, high: a.clip(low, high),
    "weighted_sum": _weighted_sum,
    "interpolate": _interpolate,
    "equal": operator.eq,
    "not_equal": operator.ne,
    "less": operator.lt,
    "less_equal": operator.le,
    "greater": operator.gt,
    "greater_equal": operator.ge,
    "and": operator.and_,
    "or": operator.or_,
    "not": operator.invert,
    "is_missing": pl.Expr.is_null,
    "coalesce": lambda *options: pl.coalesce(options),
    "where": lambda condition, then, otherwise: pl.when(condition).then(then).otherwise(otherwise),
    "wall_clock": lambda instant, zone: instant.dt.convert_time_zone(zone).dt.replace_time_zone(None),
    "date_part": _date_part,
    "epoch_seconds": lambda moment: _divide(moment.dt.epoch("us").cast(pl.Float64), pl.lit(1e6)),
    "pick": lambda vector, index: vector.struct.field(str(index)),
}

# An infinite or NaN argument stays so in the result, and one check at the end of a chain of these is enough.
PASS_ON_NON_FINITE = frozenset(
    {"add", "subtract", "multiply", "negate", "abs", "floor", "sqrt", "log", "log1p", "sin", "cos", "weighted_sum"}
)
MAY_BE_NON_FINITE = PASS_ON_NON_FINITE | {
    "divide", "power", "modulo", "exp", "expm1", "asin", "probit", "least", "greatest", "interpolate", "epoch_seconds",
}  # fmt: skip
