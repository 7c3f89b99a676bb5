"""The border with the caller's kind of frame: pandas, Polars, Arrow or NumPy in, and the same out."""

from collections import Counter
from collections.abc import Collection, Sequence
from datetime import date
from os import PathLike
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from featsmith.errors import FeatsmithError
from featsmith.table.headers import is_stored_index
from featsmith.table.shortcuts import beyond_doubt
from featsmith.table.values import as_text, is_missing
from featsmith.table.workers import LONG, each, empty

# The kinds of NumPy dtype that Polars takes as they are.
_PLAIN = "fiub"
_ROWS_WORTH_A_COPY = 20_000
# With more columns that are not in one block, pandas warns of fragmentation.
_MOST_LOOSE = 100
_OFFERED = "_featsmith_arrays"


def library_of(table: object) -> str:
    """The top-level package that defines the table's class or a base of it, such as "pandas". Imports nothing."""
    packages = [base.__module__.partition(".")[0] for base in type(table).__mro__]
    return next((name for name in packages if name in ("polars", "pandas", "pyarrow", "pyspark")), packages[0])


def has_names(table: object) -> bool:
    """Whether the columns have names of their own. Those of an array or a list of rows are x0, x1 and so on."""
    if isinstance(table, list):
        return bool(table) and isinstance(table[0], dict)
    if isinstance(table, np.ndarray):
        return bool(table.dtype.names)
    return isinstance(table, dict) or library_of(table) in ("polars", "pandas", "pyarrow", "pyspark")


def to_polars(table: Any, columns: Collection[str] | None = None) -> pl.DataFrame:
    """Any table that is held in memory, with its values as they are.

    `columns` names those that are needed, so that others may be left out rather than converted. The result can share
    memory with the table, which is never changed.
    """
    if isinstance(table, pl.DataFrame):
        return table
    if isinstance(table, pl.LazyFrame):
        return table.collect()
    if isinstance(table, pl.Series):
        return table.to_frame(table.name or "x0")
    library, wanted = library_of(table), None if columns is None else set(columns)
    if library == "scipy":
        raise TypeError("Sparse input is not supported. Pass a dense array or a data frame.")
    if library == "pandas" and hasattr(table, "index"):
        return _from_pandas(table if table.ndim == 2 else table.to_frame(), wanted)
    if library == "pyarrow" and hasattr(table, "column_names"):
        names = table.column_names
        series = [to_series(names[i], table.column(i)) for i in _needed(names, wanted) if not is_stored_index(names[i])]
        return pl.DataFrame(series or None, height=table.num_rows)
    if isinstance(table, dict):
        return _from_columns(table, wanted)
    if isinstance(table, list) and has_names(table):
        keys = dict.fromkeys(key for record in table for key in record)
        return _from_columns({key: [record.get(key) for record in table] for key in keys}, wanted)
    if isinstance(table, str | PathLike):
        raise FeatsmithError(f"Expected a table, not the path {str(table)!r}. Open it with fs.read.")
    if isinstance(table, np.ndarray) and table.dtype.names:
        return _from_columns({name: table[name] for name in table.dtype.names}, wanted)
    if hasattr(table, "__arrow_c_stream__"):
        raise FeatsmithError(f"A {type(table).__name__} is not supported. Convert it to pandas, Polars or Arrow.")
    array = np.asarray(table, dtype=object if isinstance(table, list | tuple) else None)
    if array.ndim != 2:
        raise FeatsmithError(f"Expected a table of rows and columns, not a {array.ndim}-D array. Reshape your data.")
    if np.ma.isMaskedArray(table):
        array = np.where(np.ma.getmaskarray(table), np.nan if array.dtype.kind in "fiu" else None, array)  # type: ignore[arg-type]
    if array.dtype.kind in _PLAIN and array.size:
        array = _by_columns(array)
    return pl.DataFrame([to_series(f"x{index}", array[:, index]) for index in range(array.shape[1])])


