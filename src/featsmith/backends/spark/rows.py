"""The `Rows` protocol for a Spark DataFrame. Only statistics and bounded samples reach the driver."""

import math
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from itertools import chain
from typing import Any, Self

import numpy as np
import polars as pl
from pyspark.errors import PythonException
from pyspark.sql import Window
from pyspark.sql import functions as f

from featsmith.backends.polars.plan import Plan
from featsmith.backends.program import Assignment, needed_for, types_after
from featsmith.backends.source import Encoded
from featsmith.backends.spark.batches import (
    Work,
    in_executors,
    numbered,
    session_zone,
    to_polars,
    without_pandas_warning,
)
from featsmith.backends.statistics import Floats, Grouping, Groups, Statistic
from featsmith.errors import FeatsmithError
from featsmith.formula.nodes import Constant, Formula, ValueType
from featsmith.formula.types import type_of
from featsmith.table.convert import convert
from featsmith.table.schema import Variable

# Exact quantiles gather every distinct value in one task. Beyond this many, they are within 1 / _ACCURACY in rank.
MOST_VALUES_HELD = 2_000_000
_ACCURACY = 10_000

_AGGREGATES: dict[Statistic, Callable[[str], Any]] = {
    "rows": lambda _: f.count(f.lit(1)),
    "count": f.count,
    "distinct": f.count_distinct,
    "sum": lambda name: f.coalesce(f.sum(name), f.lit(0.0)),
    "mean": f.avg,
    "std": f.stddev_pop,
    "min": f.min,
    "max": f.max,
    "median": f.median,
}

Reader = Callable[[pl.Series], pl.Series]


class SparkSource:
    def __init__(self, frame: Any) -> None:
        self.frame = numbered(frame)
        self.labels = dict(zip(frame.columns, self.frame.columns, strict=True))
        if len(self.labels) < len(frame.columns):
            repeated = next(name for name in frame.columns if frame.columns.count(name) > 1)
            raise FeatsmithError(f"The column name {repeated!r} appears more than once. Rename one of them.")
        self._zone = session_zone(frame)
        self._count: int | None = None

    def head(self, rows: int) -> pl.DataFrame:
        return self.collect(self.frame.limit(rows), list(self.labels))

    def count(self) -> int:
        if self._count is None:
            self._count = int(self.frame.count())
        return self._count

    def distinct(self, name: str, at_most: int) -> pl.Series:
        return self.collect(self.frame.select(self.labels[name]).distinct().limit(at_most), [name]).to_series()

    def rows(self, inputs: Sequence[Variable], target: Encoded | None, types: Mapping[str, ValueType]) -> "SparkRows":
        readers: dict[str, tuple[str, Reader]] = {v.id: (v.name, partial(convert, field=v.field)) for v in inputs}
        if target is not None:
            readers[target.id] = (target.name, target.encode)
        return SparkRows(self, readers, types)

    def collect(self, frame: Any, names: Sequence[str] | None = None) -> pl.DataFrame:
        try:
            with without_pandas_warning():
                table = frame.toArrow()
        except PythonException as error:
            if ours := re.findall(r"^featsmith\.[\w.]+: (.+)$", str(error), re.MULTILINE):
                raise FeatsmithError(ours[-1]) from None
            raise
        return to_polars(table, names or frame.columns, self._zone)

    @cached_property
    def identified(self) -> Any:
        """With a pseudo-random `identity` for each row that is the same on every pass, however Spark orders them.

        It hashes the row's values and its number among the rows that have the same values. Such rows can only swap
        with each other, and yet they are dealt independently, as different rows are.
        """
        columns = [c.name for c in self.frame.schema if not re.search("map<|variant", c.dataType.simpleString())]
        # The hash passes over a missing value, so (1, null) would equal (null, 1).
        hashed = self.frame.withColumn("content", f.xxhash64(*columns, *map(f.isnull, columns)))
        copy = f.row_number().over(Window.partitionBy("content").orderBy("content"))
        return hashed.withColumn("identity", f.xxhash64("content", copy))


