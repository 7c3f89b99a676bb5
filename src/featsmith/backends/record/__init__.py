"""Formulas on one record, in plain Python. Calls share nothing that changes, so threads are safe."""

from collections.abc import Callable, Mapping, Sequence
from operator import itemgetter
from typing import Any, NamedTuple

from featsmith.backends.kernels import build_kernel
from featsmith.backends.program import Program
from featsmith.backends.record import loops
from featsmith.backends.record.scalars import scalar_function
from featsmith.errors import FeatsmithError
from featsmith.formula.nodes import Call, Column, Constant, Formula, Scalar, ValueType, plain
from featsmith.formula.operations import OPERATIONS
from featsmith.formula.types import result_type, type_of
from featsmith.table.headers import lacking
from featsmith.table.values import Reader, value_reader


def compile_record(program: Program) -> Callable[[Mapping[str, Any]], dict[str, Any]]:
    """A function from a record to its features."""
    schedule = _Schedule()
    numbers: list[tuple[str, Reader, int]] = []
    others: list[tuple[str, Reader, int]] = []
    for variable in program.inputs:
        slot = schedule.named[variable.id] = schedule.reserve(variable.field.value_type)
        takes_floats = slot.type == "number" and not variable.field.missing
        (numbers if takes_floats else others).append((variable.name, value_reader(variable.field), slot.at))
    for assignment in program.assignments:
        schedule.named[assignment.id] = schedule.compile(assignment.formula)
    start, passes = schedule.start, schedule.passes()
    outputs = [(output.name, schedule.named[output.id].at) for output in program.outputs]
    blank = dict.fromkeys(name for name, _ in outputs)

    def run(record: Mapping[str, Any]) -> dict[str, Any]:
        row = start.copy()
        try:
            for name, read, at in numbers:
                value = record[name]
                row[at] = value if value.__class__ is float and value - value == 0.0 else read(value)
            for name, read, at in others:
                row[at] = read(record[name])
        except (KeyError, TypeError, IndexError):
            _check_fields(record, [variable.name for variable in program.inputs])
            raise
        for loop, jobs in passes:
            loop(row, jobs)
        # Filling a copy is quicker than building a dict, which rehashes as it grows.
        features = blank.copy()
        for name, at in outputs:
            features[name] = row[at]
        return features

    return run


def _check_fields(record: Any, names: Sequence[str]) -> None:
    if not hasattr(record, "keys"):
        raise FeatsmithError(f"A record is a dict of values by column name, not a {type(record).__name__}.") from None
    present = list(map(str, record.keys()))
    if absent := [name for name in names if name not in present]:
        raise lacking(absent, present) from None


def evaluate(formula: Formula) -> Scalar:
    """The value of a formula that reads no column."""
    schedule = _Schedule()
    result = schedule.compile(formula)
    for loop, jobs in schedule.passes():
        loop(schedule.start, jobs)
    value: Scalar = schedule.start[result.at]
    return value


class _Slot(NamedTuple):
    at: int
    type: ValueType
    # The number of rounds of jobs after which its value is known.
    ready: int = 0


