"""No model file outlives its version: not after a restore, and not when the storage refuses."""

import json
import shutil
import threading
from contextlib import ExitStack

import pytest
from sqlalchemy import NullPool, create_engine, make_url

from polytaste.errors import Unavailable
from polytaste.services import synthetic
from polytaste.services.training import runs, worker
from polytaste.services.training.building import train_now
from polytaste.store import artifacts, events, jobs, versions
from polytaste.store.database import Database
from polytaste.store.records import EventRecord
from polytaste_models import ModelError
from tests.conftest import fresh_settings
from tests.faults.processes import until
from tests.ops.conftest import QUICK

ERASED = "someone-to-forget"
NO_DELETES = {
    "Statement": [
        {"Effect": "Allow", "Principal": "*", "Action": "s3:*", "Resource": "arn:aws:s3:::models/*"},
        {
            "Effect": "Deny",
            "Principal": "*",
            "Action": "s3:DeleteObject",
            "Resource": "arn:aws:s3:::models/*",
        },
    ]
}


@pytest.fixture
def place(tmp_path):
    return tmp_path / "place"


@pytest.fixture
def new_store(settings, tmp_path, place):
    """Makes empty stores of the kind under test, which all keep their models in one place."""
    with ExitStack() as stack:

        def make(name):
            backend = "postgresql" if settings.database_url else "sqlite"
            made = stack.enter_context(fresh_settings(backend, tmp_path / name))
            return made.model_copy(update={"artifacts_url": str(place)})

        yield make


def copy_database(source, target):
    if source.database_url is None:
        shutil.rmtree(target.home, ignore_errors=True)
        shutil.copytree(source.home, target.home)
        return
    old, new = make_url(source.database_url), make_url(target.database_url)
    admin = create_engine(old.set(database="postgres"), isolation_level="AUTOCOMMIT", poolclass=NullPool)
    with admin.connect() as connection:
        connection.exec_driver_sql(f"DROP DATABASE {new.database}")
        connection.exec_driver_sql(f"CREATE DATABASE {new.database} TEMPLATE {old.database}")


def stock(settings, *users):
    with Database.open(settings) as database:
        synthetic.store(database, users=60, items=50)
        events.add(database, [EventRecord(user_id=user, item_id="1") for user in users])
    return settings


def names(place):
    return {folder.name for folder in place.iterdir()}


@pytest.mark.parametrize("moved", [False, True], ids=["in place", "at another address"])
def test_after_a_restore_no_file_holds_an_erased_user(new_store, place, moved):
    shop, backup = stock(new_store("shop"), ERASED), new_store("backup")
    neighbour = train_now(stock(new_store("neighbour")), **QUICK)
    train_now(shop, **QUICK)
    copy_database(shop, backup)
    train_now(shop)
    train_now(shop, "forgotten", **QUICK)
    if moved:
        shop = backup
    else:
        copy_database(backup, shop)

    def holders():
        return [file for file in place.glob("*/*") if ERASED.encode() in file.read_bytes()]

    assert len(holders()) == 3
    with Database.open(shop) as database:
        events.erase_user(database, ERASED)
        clean = train_now(shop)
        versions.prune(database, shop, "default", 1)
    assert holders() == []
    assert names(place) == {clean.folder, neighbour.folder}


def test_a_copy_that_trains_leaves_the_originals_later_files_alone(new_store, place):
    shop, staging = stock(new_store("shop")), new_store("staging")
    train_now(shop, **QUICK)
    copy_database(shop, staging)
    served, tried = train_now(shop), train_now(staging)
    with Database.open(shop) as database:
        versions.prune(database, shop, "default", 1)
    assert names(place) == {served.folder, tried.folder}


def test_pruning_takes_this_machines_copy_of_a_remote_version(shop, tmp_path):
    settings = shop[0].model_copy(update={"artifacts_url": f"memory://{tmp_path.name}"})
    artifacts.load(settings, train_now(settings, **QUICK).folder)
    train_now(settings)
    versions.prune(shop[1], settings, "default", 1)
    assert names(settings.home / "model-cache") == set()


def test_a_refused_deletion_is_reported_and_tried_again(stocked, settings, s3):
    settings = settings.model_copy(update={"artifacts_url": "s3://models/shop", "keep_versions": 1})
    old = train_now(settings, **QUICK)
    s3.put("/models?policy", content=json.dumps(NO_DELETES)).raise_for_status()
    new = train_now(settings)
    with pytest.raises(Unavailable, match="Cannot delete"):
        versions.prune(stocked, settings, "default", 1)
    assert "not pruned" in jobs.recent(stocked)[0].note

    s3.delete("/models?policy").raise_for_status()
    stop = threading.Event()
    thread = threading.Thread(target=worker.run, args=(settings, stop))
    thread.start()
    try:
        until(lambda: old.folder not in s3.get("/models").text, 60)
    finally:
        stop.set()
        thread.join()
    assert new.folder in s3.get("/models").text


def test_a_mistyped_bucket_is_an_error_and_is_not_created(shop, s3):
    settings, database = shop
    right, wrong = (
        settings.model_copy(update={"artifacts_url": url}) for url in ("s3://models", "s3://modles")
    )
    with pytest.raises(Unavailable, match="bucket does not exist"):
        train_now(wrong, **QUICK)
    assert "modles" not in s3.get("/").text
    assert "POLYTASTE_ARTIFACTS_URL" in jobs.recent(database)[0].error

    old, new = (train_now(right, **QUICK) for _ in range(2))
    with pytest.raises(Unavailable, match="bucket does not exist"):
        versions.prune(database, wrong, "default", 1)
    versions.prune(database, right, "default", 1)
    assert [version.folder in s3.get("/models").text for version in (old, new)] == [False, True]


@pytest.mark.parametrize(
    ("error", "cause"), [(ModelError("the id a\0b\udc80"), "the id a"), (ModelError(), "ModelError")]
)
def test_a_failed_job_has_a_cause_whatever_its_message(database, settings, error, cause):
    def build(*_):
        raise error

    with pytest.raises(ModelError):
        runs.run_job(database, settings, jobs.begin(database, "default", {}), build)
    job = jobs.recent(database)[0]
    assert job.status == "failed" and cause in job.error
