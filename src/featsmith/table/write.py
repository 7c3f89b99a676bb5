"""Tables as files, which appear whole or not at all."""

from pathlib import Path
from typing import Any

import polars as pl

from featsmith.errors import FeatsmithError
from featsmith.table.atomic import replacing
from featsmith.table.convert import STRING_DTYPES
from featsmith.table.frames import to_polars
from featsmith.table.values import as_text

_FORMATS = {
    ".csv": "csv",
    ".tsv": "tsv",
    ".parquet": "parquet",
    ".pq": "parquet",
    ".arrow": "arrow",
    ".feather": "arrow",
    ".ipc": "arrow",
    ".jsonl": "json lines",
    ".ndjson": "json lines",
}
# What makes a spreadsheet evaluate a cell, and the numbers among those, which are harmless.
_FORMULA = r"^(?:[\t\r]|\s*[=+\-@\uff1d\uff0b\uff0d\uff20])"
_HARMLESS = r"^ *(?:[+-]?(?:[0-9]+[.,]?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?|-) *$"


def format_of(path: str | Path) -> str:
    """The format that a name's extension asks for. Call it before long work, so that a wrong name fails at once."""
    name = Path(path).name.lower()
    found = _FORMATS.get(Path(name.removesuffix(".gz")).suffix)
    if found is None or (name.endswith(".gz") and found in ("parquet", "arrow")):
        raise FeatsmithError(
            f"Cannot tell the format of {path}. End its name with .csv, .tsv, .jsonl (each perhaps with .gz), .parquet "
            "or .arrow."
        )
    return found


def write(table: Any, path: str | Path) -> None:
    """Save a table as CSV, TSV, Parquet, Arrow or JSON Lines, by the extension. A lazy frame is streamed.

    In CSV and TSV, text that a spreadsheet would take for a formula gets an apostrophe in front.
    """
    format = format_of(path)
    rows = table if isinstance(table, pl.LazyFrame) else to_polars(table).lazy()
    packing: Any = {"compression": "gzip", "check_extension": False} if str(path).lower().endswith(".gz") else {}
    with replacing(path) as temporary:
        try:
            if format == "parquet":
                rows.sink_parquet(temporary)
            elif format == "arrow":
                rows.sink_ipc(temporary)
            elif format == "json lines":
                rows.sink_ndjson(temporary, **packing)
            else:
                _inert(rows).sink_csv(temporary, separator="\t" if format == "tsv" else ",", **packing)
        except pl.exceptions.PolarsError as error:
            raise FeatsmithError(f"Cannot write {path}: {str(error).partition(chr(10))[0]}") from None
        except FeatsmithError as error:
            # Polars adds the expression in which a lazy frame's error arose.
            raise FeatsmithError(str(error).partition("\n\n")[0]) from None


def _inert(rows: pl.LazyFrame) -> pl.LazyFrame:
    schema = rows.collect_schema()
    headers = pl.select(_as_plain_text(pl.lit(pl.Series(schema.names(), dtype=pl.String)))).to_series()
    columns = []
    for index, (header, dtype) in enumerate(zip(headers, schema.dtypes(), strict=True)):
        column = pl.nth(index)
        if isinstance(dtype, STRING_DTYPES):
            column = _as_plain_text(column.cast(pl.String))
        elif dtype == pl.Duration:
            column = column.dt.total_microseconds() / 1e6
        elif dtype.is_nested() or dtype in (pl.Binary, pl.Object):
            column = _as_plain_text(column.map_batches(_spelt_out, pl.String, is_elementwise=True))
        columns.append(column.alias(header))
    return rows.select(columns)


def _as_plain_text(text: pl.Expr) -> pl.Expr:
    return pl.when(text.str.contains(_FORMULA) & ~text.str.contains(_HARMLESS)).then("'" + text).otherwise(text)


def _spelt_out(series: pl.Series) -> pl.Series:
    return pl.Series(list(map(as_text, series.to_list())), dtype=pl.String)
