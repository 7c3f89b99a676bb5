"""Each feature in words, from the steps and formulas that lead to it."""

from featsmith.backends.program import Assignment, Program
from featsmith.formula.nodes import Call, Column, Constant, Formula, Scalar, column_ids, plain
from featsmith.report import wording

# {0} is all that the step read, and {part} is what it added to the name of the {first} of those. A key may narrow a
# step down to the first word of that part.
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
    "GroupStat": "a statistic over a group of training rows, from {0}",
    "Holidays": "the {part} for {0}",
    "Holidays holiday": "whether {0} is a public holiday",
    "Impute": "{first}, with gaps filled",
    "Interval": "whether {0} lies in a given range",
    "IpParts": "whether {0} is a {part} address",
    "IpParts version": "the IP version of {0}",
    **{f"IpParts net{bits}": f"the /{bits} subnet of {{0}}" for bits in (8, 16, 24, 48, 64)},
    "KnnImpute": "{name}, with gaps filled from the most similar rows",
    "Log": "{0}, on a log scale",
    "LumpRare": "{0}, with rare levels merged",
    "NeighbourTarget": "the mean {target} of the training rows nearest in {0}",
    "Ordinal": "{0}, numbered in order",
    "Outliers": "{0}, with outliers treated",
    "Outliers outlier": "whether {0} is an outlier",
    "Pca": "a principal component of {0}",
    "Power": "{0}, reshaped towards a bell curve",
    "Quantile": "the rank of {0} among the training rows",
    "Scale": "{0}, rescaled",
    "Spline": "one piece of a flexible curve along {0}",
    "TargetEncode": "the mean {target} of training rows that match on {0}",
    "TextStats": "the {part} of {0}",
    "TextStats words": "the number of words in {0}",
    "WoeEncode": "the weight of evidence on {target} from training rows that match on {0}",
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


def describe_features(program: Program, target: str) -> dict[str, str]:
    """A phrase for each output's name, such as "the hour of departure, rescaled"."""
    describer = _Describer(program, wording.clipped(target))
    phrases = {assignment.id: describer.describe(assignment) for assignment in program.assignments}
    return {
        output.name: phrases.get(output.id) or f"{describer.words[output.id]}, as the table has it"
        for output in program.outputs
    }


class _Describer:
    def __init__(self, program: Program, target: str) -> None:
        self._target = target
        self._names = {variable.id: variable.name for variable in program.inputs}
        self.words = {id: wording.clipped(name) for id, name in self._names.items()}
        # The step that made each id, and what that step read, looking past the values that it shares within itself.
        self._origins: dict[str, tuple[str, list[str]]] = {}

    def describe(self, assignment: Assignment) -> str:
        """Assignments must come in their order."""
        read: dict[str, None] = {}
        for id in column_ids(assignment.formula):
            step, earlier = self._origins.get(id, (None, []))
            read |= dict.fromkeys(earlier if step == assignment.step else [id])
        self._origins[assignment.id] = assignment.step, list(read)
        self._names[assignment.id] = assignment.name
        phrase = self._by_step(assignment, list(read)) or self._spelt(assignment.formula)
        if phrase is None or len(phrase) > 2 * _LONGEST:
            phrase = f"computed from {wording.listed([wording.clipped(self._names[id]) for id in read]) or 'constants'}"
        self.words[assignment.id] = phrase if len(phrase) <= _LONGEST else assignment.name
        return phrase

    def _by_step(self, assignment: Assignment, read: list[str]) -> str | None:
        if not read:
            return None
        part = assignment.name.removeprefix(f"{self._names[read[0]]}_").replace("_", " ")
        pattern = _BY_STEP.get(f"{assignment.step} {part.partition(' ')[0]}") or _BY_STEP.get(assignment.step)
        words = [self.words[id] for id in read]
        if pattern is None:
            return None
        whole = wording.listed(words)
        if len(words) > 1 and (len(whole) > _LONGEST or any("," in phrase for phrase in words)):
            whole = wording.listed([wording.clipped(self._names[id]) for id in read])
        return pattern.format(whole, first=words[0], part=part, name=assignment.name, target=self._target)

    def _spelt(self, node: Formula, depth: int = 0) -> str | None:
        """None where words would be harder to read than the formula."""
        if isinstance(node, Constant):
            return _value(node.value)
        if isinstance(node, Column):
            return self.words[node.id]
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
            return f"whether {parts[0]} is {'one of ' * (len(values) > 1)}{wording.listed(values)}"
        return pattern.format(*parts)


def _value(value: Scalar) -> str:
    if isinstance(value, str):
        return f"“{wording.clipped(value, 40)}”"
    return "missing" if value is None else wording.number(value, 6)
