"""Loading any number of events so that they appear all at once, while live writes go on.

An import reserves a range of event ids, which every reader skips, and fills it in short transactions.
One last transaction writes the items and lifts the reservation. If the process dies first, nothing
has changed for anyone, and the next import clears the range.
"""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from itertools import compress
from typing import Any

from sqlalchemy import Connection, Row, delete, exists, select, update

from polytaste.errors import Unavailable
from polytaste.store import (
    aliases,
    bulk,
    changes,
    events,
    imports,
    items,
    ratings,
    rows,
    scenarios,
    tables,
    users,
)
from polytaste.store.database import Database
from polytaste.store.records import UserRecord
from polytaste.store.tables import state
from polytaste_models.data.scales import Scale

CHUNK = 50_000

Columns = Mapping[str, Sequence[Any]]
"""Equally long lists for `user_id`, `item_id` and `type`, and any of `value`, `time` and the details.

If one chunk has `order_id`, all must.
"""


@dataclass(frozen=True)
class Extras:
    """What an import may store besides events and items."""

    deleted: Collection[str] = ()
    """The ids of the items that an export's store had deleted."""
    prices: Mapping[str, float] = field(default_factory=dict)
    users: Iterable[Sequence[UserRecord]] = ()
    scenarios: Mapping[str, dict[str, Any]] = field(default_factory=dict)


_NO_EXTRAS = Extras()


@contextmanager
def turn(database: Database) -> Iterator[None]:
    """Wait for other imports to end, and clear what a killed one left."""
    with database.exclusive("import"):
        with database.read() as connection:
            left = connection.execute(select(state.c.staged_from, state.c.staged_to)).one()
        clear(database, range(*left))
        yield


@contextmanager
def begin(
    database: Database,
    most: int,
    types: Iterable[str],
    source: str = "",
    *,
    append: bool = False,
    merges: Mapping[str, str] | None = None,
) -> Iterator["Stage"]:
    """Make room for up to `most` events of these types. With `append`, only ids tell what is stored.

    `merges` are visitors to merge into users. Their stored events already count as those users'.
    """
    with turn(database):
        with database.write() as connection:
            current = changes.lock(connection)
            events.note_types(connection, current, types)
            ids = range(current.next_event, current.next_event + most)
            connection.execute(
                update(state).values(staged_from=ids.start, staged_to=ids.stop, next_event=ids.stop)
            )
        try:
            yield Stage(
                database, ids, source, merges or {}, has_history=current.event_count > 0 and not append
            )
        finally:
            with suppress(Unavailable):
                clear(database, ids)


