"""Rewrite the parts of the manual that come from the code.

    python docs/generate.py            the steps, flags, limits and the examples' sources
    python docs/generate.py --outputs  also run the commands and scripts whose output the manual shows

A generated part stands between `<!-- name -->` and `<!-- end -->`.
"""

import dataclasses
import inspect
import io
import os
import re
import subprocess
import sys
import tempfile
from contextlib import chdir, redirect_stdout
from importlib import import_module
from pathlib import Path

from typer.main import get_command

from featsmith.cli.commands import app
from featsmith.learn.step import step_classes
from featsmith.recipe import import_catalogue

DOCS = Path(__file__).resolve().parent
PAGES_WITH_OUTPUT = ("tutorial.md", "command-line.md", "examples.md")

FAMILIES = {
    "Missing values": "missing",
    "Outliers": "outliers",
    "Shape and scale": "shape scale",
    "Bins": "bins",
    "Categories": "categories",
    "Encoding the target": "target_encoding scorecard repeats",
    "Neighbours": "neighbours",
    "Time": "time",
    "Network addresses": "network",
    "Text": "text",
    "Combining columns": "combine",
    "Adding and dropping rows": "rows",
    "Choosing columns": "drop select",
}

# What is limited, and the module and constant that hold the figure.
REFUSED = {
    "Fewest rows with a target, for `discover`": "study _FEWEST_ROWS",
    "Classes of a target": "learn.target MOST_CLASSES",
    "Features that one step makes": "steps.checks MOST_FEATURES",
    "Memory for the features of one step": "steps.checks MOST_BYTES",
    "Levels of a column, for `OneHot`": "steps.categories MOST_INDICATORS",
    "Bins of `Bin`": "steps.bins MOST_BINS",
    "Knots of `Spline`": "steps.shape MOST_KNOTS",
    "Words of `BagOfWords`": "formula.kernel_operations MOST_WORDS",
    "Components of `EmbedText`": "formula.kernel_operations MOST_COMPONENTS",
    "Columns of `Scorecard`": "steps.scorecard.step MOST_COLUMNS",
    "Classes of `Scorecard`": "steps.scorecard.step MOST_CLASSES",
    "Characters in a formula of `Derive`": "formula.parser MAX_CHARACTERS",
    "Nesting in a formula of `Derive`": "formula.parser MAX_DEPTH",
    "Size of a recipe file": "fitted.file MAX_BYTES",
    "Nesting in a recipe file": "fitted.validation MAX_DEPTH",
}
BOUNDED = {
    "Rows on which `discover` searches and tests; the recipe is then fitted on all": "study _MOST_ROWS",
    "Rows on which the search judges its ideas": "search.auto MOST_ROWS",
    "Rows in which leaks are looked for": "evaluate.leaks _MOST_ROWS",
    "Rows of a lazy frame from which `study.model` learns": "evaluate.candidate _MOST_LAZY_ROWS",
    "Rows of a lazy or Spark frame, for a step that needs rows in memory": "learn.training _MOST_SAMPLED_ROWS",
    "Values of a lazy frame whose quantiles are exact": "backends.streaming.rows MOST_VALUES_HELD",
    "Rows from which `Scorecard` learns": "steps.scorecard.step MOST_ROWS",
    "Rows that `KnnImpute` and `NeighbourTarget` store": "steps.neighbours MOST_STORED_ROWS",
    "Characters of a text that `EmbedText` reads": "backends.kernels.embedding MOST_CHARACTERS",
    "Levels of a column in which `apply` reports unseen ones": "table.novelty MOST_LEVELS",
    "Bytes in a feature's name; a longer one is shortened": "table.names MAX_BYTES",
    "Columns or features that a report lists": "report.page MOST_LISTED",
    "Unpacked size of a file from which `featsmith fit` streams it": "jobs.learning STREAMED_FROM_BYTES",
    "The same, for `featsmith apply`": "jobs.applying STREAMED_FROM_BYTES",
}


def steps() -> str:
    import_catalogue()
    families = {title: {} for title in FAMILIES}
    titles = {module: title for title, modules in FAMILIES.items() for module in modules.split()}
    for name, step in sorted(step_classes().items()):
        if step.__module__.startswith("featsmith."):
            families[titles[step.__module__.split(".")[2]]][name] = step
    index = [(title, ", ".join(f"[{name}](#{name.lower()})" for name in found)) for title, found in families.items()]
    sections = ["\n\n".join([f"## {title}", *map(_entry, found.values())]) for title, found in families.items()]
    return "\n\n".join([_table(("Family", "Steps"), index), *sections])


