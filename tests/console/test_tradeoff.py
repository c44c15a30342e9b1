import pytest
from playwright.sync_api import expect

from tests.console.driving import API_KEY, button, unlock
from tests.faults.processes import until


@pytest.fixture
def points(page, demo):
    page.goto(f"{demo.url}#tradeoff")
    yield demo.served()["tradeoff"]
    demo.http.put("/v1/admin/models/default/defaults", json={}).raise_for_status()


def curve(points, algorithm):
    return sorted(
        (point for point in points if point["algorithm"] == algorithm), key=lambda point: point["lambda"]
    )


def dots(page, algorithm):
    return page.locator(f".curve[data-algorithm={algorithm}] circle")


def test_every_point_is_drawn_where_its_scores_put_it(page, points):
    expect(page.locator(".curve circle")).to_have_count(len(points))
    measured = curve(points, "mmr")

    for metric in "ild", "alpha_ndcg":
        page.get_by_label("Diversity measure").select_option(metric)
        places = dots(page, "mmr").evaluate_all(
            "dots => dots.map((dot) => [+dot.getAttribute('cx'), -dot.getAttribute('cy')])"
        )
        for axis, name in enumerate([metric, "ndcg"]):
            drawn = [
                point
                for _, point in sorted(zip(places, measured, strict=True), key=lambda pair: pair[0][axis])
            ]
            assert [point[name] for point in drawn] == sorted(point[name] for point in measured)


def test_a_chosen_point_becomes_the_served_default(page, demo, points):
    trained = demo.served()
    point = curve(points, "xquad")[-1]
    page.get_by_role("radio", name="xquad").check()
    page.get_by_label("Zoom out").check()
    box = dots(page, "xquad").last.bounding_box()
    page.mouse.click(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)
    expect(page.locator(".scores dd").first).to_contain_text(f"{point['ndcg']:.3f}")

    button(page, "Serve this by default").click()
    unlock(page, API_KEY)
    expect(page.get_by_role("alert")).to_contain_text("That is the API key")
    assert demo.served() == trained
    unlock(page)

    expect(page.get_by_text("Served now")).to_contain_text(f"xquad at λ {point['lambda']:g}")
    answer = demo.http.get("/v1/users/1/recommendations").json()
    assert (answer["algorithm"], answer["lambda"]) == ("xquad", point["lambda"])
    button(page, "Go back to what training chose").click()
    until(lambda: demo.served() == trained, 30)


def test_a_point_is_chosen_by_keyboard_and_opened_in_explore(page, points):
    page.get_by_role("radio", name="subprofile").check()
    for key in "ArrowRight", "Tab", "Tab", "End":
        page.keyboard.press(key)
    lam = curve(points, "xquad")[-1]["lambda"]
    expect(page.get_by_role("region", name="Chosen point").get_by_role("heading", level=3)).to_have_text(
        "xquad"
    )

    page.get_by_role("link", name="See it in Explore").press("Enter")

    expect(page.get_by_role("region", name="Lists")).to_contain_text(f"xquad at λ {lam:g}")
