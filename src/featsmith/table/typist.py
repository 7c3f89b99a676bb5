"""Giving a file's raw columns their kinds: as found, as declared, or as a recipe learnt them."""

import dataclasses
import warnings
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from typing import Any, Literal, NamedTuple, TypedDict

import polars as pl
from msgspec.structs import replace

from featsmith.errors import FeatsmithError, FeatsmithWarning, suggest, warn
from featsmith.table import dates, guess, shortcuts
from featsmith.table.convert import STRING_DTYPES, convert
from featsmith.table.guess import Ambiguous, Conventions
from featsmith.table.headers import check_named, lacking, respellings
from featsmith.table.infer import Declared, as_clock, declared_time, infer_field, pinned
from featsmith.table.schema import STRINGS, Field, Invalid
from featsmith.table.source import Source
from featsmith.table.spelling import ID_SIZE, LEVEL_MARKS
from featsmith.table.values import InvalidValue, as_text, check_invalid, in_batches, misfit
from featsmith.table.workers import each

Marks = Sequence[str | float]


class ReadOptions(TypedDict, total=False):
    """The options of `read`."""

    kinds: Mapping[str, Declared] | None
    missing: Marks | Mapping[str, Marks] | None
    separator: str | None
    decimal: Literal[".", ","] | None
    day_first: bool | None
    encoding: str | None
    sheet: str | int | None
    like: Any
    invalid: Invalid


class Typed(NamedTuple):
    field: Field
    values: pl.Series


