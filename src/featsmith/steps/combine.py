"""Features made from several columns."""

import math
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import KW_ONLY
from functools import reduce
from itertools import combinations, combinations_with_replacement
from operator import mul
from typing import Any, ClassVar, cast

import numpy as np

from featsmith.backends.statistics import Floats, Grouping, Statistic
from featsmith.errors import FeatsmithError, suggest
from featsmith.formula.functions import clip, coalesce, lookup, weighted_sum
from featsmith.formula.nodes import Call, Column, Constant, Formula, as_formula, call, column_ids
from featsmith.formula.parser import parse
from featsmith.formula.types import type_of
from featsmith.learn.changes import Change, Feature, Remove, Retire
from featsmith.learn.context import FitContext
from featsmith.learn.step import Step
from featsmith.steps import checks
from featsmith.steps.keys import as_level, key_name, named_key
from featsmith.steps.methods.projection import principal_axes
from featsmith.table.names import slug
from featsmith.table.schema import CATEGORICAL, NUMERIC, Variable

EARTH_RADIUS_KM = 6371.0088

_GROUP_STATS = ("mean", "median", "std", "min", "max", "difference", "ratio")
_ON_TWO_TIMES = ("subtract", "less", "less_equal", "greater", "greater_equal")
_MOST_CELLS_FOR_PCA = 200_000_000


class Derive(Step):
    """Add a feature for each entry of `{name: formula}`. One that has an existing column's name replaces it.

    A formula may hold columns (in backticks, if their names are odd), earlier entries, numbers, quoted text,
    `+ - * / // % **`, comparisons, `in [...]`, `and`, `or`, `not`, `a if condition else b`, and functions such as
    `log1p`, `sqrt`, `abs`, `min`, `max`, `clip`, `round`, `coalesce` and `is_missing`. It is parsed, never run as
    Python. A result that is undefined, such as a division by zero, is missing. One time less another is in seconds.

    >>> step = fs.Derive({"load": "debt / income", "high": "load > 0.5"})
    >>> step.fit_transform(pl.DataFrame({"debt": [30, 10], "income": [40, 0]})).rows()
    [(30.0, 40.0, 0.75, 1), (10.0, 0.0, None, None)]
    """

    # The formulas name their own columns, and take their place as the first argument.
    columns: ClassVar[None] = None  # type: ignore[misc]
    formulas: Mapping[str, str] | None = None

    def learn(self, columns: list[Variable], context: FitContext) -> Iterator[Retire]:
        if not isinstance(self.formulas, Mapping):
            raise FeatsmithError(f"It takes a dict such as {{'load': 'debt / income'}}, not {self.formulas!r}.")
        read: dict[str, Variable] = {}

        def resolve(name: str) -> Formula:
            column = context.column(name)
            read[column.id] = column
            return column.value

        for name, text in self.formulas.items():
            if not (isinstance(name, str) and isinstance(text, str)):
                raise FeatsmithError(f"A name and its formula must both be text, not {name!r} and {text!r}.")
            try:
                formula = _by_kind(parse(text, resolve), read)
                numeric = type_of(formula, {id: read[id].field.value_type for id in column_ids(formula)}) in NUMERIC
            except FeatsmithError as error:
                raise FeatsmithError(f"In {name!r} = {text[:200]!r}: {error}") from None
            # At once, so that the next formula can read it.
            context.apply([Feature(name, formula, replaces=context.columns.get(name))])
            sources = [read[id] for id in column_ids(formula)] if numeric else []
            yield from (Retire(source) for source in sources if source.kind not in (*NUMERIC, *CATEGORICAL))


def _by_kind(node: Formula, read: Mapping[str, Variable]) -> Formula:
    """Fit a formula to its columns' kinds, so that `port == 22` suits a category, and `end - start` two times."""
    if not isinstance(node, Call):
        return node
    args = [_by_kind(argument, read) for argument in node.args]
    times = {read[a.id].field.value_type if isinstance(a, Column) else None for a in args}
    if node.op in _ON_TWO_TIMES and times in ({"time"}, {"instant"}):
        return call(node.op, *(call("epoch_seconds", argument) for argument in args))
    column = next((read[argument.id] for argument in args if isinstance(argument, Column)), None)
    if column is not None and column.kind not in ("time", "flag"):
        if node.op == "is_in":
            return call("is_in", *args, values=[as_level(value, column) for value in node.params["values"]])
        if node.op in ("equal", "not_equal"):
            args = [Constant(as_level(a.value, column)) if isinstance(a, Constant) else a for a in args]
    return Call(node.op, tuple(args), node.params)


