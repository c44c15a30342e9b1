"""Makes an archive of two homes as a release writes them, one on each database, with what it answered.

    python -m tests.ops.released_homes ARCHIVE.tar.xz

It uses only the command line and HTTP, so it runs against whichever release is installed. The data is
generated. An archive is made once, at its release, and never again.
"""

import json
import random
import subprocess
import sys
import tarfile
import tempfile
from contextlib import contextmanager
from pathlib import Path

from polytaste.settings import Settings
from tests.faults import postgres, processes

USERS, ITEMS, GENRES = 70, 80, ("Jazz", "Rock", "Music > Folk", "Music > Opera")
ALGORITHMS = (
    *("none", "xquad", "subprofile", "mmr", "max-sum", "swap"),
    *("dum", "dpp", "calibrated", "coverage", "polytaste"),
)
# `mined` is trained before the items are described, so that it takes all of them in as live writes.
MODELS = {
    "mined": "--recommender item-knn --set neighbours=10",
    "default": "--set weights.purchase=6 --set half_life_days=200 --set allowance=0.05",
    "paper": "--recommender plsa --pool cs --set factors=4 --set taste_candidates=8",
    "content": "--recommender content --pool su --set distance=vector --set precompute_mb=0",
}


def item(pick, number):
    genres = {GENRES[number % 4]: 1} | ({pick.choice(GENRES): 0.5} if number % 5 == 0 else {})
    vector = [round(pick.gauss(axis == number % 4, 0.5), 3) for axis in range(5)]
    title = f"Record {number} in style{number % 8} é"
    return {"item_id": f"i{number}", "title": title, "categories": genres, "vector": vector}


def events(pick, user, count):
    """Every kind of event, out of time order. Nobody takes the last six items."""
    for _ in range(count):
        number = pick.randrange(0, ITEMS - 9, 4) + (user if pick.random() < 0.7 else user + 1) % 4
        kind = pick.choice(["rating"] * 4 + ["view", "view", "purchase", "return", "dislike", "impression"])
        value = {"rating": pick.randint(1, 5), "purchase": pick.randint(1, 3)}.get(kind)
        event = {"user_id": f"u{user}", "item_id": f"i{number}", "type": kind, "value": value}
        yield from [event | {"timestamp": 1.7e9 + pick.randrange(10**7)}] * (4 if kind == "impression" else 1)


def questions():
    """(method, path, parameters or body) for unchanged, changed, new, erased and unknown users, and more."""
    visit = {"events": [{"item_id": name, "timestamp": 1.8e9} for name in ("i2", "i7", "i78", "fresh")]}
    filters = ({"category": "Music"}, {"exclude": "i4"}, {"allow_seen": True}, {"n": 40}, {"explain": True})
    for model in MODELS:
        for user in ("u0", "u5", "u1", "u99", "u2", "nobody"):
            path = f"/v1/users/{user}/recommendations"
            for options in ({}, {"lambda": "auto"}, {"algorithm": "mmr", "distance": "vector"}, *filters):
                yield "GET", path, {"model": model, "n": 6, **options}
            for algorithm in ALGORITHMS:
                yield "GET", path, {"model": model, "n": 6, "algorithm": algorithm, "lambda": 0.6}
            yield "GET", f"/v1/users/{user}/tastes", {"model": model, "n": 3}
        yield "POST", "/v1/recommendations", {"model": model, **visit}
        yield "POST", "/v1/recommendations/batch", {"model": model, "user_ids": ["u7", "u1", "u2"]}
        yield "GET", "/v1/popular", {"model": model}
        for name in ("i3", "i77", "fresh"):
            yield "GET", f"/v1/items/{name}/similar", {"model": model}
    for path in ("/v1/items/i3", "/v1/items/i9", "/v1/users", "/v1/models", "/v1/admin/models"):
        yield "GET", path, {}


def ask(http, method, path, options):
    given = {"params" if method == "GET" else "json": options}
    return http.request(method, path, **given).raise_for_status().json()


@contextmanager
def serving(settings):
    port = processes.free_port()
    with (
        processes.polytaste(settings, "serve", "--no-worker", "--port", port),
        processes.client(port) as http,
    ):
        processes.until(lambda: processes.listening(port))
        yield http


def loaded(http):
    return len(ask(http, "GET", "/v1/models", {})["models"]) == len(MODELS)


def make(settings):
    pick = random.Random(0)

    def train(name):
        options = f"train --name {name} --set candidates=20 {MODELS[name]}"
        processes.run(settings, *options.split(), check=True)

    with serving(settings) as http:
        past = [each for user in range(USERS) for each in events(pick, user, 16)]
        ask(http, "POST", "/v1/events", {"events": past})
        train("mined")
        items = [item(pick, number) for number in range(ITEMS)]
        ask(http, "PUT", "/v1/items", {"items": [*items, {"item_id": "i8", "hidden": True}]})
        for name in list(MODELS)[1:]:
            train(name)
        changes = [
            {"item_id": "i9", "hidden": True},
            {"item_id": "i8", "hidden": False},
            {"item_id": "i10", "categories": ["Jazz", "Soul"]},
            item(pick, ITEMS) | {"item_id": "fresh"},
        ]
        ask(http, "PUT", "/v1/items", {"items": changes})
        later = [*events(pick, 1, 5), *events(pick, 99, 8), {"user_id": "u99", "item_id": "undescribed"}]
        ask(http, "POST", "/v1/events", {"events": later})
        ask(http, "PUT", "/v1/admin/models/paper/defaults", {"algorithm": "xquad", "lambda": 0.3})
        for path in ("/v1/users/u2", "/v1/items/i11"):
            http.delete(path).raise_for_status()
    with serving(settings) as http:
        processes.until(lambda: loaded(http))
        answers = [[*question, ask(http, *question)] for question in questions()]
    (settings.home / "answers.json").write_text(json.dumps(answers))
    for stray in (*settings.home.glob("*.lock"), *settings.home.glob("*.key")):
        stray.unlink()


def dump(url):
    command = [postgres.programs() / "pg_dump", "--no-owner", "--rows-per-insert=500", url]
    lines = subprocess.run(command, capture_output=True, text=True, check=True).stdout.splitlines()
    # Backslash commands are psql's own.
    return "\n".join(line for line in lines if not line.startswith(("\\", "--")))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch, postgres.throwaway() as server:
        homes = Path(scratch, "sqlite"), Path(scratch, "postgresql")
        make(Settings(home=homes[0]))
        make(Settings(home=homes[1], database_url=server.url))
        (homes[1] / "database.sql").write_text(dump(server.url))
        with tarfile.open(sys.argv[1], "w:xz") as archive:
            for home in homes:
                archive.add(home, home.name)
