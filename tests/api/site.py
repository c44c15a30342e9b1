"""A real server on loopback, in a thread of the test process."""

import threading
from contextlib import contextmanager
from dataclasses import dataclass

import httpx
import pytest

from polytaste.api.server import Server, free_port
from polytaste.api.service import Service
from polytaste.client import ApiError, Client
from polytaste.services import synthetic
from polytaste.services.training import building
from polytaste.store.database import Database
from tests.faults.processes import until

USERS, ITEMS = 150, 120
QUICK = {"factors": 8, "validation": False}


@dataclass
class Site:
    service: Service
    url: str
    client: Client
    """It holds the admin key."""

    @property
    def http(self):
        return self.client.http

    def ask(self, method, path, key=None, **options):
        """A request with this key or none."""
        request = httpx.Request(method, self.url + path, **options)
        if key is not None:
            request.headers["Authorization"] = f"Bearer {key}"
        return self.http.send(request)

    def top(self, user, **options):
        return ids(self.client.recommend(user, **options))

    def train(self, name="default", recommender="als", **params):
        version = train(self.service.settings, name, recommender, **params)
        self.service.serving.refresh()
        return version


def train(settings, name="default", recommender="als", **params):
    params = params or (QUICK if recommender == "als" else {"validation": False})
    return building.train_now(settings, name, recommender, params=params)


def stock(settings):
    with Database.open(settings) as database:
        synthetic.store(database, users=USERS, items=ITEMS)
    train(settings)
    return settings


@contextmanager
def running(settings, **options):
    service = Service(settings.model_copy(update={"access_log": False}), **options)
    port = free_port("127.0.0.1", 0)
    server = Server(service, "127.0.0.1", port)
    thread = threading.Thread(target=server.run)
    thread.start()
    url = f"http://127.0.0.1:{port}"
    try:
        until(lambda: server.started or not thread.is_alive(), pause=0.005)
        # Kernels that are compiled on a busy machine can outlast the wait at start-up.
        service.serving.refresh()
        with Client(url, service.keys.reveal("admin"), trust_env=False) as client:
            yield Site(service, url, client)
    finally:
        server.should_exit = True
        thread.join()


def ids(answer):
    return [item.item_id for item in answer.items]


def refusal(call, *arguments, **options):
    """The problem that a client call raises."""
    with pytest.raises(ApiError) as caught:
        call(*arguments, **options)
    return caught.value.problem
