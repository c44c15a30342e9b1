import random
import re

from playwright.sync_api import expect

from polytaste.services.importing.headers import ROLES
from tests.console.driving import (
    API_KEY,
    SCRIPT,
    TRAINING_MS,
    button,
    choose_file,
    figure,
    open_view,
    rows,
    running,
    titles,
    unlock,
)

# In a category, > parts the levels of a hierarchy and gets a space before it.
MARKUP = "<img src=x onerror=alert(2) >"
ITEMS = "item_id,title,categories\n" + "".join(
    f"i{n},{f'Film {n}' if n else SCRIPT},{[MARKUP, '__proto__', 'Drama'][n % 3]}\n" for n in range(12)
)


def events():
    """Forty users with four items each. The first user, whose id is markup, has not seen the script."""
    pick = random.Random(0)
    pairs = [(MARKUP, n) for n in range(1, 5)]
    pairs += [(f"u{user}", n) for user in range(39) for n in pick.sample(range(12), 4)]
    return "who,what\n" + "".join(f"{user},i{n}\n" for user, n in pairs)


def train(page, version):
    button(page, "Train").click()
    done = page.get_by_role("list", name="Trainings").get_by_text(version)
    expect(done).to_be_visible(timeout=TRAINING_MS)


def test_an_empty_installation_leads_to_a_list_and_a_rollback(page, empty):
    step = page.locator("[aria-current=step]")
    preview = page.get_by_role("region", name="Preview")
    page.goto(empty.url)
    unlock(page)
    expect(step).to_contain_text("Import events")
    expect(button(page, "Train")).to_be_disabled()

    # Each refusal opens a row for the column that it asks for.
    choose_file(page, "log.csv", events())
    for row, (role, name) in enumerate([("user", "who"), ("item", "what")]):
        expect(page.get_by_role("alert")).to_contain_text(f"has no {role} column")
        page.get_by_label("Column name").nth(row).fill(name)
        page.keyboard.press("Enter")
    expect(preview).to_contain_text("who → user")
    expect(figure(preview, "Users")).to_have_text("40")
    assert empty.http.get("/v1/admin/stats").json()["events"] == 0

    page.get_by_label("Event type").fill("purchase")
    expect(preview).to_have_count(0)
    button(page, "Preview again").click()
    expect(preview).to_contain_text("160 purchase")
    button(page, "Import 160 events").click()
    expect(step).to_contain_text("Train a model")

    choose_file(page, "items.csv", ITEMS)
    expect(preview.get_by_role("cell", name=SCRIPT)).to_be_visible()
    button(page, "Import 12 items").click()
    expect(page.get_by_text("12 new or changed items")).to_be_visible()
    expect(figure(page.get_by_role("region", name="Data"), "Events")).to_have_text("160")

    page.get_by_text("Training options").click()
    page.get_by_label("Recommender", exact=True).select_option("item-knn")
    page.get_by_label("Settings").fill("validation=false")
    train(page, "default, version 1")
    page.get_by_role("link", name="Open Explore").click(timeout=TRAINING_MS)

    # Users' text stays text.
    page.get_by_label("User id").fill(MARKUP)
    page.keyboard.press("Enter")
    expect(page.locator("pre")).to_contain_text("onerror")
    expect(rows(page, "Diversified")).to_have_count(8)
    for which in "Plain", "Diversified":
        expect(titles(page, which).filter(has_text=SCRIPT)).to_have_text(SCRIPT)
    assert sorted(page.locator(".tastes b").all_inner_texts()) == sorted([MARKUP, "__proto__", "Drama"])
    page.get_by_label("A visitor").check()
    page.get_by_label("Add an item").fill("script")
    page.get_by_role("option", name=SCRIPT).click()
    expect(page.locator(".tastes")).to_contain_text(SCRIPT)
    expect(page.locator("main script, main img")).to_have_count(0)

    open_view(page, "Trade-off")
    expect(page.get_by_text("This version has no trade-off curve")).to_be_visible()

    open_view(page, "Operate")
    train(page, "default, version 2")
    button(page, "Roll back: version 1").click()
    expect(page.get_by_role("row").filter(has_text="served").get_by_role("cell").first).to_have_text("1")
    assert empty.served()["version"] == 1

    page.get_by_label("Model name").fill("second")
    train(page, "second, version 1")
    page.get_by_label("Model", exact=True).select_option("second")
    open_view(page, "Explore")
    expect(page.locator("pre")).to_contain_text('"model":"second"')


