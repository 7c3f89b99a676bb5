"""Changing the shape of a number's distribution."""

from collections.abc import Iterator, Sequence
from dataclasses import KW_ONLY
from itertools import pairwise
from typing import Any, Literal

import numpy as np

from featsmith.backends.statistics import Floats
from featsmith.errors import FeatsmithError
from featsmith.formula.functions import bucket, clip, interpolate
from featsmith.formula.nodes import Formula, call
from featsmith.learn.changes import Feature
from featsmith.learn.context import OUTPUT, FitContext
from featsmith.learn.step import ReplacingStep
from featsmith.steps import checks
from featsmith.steps.methods.power import fit_curve
from featsmith.table.schema import NUMERIC, Variable
from featsmith.table.workers import each

MOST_KNOTS = 200

_ROWS_FOR_LAMBDA = 1_000_000
_MOST_CELLS_FOR_LAMBDA = 100_000_000
# Keeps the normal quantiles of the two ends finite.
_LEAST_SHARE = 1e-7


def _signed_log(value: Formula) -> Formula:
    return call("sign", value) * call("log1p", abs(value))


def _signed_exp(value: Formula) -> Formula:
    return call("sign", value) * call("expm1", abs(value))


class Log(ReplacingStep):
    """Replace x by sign(x) · log(1 + |x|): numpy.log1p, mirrored so that negative numbers have a value too.

    >>> fs.Log().fit_transform(pl.DataFrame({"x": [-9, 0, 99]}))["x"].round(3).to_list()
    [-2.303, 0.0, 4.605]
    """

    accepts, suits, suffix = NUMERIC, ("number",), "log"

    def learn(self, columns: list[Variable], context: FitContext) -> Iterator[Feature]:
        inverse = _signed_exp(OUTPUT)
        for column in columns:
            yield Feature(column.name, _signed_log(column.value), replaces=column, inverse=inverse)


