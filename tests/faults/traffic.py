"""Clients that carry on through a storm, and remember what they were told."""

import itertools
import math
import random
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress

import httpx

from tests.faults.processes import client

USERS, ITEMS, BATCH, WRITERS = 300, 400, 4, 3
# Events name the first items, and the rest are hidden and shown in turn.
EVENT_ITEMS = [str(item) for item in range(1, ITEMS - 19)]
HIDING_ITEMS = [str(item) for item in range(ITEMS - 19, ITEMS + 1)]
ANSWER_SECONDS = 15


class Traffic:
    """A write is promised if it was acknowledged, and no replica was lagging at the time."""

    def __init__(self, port):
        self.port = port
        self.written = {}
        """The promised batches by user, until somebody asks to erase that user."""
        self.erased = []
        self.hidden = {}
        """Whether an item is hidden, if its last write was promised."""
        self.counts, self.served, self.wrong = Counter(), Counter(), []
        self.doubtful_versions = set()
        self.slowest_write = 0.0
        self._batches = itertools.count()
        self._dice = random.Random(0)
        self._ended = {"lag": 0.0, "server's pause": 0.0}
        self._stop = threading.Event()

    def __enter__(self):
        loops = [(self._write, 0.03)] * WRITERS
        loops += [(self._read, 0.02), (self._train, 0.3), (self._erase, 0.1), (self._hide, 0.1)]
        self._threads = ThreadPoolExecutor(len(loops))
        self._loops = [self._threads.submit(self._repeat, *loop) for loop in loops]
        return self

    def __exit__(self, *_):
        self._stop.set()
        self._threads.shutdown()
        for loop in self._loops:
            loop.result()

    @contextmanager
    def during(self, what):
        self._ended[what] = math.inf
        yield
        self._ended[what] = time.monotonic()

    def _repeat(self, action, pause):
        with client(self.port) as http:
            while not self._stop.wait(pause):
                with suppress(httpx.TransportError):
                    action(http)

    def _succeeded(self, response, *also_right):
        if not response.is_success and response.status_code not in (503, *also_right):
            self.wrong.append(f"{response.url.path}: {response.status_code} {response.text}")
        return response.is_success

    def _promised(self, http, what, method, path, *also_right, **options):
        sent = time.monotonic()
        try:
            response = http.request(method, path, **options)
        finally:
            if sent > self._ended["server's pause"]:
                self.slowest_write = max(self.slowest_write, time.monotonic() - sent)
        if not self._succeeded(response, *also_right):
            return False
        promised = sent > self._ended["lag"]
        self.counts[what if promised else "writes that only a doomed primary may hold"] += 1
        return promised

    def _write(self, http):
        batch = next(self._batches)
        items = random.Random(batch).sample(EVENT_ITEMS, BATCH)
        events = [{"user_id": f"w{batch}", "item_id": item} for item in items]
        if self._promised(http, "batches", "POST", "/v1/events", json={"events": events}):
            self.written[f"w{batch}"] = set(items)

    def _erase(self, http):
        """Mostly users whom a trained version knows."""
        users = list(self.written)
        if len(users) > 2 * WRITERS:
            user = self._dice.choice(users)
            del self.written[user]
            if self._promised(http, "erasures", "DELETE", f"/v1/users/{user}"):
                self.erased.append(user)
        for user in {*self.erased[-1:], *self._dice.sample(self.erased[-50:], min(len(self.erased), 2))}:
            response = http.get(f"/v1/users/{user}/recommendations")
            if self._succeeded(response) and response.json()["source"] != "popular":
                self.wrong.append(f"erased {user} is served by version {response.json()['version']}")

    def _hide(self, http):
        item, hidden = self._dice.choice(HIDING_ITEMS), self._dice.random() < 0.5
        self.hidden.pop(item, None)
        body = {"items": [{"item_id": item, "hidden": hidden}]}
        if self._promised(http, "hides and their reversals", "PUT", "/v1/items", json=body):
            self.hidden[item] = hidden
        response = http.get("/v1/users/nobody/recommendations", params={"n": ITEMS})
        if self._succeeded(response) and (ignored := self.ignored_hides(response)):
            self.wrong.append(f"version {response.json()['version']} ignores the last write of {ignored}")

    def ignored_hides(self, whole_list):
        listed = {item["item_id"] for item in whole_list.json()["items"]}
        return sorted(item for item, hidden in self.hidden.items() if hidden == (item in listed))

    def _read(self, http):
        sent = time.monotonic()
        response = http.get(f"/v1/users/{self.served.total() % USERS + 1}/recommendations")
        if self._succeeded(response):
            answer = response.json()
            if answer["version"] not in self.served and sent < self._ended["lag"]:
                self.doubtful_versions.add(answer["version"])
            self.served[answer["version"]] += 1
            sound = {item["item_id"] for item in answer["items"] if math.isfinite(item["score"])}
            if len(sound) != 10 or answer["source"] != "personal":
                self.wrong.append(response.text)

    def _train(self, http):
        listed = http.get("/v1/admin/jobs")
        if self._succeeded(listed) and all(job["status"] != "queued" for job in listed.json()["jobs"]):
            self._succeeded(http.post("/v1/admin/train", json={}))
