"""Additive scores, such as a Scorecard's, read back out of their formulas as curves and tables of points."""

from bisect import bisect_left
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
import polars as pl

from featsmith.backends.program import Assignment, Program
from featsmith.formula.nodes import Call, Column, Constant, Formula, Scalar, plain
from featsmith.formula.printer import quote
from featsmith.table.values import as_text


@dataclass(frozen=True)
class Key:
    """One column of a table, with a value for each cell. None is a gap."""

    column: str
    values: list[Scalar]
    # If given, the values number the ranges between these edges, and a range holds its upper edge.
    edges: list[float] | None = None

    @property
    def exact_numbers(self) -> bool:
        return self.edges is None and not any(isinstance(value, str) for value in self.values)

    def label(self, cell: int, digits: int = 6) -> str:
        value = self.values[cell]
        if value is None or self.edges is None:
            return _rounded(value, digits) if isinstance(value, float) and value % 1 else as_text(value) or "(missing)"
        ends = [_rounded(edge, digits) for edge in self.edges[max(int(value) - 1, 0) : int(value) + 1]]
        return f"{ends[0]} to {ends[1]}" if len(ends) == 2 else f"{'over' if value else 'up to'} {ends[0]}"

    def recut(self, other: "Key") -> list[Scalar]:
        """For each cell, the range of `other` that holds the middle of its own."""
        if self.edges is None or other.edges is None or other is self:
            return self.values
        inner = [low / 2 + high / 2 for low, high in pairwise(self.edges)]
        middles = [self.edges[0], *inner, np.nextafter(self.edges[-1], np.inf)]
        return [None if at is None else bisect_left(other.edges, middles[int(at)]) for at in self.values]


@dataclass(frozen=True)
class Table:
    """Points for each cell. Whatever matches no cell scores 0."""

    keys: tuple[Key, ...]
    points: list[float]

    def label(self, cell: int, digits: int = 6) -> str:
        return "; ".join(key.label(cell, digits) for key in self.keys)


@dataclass(frozen=True)
class Term:
    """What some columns add to a score."""

    # Of the assignments whose sum it is.
    ids: tuple[str, ...]
    # They add up. There are several where the same numbers are cut into ever finer ranges.
    tables: tuple[Table, ...]
    # Whether the points of its one table are joined by straight lines, and stay level beyond the ends.
    curve: bool = False
    # For a slope, the number by whose standardised value the points are multiplied.
    times: str | None = None
    # The standard deviation of its points.
    spread: float = 0.0

    @property
    def columns(self) -> list[str]:
        return [key.column for key in self.tables[0].keys]

    @property
    def name(self) -> str:
        columns = " × ".join(self.columns)
        if self.times is not None:
            return f"slope of {self.times} by {columns}"
        key, *others = self.tables[0].keys
        # The same number may have a curve too.
        return columns if self.curve or others or not key.exact_numbers else f"{columns} by exact value"

    def summed(self, on: Table | None = None) -> Table:
        """All its tables together, at the middles of the cells of one of them: by default, the finest."""
        on = on or self.tables[-1]
        if len(self.tables) == 1:
            return on
        totals = np.zeros(len(on.points))
        for table in self.tables:
            known = dict(zip(zip(*(key.values for key in table.keys), strict=True), table.points, strict=True))
            totals += [known.get(cell, 0.0) for cell in zip(*map(Key.recut, on.keys, table.keys), strict=True)]
        return Table(on.keys, totals.tolist())

    def extremes(self, digits: int = 4) -> list[tuple[str, float]]:
        """The label and the points of the lowest cell and of the highest."""
        table = self.summed()
        cells = [int(pick(table.points)) for pick in (np.argmin, np.argmax)]
        return [(table.label(cell, digits), table.points[cell]) for cell in cells]


@dataclass(frozen=True)
class Score:
    """`base` plus its terms, held within `limits`. If `multiplied`, the feature is e to the power of that."""

    id: str
    name: str
    base: float
    # The strongest first.
    terms: tuple[Term, ...]
    limits: tuple[float, float]
    multiplied: bool

    def formula(self, most_terms: int = 6) -> str:
        """With `points(x)` standing for a term."""
        parts = [f"{self.base:.6g}"]
        for term in self.terms[:most_terms]:
            slope = f"standardised({quote(term.times)}) * " if term.times else ""
            parts.append(f"{slope}points({', '.join(map(quote, term.columns))})")
        if len(self.terms) > most_terms:
            parts.append(f"<{len(self.terms) - most_terms:,} more>")
        total = f"clip({' + '.join(parts)}, {self.limits[0]:.6g}, {self.limits[1]:.6g})"
        return f"exp({total})" if self.multiplied else total


def scores(program: Program, spreads: Mapping[str, float] | None = None) -> list[Score]:
    """Every assignment that is a clipped sum of curves and tables.

    `spreads` were measured on rows, and go by each term's first id. Without them, each knot and cell counts as one row.
    """
    reader = _Reader(program, spreads or {})
    return [score for assignment in program.assignments if (score := reader.score(assignment))]


def points_frame(program: Program) -> pl.DataFrame:
    """Each score's base, and then the knots and cells of its terms."""
    rows = []
    for score in scores(program):
        rows.append((score.name, "(base)", "", score.base))
        for term in score.terms:
            for table in term.tables:
                rows += [(score.name, term.name, table.label(cell), value) for cell, value in enumerate(table.points)]
    return pl.DataFrame(rows, dict.fromkeys(("score", "term", "at"), pl.String) | {"points": pl.Float64}, orient="row")


