"""A program as one SELECT."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from featsmith.backends.program import Program
from featsmith.backends.record import evaluate
from featsmith.backends.sql import bounds, tables
from featsmith.backends.sql.arithmetic import ARITHMETIC, TAKE_UNCHECKED
from featsmith.backends.sql.bounds import Bounds
from featsmith.backends.sql.dialects import BY_NAME
from featsmith.backends.sql.expressions import Builder, Sql
from featsmith.backends.sql.inputs import read_input, write_output
from featsmith.backends.sql.layout import render
from featsmith.backends.sql.probit import probit
from featsmith.backends.sql.support import check_dialect, obstacles
from featsmith.errors import FeatsmithError
from featsmith.formula.nodes import Call, Column, Constant, Formula, ValueType, plain
from featsmith.formula.types import result_type, type_of

_COMPARISONS = {"equal": "=", "not_equal": "<>", "less": "<", "less_equal": "<=", "greater": ">", "greater_equal": ">="}
_SEE_MISSING = frozenset({"and", "or", "is_missing", "is_in", "coalesce", "where", "lookup"})
# SQLite's functions take at most 127 arguments.
_MOST_ARGUMENTS = 100


def to_sql(program: Program, dialect: str, table: str, keep: Sequence[str] = ()) -> str:
    """The features of `table`, after the untouched columns named in `keep`."""
    check_dialect(dialect)
    engine = BY_NAME[dialect]
    if found := list(dict.fromkeys(obstacles(dialect, program))):
        raise FeatsmithError(
            f"{engine.title} cannot run this recipe: {'; '.join(found[:8])}. Leave that out, or search with "
            f"portable={dialect!r}."
        )
    program = program.pruned()
    _check_names(program, keep)
    source, last_part = engine.table(table)
    sql = Builder(engine, last_part)
    compiler = _Compiler(sql)
    outputs = []
    # Qualified, because SQLite would take the quoted name of a column that it lacks for a string.
    for name in keep:
        sql.subject = name
        outputs.append((name, sql.store(Sql(f"t.{engine.identifier(name)}"), pinned=True)))
    for variable in program.inputs:
        sql.subject = variable.name
        compiler.named[variable.id] = read_input(sql, f"t.{engine.identifier(variable.name)}", variable.field)
    names = {variable.name for variable in program.inputs}
    for assignment in program.assignments:
        name = assignment.name or "value"
        sql.subject = f"{name}_{assignment.step.lower()}" if name in names and assignment.step else name
        names.add(name)
        compiler.named[assignment.id] = sql.store(sql.as_plain(sql.finite(compiler.compile(assignment.formula))))
    outputs += [(output.name, write_output(sql, compiler.named[output.id])) for output in program.outputs]
    return render(sql, f"{source} AS t", outputs)


def _check_names(program: Program, keep: Sequence[str]) -> None:
    if not (program.outputs or keep):
        raise FeatsmithError("The recipe has no features, so there is nothing to select.")
    program.check_keep(keep)
    folded = Counter(name.lower() for name in (*keep, *(output.name for output in program.outputs)))
    for name in keep:
        if folded[name.lower()] > 1:
            raise FeatsmithError(f"Cannot keep {name!r}: another column differs only in case, which SQL may ignore.")


class _Compiler:
    def __init__(self, sql: Builder) -> None:
        self._sql = sql
        self._lookups = tables.Lookups(sql)
        self.named: dict[str, Sql] = {}

    def compile(self, node: Formula) -> Sql:
        sql = self._sql
        if isinstance(node, Column):
            return self.named[node.id]
        if isinstance(node, Constant):
            return sql.constant(node.value, type_of(node, {}))
        args = [self.compile(argument) for argument in node.args]
        gives = result_type(node, [argument.type for argument in args])
        if node.op not in _SEE_MISSING and any(argument.is_null for argument in args):
            return sql.constant(None, gives)
        constants = tuple(argument.constant for argument in args if argument.constant is not None)
        if len(constants) == len(args):
            # An engine would work this out while planning, where no CASE keeps it from raising.
            return sql.constant(evaluate(Call(node.op, constants, node.params)), gives)
        if node.op not in TAKE_UNCHECKED:
            args = [sql.finite(argument) for argument in args]
        return self._call(node.op, args, {name: plain(value) for name, value in node.params.items()}, gives)

    def _call(self, op: str, args: list[Sql], params: dict[str, Any], gives: ValueType) -> Sql:
        sql, first = self._sql, args[0]
        match op:
            case "and" | "or":
                return sql.test(f"{{0}} {op.upper()} {{1}}", *map(sql.as_condition, args))
            case "not":
                return sql.test("NOT {0}", sql.as_condition(first))
            case "is_missing":
                return sql.test("{0} IS NULL", first)
            case "where":
                return self._choice("CASE WHEN {0} THEN {1} ELSE {2} END", [sql.as_condition(first)], args[1:], gives)
            case "coalesce":
                while len(args) > 1:
                    options, rest = args[:_MOST_ARGUMENTS], args[_MOST_ARGUMENTS:]
                    places = ", ".join(f"{{{index}}}" for index in range(len(options)))
                    args = [self._choice(f"COALESCE({places})", [], options, gives), *rest]
                return args[0]
            case "wall_clock":
                return sql.fill(sql.dialect.wall_clock, first, sql.constant(params["zone"], "string"), type="time")
            case "date_part":
                part = sql.fill(sql.dialect.date_parts[params["part"]], first, bounds=Bounds(-1e6, 1e6, 1))
                return sql.cast(part, "number")
            case "epoch_seconds":
                seconds = sql.fill(sql.dialect.epoch_seconds[first.type], first, bounds=Bounds(-1e13, 1e13, 1e-7))
                return sql.cast(seconds, "number")
        if op in _COMPARISONS:
            return sql.test(f"{{0}} {_COMPARISONS[op]} {{1}}", *map(sql.as_plain, args))
        args = [sql.as_number(argument) for argument in args]
        match op:
            case "is_in":
                return tables.is_in(sql, args[0], **params)
            case "lookup":
                return self._lookups.find(args, gives, **params)
            case "bucket":
                return tables.bucket(sql, args[0], gives, **params)
            case "interpolate":
                return tables.interpolate(sql, args[0], **params)
            case "probit":
                return probit(sql, args[0])
        return ARITHMETIC[op](sql, *args, **params)

    def _choice(self, template: str, conditions: list[Sql], options: list[Sql], gives: ValueType) -> Sql:
        sql = self._sql
        convert = sql.as_number if gives == "number" else sql.as_plain
        options = [sql.constant(None, gives) if option.is_null else convert(option) for option in options]
        known = bounds.of_either(option.bounds for option in options)
        chosen = sql.fill(template, *conditions, *options, type=gives, bounds=known)
        # Literals alone would make it an integer or a decimal.
        untyped = gives == "number" and all(option.constant is not None for option in options)
        return sql.cast(chosen, gives) if untyped else chosen
