"""Telling a session whose client is at work from one whose client is suspended or gone.

The server cannot: both leave a transaction waiting, between statements or in the middle of a COPY. So a
process names its long transactions in a statement on a second connection, twice a second. Others read that
statement in `pg_stat_activity`, and end the lock holders that nobody has named lately.
"""

import time
from collections.abc import Collection, Iterable
from datetime import datetime
from typing import Any, NamedTuple

import psycopg

from polytaste.store.patience import BEAT_SECONDS

# Ten missed beats. With the second look, a lock is freed before a server's write gives up on it.
_ABANDONED_SECONDS = 10 * BEAT_SECONDS
# After a pause of the server every client looks silent, until its next beat.
_SECOND_LOOK_SECONDS = 2 * BEAT_SECONDS

_VOUCHING = "SELECT 1 -- at work:"
_SESSIONS = """
    SELECT pid, coalesce(state, ''), coalesce(wait_event_type, ''), coalesce(query, ''), state_change,
        coalesce(extract(epoch FROM clock_timestamp() - state_change), 0)::float,
        xact_start IS NOT NULL AND application_name = current_setting('application_name')
    FROM pg_stat_activity WHERE datname = current_database() AND usename = session_user
"""
# A reader is left alone, unless it is in the way of a migration.
_END_HOLDER = """
    SELECT pg_terminate_backend(pid) FROM pg_stat_activity AS holder
    WHERE pid = %s AND state_change = %s AND (
        backend_xid IS NOT NULL
        OR EXISTS (SELECT FROM pg_locks WHERE pid = holder.pid AND locktype = 'advisory')
        OR EXISTS (SELECT FROM pg_locks WHERE NOT granted AND holder.pid = ANY(pg_blocking_pids(pid)))
    )
"""


class Session(NamedTuple):
    pid: int
    state: str
    waits_for: str
    query: str
    changed: datetime
    unchanged_seconds: float
    in_our_transaction: bool
    """It belongs to some Polytaste process, and has a transaction open."""


def look(connection: psycopg.Connection[Any]) -> dict[int, Session]:
    return {row[0]: Session(*row) for row in connection.execute(_SESSIONS)}


def vouch(connection: psycopg.Connection[Any], pids: Iterable[int]) -> None:
    """It holds only while this is the connection's latest statement."""
    connection.execute(" ".join([_VOUCHING, *map(str, pids)]))


def end(connection: psycopg.Connection[Any], pid: int) -> None:
    connection.execute("SELECT pg_terminate_backend(%s)", [pid])


class Reaper:
    def __init__(self) -> None:
        self._suspected: dict[tuple[int, datetime], float] = {}

    def end_abandoned(self, connection: psycopg.Connection[Any], sessions: Collection[Session]) -> None:
        vouched = {
            pid
            for each in sessions
            if each.query.startswith(_VOUCHING) and each.unchanged_seconds < _ABANDONED_SECONDS
            for pid in each.query.removeprefix(_VOUCHING).split()
        }
        now = time.monotonic()
        self._suspected = suspected = {
            (each.pid, each.changed): self._suspected.get((each.pid, each.changed), now)
            for each in sessions
            if each.in_our_transaction
            and each.waits_for == "Client"
            and each.unchanged_seconds >= _ABANDONED_SECONDS
            and str(each.pid) not in vouched
        }
        for suspect, since in suspected.items():
            if now - since >= _SECOND_LOOK_SECONDS:
                connection.execute(_END_HOLDER, suspect)
