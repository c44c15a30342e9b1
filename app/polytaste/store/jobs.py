"""The queue of training jobs.

A running job is held under a lease, which its worker renews. Whoever first sees a lease run out
puts the job back or fails it, and from then on the old holder can change nothing.
"""

import re
import secrets
from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any, Literal, get_args

from sqlalchemy import (
    ColumnElement,
    Connection,
    Double,
    Row,
    cast,
    delete,
    exists,
    extract,
    func,
    insert,
    select,
    update,
)

from polytaste.errors import Conflict, NotFound, TooMany
from polytaste.store import changes, folders
from polytaste.store.database import Database
from polytaste.store.training_tables import jobs, models

LEASE_SECONDS = 25
TURN_SECONDS = 5
"""Jobs of one model take turns, but not behind a worker that has been silent for this long."""
MAX_ATTEMPTS = 3
MAX_QUEUED = 100
HISTORY = 1_000

Status = Literal["queued", "running", "succeeded", "failed", "cancelled"]

# The database's clock, because those of the workers may disagree.
NOW = cast(extract("epoch", func.now()), Double)
_OPEN = jobs.c.status.in_(("queued", "running"))
_EXPIRED = (jobs.c.status == "running") & (jobs.c.heard < NOW - LEASE_SECONDS)


@dataclass(frozen=True)
class Job:
    id: str
    model: str
    status: Status
    progress: float
    stage: str | None
    error: str | None
    note: str | None
    version: int | None
    scheduled: bool
    attempts: int
    created: float
    started: float | None
    finished: float | None


@dataclass(frozen=True)
class Lease:
    """One attempt at a job. `token` proves the right to finish it, and names the folder to write."""

    token: str
    job_id: str
    model: str
    request: Mapping[str, Any]
    scheduled: bool
    number: int
    """Jobs are numbered in the order in which they were asked for."""


class LeaseLost(Conflict):
    def __init__(self, lease: Lease) -> None:
        super().__init__(f"Job {lease.job_id} was cancelled, or given up after it fell silent.")


def enqueue(database: Database, model: str, request: Mapping[str, Any]) -> Job:
    with database.write() as connection:
        changes.lock(connection)
        waiting = connection.execute(select(func.count()).where(jobs.c.status == "queued")).scalar_one()
        if waiting >= MAX_QUEUED:
            raise TooMany(f"{MAX_QUEUED} jobs are waiting already. Cancel some, or start a worker.")
        return _job(_add(connection, model, request))


def enqueue_due(database: Database, seconds: float) -> list[Job]:
    """Queue a retrain of each active model that has had no job for `seconds`. Any worker may call it."""
    lately = _OPEN | (jobs.c.created > NOW - seconds)
    busy = exists().where(jobs.c.model == models.c.name, lately)
    due = select(models.c.name).where(models.c.active.is_not(None), ~busy).order_by(models.c.name)
    with database.read() as connection:
        if connection.execute(due).first() is None:
            return []
    with database.write() as connection:
        changes.lock(connection)
        return [_job(_add(connection, name, {}, scheduled=True)) for name in connection.scalars(due).all()]


def get(database: Database, job_id: str) -> Job:
    expire(database)
    with database.read() as connection:
        return _job(_find(connection, job_id))


def recent(database: Database, limit: int = 50) -> list[Job]:
    """Newest first."""
    expire(database)
    with database.read() as connection:
        newest = select(jobs).order_by(jobs.c.number.desc()).limit(min(limit, HISTORY))
        return [_job(row) for row in connection.execute(newest)]


def counts(database: Database) -> dict[Status, int]:
    with database.read() as connection:
        found = connection.execute(select(jobs.c.status, func.count()).group_by(jobs.c.status))
        return dict.fromkeys(get_args(Status), 0) | {row[0]: row[1] for row in found}


def cancel(database: Database, job_id: str) -> Job:
    """End a job now. If it is running, its worker stops at the next heartbeat and can publish nothing."""
    with database.write() as connection:
        changes.lock(connection)
        job = _job(_find(connection, job_id))
        if job.status not in ("queued", "running", "cancelled"):
            raise Conflict(f"Job {job_id} has already {job.status}.")
        _end(connection, (jobs.c.id == job_id) & _OPEN, "cancelled")
        return _job(_find(connection, job_id))


def cancel_all(connection: Connection, model: str) -> None:
    _end(connection, (jobs.c.model == model) & _OPEN, "cancelled")


def last_number(connection: Connection) -> int:
    return int(connection.execute(select(func.coalesce(func.max(jobs.c.number), 0))).scalar_one())


def begin(database: Database, model: str, request: Mapping[str, Any]) -> Lease:
    """Record a job that the caller runs itself, at once."""
    expire(database)
    with database.write() as connection:
        changes.lock(connection)
        return _lease(connection, _add(connection, model, request, foreground=True))


def claim(database: Database) -> Lease | None:
    """Take the oldest job whose turn it is."""
    expire(database)
    other = jobs.alias()
    busy = exists().where(
        other.c.model == jobs.c.model, other.c.status == "running", other.c.heard >= NOW - TURN_SECONDS
    )
    first = select(jobs).where(jobs.c.status == "queued", ~busy).order_by(jobs.c.number).limit(1)
    with database.read() as connection:
        if connection.execute(first).first() is None:
            return None
    with database.write() as connection:
        changes.lock(connection)
        row = connection.execute(first).first()
        return None if row is None else _lease(connection, row)


