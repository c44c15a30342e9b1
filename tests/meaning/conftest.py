import itertools
from contextlib import ExitStack

import pytest

from tests.api.site import running
from tests.conftest import fresh_settings

JAZZ, ROCK = ([f"{genre}{n}" for n in range(20)] for genre in ("jazz", "rock"))


def fans(**fields):
    """Sixty people with eight records each: a third like jazz, a third rock, and a third both."""
    for user in range(60):
        shelf = (JAZZ, ROCK, [*itertools.chain(*zip(JAZZ, ROCK, strict=True))])[user % 3]
        for step in range(8):
            item = shelf[(7 * user + step * (1 + user % 2 * 2)) % len(shelf)]
            yield {"user_id": f"fan{user}", "item_id": item, "timestamp": 1.7e9 + step, **fields}


def open_shop(site, events, items=(*JAZZ, *ROCK), recommender="item-knn"):
    site.client.put_items({"item_id": item, "title": item, "categories": [item[:4]]} for item in items)
    site.client.add_events(events)
    site.train(recommender=recommender)
    return site


@pytest.fixture
def empty(settings):
    with running(settings) as site:
        yield site


@pytest.fixture(scope="module", params=["sqlite", "postgresql"])
def stores(request, tmp_path_factory):
    """Makes trained servers that last for the module. Tests on them keep to users of their own."""
    with ExitStack() as stack:

        def make(events):
            settings = stack.enter_context(
                fresh_settings(request.param, tmp_path_factory.mktemp("store") / "home")
            )
            return open_shop(stack.enter_context(running(settings)), events)

        yield make
