from concurrent.futures import ThreadPoolExecutor

import pytest

from polytaste.errors import Conflict, NotFound, TooMany
from polytaste.store import jobs, versions
from tests.ops.conftest import draft, publish, wait_out


def test_jobs_are_claimed_oldest_first_and_report_progress(database):
    first, second = (jobs.enqueue(database, name, {"pool": "s"}) for name in "ab")
    lease = jobs.claim(database)
    assert (lease.job_id, lease.request) == (first.id, {"pool": "s"})
    assert jobs.renew(database, lease, 0.25, "fitting")
    listed = [(job.id, job.status, job.progress, job.stage) for job in jobs.recent(database)]
    assert listed == [(second.id, "queued", 0, None), (first.id, "running", 0.25, "fitting")]
    assert jobs.counts(database) == {"queued": 1, "running": 1, "succeeded": 0, "failed": 0, "cancelled": 0}


def test_racing_workers_never_share_a_job(database):
    queued = [jobs.enqueue(database, f"model{number}", {}).id for number in range(12)]
    with ThreadPoolExecutor(6) as workers:
        leases = list(workers.map(lambda _: jobs.claim(database), range(18)))
    assert sorted(lease.job_id for lease in leases if lease) == sorted(queued)


def test_jobs_of_one_model_take_turns_but_not_behind_a_silent_worker(database):
    dead, waiting = (jobs.enqueue(database, "a", {}) for _ in range(2))
    jobs.claim(database)
    assert jobs.claim(database) is None
    wait_out(database, jobs.TURN_SECONDS + 1)
    lease = jobs.claim(database)
    assert lease.job_id == waiting.id
    versions.publish(database, lease, draft(lease))
    wait_out(database, jobs.LEASE_SECONDS)
    assert jobs.get(database, dead.id).status == "failed"
    assert "later job" in jobs.get(database, dead.id).error


def test_a_silent_job_is_retried_and_at_last_failed(database):
    job = jobs.enqueue(database, "a", {})
    for attempt in range(1, jobs.MAX_ATTEMPTS + 1):
        assert jobs.claim(database).job_id == job.id
        assert jobs.get(database, job.id).attempts == attempt
        wait_out(database, jobs.LEASE_SECONDS + 1)
    job = jobs.get(database, job.id)
    assert job.status == "failed"
    assert "stopped answering" in job.error


def test_a_worker_that_lost_its_lease_can_change_nothing(database):
    job = jobs.enqueue(database, "a", {})
    old = jobs.claim(database)
    wait_out(database, jobs.LEASE_SECONDS + 1)
    new = jobs.claim(database)
    assert not jobs.renew(database, old, 0.5, "fitting")
    with pytest.raises(jobs.LeaseLost):
        versions.publish(database, old, draft(old))
    jobs.abandon(database, old, "too late")
    assert versions.models(database) == []
    versions.publish(database, new, draft(new))
    job = jobs.get(database, job.id)
    assert (job.status, job.version, job.progress, job.error, job.note) == ("succeeded", 1, 1, None, None)


def test_a_killed_foreground_job_is_not_taken_over(database):
    lease = jobs.begin(database, "a", {})
    wait_out(database, jobs.LEASE_SECONDS + 1)
    assert jobs.claim(database) is None
    assert jobs.get(database, lease.job_id).status == "failed"


def test_orderly_shutdowns_use_up_no_attempts(database):
    job = jobs.enqueue(database, "a", {})
    for _ in range(jobs.MAX_ATTEMPTS + 1):
        jobs.release(database, jobs.claim(database), "Shut down.", counted=False)
    assert jobs.get(database, job.id).status == "queued"


def test_cancelling(database):
    running, queued = (jobs.enqueue(database, name, {}) for name in "ab")
    lease = jobs.claim(database)
    assert [jobs.cancel(database, job.id).status for job in (running, queued, queued)] == ["cancelled"] * 3
    assert jobs.claim(database) is None
    with pytest.raises(jobs.LeaseLost):
        versions.publish(database, lease, draft(lease))
    publish(database)
    with pytest.raises(Conflict, match="already succeeded"):
        jobs.cancel(database, jobs.recent(database)[0].id)


@pytest.mark.parametrize("job_id", ["abc123", "", "a\0b", "\ud800"])
def test_unknown_jobs(database, job_id):
    with pytest.raises(NotFound):
        jobs.get(database, job_id)


def test_the_queue_and_its_history_are_bounded(database, monkeypatch):
    monkeypatch.setattr(jobs, "MAX_QUEUED", 2)
    monkeypatch.setattr(jobs, "HISTORY", 3)
    oldest = jobs.enqueue(database, "a", {})
    for _ in range(6):
        jobs.cancel(database, jobs.enqueue(database, "a", {}).id)
    assert jobs.counts(database)["cancelled"] == 3
    assert jobs.get(database, oldest.id).status == "queued"
    jobs.enqueue(database, "a", {})
    with pytest.raises(TooMany):
        jobs.enqueue(database, "a", {})


def test_a_schedule_queues_one_job_however_many_workers_keep_it(database):
    publish(database, "a")
    assert jobs.enqueue_due(database, 3600) == []
    wait_out(database, 3601)
    with ThreadPoolExecutor(6) as workers:
        queued = [
            job for made in workers.map(lambda _: jobs.enqueue_due(database, 3600), range(6)) for job in made
        ]
    assert [(job.model, job.scheduled) for job in queued] == [("a", True)]
    wait_out(database, 3601)
    assert jobs.enqueue_due(database, 3600) == []
