import numpy as np
import polars as pl
import pytest

import featsmith as fs
from tests.report.tables import AWKWARD, HOSTILE, hostile, messy


@pytest.mark.parametrize(("target", "width", "kept"), [("churn", 1200, None), ("spend", 360, 6), (None, 360, 4)])
def test_every_chart_is_drawn(visit, target, width, kept):
    table = messy()[:, :kept]
    opened = visit(fs.profile(table, target).to_html(), width)
    opened.draw_everything()
    charts = opened.check_charts()
    assert {"Histogram and box plot of age", "Rows by plan", "Heat map of correlations"} <= set(charts)
    assert (f"{target} by age" in charts) == (target is not None)
    assert any(name.startswith("Pair plot") for name in charts)
    assert opened.page.locator(".rows > details").count() == table.width - bool(target)


def test_awkward_values_break_no_chart(visit):
    opened = visit(fs.profile(pl.DataFrame(AWKWARD, strict=False), "y").to_html())
    opened.draw_everything()
    assert {"Histogram and box plot of offset", "Histogram and box plot of ages"} <= set(opened.check_charts())


def test_hostile_names_stay_text_in_the_page_and_its_charts(visit):
    profile = fs.profile(hostile(), HOSTILE[-1])
    opened = visit(profile.to_html())
    opened.draw_everything()
    opened.check_charts()
    page = opened.page
    assert sorted(page.locator("summary b").all_text_contents()) == sorted(HOSTILE[:-1])
    assert page.locator("main img, main script, .chart a").count() == 0
    assert {HOSTILE[2], HOSTILE[3], HOSTILE[4]} <= set(page.locator(".chart text").all_text_contents())
    assert page.locator("pre").text_content() == profile.starter_recipe


def test_five_hundred_columns_open_as_a_short_list_that_can_be_searched(visit):
    values = np.random.default_rng(0).normal(size=(200, 500))
    table = pl.DataFrame(values).with_columns(
        y=values[:, 321] + values[:, 7] / 2, column_400=pl.when(pl.col("column_400") > -1).then("column_400")
    )
    page = visit(fs.profile(table, "y").to_html()).page
    names = page.locator("summary b:visible")
    assert (names.count(), names.first.text_content()) == (30, "column_321")
    page.select_option("select", "missing")
    assert names.first.text_content() == "column_400"
    page.fill("input[type=search]", "N_499")
    assert names.all_text_contents() == ["column_499"]
    names.click()
    page.wait_for_selector("#column-499 .chart.drawn")
    assert page.locator(".chart.drawn").count() < 30
    # A link to a column brings it back, though the search had hidden it.
    page.locator("a.name", has_text="column_400").first.click()
    assert page.locator("#column-400 .inside").is_visible()


def test_in_a_notebook_the_page_draws_and_leaves_the_notebook_alone(visit):
    cell = fs.profile(messy()[:, 1:4], "plan")._repr_html_()
    page = visit(f"<!doctype html><style>h2 {{ color: red }}</style><h1>Notes</h1>{cell}").page
    inner = page.frame_locator("iframe")
    inner.get_by_role("link", name="Target").click()
    inner.locator(".chart.drawn").first.wait_for()
    assert inner.locator("h2").first.evaluate("title => getComputedStyle(title).color") != "rgb(255, 0, 0)"
    assert page.evaluate("[getComputedStyle(document.querySelector('h1')).fontSize, typeof Plotly]") == [
        "32px",
        "undefined",
    ]
