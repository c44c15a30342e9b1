"""A slow read holds up no other, stops when its client goes, and is refused when too many wait."""

import json
import socket
import threading
from contextlib import ExitStack, contextmanager
from select import select

import pytest

from polytaste.api import lists, reranking
from tests.api.site import ids, refusal
from tests.faults.processes import until

BATCH = "POST", "/v1/recommendations/batch", {"user_ids": ["1"] * 1000, "n": 500}
CANDIDATES = [{"item_id": f"c{number}", "score": number} for number in range(5000)]
SLOW = {
    "user": ("GET", "/v1/users/1/recommendations?n=500&explain=true", None),
    "similar": ("GET", "/v1/items/1/similar?n=500", None),
    "popular": ("GET", "/v1/popular?n=500", None),
    "visitor": ("POST", "/v1/recommendations", {"events": [{"item_id": "1"}], "n": 500}),
    "batch": BATCH,
    "rerank": ("POST", "/v1/rerank", {"candidates": CANDIDATES, "n": 500}),
}
# More than asyncio has threads on any machine.
CROWD = 40


class Gate:
    """Holds every list of 500 items until it is opened, and counts them."""

    def __init__(self):
        self.reached, self.opened = 0, threading.Event()

    def before(self, function, n_of):
        def held(*arguments, **options):
            if n_of(*arguments, **options) == 500:
                self.reached += 1
                self.opened.wait(30)
            return function(*arguments, **options)

        return held


@pytest.fixture
def gate(monkeypatch):
    gate = Gate()
    monkeypatch.setattr(lists, "item_list", gate.before(lists.item_list, lambda *given: given[2].n))
    monkeypatch.setattr(reranking, "diversify", gate.before(reranking.diversify, lambda *_, n, **__: n))
    yield gate
    gate.opened.set()


@contextmanager
def sent(site, request, times):
    """Connections that have each sent the request, and are closed unread."""
    method, path, body = request
    content = json.dumps(body) if body else ""
    head = f"Host: localhost\r\nAuthorization: {site.http.headers['authorization']}"
    text = f"{method} {path} HTTP/1.1\r\n{head}\r\nContent-Length: {len(content)}\r\n\r\n{content}"
    with ExitStack() as stack:
        address = "127.0.0.1", int(site.url.rpartition(":")[2])
        connections = [stack.enter_context(socket.create_connection(address)) for _ in range(times)]
        for connection in connections:
            connection.sendall(text.encode())
        yield connections


@pytest.mark.parametrize("kind", SLOW)
def test_other_reads_are_answered_while_slow_ones_run(reader, gate, kind):
    with sent(reader, SLOW[kind], CROWD):
        until(lambda: gate.reached)
        for path in "/v1/users/2/recommendations", "/v1/users/2/recommendations?explain=true", "/v1/popular":
            assert len(reader.http.get(path, timeout=10).json()["items"]) == 10
        assert reader.http.get("/metrics", timeout=10).status_code == 200
        assert len(reader.client.recommend_batch(["1", "2"]).results) == 2


def test_batches_stop_when_their_clients_have_gone(reader, gate):
    with sent(reader, BATCH, 6):
        until(lambda: gate.reached)
    for _ in range(3):
        reader.http.get("/healthz")
    gate.opened.set()
    # This one waits behind whatever is left of them.
    assert len(reader.client.recommend_batch(["1"] * 1000, n=499).results) == 1000
    assert gate.reached == 1


def test_a_full_queue_answers_429_and_takes_work_again_later(reader, gate):
    with sent(reader, BATCH, CROWD) as connections:
        answered, _, _ = select(connections, [], [], 10)
        head = answered[0].recv(4096).lower()
    assert head.startswith(b"http/1.1 429") and b"retry-after: 1" in head
    gate.opened.set()
    until(lambda: reader.http.post(BATCH[1], json={**BATCH[2], "n": 1}).status_code == 200)


def test_an_empty_batch_has_no_results(reader):
    assert reader.client.recommend_batch([]).results == []


def test_commas_separate_ids_and_categories_unless_one_has_that_name(reader):
    def top(query):
        return [each["item_id"] for each in reader.http.get(f"/v1/popular?{query}").json()["items"]]

    first, second, *rest = top("n=120&lambda=0")
    assert top(f"n=5&lambda=0&exclude={first},{second}") == rest[:5]
    assert top(f"n=5&lambda=0&exclude={first}, {second},{','.join(rest[:100])}") == rest[100:105]
    assert refusal(reader.client.popular, exclude=["1," * 1001]).errors[0].field == "exclude"
    assert refusal(reader.client.popular, exclude=["1," + "x" * 257]).status == 422

    both = f"{first},{second}"
    shelves = {both: "Salt,Pepper", "salt": "Salt", "pepper": "Pepper", "oil": "Oil"}
    reader.client.put_items([{"item_id": item, "categories": [name]} for item, name in shelves.items()])
    left = top(f"n=200&exclude={both}")
    assert both not in left and {first, second} <= set(left)
    assert top("category=Salt,Pepper") == [both]
    assert sorted(top("category=Salt,Oil")) == ["oil", "salt"]
    assert sorted(ids(reader.client.recommend_for_visitor([], category="Salt, Oil"))) == ["oil", "salt"]