@dataclass(frozen=True)
class SparkRows:
    source: SparkSource
    # By id: the column's name, and what converts it.
    readers: Mapping[str, tuple[str, Reader]]
    types: Mapping[str, ValueType]
    pending: tuple[Assignment, ...] = ()
    # By id: the number of folds, and the seed.
    folds: Mapping[str, tuple[int, int]] = field(default_factory=dict)

    def count(self) -> int:
        return self.source.count()

    def assign(self, assignments: Sequence[Assignment]) -> Self:
        return replace(self, types=types_after(self.types, assignments), pending=(*self.pending, *assignments))

    def with_random_fold(self, id: str, folds: int, seed: int) -> Self:
        return replace(self, types={**self.types, id: "number"}, folds={**self.folds, id: (folds, seed)})

    def summarise(self, formulas: Sequence[Formula], *statistics: Statistic) -> Floats:
        if not (formulas and statistics):
            return np.empty((len(statistics), len(formulas)))
        frame = self._values([formulas])
        answers = [self._aggregate(s, name, len(formulas)) for s in statistics for name in frame.columns]
        found = self.source.collect(frame.agg(f.array(*answers).alias("found"))).item().to_list()
        return np.array(found, float).reshape(len(statistics), len(formulas))

    def quantiles(self, formulas: Sequence[Formula], probabilities: Sequence[float]) -> Floats:
        if not (formulas and len(probabilities)):
            return np.empty((len(probabilities), len(formulas)))
        # One parsed expression, as a list would take a call to the JVM for each entry.
        frame, shares = self._values([formulas]), f.expr(f"array({', '.join(f'{float(p)!r}D' for p in probabilities)})")
        estimate = f.percentile if self._fits(len(formulas)) else partial(f.percentile_approx, accuracy=_ACCURACY)
        found = self.source.collect(frame.agg(*(estimate(name, shares).alias(name) for name in frame.columns))).row(0)
        return np.array([row or [None] * len(probabilities) for row in found], float).T

    def grouped(self, groupings: Sequence[Grouping]) -> list[Groups]:
        """Groupings of one shape are stacked, each under its number, and so share a pass."""
        shapes: dict[tuple[Any, ...], dict[int, list[Formula]]] = {}
        for number, grouping in enumerate(groupings):
            formulas = [Constant(float(number)), *grouping.keys, *(value for _, value in grouping.statistics)]
            shape = tuple(s for s, _ in grouping.statistics), tuple(map(self._held_as, formulas))
            shapes.setdefault(shape, {})[number] = formulas
        answers: dict[int, Groups] = {}
        for (statistics, _), stacked in shapes.items():
            frame = self._values(list(stacked.values()))
            split = len(frame.columns) - len(statistics)
            keys, width = frame.columns[:split], len(stacked) * len(statistics)
            wanted = [
                self._aggregate(statistic, name, width).alias(name)
                for statistic, name in zip(statistics, frame.columns[split:], strict=True)
            ]
            found = self.source.collect(frame.groupBy(*keys).agg(*wanted) if wanted else frame.distinct())
            for number in stacked:
                columns = found.filter(pl.col(keys[0]) == number).sort(keys, nulls_last=True).get_columns()
                answers[number] = Groups(columns[1:split], columns[split:])
        return [answers[number] for number in range(len(groupings))]

    def sample(self, formulas: Sequence[Formula], at_most: int, seed: int) -> pl.DataFrame:
        """The rows with the lowest draws, in the order of those, since a Spark DataFrame has no order of its own."""
        draws = 2**53
        frame = self.source.identified.withColumn("draw", _drawn("sample", seed, draws))
        # Six standard deviations more than are wanted.
        share = (at_most + 6 * math.sqrt(at_most) + 40) / self.count()
        frame = frame.filter(f.col("draw") < min(share, 1) * draws)
        results = [(str(index), type_of(formula, self.types)) for index, formula in enumerate(formulas)]
        found = self.source.collect(self._run([formulas], results, frame, [("draw", "draw")]))
        return found.sort("draw").head(at_most).drop("draw")

    def features(self, outputs: Sequence[Variable], label: str | None) -> Any:
        """The outputs under their names, after the column `label`: in Spark, nothing else could pair them up."""
        carried = [] if label is None else [(self.source.labels[label], label)]
        results = [(output.name, output.field.value_type) for output in outputs]
        return self._run([[output.value for output in outputs]], results, carried=carried)

    def _aggregate(self, statistic: Statistic, name: str, width: int) -> Any:
        if statistic == "median" and not self._fits(width):
            # The lower and the upper middle value, so that a small group's median is still exact.
            lower, upper = (f.percentile_approx(sign * f.col(name), 0.5, _ACCURACY) for sign in (1, -1))
            return lower / 2 - upper / 2
        return _AGGREGATES[statistic](name).cast("double")

    def _fits(self, columns: int) -> bool:
        return columns * self.count() <= MOST_VALUES_HELD

    def _held_as(self, formula: Formula) -> ValueType:
        found = type_of(formula, self.types)
        return "number" if found == "flag" else found

    def _values(self, layers: Sequence[Sequence[Formula]]) -> Any:
        return self._run(layers, [(f"v{index}", self._held_as(formula)) for index, formula in enumerate(layers[0])])

    def _run(
        self,
        layers: Sequence[Sequence[Formula]],
        results: Sequence[tuple[str, ValueType]],
        frame: Any = None,
        carried: Sequence[tuple[str, str]] = (),
    ) -> Any:
        """A row for each row and each layer of formulas, computed in the executors from the columns that they need."""
        asked = [
            [Assignment(f"asked {row} {index}", formula) for index, formula in enumerate(layer)]
            for row, layer in enumerate(layers)
        ]
        ids = [[assignment.id for assignment in layer] for layer in asked]
        assignments, needed = needed_for([*self.pending, *chain(*asked)], chain(*ids))
        readers = {id: reader for id, reader in self.readers.items() if id in needed}
        folds = {id: dealt for id, dealt in self.folds.items() if id in needed}
        if frame is None:
            frame = self.source.identified if folds else self.source.frame
        for id, (count, seed) in folds.items():
            frame = frame.withColumn(id, _drawn(id, seed, count).cast("double"))
        given = [(self.source.labels[name], id) for id, (name, _) in readers.items()] + [(id, id) for id in folds]
        prepare = partial(_prepare, {id: read for id, (_, read) in readers.items()}, assignments, self.types, ids)
        return in_executors(frame, given, prepare, results, carried)


def _drawn(purpose: str, seed: int, below: int) -> Any:
    return f.pmod(f.xxhash64("identity", f.lit(f"{purpose} {seed}")), f.lit(below))


def _prepare(
    readers: Mapping[str, Reader],
    assignments: list[Assignment],
    types: Mapping[str, ValueType],
    layers: list[list[str]],
) -> Work:
    plan = Plan(assignments, types)

    def work(batch: pl.DataFrame) -> list[pl.DataFrame]:
        computed = plan.run(batch.with_columns(read(batch[id]).alias(id) for id, read in readers.items()))
        return [computed.select(layer) for layer in layers]

    return work
