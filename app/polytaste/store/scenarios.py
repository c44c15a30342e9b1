"""Saved sets of list parameters. What a definition means is the API's business."""

import re
import time
from collections.abc import Collection
from typing import Any

from sqlalchemy import Connection, delete, func, insert, select

from polytaste.errors import InvalidInput
from polytaste.store import bulk, changes, limits
from polytaste.store.database import Database
from polytaste.store.tables import scenarios

Definition = dict[str, Any]


def put(database: Database, name: str, definition: Definition) -> None:
    with database.write() as connection:
        changes.lock(connection)
        write(connection, name, definition)


def write(connection: Connection, name: str, definition: Definition) -> None:
    """`put` under the caller's lock."""
    if not re.fullmatch(limits.NAME_PATTERN, name):
        raise InvalidInput(f"{name[:80]!r} cannot be the name of a scenario.", field="name")
    connection.execute(delete(scenarios).where(scenarios.c.name == name))
    if connection.execute(select(func.count()).select_from(scenarios)).scalar_one() >= limits.MAX_SCENARIOS:
        raise InvalidInput(f"A store holds at most {limits.MAX_SCENARIOS:,} scenarios.", field="name")
    connection.execute(insert(scenarios), {"name": name, "definition": definition, "updated": time.time()})


def remove(database: Database, name: str) -> bool:
    with database.write() as connection:
        return bool(connection.execute(delete(scenarios).where(scenarios.c.name == name)).rowcount)


def read(connection: Connection, names: Collection[str] | None = None) -> dict[str, Definition]:
    query = select(scenarios.c.name, scenarios.c.definition).order_by(scenarios.c.name)
    found = connection.execute(query if names is None else query.where(scenarios.c.name.in_(names)))
    return {name: definition for name, definition in found}  # noqa: C416


def times(connection: Connection) -> dict[str, float]:
    """When each was last written."""
    return dict(bulk.fetch(connection, select(scenarios.c.name, scenarios.c.updated)))
