"""How long a process waits for the database, and how its writers queue."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from polytaste.errors import Unavailable


class Patience(NamedTuple):
    """In seconds. None of these limits a statement on which the database is working."""

    lock: float
    """For a lock that another transaction holds."""
    silence: float
    """For a server that answers nothing, not even on a second connection."""
    commit: float
    """For a commit, which a stalled disk or a missing synchronous replica holds up."""


PROMPT = Patience(lock=8, silence=5, commit=5)
"""A server's. A request that waits for a lock and then meets either other limit is answered within 15 s."""
PATIENT = Patience(lock=600, silence=15, commit=600)
"""A command's or a worker's: enough to wait behind the last step of the largest import."""

BEAT_SECONDS = 0.5
"""How often a process that holds a lock for long shows that it is alive."""

# Once a write has failed, others hardly wait until one succeeds or none has failed for this long.
# Otherwise the requests behind a server's few threads would each wait their full time, in turn.
_STALL_SECONDS = 2
_STALLED_WAIT_SECONDS = 0.05

HELD_UP = "another process has held a lock for too long"


class Turns:
    """The queue of one process's writers. Time counts against a writer only while none gets through."""

    def __init__(self, at_once: int, seconds: float) -> None:
        self._free = threading.Semaphore(at_once)
        self._seconds = seconds
        self._succeeded = self._failed = float("-inf")

    @property
    def failing(self) -> bool:
        return self._failed > self._succeeded

    @contextmanager
    def take(self) -> Iterator[float]:
        """Gives the seconds that are left for getting the database's own lock."""
        started = time.monotonic()
        try:
            while not self._free.acquire(timeout=_STALLED_WAIT_SECONDS):
                if self._left(started) <= 0:
                    raise Unavailable("The database is unavailable: earlier writes are not getting through.")
            try:
                yield max(self._left(started), _STALLED_WAIT_SECONDS)
            finally:
                self._free.release()
        except Unavailable:
            self._failed = time.monotonic()
            raise
        self._succeeded = time.monotonic()

    def _left(self, started: float) -> float:
        now = time.monotonic()
        # Only those who have a request to answer give up early.
        if self._seconds <= PROMPT.lock and self.failing and now < self._failed + _STALL_SECONDS:
            return 0
        return max(started, self._succeeded) + self._seconds - now
