"""Putting numbers on a common scale."""

from collections.abc import Iterator
from dataclasses import KW_ONLY
from typing import Literal

import numpy as np

from featsmith.backends.statistics import Floats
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
        centres, spreads = self._centres_and_spreads(columns, context)
        centres, spreads = np.nan_to_num(centres), np.where(spreads > 0, spreads, 1.0)
        for column, centre, spread in zip(columns, centres.tolist(), spreads.tolist(), strict=True):
            scaled = (column.value - centre) / spread
            yield Feature(column.name, scaled, replaces=column, inverse=OUTPUT * spread + centre)

    def _centres_and_spreads(self, columns: list[Variable], context: FitContext) -> tuple[Floats, Floats]:
        values = [column.value for column in columns]
        if self.method == "robust":
            low, median, high = context.rows.quantiles(values, [0.25, 0.5, 0.75])
            spreads, flat = high - low, np.flatnonzero(high == low)
            least, most, deviation = context.rows.summarise([values[index] for index in flat], "min", "max", "std")
            spreads[flat] = np.where(least == most, 0.0, deviation)
            return median, spreads
        if self.method == "standard":
            low, high, mean, deviation = context.rows.summarise(values, "min", "max", "mean", "std")
            # The mean of a constant column is off by rounding, which its tiny deviation would blow up.
            return np.where(low == high, low, mean), np.where(low == high, 0.0, deviation)
        low, high, mean = context.rows.summarise(values, "min", "max", "mean")
        if self.method == "maxabs":
            return np.zeros(len(values)), np.maximum(-low, high)
        return low if self.method == "minmax" else np.where(low == high, low, mean), high - low
