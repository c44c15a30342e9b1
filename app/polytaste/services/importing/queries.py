"""The rows of a SQL query on the user's own database, which is only read.

The URL may hold a password, so no message shows it, and no error keeps the driver's own as its cause.
"""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from decimal import Decimal
from pathlib import Path
from typing import Any

import orjson
from sqlalchemy import URL, NullPool, create_engine, make_url
from sqlalchemy.exc import ArgumentError

from polytaste.errors import InvalidInput
from polytaste.services.importing.files import Source
from polytaste.services.importing.workspace import Workspace

_PAGE = 2_000
_CONNECT_SECONDS = 10
_SQLITE_READS = (
    sqlite3.SQLITE_SELECT,
    sqlite3.SQLITE_READ,
    sqlite3.SQLITE_FUNCTION,
    sqlite3.SQLITE_RECURSIVE,
)


def fetch(space: Workspace, query: str, what: str) -> Source:
    """Stream the result to the scratch folder, as JSON Lines."""
    url = _parse(str(space.request.source_url))
    label = f"the {what} query on {Path(url.database or 'the database').name}"
    target = space.folder / f"{space.new_name()}.jsonl"
    with _cursor(url, label) as cursor, target.open("wb") as file:
        cursor.execute(query.strip().rstrip(";"))
        names = [column[0] for column in cursor.description or ()]
        if len(set(names)) < len(names):
            raise InvalidInput(f"Two columns of {label} have one name. Give one another with AS.")
        done = 0
        while page := cursor.fetchmany(_PAGE):
            space.progress(f"Running {label}", done := done + len(page), None)
            file.writelines(orjson.dumps(dict(zip(names, row, strict=True)), _plain) + b"\n" for row in page)
            if file.tell() > space.request.max_bytes:
                raise InvalidInput(f"The rows of {label} take more than {space.request.max_bytes:,} bytes.")
    if not done:
        raise InvalidInput(f"There are no rows in {label}.")
    return Source(target, stands_for=label)


def _plain(value: object) -> object:
    """What JSON has no form for."""
    if isinstance(value, Decimal) and value.is_finite() and value == value.to_integral_value():
        return str(int(value))
    return value.hex() if isinstance(value, bytes | memoryview) else str(value)


def _parse(text: str) -> URL:
    try:
        url = make_url(text)
    except (ArgumentError, ValueError):
        url = URL.create("unknown")
    if url.get_backend_name() == "sqlite" and url.database:
        return url
    # An unescaped @ puts the rest of a password where the host's name is expected.
    if (
        url.get_backend_name() in ("postgresql", "postgres")
        and "@" not in f"{url.host}{url.database}{url.query}"
    ):
        return url.set(drivername="postgresql+psycopg")
    raise InvalidInput(
        "The source is not a URL such as postgresql://user:password@host/name or sqlite:///shop.db. "
        "In a password, write @ as %40.",
        field="source_url",
    )


@contextmanager
def _cursor(url: URL, label: str) -> Iterator[Any]:
    import psycopg

    try:
        with _sqlite(url) if url.get_backend_name() == "sqlite" else _postgresql(url) as cursor:
            yield cursor
    except (sqlite3.Error, psycopg.Error, ArgumentError, orjson.JSONEncodeError) as error:
        reason = str(error).partition("\n")[0].rstrip(".")
        raise InvalidInput(f"Cannot run {label}: {reason}. It must be one SELECT that only reads.") from None


@contextmanager
def _sqlite(url: URL) -> Iterator[Any]:
    def judge(action: int, table: str | None, *_: object) -> int:
        # Setting up `json_each` counts as an update of the schema, which a read-only file cannot suffer.
        allowed = action in _SQLITE_READS or (action == sqlite3.SQLITE_UPDATE and table == "sqlite_master")
        return sqlite3.SQLITE_OK if allowed else sqlite3.SQLITE_DENY

    address = f"{Path(str(url.database)).absolute().as_uri()}?mode=ro"
    with closing(sqlite3.connect(address, uri=True, timeout=_CONNECT_SECONDS)) as connection:
        # The mode alone would let ATTACH and VACUUM INTO write other files.
        connection.set_authorizer(judge)
        yield connection.cursor()


@contextmanager
def _postgresql(url: URL) -> Iterator[Any]:
    import psycopg

    _, options = create_engine(url, poolclass=NullPool).dialect.create_connect_args(url)
    defaults: dict[str, Any] = {"connect_timeout": _CONNECT_SECONDS, "client_encoding": "utf8"}
    with closing(psycopg.connect(**{**defaults, **options})) as connection:
        connection.read_only = True
        # A named cursor stays on the server, and can be declared for nothing but one query.
        with connection.cursor("polytaste_import") as cursor:
            yield cursor
