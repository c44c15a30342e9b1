"""Engines for the two databases, set up so that a committed write survives a power cut."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import orjson
from sqlalchemy import URL, Connection, Engine, create_engine, event, make_url
from sqlalchemy.exc import ArgumentError

from polytaste.errors import InvalidInput
from polytaste.settings import Settings

# Long enough for the last step of the largest import, which writes its items in one transaction.
LOCK_WAIT_SECONDS = 600

# SQLite's cache for each connection: enough for the hot index pages, and little for pages read once.
_CACHE_KIB, _SCAN_CACHE_KIB = 32_000, 2_000

_COMMON: dict[str, Any] = {
    "hide_parameters": True,
    "json_serializer": lambda value: orjson.dumps(value).decode(),
    "json_deserializer": orjson.loads,
    "pool_size": 5,
    "max_overflow": 15,
    # SQLite empties a connection's cache when another one writes, so the last one used is the warmest.
    "pool_use_lifo": True,
}


def database_url(settings: Settings) -> URL:
    """The configured URL, with the driver that Polytaste uses for its kind of database."""
    if settings.database_url is None:
        return URL.create("sqlite", database=str(settings.home / "polytaste.db"))
    try:
        url = make_url(settings.database_url)
    except (ArgumentError, ValueError):
        raise InvalidInput(
            "POLYTASTE_DATABASE_URL is not a URL such as postgresql://user:password@host/name "
            "or sqlite:///file.db."
        ) from None
    match url.get_backend_name():
        case "postgresql" | "postgres":
            return url.set(drivername="postgresql+psycopg")
        case "sqlite" if url.database in (None, "", ":memory:"):
            raise InvalidInput(
                "POLYTASTE_DATABASE_URL needs a file: processes cannot share SQLite in memory."
            )
        case "sqlite":
            return url.set(drivername="sqlite")
        case other:
            raise InvalidInput(
                f"POLYTASTE_DATABASE_URL names {other}; Polytaste runs on SQLite or PostgreSQL."
            )


def create(url: URL) -> Engine:
    return _sqlite(url) if url.drivername == "sqlite" else _postgresql(url)


@contextmanager
def scanning(connection: Connection) -> Iterator[None]:
    """Go once through much of the store without filling SQLite's cache, and the process, with it."""
    if connection.dialect.name != "sqlite":
        yield
        return
    connection.exec_driver_sql(f"PRAGMA cache_size = -{_SCAN_CACHE_KIB}")
    try:
        yield
    finally:
        connection.exec_driver_sql(f"PRAGMA cache_size = -{_CACHE_KIB}")


def _sqlite(url: URL) -> Engine:
    Path(str(url.database)).parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    # With no isolation level the driver starts no transaction of its own; `Database` says which kind.
    options = {"timeout": LOCK_WAIT_SECONDS, "isolation_level": None}
    engine = create_engine(url, connect_args=options, **_COMMON)

    @event.listens_for(engine, "connect")
    def configure(connection: sqlite3.Connection, _record: object) -> None:
        # A batch touches index pages all over the file. Rare checkpoints write each of them back once.
        connection.executescript(
            f"""
            PRAGMA synchronous = FULL;
            PRAGMA secure_delete = ON;
            PRAGMA cache_size = -{_CACHE_KIB};
            PRAGMA wal_autocheckpoint = 16000;
            PRAGMA journal_size_limit = 134217728;
            """
        )

    return engine


def _postgresql(url: URL) -> Engine:
    # Without these a server that vanishes from the network leaves callers waiting for many minutes.
    defaults = {
        "connect_timeout": 5,
        "keepalives_idle": 10,
        "keepalives_interval": 5,
        "keepalives_count": 3,
        "client_encoding": "utf8",
        "application_name": "polytaste",
    }
    options: dict[str, Any] = {name: value for name, value in defaults.items() if name not in url.query}
    # A plan prepared while a table was empty would go on scanning it after an import had filled it.
    options["prepare_threshold"] = None
    return create_engine(url, connect_args=options, pool_pre_ping=True, **_COMMON)
