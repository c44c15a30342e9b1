"""Fixtures for every test folder: a fresh store on each database, and the public data sets."""

import os
import uuid
from contextlib import contextmanager
from pathlib import Path

import hypothesis
import pytest
from sqlalchemy import NullPool, create_engine, make_url

from polytaste.settings import Settings
from polytaste.store.database import Database

hypothesis.settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
hypothesis.settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def _no_outside_settings():
    """Keep tests away from the store that the developer's own environment names."""
    with pytest.MonkeyPatch.context() as patch:
        for name in list(os.environ):
            if name.startswith("POLYTASTE_") and not name.startswith("POLYTASTE_TEST_"):
                patch.delenv(name)
        yield


@contextmanager
def fresh_settings(backend, home):
    """Settings for an empty store on "sqlite" or "postgresql", which is dropped afterwards."""
    if backend == "sqlite":
        yield Settings(home=home)
        return
    server = os.environ.get("POLYTASTE_TEST_POSTGRES_URL")
    if not server:
        pytest.skip("POLYTASTE_TEST_POSTGRES_URL names no PostgreSQL server")
    url = make_url(server).set(drivername="postgresql+psycopg")
    name = f"polytaste_test_{uuid.uuid4().hex}"
    admin = create_engine(url, isolation_level="AUTOCOMMIT", poolclass=NullPool)
    with admin.connect() as connection:
        connection.exec_driver_sql(f"CREATE DATABASE {name} ENCODING 'UTF8' TEMPLATE template0")
    try:
        yield Settings(home=home, database_url=url.set(database=name).render_as_string(hide_password=False))
    finally:
        with admin.connect() as connection:
            connection.exec_driver_sql(f"DROP DATABASE {name} WITH (FORCE)")


@pytest.fixture(params=["sqlite", "postgresql"])
def settings(request, tmp_path):
    with fresh_settings(request.param, tmp_path / "home") as fresh:
        yield fresh


@pytest.fixture
def database(settings):
    with Database.open(settings) as opened:
        yield opened


@pytest.fixture(scope="session")
def real_data():
    folder = os.environ.get("POLYTASTE_TEST_DATA")
    if not folder:
        pytest.skip("POLYTASTE_TEST_DATA names no folder of public data sets")
    return Path(folder)
