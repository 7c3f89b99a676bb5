"""What training saw in each input column, and what later data has that is new. Polars is imported on first use."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from datetime import timedelta
from typing import TYPE_CHECKING, Any, Literal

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

    def add(self, batch: pl.DataFrame) -> None:
        """Its columns go by name."""
        from featsmith.table.convert import convert_frame

        for watch, series in zip(self._watches, convert_frame(batch, self._inputs).get_columns(), strict=True):
            watch.add(series)

    def findings(self) -> list[Novelty]:
        return [novelty for watch in self._watches for novelty in watch.findings()]


class _Watch:
    def __init__(self, field: Field, seen: Seen) -> None:
        self._field, self._seen = field, seen
        self._rows = self._gaps = self._strange = 0
        self._examples: dict[Any, None] = {}

    def add(self, series: pl.Series) -> None:
        seen = self._seen
        self._rows += len(series)
        self._gaps += series.null_count()
        if seen.levels is not None:
            text = series.cast(str)
            strange = text.filter(~text.is_in(seen.levels))
        elif seen.low is not None and seen.high is not None:
            numbers = _numbers(series)
            reach = 0 if self._field.kind == "flag" else seen.high - seen.low
            strange = numbers.filter(~numbers.is_between(seen.low - reach, seen.high + reach))
        else:
            return
        self._strange += len(strange)
        if len(self._examples) < _EXAMPLES:
            self._examples |= dict.fromkeys(strange.unique(maintain_order=True).head(_EXAMPLES))

    def findings(self) -> Iterator[Novelty]:
        seen, examples = self._seen, ", ".join(map(self._shown, list(self._examples)[:_EXAMPLES]))
        if self._strange and seen.levels is not None:
            yield Novelty(seen.name, "unseen levels", self._strange, f"a level unseen in training, such as {examples}")
        elif self._strange:
            span = f"{self._shown(seen.low)} to {self._shown(seen.high)}"
            detail = f"a value far outside the training range of {span}, such as {examples}"
            yield Novelty(seen.name, "far values", self._strange, detail)
        if self._gaps and not seen.missing_share:
            yield Novelty(seen.name, "new gaps", self._gaps, "no value, though every training row had one")
        elif self._gaps >= 20 and self._gaps / self._rows > seen.missing_share + 0.25:
            shares = f"{self._gaps / self._rows:.0%}, against {seen.missing_share:.0%} in training"
            yield Novelty(seen.name, "new gaps", self._gaps, f"no value: {shares}")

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
