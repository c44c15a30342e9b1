import json
import os
import re
import shutil
import subprocess

import pytest
from playwright.sync_api import expect

from polytaste_models.names import ALGORITHMS
from tests.console.driving import API_KEY, button, copy_curl, rows, titles, unlock


def slider(page):
    return page.get_by_role("slider", name="Diversity λ")


def test_the_first_screen_shows_a_clear_difference(page, demo):
    page.goto(demo.url)
    expect(rows(page, "Diversified")).to_have_count(10)
    user, algorithm = (page.get_by_label(name).input_value() for name in ("User id", "Algorithm"))

    plain, varied = (demo.titles(user, algorithm=algorithm, **{"lambda": lam}) for lam in (0, 1))
    expect(titles(page, "Plain")).to_have_text(plain)
    expect(titles(page, "Diversified")).to_have_text(varied)
    assert len(set(varied) - set(plain)) >= 4
    colours = "swatches => new Set(swatches.map((swatch) => getComputedStyle(swatch).background)).size"
    before, after = (
        rows(page, each).locator(".swatch").evaluate_all(colours) for each in ("Plain", "Diversified")
    )
    assert after >= before + 2

    button(page, "Next example").click()
    expect(page.get_by_label("User id")).not_to_have_value(user)


def test_tastes_moves_reasons_and_mix_are_the_servers(page, demo):
    page.goto(f"{demo.url}#explore?user=7&algorithm=xquad&lambda=0.9")
    parameters = {"algorithm": "xquad", "lambda": 0.9, "explain": True}
    answer = demo.http.get("/v1/users/7/recommendations", params=parameters).json()
    tastes = demo.http.get("/v1/users/7/tastes").json()["tastes"]

    expect(page.locator(".tastes b")).to_have_text([taste["name"] for taste in tastes])
    moves = [item["reason"]["base_rank"] - place for place, item in enumerate(answer["items"], 1)]
    assert any(moves)
    signs = [f"▲ {move}" if move > 0 else f"▼ {-move}" if move else "=" for move in moves]
    expect(rows(page, "Diversified").locator(".move")).to_have_text(signs)
    reason = answer["items"][0]["reason"]
    words = f"{reason['taste']} · because of {reason['because'][0]['title']}"
    expect(rows(page, "Diversified").first).to_contain_text(words)
    for label, mix in ("History", "user_mix"), ("Diversified", "list_mix"):
        description = page.get_by_role("img", name=f"{label}:").get_attribute("aria-label")
        shown = int(re.search(rf"{tastes[0]['name']} (\d+)%", description)[1])
        assert shown == pytest.approx(100 * answer["explanation"][mix][tastes[0]["name"]], abs=0.51)


def test_the_list_follows_the_controls_and_survives_a_reload(page, demo):
    page.goto(f"{demo.url}#explore?user=7")
    for algorithm in ALGORITHMS:
        page.get_by_label("Algorithm").select_option(algorithm)
        expect(titles(page, "Diversified")).to_have_text(demo.titles(7, algorithm=algorithm, **{"lambda": 1}))

    page.get_by_label("Algorithm").select_option("mmr")
    slider(page).press("Home")
    expect(titles(page, "Diversified")).to_have_text(demo.titles(7, algorithm="none"))
    page.get_by_label("Auto λ").check()
    expect(titles(page, "Diversified")).to_have_text(demo.titles(7, algorithm="mmr", **{"lambda": "auto"}))

    page.wait_for_url("**/#explore?user=7&algorithm=mmr&lambda=auto")
    page.reload()
    page.get_by_label("Items", exact=True).select_option("20")
    expect(titles(page, "Diversified")).to_have_text(
        demo.titles(7, n=20, algorithm="mmr", **{"lambda": "auto"})
    )
    page.get_by_role("button", name="Show what is served").click()
    expect(titles(page, "Diversified")).to_have_text(demo.titles(7, n=20))


def test_a_late_answer_is_dropped(page, demo):
    page.goto(f"{demo.url}#explore?user=7&algorithm=mmr&lambda=0.5")
    expect(rows(page, "Diversified")).to_have_count(10)
    plain = demo.titles(7, algorithm="none")
    assert plain != demo.titles(7, algorithm="mmr", **{"lambda": 1})
    held = []
    page.route(re.compile("lambda=1&"), lambda route: held.append(route))

    with page.expect_request(re.compile("lambda=1&")):
        slider(page).press("End")
    slider(page).press("Home")
    expect(titles(page, "Diversified")).to_have_text(plain)
    held[0].continue_()
    page.wait_for_timeout(300)

    assert titles(page, "Diversified").all_inner_texts() == plain
    expect(page.get_by_role("alert")).to_have_count(0)


