"""Curves, thresholds, comparisons, SQL, new data and retraining, in Chromium."""

import re
import sqlite3

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

from tests.report.tables import bent, example
from tests.service.support import line, ok, shops
from tests.web.support import not_in_firefox, open_table, pick, press, saved, shown_model, tab_link


def sales(seed, shift=0):
    rng = np.random.default_rng(seed)
    x, z = rng.normal(shift, size=200), rng.normal(size=200)
    days = pd.date_range("2024-01-01", periods=200).astype(str)
    return pd.DataFrame({"x": x, "z": z, "day": days, "y": 3 * x + z + rng.normal(size=200)}).round(3)


def csv(table):
    return table.to_csv(index=False)


def test_best_fit_is_the_default_and_gives_way_to_a_descent(page, server):
    open_table(page, shops())
    shape = page.get_by_label("Shape")
    for solver, expected in ("", "auto"), ("sgd", "straight"), ("least_squares", "auto"):
        page.get_by_label("Solver").first.select_option(solver)
        expect(shape).to_have_value(expected)
    shape.select_option("straight")
    press(page, "Train")
    assert shown_model(page, server)["options"]["shape"] == "straight"
    expect(page.get_by_role("region", name="Coefficients")).to_contain_text("Standard error")


def test_columns_come_by_importance_and_each_opens_its_curve(page, server):
    model = server.train(example("houses.csv"))
    page.goto(f"/#/models/{model['id']}")
    names = [effect["columns"][0] for effect in model["effects"]]
    expect(page.locator(".driver bdi")).to_have_text(names)
    assert f"effect-{len(names)}" not in model["plots"]
    for place in 0, -1:
        page.locator(".driver").nth(place).click()
        figure = page.locator(".drivers-list details").nth(place).locator("figure")
        expect(figure.get_by_role("img", name=f"The effect of {names[place]}")).to_be_visible()
        expect(figure.locator("figcaption")).not_to_be_empty()


def test_thresholds_are_priced_and_one_can_be_tried(page, server):
    model = server.train(shops(classes=True), threshold=0.25)
    held_out = model["metrics"]["validation"]
    page.goto(f"/#/models/{model['id']}")
    page.locator(".costs").get_by_label("Cost of a missed case").fill("4")
    own = page.get_by_role("row", name="0.25, the model’s").locator("td")
    positive = model["classes"].index(model["positive"])
    missed, false_alarms = held_out["confusion"][positive][1 - positive], held_out["confusion"][1 - positive][positive]
    expect(own.last).to_have_text(f"{1000 * (false_alarms + 4 * missed) / 90:.0f}")
    assert float(own.first.inner_text().rstrip("%")) == pytest.approx(100 * held_out["recall"], abs=0.05)

    tab_link(page, "Predict").click()
    expect(page.locator(".answer")).to_contain_text("is above the threshold of 25%")
    page.locator(".predicting").get_by_label("Threshold").fill("0.99")
    expect(page.locator(".answer")).to_contain_text("is not above the threshold of 99%")
    expect(page.locator("pre")).to_contain_text('"threshold":0.99')


def test_models_lists_scores_and_tells_variants_apart(page, server):
    models = [server.train(shops(), solver="sgd", learning_rate=rate, max_iter=5) for rate in (0.01, 0.002)]
    page.goto("/#/models")
    for model in models:
        row = page.get_by_role("row").filter(has=page.locator(f"[value={model['id']}]"))
        expect(row.locator("strong")).to_have_text(f"{model['metrics']['validation']['rmse']:.4g}")
        expect(row).to_contain_text(f"rate {model['fit']['learning_rate']}")
        row.get_by_role("checkbox").check()
    press(page, "Compare")
    expect(page.locator(".scores thead small")).to_have_text(["Learning rate: 0.01", "Learning rate: 0.002"])
    errors = [model["metrics"]["validation"]["rmse"] for model in models]
    expect(page.locator(".verdict h2")).to_have_text(f"{'AB'[np.argmin(errors)]} is best")


