"""Which rows train a model and which judge it. Rows without a target are on neither side."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from featsmith.backends.statistics import Floats
from featsmith.errors import FeatsmithError
from featsmith.learn.training import TARGET, TrainingTable

Positions = NDArray[np.intp]

# With no more units than this, their sizes are balanced one by one.
_FEW_UNITS = 500
_TIME_BLOCKS = 50


class Split(NamedTuple):
    """Sorted row positions, for `TrainingTable.take`."""

    train: Positions
    test: Positions


@dataclass(frozen=True)
class Splits:
    """Splits to iterate over. `how` continues the words "the rows were split"."""

    splits: tuple[Split, ...]
    how: str

    def __iter__(self) -> Iterator[Split]:
        return iter(self.splits)

    def __len__(self) -> int:
        return len(self.splits)


def target_of(table: TrainingTable) -> Floats:
    """The encoded target, with NaN where it is missing."""
    return table.frame[TARGET.id].to_numpy()


def cross_validation(table: TrainingTable, cv: Any = 5, *, seed: int = 0, repeats: int = 1) -> Splits:
    """`cv` folds that respect the table's group, time, classes and repeated rows.

    With a time, each fold is tested on the block that follows its training rows, and `repeats` has no effect.
    `cv` may instead be a scikit-learn splitter, or a list of (train, test) positions.
    """
    if not isinstance(cv, int | np.integer):
        return _given(table, cv)
    if cv < 2:
        raise FeatsmithError(f"cv must be at least 2 folds, not {cv}.")
    if table.time is not None:
        return _in_time(table, np.linspace(0, 1, cv + 2)[1:], seed)
    rows, units, strata, how = _dealable(table)
    folds = min(int(cv), int(units.max()) + 1)
    dealt = [deal(units, strata, folds, seed + repeat) for repeat in range(repeats)]
    splits = [Split(rows[parts != fold], rows[parts == fold]) for parts in dealt for fold in range(folds)]
    return Splits(_without_copies(table, splits), how)


def holdout(table: TrainingTable, *, parts: int = 4, seed: int = 0) -> Splits:
    """One split that tests on one of so many `parts` of the rows: with a time, the latest."""
    if table.time is not None:
        return _in_time(table, np.array([1 - 1 / parts, 1]), seed)
    rows, units, strata, how = _dealable(table)
    tested = deal(units, strata, parts, seed) == 0
    if strata is not None:
        learnable = tested & ~np.isin(units, units[~np.isin(strata, strata[~tested])])
        tested = learnable if learnable.any() else tested
    return Splits(_without_copies(table, [Split(rows[~tested], rows[tested])]), how)


def _without_copies(table: TrainingTable, splits: list[Split]) -> tuple[Split, ...]:
    """Copies in different groups can end up on both sides, and then go untested."""
    if table.group is None or (copies := repeated_rows(table)) is None:
        return tuple(splits)
    fresh = [test[~np.isin(copies[test], copies[train])] for train, test in splits]
    return tuple(Split(train, new if len(new) else test) for (train, test), new in zip(splits, fresh, strict=True))


def deal(units: Positions, strata: Floats | None, parts: int, seed: int) -> Positions:
    """Each row's part. The rows of a unit (0, 1, ...) stay together, and each stratum is spread evenly."""
    sizes = np.bincount(units)
    stratum = np.zeros(len(sizes))
    if strata is not None:
        stratum[units] = strata
    random = np.random.default_rng(seed)
    dealt = np.empty(len(sizes), np.intp)
    if len(sizes) > _FEW_UNITS or sizes.max() == 1:
        order = random.permutation(len(sizes))
        dealt[order[np.argsort(stratum[order], kind="stable")]] = np.arange(len(sizes)) % parts
        return dealt[units]
    # Roughly the largest first, each to the part that is lightest so far. Strata count only if units are pure.
    if strata is not None and (stratum[units] != strata).any():
        stratum[:] = 0
    loads = np.zeros(parts)
    for value in np.unique(stratum):
        members, own = np.flatnonzero(stratum == value), np.zeros(parts)
        for unit in members[np.argsort(-sizes[members] * random.uniform(0.5, 1.5, len(members)))]:
            dealt[unit] = part = np.lexsort((loads, own))[0]
            own[part] += sizes[unit]
            loads[part] += sizes[unit]
    return np.asarray(random.permutation(min(parts, len(sizes)))[dealt][units])


