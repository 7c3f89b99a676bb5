"""What training saw in each input column, and what later data has that is new. Polars is imported on first use."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from datetime import timedelta
from itertools import chain
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

import msgspec
from msgspec.structs import replace

from featsmith.table.dates import EPOCH
from featsmith.table.schema import CATEGORICAL, Field, Variable

if TYPE_CHECKING:
    import polars as pl

# A column with more levels is more like an id, of which new ones are no news; listing them would also bloat the file.
MOST_LEVELS = 2_000
_EXAMPLES = 3


class Seen(msgspec.Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """One input column in training. The range of a time is in seconds since 1970."""

    name: str
    missing_share: float = 0.0
    low: float | None = None
    high: float | None = None
    levels: tuple[str, ...] | None = None


class Novelty(msgspec.Struct, frozen=True):
    """`count` rows of a column are new in one way. Its `str` is a sentence."""

    column: str
    what: Literal["unseen levels", "new gaps", "far values"]
    count: int
    detail: str

    def __str__(self) -> str:
        return f"{self.column}: {self.count:,} {'row has' if self.count == 1 else 'rows have'} {self.detail}."


def summarise(converted: pl.DataFrame | pl.LazyFrame, inputs: Sequence[Variable]) -> tuple[Seen, ...]:
    """What the training rows hold. `converted` is labelled by id, as `convert_frame` gives it."""
    rows = 0
    gaps = dict.fromkeys((variable.id for variable in inputs), 0)
    extremes: dict[str, list[float]] = {id: [] for id in gaps}
    levels = {variable.id: set[str]() for variable in inputs if variable.kind in CATEGORICAL}
    for batch in _batches(converted, inputs):
        for variable, series in zip(inputs, batch, strict=True):
            gaps[variable.id] += series.null_count()
            if variable.id in levels:
                levels[variable.id].update(series.drop_nulls().unique().head(MOST_LEVELS + 1))
                if len(levels[variable.id]) > MOST_LEVELS:
                    del levels[variable.id]
            elif variable.field.value_type != "string" and series.count():
                numbers: Any = _numbers(series)
                known = [*extremes[variable.id], float(numbers.min()), float(numbers.max())]
                extremes[variable.id] = [min(known), max(known)]
        rows += len(batch[0]) if batch else 0
    return tuple(
        Seen(
            v.name,
            gaps[v.id] / max(rows, 1),
            min(extremes[v.id], default=None),
            max(extremes[v.id], default=None),
            tuple(sorted(levels[v.id])) if v.id in levels else None,
        )
        for v in inputs
    )


class Lookout:
    """Finds what is new in the batches of a table: unseen levels, new gaps, and values far outside the range.

    Far means further from the training range than that is wide. Gaps are new in a column that had none, or where
    their share has grown by a quarter of the rows.
    """

    def __init__(self, fields: Iterable[Field], seen: Iterable[Seen]) -> None:
        known = {column.name: column for column in seen}
        # Without its levels, an ordered category keeps the unseen ones.
        self._inputs = [Variable(f"x{i}", replace(f, levels=None)) for i, f in enumerate(fields) if f.name in known]
        self._watches = [_Watch(variable.field, known[variable.name]) for variable in self._inputs]
        self._sightings: dict[int, list[_Sighting]] = {}

    def add(self, batch: pl.DataFrame, first_row: int = 0) -> None:
        """Its columns go by name. Batches may come in any order, and from several threads."""
        from featsmith.table.convert import convert_frame

        columns = convert_frame(batch, self._inputs).get_columns()
        self._sightings[first_row] = [watch.look(series) for watch, series in zip(self._watches, columns, strict=True)]

    def findings(self) -> list[Novelty]:
        by_column = zip(*(self._sightings[row] for row in sorted(self._sightings)), strict=True)
        return [
            novelty for watch, own in zip(self._watches, by_column, strict=False) for novelty in watch.findings(own)
        ]


class _Sighting(NamedTuple):
    """One column of one batch."""

    rows: int
    gaps: int
    strange: int
    examples: list[Any]


class _Watch:
    def __init__(self, field: Field, seen: Seen) -> None:
        self._field, self._seen = field, seen

    def look(self, series: pl.Series) -> _Sighting:
        seen, strange = self._seen, series.clear()
        if seen.levels is not None:
            text = series.cast(str)
            strange = text.filter(~text.is_in(seen.levels))
        elif seen.low is not None and seen.high is not None:
            numbers = _numbers(series)
            reach = 0 if self._field.kind == "flag" else seen.high - seen.low
            strange = numbers.filter(~numbers.is_between(seen.low - reach, seen.high + reach))
        examples = strange.unique(maintain_order=True).head(_EXAMPLES).to_list() if len(strange) else []
        return _Sighting(len(series), series.null_count(), len(strange), examples)

    def findings(self, sightings: Sequence[_Sighting]) -> Iterator[Novelty]:
        *counts, found = zip(*sightings, strict=True)
        rows, gaps, strange = map(sum, counts)
        seen, examples = self._seen, ", ".join(map(self._shown, list(dict.fromkeys(chain(*found)))[:_EXAMPLES]))
        if strange and seen.levels is not None:
            yield Novelty(seen.name, "unseen levels", strange, f"a level unseen in training, such as {examples}")
        elif strange:
            span = f"{self._shown(seen.low)} to {self._shown(seen.high)}"
            detail = f"a value far outside the training range of {span}, such as {examples}"
            yield Novelty(seen.name, "far values", strange, detail)
        if gaps and not seen.missing_share:
            yield Novelty(seen.name, "new gaps", gaps, "no value, though every training row had one")
        elif gaps >= 20 and gaps / rows > seen.missing_share + 0.25:
            shares = f"{gaps / rows:.0%}, against {seen.missing_share:.0%} in training"
            yield Novelty(seen.name, "new gaps", gaps, f"no value: {shares}")

    def _shown(self, value: Any) -> str:
        if self._field.kind == "time":
            return (EPOCH + timedelta(seconds=value)).date().isoformat()
        return f"{value!r:.40}" if isinstance(value, str) else f"{value:,.6g}"


def _batches(converted: pl.DataFrame | pl.LazyFrame, inputs: Sequence[Variable]) -> Iterator[list[pl.Series]]:
    import polars as pl

    ids = [variable.id for variable in inputs]
    frames = [converted[ids]] if isinstance(converted, pl.DataFrame) else converted.select(ids).collect_batches()
    return (frame.get_columns() for frame in frames)


def _numbers(series: pl.Series) -> pl.Series:
    return series.to_physical() / 1e6 if series.dtype.is_temporal() else series
