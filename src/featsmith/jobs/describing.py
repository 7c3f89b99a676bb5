"""What a recipe file needs and makes."""

from pathlib import Path
from typing import Any

from featsmith.backends.sql.support import DIALECTS, runs_in
from featsmith.evaluate.results import Result
from featsmith.fitted.explain import explain
from featsmith.fitted.points import points_frame, term_summaries
from featsmith.fitted.recipe import load
from featsmith.phrases import count


class Description(Result):
    """A row for each feature, with the source columns before them."""

    def __init__(self, path: Path) -> None:
        self._fitted = fitted = load(path)
        self._dialects = [dialect for dialect in DIALECTS if runs_in(dialect, fitted.program)]
        target, steps = fitted.content.target, [stored.step for stored in fitted.content.steps]
        purpose = f", to predict {target.name or 'the target'!r} ({target.task})" if target else ""
        self.heading = (
            f"{count(len(fitted.feature_names), 'feature')} from {count(len(fitted.inputs), 'column')}{purpose}."
        )
        self.notes = (
            f"Steps: {', '.join(steps) or 'none'}.",
            f"Runs as SQL in: {', '.join(self._dialects) or 'no dialect'}.",
        )

    def records(self) -> list[dict[str, Any]]:
        return [row._asdict() for row in explain(self._fitted.program)]

    def _facts(self) -> dict[str, Any]:
        content = self._fitted.content
        return {
            "target": content.target and content.target.name,
            "task": content.target and content.target.task,
            "inputs": {field.name: field.kind for field in self._fitted.inputs},
            "steps": [stored.step for stored in content.steps],
            "dialects": self._dialects,
            "points": points_frame(self._fitted.program).to_dicts(),
        }

    def _tables(self) -> list[list[dict[str, Any]]]:
        return [
            [{"column": field.name, "kind": field.kind} for field in self._fitted.inputs],
            [{name: row[name] for name in ("feature", "step", "formula")} for row in self.records()],
            term_summaries(self._fitted.program),
        ]
