"""The database: transactions, locks between processes, and migrations that apply themselves."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Self

from sqlalchemy import URL, Connection, exc, inspect, select, update

import polytaste_migrations
from polytaste.errors import InvalidInput, Unavailable
from polytaste.settings import Settings
from polytaste.store import engines
from polytaste.store.patience import PATIENT, Patience, Turns
from polytaste.store.sqlite import SQLite
from polytaste.store.tables import state

if TYPE_CHECKING:
    from polytaste.store.postgresql.backend import PostgreSQL


class Database:
    """One SQLite or PostgreSQL database. Safe to share between threads; close it, or use `with`."""

    def __init__(self, url: URL, patience: Patience) -> None:
        self._backend = _backend(url, patience)
        self.engine = self._backend.engine
        self.is_sqlite = isinstance(self._backend, SQLite)
        self._turns = Turns(self._backend.writers, patience.lock)

    @classmethod
    def open(cls, settings: Settings, patience: Patience = PATIENT) -> Self:
        """Connect, and bring the schema up to date. Any number of processes may do this at once."""
        url = engines.database_url(settings)
        database = cls(url, PATIENT)
        try:
            database._migrate()
        except BaseException:
            database.close()
            raise
        if patience is PATIENT:
            return database
        database.close()
        return cls(url, patience)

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
            self._backend.begin_read(connection)
            yield connection

    @contextmanager
    def write(self) -> Iterator[Connection]:
        """A transaction that is durable once the block ends, and undone if it raises. Keep it short."""
        with self._turns.take() as seconds, self._connect() as connection, connection.begin():
            self._backend.begin_write(connection, seconds)
            yield connection

    @contextmanager
    def exclusive(self, name: str) -> Iterator[None]:
        """Hold a named lock among all processes, after waiting for as long as its holder is at work.

        It is freed if its holder dies. A suspended holder loses it on PostgreSQL; on SQLite, waiters fail.
        """
        with self._faults(), self._backend.exclusive(name):
            yield

    def check(self) -> None:
        """Raise `Unavailable` unless the database answers and, if the last write failed, takes one now."""
        with self.read() as connection:
            connection.execute(select(state.c.position))
            if not isinstance(self._backend, SQLite):
                self._backend.free_abandoned_locks(connection)
        if self._turns.failing:
            with self.write() as connection:
                connection.execute(update(state).values(position=state.c.position))

    def scrub(self) -> bool:
        """Clear the copies of erased rows from SQLite's files. False while a reader still needs them."""
        with suppress(Unavailable), self._faults():
            return not isinstance(self._backend, SQLite) or self._backend.scrub()
        return False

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
        if isinstance(self._backend, SQLite):
            with self._faults():
                self._backend.use_wal()
        if self._revision() == polytaste_migrations.HEAD:
            return
        from alembic import command, config, util

        with self.exclusive("migration"), _ALEMBIC, self.write() as connection:
            setup = config.Config(attributes={"connection": connection})
            folder = str(Path(polytaste_migrations.__file__).parent)
            setup.set_main_option("script_location", folder.replace("%", "%%"))
            try:
                command.upgrade(setup, "head")
            except util.CommandError as error:
                raise Unavailable(
                    f"The database belongs to a newer Polytaste or to another program: {error}."
                ) from error


def _backend(url: URL, patience: Patience) -> "SQLite | PostgreSQL":
    if url.drivername == "sqlite":
        return SQLite(url, patience)
    # Importing the driver would slow the start of every command on SQLite.
    from polytaste.store.postgresql.backend import PostgreSQL

    try:
        return PostgreSQL(url, patience)
    except exc.ArgumentError as error:
        raise InvalidInput(f"POLYTASTE_DATABASE_URL cannot be used: {error}.") from None


# Alembic keeps the running migration in module globals.
_ALEMBIC = threading.Lock()
