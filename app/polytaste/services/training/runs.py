"""Asking for a training, and seeing one through from its lease to its version."""

import logging
import re
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from tenacity import Retrying, retry_if_exception_type, stop_after_attempt, wait_fixed

import polytaste_models
from polytaste.errors import InvalidInput, PolytasteError, Unavailable
from polytaste.settings import Settings
from polytaste.store import artifacts, folders, jobs, versions
from polytaste.store.database import Database
from polytaste.store.jobs import Job, Lease, LeaseLost
from polytaste.store.limits import NAME_PATTERN
from polytaste.store.versions import Version
from polytaste_models.errors import ModelError

if TYPE_CHECKING:
    from polytaste_models import ModelConfig

log = logging.getLogger(__name__)

HEARTBEAT_SECONDS = 1.0

# Long enough for a database to restart, so that a finished training is not thrown away.
patiently = Retrying(
    retry=retry_if_exception_type(Unavailable), wait=wait_fixed(1), stop=stop_after_attempt(20), reraise=True
)

Progress = Callable[[float, str], None]


@dataclass(frozen=True)
class Built:
    """A version whose files are in place, and on what terms it may go live (see `versions.publish`)."""

    draft: Version
    go_live: bool = True
    over: int | None = None
    mark: int | None = None


Builder = Callable[[Settings, Lease, Progress], Built]


class Interrupted(Unavailable):
    """The attempt ended through no fault of the job, so another may succeed."""

    def __init__(self, message: str, *, orderly: bool = False) -> None:
        super().__init__(message)
        self.orderly = orderly


def submit(
    database: Database,
    name: str = "default",
    recommender: str | None = None,
    pool: str | None = None,
    params: Mapping[str, Any] | None = None,
) -> Job:
    """Queue a training for a worker. Whatever is left out stays as the active version has it."""
    return jobs.enqueue(database, name, checked_request(database, name, recommender, pool, params))


def run_job(
    database: Database, settings: Settings, lease: Lease, build: Builder, watcher: Progress | None = None
) -> Version:
    """Hold the lease while `build` runs, then publish its version or record why there is none."""
    try:
        with _heartbeat(database, lease, watcher) as progress:
            built = build(settings, lease, progress)
        version = patiently(
            versions.publish,
            database,
            lease,
            built.draft,
            go_live=built.go_live,
            over=built.over,
            mark=built.mark,
        )
    except BaseException as error:
        # If this cannot be recorded, the lease runs out instead.
        with suppress(PolytasteError):
            _give_up(database, settings, lease, error)
        raise
    try:
        versions.prune(database, settings, version.model, settings.keep_versions, asked=False)
    except PolytasteError as error:
        note = f"Old versions were not pruned. {error}"
        log.warning("%s", note, extra={"model": version.model})
        with suppress(Unavailable):
            jobs.add_note(database, lease.job_id, note)
    return version


def configure(request: Mapping[str, Any], current: Version | None) -> "ModelConfig":
    """The active version's configuration, changed as the request says."""
    base = polytaste_models.ModelConfig.model_validate({} if current is None else current.config)
    return base.changed(request.get("params", {}), request.get("recommender"), request.get("pool"))


def assignments(texts: Iterable[str]) -> dict[str, str]:
    """Parameters written as NAME=VALUE."""
    params = {}
    for text in texts:
        name, equals, value = text.partition("=")
        if not equals:
            raise InvalidInput(f"A setting is written NAME=VALUE, such as factors=50, not {text!r}.")
        params[name.strip()] = value.strip()
    return params


def current_version(database: Database, name: str) -> Version | None:
    live = versions.active(database).get(name)
    return None if live is None else live.version


def describe(error: BaseException) -> str:
    """What a failed job says."""
    if isinstance(error, PolytasteError | ModelError) and str(error):
        return str(error)
    if isinstance(error, MemoryError):
        return "Training ran out of memory."
    return f"Training failed unexpectedly with {error!r}."


def checked_request(
    database: Database, name: str, recommender: str | None, pool: str | None, params: Mapping[str, Any] | None
) -> dict[str, Any]:
    if not re.fullmatch(NAME_PATTERN, name):
        raise InvalidInput(
            "A model's name has up to 64 letters, digits, dots, dashes and underscores, "
            "and starts with a letter or a digit.",
            field="name",
        )
    given = {"recommender": recommender, "pool": pool, "params": dict(params) if params else None}
    request = {key: value for key, value in given.items() if value is not None}
    try:
        configure(request, current_version(database, name))
    except ModelError as error:
        raise InvalidInput(str(error), field="params") from error
    return request


def _give_up(database: Database, settings: Settings, lease: Lease, error: BaseException) -> None:
    if isinstance(error, versions.SnapshotLost):
        jobs.release(database, lease, str(error))
    elif isinstance(error, Interrupted):
        jobs.release(database, lease, str(error), counted=not error.orderly)
    elif isinstance(error, Exception):
        # Through a restart of the database, or the cause would be lost and the job only said to be silent.
        patiently(jobs.abandon, database, lease, describe(error))
    else:
        jobs.abandon(database, lease, None)
    if isinstance(error, LeaseLost):
        # Another process may have swept this folder before its last file was written.
        artifacts.remove(settings, lease.token)
    folders.sweep(database, settings)


@contextmanager
def _heartbeat(database: Database, lease: Lease, watcher: Progress | None) -> Iterator[Progress]:
    """Renew the lease from a thread. The callback takes progress, and raises once the lease is lost."""
    latest = (0.0, "starting")
    lost, done = threading.Event(), threading.Event()

    def beat() -> None:
        while not done.wait(HEARTBEAT_SECONDS):
            with suppress(Unavailable):
                if not jobs.renew(database, lease, *latest):
                    lost.set()

    def progress(fraction: float, stage: str) -> None:
        nonlocal latest
        if lost.is_set():
            raise LeaseLost(lease)
        latest = (float(fraction), stage)
        if watcher is not None:
            watcher(*latest)

    thread = threading.Thread(target=beat, name="polytaste-heartbeat", daemon=True)
    thread.start()
    try:
        yield progress
    finally:
        done.set()
        thread.join()