def by_name(table: Any, columns: Sequence[str], taker: str, needed: Collection[str] | None = None) -> pl.DataFrame:
    """As `to_polars`, where an array takes the names of the `columns` that `taker` was fitted on."""
    if has_names(table):
        return to_polars(table, needed)
    frame = to_polars(table)
    if frame.width != len(columns):
        # In scikit-learn's words, which its checks look for.
        raise FeatsmithError(
            f"X has {frame.width} features, but {taker} is expecting {len(columns)} features as input. Pass a data "
            "frame, whose columns go by name."
        )
    frame.columns = list(columns)
    return frame


def _by_columns(array: NDArray[Any]) -> NDArray[Any]:
    """With each column contiguous. Copying some rows at a time keeps them in the cache."""
    if array.flags.f_contiguous:
        return array
    result = np.empty(array.shape, array.dtype, order="F")
    step = max(64, 32_768 // array.shape[1])
    for start in range(0, len(array), step):
        result[start : start + step] = array[start : start + step]
    return result


def _name(label: Any) -> str:
    if isinstance(label, tuple):
        return "_".join(str(part) for part in label if part != "")
    return label if isinstance(label, str) else f"x{label}"


def _needed(names: list[str], wanted: set[str] | None) -> list[int]:
    """The positions to convert: all of them if a wanted one is absent, so that the error can suggest another."""
    if wanted is None or not wanted.issubset(names):
        wanted = set(names)
    positions = [index for index, name in enumerate(names) if name in wanted]
    if len(positions) > len(wanted):
        repeated = Counter(names[index] for index in positions).most_common(1)[0][0]
        raise FeatsmithError(f"The column name {repeated!r} appears more than once. Rename one of them.")
    return positions


def _from_columns(table: dict[Any, Any], wanted: set[str] | None) -> pl.DataFrame:
    names, columns = list(map(_name, table)), list(table.values())
    if not all(hasattr(column, "__len__") and not isinstance(column, str) for column in columns):
        raise FeatsmithError("A dict must hold a list of values for each column. For one record, use transform_one.")
    if len(lengths := set(map(len, columns))) > 1:
        raise FeatsmithError(f"The columns differ in length, from {min(lengths):,} to {max(lengths):,} values.")
    return pl.DataFrame(
        [to_series(names[i], columns[i]) for i in _needed(names, wanted)] or None, height=max(lengths, default=0)
    )


def _from_pandas(table: Any, wanted: set[str] | None) -> pl.DataFrame:
    names = list(map(_name, table.columns.tolist()))
    positions, dtypes = _needed(names, wanted), table.dtypes.tolist()
    series: dict[int, pl.Series] = {}
    by_dtype: dict[Any, list[int]] = {}
    # Taking one column from pandas costs as much as copying thousands of values.
    if len(table) < _ROWS_WORTH_A_COPY:
        for position in positions:
            if isinstance(dtypes[position], np.dtype) and dtypes[position].kind in _PLAIN:
                by_dtype.setdefault(dtypes[position], []).append(position)
    for alike in by_dtype.values():
        if len(alike) > 3:
            block = np.asfortranarray((table if len(alike) == len(names) else table.take(alike, axis=1)).to_numpy())
            # Likewise, a slice of one long series costs less than a series of its own.
            whole, rows = _from_numpy("", block.ravel("F"), nan_to_null=True), len(block)
            series |= {at: whole.slice(index * rows, rows).alias(names[at]) for index, at in enumerate(alike)}
    labels = table.columns if table.columns.is_unique else None
    rest = [position for position in positions if position not in series]
    named = [(names[at], table.iloc[:, at] if labels is None else table[labels[at]]) for at in rest]
    series |= zip(rest, each(lambda pair: to_series(*pair), named, len(table)), strict=True)
    return pl.DataFrame([series[position] for position in positions] or None, height=len(table))


def _from_numpy(name: str, values: NDArray[Any], nan_to_null: bool = False) -> pl.Series:
    if values.dtype.kind == "f" and values.dtype.itemsize not in (4, 8):
        values = values.astype(np.float64)
    native = values if values.dtype.isnative else values.astype(values.dtype.newbyteorder("="))
    return pl.Series(name, native, nan_to_null=nan_to_null)


def to_series(name: str, column: Any) -> pl.Series:
    """One column from any library. A mix of types becomes text, which the column's kind then reads."""
    if isinstance(column, pl.Series):
        return column.alias(name)
    dtype = getattr(column, "dtype", None)
    if isinstance(dtype, np.dtype) and dtype.kind in _PLAIN:
        return _from_numpy(name, np.asarray(column))
    if dtype is not None and dtype.kind == "c":
        raise FeatsmithError(f"Complex data not supported: column {name!r}. Pass its real and imaginary parts.")
    import pyarrow as pa

    if library_of(column) == "pyarrow":
        return _from_arrow(name, column)
    if dtype is not None and dtype.name == "category":
        return _from_categories(name, getattr(column, "array", column))
    if dtype is not None and dtype.name.startswith("period"):
        column = getattr(column, "array", column).to_timestamp()
    elif dtype is not None and dtype.name.startswith(("Sparse", "interval")):
        return to_series(name, np.asarray(column))
    try:
        array = pa.array(column, from_pandas=True)
        # Arrow would cut the times beside dates, and put mixed zones into the first.
        loose = dtype is None or dtype == np.dtype(object)
        if not (loose and pa.types.is_temporal(array.type) and _are_mixed(column)):
            return _from_arrow(name, array)
    except (pa.ArrowException, OverflowError, TypeError, UnicodeError, pl.exceptions.PolarsError):
        pass
    typed = pl.Series([not isinstance(value, str) for value in column], dtype=pl.Boolean)
    return beyond_doubt(pl.Series(name, [as_text(value) for value in column], pl.String), typed)


def _are_mixed(moments: Any) -> bool:
    return len({(type(v) is date, getattr(v, "tzinfo", None)) for v in moments if not is_missing(v)}) > 1


def _from_arrow(name: str, array: Any) -> pl.Series:
    import pyarrow as pa

    zone = getattr(array.type, "tz", None)
    if zone and zone[0] in "+-":
        # Polars has no fixed offsets. As text, the times keep both their wall clock and their instant.
        wall = pl.Series(name, array.cast(pa.timestamp(array.type.unit))).dt.offset_by(
            f"{zone[:3]}h{zone[4:]}m".lstrip("+")
        )
        return wall.dt.to_string(f"%Y-%m-%dT%H:%M:%S%.6f{zone}")
    if pa.types.is_dictionary(array.type) and (array.type.ordered or not pa.types.is_string(array.type.value_type)):
        whole = array.combine_chunks() if isinstance(array, pa.ChunkedArray) else array
        return _coded(name, whole.dictionary.to_pylist(), pl.Series(whole.indices), array.type.ordered)
    return pl.Series(name, array)


def _from_categories(name: str, values: Any) -> pl.Series:
    codes = pl.Series(values.codes)
    codes = codes.replace(-1, None) if codes.min() == -1 else codes
    return _coded(name, values.categories.tolist(), codes, values.ordered)


def _coded(name: str, levels: list[Any], codes: pl.Series, ordered: bool) -> pl.Series:
    text = pl.Series(name, list(map(as_text, levels)), pl.String)
    dtype = pl.Enum(text.drop_nulls().unique(maintain_order=True)) if ordered else pl.Categorical()
    return text.cast(dtype).gather(codes) if levels else text.cast(dtype).clear(len(codes))


def offer(frame: pl.DataFrame, arrays: dict[str, NDArray[np.float64]]) -> None:
    """Leave with a frame the arrays behind some columns, which nothing else holds. `like` may give them away."""
    setattr(frame, _OFFERED, arrays)


def like(result: pl.DataFrame, original: Any) -> Any:
    """`result` as the kind of table that `original` is. A pandas index is kept where the rows are the same."""
    library = library_of(original)
    if library == "polars":
        return result
    if library == "pandas":
        return _to_pandas(result, original.index if result.height == len(original) else None)
    if library == "pyarrow":
        return result.to_arrow(compat_level=pl.CompatLevel.oldest())
    if has_names(original) and not isinstance(original, np.ndarray):
        return result.to_dicts() if isinstance(original, list) else result.to_dict(as_series=False)
    if all(dtype.is_numeric() for dtype in result.dtypes):
        return _block(result.get_columns(), np.dtype(np.float64), result.height)
    return np.column_stack([series.to_numpy().astype(object) for series in result])


def _block(columns: list[pl.Series], dtype: np.dtype[Any], rows: int) -> NDArray[Any]:
    """A fresh array: a view of Polars' memory would be read-only, and might be the caller's own input."""
    if 0 < rows < _ROWS_WORTH_A_COPY and len(columns) > _MOST_LOOSE:
        return pl.DataFrame(columns).to_numpy(writable=True).astype(dtype, copy=False)
    block = empty(rows * len(columns), dtype).reshape(len(columns), rows)

    def fill(position: int) -> None:
        start, series = 0, columns[position]
        if rows >= LONG and series.has_nulls():
            # Several times as fast as leaving it to `to_numpy`.
            series = series.cast(pl.Float64).fill_null(np.nan)
        for chunk in series.get_chunks() if series.n_chunks() > 1 else [series]:
            block[position, start : start + len(chunk)] = chunk.to_numpy()
            start += len(chunk)

    each(fill, range(len(columns)), rows)
    return block.T


def _to_pandas(result: pl.DataFrame, index: Any) -> Any:
    import pandas as pd

    index = pd.RangeIndex(result.height) if index is None else index
    groups: dict[Any, list[pl.Series]] = {}
    offered = vars(result).pop(_OFFERED, {}) if result.width <= _MOST_LOOSE else {}
    for array in offered.values():
        array.setflags(write=True)
    for series in result.get_columns():
        if series.name in offered:
            continue
        dtype = type(series.dtype)
        block = np.float64 if dtype is pl.Float64 or (dtype is pl.Int8 and series.has_nulls()) else None
        groups.setdefault(np.int8 if dtype is pl.Int8 and block is None else block, []).append(series)
    parts = [pd.DataFrame(offered, copy=False)] if offered else []
    for block, columns in groups.items():
        if block is None:
            part = pd.DataFrame(dict(each(_pandas_column, columns, result.height)), copy=False)
        else:
            values = _block(columns, np.dtype(block), result.height)
            part = pd.DataFrame(values, columns=[series.name for series in columns], copy=False)
        parts.append(part)
    if not parts:
        return pd.DataFrame(index=index)
    frame = parts[0] if len(parts) == 1 else _side_by_side(parts, result.columns)
    frame.index = index
    return frame


def _pandas_column(series: pl.Series) -> tuple[str, Any]:
    import pandas as pd

    if not isinstance(series.dtype, pl.Enum):
        # Numbers and times would be read-only views of Polars' memory.
        return series.name, series.to_pandas().copy(deep=series.dtype.is_numeric() or series.dtype.is_temporal())
    coded = series.to_arrow()
    codes, levels = coded.indices, coded.dictionary.to_pylist()
    # Already as narrow as pandas would make them.
    signed = np.min_scalar_type(-len(levels) - 2)
    filled = (codes.cast("int64").fill_null(-1) if codes.null_count else codes).to_numpy().astype(signed)
    return series.name, pd.Categorical.from_codes(filled, levels, ordered=True, validate=False)


def _side_by_side(parts: list[Any], names: list[str]) -> Any:
    import pandas as pd

    if len(parts[0]) >= LONG and len(names) <= _MOST_LOOSE:
        # Reordering would copy every block.
        columns = {name: column for part in parts for name, column in part.items()}
        return pd.DataFrame({name: columns[name] for name in names}, copy=False)
    frame = pd.concat(parts, axis=1)
    return frame if frame.columns.tolist() == names else frame.reindex(columns=names)
