"""Each feature in words, from the steps and formulas that lead to it."""

import re
from typing import NamedTuple

from featsmith.backends.program import Assignment, Program
from featsmith.formula.nodes import Call, Column, Constant, Formula, Scalar, column_ids, plain
from featsmith.phrases import listed
from featsmith.report import wording
from featsmith.report.relation import Subject
from featsmith.table.names import slug

# {0} is all that the step read, and {part} is what it added to the name of the {first} of those, before the
# {rest}. A key may narrow a step down to the first word of that part.
_BY_STEP = {
    "BagOfWords": "the use of the word “{part}” in {0}",
    "Bin": "the range that holds {0}",
    "CountEncode": "how many training rows match on {0}",
    "Cross": "the combination of {0}",
    "Cyclical": "the place of {0} on its cycle ({part})",
    "DateParts": "the {part} of {0}",
    "DateParts business": "whether {0} is within business hours",
    "DateParts elapsed": "the days from the start of the training rows to {0}",
    "DateParts weekend": "whether {0} is on a weekend",
    "EmbedText": "one coordinate of {0}, on a map where similar texts lie close",
    "GeoDistance": "a distance over the globe, from {0}",
    "GroupStat": "the {stat} of {measure} among training rows that match on {0}",
    "GroupStat difference": "{first} minus its mean among training rows that match on {rest}",
    "GroupStat ratio": "{first} divided by its mean among training rows that match on {rest}",
    "Holidays": "the {part} for {0}",
    "Holidays holiday": "whether {0} is a public holiday",
    "Interval": "whether {0} is {range}",
    "IpParts": "whether {0} is a {part} address",
    "IpParts version": "the IP version of {0}",
    **{f"IpParts net{bits}": f"the /{bits} subnet of {{0}}" for bits in (8, 16, 24, 48, 64)},
    "Log": "{0}, on a log scale",
    "LumpRare": "{0}, with rare levels merged",
    "NeighbourTarget": "the {mean} among the {nearest} nearest in {0}",
    "Ordinal": "{0} as a number{codes}",
    "Outliers outlier": "whether {0} is an outlier",
    "Pca": "a principal component of {0}",
    "Power": "{0}, reshaped towards a bell curve",
    "Quantile": "the rank of {0} among the training rows",
    "Scorecard": "a score for {target} that totals points learnt for {0}",
    "Spline": "one piece of a flexible curve along {0}",
    "TargetEncode": "the {mean} among training rows that match on {0}",
    "TextStats": "the {part} of {0}",
    "TextStats words": "the number of words in {0}",
    "WoeEncode": "the weight of evidence for {target} from training rows that match on {0}",
}
_FINISHES = {
    "Impute": "gaps filled",
    "KnnImpute": "gaps filled from the most similar rows",
    "Outliers": "outliers treated",
    "Scale": "values rescaled",
}
_BY_OPERATION = {
    "add": "{} plus {}",
    "subtract": "{} minus {}",
    "multiply": "{} times {}",
    "divide": "{} divided by {}",
    "power": "{} to the power {}",
    "modulo": "the remainder of {} divided by {}",
    "negate": "minus {}",
    "equal": "whether {} is {}",
    "not_equal": "whether {} differs from {}",
    "less": "whether {} is below {}",
    "less_equal": "whether {} is at most {}",
    "greater": "whether {} is above {}",
    "greater_equal": "whether {} is at least {}",
    "is_missing": "whether {} is missing",
    "coalesce": "{}, or else {}",
    "least": "the smaller of {} and {}",
    "greatest": "the larger of {} and {}",
    "floor": "{} rounded down",
    "abs": "the size of {}",
    "sqrt": "the square root of {}",
    "log": "the logarithm of {}",
    "log1p": "the logarithm of one plus {}",
}
# A longer phrase is not spelt out again inside another: its feature's name stands for it.
_LONGEST = 120


class Description(NamedTuple):
    """The idea behind a feature, apart from the routine treatment that followed."""

    words: str
    # Empty for a source column.
    step: str = ""
    finishes: tuple[str, ...] = ()

    @property
    def finish(self) -> str:
        return f"with {listed(self.finishes)}" if self.finishes else ""

    def __str__(self) -> str:
        return ", ".join(filter(None, [self.words, self.finish]))


def describe_features(program: Program, subject: Subject) -> dict[str, Description]:
    """By name: the outputs, and the values made on the way, such as those that only a scorecard reads."""
    describer = _Describer(program, subject)
    for assignment in program.assignments:
        describer.describe(assignment)
    ids = {a.name: a.id for a in program.assignments} | {output.name: output.id for output in program.outputs}
    return {name: describer.described[id] for name, id in ids.items()}


def target_of(feature: str, subject: Subject) -> str:
    """With the class that a feature speaks of: the positive one, or the one that ends its name."""
    name, classes = wording.clipped(subject.name), subject.classes
    if subject.task == "multiclass":
        named = [label for label in classes if re.search(rf"_{re.escape(slug(label))}(_woe|_k\d+)?$", feature)]
        return f"{name} = {wording.clipped(max(named, key=len))}" if named else f"a class of {name}"
    return f"{name} = {wording.clipped(classes[-1])}" if classes else name


