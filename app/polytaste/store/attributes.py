"""Merging attributes by key, and keeping each name to one kind among the items, and one among the users."""

from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from typing import Any, Literal

import orjson
from sqlalchemy import Connection, Table, delete, insert, select

from polytaste.errors import InvalidInput
from polytaste.store import bulk, limits, tables
from polytaste.store.records import as_time
from polytaste_models.data.attributes import IN_WORDS, Kind, Value, Values, kind_of

Owner = Literal["item", "user"]

_TABLES: dict[Owner, Table] = {"item": tables.items, "user": tables.users}
_kinds = tables.attribute_kinds


def merged(before: Values, given: Mapping[str, Value | None] | None, *, fill_only: bool = False) -> Values:
    """None removes a key or, in place of the map, all of them. To fill is to overwrite nothing."""
    if given is None:
        return before if fill_only else {}
    both = {**given, **before} if fill_only else {**before, **given}
    return {name: value for name, value in both.items() if value is not None}


def differ(record: Any, other: Any) -> bool:
    """Of two items or users. To Python, 1 and true are equal."""
    return bool(record != other) or any(
        (value is True or value is False) != isinstance(other.attributes[name], bool)
        for name, value in record.attributes.items()
    )


def kinds(connection: Connection, owner: Owner) -> dict[str, Kind]:
    """It may still name an attribute that the last of its owners has lost."""
    return dict(bulk.fetch(connection, select(_kinds.c.name, _kinds.c.kind).where(_kinds.c.owner == owner)))


def admit(connection: Connection, owner: Owner, whole: Mapping[str, Values]) -> dict[str, Values]:
    """These owners' attributes, by id, with times read as such. Call it under the lock, before the write.

    A name takes its kind from its first values, and can take another once nobody else has it.
    """
    by_name: dict[str, dict[str, Value]] = {}
    for owner_id, values in whole.items():
        if cause := oversize(values):
            raise InvalidInput(f"The {owner} {owner_id!r} is too large: {cause}.", field="attributes")
        for name, value in values.items():
            by_name.setdefault(name, {})[owner_id] = value
    admitted = {owner_id: dict(values) for owner_id, values in whole.items()}
    known = kinds(connection, owner) if by_name else {}
    for name, given in by_name.items():
        kind, natural = known.get(name), _kind_of_all(list(given.values()))
        if kind != natural:
            # A kind that can take the values stays while anyone has it, so no write changes it by chance.
            fits = kind is not None and not _misfits(given, kind)
            if kind is None or not is_held(connection, owner, name, () if fits else list(whole)):
                _declare(connection, owner, known, name, kind := natural, by_name, list(whole))
        for owner_id in _misfits(given, known[name])[:1]:
            raise InvalidInput(
                f"The {owner} attribute {name!r} is {IN_WORDS[known[name]]}, but {owner_id!r} gives "
                f"{IN_WORDS[kind_of(given[owner_id])]}. To change its type, "
                f"first remove it from every {owner}.",
                field=f"attributes.{name}",
            )
        for owner_id, value in given.items() if kind == "time" else ():
            admitted[owner_id][name] = as_time(value) or value
    return dict(admitted)


def oversize(values: Values) -> str | None:
    """Why these are too much for one owner, if they are."""
    if len(orjson.dumps(dict(values))) <= limits.MAX_ATTRIBUTES_BYTES:
        return None
    return f"attributes take at most {limits.MAX_ATTRIBUTES_BYTES:,} bytes in all"


def _misfits(given: Mapping[str, Value], kind: Kind) -> list[str]:
    """The owners whose values cannot be of this kind."""
    if kind == "time":
        return [owner_id for owner_id, value in given.items() if as_time(value) is None]
    examples = {type(value): value for value in given.values()}
    wrong = {form for form, value in examples.items() if kind_of(value) != kind}
    return [owner_id for owner_id, value in given.items() if type(value) in wrong] if wrong else []


def _kind_of_all(values: Sequence[Value]) -> Kind:
    dated = all(isinstance(each, str | datetime) and as_time(each) is not None for each in values)
    return "time" if dated else kind_of(values[0])


def is_held(connection: Connection, owner: Owner, name: str, besides: Sequence[str] = ()) -> bool:
    table = _TABLES[owner]
    key: Any = table.c[f"{owner}_id"]
    holders = select(key).where(table.c.attributes[name].as_string().is_not(None))
    others = holders.where(~bulk.among(connection, key, besides)) if besides else holders
    return connection.execute(others.limit(1)).first() is not None


def _declare(
    connection: Connection,
    owner: Owner,
    known: dict[str, Kind],
    name: str,
    kind: Kind,
    coming: Iterable[str],
    rewritten: Sequence[str],
) -> None:
    stale = [name]
    if name not in known and len(known) >= limits.MAX_ATTRIBUTES:
        stale += [
            each for each in known.keys() - set(coming) if not is_held(connection, owner, each, rewritten)
        ]
        if len(stale) == 1:
            raise InvalidInput(
                f"A store holds at most {limits.MAX_ATTRIBUTES} names of {owner} attributes, and {name!r} is "
                "one more.",
                field=f"attributes.{name}",
            )
    connection.execute(delete(_kinds).where(_kinds.c.owner == owner, _kinds.c.name.in_(stale)))
    connection.execute(insert(_kinds), {"owner": owner, "name": name, "kind": kind})
    for each in stale:
        known.pop(each, None)
    known[name] = kind
