"""Stopping where events and the catalogue name items differently, as by SKU and by number."""

import re
from collections.abc import Collection, Iterable, Mapping
from itertools import chain, islice

from polytaste.errors import InvalidInput
from polytaste.services.importing.workspace import excerpt
from polytaste.store import imports
from polytaste.store.database import Database
from polytaste.store.records import composed

_FEWEST = 5
"""Fewer events or items than this may well all be new."""
_MISSPELT_SHARE = 0.05
"""Of the events. A few ids that differ only by case or zeros may be different items."""
_WAYS = (
    "Name the column with the right ids with --column item=NAME. If these are other items, pass --new-items."
)


def ask(database: Database | None, label: str, events: Mapping[str, int], given: Collection[str]) -> None:
    """`events` counts the import's events by item, and `given` are the ids in its items file."""
    written, named = imports.catalogue_sizes(database) if database else (0, 0)
    if events and (written or given):
        _ask_about_events(database, label, events, set(given), written)
    elif database and not events and min(len(given), named) >= _FEWEST and named > written:
        _ask_about_items(database, label, given, named)


def _ask_about_items(database: Database, label: str, given: Collection[str], named: int) -> None:
    if len(imports.known_items(database, given)) < _MISSPELT_SHARE * min(len(given), named):
        theirs = next(imports.item_ids(database, written=False))
        raise InvalidInput(
            f"{label}: hardly any of its {len(given):,} items is one that the stored events name. It has "
            f"ids such as {excerpt(min(given))}, and they have {excerpt(theirs)}. {_WAYS}",
            field="new_items",
        )


def _ask_about_events(
    database: Database | None, label: str, events: Mapping[str, int], given: set[str], written: int
) -> None:
    unknown = events.keys() - given
    if database and unknown:
        unknown -= imports.known_items(database, unknown)
    strays, total = sum(events[item_id] for item_id in unknown), sum(events.values())
    if strays <= _MISSPELT_SHARE * total or (strays < _FEWEST and not (given and strays == total)):
        return

    def catalogue() -> Iterable[str]:
        return chain(sorted(given), imports.item_ids(database, written=True) if database else ())

    folded = {_folded(item_id): item_id for item_id in unknown}
    twins = {
        folded[key]: known
        for known in catalogue()
        if known not in events and (key := _folded(known)) in folded
    }
    size = max(len(given), written)
    if sum(map(events.__getitem__, twins)) > _MISSPELT_SHARE * total:
        ours, theirs = min(twins.items())
    # Where the events name most of the catalogue, it is merely not a full one.
    elif 2 * strays > total and 2 * (len(events) - len(unknown)) < size and size > 1:
        ours, [theirs] = min(unknown), islice(catalogue(), 1)
    else:
        return
    raise InvalidInput(
        f"{label}: {strays:,} of {total:,} events name items that are not in the catalogue. They have ids "
        f"such as {excerpt(ours)}, and it has {excerpt(theirs)}. {_WAYS}",
        field="new_items",
    )


def _folded(item_id: str) -> str:
    """Without what spreadsheets and other systems change: case, accents' form, zeros and a URL's path."""
    return re.sub(r"^(.*/)?0*|\.0+$", "", composed(item_id).strip().casefold())
