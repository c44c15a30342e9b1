"""A thread that looks after a process's long transactions, from connections of its own."""

import threading
import time
from collections import defaultdict
from contextlib import suppress
from weakref import WeakSet

import psycopg
from psycopg.errors import ConnectionTimeout

from polytaste.store.patience import BEAT_SECONDS, HELD_UP, Patience
from polytaste.store.postgresql import sessions
from polytaste.store.postgresql.connection import Parameters, Silent, Watched
from polytaste.store.postgresql.hosts import Hosts


class Watchdog:
    """It vouches for them, ends the waits that lead nowhere, and frees the locks of dead clients.

    While every transaction is short, it has no connection and costs nothing.
    """

    def __init__(self, hosts: Hosts, patience: Patience) -> None:
        self.reaper = sessions.Reaper()
        self._hosts = hosts
        self._patience = patience
        self._connections: WeakSet[Watched] = WeakSet()
        self._lock = threading.Lock()
        self._running = False
        self._own: dict[tuple[int, str], Watched] = {}

    def connect(self) -> Watched:
        connection = self._hosts.connect()
        with self._lock:
            self._connections.add(connection)
            if not self._running:
                self._running = True
                threading.Thread(target=self._run, name="polytaste-watchdog", daemon=True).start()
        return connection

    def _run(self) -> None:
        while True:
            time.sleep(BEAT_SECONDS)
            by_host = defaultdict(list)
            with self._lock:
                self._connections = WeakSet(each for each in self._connections if not each.closed)
                if not self._connections:
                    self._close_own()
                    self._running = False
                    return
                for each in filter(_is_long, self._connections):
                    by_host[id(each.host)].append(each)
            for long in by_host.values():
                self._attend(long[0].host, long)
            if not by_host:
                self._close_own()

    def _attend(self, host: Parameters, long: list[Watched]) -> None:
        try:
            sessions.vouch(self._connection(host, "vouching"), (each.pid for each in long))
            if any(each.silence() >= BEAT_SECONDS for each in long):
                self._examine(self._connection(host, "looking"), long)
        except (ConnectionTimeout, Silent):
            self._close_own()
            self._give_up(host)
        except psycopg.Error:
            # A refusal, such as for too many connections, comes from a server that is alive.
            self._close_own()

    def _give_up(self, host: Parameters) -> None:
        with self._lock:
            waiting = [each for each in self._connections if each.host is host and each.silence()]
        if any(each.silence() >= self._patience.silence for each in waiting):
            self._hosts.fell_silent(host)
            for each in waiting:
                each.verdict = Silent()

    def _examine(self, own: Watched, long: list[Watched]) -> None:
        # Taken first, so that the server is seen later than the start of each wait.
        waits = [(each, each.silent_since) for each in long]
        seen = sessions.look(own)
        self.reaper.end_abandoned(own, seen.values())
        for each, since in waits:
            # Behind a pooler the process id is made up, and nothing is known of the session.
            if since is not None and each.pid in seen:
                verdict = self._judge(each, seen[each.pid])
                if verdict and each.silent_since == since:
                    each.verdict = verdict
                    # Otherwise the session would keep its place in the queue, and its locks.
                    sessions.end(own, each.pid)

    def _judge(self, connection: Watched, session: sessions.Session) -> psycopg.OperationalError | None:
        silence, patience = connection.silence(), self._patience
        if session.state.startswith("idle"):
            # The question or its answer was lost on the way.
            return Silent() if min(silence, session.unchanged_seconds) >= patience.silence else None
        if session.query == "COMMIT" and silence >= patience.commit:
            return psycopg.OperationalError("a commit was not confirmed in time")
        if session.waits_for == "Lock" and silence >= (connection.lock_seconds or float("inf")):
            return psycopg.OperationalError(HELD_UP)
        return None

    def _connection(self, host: Parameters, purpose: str) -> Watched:
        key = id(host), purpose
        if key not in self._own:
            self._own[key] = self._hosts.open(host)
        return self._own[key]

    def _close_own(self) -> None:
        while self._own:
            with suppress(psycopg.Error):
                self._own.popitem()[1].close()


def _is_long(connection: Watched) -> bool:
    since = connection.open_since
    return connection.silence() >= BEAT_SECONDS or (
        since is not None and time.monotonic() - since >= BEAT_SECONDS
    )