class Power(ReplacingStep):
    """Make a number as normal as a power can, and standardise it. The fitted step has `lambdas_`, by column name.

    `method` is "yeo-johnson", or "box-cox" for positive numbers. Lambda is found by maximum likelihood, on up to a
    million rows. Two things differ from PowerTransformer, whose output can reach 1e32 or merge distinct values:
    lambda stops short of flattening the training values, and far outside them (past ten standard deviations, or
    past zero if all had one sign) the output goes on as the logarithm of the input.

    >>> fs.Power(method="box-cox").fit_transform(pl.DataFrame({"x": [1, 10, 100]}))["x"].round(3).abs().to_list()
    [1.225, 0.0, 1.225]
    """

    _: KW_ONLY
    method: Literal["yeo-johnson", "box-cox"] = "yeo-johnson"

    accepts, suits, suffix = NUMERIC, ("number",), "power"

    def learn(self, columns: list[Variable], context: FitContext) -> Iterator[Feature]:
        signed = self.method == "yeo-johnson"
        if not signed:
            for column, least in zip(
                columns, context.rows.summarise([c.value for c in columns], "min")[0], strict=True
            ):
                if least <= 0:
                    raise FeatsmithError(
                        f"Column {column.name!r} has {least:g}, and Box-Cox takes only positive numbers. Use "
                        "Yeo-Johnson: method='yeo-johnson'."
                    )
        logs = [_signed_log(column.value) if signed else call("log", column.value) for column in columns]
        at_most = min(_ROWS_FOR_LAMBDA, _MOST_CELLS_FOR_LAMBDA // max(len(columns), 1))
        sample = context.rows.sample(logs, at_most, context.seed)
        self.lambdas_: dict[str, float] = {}
        fits = each(lambda own: fit_curve(own.drop_nulls().to_numpy(), signed), sample.get_columns(), sample.height)
        for column, log, (power, curve) in zip(columns, logs, fits, strict=True):
            self.lambdas_[column.name] = power
            inverse = _signed_exp(curve.inverse(OUTPUT)) if signed else call("exp", curve.inverse(OUTPUT))
            yield Feature(column.name, curve.formula(log), replaces=column, inverse=inverse)


class Quantile(ReplacingStep):
    """Replace a number by its rank among the training values: in [0, 1], or with `output="normal"` as a normal score.

    Ranks are interpolated between up to `quantiles` points, taken from all rows where QuantileTransformer takes a
    sample. A repeated value gets its middle rank, and the line runs on from there without a jump.

    >>> fs.Quantile().fit_transform(pl.DataFrame({"x": [1, 10, 1000]}))["x"].to_list()
    [0.0, 0.5, 1.0]
    """

    _: KW_ONLY
    output: Literal["uniform", "normal"] = "uniform"
    quantiles: int = 1_000

    accepts, suits, suffix = NUMERIC, ("number",), "rank"

    def learn(self, columns: list[Variable], context: FitContext) -> Iterator[Feature]:
        points = max(2, min(checks.whole("quantiles", self.quantiles, 2, 100_000), context.rows.count()))
        shares = np.linspace(0, 1, points)
        found = context.rows.quantiles([column.value for column in columns], shares.tolist())
        for column, values in zip(columns, np.nan_to_num(found.T), strict=True):
            rank = interpolate(column.value, *_without_ties(values, shares))
            if self.output == "normal":
                rank = call("probit", clip(rank, _LEAST_SHARE, 1 - _LEAST_SHARE))
            yield Feature(column.name, rank, replaces=column)


def _without_ties(values: Floats, shares: Floats) -> tuple[Floats, Floats]:
    if (values[1:] > values[:-1]).all():
        return values, shares
    distinct, first, copies = np.unique(np.maximum.accumulate(values), return_index=True, return_counts=True)
    ranks = (shares[first] + shares[first + copies - 1]) / 2
    if len(distinct) > 1:
        ranks[0], ranks[-1] = 0.0, 1.0
    return distinct, ranks


class Spline(ReplacingStep):
    """Replace a number by a B-spline basis, `x_spline_1` and so on, with which a linear model can fit a curve.

    `knots` is a list, or how many to place at evenly spaced quantiles, the two ends included. `degree` is 3 for a
    smooth curve (two more features than knots) or 1 for a broken line (one feature per knot). The features sum to 1,
    and are flat outside the outer knots.

    >>> fs.Spline(knots=[0, 10, 20], degree=1).fit_transform(pl.DataFrame({"x": [5, 99]})).rows()
    [(0.5, 0.5, 0.0), (0.0, 0.0, 1.0)]
    """

    _: KW_ONLY
    knots: int | Sequence[float] = 5
    degree: Literal[3, 1] = 3

    accepts, suits = NUMERIC, ("number",)

    def learn(self, columns: list[Variable], context: FitContext) -> Iterator[Feature]:
        all_knots = self._knots(columns, context)
        features = sum(len(knots) + self.degree - 1 for knots in all_knots)
        checks.refuse_absurd(context, features, "Use fewer knots, or put SelectBest before it.")
        pieces = _cubic_pieces([knots for knots in all_knots if self.degree == 3 and len(knots) > 1])
        for column, knots in zip(columns, all_knots, strict=True):
            if self.degree == 1 or len(knots) == 1:
                basis = [_hat(column.value, knots, peak) for peak in range(len(knots))]
            else:
                basis = _cubic_basis(column, knots, next(pieces), context)
            for number, formula in enumerate(basis, 1):
                yield Feature(f"{column.name}_spline_{number}", formula, replaces=column)

    def _knots(self, columns: list[Variable], context: FitContext) -> list[Floats]:
        if not hasattr(self.knots, "__iter__"):
            shares = np.linspace(0, 1, checks.whole("knots", self.knots, 2, MOST_KNOTS)).tolist()
            found = context.rows.quantiles([column.value for column in columns], shares)
            return [np.unique(knots) for knots in np.nan_to_num(found.T)]
        knots = [checks.number("Each knot", knot) for knot in checks.listed(self.knots)]
        if not 2 <= len(knots) <= MOST_KNOTS or any(low >= high for low, high in pairwise(knots)):
            raise FeatsmithError(f"knots must be a count, or 2 to {MOST_KNOTS} rising numbers, not {self.knots!r}.")
        return [np.array(knots)] * len(columns)


def _hat(value: Formula, knots: Floats, peak: int) -> Formula:
    near = range(max(peak - 1, 0), min(peak + 2, len(knots)))
    return interpolate(value, [float(knots[index]) for index in near], [float(index == peak) for index in near])


def _cubic_basis(column: Variable, knots: Floats, pieces: Floats, context: FitContext) -> list[Formula]:
    """Between two knots, each basis function is a cubic in the share of the way from the one to the other."""
    starts, widths, inner = knots[:-1], knots[1:] - knots[:-1], knots[1:-1]
    terms = np.zeros((len(knots) + 2, 4, len(starts)))
    for index, piece in enumerate(pieces):
        terms[index : index + 4, :, index] = piece
    value = column.value
    way = (clip(value, knots[0], knots[-1]) - bucket(value, inner, starts)) / bucket(value, inner, widths)
    share = context.let(f"{column.name}_between_knots", way)
    basis = []
    for by_power in terms:
        constant, linear, square, cube = [bucket(value, inner, by_power[power]) for power in range(4)]
        basis.append(((cube * share + square) * share + linear) * share + constant)
    return list(basis)


def _cubic_pieces(all_knots: list[Floats]) -> Iterator[Floats]:
    """For each column, coefficients by piece, spline and power. All columns' pieces are worked out together."""
    counts = np.array([len(knots) - 1 for knots in all_knots])
    widths, ends = np.concatenate([knots[1:] - knots[:-1] for knots in all_knots]), counts.cumsum()
    # As in SplineTransformer, the outermost spacing goes on for more knots.
    near = (np.arange(len(widths)) + np.arange(-2, 3)[:, None]).clip(
        (ends - counts).repeat(counts), ends.repeat(counts) - 1
    )
    with np.errstate(all="ignore"):
        pieces = np.array(_unit_splines(np.minimum(widths[near] / widths, 1e100)))
    yield from np.split(np.moveaxis(pieces, -1, 0), ends[:-1])


def _unit_splines(gaps: Floats) -> list[list[Any]]:
    """The coefficients, by power, of the four B-splines over [0, 1], the middle of five gaps between knots."""
    knots = [-gaps[0] - gaps[1], -gaps[1], 0.0, 1.0, 1 + gaps[3], 1 + gaps[3] + gaps[4]]
    splines: list[list[Any]] = [[1.0, 0.0, 0.0, 0.0]]
    # The Cox-de Boor recurrence: each spline is shared out between two of the next degree.
    for degree in (1, 2, 3):
        raised = [[0.0] * 4]
        for index, spline in enumerate(splines):
            low, high = knots[3 - degree + index], knots[3 + index]
            rising = [(lower - low * own) / (high - low) for own, lower in zip(spline, [0.0, *spline], strict=False)]
            raised[-1] = [so_far + own - part for so_far, own, part in zip(raised[-1], spline, rising, strict=True)]
            raised.append(rising)
        splines = raised
    return splines
