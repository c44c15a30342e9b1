import pytest
from playwright.sync_api import expect

from tests.console.driving import open_view, unlock

READY = {"Operate": "tbody tr", "Trade-off": ".curve circle", "Explore": ".items li"}

UNNAMED = """() => [...document.querySelectorAll("input, select, textarea, button")]
    .filter((control) => control.checkVisibility())
    .filter((control) => !control.labels.length && !control.ariaLabel)
    .filter((control) => !control.matches("button:not(:empty)"))
    .map((control) => control.outerHTML)"""

BRIGHTNESS = "(property) => Number(getComputedStyle(document.body)[property].match(/\\d+/)[0])"


@pytest.mark.parametrize(("width", "scheme"), [(320, "dark"), (800, "light"), (1440, "dark")])
def test_every_view_fits_the_screen_and_names_its_controls(page, demo, width, scheme):
    page.set_viewport_size({"width": width, "height": 800})
    page.emulate_media(color_scheme=scheme)
    page.goto(demo.url + "#operate")
    unlock(page)

    for view, ready in READY.items():
        open_view(page, view)
        expect(page.locator(ready).first).to_be_visible()
        assert page.evaluate("document.documentElement.scrollWidth") <= width, view
        assert page.evaluate(UNNAMED) == [], view
    text, background = (page.evaluate(BRIGHTNESS, name) for name in ("color", "backgroundColor"))
    assert (text > background) == (scheme == "dark")