class _Describer:
    def __init__(self, program: Program, subject: Subject) -> None:
        self._subject = subject
        self._names = {variable.id: variable.name for variable in program.inputs}
        self._times = {variable.id for variable in program.inputs if variable.kind == "time"}
        self.described = {id: Description(wording.clipped(name)) for id, name in self._names.items()}
        # The step that made each id, and what that step read, looking past the values that it shares within itself.
        self._origins: dict[str, tuple[str, list[str]]] = {}

    def describe(self, assignment: Assignment) -> None:
        """Assignments must come in their order."""
        found: dict[str, None] = {}
        for id in column_ids(assignment.formula):
            step, earlier = self._origins.get(id, (None, []))
            found |= dict.fromkeys(earlier if step == assignment.step else [id])
        read = list(found)
        self._origins[assignment.id] = assignment.step, read
        self._names[assignment.id] = assignment.name
        phrase = self._by_step(assignment, read) if read else None
        if phrase is None and read and assignment.step in _FINISHES:
            before = self.described[next((id for id in read if self._names[id] == assignment.name), read[0])]
            finishes = dict.fromkeys([*before.finishes, _FINISHES[assignment.step]])
            self.described[assignment.id] = before._replace(finishes=tuple(finishes))
            return
        phrase = phrase or self._spelt(assignment.formula)
        if phrase is None or len(phrase) > 2 * _LONGEST:
            phrase = f"computed from {self._named(read) or 'constants'}"
        self.described[assignment.id] = Description(phrase, assignment.step)

    def _words(self, id: str) -> str:
        phrase = str(self.described[id])
        return phrase if len(phrase) <= _LONGEST else self._names[id]

    def _named(self, ids: list[str]) -> str:
        return listed([wording.clipped(self._names[id]) for id in ids])

    def _by_step(self, assignment: Assignment, read: list[str]) -> str | None:
        part = assignment.name.removeprefix(f"{self._names[read[0]]}_").replace("_", " ")
        pattern = _BY_STEP.get(f"{assignment.step} {part.partition(' ')[0]}") or _BY_STEP.get(assignment.step)
        # A group's statistic is a table look-up, and only its name, x_mean_by_key, says what was measured.
        measure, _, stat = assignment.name.rpartition("_by_")[0].rpartition("_")
        return pattern and pattern.format(
            self._words(read[0]) if len(read) == 1 else self._named(read),
            first=self._named(read[:1]),
            rest=self._named(read[1:]),
            part=part,
            stat=stat,
            nearest=f"{k[1]} training rows" if (k := re.search(r"_k(\d+)$", assignment.name)) else "training rows",
            range=_range(assignment.formula, read[0] in self._times) if "{range}" in pattern else "",
            codes=_codes(assignment.formula) if "{codes}" in pattern else "",
            measure=measure,
            target=target_of(assignment.name, self._subject),
            mean=("share of " if self._subject.classes else "mean ") + target_of(assignment.name, self._subject),
        )

    def _spelt(self, node: Formula, depth: int = 0) -> str | None:
        """None where words would be harder to read than the formula."""
        if isinstance(node, Constant):
            return _value(node.value)
        if isinstance(node, Column):
            return self._words(node.id)
        pattern = _BY_OPERATION.get(node.op, "")
        if depth > 2 or not (node.op == "is_in" or pattern.count("{}") == len(node.args)):
            return None
        parts = []
        for argument in node.args:
            if (part := self._spelt(argument, depth + 1)) is None:
                return None
            derived = isinstance(argument, Column) and argument.id in self._origins
            compound = isinstance(argument, Call) or (derived and (len(node.args) > 1 or "," in part))
            parts.append(f"({part})" if compound else part)
        if node.op == "is_in":
            values = [_value(value) for value in plain(node.params["values"])]
            return f"whether {parts[0]} is {'one of ' * (len(values) > 1)}{listed(values)}"
        return pattern.format(*parts)


def _range(formula: Formula, of_day: bool) -> str:
    """A time of day is compared in seconds."""
    match formula:
        case Call("and" | "or" as joint, sides):
            return f" {joint} ".join(_range(side, of_day) for side in sides)
        case Call("less" | "greater_equal" as op, (_, Constant(float(end)))):
            if of_day:
                return f"{'before' if op == 'less' else 'from'} {end // 3600:02.0f}:{end % 3600 // 60:02.0f}"
            return f"{'below' if op == 'less' else 'at least'} {_value(end)}"
    return "in a given range"


def _codes(formula: Formula) -> str:
    match formula:
        case Call("lookup", _, {"keys": [levels], "values": codes}):
            pairs = [(level, code) for level, code in zip(plain(levels), plain(codes), strict=True) if code is not None]
            if len(pairs) <= 4:
                return ": " + listed([f"{_value(code)} for {_value(level)}" for level, code in pairs])
            return f" for each of its {len(pairs):,} levels"
    return ""


def _value(value: Scalar) -> str:
    if isinstance(value, str):
        return f"“{wording.clipped(value, 40)}”"
    return "missing" if value is None else wording.number(value, 6)
