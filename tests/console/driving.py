"""Starting a server, and the steps that several tests take in its console."""

from contextlib import contextmanager
from dataclasses import dataclass

import httpx
from playwright.sync_api import expect

from polytaste.settings import Settings
from tests.faults import processes

API_KEY = "a-reading-key-for-tests-0123"
SCRIPT = "<script>alert(1)</script>"
# A first training may have to compile its kernels on a busy machine.
TRAINING_MS = 240_000


@dataclass
class Site:
    url: str
    http: httpx.Client

    def titles(self, user, **parameters):
        answer = self.http.get(f"/v1/users/{user}/recommendations", params=parameters).raise_for_status()
        return [item["title"] for item in answer.json()["items"]]

    def served(self):
        return self.http.get("/v1/models").json()["models"][0]


@contextmanager
def running(folder, *arguments):
    port, log = processes.free_port(), folder / "server.log"
    environment = processes.environment(Settings(home=folder / "home"))
    environment |= {"POLYTASTE_API_KEY": API_KEY, "TMPDIR": str(folder)}
    command = processes.command(*arguments, "--port", port)
    with processes.Service(*command, env=environment, log=log) as server, processes.client(port) as http:
        processes.until(
            lambda: processes.listening(port) or processes.gone(server.process), TRAINING_MS / 1000
        )
        assert not processes.gone(server.process), log.read_text()
        yield Site(f"http://127.0.0.1:{port}/", http)


def unlock(page, key=processes.KEY):
    field = page.locator("input[type=password]")
    field.fill(key)
    field.press("Enter")


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def open_view(page, name):
    page.get_by_role("navigation").get_by_role("link", name=name).click()


def rows(page, which):
    return page.get_by_role("list", name=f"{which} list").get_by_role("listitem")


def titles(page, which):
    return rows(page, which).locator(".title")


def figure(scope, label):
    return scope.locator(f".figures div:has(> dt:text-is('{label}')) dd")


def choose_file(page, name, text):
    file = {"name": name, "mimeType": "text/csv", "buffer": text.encode()}
    page.get_by_label("File", exact=True).set_input_files(file)


def copy_curl(page):
    button(page, "Copy as curl").click()
    expect(page.get_by_text("Copied.")).to_be_visible()
    return page.evaluate("navigator.clipboard.readText()")
