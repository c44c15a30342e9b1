"""The database: transactions, locks between processes, and migrations that apply themselves."""

import sqlite3
import threading
import zlib
from collections.abc import Iterator
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext
from pathlib import Path
from typing import Self

from sqlalchemy import Connection, Engine, exc, func, inspect, select

import polytaste_migrations
from polytaste.errors import Unavailable
from polytaste.settings import Settings
from polytaste.store import engines

_DAY = 86_400


class Database:
    """One SQLite or PostgreSQL database. Safe to share between threads; close it, or use `with`."""

    def __init__(self, engine: Engine) -> None:
        self.engine = engine
        self.is_sqlite = engine.dialect.name == "sqlite"
        # SQLite has one writer at a time. Threads queue here, because its own wait is a slow poll.
        self._writer: AbstractContextManager[object] = threading.RLock() if self.is_sqlite else nullcontext()

    @classmethod
    def open(cls, settings: Settings) -> Self:
        """Connect, and bring the schema up to date. Any number of processes may do this at once."""
        url = engines.database_url(settings)
        try:
            database = cls(engines.create(url))
        except OSError as error:
            raise Unavailable(f"Cannot create the folder of {url.database}: {error.strerror}.") from error
        try:
            database._migrate()
        except BaseException:
            database.close()
            raise
        return database

    def close(self) -> None:
        self.engine.dispose()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @contextmanager
    def read(self) -> Iterator[Connection]:
        """A transaction in which every query sees the same moment. It blocks no writer."""
        with self._connect() as connection:
            if self.is_sqlite:
                connection.exec_driver_sql("BEGIN")
            else:
                connection.execution_options(isolation_level="REPEATABLE READ")
            yield connection

    @contextmanager
    def write(self) -> Iterator[Connection]:
        """A transaction that is durable once the block ends, and undone if it raises. Keep it short."""
        with self._writer, self._connect() as connection, connection.begin():
            if self.is_sqlite:
                connection.exec_driver_sql("BEGIN IMMEDIATE")
            yield connection

    @contextmanager
    def exclusive(self, name: str) -> Iterator[None]:
        """Wait for, then hold, a named lock among all processes. It is freed if its holder dies."""
        if self.is_sqlite:
            # An empty database beside the real one is a file lock that works wherever SQLite does.
            path = f"{self.engine.url.database}-{name}.lock"
            with self._faults(), closing(sqlite3.connect(path, timeout=_DAY)) as lock:
                lock.execute("BEGIN EXCLUSIVE")
                yield
        else:
            with self._connect() as connection:
                connection.execute(
                    select(func.pg_advisory_xact_lock(zlib.crc32(f"polytaste {name}".encode())))
                )
                yield

    def scrub(self) -> None:
        """Empty SQLite's write-ahead log, which holds copies of erased rows, unless a reader needs it."""
        if self.is_sqlite:
            with self._faults(), closing(sqlite3.connect(str(self.engine.url.database), timeout=0.2)) as own:
                own.execute("PRAGMA wal_checkpoint(TRUNCATE)")

    @contextmanager
    def _connect(self) -> Iterator[Connection]:
        with self._faults(), self.engine.connect() as connection:
            yield connection

    @contextmanager
    def _faults(self) -> Iterator[None]:
        """Report a lost connection, a full disk or a damaged file as `Unavailable`."""
        driver = self.engine.dialect.loaded_dbapi
        try:
            yield
        except exc.TimeoutError as error:
            raise Unavailable("The database is too busy: no connection came free.") from error
        except (exc.DBAPIError, driver.Error) as error:
            cause = error.orig if isinstance(error, exc.DBAPIError) else error
            faults = (driver.OperationalError, driver.InterfaceError, driver.InternalError)
            if not isinstance(cause, faults) and type(cause) is not driver.DatabaseError:
                raise
            reason = str(cause).partition("\n")[0].rstrip(".")
            raise Unavailable(f"The database is unavailable: {reason}.") from error

    def _revision(self) -> str | None:
        with self.read() as connection:
            if not inspect(connection).has_table("alembic_version"):
                return None
            return connection.exec_driver_sql("SELECT version_num FROM alembic_version").scalar()

    def _migrate(self) -> None:
        if self._revision() == polytaste_migrations.HEAD:
            return
        from alembic import command, config, util

        with self.exclusive("migration"):
            if self.is_sqlite:
                with self._connect() as connection:
                    connection.exec_driver_sql("PRAGMA journal_mode = WAL")
            with _ALEMBIC, self.write() as connection:
                setup = config.Config(attributes={"connection": connection})
                folder = str(Path(polytaste_migrations.__file__).parent)
                setup.set_main_option("script_location", folder.replace("%", "%%"))
                try:
                    command.upgrade(setup, "head")
                except util.CommandError as error:
                    raise Unavailable(
                        f"The database belongs to a newer Polytaste or to another program: {error}."
                    ) from error


# Alembic keeps the running migration in module globals.
_ALEMBIC = threading.Lock()
