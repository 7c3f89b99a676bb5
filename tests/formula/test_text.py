"""Formulas from text and back."""

import math
import random

import pytest

from featsmith.backends.record import evaluate
from featsmith.errors import FeatsmithError
from featsmith.formula.functions import bucket, interpolate, lookup, weighted_sum
from featsmith.formula.nodes import Column, Constant, call, depth_of
from featsmith.formula.parser import MAX_CHARACTERS, parse
from featsmith.formula.printer import show
from featsmith.formula.types import type_of

VALUES = {"a": 7.0, "b": -2.5, "class": 3.0, "µ": 2.0, "odd `name`": 4.0, "city": "Oslo", "gap": None}
A, B = Column("a"), Column("b")


def value_of(text):
    return evaluate(parse(text, lambda name: Constant(VALUES[name])))


@pytest.mark.parametrize(
    "text",
    [
        "a + b * 2 - 1",
        "-a ** 2",
        "2 ** -b ** 2",
        "a % b",
        "a // b",
        "a / b / 2",
        "b < 0 < a",
        "not a > 1 or b == -2.5",
        "a if b > 0 else -a",
        "max(a, b) + min(a, b) + abs(b)",
        "log1p(a) * exp(b) + log10(a) + log2(a) + ceil(b) + floor(b)",
        "city in ['Oslo', 'a`b'] and a not in (1, -2)",
        "gap is None",
        "1e3 + 1_000 + .5 + 0x10",
        " - ".join(["a", "b"] * 200),
    ],
    ids=lambda text: text[:40],
)
def test_a_formula_means_what_python_means(text):
    assert value_of(text) == pytest.approx(float(eval(text, vars(math) | VALUES)))


def test_any_name_can_be_read():
    assert value_of("class * µ\n  + `odd ``name```") == 10


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a +", "Cannot read"),
        ("a) + (b", "Cannot read"),
        ("a # * 2", "Cannot read"),
        ("a ^ 2", r"a \*\* b"),
        ("a > 1 & b > 2", "brackets around each comparison"),
        ("lg(a)", "Did you mean 'log'"),
        ("min(a)", "takes 2"),
        ("a.real", "may hold columns"),
        ("[x for x in a]", "Cannot read"),
        ("city in [22]", "Put it in quotes"),
        ("city + 1", "cannot take a string"),
        ("a" * (MAX_CHARACTERS + 1), "characters"),
        ("-" * 5_000 + "a", "Cannot read|may nest"),
        ("a" + " * a" * 150, "may nest"),
        ("0 < (" * 40 + "a" + ") < 1" * 40, "parts"),
        (5, "is text"),
    ],
    ids=lambda given: str(given)[:24],
)
def test_mistakes_are_named(text, message):
    with pytest.raises(FeatsmithError, match=message):
        value_of(text)


def test_fuzzed_text_gives_a_formula_or_a_clear_error():
    words = [*"ab()[]{},.:+-*/%<>=&|~^`'\"\\#@;\n\0 ", "**", "==", " in ", " not ", " and ", " if ", " else ", " is "]
    words += [
        "None",
        "True",
        "1",
        "1e999",
        "9" * 400,
        "2j",
        "'x'",
        "log(",
        "where(",
        "pick(",
        "lambda",
        "f'{a}'",
        "\ud800",
    ]
    seeds = ["log1p(a) * (b == 22)", "a if b in [1, 2] else clip(a, 0, 1)", "coalesce(a, -b ** 2) // 3 <= `a` < 4"]
    draw, parsed = random.Random(0), 0
    for _ in range(6_000):
        text = draw.choice(seeds)
        for _ in range(draw.randint(1, 3)):
            at = draw.randrange(len(text) + 1)
            text = text[:at] + draw.choice(words) + text[at + draw.choice([0, 1, 4]) :]
        try:
            formula = parse(text, lambda name: Constant(2.0))
            type_of(formula, {})
        except FeatsmithError:
            continue
        result = evaluate(formula)
        assert result is None or isinstance(result, str) or math.isfinite(result)
        parsed += 1
    assert parsed > 100


@pytest.mark.parametrize(
    "text",
    [
        "a - (b - 1)",
        "(a + b) * 2",
        "(-a) ** 2",
        "-(a + b)",
        "(a ** b) ** 2",
        "(a < b) == 1",
        "not (a or b)",
        "`a b` in [1, 2]",
    ],
)
def test_printing_keeps_just_the_brackets_that_matter(text):
    assert show(parse(text, Column), str) == text


@pytest.mark.parametrize(
    ("formula", "text"),
    [
        ((A - -0.05) / 2, "(a + 0.05) / 2"),
        (A + -3, "a - 3"),
        ((A - 0) / 2, "a / 2"),
        (weighted_sum([A, A + B], [-0.5, 1.0], -2), "-0.5 * a + (a + b) - 2"),
        (
            lookup([A], [list(range(5_000))], [0.5] * 5_000, 0.25),
            "lookup(a, a value for each of 5,000 levels, else 0.25)",
        ),
        (bucket(A, [1.0], ["low", "high"]), "bucket(a, cut at [1], giving ['low', 'high'])"),
        (interpolate(A, [0.0, 1.0, 9.5], [0.0, 0.5, 1.0]), "interpolate(a, 3 points from 0 to 9.5)"),
        (call("date_part", A, part="hour"), "hour(a)"),
    ],
    ids=lambda given: given if isinstance(given, str) else "",
)
def test_what_was_learnt_reads_well(formula, text):
    assert show(formula, str) == text


def test_a_long_sum_is_shallow():
    assert depth_of(parse(" + ".join(f"q{index}" for index in range(1_000)), Column)) == 2