def test_models_that_were_tested_differently_are_ranked_on_one_file(page, server):
    variants = {"features": "x,day"}, {"features": "x,z"}, {"features": "z"}
    ids = [server.train(csv(sales(0)), **options)["id"] for options in variants]
    page.goto(f"/#/compare/{','.join(ids)}")
    expect(page.locator(".verdict")).to_contain_text("A model that uses a date is tested on the latest rows")
    expect(page.locator("mark")).to_have_count(0)
    new = sales(1)
    pick(page, "Choose a file to test on", csv(new))
    expect(page.get_by_text("On these 200 rows, B is best, and its lead over A is beyond chance.")).to_be_visible()
    rows = new.to_dict("records")
    misses = [np.abs(ok(server.predict(each, rows))["predictions"] - new.y).mean() for each in ids]
    shown = page.get_by_role("region", name="Scores on this file").get_by_role("row", name="Average miss")
    expect(shown.locator("td")).to_have_text([f"{miss:.4g}" for miss in misses])


def test_the_best_fit_is_ranked_against_straight_lines(page, server):
    ids = [server.train(csv(bent()), shape=shape)["id"] for shape in ("straight", "auto")]
    page.goto(f"/#/compare/{','.join(ids)}")
    expect(page.locator(".verdict h2")).to_have_text("B is best")
    expect(page.locator(".verdict")).to_contain_text("rows on which all were tested")
    expect(page.locator(".scores thead")).to_contain_text(re.compile("Straight lines.*Best fit", re.DOTALL))


def test_the_line_is_extended_and_saved_so(page, server):
    page.goto(f"/#/models/{server.train(line())['id']}")
    figure = page.locator("[data-kind=fit]")
    beyond = figure.get_by_text("60", exact=True)
    expect(beyond).to_have_count(0)  # y = 2x + 1 reaches 30 at the last row, and 59 as far again
    page.get_by_label("Extend the line").select_option(label="By as much again")
    expect(beyond).to_have_count(1)
    assert b"it saw no rows" in saved(page, figure.get_by_role("button").click)


def test_copied_sql_gives_the_models_answer(page, server):
    model_id = server.train(shops())["id"]
    page.goto(f"/#/models/{model_id}")
    press(page, "Copy as SQL")
    dialog = page.get_by_role("dialog")
    dialog.get_by_label("Database").select_option("sqlite")
    dialog.get_by_label("Table").fill("shops")
    press(dialog, "Copy")
    expect(dialog.get_by_role("button", name="Copied")).to_be_visible()
    database = sqlite3.connect(":memory:")
    row = {"x": 2.5, "town": "Quito"}
    pd.DataFrame([row]).to_sql("shops", database, index=False)
    answers = pd.read_sql(page.evaluate("navigator.clipboard.readText()"), database)
    database.close()
    assert list(answers.prediction) == pytest.approx(ok(server.predict(model_id, [row]))["predictions"])


@not_in_firefox("answer one file picker twice")
def test_new_data_is_checked_and_scored_if_it_has_answers(page, server):
    model_id = server.train(csv(sales(0)), features="x,z")["id"]
    page.goto(f"/#/models/{model_id}/new-data")
    new = sales(1, shift=2)
    pick(page, "Choose a file to check", csv(new.drop(columns="y")))
    expect(page.locator(".new-data .notice strong")).to_have_text(["x"])
    expect(page.locator(".new-data")).to_contain_text("The file has no column y")
    pick(page, "Choose a file to check", csv(new))
    miss = np.abs(ok(server.predict(model_id, new[["x", "z"]].to_dict("records")))["predictions"] - new.y).mean()
    row = page.locator(".new-data").get_by_role("row", name="Average miss")
    expect(row.locator("td").first).to_have_text(f"{miss:.4g}")
    expect(page.locator(".new-data").get_by_role("row", name="Variation explained").locator("td").last).to_have_text(
        "0%"
    )


@pytest.mark.parametrize("moves", [False, True])
def test_retraining_moves_a_name_only_when_asked(page, server, moves):
    old = server.train(csv(sales(0)), features="x,z", name="sales")["id"]
    page.goto(f"/#/models/{old}/new-data")
    if moves:
        page.get_by_label("Its name").select_option("sales")
    pick(page, "Choose a file to retrain on", csv(pd.concat([sales(0), sales(1)])))
    expect(page.locator("#job")).to_contain_text("The name sales moved to it" if moves else "The model is ready")
    expect(page.locator(".report > header .badge")).to_have_count(0 if moves else 1)
    press(page, "See the result")
    new = shown_model(page, server)
    assert (new["previous"], new["rows"]["used"]) == (old, 400)
    assert ok(server.http.get("/names"))["names"]["sales"] == (new["id"] if moves else old)
