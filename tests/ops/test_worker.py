"""The worker as a real process."""

import subprocess
import sys

import psutil

from polytaste.services.training import worker
from polytaste.services.training.building import train_now
from polytaste.services.training.runs import submit
from polytaste.store import jobs, versions
from tests.faults.processes import gone, polytaste, until
from tests.ops.conftest import ENDLESS, QUICK, folders, wait_out


def reaches(database, job, status, attempts=1):
    def state():
        now = jobs.get(database, job.id)
        assert now.status in (status, "queued", "running"), now
        return now if (now.status, now.attempts) == (status, attempts) else None

    return until(state)


def trainer(service):
    """The child that trains, known by the priority that it has given up."""
    own = service.process.nice()
    return until(lambda: next((child for child in service.family() if child.nice() > own), None))


def test_an_idle_worker_loads_no_numerics():
    code = "import sys, polytaste.services.training.worker\n"
    code += "print({'numpy', 'duckdb', 'fastapi'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_a_job_outlives_every_kind_of_interruption(stocked, settings):
    endless = submit(stocked, **ENDLESS)
    with polytaste(settings, "worker") as service:
        child = trainer(service)
        service.process.terminate()
        assert service.process.wait(30) == 0
        assert gone(child)
        reaches(stocked, endless, "queued", attempts=0)

        service.start()
        trainer(service).kill()
        assert "want of memory" in reaches(stocked, endless, "running", attempts=2).note

        child = trainer(service)
        service.process.kill()
        service.process.wait()
        until(lambda: gone(child), 30)
        wait_out(stocked, jobs.LEASE_SECONDS + 1)
        service.start()
        reaches(stocked, endless, "running", attempts=3)

        child = trainer(service)
        quick = submit(stocked, **QUICK)
        jobs.cancel(stocked, endless.id)
        until(lambda: gone(child), 30)
        assert reaches(stocked, quick, "succeeded").version == 1
        assert not any("numpy" in region.path for region in service.process.memory_maps())
    assert folders(settings) == {versions.active(stocked)["default"].version.folder}


def test_a_worker_keeps_the_schedule(shop):
    settings, database = shop
    train_now(settings, **QUICK)
    wait_out(database, 3601)
    with polytaste(settings.model_copy(update={"retrain_hours": 1}), "worker"):
        until(lambda: versions.model(database, "default").active == 2)
    assert [job.scheduled for job in jobs.recent(database)] == [True, False]


def test_a_worker_beside_a_server_is_restarted_and_leaves_with_it(shop):
    settings, database = shop
    (settings.home / "models").write_text("a file where the folder should be")

    def workers():
        return [
            child
            for child in psutil.Process().children()
            if not gone(child) and "spawn_main" in str(child.cmdline())
        ]

    before = workers()
    with worker.beside(settings):
        (first,) = until(lambda: set(workers()) - set(before))
        first.kill()
        job = reaches(database, submit(database, **QUICK), "failed")
        assert job.error.startswith("Cannot write the model's files")
    assert workers() == before
