"""The border with the caller's kind of frame: pandas, Polars, Arrow or NumPy in, and the same out."""

from collections import Counter
from typing import Any

import numpy as np
import polars as pl

from featsmith.errors import FeatsmithError
from featsmith.table.values import as_text


def library_of(table: object) -> str:
    """The top-level package that defines the table's class or a base of it, such as "pandas". Imports nothing."""
    packages = [base.__module__.partition(".")[0] for base in type(table).__mro__]
    return next((name for name in packages if name in ("polars", "pandas", "pyarrow", "pyspark")), packages[0])


def has_names(table: object) -> bool:
    """Whether the columns have names of their own. Those of an array or a list of rows are x0, x1 and so on."""
    if isinstance(table, list):
        return bool(table) and isinstance(table[0], dict)
    return isinstance(table, dict) or library_of(table) in ("polars", "pandas", "pyarrow", "pyspark")


def to_polars(table: Any) -> pl.DataFrame:
    """Any table that is held in memory, with its values as they are."""
    if isinstance(table, pl.DataFrame):
        return table
    if isinstance(table, pl.LazyFrame):
        return table.collect()
    library = library_of(table)
    if library == "pandas" and table.ndim == 2:
        names = [name if isinstance(name, str) else f"x{name}" for name in table.columns]
        if repeated := [name for name, count in Counter(names).items() if count > 1]:
            raise FeatsmithError(f"The column name {repeated[0]!r} appears more than once. Rename one of them.")
        return pl.DataFrame([to_series(name, column) for name, (_, column) in zip(names, table.items(), strict=True)])
    if library == "pyarrow":
        return pl.DataFrame(table)
    if isinstance(table, dict):
        return pl.DataFrame([to_series(name, column) for name, column in table.items()])
    if isinstance(table, list) and has_names(table):
        names = list(dict.fromkeys(name for record in table for name in record))
        return to_polars({name: [record.get(name) for record in table] for name in names})
    if library == "scipy":
        raise TypeError("Sparse input is not supported. Pass a dense array or a data frame.")
    array = np.asarray(table, dtype=object if isinstance(table, list | tuple) else None)
    if array.ndim != 2:
        raise FeatsmithError(f"Expected a table of rows and columns, not {array.ndim} dimension(s). Reshape your data.")
    return pl.DataFrame([to_series(f"x{index}", array[:, index]) for index in range(array.shape[1])])


def to_series(name: str, column: Any) -> pl.Series:
    """One column from any library. A mix of types becomes text, which the column's kind then reads."""
    if isinstance(column, pl.Series):
        return column.alias(name)
    dtype = getattr(column, "dtype", None)
    if isinstance(dtype, np.dtype) and dtype.kind in "fiub":
        return pl.Series(name, np.asarray(column))
    import pyarrow as pa

    try:
        series = pl.Series(name, column if library_of(column) == "pyarrow" else pa.array(column, from_pandas=True))
    except (pa.ArrowException, OverflowError):
        return pl.Series(name, [as_text(value) for value in column], pl.String)
    if dtype is not None and dtype.name == "category":
        text = pl.Series(name, [as_text(level) for level in dtype.categories], pl.String)
        codes = pl.Series(np.asarray(column.cat.codes if hasattr(column, "cat") else column.codes)).replace(-1, None)
        return text.cast(pl.Enum(text) if dtype.ordered else pl.Categorical).gather(codes)
    return series


def like(result: pl.DataFrame, original: Any) -> Any:
    """`result` as the kind of table that `original` is. A pandas index is kept where the rows are the same."""
    library = library_of(original)
    if library == "polars":
        return result
    if library == "pandas":
        frame = result.to_pandas()
        for name, dtype in result.schema.items():
            if isinstance(dtype, pl.Enum):
                frame[name] = frame[name].cat.as_ordered()
        if len(frame) == len(original):
            frame.index = original.index
        return frame
    if library == "pyarrow":
        return result.to_arrow(compat_level=pl.CompatLevel.oldest())
    if has_names(original):
        return result.to_dicts() if isinstance(original, list) else result.to_dict(as_series=False)
    if all(dtype.is_numeric() for dtype in result.dtypes):
        return result.cast(pl.Float64).to_numpy(writable=True)
    return np.column_stack([series.to_numpy().astype(object) for series in result])
