"""What was erased or deleted stays so, whatever an older file says."""

from polytaste.services.importing import conversion
from polytaste.services.importing.workspace import Table, Workspace, strings
from polytaste.store import imports, limits, lookup
from polytaste.store.changes import user_digest
from polytaste.store.database import Database
from polytaste.store.items import PRICE


def leave_out_users(space: Workspace, table: Table, database: Database) -> int:
    """Drop the events of erased users, but for those that are known to be newer than the erasure."""
    erased = imports.erased_users(database)
    by_time: dict[float | None, list[str]] = {}
    for (user_id,) in space.rows("SELECT DISTINCT user_id FROM events") if erased else ():
        if (digest := user_digest(user_id)) in erased:
            by_time.setdefault(erased[digest], []).append(user_id)
    return sum(
        conversion.leave_out(
            space, table, f"user_id IN {strings(users)} AND NOT coalesce(time > {moment or 'NULL'}, false)"
        )
        for moment, users in by_time.items()
    )


def leave_out_undated(space: Workspace, table: Table, database: Database) -> int:
    """Blank the rows that name an erased user. With no time, none is known to be newer than the erasure."""
    erased, count = imports.erased_users(database), 0
    for cell in (table.cell("user"), table.cell("alias")) if erased else ():
        named = space.rows(f"SELECT DISTINCT {cell} FROM {table.name} WHERE {cell} IS NOT NULL")
        gone = [user_id for (user_id,) in named if user_digest(user_id) in erased]
        count += space.blank(table, f"{cell} IN {strings(gone)}")
    return count


def take_deleted(space: Workspace, items: Table) -> list[str]:
    """The ids of the items that an export lists as deleted. Their rows are blanked."""
    deleted = f"{items.cell('deleted')} = 'true' AND {items.cell('item')} IS NOT NULL"
    found = space.column(f"SELECT DISTINCT {items.cell('item')} FROM {items.name} WHERE {deleted} ORDER BY 1")
    space.blank(items, deleted)
    return found


def take_unwritten(space: Workspace, items: Table) -> dict[str, float]:
    """The prices that an export has for items that only events have named. Their rows are blanked."""
    unwritten = f"{items.cell('unwritten')} = 'true' AND {items.cell('item')} IS NOT NULL"
    cell = (items.cells("attributes") or ["NULL"])[0]
    price = f"CASE WHEN json_valid({cell}) THEN try_cast({cell} ->> '{PRICE}' AS DOUBLE) END"
    found = dict(
        space.rows(
            f"""SELECT {items.cell("item")}, {price} AS paid FROM {items.name}
                WHERE {unwritten} AND paid > 0 AND paid <= {limits.MAX_MAGNITUDE}"""
        )
    )
    space.blank(items, unwritten)
    return found


def leave_out_items(space: Workspace, tables: list[Table], database: Database, deleted: list[str]) -> int:
    """Blank an export's rows about the items that have been deleted here since it was made."""
    gone = set(lookup.deleted_items(database)).difference(deleted)
    return sum(space.blank(table, f"{table.cell('item')} IN {strings(gone)}") for table in tables if gone)


def leave_out_unwritten(space: Workspace, items: Table, events: Table) -> None:
    """Release 0.1.0 exported the items that only events had named as rows with nothing in them."""
    described = [
        cell for cell in items.all_cells() if cell not in (*items.cells("item"), *items.cells("hidden"))
    ]
    space.blank(
        items,
        f"""coalesce(NULL, {", ".join(described) or "NULL"}) IS NULL AND {items.cell("hidden")} = 'false'
            AND {items.cell("item")} IN (SELECT {events.cell("item")} FROM {events.name})""",
    )
