"""The first, plain encodings of a table: every column becomes numbers, in one of a few ways."""

from collections.abc import Iterator

import polars as pl

from featsmith.learn.splits import repeated_rows
from featsmith.learn.step import Step
from featsmith.learn.training import TrainingTable
from featsmith.search.draft import Draft
from featsmith.search.ideas import Idea, Proposal
from featsmith.steps.categories import CountEncode, OneHot, Ordinal
from featsmith.steps.network import IpParts
from featsmith.steps.repeats import GroupRepeats
from featsmith.steps.target_encoding import TargetEncode, WoeEncode
from featsmith.steps.text import TextStats
from featsmith.steps.time import DateParts
from featsmith.table.schema import Variable

_FEW_LEVELS = 12
# A part, and the days that the training rows must span for it to come round again.
_DATE_PARTS = {"elapsed_days": 0, "hour": 1, "weekday": 7, "day": 60, "month": 400, "day_of_year": 400}


def unpacking(table: TrainingTable) -> Iterator[Idea]:
    """Numbers and categories from the columns that no model could take."""
    if table.group is None and (copies := repeated_rows(table)) is not None and copies.max() < 0.98 * len(copies):
        yield Idea(GroupRepeats(), "the copies of a row, kept in one fold")
    for column in table.inputs:
        name, values = column.name, table.frame[column.id]
        if column.kind == "address":
            yield Idea(IpParts(name), f"the parts of the address {name}", builds_on=True)
        elif column.kind == "text":
            yield Idea(TextStats(name), f"the length and make-up of {name}", builds_on=True)
        elif column.kind == "time" and values.drop_nulls().n_unique() > 1:
            days = _span(values)
            for part, cycle in _DATE_PARTS.items():
                comes_round = days >= (cycle if table.time is not None else cycle / 10)
                if comes_round and (part != "hour" or values.dt.hour().drop_nulls().n_unique() > 1):
                    description = f"the {part.replace('_', ' ')} of {name}"
                    yield Idea(DateParts(name, parts=[part]), description, builds_on=True)


def _span(times: pl.Series) -> float:
    seconds = times.dt.epoch("s").drop_nulls().to_numpy()
    return float(seconds.max() - seconds.min()) / 86_400


def starts(unpacked: Draft, linear: bool, room: int) -> list[Proposal]:
    """Rival encodings of the categories, the plainest first. None is to make more than `room` columns."""
    # A category that one fold's rows do not give rise to, such as an IPv6 subnet, cannot be encoded there.
    columns = [
        column
        for column in unpacked.whole.context.columns.values()
        if column.kind in ("category", "ordered", "address")
        and all(column.name in fold.context.columns for fold in unpacked.folds)
    ]
    frame = unpacked.whole.training(columns) if columns else pl.DataFrame()
    levels = {column: frame[column.id].n_unique() for column in columns}
    # A constant, or a column of ids, has nothing to encode. It serves only where there is nothing else.
    useful = {column: size for column, size in levels.items() if size == 2 or 2 < size < 0.9 * frame.height}
    levels = useful if useful or unpacked.width else levels
    classes = len(unpacked.whole.context.target.classes)
    per_mean = classes if classes > 2 else 1
    averaged = per_mean * len(levels) <= room // 2

    def codes(column: Variable) -> Idea:
        return _idea(Ordinal(column.name, keep=True), f"sorted codes for {column.name}", column)

    def indicators(column: Variable, most: int) -> Idea:
        step = OneHot(column.name, keep=True, drop_first=levels[column] == 2)
        step.max_levels = most if levels[column] > most else None
        return _idea(step, f"indicators for the levels of {column.name}", column)

    def means(column: Variable) -> list[Idea]:
        step = (WoeEncode if linear and classes == 2 else TargetEncode)(column.name, keep=True)
        return [_idea(step, f"the mean target by {column.name}", column)] if averaged else []

    def count(column: Variable) -> Idea:
        return _idea(
            CountEncode(column.name, keep=True, leave_one_out=True), f"how common each {column.name} is", column
        )

    if linear:
        budget = room - sum(per_mean + 1 for n in levels.values() if n > _FEW_LEVELS) * averaged
        most = max([n for n in range(1, 61) if sum(min(n, size) for size in levels.values()) <= budget], default=1)
        wide = [indicators(c, most) for c in levels] + [i for c in levels if levels[c] > most for i in means(c)]
        narrow = [i for c, n in levels.items() for i in ([indicators(c, most)] if n <= _FEW_LEVELS else means(c))]
        rivals = {"indicators for categories": wide}
        if averaged and max(levels.values(), default=0) > _FEW_LEVELS:
            rivals["indicators for small categories, and the mean target by large ones"] = narrow
    else:
        large = [column for column, size in levels.items() if size > _FEW_LEVELS]
        rivals = {"sorted codes for categories": [codes(column) for column in levels]}
        several = [column for column, size in levels.items() if size > 3 and column.kind != "ordered"]
        if several and averaged:
            plain = [codes(column) for column in levels if column not in several or column in large]
            rich = plain + [idea for column in several for idea in means(column)] + [count(c) for c in large]
            rivals["the mean target by category, and counts of large ones"] = rich
        if several and sum(min(levels[column], _FEW_LEVELS) for column in several) <= min(room // 2, 120):
            spread = [indicators(c, _FEW_LEVELS) if c in several and c not in large else codes(c) for c in levels]
            spread += [idea for column in large for idea in (*means(column), count(column))]
            if len(large) < len(several):
                rivals["indicators for small categories, and the mean target by large ones"] = spread
    return [Proposal(description, tuple(ideas), bar=0.3) for description, ideas in rivals.items()]


def _idea(step: Step, description: str, column: Variable) -> Idea:
    return Idea(step, description, encodes=column.name)
