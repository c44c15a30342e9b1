"""A connection that knows how long it has been waiting, and can be told to stop."""

import time
from typing import Any, TypeVar

import psycopg
from psycopg.abc import PQGen

T = TypeVar("T")

Parameters = dict[str, Any]
"""libpq's, for one host."""


class Silent(psycopg.OperationalError):
    def __init__(self) -> None:
        super().__init__("the server does not answer")


class Watched(psycopg.Connection[Any]):
    """libpq has no timeout for an answer, and a paused server's kernel goes on answering keepalives."""

    host: Parameters
    pid: int
    silent_since: float | None = None
    """While it waits for the server: when the last byte moved."""
    open_since: float | None = None
    """While it is out of the pool."""
    lock_seconds: float | None = None
    """If set, a shorter wait for a lock than the session's `lock_timeout`."""
    silence_seconds: float | None = None
    """If set, it stops waiting by itself."""
    verdict: psycopg.OperationalError | None = None
    """Another thread sets this to end the wait."""

    def wait(self, gen: PQGen[T], *arguments: Any, **options: Any) -> T:
        self.silent_since, self.verdict = time.monotonic(), None
        try:
            return super().wait(self._attended(gen), *arguments, **options)
        except psycopg.OperationalError:
            if self.verdict is None:
                raise
            self.pgconn.finish()
            raise self.verdict from None
        finally:
            self.silent_since = None

    def silence(self) -> float:
        since = self.silent_since
        return 0 if since is None else time.monotonic() - since

    def _attended(self, steps: PQGen[T]) -> PQGen[T]:
        try:
            wanted = next(steps)
            while True:
                # psycopg resumes this ten times a second, whether or not the socket is ready.
                if ready := (yield wanted):
                    self.silent_since = time.monotonic()
                elif self.verdict is not None:
                    raise self.verdict
                elif self.silence_seconds is not None and self.silence() > self.silence_seconds:
                    self.verdict = Silent()
                wanted = steps.send(ready)
        except StopIteration as finished:
            result: T = finished.value
            return result
