"""An import from start to end. Every file is read and checked before the store is touched."""

from array import array
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from polytaste.errors import InvalidInput
from polytaste.services.importing import (
    catalogue,
    erasures,
    headers,
    ids,
    prices,
    published,
    tables,
    undoing,
    visitors,
)
from polytaste.services.importing.attributes import Attributes, Names
from polytaste.services.importing.events import Events
from polytaste.services.importing.files import printable
from polytaste.services.importing.items import Items, in_events
from polytaste.services.importing.request import Progress, Request, Summary
from polytaste.services.importing.users import Users
from polytaste.services.importing.workspace import Table, Workspace, open_workspace, strings
from polytaste.store import items as stored_items
from polytaste.store import ratings, staging
from polytaste.store.database import Database
from polytaste_models import Dataset, Item
from polytaste_models.data.scales import Scale


@dataclass(frozen=True)
class _Checked:
    space: Workspace
    events: Events | None
    items: Sequence[Items]
    extras: staging.Extras
    merges: dict[str, str]
    declared_scale: Scale | None
    summary: Summary


def preview(request: Request, progress: Progress | None = None) -> Summary:
    """How the files would be understood, without any store."""
    with _check(request, progress, None) as checked:
        return checked.summary


def run(database: Database, request: Request, progress: Progress | None = None) -> Summary:
    """Store what the files hold and the store does not: all of it, or nothing."""
    if not request.dry_run:
        undoing.finish_interrupted(database)
    with _check(request, progress, database) as checked:
        events, summary = checked.events, checked.summary
        if checked.declared_scale is not None and checked.declared_scale != ratings.scale(database).bounds:
            ratings.check_stored(database, checked.declared_scale)
        if request.dry_run:
            return summary
        checked.space.progress("Waiting for other imports", 0, None)
        source = request.path.absolute().name if request.path else ", ".join(f.name for f in summary.files)
        with staging.begin(
            database,
            summary.events,
            summary.event_types,
            printable(source),
            append=request.append,
            merges=checked.merges,
        ) as stage:
            done = 0
            for chunk in events.chunks() if events is not None else ():
                checked.space.progress("Storing events", done, summary.events)
                stage.add(chunk)
                done += len(chunk["user_id"])
            checked.space.progress("Storing items", 0, None)
            batches = ((batch, part.from_events) for part in checked.items for batch in part.batches())
            exported = None if events is None else events.exported_scale
            summary.changed_items = stage.publish(batches, request.rating_scale, exported, checked.extras)
        summary.import_id, summary.new_events, summary.dry_run = stage.import_id, stage.added, False
        summary.changed_users = stage.changed_users
        return summary


def read_dataset(
    path: Path | None = None, *, events: Path | None = None, items: Path | None = None, **options: Any
) -> Dataset:
    """What importing into an empty store would give, without a store. `options` are those of `Request`."""
    with _check(Request(path, events, items, **options), None, None) as checked:
        described = {name: Item(name, hidden=True) for name in checked.extras.deleted}
        for part in checked.items:
            for batch in part.batches():
                merged = stored_items.merge(described, batch, fill_only=part.from_events)
                described |= {name: _in_32_bits(item) for name, item in merged.items()}
        known = [described.get(name) or Item(name) for name in checked.space.column("FROM all_item_ids")]
        known = [stored_items.priced(item, checked.extras.prices.get(item.item_id)) for item in known]
        if checked.events is None:
            return Dataset.from_columns((), (), items=known)
        return checked.events.dataset(known, checked.events.scale.bounds)


def _in_32_bits(item: Item) -> Item:
    """That is all that models use of a vector, and half the memory."""
    if item.vector is None:
        return item
    return item._replace(vector=array("f", np.asarray(item.vector, np.float32).tobytes()))


