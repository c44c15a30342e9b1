"""Transactions and locks on SQLite, set up so that a committed write survives a power cut."""

import os
import sqlite3
import threading
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import cast

from sqlalchemy import URL, Connection, create_engine, event

from polytaste.errors import InvalidInput, Unavailable
from polytaste.store import engines
from polytaste.store.patience import BEAT_SECONDS, HELD_UP, PROMPT, Patience

OLDEST_VERSION = (3, 35)
"""The first with RETURNING."""

# SQLite's own wait slows down to ten tries a second, which miss the gaps between an import's transactions,
# and Ctrl-C cannot end it. So it is started afresh this often.
_TRY_MS = 50
# Ordinary readers finish within this time. Writers wait meanwhile.
_SCRUB_SECONDS = 0.2


class SQLite:
    writers = 1

    def __init__(self, url: URL, patience: Patience) -> None:
        require_features()
        self._path = Path(str(url.database))
        self._patience = patience
        try:
            self._path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        except OSError as error:
            raise Unavailable(f"Cannot create the folder of {self._path}: {error.strerror}.") from error
        # With no isolation level the driver starts no transaction of its own.
        options = {"timeout": patience.lock, "isolation_level": None}
        self.engine = create_engine(url, connect_args=options, pool_timeout=patience.lock, **engines.OPTIONS)
        event.listen(self.engine, "connect", _configure)

    def begin_read(self, connection: Connection) -> None:
        connection.exec_driver_sql("BEGIN")

    def begin_write(self, connection: Connection, seconds: float) -> None:
        driver = cast(sqlite3.Connection, connection.connection.driver_connection)
        deadline = time.monotonic() + seconds
        driver.execute(f"PRAGMA busy_timeout = {_TRY_MS}")
        try:
            while not _succeeds(driver, "BEGIN IMMEDIATE"):
                if time.monotonic() >= deadline:
                    raise sqlite3.OperationalError(HELD_UP)
        finally:
            driver.execute(f"PRAGMA busy_timeout = {self._patience.lock * 1000:.0f}")

    @contextmanager
    def exclusive(self, name: str) -> Iterator[None]:
        # An empty database beside the real one is a file lock that works wherever SQLite does.
        path = Path(f"{self._path}-{name}.lock")
        with closing(sqlite3.connect(path, timeout=_TRY_MS / 1000)) as lock:
            touched, heard = None, time.monotonic()
            while not _succeeds(lock, "BEGIN EXCLUSIVE"):
                if (latest := path.stat().st_mtime_ns) != touched:
                    touched, heard = latest, time.monotonic()
                elif time.monotonic() - heard > PROMPT.lock:
                    raise Unavailable(
                        f"The process that holds {path} seems to be suspended. Resume it, or end it."
                    )
            with _touching(path):
                yield

    def use_wal(self) -> None:
        """The mode belongs to the file, and a copy made by `VACUUM INTO` or from a dump lacks it."""
        with self.engine.connect() as connection:
            if connection.exec_driver_sql("PRAGMA journal_mode").scalar() != "wal" and os.access(
                self._path, os.W_OK
            ):
                with self.exclusive("migration"):
                    connection.exec_driver_sql("PRAGMA journal_mode = WAL")

    def scrub(self) -> bool:
        with closing(sqlite3.connect(self._path, timeout=_SCRUB_SECONDS)) as own:
            # This holds up no writer, and shows whether a reader is still behind.
            busy, frames, copied = own.execute("PRAGMA wal_checkpoint(PASSIVE)").fetchone()
            if busy or copied < frames:
                time.sleep(_TRY_MS / 1000)
                busy, _, copied = own.execute("PRAGMA wal_checkpoint(PASSIVE)").fetchone()
                if busy or 0 <= copied < frames:
                    return False
            return not own.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]


def require_features() -> None:
    needed = f"Polytaste needs SQLite {'.'.join(map(str, OLDEST_VERSION))} or later, with its JSON functions"
    way_out = "Use a newer build of Python, or set POLYTASTE_DATABASE_URL to a PostgreSQL database."
    if sqlite3.sqlite_version_info < OLDEST_VERSION:
        raise InvalidInput(f"{needed}, and this Python has {sqlite3.sqlite_version}. {way_out}")
    with closing(sqlite3.connect(":memory:")) as probe:
        try:
            probe.execute("SELECT * FROM json_each('[]')")
        except sqlite3.OperationalError:
            raise InvalidInput(f"{needed}, which this Python's SQLite lacks. {way_out}") from None


def _configure(connection: sqlite3.Connection, _record: object) -> None:
    # A batch touches index pages all over the file. Rare checkpoints write each of them back once.
    connection.executescript(
        f"""
        PRAGMA synchronous = FULL;
        PRAGMA secure_delete = ON;
        PRAGMA cache_size = -{engines.CACHE_KIB};
        PRAGMA wal_autocheckpoint = 16000;
        PRAGMA journal_size_limit = 134217728;
        """
    )


def _succeeds(connection: sqlite3.Connection, begin: str) -> bool:
    try:
        connection.execute(begin)
    except sqlite3.OperationalError as error:
        if not error.sqlite_errorname.startswith("SQLITE_BUSY"):
            raise
        return False
    return True


@contextmanager
def _touching(path: Path) -> Iterator[None]:
    """Show those who wait for this lock that its holder is at work."""
    done = threading.Event()

    def touch() -> None:
        while not done.wait(BEAT_SECONDS):
            # Not by opening it: closing any descriptor of a file drops the process's locks on it.
            with suppress(OSError):
                os.utime(path)

    threading.Thread(target=touch, name="polytaste-lock", daemon=True).start()
    try:
        yield
    finally:
        done.set()
