"""The commands. Each imports its job when it runs, so that help appears at once."""

import shlex
from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Argument, Exit, Option, Typer

from featsmith import __version__
from featsmith.cli import options as o
from featsmith.cli.help import Command, Group, examples
from featsmith.cli.options import flag, reads_a_table
from featsmith.cli.terminal import show, show_code, show_data, showing_progress, tell, tell_lines
from featsmith.phrases import count

Dialect = Literal["duckdb", "postgres", "sqlite", "spark"]
Folder = Annotated[Path, flag("The folder to write in.", "--out", "-o", value="DIR")]


app = Typer(
    cls=Group,
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode="rich",
    context_settings={"help_option_names": ["--help", "-h"]},
    epilog=examples("demo", "fit flights.csv --target late", "apply featsmith-out/recipe.json new.csv -o features.csv"),
)


def _show_version(asked: bool) -> None:
    if asked:
        show(f"featsmith {__version__}")
        raise Exit


@app.callback()
def featsmith(
    version: Annotated[
        bool, Option("--version", help="Show the version.", metavar="", callback=_show_version, is_eager=True)
    ] = False,
) -> None:
    """From a raw table to features that are shown to help, as one recipe file that runs anywhere."""


@app.command(cls=Command, epilog=examples("demo", "demo --model linear --out linear-demo"))
def demo(out: Folder = Path("featsmith-demo"), model: o.Model = "trees", as_json: o.AsJson = False) -> None:
    """Try the main job on a simulated network log."""
    tell("Looking for features that tell attacks from ordinary traffic in a simulated network log.")
    with showing_progress():
        from featsmith.jobs import learning

        study = learning.demo(out, model=model)
    tell_lines("")
    show(study, as_json)
    log, new, recipe = (shlex.quote(str(out / name)) for name in (*learning.DEMO_FILES, learning.RECIPE))
    _wrote(out, learning.FIT_FILES + learning.DEMO_FILES)
    tell_lines(
        "",
        f"Open {out / learning.REPORT} for the evidence. Then try:",
        f"  featsmith show {recipe}",
        f"  featsmith apply {recipe} {new} -o features.csv",
        f"  featsmith profile {log} --target attack",
    )


@app.command(
    cls=Command,
    epilog=examples(
        "fit flights.csv --target late --drop air_time --time departure",
        "fit visits.xlsx --target ill --group patient --model linear",
        "fit june.parquet --target late --recipe may/recipe.json --out june",
    ),
)
@reads_a_table()
def fit(
    reading: Any,
    data: o.Data,
    target: o.Target,
    out: Folder = Path("featsmith-out"),
    as_json: o.AsJson = False,
    drop: o.Drop = None,
    keep: Annotated[
        list[str] | None,
        flag("Use a column though it looks like a leak, or is new to --recipe.", value="COLUMN", panel=o.ROWS),
    ] = None,
    group: o.Group = None,
    time: o.Time = None,
    task: o.Task = None,
    model: o.Model = "trees",
    metric: o.Metric = None,
    random_state: o.Seed = 0,
    recipe: Annotated[
        Path | None, flag("Judge and refit this recipe's steps, with no search.", value="RECIPE", panel=o.SEARCH)
    ] = None,
    time_limit: Annotated[
        float | None, flag("Stop searching after about this long.", value="SECONDS", panel=o.SEARCH)
    ] = None,
    max_features: Annotated[int | None, flag("Make no more features than this.", value="N", panel=o.SEARCH)] = None,
    portable: Annotated[
        Dialect | None,
        flag("Use only steps that run in duckdb, postgres, sqlite or spark.", value="DIALECT", panel=o.SEARCH),
    ] = None,
) -> None:
    """Find features, test them on untouched rows, and save the recipe.

    Writes recipe.json, report.html and train.parquet, which has the features to train a model on.
    """
    with showing_progress():
        from featsmith.jobs import learning

        study = learning.fit(
            data,
            target,
            out,
            reading,
            recipe=recipe,
            drop=drop or (),
            keep=keep or (),
            group=group,
            time=time,
            task=task,
            model=model,
            metric=metric,
            random_state=random_state,
            time_limit=time_limit,
            max_features=max_features,
            portable=portable,
        )
    show(study, as_json)
    _wrote(out, learning.FIT_FILES)


