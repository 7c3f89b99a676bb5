"""The `Rows` protocol for a lazy frame. Polars streams sums and counts; order statistics need our own sketches."""

import re
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import Self

import numpy as np
import polars as pl

from featsmith.backends.polars.rows import PolarsRows
from featsmith.backends.program import Assignment
from featsmith.backends.source import Encoded
from featsmith.backends.statistics import Floats, Grouping, Groups, Statistic
from featsmith.backends.streaming.sketches import DistinctSketch, QuantileSketch
from featsmith.formula.nodes import Formula, ValueType
from featsmith.table.convert import convert_frame
from featsmith.table.opening import Scratch
from featsmith.table.schema import Variable

# A question about no more values than this is answered exactly.
MOST_VALUES_HELD = 4_000_000
_VALUES_PER_BATCH = 1_000_000
_LARGEST_SKETCH, _SMALLEST_SKETCH = 2**16, 2**11
_FEWEST_SAMPLED_PER_GROUP = 100
_UNORDERED = re.compile(r"\b(JOIN|AGGREGATE|UNIQUE|SORT BY|UNION)\b|\.(shuffle|sample\w*|unique)\(")


class LazySource:
    def __init__(self, frame: pl.LazyFrame) -> None:
        self._frame = frame
        self._count: int | None = None

    def head(self, rows: int) -> pl.DataFrame:
        return self._frame.head(rows).collect(engine="streaming")

    def count(self) -> int:
        if self._count is None:
            self._count = int(self._frame.select(pl.len()).collect(engine="streaming").item())
        return self._count

    def distinct(self, name: str, at_most: int) -> pl.Series:
        # Polars' own `unique` would hold every value of a continuous column before `head` could stop it.
        column = self._frame.select(self._column(name))
        found = column.clear().collect().to_series()
        for batch in _batches(column):
            found = pl.concat([found, batch.to_series()]).unique(maintain_order=True)
            if len(found) >= at_most:
                break
        return found.head(at_most)

    def rows(self, inputs: Sequence[Variable], target: Encoded | None, types: Mapping[str, ValueType]) -> "LazyRows":
        if target is None:
            return LazyRows(convert_frame(self._frame, inputs), types).of(self)
        # Under a name that no id has, until the user's own names are gone.
        carried = f"encoded {target.name}"
        encoded = self._column(target.name).map_batches(target.encode, pl.Float64, is_elementwise=True)
        converted = convert_frame(self._frame.with_columns(encoded.alias(carried)), inputs, [carried])
        return LazyRows(converted.rename({carried: target.id}), types).of(self)

    def may_reorder(self) -> bool:
        """Whether the query has an operation for which Polars does not promise the same order on every run."""
        return bool(_UNORDERED.search(self._frame.explain(optimized=False)))

    def _column(self, name: str) -> pl.Expr:
        return pl.nth(self._frame.collect_schema().names().index(name))


