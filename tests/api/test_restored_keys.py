"""A revoked key stays revoked, and the current one works, whatever the database goes back to."""

import shutil

import pytest
from sqlalchemy import delete, insert

from polytaste.services.keys import Keys, digest
from polytaste.settings import Settings
from polytaste.store import keys as stored
from polytaste.store.database import Database
from tests.faults.restoring import restore, saved


def accepts(keys, *some):
    return [keys.role_of(digest(key.encode())) == "admin" for key in some]


def in_home(settings, home):
    return settings.model_copy(update={"home": home})


def store_as_first_released(database, key):
    with database.write() as connection:
        connection.execute(delete(stored.keys).where(stored.keys.c.role == "admin"))
        connection.execute(insert(stored.keys).values(role="admin", digest=digest(key.encode())))


@pytest.mark.parametrize("survivor", ["process", "home", "key files", "replica's home"])
@pytest.mark.parametrize("undated", [False, True])
def test_a_rotation_outlives_a_restore(settings, database, tmp_path, survivor, undated):
    if undated:
        store_as_first_released(database, "old")
    keys = Keys(settings, database)
    first, backup = keys.reveal("admin") or "old", saved(database)
    keys.rotate()
    second = keys.reveal("admin")
    keys.rotate()
    current, other = keys.reveal("admin"), in_home(settings, tmp_path / "other")
    if survivor == "key files":
        shutil.copytree(
            settings.home, other.home, ignore=lambda _, names: [n for n in names if ".key" not in n]
        )
    elif survivor == "replica's home":
        Keys(other, database)
    restore(database, backup)
    if survivor == "process":
        keys.refresh()
    else:
        keys = Keys(settings if survivor == "home" else other, database)
    for each in (keys, Keys(in_home(settings, tmp_path / "newcomer"), database)):
        assert accepts(each, first, second, current) == [False, False, True]


def test_a_backup_from_before_a_rotation_in_the_first_release_revives_nothing(settings, database):
    store_as_first_released(database, "current")
    Keys(settings, database)
    store_as_first_released(database, "revoked")
    assert accepts(Keys(settings, database), "revoked", "current") == [False, True]


def test_a_home_that_missed_a_rotation_does_not_undo_it(settings, database, tmp_path):
    old = Keys(settings, database).reveal("admin")
    elsewhere = Keys(in_home(settings, tmp_path / "other"), database)
    elsewhere.rotate()
    assert accepts(Keys(settings, database), old, elsewhere.reveal("admin")) == [False, True]


@pytest.mark.parametrize("undated", [False, True])
def test_a_home_with_newer_keys_of_its_own_leaves_another_installations_alone(
    settings, database, tmp_path, undated
):
    if undated:
        store_as_first_released(database, "theirs")
    theirs = Keys(settings, database).reveal("admin") or "theirs"
    laptop = Settings(home=tmp_path / "laptop")
    with Database.open(laptop) as local:
        mine = Keys(laptop, local).reveal("admin")
    assert accepts(Keys(in_home(settings, laptop.home), database), theirs, mine) == [True, False]
