import os
import sys

import httpx
import pytest
from sqlalchemy import update

from polytaste.services import synthetic
from polytaste.settings import Settings
from polytaste.store import jobs, training_tables, versions
from polytaste.store.database import Database
from polytaste_models import Findings
from tests.faults.processes import Service, free_port, listening, until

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


@pytest.fixture
def s3(monkeypatch):
    """A local S3 server with the bucket `models`, and an environment in which S3 can mean no other."""
    s3fs = pytest.importorskip("s3fs", reason="the s3 extra is not installed")
    s3fs.S3FileSystem.clear_instance_cache()
    port = free_port()
    endpoint = f"http://127.0.0.1:{port}"
    for name in [name for name in os.environ if name.startswith(("AWS_", "FSSPEC_"))]:
        monkeypatch.delenv(name)
    for name, value in {
        "FSSPEC_S3_ENDPOINT_URL": endpoint,
        "AWS_ENDPOINT_URL": endpoint,
        "AWS_ACCESS_KEY_ID": "dummy",
        "AWS_SECRET_ACCESS_KEY": "dummy",
        "AWS_DEFAULT_REGION": "us-east-1",
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_CONFIG_FILE": os.devnull,
        "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
    }.items():
        monkeypatch.setenv(name, value)
    with Service(sys.executable, "-m", "moto.server", "-H", "127.0.0.1", "-p", port):
        until(lambda: listening(port))
        with httpx.Client(base_url=endpoint, timeout=60, trust_env=False) as http:
            http.put("/models").raise_for_status()
            yield http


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
