"""The step contract, the fit context, folds, built-in models and metrics."""
