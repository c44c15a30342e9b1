"""An erasure leaves SQLite's files once no reader needs what it erased."""

import sqlite3
import subprocess
from contextlib import closing

import pytest

from polytaste.settings import Settings
from polytaste.store import events
from polytaste.store.database import Database
from tests.api.site import running
from tests.faults.processes import until

SECRET = "someone@example.org"


def in_files(home):
    # By another process: closing a file here would drop this one's SQLite locks on it.
    return subprocess.run(["grep", "-rqF", SECRET, home]).returncode == 0


def erase_the_user(site):
    site.client.delete_user(SECRET)


def erase_the_user_elsewhere(site):
    with Database.open(site.service.settings) as database:
        events.erase_user(database, SECRET)


def delete_the_item(site):
    site.client.delete_item("a")


@pytest.mark.parametrize("erase", [erase_the_user, erase_the_user_elsewhere, delete_the_item])
def test_an_erasure_beside_a_reader_is_cleared_when_the_reader_ends(tmp_path, erase):
    with running(Settings(home=tmp_path)) as site:
        if erase is delete_the_item:
            site.client.put_items([{"item_id": "a", "title": SECRET}])
        else:
            site.client.add_events([{"user_id": SECRET, "item_id": "a"}])
        with closing(sqlite3.connect(tmp_path / "polytaste.db")) as reader:
            reader.execute("BEGIN")
            reader.execute("SELECT * FROM state").fetchall()
            erase(site)
            site.client.add_events([{"user_id": "another", "item_id": "b"}])
            assert in_files(tmp_path)
        until(lambda: not in_files(tmp_path), 5)
