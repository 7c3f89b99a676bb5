from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from sklearn.svm import LinearSVC

import featsmith as fs
from featsmith.evaluate.evidence import Change
from featsmith.report.study_page import render
from tests.report.tables import HOSTILE, hostile, messy

SECTIONS = ["additions", "features", "importance", "errors", "learning", "coefficients", "rejected", "inputs", "recipe"]


def searched(study, description="the ratio of two numbers"):
    """The evidence, as if a search had kept one change and turned down another."""
    change = Change(description, f"fs.Ratio({description!r})", (study.evidence.features[0].name,), 4.25, 1.5)
    return replace(study.evidence, additions=(change,), rejected=(replace(change, gain=-0.5),))


@pytest.fixture(scope="module")
def study():
    recipe = fs.Recipe([fs.Ratio("spend", over="age"), fs.Bin("age", bins=4), fs.OneHot()])
    table = messy().select("age", "spend", "plan", "refund", "churn")
    return fs.discover(table, "churn", recipe=recipe, model="linear")


@pytest.mark.parametrize("width", [1200, 360])
def test_the_report_shows_all_the_evidence_in_order(visit, study, width):
    evidence = searched(study)
    opened = visit(render(evidence), width)
    opened.draw_everything()
    charts, page = opened.check_charts(), opened.page
    assert page.locator("h1").text_content() == evidence.verdict
    assert page.locator("h2").evaluate_all("titles => titles.map(title => title.id)") == [*SECTIONS, "deploy"]
    assert {f"churn by {feature.name}" for feature in evidence.features} <= set(charts)
    assert {"Confusion matrix", "ROC curve", "Calibration", "Learning curve", "Coefficients of age"} <= set(charts)
    ratio = page.locator(".features details", has_text="spend_per_age").first.locator("dd").all_inner_texts()
    assert ratio[:2] == ["spend divided by age", "spend / age"]
    assert sorted(page.locator(".checks label").all_inner_texts()) == ["age number", "plan category", "spend number"]
    assert "keep=['refund']" in page.locator(".remarks").text_content()

    names = {}
    exec(page.locator("pre").first.text_content(), names)
    assert repr(names["recipe"]) == repr(study.recipe)


def test_charts_hold_the_evidences_own_figures(visit, study):
    evidence, opened = study.evidence, visit(render(study.evidence))
    opened.draw_everything()

    def traces(name):
        return opened.page.locator(f'[aria-label="{name}"]').evaluate("box => box.data")

    assert traces("Learning curve")[1]["y"] == [point.recipe for point in evidence.learning_curve]
    assert traces("Confusion matrix")[0]["text"] == [list(map(str, row)) for row in evidence.figures.confusion]
    (gain,) = traces("The recipe's gain over the baseline")[0]["x"]
    assert f"{abs(gain):.1%}" in evidence.verdict


def test_hostile_names_stay_text(visit):
    recipe = fs.Recipe([fs.Scale(HOSTILE[0]), fs.Impute(), fs.TargetEncode(HOSTILE[2], keep=True)])
    evidence = searched(fs.discover(hostile(), HOSTILE[-1], recipe=recipe, model="linear"), HOSTILE[1])
    opened = visit(render(evidence))
    opened.draw_everything()
    opened.check_charts()
    page = opened.page
    assert page.locator("main img, main script, .chart a").count() == 0
    assert page.locator(".subject b").text_content() == HOSTILE[-1]
    assert sorted(page.locator("td.label").all_text_contents()) == sorted(HOSTILE[:3])
    assert {HOSTILE[2], HOSTILE[3]} <= set(page.locator(".chart text").all_text_contents())


def test_three_hundred_features_of_a_regression_make_a_short_page(visit):
    rng = np.random.default_rng(0)
    values = rng.normal(size=(300, 24))
    table = pl.DataFrame(values).with_columns(y=values[:, 3] * values[:, 9] + rng.normal(0, 0.5, 300))
    study = fs.discover(table, "y", recipe=fs.Recipe([fs.Interact()]))
    html = render(study.evidence)
    assert len(study.evidence.features) == 300
    assert len(html.encode()) < 3_000_000
    page = visit(html).page
    names = page.locator(".features summary b:visible")
    assert (names.count(), names.first.text_content()) == (15, "column_3_x_column_9")
    page.get_by_role("link", name="Errors").click()
    page.wait_for_selector('[aria-label="Residuals against predictions"].drawn')


def test_a_model_without_probabilities_gets_no_empty_charts():
    table = messy(200).select("age", "plan", "churn")
    html = render(fs.discover(table, "churn", recipe=fs.Recipe([fs.OneHot()]), model=LinearSVC()).evidence)
    assert 'aria-label="Confusion matrix"' in html
    assert 'aria-label="Calibration"' not in html


def test_sql_is_offered_only_where_the_recipe_runs_in_it(study):
    assert "featsmith sql recipe.json --dialect duckdb" in render(study.evidence)
    embedded = fs.discover(messy(200).select("note", "age"), "age", recipe=fs.Recipe([fs.EmbedText(components=2)]))
    assert "featsmith sql" not in render(embedded.evidence)


def test_features_that_were_shuffled_together_share_a_contribution(study):
    notes = [replace(n, contribution=12.34) if n.name.startswith("plan_") else n for n in study.evidence.features]
    together = sum(note.contribution is not None for note in notes)
    html = render(replace(study.evidence, features=tuple(notes)))
    assert html.count("<dt>Contribution") == together
    assert f"it and {together - 1} siblings raised the loss by <b>12.3%</b>" in html
