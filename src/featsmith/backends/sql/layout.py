"""The collected columns and joins as the text of one query: a CTE for each learnt table and each stage."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import pairwise

from featsmith.backends.sql.expressions import Builder, Join, Sql, Stored
from featsmith.backends.sql.tables import MOST_JOINS
from featsmith.errors import FeatsmithError

# PostgreSQL and SQLite copy a CTE's expression into each of its uses, which compounds from stage to stage. A stage is
# fenced off before the copies in one column pass this many characters, and no sooner: a fence also stops filters.
_MOST_INLINED = 5_000
# Spark's analyser takes two or three passes for each stage, and by default gives up after a hundred.
_STAGES_SPARK_RESOLVES = 30
_INPUTS_COMMENT = "-- Reads each column as it was read in training, from its own type or from text. No feature yet."
_ROWS_PER_LINE = 4
_WIDEST_CASE = 100
_QUOTED_OR_KEYWORD = re.compile(r"""'[^']*'|"[^"]*"|`[^`]*`|\b(?:CASE|WHEN|ELSE|END)\b""")
# After this, the dialects disagree on where a quotation ends. Such a column stays on one line.
_ESCAPED_QUOTE = re.compile(r"""\\['"`]""")


def render(sql: Builder, source: str, outputs: Sequence[tuple[str, Sql]]) -> str:
    """`source` is the FROM clause that the first stage reads."""
    columns, results = _without_needless_columns(sql, outputs)
    stages: dict[int, list[Stored]] = defaultdict(list)
    joins: dict[int, list[Join]] = defaultdict(list)
    for column in columns:
        stages[column.value.stage].append(column)
    for join in sql.joins:
        joins[join.condition.stage].append(join)
    order = sorted(stages)
    # What each stage computes; the final SELECT counts as one more.
    work = [[c.value for c in stages[stage]] + [j.condition for j in joins[stage]] for stage in order]
    work.append([value for _, value in results])
    last_read = {alias: position for position, values in enumerate(work) for value in values for alias in value.reads}
    fenced = _fences([stages[stage] for stage in order], [len(joins[stage]) for stage in order], work)

    ctes = [_learnt_table(sql, join) for join in sql.joins]
    carried: list[str] = []
    for position, stage in enumerate(order):
        items = [_item(column.value.text, column.alias) for column in stages[stage]]
        if carried and len(carried) + len(items) <= (sql.dialect.most_columns or len(carried) + len(items)):
            items.insert(0, [f"{source}.*"])
        elif carried:
            carried = [alias for alias in carried if last_read.get(alias, 0) > position]
            items = [[alias] for alias in carried] + items
        carried = carried + [column.alias for column in stages[stage]]
        _check_width(sql, len(carried))
        lines = [*_select(items, source), *(f"LEFT JOIN {j.name} ON {j.condition.text}" for j in joins[stage])]
        if position in fenced and sql.dialect.fence:
            lines.append(sql.dialect.fence)
        source = sql.name(f"stage_{position}" if position else "inputs")
        ctes.append(_cte(source, lines if position else [_INPUTS_COMMENT, *lines]))
    _check_width(sql, len(results))
    items = [_item(value.text, name) for name, value in results]
    lines = [f"WITH {', '.join(ctes)}"] * bool(ctes) + list(_select(items, source))
    if sql.dialect.name == "spark" and len(order) > _STAGES_SPARK_RESOLVES:
        lines.insert(0, f"-- Spark may ask for: SET spark.sql.analyzer.maxIterations = {10 * len(order)}")
    return "\n".join(lines)


def _without_needless_columns(
    sql: Builder, outputs: Sequence[tuple[str, Sql]]
) -> tuple[list[Stored], list[tuple[str, Sql]]]:
    """A column that only its own output reads is computed in the final SELECT."""
    readers = [*(c.value for c in sql.stored), *(j.condition for j in sql.joins), *(value for _, value in outputs)]
    uses = Counter(alias for value in readers for alias in value.reads)
    movable = {column.alias: column.value for column in sql.stored if uses[column.alias] == 1 and not column.pinned}
    moved = {value.text for _, value in outputs} & movable.keys()
    results = [(sql.dialect.identifier(name), movable.get(value.text, value)) for name, value in outputs]
    return [column for column in sql.stored if column.alias not in moved], results


