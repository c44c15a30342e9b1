import sqlite3
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psycopg
import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory

import polytaste_migrations
from polytaste.errors import InvalidInput, Unavailable
from polytaste.settings import Settings
from polytaste.store import changes, keys, lookup, tables, training_tables  # noqa: F401 (they declare tables)
from polytaste.store.database import Database
from tests.store.helpers import post, stored_events


def test_the_migrations_build_the_declared_tables(database):
    with database.read() as connection:
        assert compare_metadata(MigrationContext.configure(connection), tables.metadata) == []


def test_head_names_the_newest_revision():
    scripts = ScriptDirectory(str(Path(polytaste_migrations.__file__).parent))
    assert scripts.get_current_head() == polytaste_migrations.HEAD


def test_processes_that_start_together_migrate_once(settings):
    program = (
        "import sys; from polytaste.settings import Settings; from polytaste.store.database import Database\n"
        "import alembic.command; print(flush=True); input()\n"
        "Database.open(Settings(home=sys.argv[1], database_url=sys.argv[2] or None)).close()"
    )
    command = [sys.executable, "-c", program, settings.home, settings.database_url or ""]
    starters = [subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) for _ in range(3)]
    for starter in starters:
        starter.stdout.readline()
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda starter: starter.communicate(b"\n"), starters))
    assert [starter.returncode for starter in starters] == [0, 0, 0]
    with Database.open(settings) as database:
        assert changes.head(database) == 0


def test_a_newer_schema_is_refused(settings, database):
    with database.write() as connection:
        connection.exec_driver_sql("UPDATE alembic_version SET version_num = '9999'")
    with pytest.raises(Unavailable, match="newer Polytaste"):
        Database.open(settings)


def test_commits_wait_for_the_disk(database):
    question, answer = ("PRAGMA synchronous", 2) if database.is_sqlite else ("SHOW synchronous_commit", "on")
    with database.read() as connection:
        assert connection.exec_driver_sql(question).scalar() == answer


def test_a_failed_write_leaves_no_trace(database):
    with pytest.raises(ZeroDivisionError), database.write() as connection:
        changes.record(connection, "models")
        raise ZeroDivisionError
    assert post(database, ("u", "a")).position == 1


def test_a_read_sees_one_moment(database):
    count = "SELECT count(*) FROM events"
    with database.read() as connection:
        assert connection.exec_driver_sql(count).scalar() == 0
        post(database, ("u", "a"))
        assert connection.exec_driver_sql(count).scalar() == 0


def test_an_exclusive_lock_has_one_holder(database):
    entered = threading.Event()

    def enter():
        with database.exclusive("job"):
            entered.set()

    with database.exclusive("job"):
        waiter = threading.Thread(target=enter)
        waiter.start()
        assert not entered.wait(0.2)
    waiter.join()
    assert entered.is_set()


def test_a_full_disk_is_reported_and_stores_nothing(tmp_path):
    with Database.open(Settings(home=tmp_path)) as database:
        post(database, ("u", "a"))
        with database.engine.connect() as connection:
            connection.exec_driver_sql("PRAGMA max_page_count = 1")
        with pytest.raises(Unavailable, match="disk is full"):
            post(database, *((f"user {n}", "a") for n in range(2000)))
        assert len(stored_events(database)) == lookup.counts(database).events == 1


def test_a_damaged_file_is_reported(tmp_path):
    (tmp_path / "polytaste.db").write_text("This is no database. " * 100)
    with pytest.raises(Unavailable, match="not a database"):
        Database.open(Settings(home=tmp_path))


def test_an_absent_server_is_reported_without_the_password(tmp_path):
    with pytest.raises(Unavailable) as caught:
        Database.open(Settings(database_url=f"postgresql://someone:hunter2@/shop?host={tmp_path}"))
    assert "hunter2" not in str(caught.value)


@pytest.mark.parametrize("url", ["nonsense", "mysql://localhost/shop", "sqlite://", "sqlite:///:memory:"])
def test_unusable_urls_are_named(url):
    with pytest.raises(InvalidInput, match="POLYTASTE_DATABASE_URL"):
        Database.open(Settings(database_url=url))


def test_too_old_a_sqlite_is_named(tmp_path, monkeypatch):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 34, 1))
    monkeypatch.setattr(sqlite3, "sqlite_version", "3.34.1")
    with pytest.raises(InvalidInput, match=r"SQLite 3\.35 or later.*3\.34\.1"):
        Database.open(Settings(home=tmp_path))


@pytest.mark.parametrize("settings", ["postgresql"], indirect=True)
def test_too_old_a_postgresql_is_named(settings, monkeypatch):
    monkeypatch.setattr(psycopg.ConnectionInfo, "server_version", 90624)
    with pytest.raises(InvalidInput, match="PostgreSQL 10 or later"):
        Database.open(settings)


@pytest.mark.parametrize("settings", ["postgresql"], indirect=True)
def test_a_servers_defaults_fail_no_writer_and_lose_no_commit_or_digit(settings, database):
    with database.write() as connection:
        for default in (
            "default_transaction_isolation = serializable",
            "synchronous_commit = off",
            "extra_float_digits = 0",
        ):
            connection.exec_driver_sql(f"ALTER DATABASE {database.engine.url.database} SET {default}")
    with Database.open(settings) as reopened, ThreadPoolExecutor(4) as pool:
        assert len(list(pool.map(lambda user: post(reopened, (str(user), "a")), range(40)))) == 40
        with reopened.read() as connection:
            assert connection.exec_driver_sql("SHOW synchronous_commit").scalar() == "local"
            assert connection.exec_driver_sql("SELECT 1700000000.123456::float").scalar() == 1700000000.123456
