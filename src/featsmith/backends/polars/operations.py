"""What each operation without a learnt table does to whole columns. They run under `watching_for_infinities`."""

from collections.abc import Callable, Sequence
from functools import reduce
from typing import Any

import numpy as np
import polars as pl

from featsmith.backends.polars import times
from featsmith.backends.polars.values import Coded, Flags, Value, flags, gaps, is_numeric, kept, nulls, numbers, series
from featsmith.backends.statistics import Floats
from featsmith.table.workers import LARGE, LONG, blocks, each, empty, rows_in_cache, stacked, take


def watching_for_infinities() -> np.errstate:
    """From finite numbers an infinity arises only with one of these signals, so that no pass has to look for it."""
    return np.errstate(over="raise", divide="raise", invalid="ignore", under="ignore")


def apply(function: Any, *args: Any, out: Any = None) -> Any:
    """A NumPy function of numbers, written over a temporary if there is one, with NaN for what is not finite."""
    size = 0
    for argument in args if out is None else ():
        if type(argument) is np.ndarray and argument.size >= LARGE:
            size = argument.size
            if argument.flags.writeable:
                out = argument
                break
    if size and out is None:
        out = empty(size)
    try:
        return function(*args, out=out)
    except FloatingPointError:
        if out is None:
            with np.errstate(all="ignore"):
                out = function(*args)
        return _without_infinities(out)


def _without_infinities(floats: Any) -> Any:
    if not np.ndim(floats):
        return floats if np.isfinite(floats) else np.nan
    floats[np.isinf(floats)] = np.nan
    return floats


UFUNCS: dict[str, np.ufunc] = {
    "add": np.add, "subtract": np.subtract, "multiply": np.multiply, "divide": np.divide, "negate": np.negative,
    "abs": np.abs, "sign": np.sign, "floor": np.floor, "sqrt": np.sqrt, "log": np.log, "log1p": np.log1p,
    "exp": np.exp, "expm1": np.expm1, "asin": np.arcsin, "least": np.minimum, "greatest": np.maximum,
}  # fmt: skip


def odd_extension(function: np.ufunc, value: Value, out: Any) -> Any:
    """sign(a) × function(|a|) in fewer passes, for a function that is 0 at 0 and positive above."""
    floats = kept(numbers(value))
    if not np.ndim(floats) or not (floats[:100] < 0).any():
        # The guess is checked afterwards, when the numbers are in the cache.
        guess = apply(function, floats, out=out)
        if not np.fmin.reduce(floats, axis=None, initial=0.0) < 0:
            return guess
    return apply(np.copysign, apply(function, apply(np.abs, floats)), floats, out=out)


def _power(base: Value, exponent: Value) -> Any:
    a, b = numbers(base), numbers(exponent)
    if not np.ndim(b) and b != 0 and b == b:
        return apply(np.power, a, b)
    # IEEE gives 1 for NaN ** 0 and for 1 ** NaN; adding the zeros brings the NaN back.
    return apply(np.power, kept(a), kept(b)) + (0 * a + 0 * b)


def _modulo(dividend: Value, divisor: Value) -> Any:
    a, b = kept(numbers(dividend)), kept(numbers(divisor))
    return apply(np.subtract, a, apply(np.multiply, apply(np.floor, apply(np.divide, a, b)), b))


def _half_angle(angle: Value) -> tuple[Any, Any]:
    """t = tan(a / 2), and 1 + t². NumPy's tangent is vectorised, and ten times as fast as its sine and cosine."""
    tangent = kept(apply(np.tan, apply(np.multiply, numbers(angle), 0.5)))
    return tangent, apply(np.add, apply(np.square, tangent), 1.0)


def _sin(angle: Value) -> Any:
    return apply(np.multiply, apply(np.divide, *_half_angle(angle)), 2.0)


def _cos(angle: Value) -> Any:
    return apply(np.subtract, apply(np.divide, 2.0, _half_angle(angle)[1]), 1.0)


def _probit(share: Value) -> Any:
    from scipy.special import ndtri

    return _without_infinities(apply(ndtri, numbers(share)))


def _clip(value: Value, low: float, high: float) -> Any:
    floats = numbers(value)
    if np.size(floats) < LARGE:
        return np.minimum(np.maximum(floats, low), high)
    return apply(np.clip, floats, low, high)


def weighted_sums(columns: Sequence[Floats], weights: Floats, offsets: Floats) -> list[Floats]:
    """A sum for each row of `weights`, as one matrix product for each block of rows."""
    rows = len(columns[0])
    sums = empty(len(weights) * rows).reshape(len(weights), rows)

    def run(block: slice) -> None:
        with np.errstate(all="ignore"):
            _without_infinities(np.add(weights @ stacked(columns, block), offsets[:, None], out=sums[:, block]))

    each(run, blocks(rows, rows_in_cache(len(columns))), rows)
    return list(sums)


def _weighted_sum(*args: Value, weights: Any, offset: float) -> Any:
    terms = (apply(np.multiply, numbers(term), float(weight)) for term, weight in zip(args, weights, strict=True))
    return apply(np.add, reduce(lambda total, term: apply(np.add, total, term), terms), offset)


def _either(a: Any, b: Any) -> Any:
    return b if a is None else a if b is None else a | b


