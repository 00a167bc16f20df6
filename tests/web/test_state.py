"""What the user chose stays chosen, and a training is never lost, in Chromium."""

import re

import pytest
from playwright.sync_api import expect

from tests.service.support import Server, line, ok, shops
from tests.web.support import (
    column,
    not_in_firefox,
    open_table,
    pick,
    press,
    roles,
    set_option,
    shown_model,
    start_endless,
    tab_link,
)


def test_choices_outlast_another_encoding_and_a_wrong_header_line(page, server):
    rows = "".join(f"{row % 4},{row * 7 % 31},{row * 5 % 17}\n" for row in range(40))
    open_table(page, f"Größe,Höhe,y\n{rows}")
    page.get_by_label("Column to predict").select_option("Höhe")
    page.get_by_label("Read Größe as").select_option("category")
    page.get_by_role("checkbox", name="y").uncheck()

    set_option(page, "Line of the column names", "2")
    expect(page.get_by_label("Read Größe as")).to_have_count(0)
    page.get_by_text("More options").click()
    press(page, "Clear “Line of the column names: 2”")
    expect(page.get_by_label("Read Größe as")).to_have_value("category")
    set_option(page, "Encoding", "cp1252")
    size, height = (name.encode().decode("cp1252") for name in ("Größe", "Höhe"))
    expect(column(page, height)).to_contain_text("to predict")

    press(page, "Train")
    model = shown_model(page, server)
    assert roles(model) == {size: "feature", height: "target", "y": "ignored"}
    assert model["columns"][0]["type"] == "category"


def test_a_reload_keeps_the_form_and_a_results_buttons(page, server):
    open_table(page, shops())
    page.get_by_role("checkbox", name="town").uncheck()
    page.get_by_label("Solver").first.select_option("gradient_descent")
    set_option(page, "Most passes", "1")
    set_option(page, "Learning rate", "0.001")
    page.reload()
    expect(page.get_by_role("checkbox", name="town")).not_to_be_checked()
    press(page, "Clear “Most passes: 1”")
    set_option(page, "Most passes", "2")
    press(page, "Train")
    first = shown_model(page, server)
    page.reload()
    press(page, "Let fitline choose the steps")
    expect(page).not_to_have_url(re.compile(first["id"]))
    second = shown_model(page, server)
    assert (first["options"]["learning_rate"], second["options"]["learning_rate"]) == (0.001, None)
    assert roles(second)["town"] == "ignored" and second["source"] == first["source"]


@not_in_firefox("answer one file picker twice")
def test_a_large_file_is_asked_for_again_and_gets_its_choices_back(page):
    large = line(rows=300_000)
    open_table(page, large)
    page.get_by_label("Column to predict").select_option("x")
    page.reload()
    expect(page.get_by_text("Choose 'table.csv' again")).to_be_visible()
    pick(page, "Choose a file", large)
    expect(page.get_by_label("Column to predict")).to_have_value("x")
    press(page, "Use another file")
    pick(page, "Choose a file", line(), "other.csv")
    expect(page.get_by_label("Column to predict")).to_have_value("y")


def test_an_open_list_gains_the_model_of_a_job(page, server):
    older = server.train()["id"]
    open_table(page, line())
    held = []
    page.route("**/train", lambda route: held.append(route))
    press(page, "Train")
    page.get_by_role("link", name="Models").click()
    page.locator(f"[value={older}]").check()
    held[0].continue_()
    expect(page.locator("#job")).to_contain_text("The model is ready")
    expect(page.locator(".models input").first).to_have_attribute("value", server.model_ids()[0])
    expect(page.locator(f"[value={older}]")).to_be_checked()


