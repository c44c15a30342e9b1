"""Scheduled retrains, on users who each keep to one shelf of the catalogue."""

import shutil

import numpy as np
import pytest

from polytaste.services.training import building, comparison, runs
from polytaste.store import events, items, jobs, snapshot, versions
from polytaste.store.records import EventRecord, ItemRecord
from tests.ops.conftest import QUICK, wait_out

SHELVES, SHELF, USERS = 6, 30, 180


def add(database, pairs):
    events.add(database, [EventRecord(user_id=user, item_id=str(item)) for user, item in pairs])


def browse(database, count, seed):
    random = np.random.default_rng(seed)
    picks = {
        user: user % SHELVES * SHELF + random.choice(SHELF, count, replace=False) for user in range(USERS)
    }
    add(database, [(f"u{user}", item) for user, items in picks.items() for item in items])


def flood(database):
    """New accounts that tie the items together across the shelves instead of along them."""
    columns = [np.flatnonzero(np.arange(SHELVES * SHELF) % 10 == column) for column in range(10)]
    add(database, [(f"bot{bot}", item) for bot in range(600) for item in columns[bot % 10]])


def retrain_on_schedule(database, settings):
    wait_out(database, 61)
    (job,) = jobs.enqueue_due(database, 60)
    runs.run_job(database, settings, jobs.claim(database), building.build)
    return jobs.get(database, job.id)


@pytest.fixture
def first(database, settings):
    browse(database, 8, seed=1)
    return building.train_now(settings, **QUICK)


def test_a_sound_retrain_is_activated_with_every_event(first, database, settings):
    browse(database, 6, seed=2)
    job = retrain_on_schedule(database, settings)
    live = versions.active(database)["default"].version
    assert (job.status, job.version, live.number) == ("succeeded", 2, 2)
    assert job.note.startswith("Activated: nDCG")
    assert (live.events, live.config) == (USERS * 14, first.config)


def test_a_clearly_worse_one_is_kept_but_not_activated_unless_asked_for(first, database, settings):
    browse(database, 6, seed=2)
    flood(database)
    job = retrain_on_schedule(database, settings)
    model = versions.model(database, "default")
    assert (job.status, job.version, model.active) == ("succeeded", 2, 1)
    assert "clearly worse" in job.note
    assert model.version(2).note == job.note

    building.train_now(settings)
    assert versions.model(database, "default").active == 3


def test_with_nothing_new_there_is_nothing_to_compare(first, database, settings):
    assert "without a comparison" in retrain_on_schedule(database, settings).note
    assert versions.model(database, "default").active == 2


def test_a_lost_active_version_is_replaced(first, database, settings):
    shutil.rmtree(settings.home / "models" / first.folder)
    assert "unusable" in retrain_on_schedule(database, settings).note
    assert versions.model(database, "default").active == 2


def shifted(random, user):
    return (user + 1 + user // SHELVES % 2) % SHELVES * SHELF + random.choice(SHELF, 25, replace=False)


@pytest.mark.parametrize(
    "bad",
    [
        shifted,
        lambda random, user: np.arange(user // SHELVES % 5, SHELVES * SHELF, 5),
        lambda random, user: random.choice(np.arange(0, SHELVES * SHELF, 5), 30, replace=False),
        lambda random, user: [f"sku-{n}" for n in random.choice(40, 30, replace=False)],
    ],
    ids=["another shelf", "mixed-up users", "the same items for all", "mangled ids"],
)
@pytest.mark.parametrize("settings", ["sqlite"], indirect=True)
def test_bad_events_of_known_users_do_not_vouch_for_themselves(first, database, settings, bad):
    random = np.random.default_rng(3)
    add(database, [(f"u{user}", item) for user in range(USERS) for item in bad(random, user)])
    assert "clearly worse" in retrain_on_schedule(database, settings).note
    assert versions.model(database, "default").active == 1


def test_a_flood_is_caught_when_no_known_user_has_come_back(first, database, settings):
    flood(database)
    assert "clearly worse" in retrain_on_schedule(database, settings).note


@pytest.mark.parametrize("settings", ["sqlite"], indirect=True)
def test_new_items_that_everyone_takes_up_are_no_fault(first, database, settings):
    items.put(database, [ItemRecord(item_id=f"new{n}", title=f"Novelty {n}") for n in range(6 * SHELVES)])
    browse(database, 3, seed=2)
    add(database, [(f"u{user}", f"new{user % SHELVES * 6 + n}") for user in range(USERS) for n in range(6)])
    assert retrain_on_schedule(database, settings).note.startswith("Activated: nDCG")


def test_a_rollback_holds_against_the_schedule_until_it_is_lifted(first, database, settings):
    building.train_now(settings)
    versions.activate(database, settings, "default", 1)
    job = retrain_on_schedule(database, settings)
    assert versions.model(database, "default").active == 1
    assert (job.status, job.note) == ("succeeded", "Not activated: the rollback to version 1 holds.")
    versions.lift_hold(database, "default")
    retrain_on_schedule(database, settings)
    assert versions.model(database, "default").active == 4


def test_only_events_after_the_active_version_are_late(database):
    add(database, [("a", 1), ("b", 2)])
    _, before = snapshot.read(database)
    add(database, [("a", 1), ("a", 2), ("a", 2), ("c", 1)])
    dataset, now = snapshot.read(database)
    add(database, [("later", 9)])
    assert comparison.late_events(database, dataset, before, now).tolist() == [0, 1, 1, 1, 0, 1]
