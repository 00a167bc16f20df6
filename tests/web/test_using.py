"""Predicting with models, keeping them and comparing them, in Chromium."""

import json
import os
import subprocess
import sys

import pytest
from playwright.sync_api import expect

from tests.report.tables import MARKUP, SCRIPT, SHELL, cases, example
from tests.service.support import ok, shops
from tests.web.support import csv_rows, fits_the_screen, not_in_firefox, open_table, pick, press, saved, shown_model

CASES = cases()


def test_the_form_gives_the_apis_answer_with_its_interval_and_causes(page, server):
    model = server.train(example("houses.csv"))
    page.goto(f"/#/models/{model['id']}/predict")
    row = {"area": "500", "rooms": "3", "built": "", "sold": "2024-06-01"}
    form = page.locator(".inputs")
    for name, value in row.items():
        form.get_by_label(name).fill(value)
    form.get_by_label("district").select_option("Harbour")
    form.get_by_label("garden").select_option("yes")

    row |= {"district": "Harbour", "garden": "yes"}
    reply = ok(server.predict(model["id"], [row], interval=0.95, explain=True))
    answer = page.locator(".answer")
    expect(answer.locator(".value")).to_have_text(f"{reply['predictions'][0]:,.0f}")
    expect(answer).to_contain_text("between {:,.0f} and {:,.0f}".format(*reply["intervals"][0]))
    expect(answer.locator(".drivers tr").first).to_have_text(
        f"area+{reply['explanations'][0]['contributions']['area']:,.0f}"
    )
    expect(answer.locator(".notice")).to_have_text([notice["message"] for notice in reply["notices"]])


def test_a_class_comes_with_its_chances(page, server):
    model = server.train(example("reviews.csv"))
    page.goto(f"/#/models/{model['id']}/predict")
    page.locator(".inputs").get_by_label("review").fill("I want a refund")
    chance = max(ok(server.predict(model["id"], [{"review": "I want a refund"}]))["probabilities"][0])
    expect(page.get_by_label("The chance of each class").locator("tr").first).to_have_text(f"bad{chance:.1%}")


def test_a_file_is_scored_once_its_error_is_fixed(page, server):
    model = server.train(shops())
    page.goto(f"/#/models/{model['id']}/predict")
    pick(page, "Choose a file to predict", "x,town\n1.5,上海\nabout two,Quito\n3,Bergen\n")
    rows = csv_rows(saved(page, lambda: press(page.get_by_role("alert"), "Read as number")))
    [expected] = ok(server.predict(model["id"], [{"x": 1.5, "town": "上海"}]))["predictions"]
    assert float(rows[0]["lower"]) < float(rows[0]["prediction"]) == pytest.approx(expected)
    assert [row["notices"] for row in rows] == ["", "missing_filled", ""]


def test_hostile_names_stay_text_on_a_phone_and_in_copied_code(page, server, tmp_path):
    page.set_viewport_size({"width": 340, "height": 700})
    open_table(page, CASES["hostile"][0])
    expect(page.get_by_role("checkbox", name=MARKUP)).to_be_checked()
    assert fits_the_screen(page)
    page.get_by_label("Shape").select_option("straight")
    press(page, "Train")
    model = shown_model(page, server)
    expect(page.get_by_role("region", name="Coefficients")).to_contain_text(MARKUP)
    assert fits_the_screen(page) and page.locator("main img, main script").count() == 0

    page.get_by_role("link", name="Predict", exact=True).click()
    form = page.locator(".inputs")
    form.get_by_label(MARKUP).fill("2")
    form.get_by_label("__proto__").fill("-1")
    form.get_by_label(SHELL).select_option(SCRIPT)
    expect(page.locator("pre")).to_contain_text(SCRIPT)
    assert fits_the_screen(page)
    expected = ok(server.predict(model["id"], [{MARKUP: 2, "__proto__": -1, SHELL: SCRIPT}]))["predictions"][0]
    for language, runner in ("curl", "sh"), ("Python", sys.executable):
        press(page, language)
        press(page, "Copy")
        expect(page.get_by_role("button", name="Copied")).to_be_visible()
        command = [
            runner,
            *(["-S"] if language == "Python" else []),
            "-c",
            page.evaluate("navigator.clipboard.readText()"),
        ]
        run = subprocess.run(command, cwd=tmp_path, env=os.environ | {"no_proxy": "*"}, capture_output=True, text=True)
        assert repr(expected) in run.stdout, run.stderr
    assert list(tmp_path.iterdir()) == []

    page.goto("/#/models")
    expect(page.get_by_role("link", name=model["target"]).first).to_be_visible()
    assert fits_the_screen(page)


