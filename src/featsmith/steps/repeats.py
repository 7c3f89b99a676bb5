"""Keeping the copies of a row from informing each other."""

from collections.abc import Iterable

import numpy as np

from featsmith.backends.statistics import Grouping
from featsmith.errors import FeatsmithError
from featsmith.formula.functions import coalesce, lookup, weighted_sum
from featsmith.formula.nodes import Formula, call
from featsmith.learn.changes import Change
from featsmith.learn.context import FitContext
from featsmith.learn.folds import PARTS
from featsmith.learn.step import Step
from featsmith.table.schema import Variable


class GroupRepeats(Step):
    """Put training rows that are equal in `columns` into one fold. It makes no column.

    Where rows are recorded twice, a copy's label would otherwise reach the row through a target encoding, and the
    model would trust that encoding more than new rows bear out. It goes before any step that reads the target, and
    has no effect when the recipe has a `group`.

    >>> table = pl.DataFrame({"id": list("aabbccddeeffgghh"), "x": np.repeat(np.arange(8.0), 2)})
    >>> recipe = fs.Recipe([fs.GroupRepeats(), fs.TargetEncode("id", smoothing=0)])
    >>> labels = np.repeat(np.arange(8.0) ** 3 + 0.5, 2)
    >>> bool((recipe.fit_transform(table, labels)["id"].to_numpy() == labels).any())
    False
    """

    def learn(self, columns: list[Variable], context: FitContext) -> Iterable[Change]:
        for column in columns:
            if column not in context.table.inputs:
                raise FeatsmithError(f"Column {column.name!r} was made by an earlier step. Put this step first.")
        if not columns:
            return ()
        strings = [column.value for column in columns if column.field.value_type == "string"]
        numbers: list[Formula] = [c.value for c in columns if c.kind in ("number", "flag")]
        numbers += [call("epoch_seconds", column.value) for column in columns if column.kind == "time"]
        random = np.random.default_rng(context.seed)
        for value, groups in zip(
            strings, context.rows.grouped([Grouping([s], [("rows", s)]) for s in strings]), strict=True
        ):
            numbers.append(lookup([value], groups.keys, random.random(len(groups.keys[0])), 0.0))
        # The low digits of a random blend of the values are as good as a hash, and every engine can compute them.
        (spreads,) = context.rows.summarise(numbers, "std")
        weights = random.uniform(1e3, 1e4, len(numbers)) / np.where(spreads > 0, spreads, 1.0)
        blend = weighted_sum([coalesce(number, -0.5) for number in numbers], weights)
        context.deal_by(coalesce(call("floor", blend) % PARTS, 0))
        return ()
