"""Kills the server, the worker and PostgreSQL under writes, reads and training, then checks what is left.

    python -m tests.faults.storm --kills 50

Everything runs on loopback, in a temporary folder, on a PostgreSQL that this script starts.
"""

import argparse
import itertools
import math
import random
import tempfile
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from pathlib import Path

import httpx
from sqlalchemy import select

from polytaste.services import synthetic
from polytaste.services.training import building, runs
from polytaste.settings import Settings
from polytaste.store import artifacts, jobs, tables, versions
from polytaste.store.database import Database
from tests.faults import postgres
from tests.faults.full_disk import fill_and_train, small_disk
from tests.faults.processes import client, free_port, polytaste, ready, until

USERS, ITEMS, BATCH, WRITERS = 300, 400, 4, 3
MODEL = {"recommender": "als", "pool": "fold-in", "params": {"factors": 16, "validation": False}}


class Traffic:
    """Clients that carry on through outages, and remember what they were told."""

    def __init__(self, port):
        self.port = port
        self.acknowledged, self.served, self.wrong = [], Counter(), []
        self._batches = itertools.count()
        self._stop = threading.Event()

    def __enter__(self):
        loops = [(self._write, 0.03)] * WRITERS + [(self._read, 0.02), (self._train, 0.3)]
        self._threads = ThreadPoolExecutor(len(loops))
        self._loops = [self._threads.submit(self._repeat, *loop) for loop in loops]
        return self

    def __exit__(self, *_):
        self._stop.set()
        self._threads.shutdown()
        for loop in self._loops:
            loop.result()

    def _repeat(self, action, pause):
        with client(self.port) as http:
            while not self._stop.wait(pause):
                with suppress(httpx.TransportError):
                    action(http)

    def _succeeded(self, response):
        if not response.is_success and response.status_code != 503:
            self.wrong.append(f"{response.url.path}: {response.status_code} {response.text}")
        return response.is_success

    def _write(self, http):
        batch = next(self._batches)
        items = random.Random(batch).sample(range(1, ITEMS + 1), BATCH)
        events = [{"user_id": f"w{batch}", "item_id": str(item)} for item in items]
        if self._succeeded(http.post("/v1/events", json={"events": events})):
            self.acknowledged.append((f"w{batch}", {str(item) for item in items}))

    def _read(self, http):
        response = http.get(f"/v1/users/{self.served.total() % USERS + 1}/recommendations")
        if self._succeeded(response):
            answer = response.json()
            self.served[answer["version"]] += 1
            sound = {item["item_id"] for item in answer["items"] if math.isfinite(item["score"])}
            if len(sound) != 10 or answer["source"] != "personal":
                self.wrong.append(response.text)

    def _train(self, http):
        listed = http.get("/v1/admin/jobs")
        if self._succeeded(listed) and all(job["status"] != "queued" for job in listed.json()["jobs"]):
            self._succeeded(http.post("/v1/admin/train", json={}))


def storm(folder, kills, seed=0, patient=True):
    """Returns counts of what happened. Unless `patient`, the last killed job's lease is not waited out."""
    dice, port, killed = random.Random(seed), free_port(), Counter()
    with ExitStack() as running:
        server = running.enter_context(postgres.throwaway())
        settings = Settings(home=folder / "home", database_url=server.url, keep_versions=3)
        database = running.enter_context(Database.open(settings))
        synthetic.store(database, USERS, ITEMS)
        building.train_now(settings, **MODEL)
        http = running.enter_context(client(port))
        victims = {
            "server": running.enter_context(polytaste(settings, "serve", "--port", port, "--no-worker")),
            "worker": running.enter_context(polytaste(settings, "worker")),
            "postgresql": server,
        }
        until(lambda: ready(http))
        with Traffic(port) as traffic:
            rounds = (name for _ in itertools.count() for name in dice.sample(sorted(victims), 3))
            for name in itertools.islice(rounds, kills):
                _await_writes(traffic)
                if dice.random() < 0.6 or not killed:
                    _await_model_files(settings)
                time.sleep(dice.random() ** 4 * 2)
                victims[name].kill()
                killed[name] += 1
                victims[name].start()
            _await_writes(traffic)

        last = runs.submit(database)
        until(lambda: jobs.get(database, last.id).finished)
        if not patient:
            with database.write() as connection:
                jobs.cancel_all(connection, "default")
        until(lambda: all(job.finished for job in jobs.recent(database, jobs.HISTORY)), 60)
        assert jobs.get(database, last.id).status == "succeeded"
        assert not traffic.wrong, traffic.wrong[:5]
        _check_events(database, http, traffic.acknowledged)
        _check_models(database, settings, http, traffic.served)
        history = jobs.recent(database, jobs.HISTORY)
        failures = Counter(job.error for job in history if job.error)
        assert all("stopped answering" in error for error in failures), failures
        return {
            "kills": dict(killed),
            "acknowledged events, none lost": len(traffic.acknowledged) * BATCH,
            "lists served, all sound": traffic.served.total(),
            "versions served": len(traffic.served),
            "jobs": jobs.counts(database),
            "jobs tried again": sum(job.attempts > 1 for job in history),
            "why jobs failed": dict(failures),
        }


def _await_writes(traffic):
    goal = len(traffic.acknowledged) + 2 * WRITERS
    until(lambda: len(traffic.acknowledged) >= goal)


def _await_model_files(settings):
    """Return just as a worker starts to write a model, which is the worst moment for a kill."""
    before = set((settings.home / "models").iterdir())
    until(lambda: set((settings.home / "models").iterdir()) - before, pause=0.002)


def _check_events(database, http, acknowledged):
    stored = {}
    with database.read() as connection:
        columns = tables.events.c
        for user, item in connection.execute(select(columns.user_id, columns.item_id)):
            if user.startswith("w"):
                stored.setdefault(user, []).append(item)
    lost = [user for user, items in acknowledged if set(stored.get(user, ())) != items]
    assert not lost, f"{len(lost)} acknowledged batches were lost"
    assert {len(items) for items in stored.values()} == {BATCH}, "a batch was stored in part, or twice"
    for user, items in acknowledged[:: max(1, len(acknowledged) // 50)]:
        listed = http.get(f"/v1/users/{user}/recommendations", params={"n": ITEMS}).json()["items"]
        assert len(listed) == ITEMS - BATCH and not items & {item["item_id"] for item in listed}


def _check_models(database, settings, http, served):
    finished = {job.version for job in jobs.recent(database, jobs.HISTORY) if job.status == "succeeded"}
    assert set(served) <= finished, "a version was served that no job finished"
    newest = max(finished)
    until(lambda: http.get("/v1/users/1/recommendations").json()["version"] == newest, 30)

    def kept():
        return {version.folder for version in versions.model(database, "default").versions}

    until(lambda: {path.name for path in (settings.home / "models").iterdir()} == kept(), 30)
    for name in kept():
        artifacts.verify(settings, name)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--kills", type=int, default=50)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="polytaste-storm-") as temporary:
        for what, count in storm(Path(temporary), arguments.kills, arguments.seed).items():
            print(f"{what}: {count}")
        with small_disk(Path(temporary)) as disk:
            print("full disk:", fill_and_train(disk) if disk else "not tried, as tmpfs cannot be mounted")
