"""What a search tried, as data for reports."""

from dataclasses import dataclass

from featsmith.learn.step import BaseStep


@dataclass(frozen=True)
class Trial:
    """One change that the search judged by cross-validation on the training rows."""

    # In words, such as "the mean target of the nearest rows by latitude and longitude".
    description: str
    # Its steps, as Python.
    code: str
    # The names of its features. For a kept change, those that are in the final recipe.
    features: tuple[str, ...]
    # The percentage by which the loss fell when it was added, and that figure's standard error.
    gain: float
    noise: float


@dataclass(frozen=True)
class Findings:
    # Unfitted, for a Recipe.
    steps: list[BaseStep]
    kept: list[Trial]
    rejected: list[Trial]
    # By the name of each new feature, the percentage by which the held-out loss rises when it is shuffled.
    # The features of one step are shuffled together, and share their figure.
    contributions: dict[str, float]
