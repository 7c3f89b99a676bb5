"""A fitted recipe: plain data that runs on every back end. Each engine is imported when first used."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec

from featsmith.backends.program import Program
from featsmith.backends.record import compile_record
from featsmith.errors import FeatsmithError
from featsmith.fitted import file
from featsmith.table.headers import as_names
from featsmith.table.schema import Field, Invalid
from featsmith.table.values import check_invalid

if TYPE_CHECKING:
    import polars as pl

    from featsmith.backends.polars.transform import FrameTransform
    from featsmith.fitted.fingerprint import TrainingMemory


class FittedRecipe:
    """Turns rows into features. `fs.load` gives one, and so does a fitted Recipe's `fitted_`."""

    def __init__(self, content: file.RecipeFile, memory: TrainingMemory | None = None) -> None:
        self.content = content
        self._memory = memory

    @property
    def program(self) -> Program:
        return self.content.program

    @property
    def inputs(self) -> list[Field]:
        """The source columns that the recipe needs."""
        return [variable.field for variable in self.program.inputs]

    @property
    def feature_names(self) -> list[str]:
        return [output.name for output in self.program.outputs]

    def transform(
        self, X: Any, *, keep: Sequence[str] = (), in_sample: bool = False, invalid: Invalid = "error"
    ) -> Any:
        """The features of `X`, as the same kind of table.

        `keep` names columns to carry through untouched. A recipe that encodes the target gives its own training
        table cross-fitted values; `in_sample=True` treats those rows as new, so that their labels leak. With
        `invalid="missing"`, a value that cannot be read as its column's kind is a gap rather than an error.
        """
        import polars as pl

        from featsmith.table import frames

        if invalid != "error":
            return self._lenient(invalid).transform(X, keep=keep, in_sample=in_sample)
        keep = self.program.to_carry(as_names(keep))
        if isinstance(X, pl.LazyFrame):
            return self._on_frames(X, keep)
        if frames.library_of(X) == "pyspark":
            from featsmith.backends.spark.transform import transform

            return transform(self.program, X, keep)
        needed = [*(variable.name for variable in self.program.inputs), *keep]
        frame = frames.by_name(X, self.content.columns, "the recipe", needed)
        features = self._on_frames(frame, keep)
        if not in_sample and (cross_fitted := self._cross_fitted(frame)) is not None:
            features = features.with_columns(cross_fitted.get_columns())
        return frames.like(features, X)

    def transform_one(self, record: Mapping[str, Any], *, invalid: Invalid = "error") -> dict[str, Any]:
        """The features of one record, which always counts as a new row."""
        return (self if invalid == "error" else self._lenient(invalid))._on_record(record)

    def inverse_transform(self, X: Any) -> Any:
        """Features in their original units, with Scale, Log and Power undone, as the same kind of table.

        Filled gaps stay filled and clipped values stay clipped. Encodings and added features are returned as their
        own step made them.
        """
        return self._inverse.transform(X)

    def to_sql(self, dialect: str, *, table: str, keep: Sequence[str] = ()) -> str:
        """One SELECT that computes the features of `table`, after the untouched columns named in `keep`.

        `dialect` is "duckdb", "postgres", "sqlite" or "spark". `table` may have a schema: "analytics.flights".
        """
        from featsmith.backends.sql.compiler import to_sql

        return to_sql(self.program, dialect, table, self.program.to_carry(as_names(keep)))

    def is_training_table(self, frame: pl.DataFrame | pl.LazyFrame) -> bool:
        """Whether this is the very table from which the recipe learnt an encoding of the target."""
        return self._recognise(frame) is not None

    def explain(self) -> pl.DataFrame:
        """A row for each feature: its formula, its source columns and the step that made it."""
        import polars as pl

        from featsmith.fitted.explain import Explanation, explain

        dtypes = [pl.String(), pl.String(), pl.List(pl.String), pl.String()]
        return pl.DataFrame(explain(self.program), dict(zip(Explanation._fields, dtypes, strict=True)), orient="row")

    def points(self) -> pl.DataFrame:
        """Each scorecard in full, the strongest term first: a row for each knot of a curve and each cell of a table."""
        from featsmith.fitted.points import points_frame

        return points_frame(self.program)

    def save(self, path: str | Path) -> None:
        content = self.content
        if self._memory:
            fingerprint = file.Fingerprint(self._memory.rows, self._memory.digest())
            content = msgspec.structs.replace(content, fingerprint=fingerprint)
        file.write(content, path)

    def _recognise(self, frame: pl.DataFrame | pl.LazyFrame) -> tuple[pl.DataFrame, Any] | None:
        known = self._memory or self.content.fingerprint
        if known is None:
            return None
        from featsmith.table.height import count_rows

        if known.rows != count_rows(frame):
            return None
        from featsmith.fitted.fingerprint import identify
        from featsmith.table.convert import convert_frame

        digested = frame.head(getattr(known, "head", 0) or known.rows)
        converted = convert_frame(digested.lazy().collect(), self.program.inputs)
        if self._memory and not self._memory.may_be(converted):
            return None
        digest, order = identify(converted, converted.columns)
        expected = known.digest if isinstance(known, file.Fingerprint) else known.digest()
        return (converted, order) if digest == expected else None

    def _cross_fitted(self, frame: pl.DataFrame) -> pl.DataFrame | None:
        recognised = self._recognise(frame)
        if recognised is None:
            return None
        if self._memory is None:
            raise FeatsmithError(
                "This is the table that the recipe was fitted on, and its target encodings would hold each row's own "
                "label. For training features, use Recipe.from_file(path).fit_transform(X, y), or `featsmith apply` "
                "on a file that has the target column. Pass in_sample=True to accept the leak."
            )
        return self._memory.features(*recognised)

    def _lenient(self, invalid: Invalid) -> FittedRecipe:
        check_invalid(invalid)
        return self._tolerant

    @cached_property
    def _tolerant(self) -> FittedRecipe:
        return FittedRecipe(msgspec.structs.replace(self.content, program=self.program.tolerant()), self._memory)

    @cached_property
    def _inverse(self) -> FittedRecipe:
        from featsmith.fitted.inverse import invert

        columns, program = tuple(self.feature_names), invert(self.program)
        return FittedRecipe(file.RecipeFile(featsmith_format=file.FORMAT, steps=(), columns=columns, program=program))

    @cached_property
    def _on_frames(self) -> FrameTransform:
        from featsmith.backends.polars.transform import FrameTransform

        return FrameTransform(self.program)

    @cached_property
    def _on_record(self) -> Callable[[Mapping[str, Any]], dict[str, Any]]:
        return compile_record(self.program)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.content, self._memory)

    def __repr__(self) -> str:
        return f"<FittedRecipe: {len(self.program.inputs)} columns in, {len(self.program.outputs)} features out>"


def load(path: str | Path) -> FittedRecipe:
    """Open a saved recipe. No code in the file is run, and neither scikit-learn nor LightGBM is imported."""
    return FittedRecipe(file.read(path))
