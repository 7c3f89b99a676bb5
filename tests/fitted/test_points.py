import numpy as np
import polars as pl
import pytest

import featsmith as fs
from featsmith.fitted.points import points_frame, scores, term_summaries


def houses(rows=600):
    rng = np.random.default_rng(0)
    size, north, east, noise = rng.uniform(1, 9, (4, rows))
    town, lift = rng.choice(["a", "b", "c"], rows), rng.integers(0, 2, rows)
    price = 50 + 10 * size + 12 * (town == "b") + 3 * lift + 6 * (north > 5) * (east > 5) + rng.normal(0, 1, rows)
    gaps = np.where(rng.random(rows) < 0.1, np.nan, size)
    columns = {"size": gaps, "town": town, "lift": lift, "north": north, "east": east, "noise": noise, "price": price}
    return pl.DataFrame(columns).fill_nan(None)


def points_of(term, row):
    """From the plain data alone."""
    total = 0.0
    for table in term.tables:
        cells = dict(zip(zip(*(key.values for key in table.keys), strict=True), table.points, strict=True))
        values = [row[key.column] for key in table.keys]
        if term.curve and values != [None]:
            knots = [cell[0] for cell in cells if cell != (None,)]
            total += np.interp(values[0], knots, [cells[knot,] for knot in knots])
        else:
            places = [
                value if value is None or key.edges is None else sum(value > edge for edge in key.edges)
                for key, value in zip(table.keys, values, strict=True)
            ]
            total += cells.get(tuple(places), 0.0)
    return total


@pytest.mark.parametrize("link", ["auto", "log"])
def test_the_terms_of_a_loaded_recipe_add_up_to_its_score(tmp_path, link):
    tables = [("town", "size"), ("lift",), ("town", "lift", "east")]
    step = fs.Scorecard(tables=tables, surfaces=[("north", "east")], link=link)
    fs.Recipe([step]).fit(houses(), "price").save(tmp_path / "recipe.json")
    loaded = fs.load(tmp_path / "recipe.json")
    (score,) = scores(loaded.program)
    assert score.multiplied == (link == "log")
    assert loaded.points().row(0) == ("score", "(base)", "", score.base)
    assert " + points(size) + " in loaded.explain()["formula"][-1]
    for row in [*houses(60).to_dicts(), houses(1).to_dicts()[0] | {"town": "new", "size": 99.0}]:
        total = np.clip(score.base + sum(points_of(term, row) for term in score.terms), *score.limits)
        assert (np.exp(total) if score.multiplied else total) == pytest.approx(loaded.transform_one(row)["score"])


def test_terms_come_strongest_first_with_their_extremes():
    recipe = fs.Recipe([fs.Scorecard(surfaces=[("north", "east")])]).fit(houses(), "price")
    rows = term_summaries(recipe.fitted_.program)
    assert [row["term"] for row in rows[:2]] == ["size", "town"]
    assert sorted(row["term"] for row in rows[2:]) == ["east", "lift", "noise", "north", "north × east"]
    assert rows[1]["most points"].endswith(" at b")
    towns = dict(recipe.points().filter(term="town").select("at", "points").rows())
    assert towns["b"] - towns["a"] == pytest.approx(12, abs=2.5)
    assert recipe.points().filter(term="size")["at"][-1] == "(missing)"


def test_grids_are_summed_at_the_middle_of_each_cell():
    fitted = fs.Scorecard([], surfaces=[("north", "east")]).fit(houses(), "price").fitted_
    (term,) = scores(fitted.program)[0].terms
    table = term.summed(term.tables[1])
    inner = [cell for cell in range(len(table.points)) if all(0 < key.values[cell] < 8 for key in table.keys)]
    assert len(inner) > 40
    for cell in inner:
        row = {key.column: np.mean(key.edges[int(key.values[cell]) - 1 :][:2]) for key in table.keys}
        assert table.points[cell] == pytest.approx(points_of(term, row))


def test_measured_spreads_decide_the_order():
    program = fs.Scorecard(["size", "noise"], slopes=[("size", "town")]).fit(houses(), "price").fitted_.program
    (score,) = scores(program)
    assert score.formula().count("standardised(size) * points(town)") == 1
    assert scores(program, {score.terms[-1].ids[0]: 1e6})[0].terms[0].name == score.terms[-1].name


def test_other_sums_are_no_scores():
    assert points_frame(fs.Pca(["north", "east"], components=1).fit(houses(20)).fitted_.program).is_empty()