class Typist:
    def __init__(
        self, source: Source, drop: Collection[str], keep: Sequence[str], time: str | None, options: ReadOptions
    ) -> None:
        if unknown := options.keys() - ReadOptions.__annotations__.keys():
            raise TypeError(
                f"There is no option {min(unknown)!r}. {suggest(min(unknown), ReadOptions.__annotations__)}"
            )
        if options.get("decimal") not in (None, ".", ","):
            raise FeatsmithError(f"decimal must be '.' or ',', not {options['decimal']!r}.")
        if options.get("day_first") not in (None, True, False):
            raise FeatsmithError(f"day_first must be True or False, not {options['day_first']!r}.")
        self._invalid = options.get("invalid", "error")
        check_invalid(self._invalid)
        self.source, self._options, self._time = source, options, time
        self._kinds, self._missing = dict(options.get("kinds") or {}), options.get("missing") or ()
        self.replays = options.get("like") is not None
        self._learnt, roles, unused = _learnt(options["like"]) if self.replays else ({}, [], [])
        present = source.names
        self.renames = respellings(list(dict.fromkeys([*self._learnt, *roles, *unused])), present)
        names = [self.renames.get(name, name) for name in present]
        if absent := sorted(self._learnt.keys() - names):
            raise FeatsmithError(f"{source.path}: {lacking(absent, names)}")
        spelt = {wanted: name for name, wanted in respellings(keep, names).items()}
        # From the name that the caller gave to the one in the frame.
        self.kept = {given: spelt.get(given, given) for given in keep}
        marked = self._missing if isinstance(self._missing, Mapping) else ()
        for option, given in {"kinds": self._kinds, "missing": marked, "keep": self.kept.values()}.items():
            check_named(option, given, names, source.path)
        self._dropped, self._needed = set(drop), {*self._learnt, *roles, *self._kinds}

    def textual(self) -> set[str]:
        """The columns, by the file's names, whose text must not be parsed as numbers on the way in."""
        kinds = self._learnt | self._kinds
        labels = {name for name, kind in kinds.items() if getattr(kind, "kind", kind) not in ("number", "flag", "time")}
        wanted = labels | set(self.kept.values())
        comma = self._options.get("decimal") == ","
        return {name for name in self.source.names if comma or self.renames.get(name, name) in wanted}

    def decide(self, columns: list[pl.Series], position: Callable[[int], int]) -> dict[str, Typed]:
        """The columns that get a kind. `position` says where in the file a row of these columns is."""
        if not (self.replays or (columns and len(columns[0]))):
            raise FeatsmithError(f"{self.source.path} has no rows. Export it again.")
        given = self._options.get("decimal"), self._options.get("day_first")
        conventions = Conventions(*given, columns, self.source.point_is_usual, self.source.is_text)

        def needed(series: pl.Series) -> Typed:
            with self._naming_the_line(series, position):
                return self._typed(series, conventions)

        columns = [series for series in columns if series.name not in self._dropped]
        strict = [series for series in columns if not self.replays or series.name in self._needed]
        decided = {typed.field.name: typed for typed in each(needed, strict, max(map(len, strict), default=0))}
        for series in columns:
            if series.name not in decided:
                with suppress(FeatsmithError), warnings.catch_warnings(action="ignore", category=FeatsmithWarning):
                    decided[series.name] = self._typed(series, conventions)
        return {series.name: decided[series.name] for series in columns if series.name in decided}

    def streamed(self, column: pl.Expr, position: pl.Expr, sample: pl.Series, decided: Typed | None) -> pl.Expr:
        """A lazy frame's column, read as its sample was."""
        if decided is None or (self.replays and sample.name not in self._needed):
            return column
        field = decided.field
        if sample.dtype.is_integer() and field.value_type == "number" and not field.missing:
            return column
        # Later rows may have fractions.
        dtype = pl.Float64() if field.value_type == "number" else decided.values.dtype

        def read_batch(batch: Sequence[pl.Series]) -> pl.Series:
            with self._naming_the_line(batch[0], batch[1].item), in_batches():
                return self._values(batch[0], field).cast(dtype)

        return pl.map_batches([column, position], read_batch, dtype, is_elementwise=True)

    @contextmanager
    def _naming_the_line(self, series: pl.Series, position: Callable[[int], int]) -> Iterator[None]:
        try:
            yield
        except Ambiguous as error:
            row = position(series.cast(pl.String).str.strip_chars().index_of(error.value) or 0)
            raise FeatsmithError(
                f"Column {series.name!r} has values such as {error.value!r} ({self.source.place(row)} of "
                f"{self.source.path}), which could be {error.readings}. Pass {error.option}."
            ) from None
        except InvalidValue as error:
            row = position(error.row)
            place = f"{self.source.place(row)} of {self.source.path}"
            place += f" (row {row + 1} of the data)" if self.source.is_text else ""
            units = "If that is a row of units, remove it; otherwise correct the value." if row == 0 else ""
            raise FeatsmithError(misfit(error.field, error.value, place, error.cause or units)) from None

    def _typed(self, series: pl.Series, conventions: Conventions) -> Typed:
        name, declared = series.name, self._kinds.get(series.name)
        if learnt := self._learnt.get(name):
            conventions = dataclasses.replace(conventions, learnt=learnt)
        marks = (*(learnt.missing if learnt else ()), *self._marks(name))
        given = series
        if marks and series.dtype == pl.String:
            given = shortcuts.where(series, ~pl.first().str.strip_chars().is_in(marks))
        if declared is not None:
            field = infer_field(given, declared, conventions)
        else:
            field = self._found(given, conventions) if learnt is None else _replayed(given, learnt, conventions)
        if self._invalid == "missing" and field.value_type != "string":
            field = replace(field, invalid="missing")
        if marks:
            field = replace(field, missing=tuple(dict.fromkeys(field.missing + marks)))
        values = self._values(series, field)
        if field.value_type == "number":
            return Typed(field, _whole_if_written_so(values, series))
        if field.kind in STRINGS and field.levels is None and (declared or learnt or marks):
            return Typed(field, _showing_its_kind(values, field))
        return Typed(field, values)

    def _found(self, series: pl.Series, conventions: Conventions) -> Field:
        # A blank column of a file has no type, though it is held as strings.
        field = infer_field(series, None, conventions) if series.count() else guess.empty(series.name, label=False)
        if field.kind == "category" and (example := guess.with_unit(series)):
            warn(f"Column {series.name!r} is read as labels, since its numbers carry a unit, as in {example!r}.")
        if self.source.is_text and series.dtype.is_float() and not self.source.point_is_usual:
            field = replace(field, decimal=".")
        return as_clock(series, field) if series.name == self._time else field

    def _values(self, series: pl.Series, field: Field) -> pl.Series:
        if series.dtype.is_integer() and field.value_type == "number" and not field.missing:
            return series
        if field.value_type == "string" and field.name in self._learnt:
            # Unseen levels stay, even in an ordered category, so that they can be reported.
            unseen = tuple(mark for mark in LEVEL_MARKS if mark not in (*field.level_marks, *(field.levels or ())))
            field = replace(field, levels=None, missing=field.missing + unseen)
        values = convert(series, field, self._invalid)
        return values.cast(pl.Boolean) if field.value_type == "flag" else values

    def _marks(self, name: str) -> list[str]:
        marks = self._missing.get(name, ()) if isinstance(self._missing, Mapping) else self._missing
        return list(filter(None, map(as_text, [marks] if isinstance(marks, str | int | float) else marks)))