def _entry(step: type) -> str:
    fields = sorted(dataclasses.fields(step), key=lambda field: (field.kw_only, field.name == "keep"))
    parameters = [f"{field.name}={field.default!r}".replace("'", '"') for field in fields]
    if len(parameters) > 1:
        parameters.insert(1, "*")
    prose, prompt, example = inspect.getdoc(step).partition(">>>")
    signature = f"`fs.{step.__name__}({', '.join(parameters)})`"
    return f"### {step.__name__}\n\n{signature}\n\n{prose.strip()}\n\n```pycon\n{prompt}{example}\n```"


def flags() -> str:
    """A table for each panel of the help, in which a flag that commands share stands once."""
    panels = {}
    for name, command in get_command(app).commands.items():
        for option in (parameter for parameter in command.params if parameter.param_type_name == "option"):
            spelt = " ".join(filter(None, [", ".join(option.opts + option.secondary_opts), option.metavar]))
            usual = "" if option.default is None or option.default is False else f" Default: `{option.default}`."
            panel = panels.setdefault(option.rich_help_panel or "General", {})
            panel.setdefault((f"`{spelt}`", option.help + usual), []).append(name)
    tables = (
        (title, [(flag, ", ".join(names), text) for (flag, text), names in sorted(rows.items())])
        for title, rows in panels.items()
    )
    return "\n\n".join(f"### {title}\n\n{_table(('Flag', 'Commands', 'Meaning'), rows)}" for title, rows in tables)


def limits(listed: dict[str, str]) -> str:
    def figure(module: str, constant: str) -> str:
        value = getattr(import_module(f"featsmith.{module}"), constant)
        if value % 10**9 == 0:
            return f"{value // 10**9} GB"
        return f"{value // 2**20:,} MiB" if value % 2**20 == 0 else f"{value:,}"

    return _table(("What", "Limit"), [(what, figure(*place.split())) for what, place in listed.items()])


def _table(heads, rows) -> str:
    return "\n".join(f"| {' | '.join(cells)} |" for cells in (heads, ["---"] * len(heads), *rows))


def with_parts(text: str) -> str:
    """A page with its generated parts brought up to date."""
    makers = {"steps": steps, "flags": flags, "refused": lambda: limits(REFUSED), "bounded": lambda: limits(BOUNDED)}

    def part(found: re.Match) -> str:
        name = found[1]
        if name.startswith("examples/"):
            # Not fenced as `python`, because the examples have tests of their own.
            return f"<!-- {name} -->\n```py\n{(DOCS.parent / name).read_text('utf-8')}```\n<!-- end -->"
        return f"<!-- {name} -->\n{makers[name]()}\n<!-- end -->" if name in makers else found[0]

    return re.sub(r"<!-- (\S+) -->\n.*?<!-- end -->", part, text, flags=re.S)


def with_outputs(text: str) -> str:
    """Run a page's `console` and `python` blocks in order. A `text` block gets what the Python before it printed."""
    names, printed = {}, io.StringIO()

    def block(found: re.Match) -> str:
        language, body = found.groups()
        if language == "python":
            printed.truncate(printed.seek(0))
            with redirect_stdout(printed):
                exec(body, names)
        elif language == "text":
            body = printed.getvalue()
        elif language == "console":
            body = "".join(f"$ {command}\n{_run(command)}" for command in re.findall(r"^\$ (.*)", body, re.M))
        return f"```{language}\n{body}```"

    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        Path("examples").symlink_to(DOCS.parent / "examples")
        return re.sub(r"^```(\w+)\n(.*?)^```", block, text, flags=re.S | re.M)


def _run(command: str) -> str:
    environment = os.environ | {"PATH": os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])}
    done = subprocess.run(command, shell=True, env=environment, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
    if b"Traceback" in done.stdout:
        sys.exit(f"{command} failed:\n{done.stdout.decode()}")
    return done.stdout.decode()


if __name__ == "__main__":
    for page in sorted(DOCS.glob("*.md")):
        before = page.read_text("utf-8")
        after = with_parts(before)
        if "--outputs" in sys.argv and page.name in PAGES_WITH_OUTPUT:
            after = with_outputs(after)
        if after != before:
            page.write_text(after, "utf-8")
            print(f"Rewrote {page.name}")
