"""Steps that a person takes on the page."""

import csv
import io
from pathlib import Path

from playwright.sync_api import expect

from tests.service.support import ok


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
    expect(page.locator(".verdict")).to_be_visible()
    return ok(server.http.get(page.url.partition("#")[2]))


def saved(page, action):
    with page.expect_download() as download:
        action()
    return Path(download.value.path()).read_bytes()


def csv_rows(content):
    return list(csv.DictReader(io.StringIO(content.decode("utf-8-sig"))))


def fits_the_screen(page):
    return page.evaluate("document.documentElement.scrollWidth <= innerWidth")
