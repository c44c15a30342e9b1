from dataclasses import replace

import numpy as np
import pytest

from polytaste.errors import InvalidInput
from polytaste.services.training import building, runs
from polytaste.services.training.building import train_now
from polytaste.services.training.runs import submit
from polytaste.store import artifacts, changes, events, jobs, versions
from polytaste.store.records import EventRecord
from polytaste_models import ModelError, Query
from polytaste_models.ranking.ranker import Ranker
from tests.faults.processes import until
from tests.ops.conftest import QUICK, folders


def test_a_training_goes_live_with_its_snapshot_position(stocked, settings):
    position, reports = changes.head(stocked), []
    version = train_now(settings, **QUICK, progress=lambda fraction, stage: reports.append(fraction))
    assert versions.active(stocked)["default"].version == version
    assert (version.number, version.position, version.users, version.items) == (1, position, 150, 120)
    assert reports == sorted(reports) and 0 == reports[0] < reports[-1] <= 1
    assert len(artifacts.load(settings, version.folder).histories.user_ids) == 150
    assert [(job.status, job.version) for job in jobs.recent(stocked)] == [("succeeded", 1)]


def test_an_empty_store_fails_the_job_and_says_why(database, settings):
    with pytest.raises(ModelError, match="events"):
        train_now(settings)
    (job,) = jobs.recent(database)
    assert job.status == "failed"
    assert "events" in job.error
    assert versions.models(database) == []


def test_far_more_factors_than_data_give_a_finite_model_or_none(database, settings):
    pairs = ["1a", "1b", "2b", "2c", "3d"]
    events.add(database, [EventRecord(user_id=user, item_id=item) for user, item in pairs])
    train_now(settings, recommender="popular", pool="fold-in")
    try:
        train_now(settings, recommender="als", params={"factors": 64, "l2": 0})
    except ModelError:
        assert versions.model(database, "default").active == 1
    pipeline = artifacts.load(settings, versions.active(database)["default"].version.folder)
    ranking = pipeline.recommend(pipeline.profile("1"), Query(2))
    assert len(ranking.items) == 2 and np.isfinite(ranking.scores).all()


def test_a_model_that_is_not_finite_never_goes_live(shop, monkeypatch):
    settings, database = shop
    old = train_now(settings, **QUICK)
    sound = artifacts.load(settings, old.folder)
    broken = replace(
        sound, model=replace(sound.model, ranker=Ranker(sound.model.ranker.weights._replace(bias=np.nan)))
    )
    monkeypatch.setattr(building, "train", lambda *_, **__: broken)
    with pytest.raises(ModelError, match="not finite"):
        train_now(settings)
    assert versions.active(database)["default"].version == old
    assert folders(settings) == {old.folder}


def test_a_bare_retrain_keeps_the_configuration_and_passes_the_findings_on(shop, monkeypatch):
    settings, database = shop
    passed, train = [], building.train
    monkeypatch.setattr(
        building, "train", lambda *args, **kw: passed.append(kw["previous"]) or train(*args, **kw)
    )
    first = train_now(settings, **QUICK)
    second = train_now(settings)
    third = train_now(settings, params={"factors": 4})
    assert passed == [None, first.findings, None]
    assert second.config == first.config != third.config
    assert third.config["recommender"] == "als"

    versions.activate(database, settings, "default", 1)
    assert train_now(settings).config == first.config


@pytest.mark.parametrize(
    ("request_", "says"),
    [
        ({"name": "../up"}, "name"),
        ({"name": "a\n"}, "name"),
        ({"recommender": "oracle"}, "recommender"),
        ({"recommender": "als", "params": {"factor": 8}}, "factor"),
        ({"recommender": "als", "params": {"factors": "many"}}, "factors"),
    ],
)
def test_a_bad_request_queues_nothing(shop, request_, says):
    with pytest.raises(InvalidInput, match=says):
        submit(shop[1], **request_)
    assert jobs.recent(shop[1]) == []


def test_a_job_cancelled_as_it_writes_leaves_nothing(shop):
    settings, database = shop

    def cancel_late(fraction, stage):
        if stage == "writing the model":
            jobs.cancel(database, jobs.recent(database)[0].id)

    with pytest.raises(jobs.LeaseLost):
        train_now(settings, **QUICK, progress=cancel_late)
    assert (versions.models(database), folders(settings)) == ([], set())


def test_ctrl_c_cancels_the_job(shop):
    def interrupt(fraction, stage):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        train_now(shop[0], **QUICK, progress=interrupt)
    assert jobs.recent(shop[1])[0].status == "cancelled"


def test_the_heartbeat_goes_on_while_training_reports_nothing(database, settings, monkeypatch):
    monkeypatch.setattr(runs, "HEARTBEAT_SECONDS", 0.01)
    lease = jobs.begin(database, "a", {})

    def silent(settings, lease, progress):
        progress(0.5, "thinking")
        until(lambda: jobs.get(database, lease.job_id).stage == "thinking", 10)
        raise MemoryError

    with pytest.raises(MemoryError):
        runs.run_job(database, settings, lease, silent)
    assert jobs.get(database, lease.job_id).error == "Training ran out of memory."
