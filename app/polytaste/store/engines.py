"""The database's URL, and what the engines of both databases have in common."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from urllib.parse import unquote

import orjson
from sqlalchemy import URL, Connection, make_url
from sqlalchemy.exc import ArgumentError

from polytaste.errors import InvalidInput
from polytaste.settings import Settings

# SQLite's cache for each connection: enough for the hot index pages, and little for pages read once.
CACHE_KIB, _SCAN_CACHE_KIB = 32_000, 2_000

OPTIONS: dict[str, Any] = {
    "hide_parameters": True,
    "json_serializer": lambda value: orjson.dumps(value).decode(),
    "json_deserializer": orjson.loads,
    "pool_size": 5,
    "max_overflow": 15,
    # SQLite empties a connection's cache when another one writes, so the last one used is the warmest.
    "pool_use_lifo": True,
}

# libpq's way to name several hosts, which SQLAlchemy does not read: what comes before them, they, the rest.
_HOST_LIST = re.compile(r"(postgres[\w+]*://(?:[^:/]*(?::[^@]*)?@)?+)([^/?@]*,[^/?@]*)((?:[/?].*)?)")


def database_url(settings: Settings) -> URL:
    """The configured URL, with the driver that Polytaste uses for its kind of database."""
    if settings.database_url is None:
        return URL.create("sqlite", database=str(settings.home / "polytaste.db"))
    try:
        url = _parse(settings.database_url)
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


def _parse(text: str) -> URL:
    if several := _HOST_LIST.fullmatch(text):
        places = [make_url(f"postgresql://{place}") for place in several[2].split(",")]
        hosts = ",".join(unquote(place.host or "") for place in places)
        url = make_url(several[1] + several[3]).update_query_dict({"host": hosts})
        if any(place.port for place in places):
            url = url.update_query_dict({"port": ",".join(str(place.port or "") for place in places)})
    else:
        url = make_url(text)
    match url.query:
        # To libpq one port is that of every host.
        case {"host": str(hosts), "port": str(port)} if "," not in port:
            return url.update_query_dict({"port": ",".join(port for _ in hosts.split(","))})
    return url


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
        connection.exec_driver_sql(f"PRAGMA cache_size = -{CACHE_KIB}")
