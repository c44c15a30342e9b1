"""Scheduled retrains, on users who each keep to one shelf of the catalogue."""

import shutil

import numpy as np
import pytest

from polytaste.services.training import building, comparison, runs
from polytaste.store import events, jobs, snapshot, versions
from polytaste.store.records import EventRecord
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


def test_a_pair_that_the_active_version_knew_is_never_fresh(database):
    add(database, [("a", 1), ("b", 2)])
    _, before = snapshot.read(database)
    add(database, [("a", 1), ("a", 2), ("a", 2), ("c", 1)])
    dataset, now = snapshot.read(database)
    add(database, [("later", 9)])
    assert comparison.fresh_events(database, dataset, before, now).tolist() == [0, 0, 1, 1, 0, 1]
