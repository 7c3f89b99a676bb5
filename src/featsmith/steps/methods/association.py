"""Linear association, of columns with the target and with each other. Each pair uses the rows that have both."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple, cast

import numpy as np

from featsmith.backends.statistics import Floats
from featsmith.errors import FeatsmithError
from featsmith.steps.methods.candidates import Candidates

# A block of this many values stays in the processor's cache while it is summed in several ways.
_BLOCK_VALUES = 100_000
# Correlations are worked out for this many columns at a time, so that memory is not quadratic.
_BAND = 1_024
_LONG = 32_768


class _Block(NamedTuple):
    rows: slice
    # Shape (columns, rows): each column less its origin, with 0 for the missing value.
    values: Floats
    squares: Floats
    # 1 where there is a value, or None if there always is.
    present: Floats | None


class _Sums(NamedTuple):
    """Shape (columns, outcomes): each outcome summed over a column's rows, and the same weighted by its values."""

    plain: Floats
    weighted: Floats
    squares: Floats
    # What was taken off each column first.
    origins: Floats


def explained_share(candidates: Candidates) -> tuple[Floats, Floats, Floats]:
    """Per column: R² with the target, and the degrees of freedom of the fit and of what is left."""
    plain, weighted, squares, _ = _sums(candidates)
    with np.errstate(all="ignore"):
        if candidates.classes:
            rows, total = plain.sum(axis=1), weighted.sum(axis=1)
            explained = np.nansum(plain * (weighted / plain - (total / rows)[:, None]) ** 2, axis=1)
            fitted = np.count_nonzero(plain, axis=1) - 1.0
        else:
            (rows, y, y_squared), (total, products, _) = plain.T, weighted.T
            explained = (products - total * y / rows) ** 2 / (y_squared - y**2 / rows)
            fitted = np.ones(len(rows))
        share = explained / (squares - total**2 / rows)
    return np.clip(np.nan_to_num(share, posinf=0), 0, 1), fitted, rows - fitted - 1


def correlation(candidates: Candidates) -> Floats:
    """The absolute correlation with the target; for many classes, the correlation ratio."""
    return np.sqrt(explained_share(candidates)[0])


def f_statistic(candidates: Candidates) -> Floats:
    share, fitted, left = explained_share(candidates)
    return share / np.maximum(1 - share, np.finfo(float).eps) * np.maximum(left, 0) / np.maximum(fitted, 1)


def chi_squared(candidates: Candidates) -> Floats:
    """How far each column's total is from being spread over the classes as their rows are."""
    if not candidates.classes:
        raise FeatsmithError("score='chi2' needs classes, and the target is a number. Use score='f'.")
    for column, series in zip(candidates.columns, candidates.series, strict=True):
        if (least := cast("float | None", series.min()) or 0) < 0:
            raise FeatsmithError(
                f"score='chi2' needs counts, and column {column.name!r} holds {least:g}. Use score='f', or "
                "Scale(method='minmax') first."
            )
    rows, weighted, _, origins = _sums(candidates)
    observed = weighted + origins[:, None] * rows
    with np.errstate(all="ignore"):
        expected = rows * (observed.sum(axis=1) / rows.sum(axis=1))[:, None]
        return np.asarray(np.nansum((observed - expected) ** 2 / np.where(expected > 0, expected, np.nan), axis=1))


