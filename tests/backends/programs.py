"""Programs for the back ends' tests: written by hand, merged, or drawn at random."""

import random

import polars as pl
from msgspec.structs import replace

from featsmith.backends.program import Assignment, Program
from featsmith.formula.functions import bucket, clip, coalesce, interpolate, is_in, lookup, weighted_sum, where
from featsmith.formula.nodes import Column, Constant, call, substitute
from featsmith.formula.types import type_of
from featsmith.table.schema import Field, Variable


def program_of(fields, formulas, outputs=None):
    """Ids are names here. `formulas` may read the fields and each other, and all are outputs unless some are named."""
    types = {field.name: field.value_type for field in fields}
    for name, formula in formulas.items():
        types[name] = type_of(formula, types)
    made = {
        name: Field(name, {"string": "category", "instant": "time"}.get(found, found), timezone=zone)
        for name, found in types.items()
        for zone in ["UTC" if found == "instant" else None]
    } | {field.name: field for field in fields}
    return Program(
        tuple(Variable(field.name, field) for field in fields),
        tuple(Assignment(name, formula, name) for name, formula in formulas.items()),
        tuple(Variable(name, made[name]) for name in outputs or formulas or types),
    )


def merged(programs, most=None):
    """One program that computes what all the named ones do, or so many features of each."""
    inputs, assignments, outputs = {}, [], []
    for number, (label, program) in enumerate(programs.items()):
        ids = {v.id: Column(inputs.setdefault(v.field, f"x{len(inputs)}")) for v in program.inputs}
        for assignment in program.assignments:
            formula = substitute(assignment.formula, ids)
            ids[assignment.id] = Column(f"f{len(assignments)}")
            assignments.append(Assignment(ids[assignment.id].id, formula, assignment.name, assignment.step))
        known = {output.id for output in outputs}
        outputs += [
            Variable(ids[v.id].id, replace(v.field, name=f"{label[:24]} {number} {index} {v.name[:24]}"))
            for index, v in enumerate(program.outputs)
            if ids[v.id].id not in known
        ][:most]
    return Program(tuple(Variable(id, field) for field, id in inputs.items()), tuple(assignments), tuple(outputs))


NUMBERS = [
    0.0,
    -0.0,
    1.0,
    -1.0,
    2.0,
    0.5,
    -0.5,
    0.1,
    0.3,
    3.0,
    -7.25,
    49.0,
    0.975,
    1e-9,
    -1e-17,
    710.0,
    -800.0,
    2.0**53,
]
EXTREMES = [1e200, -1e200, 1e-200, 1e-300, 1.5e308, -1.5e308, 5e-324, None, float("nan"), float("inf"), float("-inf")]
LEVELS = ["a", "B", "b", "it's", 'say "hi"', "back\\slash\\", "${env:HOME}", "{{ 1 }} {0}", "é\n%_", "--;", None]
FIELDS = [Field("a", "number"), Field("b", "number"), Field("yes", "flag"), Field("level", "category")]


def hard_rows(rows):
    draw = random.Random(0).choice
    values = NUMBERS + EXTREMES
    return pl.DataFrame(
        {
            "a": [values[row % len(values)] for row in range(rows)],
            "b": [draw(values) for _ in range(rows)],
            "yes": [draw([True, False, None]) for _ in range(rows)],
            "level": [draw([*LEVELS, "unseen"]) for _ in range(rows)],
        }
    )


