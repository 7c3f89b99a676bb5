"""The folds that keep a row's own label out of its features. They never depend on the labels."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from featsmith.backends.program import Assignment
from featsmith.backends.statistics import Grouping, Rows
from featsmith.formula.functions import bucket, coalesce, lookup, where
from featsmith.formula.nodes import Column, Formula, call
from featsmith.learn.training import TrainingTable

FOLD = Column("fold")
PARTS = 5
TIME_BLOCKS = 10


@dataclass(frozen=True)
class Folds:
    """`FOLD` holds each row's fold. A row of fold f may learn from the labels of fold g only if sees[f, g]."""

    sees: NDArray[np.bool_]

    @property
    def count(self) -> int:
        return len(self.sees)


def assign_folds(rows: Rows, table: TrainingTable, seed: int, dealt_by: Formula | None = None) -> tuple[Rows, Folds]:
    """Deal rows, or whole groups, into parts; with `time`, also cut them into blocks that see only earlier ones.

    Nothing is earlier than the first block, so its parts see each other. Where there are no groups, `dealt_by` gives
    each row's part in place of chance.
    """
    group, time = table.group, table.time
    part: Formula = Column("part") if dealt_by is None else dealt_by
    if group is None and dealt_by is None:
        rows = rows.with_random_fold("part", PARTS, seed)
    elif group is not None:
        (groups,) = rows.grouped([Grouping([group], [("rows", group)])])
        shuffled = np.random.default_rng(seed).permutation(len(groups.keys[0]))
        parts = np.empty(len(shuffled))
        # Largest first, so that the parts come out about even.
        parts[shuffled[np.argsort(-groups.statistics[0].to_numpy()[shuffled], kind="stable")]] = (
            np.arange(len(shuffled)) % PARTS
        )
        part = lookup([group], groups.keys, parts, 0.0)
    if time is None:
        return rows.assign([Assignment(FOLD.id, part)]), Folds(~np.eye(PARTS, dtype=bool))

    moment = time if rows.types[time.id] in ("number", "flag") else call("epoch_seconds", time)
    shares = np.linspace(0, 1, (TIME_BLOCKS if group is None else PARTS) + 1)[:-1]
    quantiles = rows.quantiles([moment], shares.tolist())[:, 0]
    edges = np.unique(quantiles[~np.isnan(quantiles)])[1:]
    # A row without a time counts as the latest, so that it informs no other.
    block = coalesce(bucket(moment, edges, np.arange(len(edges) + 1.0)), len(edges))
    cells = [(b, p) for b in range(len(edges) + 1) for p in range(PARTS if group is not None or b == 0 else 1)]
    fold = where(block.equal(0), part, block + (PARTS - 1)) if group is None else block * PARTS + part
    sees = [
        [(b2 < b and (group is None or p2 != p)) or (b2 == b == 0 and p2 != p) for b2, p2 in cells] for b, p in cells
    ]
    return rows.assign([Assignment(FOLD.id, fold)]), Folds(np.array(sees))