def _comparison(compare: np.ufunc) -> Callable[[Value, Value], Flags]:
    def run(left: Value, right: Value) -> Flags:
        if not (is_numeric(left) and is_numeric(right)):
            same = _through_polars(lambda a, b: (a == b).cast(pl.Int8), left, right)
            return flags(same) if compare is np.equal else _not(same)
        a, b = numbers(left), numbers(right)
        true = compare(a, b, out=empty(a.size, np.bool_) if np.ndim(a) else None)
        missing = _either(gaps(a), None if isinstance(b, float) and b == b else gaps(b))
        if missing is None:
            return Flags(true)
        return Flags(true & ~missing, missing if np.ndim(missing) else np.ones_like(true))

    return run


def _false(condition: Flags) -> Any:
    return ~_either(condition.true, condition.missing)


def _and(left: Value, right: Value) -> Flags:
    a, b = flags(left), flags(right)
    missing = _either(a.missing, b.missing)
    return Flags(a.true & b.true, None if missing is None else missing & ~(_false(a) | _false(b)))


def _or(left: Value, right: Value) -> Flags:
    a, b = flags(left), flags(right)
    true, missing = a.true | b.true, _either(a.missing, b.missing)
    return Flags(true, None if missing is None else missing & ~true)


def _not(value: Value) -> Flags:
    condition = flags(value)
    return Flags(_false(condition), condition.missing)


def _is_missing(value: Value) -> Value:
    if isinstance(value, Coded):
        return Flags(value.codes == len(value.levels))
    if isinstance(value, pl.Series) and not (len(value) < LARGE and is_numeric(value)):
        return Flags(nulls(value))
    return Flags(np.isnan(numbers(value)))


def _coalesce(*options: Value) -> Value:
    return reduce(_filled, options)


def _filled(value: Value, fill: Value) -> Any:
    if isinstance(value, pl.Series):
        if not value.has_nulls():
            return value
        if len(value) >= LARGE and isinstance(fill, float) and fill == fill and is_numeric(value):
            return value.cast(pl.Float64).fill_null(fill)
    if isinstance(value, Flags) and isinstance(fill, float) and fill in (0, 1):
        return Flags(_either(value.true, value.missing) if fill else value.true)
    if isinstance(value, Coded) and isinstance(fill, Coded) and not is_numeric(value) and _is_constant(fill):
        missing, (code,) = len(value.levels), value.find(fill.levels)
        if code > missing:
            # The missing value's code passes to the new level, and a wider type has room for the next.
            return Coded(value.codes.astype(np.uint32), pl.concat([pl.Series(value.levels), pl.Series(fill.levels)]))
        return Coded(take(np.append(np.arange(missing), code).astype(value.codes.dtype), value.codes), value.levels)
    if is_numeric(value) and is_numeric(fill):
        floats = numbers(value)
        return _chosen(np.isnan(floats), numbers(fill), floats)
    if isinstance(value, pl.Series) and isinstance(fill, Coded) and not is_numeric(fill) and _is_constant(fill):
        return value.cast(pl.String).fill_null(fill.levels[0])
    return _through_polars(pl.coalesce, value, fill)


def _is_constant(value: Coded) -> bool:
    return len(value.levels) == 1 and not value.codes.any()


def _where(condition: Value, then: Value, otherwise: Value) -> Any:
    true = flags(condition).true
    if not np.ndim(true):
        return then if true else otherwise
    if is_numeric(then) and is_numeric(otherwise):
        return _chosen(true, numbers(then), numbers(otherwise))
    return _through_polars(lambda a, b: pl.when(pl.Series(true)).then(a).otherwise(b), then, otherwise)


def _chosen(true: Any, then: Any, otherwise: Any) -> Any:
    if np.size(true) < LONG:
        return np.where(true, then, otherwise)[()]
    # NumPy would branch on each row, at several times the cost.
    choice = pl.when(pl.Series(true)).then(_operand(then)).otherwise(_operand(otherwise))
    return pl.select(choice).to_series().to_numpy()


def _operand(floats: Any) -> pl.Expr:
    return pl.lit(pl.Series(floats) if np.ndim(floats) else float(floats))


def _through_polars(build: Callable[..., pl.Expr], *args: Value) -> pl.Series:
    """An operation on strings or times, among which a number can only be the missing value."""
    dtype = next((a.dtype for a in args if isinstance(a, pl.Series) and a.dtype.is_temporal()), pl.String())
    operands = (pl.lit(None, dtype) if is_numeric(a) else pl.lit(series(a, 0, dtype)) for a in args)
    return pl.select(build(*operands)).to_series()


OPERATIONS: dict[str, Callable[..., Value]] = {
    "power": _power,
    "modulo": _modulo,
    "sin": _sin,
    "cos": _cos,
    "probit": _probit,
    "clip": _clip,
    "weighted_sum": _weighted_sum,
    "equal": _comparison(np.equal),
    "not_equal": _comparison(np.not_equal),
    "less": _comparison(np.less),
    "less_equal": _comparison(np.less_equal),
    "greater": _comparison(np.greater),
    "greater_equal": _comparison(np.greater_equal),
    "and": _and,
    "or": _or,
    "not": _not,
    "is_missing": _is_missing,
    "coalesce": _coalesce,
    "where": _where,
    "wall_clock": times.wall_clock,
    "epoch_seconds": lambda moment: apply(np.divide, numbers(moment.dt.epoch("us")), 1e6),
    "pick": lambda vector, index: vector[index] if isinstance(vector, list) else vector.struct[index],
}
