"""featsmith: from a raw table to features that are shown to help, as one recipe file that runs anywhere."""

from importlib import import_module
from typing import Any

__version__ = "0.1.1"

# Names load on first use, so that a saved recipe runs without the start-up cost of the learning libraries.
_HOMES = {
    "backends.statistics": "Grouping",
    "errors": "FeatsmithError FeatsmithWarning",
    "evaluate.ablation": "ablate",
    "evaluate.comparison": "compare",
    "evaluate.curves": "learning_curve",
    "evaluate.importance": "importance",
    "evaluate.workflow": "Workflow",
    "fitted.recipe": "FittedRecipe load",
    "formula.functions": "bucket clip coalesce is_in is_missing lookup where",
    "formula.nodes": "call",
    "learn.changes": "Feature Remove",
    "learn.context": "FitContext OUTPUT",
    "learn.step": "ReplacingStep Step",
    "recipe": "Recipe",
    "report.profiling": "Profile profile",
    "search.auto": "AutoFeatures",
    "steps.bins": "Bin Binarize Interval",
    "steps.categories": "CountEncode Cross IsIn LumpRare OneHot Ordinal",
    "steps.combine": "Derive GeoDistance GroupStat Interact Pca Ratio",
    "steps.drop": "Drop DropConstant DropCorrelated DropDuplicates Keep",
    "steps.missing": "DropSparse FlagMissing Impute",
    "steps.neighbours": "KnnImpute NeighbourTarget",
    "steps.network": "IpParts",
    "steps.outliers": "Outliers",
    "steps.repeats": "GroupRepeats",
    "steps.rows": "DropMissingRows DropOutlierRows OverSample Smote UnderSample",
    "steps.scale": "Scale",
    "steps.scorecard": "Scorecard",
    "steps.select": "Mrmr Rfe SelectBest SelectByModel",
    "steps.shape": "Log Power Quantile Spline",
    "steps.target_encoding": "TargetEncode WoeEncode",
    "steps.text": "BagOfWords EmbedText TextStats",
    "steps.time": "Cyclical DateParts Holidays",
    "study": "Study discover",
    "table.read": "read scan",
    "table.schema": "Field Variable",
    "table.write": "write",
    "table.selectors": "categorical everything matches numeric temporal text",
}
_MODULE_OF = {name: module for module, names in _HOMES.items() for name in names.split()}
__all__ = sorted(_MODULE_OF)


def __getattr__(name: str) -> Any:
    if name not in _MODULE_OF:
        raise AttributeError(f"module 'featsmith' has no attribute {name!r}")
    value = globals()[name] = getattr(import_module(f"featsmith.{_MODULE_OF[name]}"), name)
    return value


def __dir__() -> list[str]:
    return __all__
