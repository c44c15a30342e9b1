"""Visitors who were merged into users: those that the store knows, and those that an export brings."""

from collections.abc import Collection

import orjson
from pydantic import TypeAdapter, ValidationError

from polytaste.services.importing import erasures
from polytaste.services.importing.workspace import Table, Workspace, excerpt, explain
from polytaste.store import aliases
from polytaste.store.database import Database
from polytaste.store.records import Id

_IDS_PER_QUERY = 50_000
_PAIR = TypeAdapter[tuple[str, str]](tuple[Id, Id])


def follow(space: Workspace, table: Table, database: Database) -> None:
    """Put their users' ids in place of merged visitors', so that stored events are recognised."""
    for cell in table.cells("user"):
        query = f"SELECT DISTINCT {cell} FROM {table.name} WHERE {cell} IS NOT NULL"
        merged: dict[str, str] = {}
        for page in space.pages(query, _IDS_PER_QUERY):
            merged |= _resolve(database, [user_id for (user_id,) in page])
        if merged:
            space.db.execute(
                f"""UPDATE {table.name} SET {cell} = pair[2]
                    FROM (SELECT unnest(from_json(?, '[["VARCHAR"]]')) AS pair) WHERE {cell} = pair[1]""",
                [orjson.dumps(list(merged.items())).decode()],
            )


def to_merge(space: Workspace, table: Table, database: Database | None) -> dict[str, str]:
    """By alias, the users of an export's merged visitors whom this store has yet to merge."""
    if database is not None and not space.request.restore_erased:
        erasures.leave_out_undated(space, table, database)
    query = (
        f"SELECT rowid, {table.cell('alias')}, {table.cell('user')} FROM {table.name} WHERE {table.filled}"
    )
    merges: dict[str, str] = {}
    for page in space.pages(query, _IDS_PER_QUERY):
        known = _resolve(database, {name for _, *pair in page for name in pair if name}) if database else {}
        for row, *pair in page:
            try:
                alias, user_id = _PAIR.validate_python(pair)
            except ValidationError as error:
                space.bad_rows.add(table.origin, [(row, f"this is not a pair of ids: {explain(error)}.")])
                continue
            user_id = known.get(user_id, user_id)
            if alias not in known and alias not in merges and alias != user_id:
                merges[alias] = user_id
            elif (known.get(alias) or merges.get(alias, alias)) != user_id:
                cause = f"the visitor {excerpt(alias)} has been merged into another user."
                space.bad_rows.add(table.origin, [(row, cause)])
    return merges


def _resolve(database: Database, user_ids: Collection[str]) -> dict[str, str]:
    with database.read() as connection:
        # PostgreSQL cannot be asked about a NUL, and no stored id has one.
        return aliases.resolve(connection, [user_id for user_id in user_ids if "\0" not in user_id])
