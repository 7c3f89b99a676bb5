"""The border between Spark's Arrow batches and Polars. The executors import this, so it needs no session."""

import re
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

import polars as pl
import pyarrow as pa
from pyspark.sql import types

from featsmith.errors import FeatsmithError
from featsmith.formula.nodes import ValueType
from featsmith.table import frames
from featsmith.table.values import InvalidValue, misfit

SPARK_TYPES: dict[ValueType, Any] = {
    "number": types.DoubleType(),
    "flag": types.ByteType(),
    "string": types.StringType(),
    "time": types.TimestampNTZType(),
    "instant": types.TimestampType(),
}
_ARROW_TYPES = {
    "double": pa.float64(),
    "tinyint": pa.int8(),
    "string": pa.string(),
    "timestamp_ntz": pa.timestamp("us"),
    "timestamp": pa.timestamp("us", "UTC"),
}

# From a batch to any number of frames, each with a column for each of the declared types.
Work = Callable[[pl.DataFrame], Sequence[pl.DataFrame]]


@contextmanager
def without_pandas_warning() -> Iterator[None]:
    """PySpark warns about new versions of pandas even where, as here, the rows go through Arrow alone."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "PySpark does not yet fully support pandas")
        yield


def numbered(frame: Any) -> Any:
    """With the columns named c0, c1 and so on, which need no quoting."""
    if not hasattr(frame, "mapInArrow"):
        raise FeatsmithError("Pass a pyspark.sql.DataFrame. For pandas on Spark, call to_spark() first.")
    return frame.toDF(*(f"c{index}" for index in range(len(frame.columns))))


def session_zone(frame: Any) -> str:
    """The zone in which Spark shows timestamps, as a name or an offset that Arrow knows."""
    zone = str(frame.sparkSession.conf.get("spark.sql.session.timeZone"))
    if offset := re.fullmatch(r"(?:GMT|UTC|UT)?([+-])(\d\d?):?(\d\d)?", zone):
        return f"{offset[1]}{offset[2]:0>2}:{offset[3] or '00'}"
    try:
        return "UTC" if zone in ("Z", "Etc/UTC") else ZoneInfo(zone).key
    except ZoneInfoNotFoundError:
        raise FeatsmithError(f"Set spark.sql.session.timeZone to a name like 'Europe/Oslo', not {zone!r}.") from None


def to_polars(table: Any, names: Sequence[str], zone: str) -> pl.DataFrame:
    """The first columns of an Arrow table or batch, under these names and with instants in the session's zone."""
    columns = [
        column.cast(pa.timestamp("us", zone)) if getattr(column.type, "tz", None) else column
        for column in table.columns[: len(names)]
    ]
    series = [frames.to_series(name, column) for name, column in zip(names, columns, strict=True)]
    return pl.DataFrame(series, height=table.num_rows)


def in_executors(
    frame: Any,
    given: Sequence[tuple[str, str]],
    prepare: Callable[[], Work],
    results: Sequence[tuple[str, ValueType]],
    carried: Sequence[tuple[str, str]] = (),
) -> Any:
    """Run the work that `prepare` builds, once for each partition, on every batch.

    `given` and `carried` are pairs of a column of `frame` and its new name. The work sees the given ones. The carried
    ones come first in the result, and never leave Arrow.
    """
    zone, names = session_zone(frame), [name for _, name in given]
    fields = [types.StructField(name, frame.schema[column].dataType) for column, name in carried]
    fields += [types.StructField(name, SPARK_TYPES[value_type]) for name, value_type in results]
    labels = [field.name for field in fields]
    arrow_types = [_ARROW_TYPES[SPARK_TYPES[value_type].simpleString()] for _, value_type in results]
    untouched = slice(len(given), len(given) + len(carried))

    def run(batches: Iterator[Any]) -> Iterator[Any]:
        work = prepare()
        for batch in batches:
            try:
                made = work(to_polars(batch, names, zone))
            except InvalidValue as error:
                # The position within a batch would mislead.
                raise FeatsmithError(misfit(error.field, error.value, "a row", error.cause)) from None
            for part in made:
                arrays = [
                    column.to_arrow(compat_level=pl.CompatLevel.oldest()).cast(arrow_type)
                    for column, arrow_type in zip(part.rechunk().get_columns(), arrow_types, strict=True)
                ]
                yield pa.RecordBatch.from_arrays([*batch.columns[untouched], *arrays], labels)

    # A batch without columns would have no length.
    columns = [column for column, _ in (*given, *carried)] or frame.columns[:1]
    with without_pandas_warning():
        return numbered(frame.select(*columns)).mapInArrow(run, types.StructType(fields))
