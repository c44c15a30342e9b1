"""Nothing hangs behind a database or a client that has stopped, and nothing at work is mistaken for one."""

import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import psutil
import pytest

from polytaste.errors import Unavailable
from polytaste.settings import Settings
from polytaste.store import lookup, staging
from polytaste.store.database import Database
from tests.api.site import running
from tests.faults import postgres
from tests.faults.processes import environment, until
from tests.faults.relay import Relay

LIMIT = 15
# More than a server has threads, twice over.
CROWD = 90
# Longer than any silence that is taken for a failure.
LONG = 8

STOPS_IN_AN_IMPORT = """
import os, signal
from polytaste.settings import Settings
from polytaste.store import staging
from polytaste.store.database import Database

class Stopping(list):
    "Stops the process while it holds the lock: on PostgreSQL, in the middle of a COPY."
    def __iter__(self):
        os.kill(os.getpid(), signal.SIGSTOP)
        return super().__iter__()

with Database.open(Settings()) as database, staging.begin(database, 1, ["view"]) as stage:
    stage.add({"user_id": ["importer"], "item_id": ["a"], "type": Stopping(["view"])})
"""


def post(site):
    body = {"events": [{"user_id": "u", "item_id": "a"}]}
    return site.http.post("/v1/events", json=body, timeout=LIMIT).status_code


def crowd(site):
    """The statuses of many writes at once, each of which must be answered in time."""
    with ThreadPoolExecutor(CROWD) as pool:
        return set(pool.map(post, [site] * CROWD))


def up(site):
    return "polytaste_database_up 1.0" in site.ask("GET", "/metrics").text


def store_one(database):
    with staging.begin(database, 1, ["view"]) as stage:
        stage.add({"user_id": ["next"], "item_id": ["a"], "type": ["view"]})
        stage.publish([], None)


@contextmanager
def suspended_importer(settings):
    process = psutil.Popen(
        [sys.executable, "-c", STOPS_IN_AN_IMPORT], env=environment(settings), stderr=subprocess.DEVNULL
    )
    try:
        until(lambda: process.status() == psutil.STATUS_STOPPED, 60)
        yield process
    finally:
        process.kill()
        process.wait()


def test_a_paused_postgresql_gets_503_and_shows_in_the_gauge(primary, tmp_path):
    with running(Settings(home=tmp_path, database_url=primary.url)) as site:
        assert post(site) == 200
        with primary.paused():
            assert crowd(site) == {503}
            until(lambda: not up(site), 5)
            assert site.http.get("/v1/items/a", timeout=2).status_code == 503
        until(lambda: up(site), 10)
        assert post(site) == 200


def test_a_suspended_importer_holds_up_no_write_for_long(settings):
    with running(settings) as site, Database.open(settings) as other, ThreadPoolExecutor() as pool:
        with suspended_importer(settings):
            next_import = pool.submit(store_one, other)
            if other.is_sqlite:
                assert crowd(site) == {503}
                until(lambda: not up(site), 5)
                with pytest.raises(Unavailable, match="seems to be suspended"):
                    next_import.result(LIMIT)
            else:
                assert crowd(site) <= {200, 503}
                next_import.result(LIMIT)
                until(lambda: post(site) == 200, 5)
        until(lambda: up(site), 5)
        assert post(site) == 200
        assert "importer" not in lookup.find_users(other)


def test_connections_lost_on_the_way_are_given_up_at_both_ends(primary, tmp_path):
    """Neither end is told, as when a machine vanishes behind a load balancer."""
    with Relay(primary.port) as relay:
        url = postgres.url_of(primary).replace(f":{primary.port}/", f":{relay.port}/")
        settings = Settings(home=tmp_path, database_url=url)
        with running(settings) as site, suspended_importer(settings) as importer:
            relay.cut()
            importer.kill()
            assert post(site) in (200, 503)
            until(lambda: not primary.ask("SELECT count(*) FROM pg_locks WHERE locktype = 'advisory'"), LIMIT)
            until(lambda: post(site) == 200, 5)


def test_another_programs_lock_is_respected_and_writes_get_503(primary, tmp_path):
    settings = Settings(home=tmp_path, database_url=primary.url)
    foreign = Settings(home=tmp_path, database_url=f"{primary.url}?application_name=psql")
    with running(settings) as site, Database.open(foreign) as program:
        with program.write() as connection:
            connection.exec_driver_sql("SELECT * FROM state FOR UPDATE")
            assert crowd(site) == {503}
            until(lambda: not up(site), 5)
        until(lambda: up(site), 5)


def test_long_work_finishes_beside_a_server_and_under_postgresqls_timeouts(primary, tmp_path):
    settings = Settings(home=tmp_path, database_url=primary.url)
    Database.open(settings).close()
    names = ("idle_in_transaction_session", "statement", "lock", "idle_session")
    primary.ask("; ".join(f"ALTER ROLE polytaste SET {name}_timeout = 500" for name in names))

    def slow_items():
        time.sleep(LONG)
        yield from ()

    def slow_query(database):
        with database.read() as connection:
            return connection.exec_driver_sql(f"SELECT 'done' FROM pg_sleep({LONG})").scalar()

    with running(settings) as site, Database.open(settings) as database, ThreadPoolExecutor() as pool:
        with staging.begin(database, 1, ["view"]) as stage:
            query, next_import = (
                pool.submit(slow_query, site.service.database),
                pool.submit(store_one, database),
            )
            stage.add({"user_id": ["slow"], "item_id": ["a"], "type": ["view"]})
            stage.publish(slow_items(), None)
        next_import.result()
        assert query.result() == "done"
        assert lookup.find_users(database) == ["next", "slow"]


def test_a_stored_import_succeeds_although_its_locks_connection_was_lost(primary, tmp_path):
    with Database.open(Settings(home=tmp_path, database_url=primary.url)) as database:
        with staging.begin(database, 1, ["view"]) as stage:
            stage.add({"user_id": ["u"], "item_id": ["a"], "type": ["view"]})
            assert primary.ask("SELECT pg_terminate_backend(pid) FROM pg_locks WHERE locktype = 'advisory'")
            stage.publish([], None)
        assert lookup.counts(database).events == 1
