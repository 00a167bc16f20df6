"""Messages name the page's controls, and numbers are read and written as people mean them, in Chromium."""

import io
import re

import pandas as pd
import pytest
from playwright.sync_api import expect

from tests.service.support import line, ok, shops
from tests.web.support import open_table, pick, press, saved, set_option, shown_model

REWORDED = {
    "Raise max_iter, or leave it and solver unset.": "Raise “Most passes”, or leave it and “Solver” unset.",
    "Exclude none. For steadier ones, exclude one of them or set l2=auto.": (
        "Exclude none. For steadier ones, untick one of them or set “Ridge penalty” to auto."
    ),
    "If they name classes, set family=logistic.": "If they name classes, set “Kind of model” to “Logistic regression”.",
    "so learning_rate=0.5 is too high. Try learning_rate=0.05.": (
        "so “Learning rate: 0.5” is too high. Set “Learning rate” to 0.05."
    ),
    "exposure belongs to family=poisson.": "“Exposure” belongs to “Kind of model: Count regression (Poisson)”.",
    "The sheet 'set sheet l2=1' was read. Set sheet to read another.": (
        "The sheet 'set sheet l2=1' was read. Set “Sheet” to read another."
    ),
    "To keep them apart, make it a category in types.": "To keep them apart, make it a category under “Read as”.",
}


def test_messages_name_controls_and_leave_the_users_names_alone(page):
    page.goto("/")
    reword = "async texts => texts.map((await import('./static/js/rewording.js')).reworded)"
    assert page.evaluate(reword, list(REWORDED)) == list(REWORDED.values())


def test_a_results_notices_name_controls(page, server):
    model = server.train(shops(), solver="gradient_descent", learning_rate=0.001, max_iter=3)
    assert "max_iter" in str(model["notices"])
    page.goto(f"/#/models/{model['id']}")
    expect(page.locator(".findings")).to_contain_text("Raise “Most passes”")
    expect(page.locator(".findings")).not_to_contain_text(re.compile("max_iter|learning_rate"))


def test_an_answer_has_its_unit_and_enough_digits_and_a_time_is_a_time(page, server):
    rows = [f"{8 + row % 5}:{row * 7 % 60:02},{1013.2 + row % 5 / 50 + row * 3 % 7 / 300:.3f} €" for row in range(60)]
    model = server.train("\n".join(["start,price", *rows]))
    page.goto(f"/#/models/{model['id']}/predict")
    expect(page.locator(".verdict")).to_contain_text(f"off by {model['metrics']['validation']['rmse']:.4g} €")
    start = page.locator(".inputs").get_by_label("start")
    expect(start).to_have_value(re.compile(r"^\d+:\d\d$"))
    start.fill("9:26")
    reply = ok(server.predict(model["id"], [{"start": "9:26"}], interval=0.95))
    expect(page.locator(".answer .value")).to_have_text(f"{reply['predictions'][0]:,.3f}".rstrip("0") + " €")
    low, high = re.findall(r"[\d,.]+(?= €)", page.locator(".answer .muted").inner_text())
    assert [float(end.replace(",", "")) for end in (low, high)] == pytest.approx(reply["intervals"][0], abs=0.001)


def test_an_old_answer_goes_while_the_new_one_is_awaited(page, server):
    page.goto(f"/#/models/{server.train()['id']}/predict")
    expect(page.locator(".answer .value")).to_be_visible()
    page.route("**/predict", lambda route: None)
    page.locator(".inputs input").fill("3")
    expect(page.locator(".answer .value")).to_be_hidden()


@pytest.mark.parametrize(("locale", "doubtful", "plain"), [("en-US", "1,250", "1.250"), ("de-DE", "1.250", "1,250")])
def test_either_decimal_mark_is_read_unless_it_may_be_for_thousands(page, server, locale, doubtful, plain):
    page.goto(f"/#/models/{server.train(line())['id']}/predict")
    for typed, answer in ("31,2", "63.4"), (plain, "3.5"), ("31.2", "63.4"), (doubtful, "two ways"):
        page.locator(".inputs input").fill(typed)
        expect(page.locator(".answer:not([aria-busy])")).to_contain_text(answer)


@pytest.mark.parametrize("locale", ["de-DE"])
def test_a_whole_job_with_decimal_commas(page, server, locale):
    german = shops().replace(",", ";").replace(".", ",")
    open_table(page, german)
    page.get_by_label("Shape").select_option("straight")
    set_option(page, "Ridge penalty", "0,25")
    press(page, "Train")
    model = shown_model(page, server)
    assert model["fit"]["l2"] == 0.25

    page.goto(f"/#/models/{model['id']}/predict")
    expect(page.locator(".inputs input")).to_have_value(re.compile(r"^\d,\d+$"))
    table = "New shops\nx;town\n1,5;Quito\n2,25;Bergen\n"
    file = saved(page, lambda: pick(page, "Choose a file to predict", table))
    expect(page.locator(".predicting .takes-files")).to_contain_text("Predicted 2 rows. Passed over 1 line")
    expected = ok(server.predict(model["id"], [{"x": 1.5, "town": "Quito"}, {"x": 2.25, "town": "Bergen"}]))
    scored = pd.read_csv(io.BytesIO(file), sep=";", decimal=",")
    assert list(scored.prediction) == pytest.approx(expected["predictions"]) and list(scored.x) == [1.5, 2.25]
    assert b"." not in file and b'"' not in file


def test_scoring_names_its_sheet_and_offers_the_others(page, server):
    workbook = io.BytesIO()
    with pd.ExcelWriter(workbook) as writer:
        pd.DataFrame({"x": [1.5, 2, 3]}).to_excel(writer, sheet_name="五月", index=False)
        pd.DataFrame({"x": [7.5, 8]}).to_excel(writer, sheet_name="June", index=False)
    page.goto(f"/#/models/{server.train()['id']}/predict")
    pick(page, "Choose a file to predict", workbook.getvalue(), "months.xlsx")
    expect(page.get_by_text("Predicted 3 rows of the sheet '五月'")).to_be_visible()
    press(page, "Use the sheet June")
    expect(page.get_by_text("Predicted 2 rows of the sheet 'June'")).to_be_visible()
