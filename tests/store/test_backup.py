"""`polytaste backup`, and what a restored file does."""

import shutil
import sqlite3
import threading
from contextlib import closing

import pytest
from typer.testing import CliRunner

from polytaste.cli.main import app
from polytaste.errors import Conflict, InvalidInput, NotFound
from polytaste.services.keys import Keys, digest
from polytaste.settings import Settings
from polytaste.store import lookup
from polytaste.store.database import Database
from tests.store.helpers import post, stored_events


@pytest.fixture
def settings(tmp_path):
    return Settings(home=tmp_path / "home")


def back_up(settings, path):
    variables = {"POLYTASTE_HOME": str(settings.home), "POLYTASTE_DATABASE_URL": settings.database_url}
    result = CliRunner().invoke(app, ["backup", str(path)], env=variables, catch_exceptions=False)
    assert result.exit_code == 0, result.output


def restored(path, home):
    home.mkdir()
    shutil.copy(path, home / "polytaste.db")
    return Settings(home=home)


def test_a_backup_beside_constant_writes_is_whole_and_private(settings, database, tmp_path):
    post(database, *((f"early {number}", "a") for number in range(5_000)))
    done = threading.Event()

    def write():
        while not done.is_set():
            post(database, ("late", "a"), ("late", "b"))

    writer = threading.Thread(target=write)
    writer.start()
    try:
        for _ in range(2):
            back_up(settings, tmp_path / "copies" / "backup.db")
    finally:
        done.set()
        writer.join()
    [file] = (tmp_path / "copies").iterdir()
    assert file.stat().st_mode & 0o777 == 0o600
    with Database.open(restored(file, tmp_path / "new")) as copy:
        count = len(stored_events(copy))
        assert count >= 5_000 and count % 2 == 0 and lookup.counts(copy).events == count


def test_any_restored_file_lets_a_writer_pass_a_reader(settings, database, tmp_path):
    with closing(sqlite3.connect(settings.home / "polytaste.db")) as store:
        store.execute("VACUUM INTO ?", [str(tmp_path / "copy.db")])
    with Database.open(restored(tmp_path / "copy.db", tmp_path / "new")) as copy, copy.read() as connection:
        assert connection.exec_driver_sql("PRAGMA journal_mode").scalar() == "wal"
        connection.exec_driver_sql("SELECT * FROM state").all()
        assert post(copy, ("u", "a")).position == 1


def test_a_backup_alone_lets_no_old_key_in(settings, database, tmp_path):
    old = Keys(settings, database).reveal("admin")
    back_up(settings, tmp_path / "backup.db")
    elsewhere = restored(tmp_path / "backup.db", tmp_path / "new")
    with Database.open(elsewhere) as copy:
        keys = Keys(elsewhere, copy)
    assert keys.role_of(digest(old.encode())) is None and keys.reveal("admin")


def test_a_backup_overwrites_nothing_else(settings, database, tmp_path):
    post(database, ("u", "a"))
    (tmp_path / "notes.txt").write_text("mine")
    for path in (tmp_path / "notes.txt", settings.home / "polytaste.db", settings.home / "polytaste.db-wal"):
        with pytest.raises(Conflict):
            back_up(settings, path)
    with pytest.raises(InvalidInput, match="is a folder"):
        back_up(settings, tmp_path)
    assert (tmp_path / "notes.txt").read_text() == "mine" and lookup.counts(database).events == 1


def test_a_backup_needs_an_embedded_store(settings, tmp_path):
    with pytest.raises(NotFound, match="POLYTASTE_HOME"):
        back_up(settings, tmp_path / "backup.db")
    with pytest.raises(InvalidInput, match="pg_dump"):
        back_up(Settings(database_url=f"postgresql:///shop?host={tmp_path}"), tmp_path / "backup.db")
    assert not list(tmp_path.iterdir())
