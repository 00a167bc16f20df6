"""Steps that a person takes on the page."""

import csv
import io
import os
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.service.support import line, ok

IN_FIREFOX = os.environ.get("TEST_BROWSER") == "firefox"


def not_in_firefox(lack):
    return pytest.mark.skipif(IN_FIREFOX, reason=f"In a stock Firefox, Playwright cannot {lack}.")


def attachment(content, name="table.csv"):
    return {"name": name, "mimeType": "text/csv", "buffer": content.encode() if isinstance(content, str) else content}


def press(scope, name):
    scope.get_by_role("button", name=name, exact=True).click()


def pick(page, button, content, name="table.csv"):
    with page.expect_file_chooser() as chooser:
        press(page, button)
    chooser.value.set_files(attachment(content, name))


def open_table(page, content):
    page.goto("/")
    pick(page, "Choose a file", content)
    expect(page.get_by_role("heading", name="Columns")).to_be_visible()


def column(page, name):
    """A column's row in the preview, with the remarks under it."""
    return page.locator(".columns tbody").filter(has=page.get_by_label(f"Read {name} as", exact=True))


def shown_model(page, server):
    """What the API says of the model that the page ends up showing."""
    expect(page.locator("#view > .report > .findings > .verdict")).to_be_visible()
    return ok(server.http.get(page.url.partition("#")[2]))


def roles(model):
    return {each["name"]: each["role"] for each in model["columns"]}


def tab_link(page, name):
    return page.get_by_role("navigation", name="Model", exact=True).get_by_role("link", name=name)


def set_option(page, label, text):
    """Type into a field under More options, and leave it."""
    page.locator("#more").evaluate("details => details.open = true")
    field = page.locator("#more").get_by_label(label)
    field.fill(text)
    field.blur()


def start_endless(page):
    """Start a training that only Cancel will end, and give its job's id."""
    open_table(page, line(rows=10_000))
    page.get_by_label("Solver").first.select_option("sgd")
    for label, text in ("Learning rate", "0.001"), ("Tolerance", "0"), ("Most passes", "10000000"):
        set_option(page, label, text)
    with page.expect_response("**/train") as reply:
        press(page, "Train")
    expect(page.get_by_text("Fitting the model…")).to_be_visible()
    return reply.value.json()["id"]


def saved(page, action):
    if IN_FIREFOX:
        return _handed_over(page, action)
    with page.expect_download() as download:
        action()
    return Path(download.value.path()).read_bytes()


def _handed_over(page, action):
    """Playwright hears of no download from a stock Firefox, so this reads what the page gives it to save."""
    page.evaluate("""() => {
        const addressOf = URL.createObjectURL;
        window.handedOver = new Promise((resolve, reject) => {
            URL.createObjectURL = (blob) => (resolve(blob), addressOf(blob));
            setTimeout(reject, 120_000, new Error("Nothing was saved"));
        });
    }""")
    action()
    return bytes(page.evaluate("async () => [...new Uint8Array(await (await handedOver).arrayBuffer())]"))


def csv_rows(content):
    return list(csv.DictReader(io.StringIO(content.decode("utf-8-sig"))))


def fits_the_screen(page):
    return page.evaluate("document.documentElement.scrollWidth <= innerWidth")
