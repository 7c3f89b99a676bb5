import re

import numpy as np
import polars as pl
import pytest

import featsmith as fs
from featsmith.fitted.points import scores
from featsmith.report.study_page import render
from tests.fitted.test_points import houses
from tests.report.tables import HOSTILE, hostile


def test_a_scorecards_terms_are_drawn_from_the_recipes_own_numbers(visit):
    step = fs.Scorecard(["size", "town", "lift"], tables=[("town", "lift")], surfaces=[("north", "east")], link="log")
    study = fs.discover(houses(), "price", recipe=fs.Recipe([step]))
    opened = visit(render(study.evidence), 360)
    opened.draw_everything()
    opened.check_charts()
    page, points = opened.page, study.recipe.points()

    def trace(term):
        return page.locator(f'[aria-label="Points for {term}"]').evaluate("box => box.data[0]")

    assert page.locator(".sheet h4").all_text_contents()[0] == "size"
    assert trace("size")["y"] == pytest.approx(points.filter(term="size")["points"][:-1].to_list(), rel=1e-3)
    assert trace("town")["hovertext"][0] == f"b: ×{np.exp(points.filter(at='b')['points'].item()):.3g}"
    assert [trace(term)["type"] for term in ("lift", "town × lift", "north × east")] == ["bar", "heatmap", "heatmap"]
    assert " + points(size) + " in page.locator("details:has(.sheet) .formula").text_content()


def test_a_rare_level_ranks_by_the_rows_that_it_moves():
    rng = np.random.default_rng(0)
    x, rare = rng.normal(size=1000), np.arange(1000) % 100 == 0
    table = pl.DataFrame({"x": x.clip(-1, 1), "rare": rare, "y": x.clip(-1, 1) + 4 * rare + rng.normal(0, 0.5, 1000)})
    evidence = fs.discover(table, "y", recipe=fs.Recipe([fs.Scorecard()])).evidence
    (score,) = scores(evidence.fitted.program, evidence.term_spreads)
    assert [term.name for term in score.terms] == ["x", "rare"]
    assert score.terms[1].spread == pytest.approx(4 * rare.std(), rel=0.2)


def test_hostile_names_stay_text_in_a_scorecard_for_each_class(visit):
    table = hostile()
    step = fs.Scorecard(tables=[(HOSTILE[0], HOSTILE[2])], slopes=[(HOSTILE[0], HOSTILE[2])])
    recipe = fs.Recipe([step, fs.Scale(fs.matches("^score"))])
    opened = visit(render(fs.discover(table, HOSTILE[-1], recipe=recipe).evidence))
    opened.draw_everything()
    opened.check_charts()
    page = opened.page
    assert page.locator(".sheet").count() == table[HOSTILE[-1]].n_unique()
    assert page.locator("main img, main script, .chart a").count() == 0
    assert HOSTILE[0] in page.locator(".sheet h4, .sheet td").all_text_contents()
    assert "the log-odds of" in page.locator(".sheet .lead").first.text_content()


def test_each_of_many_classes_is_named():
    table = houses(300).select("size", band=pl.col("price").rank().cast(int) // 34)
    html = render(fs.discover(table, "band", recipe=fs.Scorecard(), task="multiclass", model="linear").evidence)
    assert sorted(re.findall(r"is the log-odds of band = (\d):", html)) == list("012345678")
