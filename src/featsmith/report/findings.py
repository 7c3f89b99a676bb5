"""What a profile found, the step that treats each finding, and the starter recipe that those steps make."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from featsmith.evaluate.evidence import Leak
from featsmith.phrases import count
from featsmith.report.columns import ColumnProfile
from featsmith.report.structure import REDUNDANT, Correlations
from featsmith.report.wording import percent

_DECISIVE = 0.95
_SKEWED = 2.0
# A bell curve has 0.7%.
_MANY_OUTLIERS = 0.02
_SPARSE = 0.5
_MANY_LEVELS = 15
# The commonest class's rows over the rarest one's.
_IMBALANCED = 5
_LINE = 100


@dataclass(frozen=True)
class Finding:
    topic: str
    title: str
    message: str
    columns: tuple[str, ...]
    # As Python, without the columns.
    steps: tuple[str, ...]
    # Whether it can make a model look better than it is.
    serious: bool = False


def leak_findings(leaks: Sequence[Leak]) -> Iterator[Finding]:
    if leaks:
        reasons = " ".join(leak.reason for leak in leaks[:4])
        message = f"{reasons} Keep such a column only if it is known at the time of prediction."
        names = tuple(dict.fromkeys(name for leak in leaks for name in leak.columns))
        yield Finding("leak", count(len(leaks), "suspected leak"), message, names, ("fs.Drop()",), serious=True)


def row_findings(
    rows: int, duplicates: int, target: ColumnProfile | None, class_rows: Sequence[int]
) -> Iterator[Finding]:
    if duplicates:
        message = (
            "Copies on both sides of a split flatter a model. If they are mistakes, remove them from the table. If "
            "they are real, keep them in one fold."
        )
        remedy = ("fs.GroupRepeats()",)
        yield Finding("duplicates", count(duplicates, "duplicate row"), message, (), remedy, duplicates > 0.05 * rows)
    if target and target.missing:
        title = f"{count(target.missing, 'row')} without a target"
        message = "They have nothing to teach, so models and target encodings leave them out."
        yield Finding("unlabelled", title, message, (), ("fs.Workflow(recipe, model)",))
    if class_rows and max(class_rows) >= _IMBALANCED * min(class_rows):
        message = (
            f"The rarest class has {count(min(class_rows), 'row')} ({percent(min(class_rows) / sum(class_rows))}), so "
            "accuracy would mislead. Resampling belongs in an fs.Workflow; let fs.compare say whether it helps."
        )
        yield Finding("imbalance", "Imbalanced classes", message, (), ("fs.UnderSample()", "fs.Smote()"))


def column_findings(
    columns: Sequence[ColumnProfile], rows: int, related: Correlations | None, has_target: bool, time: str | None
) -> Iterator[Finding]:
    """A column that a finding drops appears in no later one."""
    left = {column.name: column for column in columns}

    def find(
        topic: str, title: str, test: Callable[[ColumnProfile], object], message: str, *steps: str, drops: bool = False
    ) -> Iterator[Finding]:
        if names := tuple(name for name, column in left.items() if test(column)):
            yield Finding(topic, title.format(count(len(names), "column")), message, names, steps, topic == "decisive")
        for name in names if drops else ():
            del left[name]

    def is_measure(column: ColumnProfile) -> bool:
        return column.kind == "number" and column.distinct > 10 and column.name != time and not column.code

    def skewed(column: ColumnProfile) -> bool:
        return is_measure(column) and column.spread is not None and abs(column.spread.skewness) > _SKEWED

    def outlying(column: ColumnProfile) -> bool:
        spread = column.spread
        many = spread and spread.outliers >= _MANY_OUTLIERS * rows and spread.fences[0] < spread.fences[1]
        return bool(many) and is_measure(column) and not skewed(column)

    yield from find(
        "decisive", "Nearly the whole answer in {}", lambda c: c.strength >= _DECISIVE,
        f"Each explains {_DECISIVE:.0%} or more of the target alone. That may be real, so the starter recipe keeps "
        "them. Drop any that the target was derived from.", "fs.Drop()",
    )  # fmt: skip
    yield from find(
        "constant", "No variation in {}", lambda c: c.distinct + (c.missing > 0) < 2,
        "Every row has the same value, or none, so there is nothing to learn.", "fs.DropConstant()", drops=True,
    )  # fmt: skip
    yield from find(
        "identifier", "Identifiers in {}", lambda c: c.identifier,
        "Nearly every row has a value of its own, which says nothing about a new row.", "fs.Drop()", drops=True,
    )  # fmt: skip
    yield from find(
        "sparse", "Mostly missing values in {}", lambda c: c.missing_share > _SPARSE,
        "More than half of the values are missing. Keep whether there was one, and drop the rest.",
        "fs.FlagMissing()", "fs.DropSparse()", drops=True,
    )  # fmt: skip
    yield from find(
        "missing", "Missing values in {}", lambda c: c.missing,
        "Many models refuse gaps. Mark them before filling them, since a gap can itself be a signal.",
        "fs.FlagMissing()", "fs.Impute()",
    )  # fmt: skip
    yield from find(
        "time", "Dates in {}", lambda c: c.kind == "time",
        "A model needs their parts, such as the weekday and the hour.", "fs.DateParts()",
    )  # fmt: skip
    yield from find(
        "address", "IP addresses in {}", lambda c: c.kind == "address",
        "Their subnets, and whether they are private, carry over to addresses not seen before.", "fs.IpParts()",
    )  # fmt: skip
    yield from find(
        "text", "Free text in {}", lambda c: c.kind == "text",
        "Turn it into numbers that are close for similar texts.", "fs.EmbedText()",
    )  # fmt: skip
    yield from find(
        "codes", "Numbers that act like labels in {}", lambda c: c.code and c.name != time,
        "Their exact values say far more about the target than their size does, as a postcode’s would.",
        "fs.TargetEncode()",
    )  # fmt: skip
    yield from find(
        "skewed", "Strong skew in {}", skewed,
        f"Skewness is beyond ±{_SKEWED:g}, so a few rows would sway a linear model. Trees do not mind.", "fs.Power()",
    )  # fmt: skip
    yield from find(
        "outliers", "Outliers in {}", outlying,
        f"At least {_MANY_OUTLIERS:.0%} of the rows lie beyond the fences. Clip them to the fences.", "fs.Outliers()",
    )  # fmt: skip
    yield from find(
        "many levels", "Many levels in {}", lambda c: c.kind == "category" and c.distinct > _MANY_LEVELS,
        f"With over {_MANY_LEVELS} levels, one number that stands for the level beats a column for each.",
        "fs.TargetEncode()" if has_target else "fs.CountEncode()",
    )  # fmt: skip
    clusters = [left.keys() & cluster for cluster in (related.clusters if related else ())]
    redundant = {name for cluster in clusters if len(cluster) > 1 for name in cluster}
    yield from find(
        "correlated", "Near copies among {}", lambda c: c.name in redundant,
        f"Each correlates with another at {REDUNDANT} or more. One of each cluster will do.", "fs.DropCorrelated()",
    )  # fmt: skip


def starter_steps(findings: Sequence[Finding], columns: Sequence[ColumnProfile], dropped: Sequence[str]) -> list[str]:
    """Python for steps that leave only numbers, with no gaps."""
    found = {finding.topic: finding for finding in findings}
    steps = [_call("fs.Drop", dropped)] if dropped else []

    def treat(topic: str, *, by_name: bool = False, which: int = 0) -> None:
        if finding := found.get(topic):
            step = finding.steps[which]
            steps.append(_call(step.removesuffix("()"), finding.columns) if by_name else step)

    treat("leak", by_name=True)
    treat("identifier", by_name=True)
    if any(finding.steps == ("fs.TargetEncode()",) for finding in findings):
        treat("duplicates")
    treat("constant")
    treat("sparse" if "sparse" in found else "missing")
    treat("sparse", which=1)
    for topic in ("time", "address", "text", "codes", "skewed", "outliers", "many levels"):
        treat(topic, by_name=True)
    if any(column.kind in ("category", "ordered", "address") for column in columns):
        steps.append(f"fs.OneHot(max_levels={_MANY_LEVELS})")
    # New rows may have gaps where these have none.
    steps.append("fs.Impute()")
    treat("correlated")
    return [*steps, "fs.Scale()"]


def starter_recipe(steps: Sequence[str], options: Mapping[str, Any], target: str | None, reading: str | None) -> str:
    """`reading` is Python that gives the table, if it came from a file."""
    lines = ["import featsmith as fs", "", *([f"table = {reading}"] if reading else []), "recipe = fs.Recipe(["]
    lines += [f"    {step}," for step in steps]
    lines.append(f"]{keywords(options)})")
    lines.append(f"features = recipe.fit_transform(table{'' if target is None else f', {target!r}'})")
    return "\n".join(lines)


def keywords(options: Mapping[str, Any]) -> str:
    return "".join(f", {name}={value!r}" for name, value in options.items() if value is not None)


def _call(step: str, names: Sequence[str]) -> str:
    """A step on named columns. A long list runs over several lines, each broken between two names."""
    whole = f"{step}({names[0] if len(names) == 1 else list(names)!r})"
    if len(whole) <= _LINE - 5:
        return whole
    lines = [""]
    for name in map(repr, names):
        if lines[-1] and len(lines[-1]) + len(name) > _LINE - 10:
            lines.append("")
        lines[-1] += f" {name},"
    return "\n".join([f"{step}([", *(f"       {line}" for line in lines), "    ])"])