class Formulas:
    """Random formulas over FIELDS.

    Libraries differ in the last digit of a logarithm or a sine. So what such a function gives goes only to operations
    that do not magnify an error, where 1e-9 remains a fair demand.
    """

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.draw = self.random.choice

    def any(self, depth):
        return self.draw([self.exact, self.rounded, self.rounded, self.flag, self.string])(depth)

    def constant(self):
        return self.draw([*NUMBERS, 1e200, 1e-200])

    def rising(self):
        return sorted({self.constant() for _ in range(self.draw([1, 3, 60]))})

    def exact(self, depth):
        if depth == 0:
            return self.draw(
                [Column("a"), Column("b")] * 4 + [Column("yes"), Constant(self.constant()), Constant(None)]
            )
        a, b, edges = self.exact(depth - 1), self.exact(self.random.randrange(depth)), self.rising()
        return self.draw(
            [
                *(lambda op=op: call(op, a, b) for op in ("add", "subtract", "multiply", "divide", "modulo")),
                *(lambda op=op: call(op, a, self.constant()) for op in ("subtract", "multiply", "divide")),
                *(lambda op=op: call(op, a, b) for op in ("least", "greatest", "coalesce")),
                *(lambda op=op: call(op, a) for op in ("negate", "abs", "sign", "floor", "sqrt")),
                lambda: (a - self.constant()) / self.constant(),
                lambda: clip(a, edges[0], edges[-1]),
                lambda: where(self.flag(depth - 1), a, b),
                lambda: bucket(a, edges, self.results(len(edges) + 1, NUMBERS), self.draw(["left", "right"])),
                lambda: self.lookup(depth, NUMBERS),
                lambda: self.flag(depth),
            ]
        )()

    def rounded(self, depth):
        a, b, xs = self.exact(max(depth - 1, 0)), self.exact(0), self.rising()
        if depth > 1 and self.random.random() < 0.3:
            inner = self.rounded(depth - 1)
            return self.draw(
                [inner * b, b / inner, -inner, call("sqrt", inner), coalesce(inner, b), clip(inner, -1, 2)]
            )
        return self.draw(
            [
                *(call(op, a) for op in ("log", "log1p", "exp", "expm1", "sin", "cos", "asin", "probit")),
                a**b,
                a ** self.constant(),
                weighted_sum([abs(a), abs(b)], [abs(self.constant()), 0.25], 0.0),
                interpolate(a, xs, [1 + self.random.random() for _ in xs]),
            ]
        )

    def flag(self, depth):
        if depth == 0:
            return Column("yes")
        a, b, text = self.exact(depth - 1), self.exact(self.random.randrange(depth)), self.string(depth - 1)
        comparisons = ("equal", "not_equal", "less", "less_equal", "greater", "greater_equal")
        return self.draw(
            [
                *(call(op, a, b) for op in (*comparisons, "and", "or")),
                ~a,
                call("is_missing", self.draw([a, text])),
                is_in(a, self.random.sample([*NUMBERS, None], self.draw([0, 1, 14]))),
                is_in(text, self.random.sample(LEVELS, self.draw([1, 4]))),
                text.equal(self.draw(LEVELS)),
                coalesce(a > b, 0),
            ]
        )

    def string(self, depth):
        if depth == 0:
            return Column("level")
        edges = self.rising()
        return self.draw(
            [
                lambda: coalesce(self.string(depth - 1), self.draw(LEVELS)),
                lambda: where(self.exact(depth - 1), self.string(depth - 1), self.draw(LEVELS)),
                lambda: bucket(self.exact(depth - 1), edges, ["first", *self.results(len(edges), LEVELS[:-1])]),
                lambda: self.lookup(depth, LEVELS[:-1]),
            ]
        )()

    def results(self, count, choices):
        return [self.draw([*choices, None]) for _ in range(count)]

    def lookup(self, depth, choices):
        options = [
            (self.exact(depth - 1), [*NUMBERS, None]),
            (self.string(depth - 1), LEVELS),
            (Column("yes"), [0.0, 1.0]),
        ]
        by = self.random.sample(options, self.draw([1, 2, 3]))
        rows = list(dict.fromkeys(tuple(self.draw(keys) for _, keys in by) for _ in range(self.draw([3, 200]))))
        values = [choices[0], *self.results(len(rows) - 1, choices)]
        return lookup(
            [key for key, _ in by], list(map(list, zip(*rows, strict=True))), values, *self.results(1, choices)
        )
