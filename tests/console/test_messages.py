"""A message stays when the answer to another request arrives after it. Each test holds that answer back."""

import re

from playwright.sync_api import expect

from tests.console.driving import button, rows, unlock
from tests.faults.processes import until


class Held:
    """Requests that get no answer until the test gives one."""

    def __init__(self, page, pattern):
        self._page = page
        self._routes = []
        page.route(re.compile(pattern), lambda route: self._routes.append(route))

    def next(self):
        # Playwright runs handlers only during a call.
        until(lambda: self._page.evaluate("true") and self._routes)
        return self._routes.pop(0)


def refuse(route, detail):
    route.fulfill(status=503, json={"detail": detail})


def alert(page, text):
    return page.get_by_role("alert").filter(has_text=text)


def open_operate(page, demo):
    page.goto(demo.url + "#operate")
    unlock(page)


def test_a_refused_training_stays_on_show_when_the_choices_arrive(page, demo):
    document = Held(page, "openapi.json")
    open_operate(page, demo)
    page.get_by_text("Training options").click()
    page.get_by_label("Settings").fill("no_such=1")
    button(page, "Train").click()
    expect(alert(page, "no_such")).to_be_visible()

    document.next().continue_()
    expect(page.get_by_label("Recommender", exact=True)).to_contain_text("item-knn")
    assert alert(page, "no_such").is_visible()


def test_missing_choices_can_still_be_fetched_after_a_training_is_refused(page, demo):
    document = Held(page, "openapi.json")
    open_operate(page, demo)
    page.get_by_text("Training options").click()
    refuse(document.next(), "No document.")
    expect(alert(page, "No document.")).to_be_visible()
    page.get_by_label("Settings").fill("factors")
    button(page, "Train").click()
    expect(alert(page, "NAME=VALUE")).to_be_visible()
    assert alert(page, "No document.").is_visible()

    button(page, "Try again").click()
    document.next().continue_()
    expect(page.get_by_role("alert")).to_have_text([re.compile("NAME=VALUE")])


def test_train_shows_that_it_takes_no_click_while_it_sends(page, demo):
    training = Held(page, "/v1/admin/train")
    open_operate(page, demo)
    button(page, "Train").click()
    sent = training.next()
    assert button(page, "Train").is_disabled()

    refuse(sent, "No database.")
    expect(alert(page, "No database.")).to_be_visible()
    assert button(page, "Train").is_enabled()


def test_a_failed_cancellation_stays_on_show_when_an_earlier_one_succeeds(page, demo):
    job = demo.http.get("/v1/admin/jobs").json()["jobs"][0] | {"status": "queued"}
    jobs = [job | {"job_id": "first"}, job | {"job_id": "second"}]
    page.route(re.compile(r"/v1/admin/jobs\?"), lambda route: route.fulfill(json={"jobs": jobs}))
    first, second = Held(page, "first/cancel"), Held(page, "second/cancel")
    open_operate(page, demo)
    button(page, "Cancel").first.click()
    button(page, "Cancel").last.click()
    refuse(second.next(), "No database.")
    expect(alert(page, "No database.")).to_be_visible()

    # Polling would show a changed job whether or not the page has read the answer, so wait for the reading.
    page.evaluate("""() => {
        const text = Response.prototype.text;
        window.read = new Promise((resolve) => {
            Response.prototype.text = function () {
                return text.call(this).finally(() => this.url.endsWith("/cancel") && setTimeout(resolve));
            };
        });
    }""")
    first.next().fulfill(json=jobs[0])
    page.evaluate("window.read")
    assert alert(page, "No database.").is_visible()


def test_a_failed_search_stays_on_show_when_the_lists_arrive(page, demo):
    lists, search = Held(page, "/v1/users/7/tastes"), Held(page, r"/v1/users\?")
    page.goto(demo.url + "#explore?user=7")
    page.get_by_label("User id").fill("8")
    refuse(search.next(), "No database.")
    expect(alert(page, "No database.")).to_be_visible()

    lists.next().continue_()
    expect(rows(page, "Diversified").first).to_be_visible()
    assert alert(page, "No database.").is_visible()

    page.get_by_label("User id").fill("9")
    search.next().continue_()
    expect(page.get_by_role("option", name="9", exact=True)).to_be_visible()
    expect(page.get_by_role("alert")).to_have_count(0)
