"""What a search tried, as data for reports."""

from dataclasses import dataclass

from featsmith.evaluate.evidence import Change
from featsmith.learn.step import BaseStep


@dataclass(frozen=True)
class Findings:
    # Unfitted, for a Recipe.
    steps: list[BaseStep]
    kept: list[Change]
    rejected: list[Change]
    # By the name of each new feature, the percentage by which the held-out loss rises when it is shuffled.
    # The features of one step are shuffled together, and share their figure.
    contributions: dict[str, float]