class Correlations:
    """The absolute correlations among columns. Ask for the rows of the matrix roughly in order."""

    def __init__(self, values: Sequence[Floats]) -> None:
        self._values = values
        self._band = lru_cache(maxsize=2)(self._compute)

    def __getitem__(self, column: int) -> Floats:
        return np.asarray(self._band(column // _BAND)[column % _BAND])

    def _compute(self, index: int) -> Floats:
        band = slice(index * _BAND, (index + 1) * _BAND)
        # Each grows from a number to a vector, and to a matrix only if a value is missing.
        rows = products = own = other = own_squares = other_squares = np.zeros(())
        for _, values, squares, present in _blocks(self._values):
            products = products + values[band] @ values.T
            if present is None:
                totals = values.sum(axis=1)
                rows, own, other = rows + values.shape[1], own + totals[band, None], other + totals
                own_squares, other_squares = own_squares + squares[band, None], other_squares + squares
            else:
                squared = values**2
                rows = rows + present[band] @ present.T
                own, other = own + values[band] @ present.T, other + present[band] @ values.T
                own_squares = own_squares + squared[band] @ present.T
                other_squares = other_squares + present[band] @ squared.T
        with np.errstate(all="ignore"):
            products -= own / rows * other
            products *= _inverse_spread(own_squares, own, rows)
            products *= _inverse_spread(other_squares, other, rows)
        # Any two rows lie on a line.
        return np.where(rows > 2, np.abs(products, out=products), 0) if np.min(rows) <= 2 else np.abs(products)


def _inverse_spread(squares: Floats, total: Floats, rows: Floats) -> Floats:
    spread = squares - total**2 / rows
    return np.where(spread > 1e-13 * squares, spread**-0.5, 0)


def _sums(candidates: Candidates) -> _Sums:
    columns = candidates.values
    plain, weighted = np.zeros((2, len(columns), candidates.classes or 3))
    squares, origins = np.zeros((2, len(columns)))
    careful, needed = np.arange(len(columns)), candidates.classes or 2
    if len(candidates.y) > _LONG:
        # Dot products on the columns as they lie are several times as fast as copying them into blocks.
        for start in range(0, len(candidates.y), _LONG):
            rows = slice(start, start + _LONG)
            outcomes = _outcomes(candidates, rows)
            plain += outcomes.sum(axis=1)
            for index, values in enumerate(column[rows] for column in columns):
                squares[index] += values.dot(values)
                weighted[index, :needed] += [values.dot(outcome) for outcome in outcomes[:needed]]
        total = weighted.sum(axis=1) if candidates.classes else weighted[:, 0]
        # That fails a column that has gaps, or is far from 0 for its spread.
        careful = np.flatnonzero(~(total**2 / len(candidates.y) < 0.9999 * squares))
    if len(careful):
        columns = [columns[index] for index in careful]
        plain[careful] = weighted[careful] = squares[careful] = 0
        origins[careful] = _origins(columns)
        for block in _blocks(columns):
            outcomes = _outcomes(candidates, block.rows)
            plain[careful] += outcomes.sum(axis=1) if block.present is None else block.present @ outcomes.T
            weighted[careful] += block.values @ outcomes.T
            squares[careful] += block.squares
    return _Sums(plain, weighted, squares, origins)


def _outcomes(candidates: Candidates, rows: slice) -> Floats:
    """An indicator for each class, or else the target to the powers 0, 1 and 2."""
    y = candidates.y[rows]
    if candidates.classes:
        return np.asarray(y == np.arange(candidates.classes, dtype=float)[:, None], float)
    powers = np.empty((3, len(y)))
    powers[0] = 1
    np.square(np.subtract(y, candidates.y[0], out=powers[1]), out=powers[2])
    return powers


def _origins(columns: Sequence[Floats]) -> Floats:
    """A value of each column. Sums about it keep their precision, and those of a constant are exactly 0."""
    origins = np.array([column[0] if len(column) else 0.0 for column in columns])
    for index in np.flatnonzero(np.isnan(origins)).tolist():
        origins[index] = columns[index][np.isnan(columns[index]).argmin()]
    return np.asarray(np.nan_to_num(origins))


def _blocks(columns: Sequence[Floats]) -> Iterator[_Block]:
    origins, length = _origins(columns)[:, None], min(max(_BLOCK_VALUES // len(columns), 2_048), 8_192)
    for start in range(0, len(columns[0]), length):
        rows = slice(start, start + length)
        values = np.concatenate([column[rows] for column in columns]).reshape(len(columns), -1)
        values -= origins
        squares, present = np.vecdot(values, values), None
        if np.isnan(squares).any():
            missing = np.isnan(values)
            values[missing], present = 0, 1.0 - missing
            squares = np.vecdot(values, values)
        yield _Block(rows, values, squares, present)
