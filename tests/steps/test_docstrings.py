"""Each step's docstring is its reference entry, and its examples run."""

import doctest
import inspect

import numpy as np
import polars as pl
import pytest

import featsmith as fs
from tests.steps.cases import STEP_CLASSES


@pytest.mark.parametrize("name", STEP_CLASSES)
def test_the_examples_in_a_steps_docstring_give_what_they_show(name):
    text = inspect.cleandoc(STEP_CLASSES[name].__dict__["__doc__"])
    examples = doctest.DocTestParser().get_doctest(text, {"fs": fs, "pl": pl, "np": np}, name, None, None)
    results = doctest.DocTestRunner(optionflags=doctest.NORMALIZE_WHITESPACE | doctest.ELLIPSIS).run(examples)
    assert results.attempted > 0
    assert results.failed == 0