def _fences(stages: list[list[Stored]], joins: list[int], work: list[list[Sql]]) -> set[int]:
    fenced, inlined, joined = set(), Counter[str](), 0
    for position, values in enumerate(work):
        joining = joins[position] if position < len(joins) else 0
        copied = max((sum(inlined[alias] for alias in value.reads) for value in values), default=0)
        if copied > _MOST_INLINED or joined + joining > 2 * MOST_JOINS:
            fenced.add(position - 1)
            inlined, joined = Counter(), 0
        joined += joining
        for column in stages[position] if position < len(stages) else ():
            inlined[column.alias] = len(column.value.text) + sum(inlined[alias] for alias in column.value.reads)
    return fenced


def _check_width(sql: Builder, columns: int) -> None:
    if (most := sql.dialect.most_columns) and columns > most:
        raise FeatsmithError(
            f"{sql.dialect.title} allows {most:,} columns in a query, and this recipe needs {columns:,} at once. "
            "Select fewer features, for example with SelectBest or OneHot(max_levels=...)."
        )


def _item(text: str, alias: str) -> list[str]:
    """The lines of one column. A long CASE gets a line for each branch."""
    if text == alias:
        return [alias]
    breaks: dict[int, int] = {}
    open_cases: list[list[int]] = []
    breakable = len(text) > _WIDEST_CASE and not _ESCAPED_QUOTE.search(text)
    for token in _QUOTED_OR_KEYWORD.finditer(text) if breakable else ():
        if token[0] == "CASE":
            open_cases.append([token.start()])
        elif token[0] in ("WHEN", "ELSE"):
            open_cases[-1].append(token.start())
        elif token[0] == "END":
            start, *branches = open_cases.pop()
            if token.start() - start > _WIDEST_CASE:
                breaks |= dict.fromkeys(branches, len(open_cases) + 1) | {token.start(): len(open_cases)}
    text = f"{text} AS {alias}"
    cuts = pairwise([0, *sorted(breaks), len(text)])
    return ["  " * breaks.get(start, 0) + text[start:end].rstrip() for start, end in cuts]


def _select(items: list[list[str]], source: str) -> Iterator[str]:
    yield "SELECT"
    for position, (*lines, last) in enumerate(items, 1):
        yield from (f"  {line}" for line in (*lines, last + "," * (position < len(items))))
    yield f"FROM {source}"


def _cte(name: str, lines: list[str]) -> str:
    return "\n  ".join([f"{name} AS (", *lines]) + "\n)"


def _learnt_table(sql: Builder, join: Join) -> str:
    rows = [f"({', '.join(row)})" for row in zip(*(literals for _, literals in join.columns.values()), strict=True)]
    lines = [", ".join(rows[start : start + _ROWS_PER_LINE]) for start in range(0, len(rows), _ROWS_PER_LINE)]
    # SQLite gives these names itself, and has no syntax for others.
    raw = [f"column{index + 1}" for index in range(len(join.columns))]
    alias = "" if sql.dialect.name == "sqlite" else f" AS learnt ({', '.join(raw)})"
    items = [f"CAST({r} AS {cast}) AS {name}" for r, (name, (cast, _)) in zip(raw, join.columns.items(), strict=True)]
    body = [*_select([[item] for item in items], "(VALUES"), *(f"  {line}," for line in lines[:-1]), f"  {lines[-1]}"]
    # Fenced, SQLite materialises the table with its casts done, and can then index it.
    return _cte(join.name, [*body, f"){alias}", *[str(sql.dialect.fence)] * (sql.dialect.name == "sqlite")])