def renew(database: Database, lease: Lease, progress: float, stage: str) -> bool:
    """Keep the lease and report progress. False once the lease is lost."""
    with database.write() as connection:
        report = update(jobs).where(_held(lease)).values(heard=NOW, progress=progress, stage=stage)
        return connection.execute(report).rowcount == 1


def succeed(connection: Connection, lease: Lease, version: int, note: str | None) -> None:
    """End the job in the transaction that publishes its version."""
    if not _end(connection, _held(lease), "succeeded", progress=1.0, stage=None, version=version, note=note):
        raise LeaseLost(lease)


def abandon(database: Database, lease: Lease, error: str | None) -> None:
    """End the job for good: failed with `error`, or cancelled without one."""
    with database.write() as connection:
        if error is None:
            _end(connection, _held(lease), "cancelled")
        else:
            _end(connection, _held(lease), "failed", error=_storable(error))


def add_note(database: Database, job_id: str, note: str) -> None:
    with database.write() as connection:
        longer = func.coalesce(jobs.c.note + " ", "") + _storable(note)
        connection.execute(update(jobs).where(jobs.c.id == job_id).values(note=longer))


def release(database: Database, lease: Lease, cause: str, *, counted: bool = True) -> None:
    """Hand an interrupted job back. An orderly shutdown is not `counted` against its attempts."""
    with database.write() as connection:
        changes.lock(connection)
        if not counted:
            connection.execute(update(jobs).where(_held(lease)).values(attempts=jobs.c.attempts - 1))
        _interrupt(connection, _held(lease), cause)


def expire(database: Database) -> None:
    """Retry or fail the jobs whose leases have run out."""
    with database.read() as connection:
        if not connection.execute(select(exists().where(_EXPIRED))).scalar_one():
            return
    with database.write() as connection:
        changes.lock(connection)
        _interrupt(connection, _EXPIRED, "The process running this job stopped answering.")


def _interrupt(connection: Connection, which: ColumnElement[bool], cause: str) -> None:
    for row in connection.execute(select(jobs).where(which).with_for_update()).all():
        this = jobs.c.id == row.id
        # Running it again after a later job would undo what that one was asked to do.
        overtaken = exists().where(
            jobs.c.model == row.model, jobs.c.number > row.number, jobs.c.status.in_(("running", "succeeded"))
        )
        if row.foreground:
            _end(connection, this, "failed", error=cause)
        elif connection.execute(select(overtaken)).scalar_one():
            _end(connection, this, "failed", error=f"{cause} A later job has taken its place.")
        elif row.attempts >= MAX_ATTEMPTS:
            _end(connection, this, "failed", error=f"{cause} It was tried {row.attempts} times.")
        else:
            again = {"status": "queued", "lease": None, "progress": 0.0, "stage": None}
            connection.execute(update(jobs).where(this).values(**again, note=f"{cause} Trying again."))


def _add(
    connection: Connection,
    model: str,
    request: Mapping[str, Any],
    *,
    scheduled: bool = False,
    foreground: bool = False,
) -> Row[Any]:
    number = last_number(connection) + 1
    connection.execute(delete(jobs).where(jobs.c.number <= number - HISTORY, ~_OPEN))
    job = insert(jobs).values(
        number=number,
        id=secrets.token_hex(6),
        model=model,
        request=dict(request),
        scheduled=scheduled,
        foreground=foreground,
        status="queued",
        progress=0.0,
        attempts=0,
        created=NOW,
    )
    return connection.execute(job.returning(jobs)).one()


def _lease(connection: Connection, row: Row[Any]) -> Lease:
    token = folders.reserve(connection)
    running = {"status": "running", "lease": token, "heard": NOW, "started": NOW, "stage": "starting"}
    connection.execute(update(jobs).where(jobs.c.id == row.id).values(**running, attempts=row.attempts + 1))
    return Lease(token, row.id, row.model, row.request, row.scheduled, row.number)


def _end(connection: Connection, which: ColumnElement[bool], status: Status, **values: object) -> bool:
    ending = {"status": status, "lease": None, "finished": NOW, "note": None, **values}
    return connection.execute(update(jobs).where(which).values(ending)).rowcount > 0


def _storable(text: str) -> str:
    """A message may quote anything, and a database refuses NUL and halves of surrogate pairs."""
    return text.replace("\0", "\\0").encode(errors="backslashreplace").decode()


def _held(lease: Lease) -> ColumnElement[bool]:
    return (jobs.c.id == lease.job_id) & (jobs.c.lease == lease.token)


def _find(connection: Connection, job_id: str) -> Row[Any]:
    # PostgreSQL refuses some characters even in a comparison.
    if re.fullmatch("[0-9a-f]+", job_id):
        row = connection.execute(select(jobs).where(jobs.c.id == job_id)).first()
        if row is not None:
            return row
    raise NotFound(f"There is no job {job_id!r}.", field="job_id")


def _job(row: Row[Any]) -> Job:
    return Job(*(getattr(row, field.name) for field in fields(Job)))
