"""The linear algebra of principal components."""

import numpy as np
import polars as pl
from scipy.linalg import eigh

from featsmith.backends.statistics import Floats


def principal_axes(table: pl.DataFrame, count: int) -> tuple[Floats, Floats, Floats]:
    """The column means, and for up to `count` axes, largest first, their shares of the variance and their weights."""
    centred = table.cast(pl.Float64).to_numpy(writable=True)
    means = np.nan_to_num(np.array(table.mean().row(0), float))
    centred -= means
    np.nan_to_num(centred, copy=False)
    tall = len(centred) >= len(means)
    products = centred.T @ centred if tall else centred @ centred.T
    size = len(products)
    variances, vectors = eigh(products, subset_by_index=(max(size - count, 0), size - 1))
    axes = vectors.T[::-1] if tall else vectors.T[::-1] @ centred
    axes = axes / np.maximum(np.linalg.norm(axes, axis=1, keepdims=True), 1e-300)
    # An axis has no direction of its own. As in scikit-learn, its largest weight is made positive.
    axes *= np.sign(axes[np.arange(len(axes)), np.abs(axes).argmax(axis=1)])[:, None]
    return means, np.maximum(variances[::-1], 0) / (np.trace(products) or 1.0), axes
