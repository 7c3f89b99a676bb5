"""A table that is never brought into memory whole: a lazy frame or a Spark DataFrame."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple, Protocol

import polars as pl

from featsmith.backends.statistics import Rows
from featsmith.formula.nodes import ValueType
from featsmith.table.frames import library_of
from featsmith.table.schema import Variable


class Encoded(NamedTuple):
    """A column that enters as Float64 under `id`, through a function that may be sent to another process."""

    id: str
    name: str
    encode: Callable[[pl.Series], pl.Series]


class Source(Protocol):
    def head(self, rows: int) -> pl.DataFrame: ...

    def count(self) -> int: ...

    def distinct(self, name: str, at_most: int) -> pl.Series: ...

    def rows(self, inputs: Sequence[Variable], target: Encoded | None, types: Mapping[str, ValueType]) -> Rows:
        """The training rows, with each input converted and labelled by its id."""


def source_of(table: Any) -> Source | None:
    """None for a table that is in memory."""
    if isinstance(table, pl.LazyFrame):
        from featsmith.backends.streaming.rows import LazySource

        return LazySource(table)
    if library_of(table) == "pyspark":
        from featsmith.backends.spark.rows import SparkSource

        return SparkSource(table)
    return None
