"""The change log, which servers follow so that no read has to touch SQL.

After a restore, or a failover to a replica that lagged, the same positions are given to other changes.
Each change therefore has a random mark: two logs that agree on one agree on all that came before it.
"""

import hashlib
import secrets
from collections.abc import Mapping, Sequence
from types import MappingProxyType
from typing import Any, Literal, NamedTuple

from sqlalchemy import Connection, Row, bindparam, insert, select, update

from polytaste.errors import Unavailable
from polytaste.store.database import Database
from polytaste.store.tables import changes, state
from polytaste_models import Event, Item
from polytaste_models.arrays import hashing
from polytaste_models.data.attributes import Kind as AttributeKind
from polytaste_models.data.attributes import Values

_LOCK = select(state).with_for_update()
_ADVANCE = (
    update(state)
    .values(position=state.c.position + 1, previous_mark=state.c.mark, mark=bindparam("new_mark"))
    .returning(state.c.position, state.c.previous_mark)
)
_TIP = select(state.c.position, state.c.mark)
_MARK = select(changes.c.mark).where(changes.c.position == bindparam("position"))
# All that a signed 64-bit column holds.
_MARK_BITS = 63

Kind = Literal[
    "events",
    "events_removed",
    "items",
    "users",
    "user_erased",
    "user_merged",
    "item_deleted",
    "models",
    "scale",
]


class Point(NamedTuple):
    """A place in one particular log."""

    position: int
    mark: int


class Diverged(Unavailable):
    def __init__(self) -> None:
        super().__init__("The database has lost changes that were read from it, in a restore or a failover.")


class StoredEvent(NamedTuple):
    """An event and whose it is. Its `id` is unique and never used again."""

    id: int
    user_id: str
    event: Event


class User(NamedTuple):
    user_id: str
    attributes: Values
    interests: Sequence[str]


class Change(NamedTuple):
    """One committed write, or a part of a large one.

    `subject` is the id of a deleted item, an erased user or a merged visitor as `Erased` writes them, a
    model's name, or the new rating scale as LOW:HIGH.
    `last` is false on every part but the final one: only that part brings a reader up to `position`.
    """

    position: int
    kind: Kind
    subject: str | None = None
    events: Sequence[StoredEvent] = ()
    items: Sequence[Item] = ()
    last: bool = True
    mark: int = 0
    previous_mark: int | None = None
    """Known only to the writer."""
    users: Sequence[User] = ()
    aliases: Mapping[str, str] = MappingProxyType({})
    """The ids that a merge has made stand for a user. Its `events` are those that it moved."""
    user_kinds: Mapping[str, AttributeKind] | None = None
    """Of all users' attributes, after a change that may have altered them."""


def user_digest(user_id: str) -> str:
    """What the log keeps of an erased user: enough to recognise the id, without holding it."""
    return hashlib.blake2b(user_id.encode(errors="surrogatepass"), digest_size=16).hexdigest()


class Erased(NamedTuple):
    """A user as the subject of an erasure, or a visitor as that of a merge."""

    digest: str
    short_hash: int | None
    """By which a model finds its users. Revision 0001 did not keep it."""

    @staticmethod
    def of(user_id: str) -> "Erased":
        return Erased(user_digest(user_id), hashing.short_hash(user_id))

    @staticmethod
    def read(subject: str) -> "Erased":
        digest, _, short_hash = subject.partition(":")
        return Erased(digest, int(short_hash) if short_hash else None)

    def __str__(self) -> str:
        return f"{self.digest}:{self.short_hash}"


def lock(connection: Connection) -> Row[Any]:
    """Become the only logged writer until this transaction ends, and return the `state` row."""
    return connection.execute(_LOCK).one()


def record(
    connection: Connection, kind: Kind, subject: str | None = None, ids: range | None = None
) -> Change:
    """Log a change in the write transaction that makes it. `ids` are those of its new events."""
    mark = secrets.randbits(_MARK_BITS)
    position, previous_mark = connection.execute(_ADVANCE, {"new_mark": mark}).one()
    span = {} if ids is None else {"events_from": ids.start, "events_to": ids.stop}
    connection.execute(
        insert(changes), {"position": position, "kind": kind, "subject": subject, "mark": mark, **span}
    )
    return Change(position, kind, subject, mark=mark, previous_mark=previous_mark)


def head(database: Database) -> int:
    """The position of the newest change; 0 in a new store."""
    return tip(database).position


def tip(database: Database) -> Point:
    with database.read() as connection:
        return Point(*connection.execute(_TIP).one())


def mark_at(connection: Connection, position: int) -> int | None:
    """None if the log does not reach so far."""
    return connection.execute(_MARK, {"position": position}).scalar() if position else 0
