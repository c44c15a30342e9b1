import errno
import shutil

import pytest

import polytaste_models
from polytaste.errors import Conflict, NotFound, Unavailable
from polytaste.services.training.building import train_now
from polytaste.store import artifacts, jobs, replay, versions
from polytaste.store.folders import sweep
from polytaste_models import ModelError
from tests.ops.conftest import QUICK, draft, folders, publish, wait_out


def numbers(database, name="a"):
    model = versions.model(database, name)
    return model.active, [version.number for version in model.versions]


def flip_a_byte(folder):
    largest = max(folder.iterdir(), key=lambda file: file.stat().st_size)
    content = bytearray(largest.read_bytes())
    content[len(content) // 2] ^= 0x40
    largest.write_bytes(content)


def truncate(folder):
    for file in folder.iterdir():
        file.write_bytes(file.read_bytes()[:100])


def test_publishing_twice_makes_one_version_and_one_change(database):
    lease = jobs.begin(database, "a", {})
    assert versions.publish(database, lease, draft(lease)) == versions.publish(database, lease, draft(lease))
    assert numbers(database) == (1, [1])
    assert [(change.kind, change.subject) for change in replay.since(database, 0)] == [("models", "a")]


def test_a_scheduled_version_does_not_displace_one_activated_meanwhile(database):
    publish(database)
    publish(database)
    late = publish(database, over=1)
    assert numbers(database) == (2, [3, 2, 1])
    assert late.note.startswith("Not activated")
    publish(database, over=2)
    assert numbers(database)[0] == 4


def test_pruning_keeps_the_active_version_and_then_the_newest(database, settings):
    publish(database)
    for _ in range(4):
        publish(database, go_live=False)
    publish(database, "other")
    assert versions.prune(database, settings, "a", 3) == [3, 2]
    assert numbers(database) == (1, [5, 4, 1])
    versions.prune(database, settings, "a", 1)
    assert publish(database).number == 6
    assert numbers(database, "other") == (1, [1])


def test_served_defaults_outlast_a_retrain(database):
    publish(database)
    for algorithm, lam in [("mmr", 0.0), ("xquad", 0.25), (None, "auto"), (None, None)]:
        versions.set_defaults(database, "a", algorithm, lam)
        publish(database)
        live = versions.active(database)["a"]
        assert (live.algorithm, live.lam) == (algorithm, lam)


def test_deleting_a_model_ends_its_jobs_and_never_frees_its_numbers(database, settings):
    publish(database)
    job = jobs.enqueue(database, "a", {})
    versions.delete(database, settings, "a")
    assert versions.active(database) == {}
    assert jobs.get(database, job.id).status == "cancelled"
    assert publish(database).number == 2


@pytest.mark.parametrize(("name", "number"), [("a", 2), ("a", 10**30), ("b\0", 1)])
def test_activating_what_does_not_exist(database, settings, name, number):
    publish(database)
    with pytest.raises(NotFound):
        versions.activate(database, settings, name, number)


def test_a_sweep_takes_only_what_this_store_abandoned(database, settings):
    abandoned = jobs.begin(database, "a", {})
    wait_out(database, jobs.LEASE_SECONDS + 1)
    running, kept, foreign = jobs.begin(database, "b", {}).token, publish(database).folder, "0" * 20
    for name in (abandoned.token, running, kept, foreign):
        (settings.home / "models" / name).mkdir(parents=True)
    sweep(database, settings)
    assert folders(settings) == {running, kept, foreign}


def test_old_versions_and_their_files_go_by_themselves(stocked, settings):
    settings = settings.model_copy(update={"keep_versions": 2})
    trained = [train_now(settings, "a", **QUICK) for _ in range(3)]
    assert numbers(stocked) == (3, [3, 2])
    assert folders(settings) == {version.folder for version in trained[1:]}
    assert versions.activate(stocked, settings, "a", 2) == trained[1]
    assert numbers(stocked)[0] == 2


@pytest.mark.parametrize("damage", [flip_a_byte, truncate, shutil.rmtree])
def test_a_damaged_version_cannot_be_activated(shop, damage):
    settings, database = shop
    first, _ = (train_now(settings, "a", **QUICK) for _ in range(2))
    damage(settings.home / "models" / first.folder)
    with pytest.raises(Conflict, match="cannot be activated"):
        versions.activate(database, settings, "a", 1)
    assert numbers(database)[0] == 2


def fill_the_disk(folder):
    raise OSError(errno.ENOSPC, "No space left on device")


@pytest.mark.parametrize(
    ("mishap", "error", "says"),
    [(flip_a_byte, ModelError, "damaged"), (fill_the_disk, Unavailable, "No space")],
)
def test_a_failed_write_leaves_the_old_version_and_no_debris(shop, monkeypatch, mishap, error, says):
    settings, database = shop
    old, save = train_now(settings, "a", **QUICK), polytaste_models.save
    monkeypatch.setattr(polytaste_models, "save", lambda model, folder: (save(model, folder), mishap(folder)))
    with pytest.raises(error, match=says):
        train_now(settings, "a")
    job = jobs.recent(database)[0]
    assert job.status == "failed"
    assert says in job.error
    assert numbers(database) == (1, [1])
    assert folders(settings) == {old.folder}


def test_remote_files_are_copied_once_and_the_copies_trimmed(shop, tmp_path):
    settings, _ = shop
    settings = settings.model_copy(update={"artifacts_url": f"memory://{tmp_path.name}"})
    old, new = (train_now(settings, "a", **QUICK) for _ in range(2))
    cache = settings.home / "model-cache"
    assert not cache.exists()
    assert [len(artifacts.load(settings, version.folder).histories.user_ids) for version in (old, new)] == [
        150,
        150,
    ]

    truncate(cache / old.folder)
    assert len(artifacts.load(settings, old.folder).histories.user_ids) == 150

    artifacts.trim_cache(settings, [new.folder])
    artifacts.remove(settings, new.folder)
    assert [copy.name for copy in cache.iterdir()] == [new.folder]
    assert len(artifacts.load(settings, new.folder).histories.user_ids) == 150
    with pytest.raises(ModelError):
        artifacts.verify(settings, new.folder)
