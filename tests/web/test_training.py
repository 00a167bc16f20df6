"""From a file to a model, in Chromium."""

from playwright.sync_api import expect

from app.http.forms import TrainForm
from tests.report.tables import cases, example
from tests.service.support import Server, line, ok, shops, until
from tests.support import sample
from tests.web.support import attachment, column, csv_rows, open_table, press, roles, saved, shown_model, start_endless

TWO_WAY_DATES = "sold,y\n" + "".join(
    f"{row % 12 + 1:02}/{row // 12 + 1:02}/2024,{row * row % 17}\n" for row in range(36)
)


def test_an_example_and_one_click_give_a_result_that_agrees_with_the_api(page, server):
    page.goto("/")
    page.get_by_role("button", name="Salaries").click()
    press(page, "Train")
    model = shown_model(page, server)
    expect(page.get_by_role("heading", level=1)).to_have_text("Predicting Salary")
    expect(page.locator(".equation")).to_have_text(model["equation"])
    expect(page.locator(".verdict")).to_contain_text(f"off by {model['metrics']['validation']['rmse']:,.0f}.")
    expect(page.locator(".verdict")).to_contain_text(f"would be off by {model['metrics']['baseline']['rmse']:,.0f}")
    slope = model["coefficients"][1]
    expect(page.locator(".coefficients")).to_contain_text(f"{slope['ci_low']:,.0f} to {slope['ci_high']:,.0f}")
    assert {figure.get_attribute("data-kind") for figure in page.locator("figure:has(svg)").all()} == set(
        model["plots"]
    )


def test_curves_are_found_unasked_and_shown(page, server):
    open_table(page, cases()["curved"][0])
    press(page, "Train")
    assert shown_model(page, server)["shape"] == "curved"
    expect(page.locator(".equation")).to_contain_text("f(x)")
    assert b"<svg" in saved(page, lambda: press(page, "Save the chart “The effect of x” as SVG"))


def test_a_whole_job_by_keyboard_alone(page, server):
    def tab_to(name, key="Tab"):
        label = "(document.activeElement.labels?.[0] ?? document.activeElement).innerText"
        for _ in range(60):
            page.keyboard.press(key)
            if page.evaluate(label).startswith(name):
                return
        raise AssertionError(f"{key} never reaches {name}")

    def use(name, key="Tab"):
        tab_to(name, key)
        page.keyboard.press("Enter")

    page.goto("/")
    use("House prices")
    expect(page.get_by_role("button", name="Train")).to_be_focused()
    expect(page.get_by_role("heading", name="Columns")).to_be_visible()
    tab_to("Shape", "Shift+Tab")
    page.keyboard.press("ArrowDown")
    tab_to("garden")
    page.keyboard.press("Space")
    use("Train", "Shift+Tab")
    model = shown_model(page, server)
    assert (roles(model)["garden"], model["options"]["shape"]) == ("ignored", "straight")
    expect(page.get_by_role("heading", level=1)).to_be_focused()

    use("area")
    expect(page.get_by_role("img", name="The effect of area")).to_be_visible()
    use("Name", "Shift+Tab")
    expect(page.get_by_label("Name", exact=True)).to_be_focused()
    page.keyboard.type("typed\n")
    expect(page.locator(".report > header .badge")).to_have_text("typed")
    use("Predict")
    expect(page.locator(".answer")).to_contain_text("Predicted price")
    tab_to("area")
    page.keyboard.type("77")
    expect(page.locator("pre")).to_contain_text('"area":77,')
    with page.expect_file_chooser() as chooser:
        use("Choose a file to predict")
    scored = saved(page, lambda: chooser.value.set_files(attachment(example("houses.csv"))))
    assert len(csv_rows(scored)) == model["rows"]["read"]


def test_a_dropped_file_is_previewed_and_every_choice_reaches_the_model(page, server):
    page.goto("/")
    carry = "text => { const t = new DataTransfer(); t.items.add(new File([text], '房价.csv')); return t }"
    page.dispatch_event(
        ".dropzone", "drop", {"dataTransfer": page.evaluate_handle(carry, example("houses.csv").decode())}
    )
    expect(column(page, "built")).to_contain_text("33 gaps")
    expect(page.get_by_label("Read sold as")).to_have_value("date")

    page.get_by_label("Read rooms as").select_option("category")
    page.get_by_label("Column to predict").select_option("area")
    page.get_by_role("checkbox", name="sold").uncheck()
    page.get_by_label("Read garden as").select_option("ordered")
    page.get_by_label("Labels, separated by commas").fill("yes，no")
    press(page, "Apply")
    page.get_by_label("Solver").first.select_option("gradient_descent")
    page.get_by_text("More options").click()
    page.get_by_label("Scale of the answer").select_option("true")
    page.get_by_label("Ridge penalty").fill("0.25")
    press(page, "Train")

    model = shown_model(page, server)
    assert (model["target"], model["fit"]["solver"], model["fit"]["l2"]) == ("log(area)", "gradient_descent", 0.25)
    assert {"rooms=3", "garden", "price"} <= {row["term"] for row in model["coefficients"]}
    assert roles(model)["sold"] == "ignored" and model["source"]["filename"] == "房价.csv"


def test_every_control_is_a_field_of_the_api(page):
    page.goto("/")
    names = {control.get_attribute("name") for control in page.locator("#setup [name]").all()}
    assert names - set(TrainForm.model_fields) == {"log", "false_positive", "false_negative"}


