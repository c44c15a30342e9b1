"""Transactions and locks on PostgreSQL."""

import time
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any, cast

from psycopg.errors import ReadOnlySqlTransaction
from sqlalchemy import URL, Connection, create_engine, event, exc, func, select
from sqlalchemy.engine import ExceptionContext

from polytaste.store import engines
from polytaste.store.patience import Patience
from polytaste.store.postgresql import sessions
from polytaste.store.postgresql.connection import Watched
from polytaste.store.postgresql.hosts import Hosts
from polytaste.store.postgresql.watchdog import Watchdog


class PostgreSQL:
    writers = 4
    """One writes, and the next are ready behind it. More would only take the connections that reads need."""

    def __init__(self, url: URL, patience: Patience) -> None:
        self.engine = create_engine(url, pool_pre_ping=True, pool_timeout=patience.lock, **engines.OPTIONS)
        _, parameters = self.engine.dialect.create_connect_args(url)
        # A plan prepared while a table was empty would go on scanning it after an import had filled it.
        hosts = Hosts({**parameters, "prepare_threshold": None}, patience)
        self._watchdog = Watchdog(hosts, patience)
        event.listen(self.engine, "do_connect", lambda *_: self._watchdog.connect())
        event.listen(self.engine, "checkout", _on_checkout)
        event.listen(self.engine, "checkin", _on_checkin)
        event.listen(self.engine, "handle_error", _leave_a_demoted_server)

    def begin_read(self, connection: Connection) -> None:
        connection.execution_options(isolation_level="REPEATABLE READ")

    def begin_write(self, connection: Connection, seconds: float) -> None:
        _driver(connection).lock_seconds = seconds

    @contextmanager
    def exclusive(self, name: str) -> Iterator[None]:
        connection = self.engine.connect()
        try:
            connection.exec_driver_sql("SET LOCAL lock_timeout = 0")
            connection.execute(select(func.pg_advisory_xact_lock(zlib.crc32(f"polytaste {name}".encode()))))
            yield
        finally:
            # Losing this connection frees the lock too, and undoes nothing of what was done under it.
            with suppress(exc.DBAPIError):
                connection.rollback()
            connection.close()

    def free_abandoned_locks(self, connection: Connection) -> None:
        driver = _driver(connection)
        self._watchdog.reaper.end_abandoned(driver, sessions.look(driver).values())


def _driver(connection: Connection) -> Watched:
    return cast(Watched, connection.connection.driver_connection)


def _on_checkout(connection: Watched, *_: Any) -> None:
    connection.open_since = time.monotonic()


def _on_checkin(connection: Watched | None, *_: Any) -> None:
    if connection is not None:
        connection.open_since = connection.lock_seconds = None


def _leave_a_demoted_server(context: ExceptionContext) -> None:
    if isinstance(context.original_exception, ReadOnlySqlTransaction):
        context.is_disconnect = True