def _learnt(like: Any) -> tuple[dict[str, Field], list[str], list[str]]:
    """A fitted recipe's inputs by name, the names of its target, group and time, and those of its other columns."""
    holder = getattr(like, "recipe_", None) or getattr(like, "recipe", None) or like
    fitted = getattr(holder, "fitted_", holder)
    if not hasattr(fitted, "inputs"):
        raise FeatsmithError(f"like takes a fitted recipe, such as fs.load gives, not {like!r:.60}. Fit it first.")
    content = getattr(fitted, "content", None)
    options = getattr(content, "options", {})
    roles = [getattr(getattr(content, "target", None), "name", None), options.get("group"), options.get("time")]
    inputs = {field.name: field for field in fitted.inputs}
    unused = [name for name in getattr(content, "columns", ()) if name not in inputs]
    return inputs, [name for name in roles if isinstance(name, str)], unused


def _replayed(series: pl.Series, learnt: Field, conventions: Conventions) -> Field:
    """The learnt kind, as this file writes it: the file may come from another program or locale."""
    text = isinstance(series.dtype, STRING_DTYPES)
    if learnt.kind == "time" and (text or series.dtype.is_numeric()):
        found = declared_time(series, conventions)
        # Any number could pass for a year or a Unix time, so only the learnt count is taken for one.
        if found.date_format not in (None, "%Y", *dates.COUNTS.keys() - {"spreadsheet days"}):
            return replace(learnt, date_format=found.date_format, decimal=found.decimal)
        return replace(learnt, decimal=found.decimal)
    if text and learnt.value_type in ("number", "flag"):
        return replace(learnt, decimal=guess.decimal_mark(series, conventions) or learnt.decimal)
    return learnt


def _whole_if_written_so(numbers: pl.Series, raw: pl.Series) -> pl.Series:
    """Whole numbers as Int64, so that classes and counts look as the file has them."""
    if raw.dtype.is_float() or numbers.dtype.is_integer() or not numbers.count():
        return numbers
    head = zip(numbers.head(20), raw.head(20), strict=True)
    if any(
        number is not None and (number % 1 or str(text).endswith((".0", ",0", ".00", ",00"))) for number, text in head
    ):
        return numbers
    return numbers.cast(pl.Int64) if ((numbers == numbers.floor()) & (numbers.abs() < ID_SIZE)).all() else numbers


def _showing_its_kind(values: pl.Series, field: Field) -> pl.Series:
    """In a dtype that says their kind, if the strings alone would be given another."""
    with suppress(Ambiguous):
        if infer_field(values, None, Conventions()).kind == field.kind:
            return values
    return values.cast(pl.String).cast(pinned(field.kind))
