import pytest

from tests.api.site import running, stock
from tests.conftest import fresh_settings


@pytest.fixture
def empty(settings):
    """A server with no data, on each database."""
    with running(settings) as started:
        yield started


@pytest.fixture
def site(settings):
    """A trained server for this test alone, on each database."""
    with running(stock(settings)) as started:
        yield started


@pytest.fixture(scope="module", params=["sqlite", "postgresql"])
def shared(request, tmp_path_factory):
    """A trained server on each database, for tests that keep to users and items of their own."""
    with (
        fresh_settings(request.param, tmp_path_factory.mktemp("shared") / "home") as settings,
        running(stock(settings)) as started,
    ):
        yield started


@pytest.fixture(scope="module")
def reader(tmp_path_factory):
    """A trained server for tests in which the kind of database plays no part."""
    with (
        fresh_settings("sqlite", tmp_path_factory.mktemp("reader") / "home") as settings,
        running(stock(settings)) as started,
    ):
        yield started
