import pytest

from polytaste.services import synthetic
from polytaste.store.database import Database
from tests.api.site import ITEMS, USERS, running, train
from tests.conftest import fresh_settings


@pytest.fixture(scope="module", params=["sqlite", "postgresql"])
def shop(request, tmp_path_factory):
    """A server on the demo's films, with prices, stock and orders."""
    with fresh_settings(request.param, tmp_path_factory.mktemp("shop") / "home") as settings:
        with Database.open(settings) as database:
            synthetic.store(database, users=USERS, items=ITEMS, shop=True)
        train(settings)
        with running(settings) as started:
            yield started
