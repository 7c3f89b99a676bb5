"""What a table holds, what needs attention in it, and a recipe to start from."""

from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from os import PathLike, fspath
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import polars as pl

from featsmith.errors import FeatsmithError
from featsmith.evaluate.evidence import Leak
from featsmith.evaluate.leaks import find_leaks
from featsmith.fitted.file import Task
from featsmith.learn.training import GROUP, TARGET, TrainingTable, training_table
from featsmith.phrases import count, listed
from featsmith.progress import announce
from featsmith.report import findings, page, profile_page, structure, wording
from featsmith.report.columns import ColumnProfile, describe_column
from featsmith.report.findings import Finding
from featsmith.report.relation import Outcome, Subject
from featsmith.table import frames
from featsmith.table.headers import as_names, check_named
from featsmith.table.infer import Declared, remembered
from featsmith.table.process_wide import quietly
from featsmith.table.read import read_table
from featsmith.table.reasons import reason
from featsmith.table.schema import Field, Variable

_MOST_CLASSES_SHOWN = 15
_FIRST_COMPARED = 16


@dataclass(frozen=True, repr=False)
class Profile:
    """What `profile` found. It prints as a summary, and shows as the whole page in a notebook."""

    # The file's name, if the table came from one.
    source: str | None
    rows: int
    # Rows that repeat an earlier row in every column.
    duplicates: int
    columns: tuple[ColumnProfile, ...]
    target: ColumnProfile | None
    subject: Subject | None
    correlations: structure.Correlations | None
    pairs: structure.Pairs | None
    missing_patterns: tuple[structure.MissingPattern, ...]
    leaks: tuple[Leak, ...]
    findings: tuple[Finding, ...]
    # Python to paste.
    starter_recipe: str

    @property
    def missing_share(self) -> float:
        return sum(column.missing for column in self.columns) / (self.rows * len(self.columns))

    def to_frame(self) -> pl.DataFrame:
        """A row for each column but the target. Statistics are null where a column is not a number."""
        statistics = ("minimum", "median", "mean", "maximum", "std", "skewness", "outliers")
        schema = {"column": pl.String, "kind": pl.String, "reason": pl.String, "missing_share": pl.Float64}
        schema |= {"distinct": pl.Int64} | dict.fromkeys(statistics, pl.Float64) | {"outliers": pl.Int64}
        rows = [
            (
                *(column.name, column.kind, column.reason, column.missing_share, column.distinct),
                *(getattr(column.spread, name, None) if column.kind == "number" else None for name in statistics),
                column.strength if self.target else None,
            )
            for column in self.columns
        ]
        return pl.DataFrame(rows, schema | {"strength": pl.Float64}, orient="row")

    def to_dict(self) -> dict[str, Any]:
        """Everything on the page, as data that `json.dumps` takes."""
        content: dict[str, Any] = msgspec.json.decode(msgspec.json.encode(self))
        return content

    def to_html(self) -> str:
        return profile_page.render(self)

    def save(self, path: str | Path) -> None:
        """Write the page, which works offline."""
        page.save_page(self.to_html(), path)

    def _repr_html_(self) -> str:
        return page.in_notebook(self.to_html())

    def __repr__(self) -> str:
        size = f"{count(self.rows, 'row')} and {count(len(self.columns), 'column')}"
        lines = [size + (f", to predict {self.subject.name!r} ({self.subject.task})" if self.subject else "")]
        ranked = sorted((c for c in self.columns if c.strength >= 0.001), key=lambda column: -column.strength)
        if strongest := [f"{column.name!r} ({wording.percent(column.strength)})" for column in ranked[:5]]:
            lines.append(f"Strongest alone: {', '.join(strongest)}")
        for finding in self.findings:
            names = listed([repr(wording.clipped(name)) for name in finding.columns], 6)
            lines += ["", finding.title + (names and f": {names}"), f"  treat with {', '.join(finding.steps)}"]
        return "\n".join(lines)


