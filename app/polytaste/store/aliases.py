"""Merging a visitor into a user, after which the visitor's id is an alias of the user's.

Moved events keep their ids, by which an import is undone. To a server, a merge is the end of the visitor and
new events of the user: the log gives a moved event with the merge that last moved it, and nowhere else.
"""

from collections.abc import Collection, Sequence
from typing import Any, TypeVar

from sqlalchemy import Connection, Row, bindparam, case, delete, insert, select, update

from polytaste.errors import Conflict
from polytaste.store import attributes, bulk, changes, rows
from polytaste.store.changes import Change, Erased, User
from polytaste.store.database import Database
from polytaste.store.records import EventRecord, UserRecord
from polytaste.store.tables import aliases, events, state, users

Record = TypeVar("Record", EventRecord, UserRecord)


def resolve(connection: Connection, user_ids: Collection[str]) -> dict[str, str]:
    """For those of these ids that are aliases, the users whom they stand for."""
    named = bulk.among(connection, aliases.c.alias, user_ids)
    return dict(bulk.fetch(connection, select(aliases.c.alias, aliases.c.user_id).where(named)))


def owner(connection: Connection, user_id: str) -> str:
    """The user whom a merged visitor became, or else the id itself."""
    return resolve(connection, [user_id]).get(user_id, user_id)


def readdressed(connection: Connection, records: Sequence[Record]) -> Sequence[Record]:
    """The records, with users' own ids in place of aliases."""
    merged = resolve(connection, {record.user_id for record in records})
    return [
        each.model_copy(update={"user_id": merged[each.user_id]}) if each.user_id in merged else each
        for each in records
    ]


def pairs(connection: Connection) -> list[tuple[str, str]]:
    """Every (alias, user_id), by alias."""
    return bulk.fetch(connection, select(aliases.c.alias, aliases.c.user_id).order_by(aliases.c.alias))


def merge(database: Database, user_id: str, alias: str) -> tuple[str, Change | None]:
    """Give the user all that the visitor has. Returns the user's own id, and no change if the two were one.

    Raises `Conflict` if the visitor has been merged into someone else.
    """
    with database.write() as connection:
        changes.lock(connection)
        return owner(connection, user_id), merge_under_lock(connection, user_id, alias)


def merge_under_lock(connection: Connection, user_id: str, alias: str) -> Change | None:
    """`merge` under the caller's lock. It raises before it writes."""
    known = resolve(connection, [user_id, alias])
    user_id = known.get(user_id, user_id)
    if known.get(alias, alias) == user_id:
        return None
    if alias in known:
        raise Conflict(
            f"The visitor {alias!r} has been merged into another user. Give visitors a new id at logout.",
            field="from",
        )
    change = changes.record(connection, "user_merged", str(Erased.of(alias)))
    current = connection.execute(update(state).values(has_aliases=True).returning(state)).one()
    link = {"user_id": user_id, "position": change.position}
    earlier = update(aliases).where(aliases.c.user_id == alias).values(link).returning(aliases.c.alias)
    names = [alias, *connection.scalars(earlier)]
    connection.execute(insert(aliases), {"alias": alias, **link})
    _move_events(connection, current, user_id, alias, change.position)
    return change._replace(
        events=rows.moved_events(connection, change.position, change.position).get(change.position, ()),
        users=_fill(connection, user_id, alias, change.position),
        aliases=dict.fromkeys(names, user_id),
    )


def settle_staged(connection: Connection, user_ids: Collection[str]) -> set[str]:
    """Hand over what an import has staged under ids that were merged meanwhile. Returns all the owners."""
    merged = resolve(connection, user_ids)
    current = changes.lock(connection)
    for alias, user_id in merged.items():
        _move_events(connection, current, user_id, alias, None)
    return {merged.get(user_id, user_id) for user_id in user_ids}


def _move_events(
    connection: Connection, current: Row[Any], user_id: str, alias: str, position: int | None
) -> None:
    if copies := _copies(connection, range(current.staged_from, current.staged_to), user_id, alias):
        gone = [{"copy": number} for number in copies]
        connection.execute(delete(events).where(events.c.id == bindparam("copy")), gone)
        connection.execute(update(state).values(event_count=state.c.event_count - len(copies)))
    # No server has a staged event yet: it arrives with its import.
    moved = case((~rows.staged(current), position)) if position else None
    connection.execute(update(events).where(events.c.user_id == alias).values(user_id=user_id, moved=moved))


def _copies(connection: Connection, staged: range, user_id: str, alias: str) -> list[int]:
    """The events to drop of those sent under both ids: the visitor's, unless only the user's are staged."""
    named = events.c.event_id.is_not(None)
    lines = select(events.c.id, events.c.user_id, events.c.event_id, events.c.item_id, events.c.type)
    visitors = bulk.fetch(connection, lines.where(named, events.c.user_id == alias))
    if not visitors:
        return []
    alike = bulk.among(connection, events.c.event_id, {line[2] for line in visitors})
    own = [line for line in bulk.fetch(connection, lines.where(named, alike)) if line[1] == user_id]
    firm = {line[2:] for line in visitors if line[0] not in staged}
    giving_way = {line[0] for line in own if line[0] in staged and line[2:] in firm}
    kept = {line[2:] for line in own if line[0] not in giving_way}
    return [*giving_way, *(line[0] for line in visitors if line[2:] in kept)]


def _fill(connection: Connection, user_id: str, alias: str, position: int) -> list[User]:
    """Replace the visitor's row with the user's. Returns the user, if the visitor had anything to give."""
    bulk.add_missing(connection, users.c.user_id, [user_id])
    found = {
        each.user_id: each for each in rows.read_users(connection, users.c.user_id.in_([user_id, alias]))
    }
    connection.execute(delete(users).where(users.c.user_id == alias))
    user, visitor = found[user_id], found.get(alias)
    if visitor is None or not (visitor.attributes or visitor.interests):
        return []
    values = attributes.merged(user.attributes, visitor.attributes, fill_only=True)
    user = User(user_id, values, user.interests or visitor.interests)
    connection.execute(
        update(users).where(users.c.user_id == user_id).values(position=position, **user._asdict())
    )
    return [user]
