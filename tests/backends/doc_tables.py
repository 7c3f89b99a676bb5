"""The manual's tables that come from the code. `python -m tests.backends.doc_tables` writes them."""

import re
from pathlib import Path

from featsmith.backends.sql.dialects import BY_NAME
from featsmith.backends.sql.support import runs_in
from featsmith.formula.operations import OPERATIONS
from tests.steps.cases import CASES, STEP_CLASSES

DOCS = Path(__file__).parents[2] / "docs"


def table(header, rows):
    return "".join(f"| {' | '.join(row)} |\n" for row in (header, ["---"] * len(header), *rows))


def support():
    steps = {}
    for name, step in sorted(STEP_CLASSES.items()):
        programs = [case.fitted().fitted_.program for case in CASES.values() if list(map(type, case.steps)) == [step]]
        found = [{runs_in(dialect, program) for program in programs} for dialect in BY_NAME]
        answers = tuple("some options" if len(runs) > 1 else "yes" if True in runs else "no" for runs in found)
        if not step.changes_rows:
            steps.setdefault(answers, []).append(f"`{name}`")
    rows = [(", ".join(names), *answers) for answers, names in sorted(steps.items(), reverse=True)]
    return table(["Steps", *(dialect.title for dialect in BY_NAME.values())], rows)


def operations():
    rows = [
        (f"`{name}`", ", ".join(f"`{param}`" for param in found.params), found.rule, "no" if found.kernel else "yes")
        for name, found in OPERATIONS.items()
    ]
    return table(["Operation", "Parameters", "Rule", "SQL"], rows)


PAGES = {"deployment.md": support, "recipe-file.md": operations}


def current(page):
    """The page as it should be."""
    marker = f"<!-- {PAGES[page].__name__} -->\n"
    before, after = re.split(f"{marker}.*?<!-- end -->", (DOCS / page).read_text("utf-8"), flags=re.DOTALL)
    return f"{before}{marker}\n{PAGES[page]()}\n<!-- end -->{after}"


if __name__ == "__main__":
    for page in PAGES:
        (DOCS / page).write_text(current(page), "utf-8")
