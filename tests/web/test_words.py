"""Messages name the page's controls, and numbers are read and written as people mean them, in Chromium."""

import io
import re

import pandas as pd
import pytest
from playwright.sync_api import expect

from fitline.model.retraining import BY_HAND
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
    """Correct it, or set types to {"owner's age": "number"}, or to {"owner's age": "category"} for labels.""": (
        "Correct it, or set “Read as” to number, or to category for labels."
    ),
    "'tol' is not valid. It must be 0 or more.": "“Tolerance” is not valid. It must be 0 or more.",
    "Set solver to gradient_descent, sgd or minibatch.": (
        "Set “Solver” to “Batch gradient descent”, “Stochastic descent” or “Mini-batch descent”."
    ),
    "It has no p-values, so the option tol had no effect.": "It has no p-values, so “Tolerance” had no effect.",
    "This file has the dates in '%d%m' as %m/%d/%Y.": "This file has the dates in '%d%m' as month/day/year.",
    "The model's 'sheet', 'decimal' did not suit.": "The model's “Sheet”, “Decimal mark” did not suit.",
    BY_HAND: "To release it all the same, open it and press “Name”.",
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


@pytest.mark.parametrize(
    ("label", "value", "fix"),
    [
        ("Learning rate", "0.1", "Use batch gradient descent"),
        ("Tweedie’s power", "1.3", "Clear “Tweedie’s power”"),
        ("Class of interest", "high", "Clear “Class of interest”"),
        ("Tolerance", "-1", "Clear “Tolerance”"),
        ("Sheet", "June", "Clear “Sheet”"),
    ],
)
def test_options_that_do_not_go_together_have_a_button(page, server, label, value, fix):
    open_table(page, shops())
    set_option(page, label, value)
    press(page, "Train")
    expect(page.get_by_role("alert")).to_contain_text(f"“{label}”")
    expect(page.get_by_role("alert")).not_to_contain_text(re.compile("[_=]"))
    press(page.get_by_role("alert"), fix)
    if label == "Sheet":  # it failed in the reading, which is all that its button repeats
        press(page, "Train")
    assert shown_model(page, server)["rows"]["used"] == 90


def test_one_cost_asks_for_the_other(page, server):
    open_table(page, shops(classes=True))
    set_option(page, "Cost of a false alarm", "3")
    press(page, "Train")
    expect(page.get_by_role("alert")).to_contain_text("“Cost of a missed case” is required")
    press(page, "Leave out the costs")
    assert shown_model(page, server)["threshold"] == 0.5


def test_a_folded_notice_has_its_own_button(page, server):
    rows = "".join(f"{row % 3 + 1},{row % 4 + 1},{row % 5 + 1},{row * 7 % 31}.5\n" for row in range(120))
    open_table(page, f"region,origin,type,y\n{rows}")
    press(page, "Train")
    first = shown_model(page, server)["id"]
    page.get_by_text("2 more like this").click()
    page.get_by_role("button", name="Read as category").last.click()
    expect(page).not_to_have_url(re.compile(first))
    assert [each["type"] for each in shown_model(page, server)["columns"][:3]] == ["number", "number", "category"]


def test_a_fix_of_the_target_takes_its_logarithm_off(page, server):
    open_table(page, shops(classes=True))
    page.get_by_text("More options").click()
    page.get_by_label("Scale of the answer").select_option("true")
    press(page, "Train")
    page.get_by_role("button", name="Predict y").click()
    assert shown_model(page, server)["classes"] == ["high", "low"]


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
    expect(page.get_by_role("button", name="Use the sheet")).to_have_text(["Use the sheet 五月"])


def test_new_data_is_checked_on_another_sheet_by_a_button(page, server):
    table, workbook = pd.read_csv(io.StringIO(line(rows=70))), io.BytesIO()
    with pd.ExcelWriter(workbook) as writer:
        table[:40].to_excel(writer, sheet_name="May", index=False)
        table[40:].to_excel(writer, sheet_name="June", index=False)
    page.goto(f"/#/models/{server.train()['id']}/new-data")
    pick(page, "Choose a file to check", workbook.getvalue(), "months.xlsx")
    press(page, "Use the sheet June")
    expect(page.get_by_text("From 30 rows with an answer")).to_be_visible()


def test_a_retrained_models_notices_have_buttons_too(page, server):
    old = server.train(shops(), solver="gradient_descent", learning_rate=0.001, max_iter=3)
    page.goto(f"/#/models/{old['id']}/new-data")
    pick(page, "Choose a file to retrain on", shops())
    press(page, "See the result")
    press(page, "Let fitline choose the steps")
    expect(page.locator("#job")).to_contain_text("The model is ready")
    assert ok(server.http.get(f"/models/{server.model_ids()[0]}"))["options"]["learning_rate"] is None
