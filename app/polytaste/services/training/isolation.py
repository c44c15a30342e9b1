"""Builds a version in a child process of low priority.

The child's memory goes back to the system when it ends, and it can be stopped at any moment. It takes
no lock in the database: a process that waits for the processor must not make writers wait with it.
"""

import logging
import multiprocessing
import os
import signal
import threading
from contextlib import suppress
from multiprocessing.connection import Connection
from statistics import fmean

import psutil

from polytaste import logs
from polytaste.errors import PolytasteError
from polytaste.services.training.runs import Built, Interrupted, Progress, describe
from polytaste.settings import Settings
from polytaste.store.jobs import Lease
from polytaste_models.errors import ModelError

log = logging.getLogger(__name__)

# Forking would copy the parent's connections and locks.
PROCESSES = multiprocessing.get_context("spawn")
BUSY_PERCENT = 85


def build(settings: Settings, lease: Lease, progress: Progress, stop: threading.Event) -> Built:
    receiver, sender = PROCESSES.Pipe(duplex=False)
    child = PROCESSES.Process(target=_child, args=(settings, lease, sender), name="polytaste-training")
    with receiver:
        with sender:
            child.start()
        try:
            return _relay(receiver, progress, stop)
        except EOFError:
            child.join()
            code = child.exitcode or 0
            hint = " (killed, perhaps for want of memory)" if code == -signal.SIGKILL else ""
            raise Interrupted(f"The training process ended with status {code}{hint}.") from None
        finally:
            child.kill()
            child.join()


def on_parent_exit(action: threading.Event | None = None) -> None:
    """End this child process when its parent is gone, however that went: at once, or by setting `action`."""
    parent = multiprocessing.parent_process()
    assert parent is not None

    def watch() -> None:
        parent.join()
        if action is None:
            os._exit(1)
        action.set()

    threading.Thread(target=watch, name="polytaste-parent", daemon=True).start()


def _relay(receiver: Connection, progress: Progress, stop: threading.Event) -> Built:
    latest = (0.0, "starting")
    while not stop.is_set():
        if receiver.poll(0.2):
            match receiver.recv():
                case Built() as built:
                    return built
                case str(failure):
                    raise PolytasteError(failure)
                case report:
                    latest = report
        progress(*latest)
    raise Interrupted("The worker was shut down.", orderly=True)


def _child(settings: Settings, lease: Lease, sender: Connection) -> None:
    # Signals to the whole process group are the parent's to handle; it hands the job back first.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.SIG_IGN)
    on_parent_exit()
    logs.configure()
    _stand_back()
    sending = threading.Lock()

    def report(fraction: float, stage: str) -> None:
        with sending:
            sender.send((float(fraction), stage))

    try:
        from polytaste.services.training import building

        sender.send(building.build(settings, lease, report))
    except Exception as error:
        if not isinstance(error, PolytasteError | ModelError):
            log.exception("Training failed.", extra={"job_id": lease.job_id})
        sender.send(describe(error))


def _stand_back() -> None:
    """Leave the processor to servers. Threads started later, such as those of BLAS, inherit this."""
    load = psutil.cpu_percent(interval=0.2, percpu=True)
    allowed = os.sched_getaffinity(0) if hasattr(os, "sched_getaffinity") else range(len(load))
    if fmean([percent for core, percent in enumerate(load) if core in allowed] or load) > BUSY_PERCENT:
        # With no idle time to be had, the lowest priority would never finish.
        os.nice(5)
        return
    os.nice(19)
    if hasattr(os, "SCHED_IDLE"):
        # Unlike a nice process, an idle one is interrupted the moment that a request arrives.
        with suppress(OSError):
            os.sched_setscheduler(0, os.SCHED_IDLE, os.sched_param(0))