def test_the_ticks_say_what_is_used(page, server):
    rows = "".join(f"{row + 1},{row * 7 % 11},{row if row < 3 else ''},{row * 5 % 31}\n" for row in range(400))
    open_table(page, f"id,x,rare,y\n{rows}")
    with page.expect_response("**/inspect"):
        page.get_by_label("Read id as").select_option("text")
    expect(page.get_by_role("progressbar")).to_be_hidden()
    expect(column(page, "id").get_by_role("checkbox")).not_to_be_checked()
    expect(page.get_by_role("checkbox", name="rare nearly empty")).not_to_be_checked()
    page.get_by_role("checkbox", name="rare nearly empty").check()
    press(page, "Train")
    assert roles(shown_model(page, server)) == {"id": "ignored", "x": "feature", "rare": "feature", "y": "target"}


def test_the_preview_is_tidy_and_a_dialog_remembers(page):
    open_table(page, "size,share,cost,start,y\n" + "S,1.2000000000000002,5 €,10:26,1\nL,2,7 €,11:00,2\n" * 3)
    for name, first in ("share", "1.2"), ("cost", "5 €"), ("start", "10:26"):
        expect(column(page, name).locator("bdi").first).to_have_text(first)
    page.get_by_label("Read size as").select_option("ordered")
    page.get_by_label("Labels, separated by commas").fill("S,L")
    press(page, "Apply")
    expect(page.get_by_label("Read size as")).to_contain_text("S < L")
    expect(page.get_by_role("progressbar")).to_be_hidden()
    page.get_by_label("Read size as").select_option("ordered")
    expect(page.get_by_label("Labels, separated by commas")).to_have_value("S, L")


def test_cancelling_the_first_reading_goes_back_to_the_start(page):
    page.goto("/")
    page.route("**/inspect", lambda route: None)
    pick(page, "Choose a file", line())
    press(page, "Cancel")
    expect(page.get_by_text("Drop a table here")).to_be_visible()


def test_a_training_outlasts_other_work_a_cut_and_a_reload_until_it_is_cancelled(page, server):
    job_id = start_endless(page)
    assert 0 <= float(page.get_by_role("progressbar").get_attribute("value")) < 1
    with page.expect_response("**/inspect"):
        page.get_by_label("Read x as").select_option("category")
    page.get_by_role("link", name="Models").click()
    expect(page.get_by_role("heading", name="Models")).to_be_visible()
    page.context.set_offline(True)
    expect(page.locator("#job")).to_contain_text("cannot be reached")
    page.context.set_offline(False)
    expect(page.get_by_text("Fitting the model…")).to_be_visible()
    page.reload()
    expect(page.get_by_text("Fitting the model…")).to_be_visible()
    assert server.job(job_id)["status"] == "running"

    press(page.locator("#job"), "Cancel")
    expect(page.locator("#job")).to_contain_text("The training was cancelled. No model was kept.")
    assert server.job(job_id)["status"] == "cancelled"


@pytest.mark.parametrize("step", ["cancel", "reload"])
def test_a_model_that_was_finished_unseen_is_announced(page, server, step):
    open_table(page, line())
    page.route("**/jobs/*", lambda route: route.abort())
    with page.expect_response("**/train") as reply:
        press(page, "Train")
    model_id = server.outcome(reply.value.json()["id"])["model_id"]
    expect(page.locator("#job")).to_contain_text("cannot be reached")
    if step == "cancel":
        press(page.locator("#job"), "Cancel")
    else:
        page.reload()
    page.unroute("**/jobs/*")
    expect(page.locator("#job")).to_contain_text("too late to cancel" if step == "cancel" else "The model is ready")
    press(page, "See the result")
    assert shown_model(page, server)["id"] == model_id


def test_training_asks_before_it_takes_a_name(page, server):
    holder = server.train(name="taken")["id"]
    open_table(page, line())
    set_option(page, "Name the model", "taken")
    press(page, "Train")
    press(page.get_by_role("dialog", name="Move the name?"), "Cancel")
    assert server.model_ids()[0] == holder
    press(page, "Train")
    press(page, "Move it")
    assert shown_model(page, server)["id"] == ok(server.http.get("/names"))["names"]["taken"] != holder


