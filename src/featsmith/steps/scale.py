"""Putting numbers on a common scale."""

from collections.abc import Iterator, Sequence
from dataclasses import KW_ONLY
from typing import Literal

import numpy as np

from featsmith.backends.statistics import Floats, Rows
from featsmith.formula.nodes import Formula
from featsmith.learn.changes import Feature
from featsmith.learn.context import OUTPUT, FitContext
from featsmith.learn.step import ReplacingStep
from featsmith.table.schema import NUMERIC, Variable


class Scale(ReplacingStep):
    """Subtract a centre and divide by a spread. A constant column becomes zeros.

    `method` is "standard" (mean and standard deviation), "minmax" (to [0, 1]), "mean" (mean and range), "robust"
    (median and interquartile range) or "maxabs" (to [−1, 1], without centring). Where the interquartile range is 0,
    "robust" divides by the standard deviation; RobustScaler would leave such a column in its own units.

    >>> fs.Scale(method="minmax").fit_transform(pl.DataFrame({"x": [2, 4, 10]}))["x"].to_list()
    [0.0, 0.25, 1.0]
    """

    _: KW_ONLY
    method: Literal["standard", "minmax", "mean", "robust", "maxabs"] = "standard"

    accepts, suits, suffix = NUMERIC, ("number",), "scaled"

    def learn(self, columns: list[Variable], context: FitContext) -> Iterator[Feature]:
        values: list[Formula] = [column.value for column in columns]
        with np.errstate(all="ignore"):
            centres, spreads = self._centres_and_spreads(values, context.rows)
            # Squares and ranges of extreme numbers leave the floats, so those are first brought to a size of 1.
            doubtful = np.flatnonzero(~((spreads > 1e-140) & (spreads < 1e150))).tolist()
            sizes = np.abs(context.rows.summarise([values[index] for index in doubtful], "min", "max")).max(axis=0)
            units = {
                i: size for i, size in zip(doubtful, sizes.tolist(), strict=True) if size > 1e150 or 0 < size < 1e-120
            }
            for index, unit in units.items():
                values[index] = values[index] / unit
            if extreme := list(units):
                centres[extreme], spreads[extreme] = self._centres_and_spreads(
                    [values[i] for i in extreme], context.rows
                )
        centres, spreads = np.nan_to_num(centres), np.where(spreads > 0, spreads, 1.0)
        for index, (column, centre, spread) in enumerate(zip(columns, centres.tolist(), spreads.tolist(), strict=True)):
            inverse = OUTPUT * spread + centre
            inverse = inverse * units[index] if index in units else inverse
            yield Feature(column.name, (values[index] - centre) / spread, replaces=column, inverse=inverse)

    def _centres_and_spreads(self, values: list[Formula], rows: Rows) -> tuple[Floats, Floats]:
        if self.method == "standard":
            return _mean_and_deviation(rows, values)
        if self.method == "robust":
            low, median, high = rows.quantiles(values, [0.25, 0.5, 0.75])
            spreads, flat = high - low, np.flatnonzero(high == low)
            spreads[flat] = _mean_and_deviation(rows, [values[index] for index in flat])[1]
            return median, spreads
        if self.method == "mean":
            low, high, mean = rows.summarise(values, "min", "max", "mean")
            return np.where(low == high, low, mean), high - low
        low, high = rows.summarise(values, "min", "max")
        return (low, high - low) if self.method == "minmax" else (np.zeros(len(values)), np.maximum(-low, high))


def _mean_and_deviation(rows: Rows, values: Sequence[Formula]) -> tuple[Floats, Floats]:
    mean, deviation = rows.summarise(values, "mean", "std")
    # The mean of a constant column is off by rounding, which its tiny deviation would blow up.
    if len(doubtful := np.flatnonzero(deviation <= 1e-9 * np.abs(mean))):
        low, high = rows.summarise([values[index] for index in doubtful.tolist()], "min", "max")
        constant = doubtful[low == high]
        mean[constant], deviation[constant] = low[low == high], 0.0
    return mean, deviation