class Ratio(Step):
    """Add `x_per_y` for each column x and each column y that `over` names. It is missing where y is 0.

    >>> step = fs.Ratio("bytes", over="packets")
    >>> step.fit_transform(pl.DataFrame({"bytes": [600, 5], "packets": [4, 0]}))["bytes_per_packets"].to_list()
    [150.0, None]
    """

    _: KW_ONLY
    over: str | list[str] | None = None

    accepts, suits = NUMERIC, ("number",)

    def learn(self, columns: list[Variable], context: FitContext) -> Iterator[Feature]:
        divisors = [_number_named(name, context) for name in checks.listed(self.over)]
        if not divisors:
            raise FeatsmithError("It needs the column to divide by, such as over='income'.")
        checks.refuse_absurd(context, len(columns) * len(divisors), "Name fewer columns, or let AutoFeatures choose.")
        for column in columns:
            for divisor in divisors:
                if divisor.id != column.id:
                    yield Feature(f"{column.name}_per_{divisor.name}", column.value / divisor.value)


def _number_named(name: Any, context: FitContext) -> Variable:
    column = context.column(name if isinstance(name, str) else f"x{name}")
    if column.kind not in NUMERIC:
        raise FeatsmithError(f"Column {column.name!r} is of kind {column.kind}, and a number is needed there.")
    return column


class Interact(Step):
    """Add the products of up to `degree` different columns; with `powers`, every term of the full polynomial.

    The columns themselves stay, and there is no constant term.

    >>> fs.Interact(powers=True).fit_transform(pl.DataFrame({"a": [2], "b": [3]})).row(0, named=True)
    {'a': 2.0, 'b': 3.0, 'a_pow_2': 4.0, 'a_x_b': 6.0, 'b_pow_2': 9.0}
    """

    _: KW_ONLY
    degree: int = 2
    powers: bool = False

    accepts = NUMERIC

    def learn(self, columns: list[Variable], context: FitContext) -> Iterator[Feature]:
        degrees = range(2, checks.whole("degree", self.degree, 2, 20) + 1)
        terms = sum(math.comb(len(columns) + (degree - 1 if self.powers else 0), degree) for degree in degrees)
        checks.refuse_absurd(context, terms, "Put SelectBest or Pca before it, or let AutoFeatures find the products.")
        choose: Callable[..., Iterator[tuple[int, ...]]] = (
            combinations_with_replacement if self.powers else combinations
        )
        values: list[Formula] = [column.value for column in columns]
        for degree in degrees:
            for factors in choose(range(len(columns)), degree):
                parts = (columns[i].name + (f"_pow_{n}" if n > 1 else "") for i, n in Counter(factors).items())
                yield Feature("_x_".join(parts), reduce(mul, (values[index] for index in factors)))


class GroupStat(Step):
    """Add a number's statistics within the groups of `by`, one column or a list of them, as `x_mean_by_key`.

    `stats` are among "mean", "median", "std" (dividing by n, so that a group of one has 0), "min", "max", and the
    row's "difference" from or "ratio" to its group's mean. Missing is a group like any other. A group that is unseen,
    or had no values, gets the statistic of all training rows.

    >>> table = pl.DataFrame({"user": ["a", "a", "b"], "bytes": [10, 30, 7]})
    >>> fs.GroupStat("bytes", by="user", stats=["mean", "ratio"]).fit_transform(table).row(0)
    ('a', 10.0, 20.0, 0.5)
    """

    _: KW_ONLY
    by: str | list[str] | None = None
    stats: str | Sequence[str] = ("mean",)

    accepts, suits = NUMERIC, ("number",)

    def learn(self, columns: list[Variable], context: FitContext) -> Iterator[Feature]:
        by, stats = named_key(self.by, context), list(dict.fromkeys(checks.listed(self.stats)))
        if not by:
            raise FeatsmithError("It needs the column to group by, such as by='user'.")
        for stat in stats or [""]:
            if stat not in _GROUP_STATS:
                raise FeatsmithError(f"{stat!r} is not one of its stats. {suggest(str(stat), _GROUP_STATS)}")
        columns = [column for column in columns if column not in by]
        if not columns:
            return
        asked = cast("list[Statistic]", list({"mean" if s in ("difference", "ratio") else s: 0 for s in stats}))
        key, values = [column.value for column in by], [column.value for column in columns]
        overall = np.nan_to_num(context.rows.summarise(values, *asked)).T.tolist()
        (groups,) = context.rows.grouped([Grouping(key, [(s, value) for value in values for s in asked])])
        answers = iter(groups.statistics)
        for column, defaults in zip(columns, overall, strict=True):
            found: dict[str, Formula] = {
                stat: lookup(key, groups.keys, next(answers).fill_null(default), default)
                for stat, default in zip(asked, defaults, strict=True)
            }
            if "mean" in found:
                if len({"mean", "difference", "ratio"}.intersection(stats)) > 1:
                    found["mean"] = context.let(f"{column.name}_mean_by_{key_name(by)}", found["mean"])
                found |= {"difference": column.value - found["mean"], "ratio": column.value / found["mean"]}
            for stat in stats:
                yield Feature(f"{column.name}_{stat}_by_{key_name(by)}", found[stat])