def test_an_identifier_is_left_out_unless_it_is_ticked(page, server):
    open_table(page, "id,x,y\n" + "".join(f"{row + 1},{row * 7 % 11},{row * 5 % 31}\n" for row in range(40)))
    expect(page.get_by_role("checkbox", name="id identifier")).not_to_be_checked()
    page.get_by_role("checkbox", name="id identifier").check()
    press(page, "Train")
    assert roles(shown_model(page, server)) == {"id": "feature", "x": "feature", "y": "target"}


def test_an_error_stands_beside_its_column_and_one_click_settles_it(page, server):
    open_table(page, TWO_WAY_DATES)
    press(page, "Train")
    expect(column(page, "sold").get_by_role("alert")).to_be_focused()
    press(column(page, "sold"), "Read as day/month/year")
    sold = shown_model(page, server)["columns"][0]
    assert (sold["date_format"], sold["high"]) == ("%d/%m/%Y", "2024-03-12")


def test_a_fix_can_unset_an_option(page, server):
    open_table(page, shops())
    page.get_by_label("Solver").first.select_option("gradient_descent")
    page.get_by_text("More options").click()
    page.locator("#more").get_by_label("Learning rate").fill("50")
    press(page, "Train")
    press(page.get_by_role("alert"), "Let fitline choose the steps")
    assert shown_model(page, server)["fit"]["converged"]


def test_a_notice_on_the_result_trains_again_with_its_fix(page, server):
    open_table(page, "x,stars\n" + "".join(f"{row * 7 % 23},{row % 3 + 1}\n" for row in range(60)))
    press(page, "Train")
    assert shown_model(page, server)["family"] == "linear"
    press(page, "Use logistic regression")
    expect(page.locator(".report > header")).to_contain_text("Logistic regression")
    assert shown_model(page, server)["classes"] == [1, 2, 3]

    page.get_by_role("link", name="Train", exact=True).click()
    page.get_by_label("Column to predict").select_option("x")
    press(page, "Clear “Kind of model: Logistic regression”")
    press(page, "Train")
    assert shown_model(page, server)["family"] == "linear"


def test_the_fix_for_a_bend_leaves_the_descent_that_allows_none(page, server):
    open_table(page, cases()["curved"][0])
    page.get_by_label("Solver").first.select_option("gradient_descent")
    press(page, "Train")
    press(page, "Find the best fit")
    expect(page.locator(".report > header")).to_contain_text("with curves")
    page.get_by_role("link", name="Train", exact=True).click()
    expect(page.locator("[name=solver] :checked")).to_have_text("Automatic")


def test_a_file_that_is_no_table_is_refused_in_words(page):
    page.goto("/")
    page.set_input_files(
        "#file", {"name": "photo.png", "mimeType": "image/png", "buffer": b"\x89PNG\r\n\x1a\n\0\0\0\0"}
    )
    expect(page.get_by_role("alert")).to_contain_text("CSV")
    press(page, "Use another file")
    expect(page.get_by_text("Drop a table here")).to_be_visible()


def test_cancel_stops_the_job(page, server):
    job_id = start_endless(page)
    press(page, "Cancel")
    assert server.outcome(job_id)["status"] == "cancelled"
    expect(page.get_by_role("button", name="Train")).to_be_focused()
    expect(page.get_by_role("alert")).to_have_count(0)


def test_the_page_asks_for_the_key_until_it_has_the_full_one(page, tmp_path):
    with Server(tmp_path, api_key="full-key", predict_key="lesser-key") as locked:
        page.goto(locked.url)
        expect(page.get_by_role("dialog")).to_contain_text("This server needs a key")
        for key in "wrong", "lesser-key", "full-key":
            page.get_by_label("Key", exact=True).fill(key)
            with page.expect_response("**/names"):
                press(page, "Continue")
        page.get_by_role("button", name="Salaries").click()
        press(page, "Train")
        assert shown_model(page, locked)["target"] == "Salary"
        page.get_by_role("link", name="Predict", exact=True).click()
        expect(page.locator("pre")).to_contain_text("$FITLINE_API_KEY")
        assert "full-key" not in page.content()


def test_swaggers_untouched_form_trains(page, server):
    before = server.model_ids()
    page.goto("/docs")
    operation = page.locator("#operations-Train-train")
    operation.locator(".opblock-summary-control").click()
    press(operation, "Execute")
    expect(operation.locator(".live-responses-table")).to_contain_text("The form has no field `file`")
    operation.locator("input[type=file]").set_input_files(
        {"name": "swagger.csv", "mimeType": "text/csv", "buffer": line().encode()}
    )
    press(operation, "Execute")
    expect(operation.locator(".live-responses-table tbody .response-col_status")).to_have_text("201")
    [new] = until(lambda: set(server.model_ids()) - set(before))
    assert ok(server.http.get(f"/models/{new}"))["equation"] == "y = 1 + 2 × x"


def test_costs_and_clusters_reach_the_model(page, server):
    open_table(page, sample("logistic").assign(firm=[f"f{row % 10}" for row in range(400)]).to_csv(index=False))
    page.locator("[name=target]").select_option("y")
    page.get_by_label("Shape").select_option("straight")
    page.locator("#more > summary").click()
    page.get_by_label("Cost of a false alarm").fill("1")
    page.get_by_label("Cost of a missed case").fill("4")
    page.get_by_label("Cluster the errors by").select_option("firm")
    expect(column(page, "firm").get_by_role("checkbox")).not_to_be_checked()
    column(page, "firm").get_by_role("checkbox").check()
    press(page, "Train")
    model = shown_model(page, server)
    assert (model["threshold"], model["clusters"], roles(model)["firm"]) == (0.2, 10, "feature")
    expect(page.get_by_role("region", name="Whole columns")).to_contain_text("cannot be tested")