def related_rows(table: TrainingTable, time_blocks: int = _TIME_BLOCKS) -> Positions | None:
    """Numbers that are equal for rows which are not independent: of one group, one stretch of time, or repeats."""
    if table.group is not None and table.time is None:
        return ranks(table.frame[table.group.id])
    if table.time is not None:
        moments = ranks(table.frame[table.time.id])
        rows_before = np.concatenate([[0], np.cumsum(np.bincount(moments))])
        return np.unique(rows_before[moments] * time_blocks // len(moments), return_inverse=True)[1]
    return repeated_rows(table)


def repeated_rows(table: TrainingTable) -> Positions | None:
    """Numbers that are equal for rows which are copies, ids aside; None if there are no copies.

    Where a table has few distinct rows, they are bound to recur, in new data too, and do not count as copies.
    """
    frame = table.frame
    # The same reading at another time is another row.
    clock = None if table.time is None else table.time.id
    compared = [frame[v.id] for v in table.inputs if v.id == clock or not _is_id(frame[v.id], v.kind)]
    if not compared:
        return None
    # Numbered by first row, so that the result does not depend on the hash function.
    hashed = pl.DataFrame({"hash": pl.DataFrame(compared).hash_rows()}).with_row_index()
    distinct = hashed["hash"].n_unique()
    if distinct == frame.height:
        return None
    units = ranks(hashed.select(pl.col("index").min().over("hash")).to_series())
    if 2 * distinct > frame.height:
        return units
    if distinct < 50 or table.target is None or len(compared) < 2:
        return None
    # Mostly repeats, then: copies, if independent columns would seldom coincide and their targets agree as well.
    chance = np.prod([float(((column.unique_counts() / frame.height) ** 2).sum()) for column in compared])
    agree = pl.DataFrame([hashed["hash"], frame[TARGET.id]]).n_unique() <= 1.02 * distinct
    return units if agree and chance * distinct < 0.1 else None


def _is_id(column: pl.Series, kind: str) -> bool:
    head = column.head(1_000)
    if kind not in ("number", "category") or head.n_unique() < len(head):
        return False
    return (kind == "category" or (head == head.round()).all()) and column.n_unique() == len(column)


def ranks(column: pl.Series) -> Positions:
    """0, 1, ... in sorted order, with the missing value last."""
    if column.dtype.is_numeric() or column.dtype.is_temporal():
        return np.unique(column.to_physical().to_numpy(), return_inverse=True)[1]
    levels = column.drop_nulls().unique().cast(pl.String).sort()
    return column.cast(pl.String).cast(pl.Enum(levels)).to_physical().cast(pl.Int64).fill_null(len(levels)).to_numpy()


def _labelled(table: TrainingTable) -> Positions:
    return np.flatnonzero(~np.isnan(target_of(table)))


def _dealable(table: TrainingTable) -> tuple[Positions, Positions, Floats | None, str]:
    rows, related = _labelled(table), related_rows(table)
    units = np.arange(len(rows)) if related is None else np.unique(related[rows], return_inverse=True)[1]
    if len(rows) < 2 or units.max() == 0:
        what = "group" if table.group is not None else "distinct row with a target"
        raise FeatsmithError(f"The table has only one {what}, so none can be held out to test on.")
    strata = target_of(table)[rows] if table.target and table.target.classes else None
    if table.group is not None:
        return rows, units, strata, "by group, so that no group is on both sides"
    how = "at random" if strata is None else "at random within each class"
    return rows, units, strata, how if related is None else f"{how}, with repeated rows kept on one side"


def _in_time(table: TrainingTable, shares: Floats, seed: int) -> Splits:
    """Test on the rows between each share of the way through time and the next. A row without a time has no side."""
    assert table.time is not None
    rows = _labelled(table)
    rows = rows[table.frame[table.time.id].is_not_null().to_numpy()[rows]]
    name = next(variable.name for variable in table.inputs if variable.id == table.time.id)
    moments = ranks(table.frame[table.time.id])[rows]
    ordered = np.sort(moments)
    if len(rows) < 2 or ordered[0] == ordered[-1]:
        raise FeatsmithError(f"time={name!r} has no two different values, so there are no later rows to test on.")
    second = ordered[np.searchsorted(ordered, ordered[0], side="right")]
    starts = np.unique(np.maximum(ordered[(shares[:-1] * len(rows)).astype(np.intp)], second))
    groups = None if table.group is None else ranks(table.frame[table.group.id])[rows]
    splits = []
    for fold, (start, end) in enumerate(zip(starts, [*starts[1:], np.inf], strict=True)):
        train, test = moments < start, (moments >= start) & (moments < end)
        if groups is not None:
            train, test = _apart(groups, train, test, seed + fold)
        if train.any() and test.any():
            splits.append(Split(rows[train], rows[test]))
    if not splits:
        raise FeatsmithError("There are too few groups to test on later rows of other groups. Give only group or time.")
    how = f"by {name!r}, testing on later rows"
    return Splits(tuple(splits), how if groups is None else f"{how} of other groups")


def _apart(groups: Positions, train: NDArray[np.bool_], test: NDArray[np.bool_], seed: int) -> tuple[Any, Any]:
    """Test on the groups that are new; where most are not, also on a third of the others, which leave training."""
    new = test & ~np.isin(groups, groups[train])
    if 2 * new.sum() >= test.sum():
        return train, new
    old = np.unique(groups[test & ~new])
    moved = np.isin(groups, np.random.default_rng(seed).permutation(old)[: (len(old) + 2) // 3])
    return train & ~moved, new | (test & moved)


def _given(table: TrainingTable, cv: Any) -> Splits:
    y = target_of(table)
    rows, how = np.arange(len(y)), "as given"
    if hasattr(cv, "split") and not isinstance(cv, str):
        rows, how = _labelled(table), f"by {type(cv).__name__}"
        if table.time is not None:
            rows = rows[np.argsort(ranks(table.frame[table.time.id])[rows], kind="stable")]
        groups = None if table.group is None else ranks(table.frame[table.group.id])[rows]
        try:
            cv = list(cv.split(np.zeros((len(rows), 1)), y[rows], groups))
        except ValueError as error:
            raise FeatsmithError(f"{type(cv).__name__} cannot split these rows: {error}") from None
    expected = "cv must be a number of folds, a scikit-learn splitter or a list of (train, test) row positions"
    if isinstance(cv, str) or not isinstance(cv, Iterable):
        raise FeatsmithError(f"{expected}, not {cv!r}.")
    try:
        sides = [(rows[np.asarray(train)], rows[np.asarray(test)]) for train, test in cv]
    except (TypeError, ValueError, IndexError) as error:
        raise FeatsmithError(f"{expected} ({error}).") from None
    splits = tuple(Split(*(np.sort(side[~np.isnan(y[side])]) for side in pair)) for pair in sides)
    if not splits or not all(len(train) and len(test) for train, test in splits):
        raise FeatsmithError("Every split of cv needs rows with a target on both of its sides.")
    for number, (train, test) in enumerate(splits, 1):
        if len(shared := np.intersect1d(train, test)):
            raise FeatsmithError(f"Split {number} of cv has row {shared[0]} on both sides. Keep them apart.")
    return Splits(splits, how)
