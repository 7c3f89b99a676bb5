"""Categories as numbers, and as other categories. A number that is named counts as a category of its exact values."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import KW_ONLY
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from featsmith.backends.polars.values import with_gap
from featsmith.errors import FeatsmithError
from featsmith.formula.functions import is_in, lookup
from featsmith.formula.nodes import Formula, call
from featsmith.learn.changes import Change, Feature, Remove, Retire
from featsmith.learn.context import FitContext
from featsmith.learn.step import ReplacingStep, Step
from featsmith.steps import checks
from featsmith.steps.keys import KEYS, as_labels, as_level, has_tuples, joint_keys, key_name, level_counts
from featsmith.table.names import slug
from featsmith.table.schema import CATEGORICAL, Variable

MOST_INDICATORS = 10_000


class OneHot(ReplacingStep):
    """Replace a category by a flag `x_level` for each level, in sorted order or that of an ordered category.

    Missing is a level if it occurred at fit. `max_levels` keeps only so many of the commonest, and `drop_first`
    leaves out the first, for dummy coding. A level without a flag, such as an unseen one, is all zeros;
    OneHotEncoder's `max_categories` would add a column for those, as `LumpRare` does.

    >>> fs.OneHot().fit_transform(pl.DataFrame({"pay": ["card", "cash", "card"]})).to_dict(as_series=False)
    {'pay_card': [1, 0, 1], 'pay_cash': [0, 1, 0]}
    """

    _: KW_ONLY
    drop_first: bool = False
    max_levels: int | None = None

    accepts, suits, wants_labels = KEYS, CATEGORICAL, True

    def learn(self, columns: list[Variable], context: FitContext) -> Iterator[Change]:
        most = None if self.max_levels is None else checks.whole("max_levels", self.max_levels, 1, MOST_INDICATORS)
        remedy = "Use TargetEncode or CountEncode, or keep the commonest levels with max_levels=."
        kept = []
        for column, counts in zip(columns, level_counts([[column] for column in columns], context), strict=True):
            levels = counts.keys[0]
            if most is not None and len(levels) > most:
                levels = levels[np.sort(np.argsort(-counts.statistics[0].to_numpy(), kind="stable")[:most])]
            if len(levels) > MOST_INDICATORS:
                raise FeatsmithError(
                    f"Column {column.name!r} has {len(levels):,} levels, and the limit is {MOST_INDICATORS:,}. {remedy}"
                )
            kept.append(_in_order(levels, column).to_list()[bool(self.drop_first) :])
        checks.refuse_absurd(context, sum(map(len, kept)), remedy, bytes_each=1)
        for column, flagged in zip(columns, kept, strict=True):
            value = column.value
            for level in flagged:
                yield Feature(f"{column.name}_{slug(level)}", is_in(value, [level]), replaces=column)
            if not flagged:
                yield Remove(column)


def _in_order(levels: pl.Series, column: Variable) -> pl.Series:
    """Sorted levels in their natural order: that of an ordered category, or by value if all are numbers."""
    if column.field.levels is not None:
        return levels.cast(pl.Enum(column.field.levels)).sort(nulls_last=True).cast(pl.String)
    if levels.dtype == pl.String and (levels[0] or "x")[0] in "+-.0123456789":
        numbers = levels.cast(pl.Float64, strict=False)
        if numbers.null_count() == levels.null_count():
            return levels[np.argsort(numbers.to_numpy(), kind="stable")]
    return levels


class Ordinal(ReplacingStep):
    """Replace each level by its position, from 0. An unseen level gets −1, and missing stays missing.

    `order` lists the levels, or maps column names to such lists. Without it, an ordered category keeps its order,
    and other levels are sorted: by value if all are numbers, where OrdinalEncoder would put "10" before "2".

    >>> step = fs.Ordinal("size", order=["S", "M", "L"])
    >>> step.fit_transform(pl.DataFrame({"size": ["L", "S", None]}))["size"].to_list()
    [2.0, 0.0, None]
    """

    _: KW_ONLY
    order: Sequence[Any] | Mapping[str, Sequence[Any]] | None = None

    accepts, suits, suffix, wants_labels = KEYS, CATEGORICAL, "code", True

    def learn(self, columns: list[Variable], context: FitContext) -> Iterator[Feature]:
        if isinstance(self.order, Mapping):
            ordered = [context.column(name) for name in self.order]
            columns = columns + [column for column in ordered if column not in columns]
        # An ordered category's levels are known without a look at the rows.
        unknown = [c for c in columns if c.field.levels is None or self._given_order(c) is not None]
        counts = dict(zip((c.id for c in unknown), level_counts([[c] for c in unknown], context), strict=True))
        for column in columns:
            if column.id in counts:
                levels = self._levels(column, counts[column.id].keys[0].drop_nulls())
            else:
                levels = pl.Series(column.field.levels, dtype=pl.String)
            codes = pl.Series(np.append(np.arange(len(levels)), np.nan), nan_to_null=True)
            coded = lookup([column.value], [with_gap(levels)], codes, -1.0)
            yield Feature(column.name, coded, replaces=column)

    def _given_order(self, column: Variable) -> Sequence[Any] | None:
        return self.order.get(column.name) if isinstance(self.order, Mapping) else self.order

    def _levels(self, column: Variable, seen: pl.Series) -> pl.Series:
        given = self._given_order(column)
        if given is None:
            return _in_order(seen, column) if len(seen) else seen
        levels = pl.Series([as_level(level, column) for level in checks.listed(given)], dtype=seen.dtype)
        if levels.has_nulls() or levels.n_unique() < len(levels):
            raise FeatsmithError(f"The order for {column.name!r} must list each level once, and no missing value.")
        if len(unlisted := seen.filter(~seen.is_in(levels.implode()))):
            raise FeatsmithError(f"Column {column.name!r} has the level {unlisted[0]!r}. Add it to the order.")
        return levels


class CountEncode(ReplacingStep):
    """Replace each level by the number of training rows that have it. Missing is a level, and an unseen one gets 0.

    A tuple of columns is one joint key, whose count is added beside them. With `leave_one_out`, a training row does not
    count itself, so that a level seen once looks in training as an unseen one does later.

    >>> step = fs.CountEncode().fit(pl.DataFrame({"city": ["a", "a", "b"]}))
    >>> step.transform(pl.DataFrame({"city": ["a", "z"]}))["city"].to_list()
    [2.0, 0.0]
    """

    _: KW_ONLY
    leave_one_out: bool = False

    accepts, suits, suffix, wants_labels = KEYS, CATEGORICAL, "count", True

    def learn(self, columns: list[Variable], context: FitContext) -> Iterator[Feature]:
        keys = joint_keys(self.columns, columns, context)
        for key, counts in zip(keys, level_counts(keys, context), strict=True):
            count = lookup([column.value for column in key], counts.keys, counts.statistics[0], 0.0)
            yield Feature(
                key[0].name if len(key) == 1 else f"{key_name(key)}_count",
                count,
                replaces=key[0] if len(key) == 1 else None,
                training=call("greatest", count - 1, 0) if self.leave_one_out else None,
            )


class LumpRare(ReplacingStep):
    """Merge the levels that fewer than the share `min_share` of the training rows have into one, named by `other`.

    Unseen levels join them, and missing stays missing.

    >>> fs.LumpRare(min_share=0.3).fit_transform(pl.DataFrame({"c": ["a", "a", "b", "c"]}))["c"].to_list()
    ['a', 'a', 'other', 'other']
    """

    _: KW_ONLY
    min_share: float = 0.01
    other: str = "other"

    accepts, suits, suffix, wants_labels = KEYS, CATEGORICAL, "lumped", True

    def learn(self, columns: list[Variable], context: FitContext) -> Iterator[Feature]:
        share = checks.number("min_share", self.min_share, 0, 1)
        if not (isinstance(self.other, str) and self.other.strip()):
            raise FeatsmithError(f"other must be a word, not {self.other!r}.")
        for column, counts in zip(columns, level_counts([[column] for column in columns], context), strict=True):
            rows: NDArray[np.float64] = counts.statistics[0].to_numpy()
            common = counts.keys[0].filter(pl.Series(rows / rows.sum() >= share))
            common = common if common.has_nulls() else with_gap(common)
            yield Feature(column.name, lookup([column.value], [common], as_labels(common), self.other), replaces=column)


class Cross(Step):
    """Add the combination of two or more columns as a category; a list of tuples adds one for each.

    Missing counts as a level within a combination. A combination that was not seen at fit is missing.

    >>> fs.Cross(["day", "shift"]).fit_transform(pl.DataFrame({"day": ["Mon"], "shift": ["late"]})).row(0, named=True)
    {'day': 'Mon', 'shift': 'late', 'day_x_shift': 'Mon & late'}
    """

    _: KW_ONLY
    name: str | None = None

    accepts, suits = KEYS, CATEGORICAL

    def learn(self, columns: list[Variable], context: FitContext) -> Iterator[Feature]:
        keys = joint_keys(self.columns, columns, context) if has_tuples(self.columns) else [columns]
        for key in keys:
            if len(key) < 2:
                raise FeatsmithError(f"It takes two or more columns, and has {[column.name for column in key]}.")
        for key, counts in zip(keys, level_counts(keys, context), strict=True):
            parts = [as_labels(levels).fill_null("missing") for levels in counts.keys]
            labels = pl.select(pl.concat_str(parts, separator=" & ")).to_series()
            # "a & b" with "c" reads the same as "a" with "b & c".
            while not (first := labels.is_first_distinct()).all():
                labels = labels.zip_with(first, labels + "'")
            name = self.name if self.name and len(keys) == 1 else "_x_".join(column.name for column in key)
            yield Feature(name, lookup([column.value for column in key], counts.keys, labels))


class IsIn(Step):
    """Add a flag that is 1 for the listed `values`, and 0 for all others. Missing gives 0 unless None is listed.

    It is called `name`, or `x_name` where there are several columns.

    >>> step = fs.IsIn("port", values=[22, 3389], name="remote")
    >>> step.fit_transform(pl.DataFrame({"port": [22, 443, None]}))["remote"].to_list()
    [1, 0, 0]
    """

    _: KW_ONLY
    values: Sequence[Any] = ()
    name: str | None = None

    accepts, suits = KEYS, CATEGORICAL

    def learn(self, columns: list[Variable], context: FitContext) -> Iterator[Change]:
        if not (values := checks.listed(self.values)):
            raise FeatsmithError("It needs values, such as values=[22, 3389].")
        for column in columns:
            flag: Formula = is_in(column.value, list(dict.fromkeys(as_level(value, column) for value in values)))
            alone = self.name and len(columns) == 1
            yield Feature(self.name if self.name and alone else f"{column.name}_{self.name or 'listed'}", flag)
            if column.kind in ("address", "text"):
                yield Retire(column)