class GeoDistance(Step):
    """Add the great-circle distance in kilometres from the columns (latitude, longitude), in degrees, to `to`.

    `to` is another pair of columns, or a point's latitude and longitude.

    >>> step = fs.GeoDistance(["lat", "lon"], to=(48.8566, 2.3522), name="km_to_paris")
    >>> round(step.fit_transform(pl.DataFrame({"lat": [51.5074], "lon": [-0.1278]}))["km_to_paris"][0])
    344
    """

    _: KW_ONLY
    to: Sequence[str] | Sequence[float] | None = None
    name: str | None = None

    accepts, suits = NUMERIC, ("number",)

    def learn(self, columns: list[Variable], context: FitContext) -> Iterator[Feature]:
        to = checks.listed(self.to)
        if len(columns) != 2 or len(to) != 2:
            raise FeatsmithError(
                "It takes a latitude and a longitude, and `to` as two more columns or two numbers: "
                "GeoDistance(['lat', 'lon'], to=(48.86, 2.35))."
            )
        latitudes = columns[:1]
        if all(isinstance(name, str) for name in to):
            others = [_number_named(name, context) for name in to]
            latitudes.append(others[0])
            there: list[Formula] = [other.value for other in others]
            name = f"km_{columns[0].name}_to_{others[0].name}"
        else:
            point = checks.number("The latitude in `to`", to[0], -90, 90), checks.number("The longitude in `to`", to[1])
            there = [as_formula(degrees) for degrees in point]
            name = f"km_to_{slug(point[0])}_{slug(point[1])}"
        extremes = context.rows.summarise([column.value for column in latitudes], "min", "max").T
        for column, extreme in zip(latitudes, extremes.tolist(), strict=True):
            if abs(farthest := max(extreme, key=abs)) > 90:
                raise FeatsmithError(
                    f"Column {column.name!r} has {farthest:g}, which is no latitude in degrees. The latitude is first."
                )
        yield Feature(self.name or name, _haversine(columns[0].value, columns[1].value, *there))


def _haversine(lat: Formula, lon: Formula, other_lat: Formula, other_lon: Formula) -> Formula:
    radians = math.pi / 180

    def half_sine_squared(degrees: Formula) -> Formula:
        return call("sin", degrees * (radians / 2)) ** 2

    narrowing = call("cos", lat * radians) * call("cos", other_lat * radians)
    share = half_sine_squared(lat - other_lat) + narrowing * half_sine_squared(lon - other_lon)
    return call("asin", call("sqrt", clip(share, 0, 1))) * (2 * EARTH_RADIUS_KM)


class Pca(Step):
    """Add the principal components `pc1`, `pc2` and so on; with `keep=False` they replace their sources.

    `components` is a count, or the share of the variance to keep, such as 0.95. Columns are centred but not scaled,
    so put `Scale` first where their units differ. A missing value counts as its column's mean. Tables of more than
    200 million values are fitted on a sample of rows. The fitted step has `explained_variance_ratio_`.

    >>> step = fs.Pca(components=1, keep=False)
    >>> step.fit_transform(pl.DataFrame({"a": [0, 6], "b": [0, 8]}))["pc1"].round(9).to_list()
    [-5.0, 5.0]
    """

    _: KW_ONLY
    components: int | float = 2
    keep: bool = True

    accepts, suits = NUMERIC, ("number",)

    def learn(self, columns: list[Variable], context: FitContext) -> Iterator[Change]:
        by_share = isinstance(self.components, float) and 0 < self.components < 1
        count = len(columns) if by_share else min(checks.whole("components", self.components), len(columns))
        if not columns:
            return
        sample = context.rows.sample([c.value for c in columns], _MOST_CELLS_FOR_PCA // len(columns), context.seed)
        means, shares, axes = principal_axes(sample, count)
        if by_share:
            count = int(np.searchsorted(np.cumsum(shares), self.components, side="right")) + 1
        self.explained_variance_ratio_: Floats = shares[:count]
        filled = [context.let(c.name, coalesce(c.value, mean)) for c, mean in zip(columns, means.tolist(), strict=True)]
        for index, axis in enumerate(axes[:count]):
            yield Feature(f"pc{index + 1}", weighted_sum(filled, axis, -axis @ means))
        if not self.keep:
            yield from map(Remove, columns)
