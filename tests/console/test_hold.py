from playwright.sync_api import expect

from polytaste.services.training.building import train_now
from polytaste.settings import Settings
from tests.api.site import stock
from tests.console.driving import button, running, unlock


def test_a_rollback_shows_its_hold_until_it_is_lifted(page, tmp_path):
    train_now(stock(Settings(home=tmp_path / "home")))
    with running(tmp_path, "serve", "--no-worker") as site:
        page.goto(site.url + "#operate")
        unlock(page)
        button(page, "Roll back: version 1").click()
        hold = page.get_by_text("The rollback to version 1 holds")
        expect(hold).to_be_visible()
        button(page, "Lift the hold").click()
        expect(hold).to_have_count(0)
        assert "held" not in site.http.get("/v1/admin/models").json()["models"][0]
