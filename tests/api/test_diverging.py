"""A server whose database has lost its last writes, and has gone on with others."""

from contextlib import contextmanager, suppress

import pytest

from polytaste.errors import Conflict, Unavailable
from polytaste.services.serving import Serving
from polytaste.services.training import building, runs
from polytaste.store import changes, events, items, jobs, replay, tables, versions
from polytaste.store.records import EventRecord, ItemRecord
from polytaste_models import Query
from tests.api.site import ITEMS, QUICK, stock, train
from tests.faults.restoring import restore, saved

LOST = 3


@pytest.fixture
def serving(settings, database):
    """It has no threads, so it sees the store only when a test lets it."""
    loaded = Serving(stock(settings), database)
    loaded.refresh()
    return loaded


def post(database, user):
    return events.add(database, [EventRecord(user_id=user, item_id="1")])


def hide(database, item, hidden=True):
    return items.put(database, [ItemRecord(item_id=item, hidden=hidden)])


def knows(serving, user):
    profile = serving.model("default").view.profile(user)
    return profile.user is not None or profile.recent is not None


def listed(serving):
    view = serving.model("default").view
    found = view.pipeline.recommend(view.profile("nobody"), Query(ITEMS, "none"))
    return set(view.pipeline.catalogue.ids.take(found.items))


@contextmanager
def lost(database):
    backup = saved(database)
    yield
    restore(database, backup)


@pytest.mark.parametrize("grown", [0, LOST - 2, LOST + 2])
def test_others_erasures_and_hides_hold_however_far_the_new_log_has_grown(serving, database, grown):
    assert knows(serving, "1") and "7" in listed(serving)
    with lost(database):
        for number in range(LOST):
            serving.take(post(database, f"lost {number}"))
    events.erase_user(database, "1")
    hide(database, "7")
    for number in range(grown):
        post(database, f"new {number}")
    for step in (serving.follow, serving.refresh):
        step()
        assert not knows(serving, "1") and "7" not in listed(serving)
        assert all(knows(serving, f"new {number}") for number in range(grown))
    assert not knows(serving, "lost 0")


@pytest.mark.parametrize("before", [0, LOST - 1, LOST])
def test_a_servers_own_write_holds_wherever_it_lands(serving, database, before):
    with lost(database):
        for number in range(LOST):
            serving.take(post(database, f"lost {number}"))
    for number in range(before):
        hide(database, str(number + 1))
    serving.take(events.erase_user(database, "1"))
    assert not knows(serving, "1") and not knows(serving, "lost 0")
    assert not {str(number + 1) for number in range(before)} & listed(serving)


def test_a_hide_holds_when_only_the_lost_log_had_shown_the_item(serving, database):
    serving.take(hide(database, "7"))
    with lost(database):
        serving.take(hide(database, "7", hidden=False))
    serving.take(hide(database, "7"))
    assert "7" not in listed(serving)


def test_a_version_that_the_log_has_lost_gives_way(serving, settings, database):
    with lost(database):
        for number in range(LOST):
            post(database, f"lost {number}")
        train(settings)
        serving.refresh()
        assert serving.model("default").view.version == 2
    events.erase_user(database, "1")
    for number in range(LOST - 1):
        post(database, f"new {number}")
    serving.take(hide(database, "7"))
    assert serving.model("default").view.version == 1
    assert not knows(serving, "1") and "7" not in listed(serving)


def test_a_training_whose_snapshot_was_lost_is_tried_again(serving, settings, database):
    def build_across_a_failover(*arguments):
        with lost(database):
            for number in range(LOST):
                post(database, f"lost {number}")
            built = building.build(*arguments)
        events.erase_user(database, "1")
        for number in range(LOST):
            post(database, f"new {number}")
        return built

    job = runs.submit(database, params=QUICK)
    with suppress(Conflict):
        runs.run_job(database, settings, jobs.claim(database), build_across_a_failover)
    serving.follow()
    serving.refresh()
    assert not knows(serving, "1")
    assert jobs.get(database, job.id).status == "queued"


def test_defaults_are_read_again_from_a_log_of_the_same_length(serving, database):
    with lost(database):
        versions.set_defaults(database, "default", "mmr", 0.25)
        serving.refresh()
    versions.set_defaults(database, "default", "mmr", 0.75)
    serving.refresh()
    assert serving.model("default")._overrides == ("mmr", 0.75)


def test_an_erasure_and_a_hide_hold_when_the_log_cannot_be_read(serving, database, monkeypatch):
    def down(*_):
        raise Unavailable("The connection is lost.")

    post(database, "from another server")
    with monkeypatch.context() as patch:
        patch.setattr(replay, "since", down)
        serving.take(events.erase_user(database, "1"))
        serving.take(hide(database, "7"))
    assert not knows(serving, "1") and "7" not in listed(serving)
    serving.follow()
    assert knows(serving, "from another server") and not knows(serving, "1")


@pytest.mark.parametrize("own", [True, False])
def test_removed_events_leave_the_live_histories(serving, database, own):
    for user in ("undone", "kept"):
        serving.take(post(database, user))
    with database.write() as connection:
        events.remove(connection, tables.events.c.user_id == "undone")
        change = changes.record(connection, "events_removed")
    if own:
        serving.take(change)
    else:
        serving.follow()
        serving.refresh()
    assert knows(serving, "kept") and not knows(serving, "undone")
    rebuilt = serving.model("default")
    serving.refresh()
    assert serving.model("default") is rebuilt
