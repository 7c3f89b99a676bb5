"""What a search tried, as data for reports."""

from dataclasses import dataclass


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