def test_keys_and_jobs_on_a_server_without_a_worker(page, tmp_path):
    with running(tmp_path, "serve", "--no-worker") as site:
        page.goto(site.url + "#explore")
        unlock(page, "wrong ключ")
        expect(page.get_by_role("alert")).to_contain_text("does not know that key")
        unlock(page, API_KEY)
        page.get_by_role("link", name="Import and train").click()
        expect(page.get_by_role("heading", name="Operate needs the admin key")).to_be_visible()
        site.http.post("/v1/events", json={"events": [{"user_id": "a", "item_id": "b"}]}).raise_for_status()
        unlock(page)
        expect(page.locator("select").filter(has_text="event_id").locator("option")).to_have_text(
            ["Choose…", *ROLES]
        )

        page.get_by_text("Training options").click()
        for setting, complaint in ("factors", "as NAME=VALUE"), ("no_such=1", "no_such"):
            page.get_by_label("Settings").fill(setting)
            button(page, "Train").click()
            expect(page.get_by_role("alert")).to_contain_text(complaint)

        page.get_by_label("Settings").fill("")
        button(page, "Train").click()
        expect(page.get_by_text("start polytaste worker")).to_be_visible()
        button(page, "Cancel").click()
        expect(page.get_by_role("list", name="Trainings")).to_contain_text("cancelled")

        page.reload()
        button(page, "Forget admin key").click()
        expect(page.get_by_role("heading", name="Operate needs the admin key")).to_be_visible()
        assert page.evaluate("sessionStorage.length + localStorage.length + document.cookie.length") == 0


def test_progress_and_failure_of_a_job_are_shown(page, demo):
    """The job is a real one's record with its state changed, since a real one passes too quickly to catch."""
    job = demo.http.get("/v1/admin/jobs").json()["jobs"][0]
    job |= {"status": "running", "progress": 0.25, "stage": "searching", "version": None, "finished": None}
    page.route(re.compile("/v1/admin/jobs"), lambda route: route.fulfill(json={"jobs": [job]}))
    page.goto(demo.url + "#operate")
    unlock(page)
    trainings = page.get_by_role("list", name="Trainings")

    expect(trainings).to_contain_text("25% · searching")
    button(page, "Cancel").focus()
    job |= {"progress": 0.75, "stage": "blending"}
    expect(trainings.get_by_role("progressbar")).to_have_attribute("value", "0.75")
    expect(button(page, "Cancel")).to_be_focused()
    job |= {"status": "failed", "error": "There is too little memory."}
    expect(trainings).to_contain_text("There is too little memory.")


def test_counts_traffic_and_scores_are_the_servers(page, demo):
    demo.titles("nobody")
    stats = demo.http.get("/v1/admin/stats").json()
    scores = demo.http.get("/v1/admin/models").json()["models"][0]["versions"][0]["scores"]
    page.goto(demo.url + "#operate")
    unlock(page)

    expect(figure(page, "Events")).to_have_text(f"{stats['events']:,}")
    expect(figure(page, "Lists")).to_contain_text(f"{stats['traffic']['lists']:,}")
    share = float(figure(page, "Fallback share").inner_text().partition("%")[0])
    assert abs(share - 100 * stats["traffic"]["fallback_share"]) < 0.051
    expect(page.get_by_role("row").filter(has_text="served")).to_contain_text(f"{scores['ndcg']:.3f}")
