"""Features from the training rows that are nearest to a row."""

from collections.abc import Iterator, Sequence
from dataclasses import KW_ONLY
from typing import Any

import numpy as np
import polars as pl

from featsmith.backends.statistics import Floats
from featsmith.errors import FeatsmithError
from featsmith.formula.functions import coalesce, interpolate
from featsmith.formula.kernel_operations import MOST_NEIGHBOUR_MEANS, MOST_NEIGHBOURS
from featsmith.formula.nodes import Call, Formula, call
from featsmith.learn.changes import Feature
from featsmith.learn.context import FitContext
from featsmith.learn.folds import FOLD
from featsmith.learn.step import ReplacingStep, Step
from featsmith.steps import checks
from featsmith.steps.methods.target_sums import outcomes
from featsmith.steps.unencoded import unencoded
from featsmith.table.schema import NUMERIC, Variable

# A recipe stores the rows that it searches. Beyond either limit it stores a sample.
MOST_STORED_ROWS = 100_000
MOST_STORED_VALUES = 2_000_000


class _NeighbourStep(Step):
    accepts = NUMERIC

    def choose_columns(self, context: FitContext) -> list[Variable]:
        return unencoded(super().choose_columns(context), self.named_columns(), context)


class NeighbourTarget(_NeighbourStep):
    """The mean target of the `k` training rows that are nearest over `columns` together.

    `k` may be a list, which costs little more than its largest entry. With many classes there is a column per class.
    Distance is Euclidean, on standardised columns unless `scale=False`, and a gap counts as its column's mean.
    With `ranks`, each column is first replaced by its rank, so that a long tail does not decide the distance.
    `weights` has a positive factor for each column. Training rows get neighbours from other folds only, and
    columns that encode the target are left out.

    Rows at the same distance count equally: where more of them tie than there are places left, they share those
    places. (KNeighborsRegressor picks among them by position, which lets the order of the rows leak.)

    The recipe stores the rows' coordinates and targets: a sample, beyond 100,000 rows or two million values (40 MB).

    >>> houses = pl.DataFrame({"x": [0, 1, 10, 11], "y": [0, 1, 10, 11]})
    >>> step = fs.NeighbourTarget(["x", "y"], k=2).fit(houses, [1.5, 2.5, 7.5, 8.5])
    >>> step.transform_one({"x": 9, "y": 9})["x_y_target_k2"]
    8.0
    """

    _: KW_ONLY
    k: int | Sequence[int] = 10
    scale: bool = True
    ranks: bool = False
    weights: Sequence[float] | None = None

    supervised = True

    def learn(self, columns: list[Variable], context: FitContext) -> Iterator[Feature]:
        ks = sorted({checks.whole("k", k, 1, MOST_NEIGHBOURS) for k in checks.listed(self.k) or [self.k]})
        if not columns:
            return
        averaged = outcomes(context)
        names = [column.name for column in columns]
        stem = "_".join(names if len(names) <= 3 else [*names[:2], f"and_{len(names) - 2}_more"])
        coordinates: list[Formula] = [column.value for column in columns]
        weights = [checks.number("weights", weight, 1e-6, 1e6) for weight in checks.listed(self.weights)]
        if weights and len(weights) != len(columns):
            raise FeatsmithError(f"weights has {len(weights)} entries, and there are {len(columns)} columns.")
        if self.ranks:
            coordinates = _ranked(context, columns)
        centres, scales = _centres_and_scales(context, coordinates, self.scale)
        filled = [coalesce(value, centre) for value, centre in zip(coordinates, centres.tolist(), strict=True)]
        new, training = _neighbour_means(context, filled, scales / (weights or 1), list(averaged.values()), ks)
        means = context.let(f"{stem}_neighbours", new, training)
        for index, name in enumerate(f"{stem}_target{suffix}_k{k}" for k in ks for suffix in averaged):
            yield Feature(name, call("pick", means, index=index))


