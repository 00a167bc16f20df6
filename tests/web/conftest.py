"""A real Chromium from PATH, or Firefox with TEST_BROWSER=firefox. Playwright only drives it, and downloads nothing."""

import os
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.service.support import program
from tests.web.support import IN_FIREFOX

CHROMIUM = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)
NO_CHROMIUM = "The browser tests need `chromium` on PATH. On Debian: apt-get install chromium"
PATIENCE_MS = 120_000


def pytest_terminal_summary(terminalreporter):
    if skipped := [
        report for report in terminalreporter.stats.get("skipped", []) if NO_CHROMIUM in str(report.longrepr)
    ]:
        terminalreporter.write_line(f"Skipped {len(skipped)} tests. {NO_CHROMIUM}", yellow=True)


# Not for the session: while Playwright runs, no other test could start an event loop.
@pytest.fixture(scope="module")
def browser():
    if not CHROMIUM and not IN_FIREFOX:
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(NO_CHROMIUM)
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright:
        if IN_FIREFOX:  # this channel speaks WebDriver BiDi, so it needs no build of Playwright's own
            clipboard = {"dom.events.testing.asyncClipboard": True}
            yield playwright.firefox.launch(
                channel="moz-firefox", executable_path=program("firefox"), firefox_user_prefs=clipboard
            )
        else:
            yield playwright.chromium.launch(executable_path=CHROMIUM, args=["--disable-gpu", "--disable-quic"])


@pytest.fixture
def locale():
    """The browser's. A test that wants another is parametrized by this name."""
    return "en-US"


@pytest.fixture
def page(browser, server, locale):
    """A tab that fails its test on any script error, breach of the policy, pop-up or request to another host."""
    permissions = [] if IN_FIREFOX else ["clipboard-read", "clipboard-write"]
    context = browser.new_context(base_url=server.url, locale=locale, permissions=permissions)
    context.set_default_timeout(PATIENCE_MS)
    tab, faults = context.new_page(), []
    local = ("http://127.0.0.1:", "blob:", "data:", "file:")
    tab.on("pageerror", lambda error: faults.append(error))
    tab.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
    tab.on("request", lambda request: request.url.startswith(local) or faults.append(request.url))
    tab.on("console", lambda message: "Content Security Policy" in message.text and faults.append(message.text))
    yield tab
    context.close()
    assert faults == []
