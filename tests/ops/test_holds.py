"""A rollback holds until someone lifts it."""

import pytest
from alembic import command
from sqlalchemy import text

from polytaste.services.training import building, runs
from polytaste.store import jobs, versions
from polytaste.store.database import Database
from tests.api.site import refusal, running
from tests.faults.processes import run
from tests.ops.conftest import QUICK


@pytest.fixture
def trained(stocked, settings):
    for _ in range(3):
        building.train_now(settings, **QUICK)
    return stocked


def state(database):
    model = versions.model(database, "default")
    return model.active, model.held


def test_a_training_asked_for_before_a_rollback_does_not_undo_it(trained, settings):
    started = jobs.begin(trained, "default", {})
    jobs.enqueue(trained, "default", {})
    versions.activate(trained, settings, "default", 2)
    runs.run_job(trained, settings, started, building.build)
    queued = runs.run_job(trained, settings, jobs.claim(trained), building.build)
    assert versions.model(trained, "default").active == 2
    assert queued.note == "Not activated: the rollback to version 2 holds."
    building.train_now(settings)
    assert state(trained) == (6, False)


def test_the_hold_lasts_until_the_newest_version_is_activated(trained, settings):
    for number, held in (3, False), (1, True), (1, True), (2, True), (3, False):
        versions.activate(trained, settings, "default", number)
        assert state(trained) == (number, held)


def test_the_api_and_the_command_line_show_the_hold_and_lift_it(shop):
    settings, database = shop
    for _ in range(3):
        building.train_now(settings, **QUICK)
    with running(settings) as site:
        assert site.client.activate("default", 2).held and site.client.list_models().models[0].held
        lifted = site.client.lift_hold("default")
        assert (lifted.active_version, lifted.held) == (2, False)
        assert refusal(site.client.lift_hold, "other").status == 404
    assert "models lift-hold --name default" in run(settings, "models", "activate", 1).stdout
    run(settings, "models", "lift-hold", check=True)
    assert state(database) == (1, False)


@pytest.mark.parametrize(
    ("note", "held"), [(None, True), ("Not activated, because it is clearly worse", False)]
)
def test_a_rollback_from_before_there_were_holds_gets_one(settings, monkeypatch, note, held):
    upgrade = command.upgrade

    def with_old_rows(setup, head):
        upgrade(setup, "0004")
        execute = setup.attributes["connection"].execute
        execute(text("INSERT INTO models (name, active, last_number) VALUES ('default', 1, 2)"))
        row = text(
            "INSERT INTO model_versions VALUES ('default', :n, 'f', 0, '{}', '{}', 1, 1, 1, 1, 0, :note)"
        )
        execute(row, [{"n": 1, "note": None}, {"n": 2, "note": note}])
        upgrade(setup, head)

    monkeypatch.setattr(command, "upgrade", with_old_rows)
    with Database.open(settings) as database:
        assert state(database) == (1, held)