class KnnImpute(_NeighbourStep, ReplacingStep):
    """Fill a gap with the mean of the `k` nearest training rows that have the value.

    Distance is measured over those of `columns` that both rows have, on standardised columns unless `scale=False`.
    A row that shares no column with any such training row gets the column's mean, and a column that was empty at
    fit gets 0. With `scale=False` this is KNNImputer, except that rows which tie for the last place share it.
    Columns that encode the target are left out.

    The recipe stores the training rows: a sample, beyond 100,000 rows or two million values (40 MB).

    >>> table = pl.DataFrame({"height": [150, 152, 190, 151], "weight": [50, 54, 90, None]})
    >>> fs.KnnImpute(k=2).fit_transform(table)["weight"].to_list()
    [50.0, 54.0, 90.0, 52.0]
    """

    _: KW_ONLY
    k: int = 5
    scale: bool = True

    suffix = "imputed"

    def learn(self, columns: list[Variable], context: FitContext) -> Iterator[Feature]:
        k = checks.whole("k", self.k, 1, MOST_NEIGHBOURS)
        if not columns:
            return
        values = [column.value for column in columns]
        centres, scales = _centres_and_scales(context, values, self.scale)
        donors = [series.cast(pl.Float64) for series in _stored_rows(context, values)]
        search = call("fill_from_neighbours", *values, donors=donors, scales=scales, k=k, wanted=[*range(len(values))])
        filled = context.let("nearest_rows", search)
        for index, (column, centre) in enumerate(zip(columns, centres.tolist(), strict=True)):
            value = coalesce(call("pick", filled, index=index), centre)
            yield Feature(column.name, value, replaces=column, period=column.field.period)


def _ranked(context: FitContext, columns: list[Variable]) -> list[Formula]:
    """Each column's place among its percentiles. A run of equal values gets the middle of the run."""
    shares, ranks = np.linspace(0, 1, 101), list[Formula]()
    percentiles = np.nan_to_num(context.rows.quantiles([column.value for column in columns], shares.tolist()))
    for column, marks in zip(columns, percentiles.T, strict=True):
        distinct, run = np.unique(marks, return_inverse=True)
        middles = np.bincount(run, shares) / np.bincount(run)
        ranks.append(context.let(f"{column.name}_rank", interpolate(column.value, distinct, middles)))
    return ranks


def _neighbour_means(
    context: FitContext, filled: Sequence[Formula], scales: Floats, values: Sequence[Formula], ks: Sequence[int]
) -> tuple[Call, Call]:
    """Vectors of `values` averaged over a row's nearest training rows: for new rows, and cross-fitted for training.

    `ks` must rise. Entry i × len(values) + j is value j at ks[i]. A row that lacks a value is nobody's neighbour.
    """
    if len(ks) * len(values) > MOST_NEIGHBOUR_MEANS:
        raise FeatsmithError(
            f"It would make {len(ks) * len(values):,} columns, and the limit is {MOST_NEIGHBOUR_MEANS:,}. Give fewer k."
        )
    sees = context.folds().sees
    sample = _stored_rows(context, [*filled, FOLD, *values]).drop_nulls()
    axes = len(filled)
    table = sample.sort(sample.columns[: axes + 1], maintain_order=True).to_numpy().astype(float).T
    points, rows, means = _collapse(table[:axes], table[axes + 1 :])
    new = call("neighbour_means", *filled, points=points, scales=scales, rows=rows, means=means, ks=list(ks))
    points, rows, means = _collapse(table[: axes + 1], table[axes + 1 :])
    by_fold = {"points": points[:axes], "rows": rows, "means": means, "folds": points[axes].astype(int), "sees": sees}
    return new, call("neighbour_means_in_fold", FOLD, *filled, **new.params | by_fold)


def _collapse(keys: Floats, values: Floats) -> tuple[Floats, Any, Floats]:
    """Sorted `keys` (a row per column) without repeats, how many rows each stands for, and their mean `values`."""
    first = np.ones(keys.shape[1], bool)
    first[1:] = (keys[:, 1:] != keys[:, :-1]).any(axis=0)
    starts = np.flatnonzero(first)
    rows = np.diff(starts, append=len(first))
    return keys[:, starts], rows, np.add.reduceat(values, starts, axis=1) / rows


def _stored_rows(context: FitContext, formulas: Sequence[Formula]) -> pl.DataFrame:
    return context.rows.sample(formulas, min(MOST_STORED_ROWS, MOST_STORED_VALUES // len(formulas)), context.seed)


def _centres_and_scales(context: FitContext, values: Sequence[Formula], scale: bool) -> tuple[Floats, Floats]:
    low, high, mean, deviation = context.rows.summarise(values, "min", "max", "mean", "std")
    usable = (low < high) & (deviation >= 1e-300) & np.isfinite(deviation) & bool(scale)
    return np.nan_to_num(np.clip(mean, low, high)), np.where(usable, deviation, 1.0)
