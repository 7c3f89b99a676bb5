"""Steps that add or drop training rows. They exist only while fitting, and have no `transform`."""

from typing import Any, Self

import polars as pl

from featsmith.learn.context import POSITION, FitContext
from featsmith.learn.step import BaseStep
from featsmith.learn.target import decode_target
from featsmith.learn.training import TARGET, in_memory, training_table
from featsmith.learn.transformer import mention_unlabelled, training_features
from featsmith.table import frames
from featsmith.table.schema import Variable

LEFT_OUT = "They are left out."


class RowStep(BaseStep):
    changes_rows = outputs_only = True

    def resample(self, rows: pl.DataFrame, columns: list[Variable], context: FitContext) -> pl.DataFrame:
        """The rows to go on with. `rows` has each current column under its id, and hidden ones that must stay."""
        raise NotImplementedError

    def fit_in(self, context: FitContext) -> None:
        columns = self.choose_columns(context)
        context.replace_rows(self.resample(context.all_rows(), columns, context))

    def fit(self, X: Any, y: Any = None) -> Self:
        self.fit_resample(X, y)
        return self

    def fit_resample(self, X: Any, y: Any = None) -> tuple[Any, Any]:
        """The training rows and their labels, as the kinds of table that were given."""
        context = FitContext(training_table(X, y, wants_classes=self.supervised))
        context.run(self)
        mention_unlabelled(context, LEFT_OUT)
        return prepared(context, X, y)


def prepared(context: FitContext, X: Any, y: Any) -> tuple[Any, Any]:
    """The features and labels of the training rows that have a label, in the caller's kinds of table.

    A pandas index follows its rows, unless some were made up.
    """
    if context.table.target is not None and in_memory(context.rows, [])[TARGET.id].has_nulls():
        context = context.fork()
        context.replace_rows(context.all_rows().drop_nulls(TARGET.id))
    hidden = in_memory(context.rows, [])
    features = training_features(context)
    assert isinstance(features, pl.DataFrame)
    table = frames.like(features, X)
    if frames.library_of(table) == "pandas" and context.resampled:
        if context.synthesised_by:
            table.index = range(len(table))
        else:
            table.index = X.index[hidden[POSITION.id].to_numpy()]
    if context.table.target is None:
        return table, None
    labels = decode_target(hidden[TARGET.id], context.target)
    library = frames.library_of(X if isinstance(y, str) else y)
    if library == "pandas":
        series = labels.to_pandas()
        return table, series.set_axis(table.index) if frames.library_of(table) == "pandas" else series
    return table, labels if library == "polars" else labels.to_arrow() if library == "pyarrow" else labels.to_numpy()
