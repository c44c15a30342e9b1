import pytest
from sqlalchemy import update

from polytaste.services import synthetic
from polytaste.settings import Settings
from polytaste.store import jobs, training_tables, versions
from polytaste.store.database import Database
from polytaste_models import Findings

QUICK = {"recommender": "als", "pool": "fold-in", "params": {"factors": 8, "validation": False}}
ENDLESS = {"recommender": "plsa", "pool": "fold-in", "params": {"passes": 10_000, "factors": 1000}}


@pytest.fixture
def stocked(database):
    synthetic.store(database, users=150, items=120)
    return database


@pytest.fixture
def shop(tmp_path):
    """Settings and a stocked SQLite store, for tests in which the kind of database plays no part."""
    settings = Settings(home=tmp_path / "home")
    with Database.open(settings) as database:
        synthetic.store(database, users=150, items=120)
        yield settings, database


def draft(lease):
    return versions.Version(lease.model, lease.token, 0, {}, Findings(), 1, 1, 1, 1)


def publish(database, name="a", **terms):
    """A version without files, for tests of the bookkeeping."""
    lease = jobs.begin(database, name, {})
    return versions.publish(database, lease, draft(lease), **terms)


def wait_out(database, seconds):
    """Age every job, as if this much time had passed."""
    table = training_tables.jobs
    with database.write() as connection:
        connection.execute(
            update(table).values(heard=table.c.heard - seconds, created=table.c.created - seconds)
        )


def folders(settings):
    return {path.name for path in (settings.home / "models").glob("*")}