class _Schedule:
    """Flattens formulas into jobs, gathered by round and by loop. Numbers are always floats, and flags ints."""

    def __init__(self) -> None:
        self.start: loops.Row = []
        self.named: dict[str, _Slot] = {}
        self._jobs: dict[tuple[int, loops.Loop], loops.Jobs] = {}
        self._known: dict[tuple[Any, ...], _Slot] = {}
        self._indicators: dict[int, dict[Scalar, list[int]]] = {}

    def passes(self) -> list[tuple[loops.Loop, loops.Jobs]]:
        return [(loop, jobs) for (_, loop), jobs in sorted(self._jobs.items(), key=lambda entry: entry[0][0])]

    def reserve(self, value_type: ValueType, first: Any = None, ready: int = 0) -> _Slot:
        self.start.append(first)
        return _Slot(len(self.start) - 1, value_type, ready)

    def compile(self, node: Formula) -> _Slot:
        match node:
            case Column():
                return self.named[node.id]
            case Constant():
                value_type = type_of(node, {})
                return self.reserve(value_type, _as(value_type, node.value))
            case Call("divide", (Call("subtract", (value, Constant(float(centre)))), Constant(float(spread)))) if (
                spread
            ):
                source = self._number(self.compile(value))
                return self._add(loops.rescale, "number", [source], centre, spread, source.at)
        args = [self.compile(argument) for argument in node.args]
        gives = result_type(node, [argument.type for argument in args])
        if OPERATIONS[node.op].kernel:
            sources = [self._number(argument) for argument in args]
            return self._add(loops.kernel, gives, sources, build_kernel(node).one, tuple(s.at for s in sources))
        return self._call(node.op, args, {name: plain(value) for name, value in node.params.items()}, gives)

    def _call(self, op: str, args: list[_Slot], params: dict[str, Any], gives: ValueType) -> _Slot:
        if op in ("is_in", "is_missing"):
            return self._indicator(args[0], params.get("values", [None]))
        if op in ("lookup", "bucket") and gives == "number":
            params["values"] = [value if value is None else float(value) for value in params["values"]]
        if op == "lookup":
            return self._lookup(args, params["keys"], params["values"], _as(gives, params["default"]), gives)
        if gives == "number":
            args = [a if (op, index) == ("where", 0) else self._number(a) for index, a in enumerate(args)]
        places = [argument.at for argument in args]
        match op:
            case "coalesce":
                first = self._add(loops.coalesce, gives, args[:2], *places[:2])
                for option in args[2:]:
                    first = self._add(loops.coalesce, gives, [first, option], first.at, option.at)
                return first
            case "where":
                return self._add(loops.where, gives, args, *places)
            case "and" | "or":
                return self._add(loops.logical, gives, args, int(op == "or"), *places)
            case "clip":
                return self._add(loops.clip, gives, args, float(params["low"]), float(params["high"]), *places)
            case "pick":
                return self._add(loops.pick, gives, args, params["index"], *places)
        function = scalar_function(op, params)
        if OPERATIONS[op].variadic:
            return self._add(loops.variadic, gives, args, function, tuple(places))
        loop = loops.unary if len(args) == 1 else loops.compare if gives == "flag" else loops.binary
        return self._add(loop, gives, args, function, *places)

    def _add(self, loop: loops.Loop, gives: ValueType, args: list[_Slot], *job: Any) -> _Slot:
        if (loop, *job) not in self._known:
            ready = max(argument.ready for argument in args)
            result = self._known[loop, *job] = self.reserve(gives, ready=ready + 1)
            self._jobs.setdefault((ready, loop), []).append((*job, result.at))
        return self._known[loop, *job]

    def _number(self, slot: _Slot) -> _Slot:
        if slot.type != "flag":
            return slot
        if slot.ready == 0 and self.start[slot.at] is not None:
            return self.reserve("number", float(self.start[slot.at]))
        return self._add(loops.unary, "number", [slot], float, slot.at)

    def _indicator(self, source: _Slot, values: list[Scalar]) -> _Slot:
        if source.at not in self._indicators:
            self._indicators[source.at] = {}
            self._jobs.setdefault((source.ready, loops.indicate), []).append(
                (self._indicators[source.at].get, source.at)
            )
        result = self.reserve("flag", 0, source.ready + 1)
        for value in values:
            self._indicators[source.at].setdefault(value, []).append(result.at)
        return result

    def _lookup(self, by: list[_Slot], keys: list[Any], values: list[Any], default: Any, gives: ValueType) -> _Slot:
        if len(by) == 1:
            return self._add(loops.look_up, gives, by, dict(zip(keys[0], values, strict=True)).get, default, by[0].at)
        table = dict(zip(zip(*keys, strict=True), values, strict=True))
        return self._add(loops.look_up_jointly, gives, by, table.get, default, itemgetter(*(key.at for key in by)))


def _as(value_type: ValueType, value: Scalar) -> Scalar:
    return value if value is None or value_type == "string" else int(value) if value_type == "flag" else float(value)