@pytest.mark.parametrize("case", ["counts", "grades", "chance by label", "two rows", "date", "curved hostile"])
def test_every_kind_of_model_answers_its_typical_row(page, server, case):
    table, options, _ = CASES[case]
    page.goto(f"/#/models/{server.train(table, **options)['id']}/predict")
    expect(page.locator(".answer .value")).not_to_be_empty()
    expect(page.locator(".answer")).not_to_contain_text("NaN")
    expect(page.locator(".answer .notice")).to_have_count(0)


def test_a_model_is_named_saved_deleted_and_imported_again(page, server):
    model = server.train(shops())
    page.goto("/#/models")
    row = page.get_by_role("row").filter(has=page.locator(f"[value={model['id']}]"))
    press(row, "Name")
    page.get_by_label("Name", exact=True).fill("not a name")
    press(page.get_by_role("dialog"), "Save")
    expect(page.get_by_role("dialog").get_by_role("alert")).to_contain_text("cannot be a name")
    page.get_by_label("Name", exact=True).fill("商店-2")
    page.keyboard.press("Enter")
    expect(row).to_contain_text("商店-2")
    assert ok(server.http.get("/names"))["names"]["商店-2"] == model["id"]

    file = saved(page, lambda: press(row, "Save"))
    assert json.loads(file)["id"] == model["id"]
    press(row, "Delete")
    expect(page.get_by_role("dialog")).to_contain_text("商店-2")
    press(page.get_by_role("dialog"), "Delete")
    expect(row).to_have_count(0)
    assert model["id"] not in server.model_ids()

    pick(page, "Import a model", file, "model.json")
    assert shown_model(page, server)["equation"] == model["equation"]
    expect(page.locator("figure")).to_have_count(3)
    page.goto(f"/#/models/{model['id']}")
    expect(page.get_by_role("alert")).to_contain_text("No model has the id")


def test_three_descents_are_compared(page, server):
    solvers = "gradient_descent", "sgd", "minibatch"
    models = [server.train(shops(), solver=solver, learning_rate=0.01, max_iter=30) for solver in solvers]
    page.goto("/#/models")
    expect(page.get_by_role("button", name="Compare")).to_be_disabled()
    for model in models:
        page.locator(f"[value={model['id']}]").check()
    press(page, "Compare")
    expect(page.locator("[data-kind=loss] text").filter(has_text="descent")).to_have_text(
        ["A Batch gradient descent", "B Stochastic descent", "C Mini-batch descent"]
    )
    misses = [model["metrics"]["validation"]["mae"] for model in models]
    row = page.get_by_role("row", name="Average miss")
    expect(row.locator("td")).to_have_text([f"{miss:.4g}" for miss in misses])
    expect(row.locator("mark")).to_have_text(f"{min(misses):.4g}")


@not_in_firefox("set the colour scheme")
def test_a_saved_report_needs_no_server_and_is_dark_only_on_screen(page, server, tmp_path):
    page.goto(f"/#/models/{server.train()['id']}")
    assert saved(page, page.get_by_role("button", name="as SVG").first.click).startswith(b"<svg")
    (tmp_path / "report.html").write_bytes(saved(page, lambda: press(page, "Save report")))
    page.context.set_offline(True)
    page.goto((tmp_path / "report.html").as_uri())
    for scheme, media, ink in [("dark", "screen", "rgb(231, 234, 238)"), ("dark", "print", "rgb(29, 37, 48)")]:
        page.emulate_media(color_scheme=scheme, media=media)
        expect(page.locator("h1")).to_have_css("color", ink)
        expect(page.locator(".chart").get_by_text("Prediction")).to_have_css("fill", ink)
