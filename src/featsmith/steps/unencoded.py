"""Steps that learn from other rows' values, and so must not read a column that encodes the target."""

from collections.abc import Iterable

from featsmith.backends.program import computed_from
from featsmith.errors import FeatsmithError
from featsmith.learn.context import FitContext
from featsmith.table.schema import Variable


def unencoded(columns: list[Variable], named: Iterable[str], context: FitContext) -> list[Variable]:
    """Without the cross-fitted columns and those computed from them. To have `named` one is an error.

    Other rows' values in such a column hold this row's label, which would come back to it through them.
    """
    _, encoded = computed_from(context.assignments, context.training)
    for name in named:
        if context.column(name).id in encoded:
            raise FeatsmithError(
                f"Column {name!r} encodes the target, so learning from other rows of it would leak each row's own "
                "label. Leave it out, or put this step before the one that encodes it."
            )
    return [column for column in columns if column.id not in encoded]