class LazyRows(PolarsRows):
    _source: LazySource

    def of(self, source: LazySource) -> Self:
        """Rows of one source share its count, which takes a pass over a text file."""
        self._source = source
        return self

    def count(self) -> int:
        return self._source.count()

    def with_random_fold(self, id: str, folds: int, seed: int) -> Self:
        if not self._source.may_reorder():
            return super().with_random_fold(id, folds, seed).of(self._source)
        # Folds follow positions. If rows moved between passes, they would be encoded from their own labels.
        scratch = Scratch()
        path = scratch.file()
        self._frame.sink_parquet(path, compression="lz4")
        settled = type(self)(pl.scan_parquet(path, glob=False), self.types, self._pending)
        dealt = PolarsRows.with_random_fold(settled, id, folds, seed)
        holder = pl.col(id).map_batches(partial(_holding, scratch), pl.Float64, is_elementwise=True)
        return type(self)(dealt._frame.with_columns(holder), dealt.types, self._pending).of(self._source)

    def summarise(self, formulas: Sequence[Formula], *statistics: Statistic) -> Floats:
        streamed = [statistic for statistic in statistics if statistic not in ("median", "distinct")]
        if len(streamed) == len(statistics) or self._fits(len(formulas)):
            return super().summarise(formulas, *statistics)
        answers = dict(zip(streamed, super().summarise(formulas, *streamed), strict=True)) if streamed else {}
        if "median" in statistics:
            answers["median"] = self.quantiles(formulas, [0.5])[0]
        if "distinct" in statistics:
            sketches = [DistinctSketch(_capacity(len(formulas))) for _ in formulas]
            self._feed(formulas, sketches)
            answers["distinct"] = np.array([sketch.count() for sketch in sketches])
        return np.array([answers[statistic] for statistic in statistics], float)

    def quantiles(self, formulas: Sequence[Formula], probabilities: Sequence[float]) -> Floats:
        if self._fits(len(formulas)):
            return super().quantiles(formulas, probabilities)
        sketches = [QuantileSketch(_capacity(len(formulas))) for _ in formulas]
        self._feed(formulas, sketches)
        return np.column_stack([sketch.quantiles(probabilities) for sketch in sketches])

    def grouped(self, groupings: Sequence[Grouping]) -> list[Groups]:
        medians = [[value for statistic, value in g.statistics if statistic == "median"] for g in groupings]
        if self._fits(sum(map(len, medians))):
            return super().grouped(groupings)
        # Each median gives way to the size of its group, from which a second pass knows how many rows to keep.
        sized = [Grouping(g.keys, [("rows" if s == "median" else s, v) for s, v in g.statistics]) for g in groupings]
        answers = super().grouped(sized)
        for grouping, values, groups in zip(groupings, medians, answers, strict=True):
            places = [index for index, (statistic, _) in enumerate(grouping.statistics) if statistic == "median"]
            if places:
                found = self._medians(grouping.keys, values, groups.keys, groups.statistics[places[0]])
                for place, column in zip(places, found, strict=True):
                    groups.statistics[place] = column
        return answers

    def _medians(
        self, by: Sequence[Formula], values: Sequence[Formula], keys: list[pl.Series], sizes: pl.Series
    ) -> list[pl.Series]:
        """Of every row of a small group, and of a sample of a large one."""
        kept = max(_FEWEST_SAMPLED_PER_GROUP, MOST_VALUES_HELD // (len(sizes) * (len(by) + len(values))))
        names = [str(index) for index in range(len(by))]
        groups = pl.LazyFrame(dict(zip(names, keys, strict=True)) | {"share": kept / sizes}).with_row_index("group")
        rows = self._select([*by, *values]).cast({name: key.dtype for name, key in zip(names, keys, strict=True)})
        draw = pl.col("row").hash(0).cast(pl.Float64) / 2.0**64
        sample = rows.with_row_index("row").join(groups, names, nulls_equal=True, build_side="force_right")
        sample = sample.filter(draw < pl.col("share")).drop("row", "share", *names)
        medians = sample.collect(engine="streaming").lazy().group_by("group").median()
        found = groups.select("group").join(medians, "group", "left", maintain_order="left").drop("group")
        return found.cast(pl.Float64).collect().get_columns()

    def _fits(self, columns: int) -> bool:
        return columns == 0 or columns * self.count() <= MOST_VALUES_HELD

    def _select(self, formulas: Sequence[Formula]) -> pl.LazyFrame:
        asked = [Assignment(f"wanted {index}", formula) for index, formula in enumerate(formulas)]
        frame = self.assign(asked).frame([assignment.id for assignment in asked]).lazy()
        return frame.select(pl.col(assignment.id).alias(str(index)) for index, assignment in enumerate(asked))

    def _feed(self, formulas: Sequence[Formula], sketches: Sequence[QuantileSketch | DistinctSketch]) -> None:
        for batch in _batches(self._select(formulas)):
            for sketch, column in zip(sketches, batch.get_columns(), strict=True):
                sketch.add(column)


def _holding(scratch: Scratch, column: pl.Series) -> pl.Series:
    """Changes nothing. As part of a query, it keeps the files for as long as that query exists."""
    return column


def _capacity(columns: int) -> int:
    return min(max(MOST_VALUES_HELD // (2 * columns), _SMALLEST_SKETCH), _LARGEST_SKETCH)


def _batches(frame: pl.LazyFrame) -> Iterator[pl.DataFrame]:
    """Of a fixed size, so that a sketch does not depend on how the file was cut up."""
    rows = max(_VALUES_PER_BATCH // len(frame.collect_schema()), _SMALLEST_SKETCH)
    return iter(frame.collect_batches(chunk_size=rows, engine="streaming"))
