"""A real Chromium, and real servers on loopback for it to visit."""

import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.console.driving import API_KEY, running
from tests.faults.processes import KEY

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]

expect.set_options(timeout=30_000)


@pytest.fixture(scope="package")
def browser():
    path = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)
    if path is None:
        pytest.skip("Chromium is not on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=QUIET)


@pytest.fixture
def page(browser):
    """Every test also checks for script errors, dialogs, refused content, other hosts and keys in URLs."""
    faults, urls = [], []
    with browser.new_context(
        viewport={"width": 1280, "height": 900}, permissions=["clipboard-read", "clipboard-write"]
    ) as context:
        page = context.new_page()
        page.on("pageerror", lambda error: faults.append(error))
        page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
        page.on("console", lambda line: "Content Security Policy" in line.text and faults.append(line.text))
        page.on("request", lambda request: urls.append(request.url))
        page.on("framenavigated", lambda frame: urls.append(frame.url))
        yield page
    assert faults == []
    assert [
        url for url in urls if not url.startswith("http://127.0.0.1:") or KEY in url or API_KEY in url
    ] == []


@pytest.fixture(scope="package")
def demo(browser, tmp_path_factory):
    with running(tmp_path_factory.mktemp("demo"), "demo") as site:
        yield site


@pytest.fixture
def empty(browser, tmp_path):
    with running(tmp_path, "serve") as site:
        yield site