@contextmanager
def _check(request: Request, progress: Progress | None, database: Database | None) -> Iterator[_Checked]:
    with open_workspace(request, progress) as space:
        loaded = published.load(space)
        _require_chosen_columns(
            request, [table for table in (loaded.events, loaded.items, loaded.users) if table]
        )
        summary = Summary(source=loaded.source)
        summary.rating_scale = request.rating_scale or (ratings.scale(database).bounds if database else None)
        deleted = _keep_deletions(space, loaded, database, summary)
        for table in filter(None, (loaded.events, loaded.users)):
            if database is not None:
                visitors.follow(space, table, database)
        events, items, given = None, [], []
        names, paid = Names(database, "item"), {}
        if loaded.items:
            if "unwritten" in loaded.items.roles:
                paid = erasures.take_unwritten(space, loaded.items)
            items.append(Items(space, loaded.items, Attributes(space, loaded.items, names)))
            given = space.column(f"SELECT DISTINCT item_id FROM {items[0].name}")
            space.bad_rows.require_few(loaded.items.label, len(given))
            if not loaded.items.exported:
                ids.ask_about_forms(space, loaded.items, items[0].name, "item_id")
        if loaded.events:
            default_type = request.event_type or loaded.event_type
            events = Events(space, loaded.events, default_type, loaded.exported_scale, database, summary)
            items += filter(None, [in_events(space, loaded.events)])
            space.db.execute(f"DROP TABLE {loaded.events.name}")
            if "price" in loaded.events.roles and not loaded.events.exported:
                paid |= prices.latest(space, list(events.types))
        paid, summary.item_attributes = prices.admit(space, names, paid), names.imported
        first = loaded.events or loaded.items
        if first and not first.exported and not request.new_items:
            named = dict(space.rows("SELECT item_id, events FROM item_ids")) if loaded.events else {}
            catalogue.ask(database, first.label, named, given)
        _describe_items(space, items, deleted, summary)
        users = loaded.users and Users(space, loaded.users, database, summary)
        merges = visitors.to_merge(space, loaded.aliases, database) if loaded.aliases else {}
        summary.merged_visitors, summary.scenarios = len(merges), len(loaded.scenarios)
        summary.files, summary.notes = list(map(tables.describe, space.tables)), space.notes
        space.bad_rows.report(summary, request.skipped_to)
        exported = loaded.exported_scale
        declared = request.rating_scale or (exported.bounds if exported and exported.declared else None)
        extras = staging.Extras(deleted, paid, users.batches() if users else (), loaded.scenarios)
        yield _Checked(space, events, items, extras, merges, declared, summary)


def _keep_deletions(
    space: Workspace, loaded: published.Loaded, database: Database | None, summary: Summary
) -> list[str]:
    """The items that an export lists as deleted. It does not bring back those deleted here since."""
    exported = [table for table in (loaded.events, loaded.items) if table and table.exported]
    deleted = []
    if loaded.items and "deleted" in loaded.items.roles:
        deleted = erasures.take_deleted(space, loaded.items)
    elif loaded.items and loaded.events and len(exported) == 2:
        erasures.leave_out_unwritten(space, loaded.items, loaded.events)
    if exported and database and not space.request.restore_erased:
        summary.erased_rows = erasures.leave_out_items(space, exported, database, deleted)
    return deleted


def _describe_items(
    space: Workspace, items: Sequence[Items], deleted: Sequence[str], summary: Summary
) -> None:
    """Also makes the table `all_item_ids`."""
    sources = [*(["item_ids"] if summary.events else []), *(part.name for part in items)]
    named = " UNION ".join([strings(deleted), *(f"SELECT item_id FROM {name}" for name in sources)])
    space.db.execute(
        f"CREATE TABLE all_item_ids AS SELECT DISTINCT * FROM ({named}) AS _(item_id) ORDER BY 1"
    )
    summary.items = space.one("SELECT count(*) FROM all_item_ids")[0] - len(deleted)
    summary.categories = len(set().union(*(part.categories for part in items)))
    summary.sample_items = [
        record.model_dump(exclude_unset=True, warnings=False) for part in items[:1] for record in part.sample
    ]


def _require_chosen_columns(request: Request, loaded: Sequence[Table]) -> None:
    """A mistyped --column must not pass unnoticed just because a usual header could stand in for it."""
    for role, name in request.columns:
        if name and not any(
            headers.spelling(name) in map(headers.spelling, table.names(role)) for table in loaded
        ):
            found = "; ".join(
                f"{table.label} has {', '.join(map(repr, table.header[:30]))}" for table in loaded
            )
            raise InvalidInput(f"No column {name!r} can be the {role}: {found}.", field="column")
