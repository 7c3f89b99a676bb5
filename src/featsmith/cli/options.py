"""The arguments and flags that several commands share. Each flag has the name of the library's option."""

import inspect
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Argument, BadParameter, Option

ROWS, JUDGING, SEARCH, READING = "Columns and rows", "Judging", "The search", "Reading the file"


def flag(help: str, *names: str, value: str = "", panel: str | None = None) -> Any:
    return Option(*names, help=help, metavar=value, rich_help_panel=panel)


Data = Annotated[
    Path, Argument(metavar="DATA", help="A CSV, TSV, Parquet, Arrow, JSON Lines or Excel file.", readable=False)
]
RecipeFile = Annotated[Path, Argument(metavar="RECIPE", help="A recipe file, such as fit writes.", readable=False)]
Target = Annotated[str, flag("The column to predict.", "--target", "-t", value="COLUMN")]
AsJson = Annotated[bool, flag("Print the result as JSON.", "--json")]
Carried = Annotated[
    list[str] | None, flag("Carry a column through untouched, such as a key. Repeat for more.", value="COLUMN")
]

Drop = Annotated[list[str] | None, flag("Leave a column out. Repeat for more.", value="COLUMN", panel=ROWS)]
Group = Annotated[
    str | None, flag("Rows that share this column's value stay on one side of a split.", value="COLUMN", panel=ROWS)
]
Time = Annotated[str | None, flag("Orders the rows: train on earlier, test on later.", value="COLUMN", panel=ROWS)]
Task = Annotated[
    Literal["binary", "multiclass", "regression"] | None,
    flag("binary, multiclass or regression, if the target's values mislead.", value="TASK", panel=ROWS),
]
Model = Annotated[
    Literal["trees", "linear", "random_forest", "extra_trees"],
    flag("What the features are for: trees, linear, random_forest or extra_trees.", value="NAME", panel=JUDGING),
]
Metric = Annotated[
    str | None,
    flag("A scikit-learn metric, such as roc_auc. Otherwise log loss or RMSE.", value="NAME", panel=JUDGING),
]
Seed = Annotated[int, flag("The seed of every random choice.", value="N", panel=JUDGING)]


def _reading(
    kinds: Annotated[
        list[str] | None,
        flag(
            "Declare a kind, as in port=category, or ordered levels, as in size=S,M,L. Repeat for more.",
            value="COLUMN=KIND",
            panel=READING,
        ),
    ] = None,
    missing: Annotated[
        list[str] | None,
        flag("A further mark of a gap, as in -999 or age=-1. Repeat for more.", value="MARK", panel=READING),
    ] = None,
    separator: Annotated[
        str | None, flag("What is between fields, such as ';' or tab.", value="MARK", panel=READING)
    ] = None,
    decimal: Annotated[str | None, flag("The decimal mark: '.' or ','.", value="MARK", panel=READING)] = None,
    day_first: Annotated[
        bool | None, flag("Whether 01/02/2025 is 1 February.", "--day-first/--no-day-first", panel=READING)
    ] = None,
    encoding: Annotated[str | None, flag("The character set, such as cp1251.", value="NAME", panel=READING)] = None,
    sheet: Annotated[str | None, flag("A sheet's name, or its position from 1.", value="NAME", panel=READING)] = None,
    like: Annotated[Path | None, flag("Read columns as this recipe does.", value="RECIPE", panel=READING)] = None,
    invalid: Annotated[
        Literal["error", "missing"],
        flag("What an unreadable value is: error or missing.", value="ACTION", panel=READING),
    ] = "error",
) -> dict[str, Any]:
    return {
        "kinds": _kinds(kinds or []) or None,
        "missing": _marks(missing or []) or None,
        "separator": separator,
        "decimal": decimal,
        "day_first": day_first,
        "encoding": encoding,
        "sheet": sheet,
        "like": like,
        "invalid": invalid,
    }


def reads_a_table(*without: str) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Give a command the flags of `read`, which it receives together as its first parameter."""
    flags = {name: flag for name, flag in inspect.signature(_reading).parameters.items() if name not in without}

    def decorate(command: Callable[..., None]) -> Callable[..., None]:
        @wraps(command)
        def with_flags(**given: Any) -> None:
            reading = _reading(**{name: given.pop(name) for name in flags})
            command(reading, **given)

        parameters = [*list(inspect.signature(command).parameters.values())[1:], *flags.values()]
        with_flags.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        with_flags.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
        return with_flags

    return decorate


def _kinds(declarations: list[str]) -> dict[str, str | list[str]]:
    kinds: dict[str, str | list[str]] = {}
    for declaration in declarations:
        column, _, kind = declaration.rpartition("=")
        if not column or not kind:
            raise BadParameter(f"{declaration!r} is not of the form port=category.", param_hint="--kinds")
        kinds[column] = [level.strip() for level in kind.split(",")] if "," in kind else kind
    return kinds


def _marks(marks: list[str]) -> list[str] | dict[str, list[str]]:
    by_column: dict[str, list[str]] = {}
    for column, _, mark in (mark.rpartition("=") for mark in marks):
        by_column.setdefault(column, []).append(mark)
    if "" in by_column and len(by_column) > 1:
        raise BadParameter("Name a column for every mark, as in age=-1, or for none.", param_hint="--missing")
    return by_column.get("") or by_column
