"""An import from start to end. Every file is read and checked before the store is touched."""

from array import array
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from polytaste.errors import InvalidInput
from polytaste.services.importing import headers, published
from polytaste.services.importing.events import Events
from polytaste.services.importing.items import Items
from polytaste.services.importing.request import Progress, Request, Summary
from polytaste.services.importing.workspace import Table, Workspace, open_workspace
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
    declared_scale: Scale | None
    summary: Summary


def preview(request: Request, progress: Progress | None = None) -> Summary:
    """How the files would be understood, without any store."""
    with _check(request, progress, ratings.StoreScale()) as checked:
        return checked.summary


def run(database: Database, request: Request, progress: Progress | None = None) -> Summary:
    """Store what the files hold and the store does not: all of it, or nothing."""
    with _check(request, progress, ratings.scale(database)) as checked:
        events, summary = checked.events, checked.summary
        if checked.declared_scale is not None:
            ratings.check_stored(database, checked.declared_scale)
        if request.dry_run:
            return summary
        checked.space.progress("Waiting for other imports", 0, None)
        with staging.begin(database, summary.events, summary.event_types) as stage:
            done = 0
            for chunk in events.chunks() if events is not None else ():
                checked.space.progress("Storing events", done, summary.events)
                stage.add(chunk)
                done += len(chunk["user_id"])
            checked.space.progress("Storing items", 0, None)
            batches = ((batch, part.from_events) for part in checked.items for batch in part.batches())
            summary.changed_items = stage.publish(batches, checked.declared_scale)
        summary.new_events, summary.dry_run = stage.added, False
        return summary


def read_dataset(
    path: Path | None = None, *, events: Path | None = None, items: Path | None = None, **options: Any
) -> Dataset:
    """What importing into an empty store would give, without a store. `options` are those of `Request`."""
    with _check(Request(path, events, items, **options), None, ratings.StoreScale()) as checked:
        catalogue: dict[str, Item] = {}
        for part in checked.items:
            for batch in part.batches():
                merged = stored_items.merge(catalogue, batch, fill_only=part.from_events)
                catalogue |= {name: _in_32_bits(item) for name, item in merged.items()}
        known = [catalogue.get(name) or Item(name) for name in checked.space.column("FROM all_item_ids")]
        if checked.events is None:
            return Dataset.from_columns((), (), items=known)
        return checked.events.dataset(known, checked.declared_scale)


def _in_32_bits(item: Item) -> Item:
    """That is all that models use of a vector, and half the memory."""
    if item.vector is None:
        return item
    return item._replace(vector=array("f", np.asarray(item.vector, np.float32).tobytes()))


@contextmanager
def _check(request: Request, progress: Progress | None, stored: ratings.StoreScale) -> Iterator[_Checked]:
    with open_workspace(request, progress) as space:
        loaded = published.load(space)
        _require_chosen_columns(request, [table for table in (loaded.events, loaded.items) if table])
        declared = request.rating_scale or loaded.rating_scale
        scale = ratings.StoreScale(declared, True, None) if declared else stored
        summary = Summary(source=loaded.source, rating_scale=scale.bounds)
        events, items, item_ids = None, [], []
        if loaded.items:
            items.append(Items(space, loaded.items))
        if loaded.events:
            events = Events(
                space,
                loaded.events,
                request.event_type or loaded.event_type,
                scale.bounds if scale.declared else None,
            )
            events.describe(summary)
            item_ids.append("item_ids")
            summary.rating_scale = ratings.admit(scale, events.ratings).bounds
            if loaded.events.roles.keys() & {"title", "categories", "text"}:
                items.append(Items(space, loaded.events, from_events=True))
            space.db.execute(f"DROP TABLE {loaded.events.name}")
        named = " UNION ".join(
            f"SELECT item_id FROM {name}" for name in (*item_ids, *(part.name for part in items))
        )
        space.db.execute(f"CREATE TABLE all_item_ids AS SELECT DISTINCT item_id FROM ({named}) ORDER BY 1")
        summary.items = space.one("SELECT count(*) FROM all_item_ids")[0]
        summary.categories = len(set().union(*(part.categories for part in items)))
        summary.sample_items = [
            record.model_dump(exclude_unset=True) for part in items[:1] for record in part.sample
        ]
        summary.files, summary.notes = space.files, space.notes
        yield _Checked(space, events, items, declared, summary)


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