def term_summaries(program: Program) -> list[dict[str, str]]:
    """A row for each term, with the knot or cell that scores least and the one that scores most."""
    rows = []
    for score in scores(program):
        for term in score.terms:
            low, high = (f"{_rounded(value, 3)} at {cell}" for cell, value in term.extremes())
            rows.append({"score": score.name, "term": term.name, "fewest points": low, "most points": high})
    return rows


class _Reader:
    def __init__(self, program: Program, spreads: Mapping[str, float]) -> None:
        self._formulas = {assignment.id: assignment.formula for assignment in program.assignments}
        self._names = program.names()
        self._spreads = spreads

    def score(self, assignment: Assignment) -> Score | None:
        node = assignment.formula
        inner = node.args[0] if isinstance(node, Call) and node.op == "exp" else node
        match inner:
            case Call("least", (Call("greatest", (Call("weighted_sum", (first, *rest), params), floor)), ceiling)):
                base, low, high = map(self._constant, (first, floor, ceiling))
                terms = self._terms(rest)
                plain_sum = set(plain(params["weights"])) == {1} and not params["offset"]
                if plain_sum and terms and base is not None and low is not None and high is not None:
                    return Score(assignment.id, assignment.name, base, terms, (low, high), inner is not node)
        return None

    def _constant(self, node: Formula) -> float | None:
        found = self._formulas.get(node.id) if isinstance(node, Column) else node
        return found.value if isinstance(found, Constant) and isinstance(found.value, float) else None

    def _terms(self, addends: Sequence[Formula]) -> tuple[Term, ...]:
        """Empty if any of the addends is of another form, since a part of a sum would mislead."""
        terms: dict[object, Term] = {}
        for addend in addends:
            if not isinstance(addend, Column):
                return ()
            match self._formulas.get(addend.id):
                case Call("lookup", (Call("is_missing", (Column(id),)),), {"keys": [flags], "values": values}):
                    gaps = dict(zip(map(bool, plain(flags)), plain(values), strict=True))
                    place: object = (self._names[id], None)
                    terms[place] = _with_gaps(terms.get(place), self._names[id], addend.id, gaps)
                case formula:
                    if (term := self._term(addend.id, formula)) is None:
                        return ()
                    binned = all(key.edges for key in term.tables[0].keys)
                    place = (*term.columns, term.times) if term.curve else (term.name,) if binned else addend.id
                    if place in terms and binned:
                        term = replace(term, ids=terms[place].ids + term.ids, tables=terms[place].tables + term.tables)
                    terms[addend.id if place in terms and not binned else place] = term
        measured = [replace(t, spread=self._spreads.get(t.ids[0]) or _spread_of_cells(t)) for t in terms.values()]
        return tuple(sorted(measured, key=lambda term: -term.spread))

    def _term(self, id: str, formula: Formula | None) -> Term | None:
        match formula:
            case Call("multiply", (Call("coalesce", (Call("interpolate", (Column(times),)), Constant(0))), slope)):
                term = self._term(id, slope)
                return term and replace(term, times=self._names[times])
            case Call("coalesce", (Call("interpolate", (Column(x),), {"xs": xs, "ys": ys}), Constant(0))):
                return Term((id,), (Table((Key(self._names[x], plain(xs)),), plain(ys)),), curve=True)
            case Call("lookup", by, {"keys": levels, "values": values, "default": 0}):
                keys = tuple(filter(None, map(self._key, by, plain(levels))))
                numbers = plain(values)
                if len(keys) == len(by) and numbers and all(isinstance(n, float | int) for n in numbers):
                    return Term((id,), (Table(keys, numbers),))
        return None

    def _key(self, formula: Formula, values: list[Scalar]) -> Key | None:
        match formula:
            case Column(id):
                return Key(self._names[id], values)
            case Call("bucket", (Column(id),), {"edges": edges, "values": places, "closed": "right"}):
                if len(edges) and plain(places) == list(range(len(edges) + 1)) and {*values} <= {*plain(places), None}:
                    return Key(self._names[id], values, plain(edges))
        return None


def _with_gaps(curve: Term | None, column: str, id: str, gaps: Mapping[bool, float]) -> Term:
    """A number's curve and its points for being known or missing, as one term."""
    known, missing = gaps.get(False, 0.0), gaps.get(True, 0.0)
    if curve is None:
        return Term((id,), (Table((Key(column, ["(known)", None]),), [known, missing]),))
    (table,) = curve.tables
    joined = Table((Key(column, [*table.keys[0].values, None]),), [*(y + known for y in table.points), missing])
    return replace(curve, ids=(*curve.ids, id), tables=(joined,))


def _spread_of_cells(term: Term) -> float:
    """A slope moves the score even where all its cells agree."""
    points = np.array(term.summed().points)
    return float(points.std() if term.times is None else np.sqrt(np.mean(points**2)))


def _rounded(value: float, digits: int) -> str:
    """Never to fewer digits than the whole part has, and two more for a fraction."""
    return f"{value:.{min(max(digits, len(str(abs(int(value)))) + 2), 15)}g}"
