"""Writing and reading what is known of users besides their events."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from sqlalchemy import Connection, select

from polytaste.store import aliases, attributes, bulk, changes, engines, tables
from polytaste.store.changes import Change, User
from polytaste.store.database import Database
from polytaste.store.records import UserRecord
from polytaste.store.rows import read_users as read
from polytaste.store.tables import users
from polytaste_models.data.attributes import Kind


class Known(NamedTuple):
    users: list[User]
    aliases: dict[str, str]
    kinds: dict[str, Kind]


def put(database: Database, records: Sequence[UserRecord]) -> Change | None:
    """Store a batch, whole or not at all. The change holds the users that differ now; None if none do."""
    with database.write() as connection:
        changes.lock(connection)
        return write(connection, records)


def write(connection: Connection, records: Iterable[UserRecord]) -> Change | None:
    """`put` under the caller's lock. What is written under an alias goes to its user."""
    records = aliases.readdressed(connection, list(records))
    named = bulk.among(connection, users.c.user_id, {record.user_id for record in records})
    before, after = {user.user_id: user for user in read(connection, named)}, dict[str, User]()
    for record in records:
        user = after.get(record.user_id) or before.get(record.user_id) or User(record.user_id, {}, [])
        if "attributes" in record.model_fields_set:
            user = user._replace(attributes=attributes.merged(user.attributes, record.attributes))
        if "interests" in record.model_fields_set:
            user = user._replace(interests=record.interests or [])
        after[record.user_id] = user
    typed = attributes.admit(
        connection, "user", {user_id: user.attributes for user_id, user in after.items()}
    )
    whole = (user._replace(attributes=typed[user_id]) for user_id, user in after.items())
    changed = [user for user in whole if attributes.differ(user, before.get(user.user_id))]
    if not changed:
        return None
    change = changes.record(connection, "users")
    values = [{**user._asdict(), "position": change.position} for user in changed]
    connection.execute(bulk.replacing(connection.dialect.name, users), values)
    return change._replace(users=changed, user_kinds=attributes.kinds(connection, "user"))


def written_up_to(database: Database, position: int) -> Known:
    """What no later change has written again or erased."""
    links = tables.aliases.c
    with database.read() as connection, engines.scanning(connection):
        return Known(
            read(connection, users.c.position <= position),
            dict(
                bulk.fetch(connection, select(links.alias, links.user_id).where(links.position <= position))
            ),
            attributes.kinds(connection, "user"),
        )
