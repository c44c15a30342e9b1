"""The change log, which servers follow so that no read has to touch SQL."""

import hashlib
from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

from sqlalchemy import Connection, Row, insert, select, update

from polytaste.store.database import Database
from polytaste.store.tables import changes, state
from polytaste_models import Event, Item

_LOCK = select(state).with_for_update()
_ADVANCE = update(state).values(position=state.c.position + 1).returning(state.c.position)

Kind = Literal["events", "events_removed", "items", "user_erased", "item_deleted", "models", "scale"]


class StoredEvent(NamedTuple):
    """An event and whose it is. Its `id` is unique and never used again."""

    id: int
    user_id: str
    event: Event


class Change(NamedTuple):
    """One committed write, or a part of a large one.

    `subject` is the id of a deleted item, the `user_digest` of an erased user, a model's name, or the
    new rating scale as LOW:HIGH.
    `last` is false on every part but the final one: only that part brings a reader up to `position`.
    """

    position: int
    kind: Kind
    subject: str | None = None
    events: Sequence[StoredEvent] = ()
    items: Sequence[Item] = ()
    last: bool = True


def user_digest(user_id: str) -> str:
    """What the log keeps of an erased user: enough to recognise the id, without holding it."""
    return hashlib.blake2b(user_id.encode(errors="surrogatepass"), digest_size=16).hexdigest()


def lock(connection: Connection) -> Row[Any]:
    """Become the only logged writer until this transaction ends, and return the `state` row."""
    return connection.execute(_LOCK).one()


def record(
    connection: Connection, kind: Kind, subject: str | None = None, ids: range | None = None
) -> Change:
    """Log a change in the write transaction that makes it. `ids` are those of its new events."""
    position = connection.execute(_ADVANCE).scalar_one()
    span = {} if ids is None else {"events_from": ids.start, "events_to": ids.stop}
    connection.execute(insert(changes), {"position": position, "kind": kind, "subject": subject, **span})
    return Change(position, kind, subject)


def head(database: Database) -> int:
    """The position of the newest change; 0 in a new store."""
    with database.read() as connection:
        return int(connection.execute(select(state.c.position)).scalar_one())
