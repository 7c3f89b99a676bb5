"""All that a finished study found, as plain data. Its size does not grow with the number of rows."""

from dataclasses import dataclass
from typing import Literal

import polars as pl

from featsmith.backends.statistics import Floats
from featsmith.fitted.file import Task
from featsmith.fitted.recipe import FittedRecipe
from featsmith.table.schema import Kind

Verdict = Literal["better", "worse", "no clear difference"]


@dataclass(frozen=True)
class Difference:
    """How much better than the baseline a candidate scored. Positive is better, whatever the metric's direction."""

    # In the metric's units, with a 95% interval.
    gain: float
    low: float
    high: float
    verdict: Verdict


@dataclass(frozen=True)
class Leak:
    """A column, or several together, that gives the target away."""

    columns: tuple[str, ...]
    kind: Literal["copy", "determines", "formula", "row order"]
    # A whole sentence.
    reason: str


@dataclass(frozen=True)
class Change:
    """A change that the search judged on the training rows."""

    description: str
    code: str
    features: tuple[str, ...]
    # The percentage by which the loss fell, and its standard error.
    gain: float
    noise: float


@dataclass(frozen=True)
class FeatureNote:
    name: str
    kind: Kind
    formula: str
    # The step's class name; empty for a source column that passes through.
    step: str
    sources: tuple[str, ...]
    # The description of the addition that brought it, or empty.
    description: str
    # For a feature that the search made, the percentage by which the loss rose in cross-validation when it was
    # shuffled, together with the other features of its step.
    contribution: float | None


@dataclass(frozen=True)
class Sample:
    """Up to 20,000 training rows of the final features, cross-fitted, for plots against the target."""

    features: pl.DataFrame
    # The number, or the class's position in `Evidence.classes`. It is never missing.
    target: Floats


@dataclass(frozen=True)
class Importance:
    """How much worse the held-out score gets when these columns, which are correlated if several, are shuffled."""

    columns: tuple[str, ...]
    # In the metric's units, with its standard error.
    loss: float
    noise: float


@dataclass(frozen=True)
class Curve:
    x: list[float]
    y: list[float]


@dataclass(frozen=True)
class ClassFigures:
    """One class against the rest. Areas and curves are None without probabilities, or without rows on both sides."""

    label: str
    rows: int
    precision: float
    recall: float
    f1: float
    roc_area: float | None
    precision_recall_area: float | None
    # x is the false positive rate and y the true positive rate.
    roc: Curve | None
    # x is recall and y precision.
    precision_recall: Curve | None
    # x is the mean predicted probability in a bin, and y the share of its rows that are of this class.
    calibration: Curve | None


@dataclass(frozen=True)
class ClassificationFigures:
    classes: tuple[ClassFigures, ...]
    # A row for each true class and a column for each predicted one.
    confusion: list[list[int]]
    accuracy: float
    log_loss: float | None
    brier_score: float | None


@dataclass(frozen=True)
class RegressionFigures:
    rmse: float
    mae: float
    r2: float
    # A sample of the held-out rows, for plots of residuals.
    actual: list[float]
    predicted: list[float]


Figures = ClassificationFigures | RegressionFigures


@dataclass(frozen=True)
class CurvePoint:
    """The held-out scores after training on so many rows."""

    rows: int
    baseline: float
    recipe: float


@dataclass(frozen=True)
class Coefficient:
    """A linear model's weight. The built-in model standardises numbers, so theirs are per standard deviation."""

    feature: str
    # The feature itself, or one of its levels or bins, as in "age = [20, 30)".
    term: str
    sources: tuple[str, ...]
    value: float
    # The class that it speaks for; None for regression.
    label: str | None


@dataclass(frozen=True)
class Evidence:
    # One sentence, with the interval and how the rows were split.
    verdict: str
    target: str
    task: Task
    classes: tuple[str, ...]
    # "trees", "linear" or an estimator's class name.
    model: str
    metric: str
    greater_is_better: bool
    # On the untouched rows.
    baseline_score: float
    recipe_score: float
    difference: Difference
    # Continues the words "the rows were split".
    split: str
    rows: int
    train_rows: int
    test_rows: int
    # Both are empty where a given recipe was judged.
    additions: tuple[Change, ...]
    rejected: tuple[Change, ...]
    # Of the final recipe, in its order.
    features: tuple[FeatureNote, ...]
    sample: Sample
    # Of each scorecard's terms over the training rows, as `fitted.points.scores` takes them.
    term_spreads: dict[str, float]
    # By permutation on the untouched rows, largest first.
    feature_importances: tuple[Importance, ...]
    source_importances: tuple[Importance, ...]
    # The model's own, by feature, largest first; empty if it has none.
    model_importances: dict[str, float]
    figures: Figures
    baseline_figures: Figures
    learning_curve: tuple[CurvePoint, ...]
    # The curve's answer to "more data or better features?", as a sentence.
    learning_advice: str
    # Empty unless the model is linear.
    coefficients: tuple[Coefficient, ...]
    # The source columns that the final recipe needs, with their kinds.
    needed: dict[str, Kind]
    # Left out of the study. keep=[...] brings a column back.
    leaks: tuple[Leak, ...]
    # Whole sentences on what was done with awkward input.
    notes: tuple[str, ...]
    # The final recipe as Python, and as fitted.
    code: str
    fitted: FittedRecipe
    seconds: float