@app.command(
    cls=Command,
    epilog=examples("apply recipe.json new.csv -o features.parquet", "apply recipe.json new.xlsx -o f.csv --keep id"),
)
@reads_a_table("like")
def apply(
    reading: Any,
    recipe: o.RecipeFile,
    data: o.Data,
    out: Annotated[Path, flag("A .csv, .tsv, .parquet, .arrow or .jsonl file to write.", "--out", "-o", value="FILE")],
    keep: o.Carried = None,
    in_sample: Annotated[
        bool, flag("Treat the recipe's own training table as new rows, so that its labels leak.", "--in-sample")
    ] = False,
    as_json: o.AsJson = False,
) -> None:
    """Compute a recipe's features for a file of any size.

    Says what is new in the data: unseen levels, new gaps, and values far outside the training range.
    """
    with showing_progress():
        from msgspec import to_builtins

        from featsmith.jobs import applying

        done = applying.apply(recipe, data, out, reading, keep=keep or (), in_sample=in_sample)
    if as_json:
        show_data(to_builtins(done))
        return
    if done.cross_fitted:
        tell(
            "Note: This is the recipe's training table, so it got cross-fitted values: none holds its row's own label."
        )
    if done.novelties:
        tell_lines("New in this data:", *(f"  {novelty}" for novelty in done.novelties))
    tell_lines(f"Wrote {count(done.rows, 'row')} of {count(len(done.features), 'feature')} to {out}")


@app.command(
    cls=Command, epilog=examples("profile flights.csv", "profile flights.csv --target late --out profile.html")
)
@reads_a_table()
def profile(
    reading: Any,
    data: o.Data,
    target: Annotated[str | None, flag("Relate each column to this one.", "--target", "-t", value="COLUMN")] = None,
    out: Annotated[Path | None, flag("Write the full profile as an HTML page.", "--out", "-o", value="FILE")] = None,
    as_json: o.AsJson = False,
    drop: o.Drop = None,
    group: o.Group = None,
    time: o.Time = None,
    task: o.Task = None,
) -> None:
    """Describe a table, and name the step that treats each problem."""
    with showing_progress():
        from featsmith.jobs import learning

        found = learning.profile(data, target, out, reading, drop=drop or (), group=group, time=time, task=task)
    show(found, as_json)
    if out:
        tell_lines("", f"Wrote {out}")
    elif not as_json:
        tell_lines("", "For charts and a starter recipe, add --out profile.html")


@app.command(
    cls=Command,
    epilog=examples(
        "compare flights.csv --target late mine.json featsmith-out/recipe.json",
        "compare flights.csv --target late mine.json --model linear --metric roc_auc",
    ),
)
@reads_a_table()
def compare(
    reading: Any,
    data: o.Data,
    recipes: Annotated[list[Path], Argument(metavar="RECIPE...", help="The recipe files.", readable=False)],
    target: o.Target,
    as_json: o.AsJson = False,
    drop: o.Drop = None,
    group: o.Group = None,
    time: o.Time = None,
    task: o.Task = None,
    model: o.Model = "trees",
    metric: o.Metric = None,
    cv: Annotated[int, flag("The number of folds.", value="N", panel=o.JUDGING)] = 5,
    repeats: Annotated[
        int | None, flag("How often the folds are dealt. Otherwise 1 to 3, by size.", value="N", panel=o.JUDGING)
    ] = None,
    random_state: o.Seed = 0,
) -> None:
    """Cross-validate recipes beside the baseline, on the same folds.

    Each recipe's steps are fitted afresh inside every fold.

    A recipe that fit found in these same rows has an advantage here: trust fit's own verdict for it.
    """
    with showing_progress():
        from featsmith.jobs import learning

        comparison = learning.compare(
            data,
            target,
            recipes,
            reading,
            drop=drop or (),
            group=group,
            time=time,
            task=task,
            model=model,
            metric=metric,
            cv=cv,
            repeats=repeats,
            random_state=random_state,
        )
    show(comparison, as_json)


@app.command("show", cls=Command, epilog=examples("show recipe.json", "show recipe.json --python"))
def describe(
    recipe: o.RecipeFile,
    python: Annotated[bool, flag("Print the steps as Python to paste and edit.", "--python")] = False,
    as_json: o.AsJson = False,
) -> None:
    """List the columns that a recipe needs, and each feature's formula."""
    if python:
        from featsmith.recipe import Recipe

        show_code(repr(Recipe.from_file(recipe)))
    else:
        from featsmith.jobs.describing import Description

        show(Description(recipe), as_json)


@app.command(
    cls=Command,
    epilog=examples("sql recipe.json --dialect postgres --table analytics.flights --keep id > features.sql"),
)
def sql(
    recipe: o.RecipeFile,
    dialect: Annotated[Dialect, flag("duckdb, postgres, sqlite or spark.", value="DIALECT")],
    table: Annotated[str, flag("The table to select from, perhaps with its schema.", value="NAME")],
    keep: o.Carried = None,
) -> None:
    """Print a recipe as one SELECT, for a view or a dbt model."""
    from featsmith.fitted.recipe import load

    show_code(load(recipe).to_sql(dialect, table=table, keep=keep or ()))


def _wrote(folder: Path, names: tuple[str, ...]) -> None:
    tell_lines("", f"Wrote in {folder}: {', '.join(names)}")