class Stage:
    def __init__(
        self, database: Database, ids: range, source: str, merges: Mapping[str, str], *, has_history: bool
    ) -> None:
        self._database = database
        self._ids = ids
        self._source = source
        self._merges = merges
        self._has_history = has_history
        self._user_ids: dict[str, None] = {}
        self._item_ids: set[str] = set()
        self._last_user: str | None = None
        self._unmatched: Counter[tuple[Any, ...]] = Counter()
        self._ratings: Counter[float] = Counter()
        self.added = 0
        self.changed_users = 0
        self.import_id: int | None = None

    def add(self, columns: Columns) -> None:
        """Stage the rows that are not stored yet. Each user's rows must follow one another."""
        if self._has_history:
            columns = _keep(columns, self._new_by_content(columns))
        if not columns["user_id"]:
            return
        with self._database.write() as connection:
            self._lock(connection)
            if "event_id" in columns:
                columns = _keep(columns, self._new_by_id(connection, columns))
            ids = self._ids[self.added : self.added + len(columns["user_id"])]
            events.append(connection, {"id": ids, **columns})
        self.added += len(ids)
        self._user_ids.update(dict.fromkeys(columns["user_id"]))
        self._item_ids.update(columns["item_id"])
        self._ratings.update(compress(columns.get("value", ()), map("rating".__eq__, columns["type"])))

    def publish(
        self,
        batches: Iterable[items.Batch],
        scale: Scale | None,
        exported: ratings.StoreScale | None = None,
        extras: Extras = _NO_EXTRAS,
    ) -> int:
        """Make the events count, with these items and this rating scale. Returns how many items changed.

        An export also brings its store's scale.
        """
        with self._database.write() as connection:
            current = self._lock(connection)
            before = ratings.scale_in(current)
            after = ratings.admit_import(before, self._ratings, scale, exported)
            ratings.record(connection, before, after)
            changed = items.write_all(connection, batches) | items.keep_deleted(connection, extras.deleted)
            changed |= items.fill_prices(connection, extras.prices)
            for alias, user_id in self._merges.items():
                aliases.merge_under_lock(connection, user_id, alias)
            for records in extras.users:
                if change := users.write(connection, records):
                    self.changed_users += len(change.users)
            saved = scenarios.read(connection)
            for name, definition in extras.scenarios.items():
                if definition != saved.get(name):
                    scenarios.write(connection, name, definition)
            ids = self._ids[: self.added]
            if ids:
                events.publish(connection, ids, self._user_ids, self._item_ids)
            if before != after or changes.lock(connection).position != current.position:
                self.import_id = imports.record(connection, self._source, ids, len(changed), before, after)
            connection.execute(update(state).values(staged_from=0, staged_to=0))
        return len(changed)

    def _lock(self, connection: Connection) -> Row[Any]:
        # A server that drops idle connections frees the import lock, and another import may then begin.
        current = changes.lock(connection)
        if (current.staged_from, current.staged_to) != (self._ids.start, self._ids.stop):
            raise Unavailable("This import lost its turn to another and stored nothing. Run it again.")
        return current

    def _new_by_id(self, connection: Connection, columns: Columns) -> list[bool]:
        named = {event_id for event_id in columns["event_id"] if event_id is not None}
        taken = {found[1:] for found in events.with_ids(connection, named) if found[0] not in self._ids}
        return [each not in taken for each in zip(*(columns[name] for name in events.IDENTITY), strict=True)]

    def _new_by_content(self, columns: Columns) -> list[bool]:
        """Match rows without an event_id to stored events one for one, so that only surplus copies count.

        Lines of different orders are different events, but an event that has no order matches a line of any.
        """
        fields = (*rows.EVENT_FIELDS, *([tables.events.c.order_id] if "order_id" in columns else []))
        user_ids = columns["user_id"]
        blank = [None] * len(user_ids)
        contents = list(zip(*(columns.get(each.name, blank) for each in fields), strict=True))
        event_ids = columns.get("event_id", blank)
        unread = set(user_ids) - {self._last_user}
        unmatched = Counter({row: n for row, n in self._unmatched.items() if row[0] == self._last_user})
        # The last user's rows may go on in the next chunk, so all of that user's events are remembered.
        self._last_user = last = user_ids[-1]
        orderless = [(*row[:-1], None) for row in contents] if "order_id" in columns else contents
        wanted = {*contents, *orderless} if "order_id" in columns else set(contents)
        stored, merges = tables.events.c, self._merges
        unread |= {alias for alias, user_id in merges.items() if user_id in unread}
        with self._database.read() as connection:
            query = select(*fields).where(
                bulk.among(connection, stored.user_id, unread), stored.event_id.is_(None)
            )
            for page in connection.execution_options(yield_per=CHUNK).execute(query).partitions():
                found = (
                    ((merges.get(row[0], row[0]), *row[1:]) for row in page) if merges else map(tuple, page)
                )
                unmatched.update(row for row in found if row in wanted or row[0] == last)
        self._unmatched = unmatched
        new = [True] * len(contents)
        for index, row in enumerate(contents if unmatched else ()):
            match = row if unmatched.get(row) else orderless[index]
            if unmatched.get(match) and event_ids[index] is None:
                unmatched[match] -= 1
                new[index] = False
        return new


def _keep(columns: Columns, flags: Sequence[bool]) -> Columns:
    return columns if all(flags) else {name: list(compress(cells, flags)) for name, cells in columns.items()}


def clear(database: Database, ids: range) -> int:
    """Delete the events staged under these ids, a part at a time, unless they have been published.

    Users whom only those named go too. Returns the number of events.
    """
    stored, known, removed = tables.events.c, tables.users.c, 0
    for start in ids[::CHUNK]:
        stop = min(start + CHUNK, ids.stop)
        part = rows.within(range(start, stop))
        with database.write() as connection:
            if changes.lock(connection).staged_to != ids.stop:
                break
            named = connection.scalars(select(stored.user_id).where(part)).all()
            events.remove(connection, part)
            idle = known.position.is_(None) & ~exists().where(stored.user_id == known.user_id)
            idle &= ~exists().where(tables.aliases.c.user_id == known.user_id)
            connection.execute(
                delete(tables.users).where(bulk.among(connection, known.user_id, set(named)), idle)
            )
            connection.execute(update(state).values(staged_from=stop))
        removed += len(named)
    return removed
