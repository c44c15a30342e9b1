"""The worker: takes jobs from the queue one at a time, and queues scheduled retrains."""

import logging
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

from polytaste import logs, systems
from polytaste.errors import PolytasteError
from polytaste.services.training import isolation, runs
from polytaste.settings import Settings
from polytaste.store import folders, jobs
from polytaste.store.database import Database

log = logging.getLogger(__name__)

POLL_SECONDS = 0.5
RETRY_SECONDS = 2.0


def run(settings: Settings, stop: threading.Event | None = None) -> None:
    """Work until `stop` is set, through any outage of the database. A job in hand goes back to the queue."""
    systems.require_supported()
    stop = stop or threading.Event()
    with runs.patiently(Database.open, settings) as database:
        log.info("Worker started.")
        logged = None
        while not stop.is_set():
            try:
                if not _step(database, settings, stop):
                    stop.wait(POLL_SECONDS)
                logged = None
            except PolytasteError as error:
                if logged != str(error):
                    log.warning("%s", logged := str(error))
                stop.wait(RETRY_SECONDS)


def run_until_signal(settings: Settings, stop: threading.Event | None = None) -> None:
    """Make this process a worker, which SIGINT or SIGTERM stops in good order."""
    stopping = stop or threading.Event()
    logs.configure()
    for number in (signal.SIGINT, signal.SIGTERM):
        # A handler that set the event itself could interrupt `wait` while that holds the event's lock.
        signal.signal(number, lambda *_: threading.Thread(target=stopping.set).start())
    run(settings, stopping)


@contextmanager
def beside(settings: Settings) -> Iterator[None]:
    """Keep one worker process running for as long as the block does."""
    leaving = threading.Event()

    def keep_alive() -> None:
        while not leaving.is_set():
            process = isolation.PROCESSES.Process(
                target=_dependent, args=(settings,), name="polytaste-worker"
            )
            process.start()
            while process.is_alive() and not leaving.wait(POLL_SECONDS):
                pass
            process.terminate()
            process.join(10)
            process.kill()
            if not leaving.wait(RETRY_SECONDS):
                log.warning("The worker ended with status %s; starting another.", process.exitcode)

    keeper = threading.Thread(target=keep_alive, name="polytaste-worker-keeper", daemon=True)
    keeper.start()
    try:
        yield
    finally:
        leaving.set()
        keeper.join()


def _dependent(settings: Settings) -> None:
    stop = threading.Event()
    isolation.on_parent_exit(stop)
    run_until_signal(settings, stop)


def _step(database: Database, settings: Settings, stop: threading.Event) -> bool:
    """Run one job, or tidy up if there is none."""
    if settings.retrain_hours is not None:
        jobs.enqueue_due(database, settings.retrain_hours * 3600)
    lease = jobs.claim(database)
    if lease is None:
        folders.sweep(database, settings)
        return False
    about = {"job_id": lease.job_id, "model": lease.model}
    log.info("Job started.", extra=about)
    try:
        version = runs.run_job(database, settings, lease, partial(isolation.build, stop=stop))
    except PolytasteError as error:
        log.warning("Job ended without a version: %s", error, extra=about)
    except Exception:
        log.exception("Job failed.", extra=about)
    else:
        log.info("Job succeeded.", extra={**about, "version": version.number, "note": version.note})
    return True
