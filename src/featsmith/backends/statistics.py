"""The narrow set of questions that a step may ask about the training rows, wherever those rows are."""

from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple, Protocol, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from featsmith.backends.program import Assignment
from featsmith.formula.nodes import Formula, ValueType

Floats = NDArray[np.float64]

# All skip missing values. "count" counts the others, "rows" counts both, and "std" divides by the count.
Statistic = Literal["rows", "count", "distinct", "sum", "mean", "std", "min", "max", "median"]


class Grouping(NamedTuple):
    """Statistics per distinct combination of `keys`. The missing value is a key like any other."""

    keys: Sequence[Formula]
    statistics: Sequence[tuple[Statistic, Formula]]


class Groups(NamedTuple):
    """The answer to a Grouping, sorted by key with the missing value last. Keys are String or Float64."""

    keys: list[pl.Series]
    statistics: list[pl.Series]


class Rows(Protocol):
    """Training rows on some engine. Each question about many formulas is answered in one pass."""

    @property
    def types(self) -> Mapping[str, ValueType]: ...

    def count(self) -> int: ...

    def assign(self, assignments: Sequence[Assignment]) -> Self:
        """These rows with more values, which are computed only when a question needs them."""

    def with_random_fold(self, id: str, folds: int, seed: int) -> Self:
        """These rows with a number in range(folds) under `id`: about evenly spread, and the same on every pass."""

    def summarise(self, formulas: Sequence[Formula], *statistics: Statistic) -> Floats:
        """Shape (statistics, formulas), with NaN where there is no value. Strings and times can only be counted."""

    def quantiles(self, formulas: Sequence[Formula], probabilities: Sequence[float]) -> Floats:
        """Shape (probabilities, formulas), interpolated linearly, with NaN where there is no value."""

    def grouped(self, groupings: Sequence[Grouping]) -> list[Groups]: ...

    def sample(self, formulas: Sequence[Formula], at_most: int, seed: int) -> pl.DataFrame:
        """A column per formula, for all rows or a seeded sample of them, in their order."""
