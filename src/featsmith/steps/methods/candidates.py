"""The columns that a selector chooses among, in memory."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from featsmith.backends.statistics import Floats, Rows
from featsmith.fitted.file import Target
from featsmith.learn.context import POSITION
from featsmith.learn.splits import ranks
from featsmith.learn.training import GROUP, TARGET, sample_of
from featsmith.table.schema import Variable


@dataclass(frozen=True)
class Candidates:
    """With a `target`, only labelled rows are held, and `y` is their value or their class's position."""

    columns: Sequence[Variable]
    series: Sequence[pl.Series]
    target: Target | None
    y: Floats
    # The same for the rows of a group, or the copies of a row.
    kinship: pl.Series | None

    @classmethod
    def of(cls, rows: Rows, columns: Sequence[Variable], target: Target | None, seed: int) -> Candidates:
        """All rows that are in memory, or else a bounded sample."""
        kin = [column.id for column in (POSITION, GROUP) if column.id in rows.types][:1]
        sample = sample_of(rows, [column.id for column in columns] + kin + ([TARGET.id] if target else []), seed)
        if target and (labels := sample.to_series(-1)).has_nulls():
            sample = sample.filter(labels.is_not_null())
        series = sample.get_columns()
        y = series[-1].to_numpy() if target else np.empty(0)
        return cls(columns, series[: len(columns)], target, y, series[len(columns)] if kin else None)

    @property
    def classes(self) -> int:
        """How many classes the target has: 0 for a regression."""
        return len(self.target.classes) if self.target else 0

    @cached_property
    def values(self) -> list[Floats]:
        """An array per column, with NaN for the missing value and a code for each level."""
        return [
            series.to_numpy() if column.field.kind == "number" else _codes(series)
            for column, series in zip(self.columns, self.series, strict=True)
        ]

    @property
    def frame(self) -> pl.DataFrame:
        return pl.DataFrame(self.series or None, height=len(self.y))

    @property
    def groups(self) -> Any:
        """A number for each row's kin, or None if the rows are unrelated."""
        return None if self.kinship is None else ranks(self.kinship)

    def only(self, positions: Any) -> Candidates:
        """Some of the columns."""
        return replace(self, columns=[self.columns[i] for i in positions], series=[self.series[i] for i in positions])


def _codes(series: pl.Series) -> Floats:
    if not series.dtype.is_numeric():
        text = series.cast(pl.String)
        series = text.cast(pl.Enum(text.drop_nulls().unique().sort())).to_physical()
    return series.cast(pl.Float64).to_numpy()
