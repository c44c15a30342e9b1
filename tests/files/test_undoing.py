import json

import pytest

from polytaste.services import importing, synthetic
from polytaste.services.importing import Request, run
from polytaste.services.training import building
from polytaste.store import events, imports, jobs, lookup, ratings, replay, staging
from tests.store.helpers import post, put, stored_events, stored_items

JUNK = "user,item,rating\nold,kept,9\nold,junk,8\nnew,written,2\n" + "new,named,7\n" * 9


def test_undo_takes_back_all_that_only_the_import_brought(command, database, write, monkeypatch):
    monkeypatch.setattr(staging, "CHUNK", 5)
    put(database, {"item_id": "written"})
    post(database, ("old", "kept"))
    assert "imports undo 1" in command("import", "--events", write(JUNK))[1]
    post(database, ("later", "named"))
    [listed] = json.loads(command("imports", "list", "--json")[1])
    assert (listed["id"], listed["events"], listed["source"]) == (1, 12, "events.csv")
    assert command("imports", "undo", 1)[:2] == (0, "Removed the 12 events of import 1.\n")
    assert [row[:2] for row in stored_events(database)] == [("later", "named"), ("old", "kept")]
    assert (lookup.counts(database), list(stored_items(database))) == (
        (2, 3, 2),
        ["kept", "named", "written"],
    )
    assert (ratings.scale(database).bounds, list(replay.since(database, 0))[-1].kind) == (
        None,
        "events_removed",
    )
    assert "undone" in command("imports", "list")[1]
    assert "undone already" in command("imports", "undo", 1)[2]
    assert "no import" in command("imports", "undo", 10**30)[2]
    assert run(database, Request(events=write(JUNK))).new_events == 12


@pytest.mark.parametrize(("before", "after", "bounds"), [(10, 0, (1, 5)), (2, 0, (1, 5)), (0, 10, (0, 10))])
def test_the_scale_goes_back_unless_later_ratings_rest_on_it(database, write, before, after, bounds):
    def rate(count):
        for n in range(count):
            post(database, {"user_id": "live", "item_id": n, "value": 4})

    rate(before)
    number = run(database, Request(events=write(JUNK), rating_scale=(0, 10))).import_id
    rate(after)
    importing.undo(database, number)
    assert ratings.scale(database).bounds == bounds


def test_an_interrupted_undo_hides_every_event_and_the_next_import_ends_it(database, write, monkeypatch):
    number = run(database, Request(events=write(JUNK))).import_id
    remove, calls = events.remove, iter(range(1))

    def remove_once(*arguments):
        if next(calls, None) is None:
            raise KeyboardInterrupt
        remove(*arguments)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(staging, "CHUNK", 5)
        patch.setattr(events, "remove", remove_once)
        importing.undo(database, number)
    assert (stored_events(database), imports.get(database, number).status) == ([], "undoing")
    run(database, Request(events=write("user,item\nu,a\n")))
    assert (lookup.counts(database), imports.get(database, number).status) == ((1, 1, 1), "undone")


def test_only_the_models_that_learned_from_it_are_retrained(command, settings, database, write):
    synthetic.store(database, users=20, items=60)
    building.train_now(settings, "before", "popular")
    number = run(database, Request(events=write("user,item\nu,1\n"))).import_id
    building.train_now(settings, "after", "popular")
    assert "Model 'after' learned from them" in command("imports", "undo", number)[1]
    assert [job.model for job in jobs.recent(database) if job.status == "queued"] == ["after"]


def test_a_user_whom_only_an_older_version_still_knows_can_be_erased(settings, database, write):
    number = run(database, Request(events=write(JUNK))).import_id
    building.train_now(settings, recommender="popular", params={"validation": False})
    assert events.erase_user(database, "never seen") is None
    importing.undo(database, number)
    assert events.erase_user(database, "new").kind == "user_erased"
