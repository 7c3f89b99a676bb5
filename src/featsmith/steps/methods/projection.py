"""The linear algebra of principal components."""

import numpy as np
import polars as pl
from scipy.linalg import eigh

from featsmith.backends.polars.values import numbers
from featsmith.backends.statistics import Floats
from featsmith.table.workers import blocks, each, rows_in_cache, stacked


def principal_axes(table: pl.DataFrame, count: int) -> tuple[Floats, Floats, Floats]:
    """The column means, and for up to `count` axes, largest first, their shares of the variance and their weights."""
    columns = [numbers(column) for column in table.get_columns()]
    means = np.array(each(lambda column: column.mean() or 0.0, table.get_columns(), table.height), float)
    has_gaps = any(table.null_count().row(0))

    def centred(rows: slice) -> Floats:
        block = stacked(columns, rows)
        block -= means[:, None]
        return np.nan_to_num(block, copy=False) if has_gaps else block

    def products_of(rows: slice) -> Floats:
        block = centred(rows)
        return block @ block.T

    if table.height >= table.width:
        products = np.zeros((table.width, table.width))
        for part in map(products_of, blocks(table.height, rows_in_cache(table.width))):
            products += part
    else:
        # The rows' products are the smaller matrix, and have the same variances.
        whole = centred(slice(0, table.height))
        products = whole.T @ whole
    size = len(products)
    variances, vectors = eigh(products, subset_by_index=(max(size - count, 0), size - 1))
    axes = vectors.T[::-1] if table.height >= table.width else vectors.T[::-1] @ whole.T
    axes = axes / np.maximum(np.linalg.norm(axes, axis=1, keepdims=True), 1e-300)
    # An axis has no direction of its own. As in scikit-learn, its largest weight is made positive.
    axes *= np.sign(axes[np.arange(len(axes)), np.abs(axes).argmax(axis=1)])[:, None]
    return means, np.maximum(variances[::-1], 0) / (np.trace(products) or 1.0), axes