def test_a_user_is_found_by_keyboard_alone(page, demo):
    page.goto(f"{demo.url}#explore?user=7&algorithm=none")
    expect(rows(page, "Plain")).to_have_count(10)
    for _ in range(8):
        page.keyboard.press("Tab")
    expect(page.get_by_label("User id")).to_be_focused()

    page.keyboard.type("149")
    expect(page.get_by_role("listbox").get_by_role("option").first).to_have_text("149")
    for key in "ArrowDown", "ArrowDown", "Enter":
        page.keyboard.press(key)

    expect(page.get_by_label("User id")).to_have_value("1490")
    expect(titles(page, "Plain")).to_have_text(demo.titles(1490, algorithm="none"))


def test_an_unknown_user_gets_the_fallback_and_is_told_so(page, demo):
    page.goto(demo.url + "#explore?user=7")
    page.get_by_label("User id").fill("eu/nobody?")
    page.keyboard.press("Enter")

    expect(page.get_by_text("No tastes are known for user “eu/nobody?”")).to_be_visible()
    expect(page.get_by_text("these are popular items")).to_be_visible()
    expect(rows(page, "Diversified")).to_have_count(10)


def test_a_visitor_is_made_of_picked_items(page, demo):
    page.goto(f"{demo.url}#explore?user=7&algorithm=xquad")
    page.get_by_label("A visitor").check()
    picks = [demo.http.get(f"/v1/items/{item_id}").json() for item_id in ("1", "2")]
    for pick in picks:
        page.get_by_label("Add an item").fill(pick["title"])
        page.get_by_role("option", name=pick["title"]).click()

    def listed(items):
        events = [{"item_id": item["item_id"]} for item in items]
        answer = demo.http.post(
            "/v1/recommendations", json={"events": events, "algorithm": "xquad", "lambda": 1}
        )
        return [item["title"] for item in answer.json()["items"]]

    expect(titles(page, "Diversified")).to_have_text(listed(picks))
    button(page, f"Remove {picks[0]['title']}").click()
    expect(titles(page, "Diversified")).to_have_text(listed(picks[1:]))


@pytest.mark.skipif(not shutil.which("curl"), reason="curl is not on PATH")
def test_the_copied_command_runs_and_holds_no_key(page, demo, tmp_path):
    awkward = 'it\'s "$(touch ran)" `touch ran` \\ [a]{b} é'

    def run(command, **variables):
        environment = {"PATH": os.environ["PATH"], **variables}
        done = subprocess.run(
            ["sh", "-c", command], env=environment, cwd=tmp_path, capture_output=True, check=True
        )
        return json.loads(done.stdout)

    page.goto(f"{demo.url}#explore?user=7")
    page.get_by_label("User id").fill(awkward)
    page.keyboard.press("Enter")
    expect(page.get_by_text("No tastes are known")).to_be_visible()
    expect(page.locator("pre")).to_contain_text("touch")
    assert run(copy_curl(page))["user_id"] == awkward

    demo.http.put("/v1/items", json={"items": [{"item_id": awkward, "title": "Odd one", "hidden": True}]})
    button(page, "Enter key").click()
    unlock(page, API_KEY)
    expect(page.get_by_role("dialog")).to_have_count(0)
    page.get_by_label("A visitor").check()
    page.get_by_label("Add an item").fill("Odd one")
    page.keyboard.press("Enter")
    expect(page.locator("pre")).to_contain_text("item_id")
    command = copy_curl(page)
    assert API_KEY not in command
    assert run(command)["status"] == 401
    listed = run(command, POLYTASTE_API_KEY=API_KEY)["items"]
    expect(titles(page, "Diversified")).to_have_text([item["title"] for item in listed])
    assert list(tmp_path.iterdir()) == []


def test_a_lost_connection_says_what_to_do(page, demo):
    page.goto(f"{demo.url}#explore?user=7&algorithm=mmr")
    expect(rows(page, "Diversified")).to_have_count(10)

    page.context.set_offline(True)
    slider(page).press("Home")
    expect(page.get_by_role("alert")).to_contain_text("Check that polytaste serve is running")
    page.context.set_offline(False)
    button(page, "Try again").click()

    expect(page.get_by_role("alert")).to_have_count(0)
    expect(titles(page, "Diversified")).to_have_text(demo.titles(7, algorithm="none"))


def test_a_key_from_an_earlier_demo_is_forgotten(page, demo):
    page.add_init_script("sessionStorage.setItem('polytaste-key', 'from-before')")
    page.goto(f"{demo.url}#explore?user=7")

    expect(rows(page, "Diversified")).to_have_count(10)
    expect(button(page, "Enter key")).to_be_visible()