def profile(
    table: Any,
    target: str | None = None,
    *,
    kinds: Mapping[str, Declared] | None = None,
    group: str | None = None,
    time: str | None = None,
    drop: str | Sequence[str] = (),
    task: Task | None = None,
    **reading: Any,
) -> Profile:
    """Describe each column and the table as a whole, and name the step that treats each problem.

    `table` is a frame, or the path of a file, which is read with any further options of `read`. With a `target`, the
    profile also has each column's relation to it, and suspected leaks. `drop` names columns to leave out. `group` and
    `time` are as in `Recipe`, and go into the starter recipe.

    >>> table = pl.DataFrame({"age": [30, None, 45, 52], "plan": ["a", "a", "b", "b"]})
    >>> [finding.steps for finding in fs.profile(table).findings]
    [('fs.FlagMissing()', 'fs.Impute()')]
    """
    path = fspath(table) if isinstance(table, str | PathLike) else None
    if reading and path is None:
        raise FeatsmithError(f"{next(iter(reading))!r} is no option of profile, except of read for a file's path.")
    if not (target is None or isinstance(target, str)):
        raise FeatsmithError("target must be the name of a column. Add the values to the table, and pass their name.")
    if path is None:
        frame = frames.to_polars(table)
    else:
        unread = set(as_names(drop)) - {group}
        frame, _ = read_table(path, drop=unread, keep=(), kinds=kinds, **reading)
    dropped = _checked_drop(frame, drop, {"target": target, "group": group, "time": time})
    known = {name: kind for name, kind in (remembered(frame) | dict(kinds or {})).items() if name not in dropped}
    if frame.width and {*dropped, target, group} >= set(frame.columns):
        raise FeatsmithError("The table has no column to describe, beside its target and group. Drop fewer.")
    kept = frame[[name for name in frame.columns if name not in dropped]]
    typed = training_table(kept, target, task=task, group=group, time=time, kinds=known)

    variables = [*typed.inputs, *([Variable(GROUP.id, Field(group, "category"))] if group else [])]
    values = pl.DataFrame([typed.frame[variable.id].alias(variable.name) for variable in variables])
    outcome = Outcome(typed.target, typed.frame[TARGET.id]) if typed.target else None

    def describe(variable: Variable) -> ColumnProfile:
        name = variable.name
        why = "it groups the rows" if name == group else reason(variable.field, frame[name], name in (kinds or {}))
        return describe_column(values[name], variable.field, why, outcome)

    announce("Profiling the columns", 0, 1)
    # NumPy and Polars release the interpreter's lock for most of this.
    with quietly(), ThreadPoolExecutor(pl.thread_pool_size()) as pool:
        suspected = pool.submit(find_leaks, typed)
        columns = tuple(pool.map(describe, variables))
        related = structure.correlations(values, columns, by_target=outcome is not None)
        duplicates = _duplicates(typed.frame, [frame[name] for name in dropped])
        leaks = tuple(suspected.result())

    described_target, class_rows = _describe_target(typed)
    set_apart = {group, *(name for leak in leaks for name in leak.columns)}
    features = [column for column in columns if column.name not in set_apart]
    found = (
        *findings.leak_findings(leaks),
        *findings.row_findings(frame.height, duplicates, described_target, class_rows),
        *findings.column_findings(features, frame.height, related, outcome is not None, time),
    )
    options = {"group": group, "time": time, "task": task, "kinds": None if path else kinds}
    # `read` has no `drop`, but takes any value for a label.
    declared = {**(kinds or {}), **{name: "category" for name in dropped if frame[name].dtype == pl.String}}
    source = path and f"fs.read({path!r}{findings.keywords({'kinds': declared or None, **reading})})"
    return Profile(
        source=path and Path(path).name,
        rows=frame.height,
        duplicates=duplicates,
        columns=columns,
        target=described_target,
        subject=outcome.subject if outcome else None,
        correlations=related,
        pairs=structure.pairs(values, columns, related, outcome),
        missing_patterns=structure.missing_patterns(values),
        leaks=leaks,
        findings=tuple(sorted(found, key=lambda finding: not finding.serious)),
        starter_recipe=findings.starter_recipe(
            findings.starter_steps(found, features, dropped), options, target, source
        ),
    )


def _checked_drop(frame: pl.DataFrame, drop: str | Sequence[str], roles: Mapping[str, str | None]) -> list[str]:
    names = list(dict.fromkeys(as_names(drop)))
    check_named("drop", names, frame.columns)
    # The group is never a feature, so there is nothing to drop.
    for role in ("target", "time"):
        if roles[role] in names:
            raise FeatsmithError(f"{roles[role]!r} is the {role}, so it cannot be dropped. Take it out of drop.")
    return [name for name in names if name != roles["group"]]


def _duplicates(typed: pl.DataFrame, dropped: Sequence[pl.Series]) -> int:
    columns = [*typed.get_columns(), *(series for series in dropped if series.dtype != pl.Object)]
    # A few columns usually tell all the rows apart, which spares reading the others.
    for compared in (columns[:_FIRST_COMPARED], columns):
        hashes = pl.DataFrame([series.alias(str(index)) for index, series in enumerate(compared)]).hash_rows()
        repeats = typed.height - hashes.n_unique()
        if not repeats or len(compared) == len(columns):
            break
    return repeats


def _describe_target(typed: TrainingTable) -> tuple[ColumnProfile | None, list[int]]:
    """The target as a column, and the rows of each class."""
    if typed.target is None:
        return None, []
    name, encoded = typed.target.name or "target", typed.frame[TARGET.id]
    if not typed.target.classes:
        return describe_column(encoded, Field(name, "number"), "the target", None), []
    labels = pl.Series(list(map(str, typed.target.classes)))
    codes = encoded.cast(pl.UInt32)
    classes = labels.cast(pl.Enum(labels)).gather(codes)
    described = describe_column(classes, Field(name, "ordered"), "the target", None, _MOST_CLASSES_SHOWN)
    return described, np.bincount(codes.drop_nulls().to_numpy()).tolist()
