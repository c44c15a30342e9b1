"""Reading the change log."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import nullcontext
from itertools import islice
from typing import Any

from sqlalchemy import Connection, select

from polytaste.store import attributes, bulk, engines, rows
from polytaste.store.changes import Change, Diverged, User, mark_at
from polytaste.store.database import Database
from polytaste.store.tables import aliases, changes, items, users
from polytaste_models import Item

CHUNK = 20_000
"""Entries of the log, or events of one entry, that are read at once."""

Page = list[tuple[Any, ...]]


def since(database: Database, position: int, mark: int | None = None) -> Iterator[Change]:
    """Every change after `position`, in order and without gaps, as of one moment.

    Events that were erased since are left out, and an item, a user, an alias or a moved event appears
    only in the last change that wrote it. The iterator holds a connection until it is exhausted or closed.
    Given the `mark` of the change at `position`, it raises `Diverged` if this log does not hold that change.
    """
    with database.read() as connection:
        if mark is not None and mark_at(connection, position) != mark:
            raise Diverged
        while True:
            page = select(changes).where(changes.c.position > position).order_by(changes.c.position)
            entries = bulk.fetch(connection, page.limit(CHUNK))
            if not entries:
                return
            written = _last_written(connection, entries)
            with engines.scanning(connection) if len(written) > rows.ITEM_PAGE else nullcontext():
                yield from _changes(connection, entries, written)
            position = entries[-1][0]
            if len(entries) < CHUNK:
                return


def _changes(connection: Connection, entries: Page, written: Page) -> Iterator[Change]:
    reader = rows.EventReader(connection, max(stop or 0 for *_, stop, _ in entries), CHUNK)
    counts, states = Counter(position for position, _ in written), _states(connection, written)
    people = _people(connection, entries)
    for position, kind, subject, start, stop, mark in entries:
        if kind == "events":
            for first in range(start, stop, CHUNK):
                end = min(first + CHUNK, stop)
                yield Change(position, kind, events=reader.between(first, end), last=end == stop, mark=mark)
        elif position in people:
            yield people.pop(position)
        elif position in counts:
            for left in range(counts[position], 0, -rows.ITEM_PAGE):
                part = list(islice(states, min(left, rows.ITEM_PAGE)))
                yield Change(position, kind, items=part, last=left == len(part), mark=mark)
        else:
            yield Change(position, kind, subject, mark=mark)


def _people(connection: Connection, entries: Page) -> dict[int, Change]:
    """Those of these entries that wrote or merged users, by position."""
    wanted = [entry for entry in entries if entry[1] in ("users", "user_merged")]
    if not wanted:
        return {}
    span = wanted[0][0], wanted[-1][0]
    written, links = defaultdict[int, list[User]](list), defaultdict[int, dict[str, str]](dict)
    records = select(users.c.position, *(users.c[name] for name in User._fields))
    for position, *fields in connection.execute(records.where(users.c.position.between(*span))):
        written[position].append(User(*fields))
    merged = select(aliases).where(aliases.c.position.between(*span))
    for alias, user_id, position in bulk.fetch(connection, merged):
        links[position][alias] = user_id
    moved, kinds = rows.moved_events(connection, *span), attributes.kinds(connection, "user")
    return {
        at: Change(
            at,
            kind,
            subject,
            moved.get(at, ()),
            mark=mark,
            users=written[at],
            aliases=links[at],
            user_kinds=kinds,
        )
        for at, kind, subject, _, _, mark in wanted
    }


def _last_written(connection: Connection, entries: Page) -> Page:
    """The (position, id) of the items whose last write is among these entries, in order."""
    if all(kind != "items" for _, kind, *_ in entries):
        return []
    query = select(items.c.position, items.c.item_id).order_by(items.c.position, items.c.item_id)
    return bulk.fetch(
        connection, query.where(items.c.position.between(entries[0][0], entries[-1][0]), ~items.c.deleted)
    )


def _states(connection: Connection, written: Page) -> Iterator[Item]:
    for start in range(0, len(written), rows.ITEM_PAGE):
        item_ids = [item_id for _, item_id in written[start : start + rows.ITEM_PAGE]]
        found = rows.read_items(connection, bulk.among(connection, items.c.item_id, item_ids))
        yield from map({item.item_id: item for item in found}.__getitem__, item_ids)
