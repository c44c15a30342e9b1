"""A home written by the first release must keep opening. If this fails, add a migration or a reader."""

import json
import shutil
from pathlib import Path

import pytest

from polytaste.services.training.building import train_now
from polytaste.settings import Settings
from polytaste.store import artifacts, events, jobs, replay, snapshot, versions
from polytaste.store.database import Database
from polytaste.store.records import EventRecord
from polytaste_models import ALGORITHMS, Query
from tests.ops.stored_format import scores


@pytest.fixture
def old(tmp_path):
    shutil.unpack_archive(Path(__file__).with_name("format-1.zip"), tmp_path)
    settings = Settings(home=tmp_path)
    with Database.open(settings) as database:
        yield settings, database


def test_its_models_score_as_they_did(old):
    settings, database = old
    then = json.loads((settings.home / "scores.json").read_text())
    assert scores(settings, database) == {
        key: pytest.approx(value, rel=1e-3, abs=1e-5) for key, value in then.items()
    }
    for live in versions.active(database).values():
        pipeline = artifacts.load(settings, live.version.folder)
        for algorithm in ALGORITHMS:
            assert len(set(pipeline.recommend(pipeline.profile("1"), Query(5, algorithm)).items)) == 5


def test_its_database_reads_and_takes_more(old):
    settings, database = old
    live = versions.active(database)["ease"]
    assert (live.algorithm, live.lam) == ("mmr", 0.25)
    assert jobs.counts(database)["succeeded"] == len(versions.models(database)) == 10
    assert [change.kind for change in replay.since(database, live.version.position)][-2:] == [
        "events",
        "user_erased",
    ]
    assert events.add(database, [EventRecord(user_id="late", item_id="3", event_id="first")]) is None
    users = snapshot.read(database)[0].user_ids
    assert (len(users), "late" in users, "2" in users) == (24, True, False)
    assert train_now(settings, "ease").number == 2
