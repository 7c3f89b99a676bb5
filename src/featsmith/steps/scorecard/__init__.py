"""A cross-fitted additive score: the step, its terms, and the solver that learns them."""

from featsmith.steps.scorecard.step import Scorecard

__all__ = ["Scorecard"]