def test_a_name_that_is_taken_during_a_training_stays_taken(page, server):
    other = server.train()["id"]
    open_table(page, line())
    set_option(page, "Name the model", "raced")
    with server.endless(), server.endless():  # behind which the page's own job waits
        with page.expect_response("**/train"):
            press(page, "Train")
        ok(server.http.put("/names/raced", json={"model_id": other}))
    expect(page.locator("#job")).to_contain_text("The name raced stays where it was. Someone else moved")
    press(page, "See the result")
    assert shown_model(page, server)["id"] != ok(server.http.get("/names"))["names"]["raced"] == other


def test_an_outdated_page_leaves_a_name_that_has_moved(page, server):
    first, second = server.train(name="live")["id"], server.train()["id"]
    page.goto(f"/#/models/{first}")
    press(page, "Names")
    page.get_by_label("Name", exact=True).fill("renamed")
    ok(server.http.put("/names/live", json={"model_id": second}))
    press(page.get_by_role("dialog"), "Save")
    expect(page.get_by_role("dialog").get_by_role("alert")).to_contain_text("Someone else moved")
    names = ok(server.http.get("/names"))["names"]
    assert names["live"] == second and "renamed" not in names


def test_a_refused_deletion_keeps_every_name(page, server):
    model_id = server.train(name="kept")["id"]
    page.goto(f"/#/models/{model_id}")
    press(page, "Delete")
    expect(page.get_by_role("dialog")).to_contain_text("kept")
    ok(server.http.put("/names/newcomer", json={"model_id": model_id}))
    press(page.get_by_role("dialog"), "Delete")
    expect(page.get_by_role("dialog").get_by_role("alert")).to_contain_text("newcomer")
    assert ok(server.http.get("/names"))["names"]["kept"] == model_id


def test_a_second_name_leaves_the_form_as_it_was(page, server):
    model_id = server.train(shops(), name="one")["id"]
    page.goto("/#/models/one")
    tab_link(page, "Predict").click()
    page.locator(".inputs").get_by_label("town").select_option("Quito")
    press(page, "Names")
    page.get_by_label("Change").select_option(label="Add another name")
    page.get_by_label("Name", exact=True).fill("two")
    press(page.get_by_role("dialog"), "Save")
    expect(page.locator(".report > header .badge")).to_have_text(["one", "two"])
    expect(page.locator(".inputs").get_by_label("town")).to_have_value("Quito")
    page.reload()
    expect(page.locator(".inputs").get_by_label("town")).to_have_value("Quito")
    assert ok(server.http.get("/models/two"))["id"] == model_id


def test_older_models_are_listed_once(page, server):
    for _ in range(2):
        server.train()
    page.route("**/models", lambda route: route.fulfill(json=ok(server.http.get("/models?limit=1"))))
    page.goto("/#/models")
    page.get_by_role("button", name="Show older models").evaluate("button => { button.click(); button.click() }")
    expect(page.locator(".models tbody tr").nth(1)).to_be_visible()
    page.wait_for_load_state("networkidle")
    ids = page.locator(".models input").evaluate_all("ticks => ticks.map(tick => tick.value)")
    assert ids == server.model_ids()[:51]


def test_a_file_in_the_wrong_place_is_understood(page, server):
    model = server.train(shops())
    page.goto("/#/models")
    pick(page, "Import a model", shops())
    press(page.get_by_role("dialog", name="That is not a saved model"), "Close")
    carry = "text => { const t = new DataTransfer(); t.items.add(new File([text], 'm.json')); return t }"
    file = server.http.get(f"/models/{model['id']}/file").text
    page.dispatch_event("main", "drop", {"dataTransfer": page.evaluate_handle(carry, file)})
    assert shown_model(page, server)["equation"] == model["equation"]


def test_a_key_can_be_given_after_all(page, tmp_path):
    with Server(tmp_path, api_key="full-key") as locked:
        page.goto(locked.url)
        press(page.get_by_role("dialog"), "Cancel")
        pick(page, "Choose a file", line())
        press(page.get_by_role("dialog"), "Cancel")
        press(page, "Enter the key")
        page.get_by_label("Key", exact=True).fill("full-key")
        press(page, "Continue")
        expect(page.get_by_role("heading", name="Columns")).to_be_visible()
