import random
from datetime import UTC, datetime

import pytest

from polytaste.errors import InvalidInput
from polytaste.store import attributes, items, limits, rows, users
from polytaste.store.records import ItemRecord, UserRecord
from tests.store.helpers import put, stored_items

NAMES = ["price", "größe", "a.b", "0", "it's $[1]"]
TIMES = {
    "2024-03-05": datetime(2024, 3, 5, tzinfo=UTC),
    "2024-03-05T12:00:00.000001+02:00": datetime(2024, 3, 5, 10, 0, 0, 1, tzinfo=UTC),
    "9999-12-31T23:59:59.999999Z": datetime(9999, 12, 31, 23, 59, 59, tzinfo=UTC),
    "0001-01-01": datetime(1, 1, 1, tzinfo=UTC),
}
UNIX_TIMES = {
    86_400: datetime(1970, 1, 2, tzinfo=UTC),
    1.5: datetime(1970, 1, 1, 0, 0, 1, 500_000, tzinfo=UTC),
}
VALUES = {
    "number": [0, *UNIX_TIMES],
    "boolean": [True, False],
    "text": ["", "null", "1", "'); DROP TABLE items; --", "2024-13-45"],
    "time": list(TIMES),
    "list": [[], ["FR", ""], ["2024-03-05"]],
}


def kind(value):
    kinds = {bool: "boolean", int: "number", float: "number", str: "text", list: "list", datetime: "time"}
    return kinds[type(value)]


def as_kind(value, wanted):
    if wanted == "time" and type(value) in (str, int, float):
        return (TIMES | UNIX_TIMES).get(value)
    return value if kind(value) == wanted else None


def literal_write(before, batch):
    """All owners' attributes after the batch, or None if it is refused."""
    after = {owner: dict(values) for owner, values in before.items()}
    for owner, given in batch:
        kept = {} if given is None else after.get(owner, {}) | given
        after[owner] = {name: value for name, value in kept.items() if value is not None}
    written = list(dict.fromkeys(owner for owner, _ in batch))
    for name in NAMES:
        new = {owner: after[owner][name] for owner in written if name in after[owner]}
        held = {owner: kind(values[name]) for owner, values in before.items() if name in values}
        options = list(held.values())[:1]
        if new and set(held) <= set(written):
            dated = all(type(v) is datetime or (type(v) is str and v in TIMES) for v in new.values())
            options.append("time" if dated else kind(next(iter(new.values()))))
        fitting = [each for each in options if all(as_kind(v, each) is not None for v in new.values())]
        if new and not fitting:
            return None
        for owner, value in new.items():
            after[owner][name] = as_kind(value, fitting[0])
    return after


def write(database, owner, batch):
    store, record = (items, ItemRecord) if owner == "item" else (users, UserRecord)
    return store.put(
        database, [record(**{f"{owner}_id": name, "attributes": given}) for name, given in batch]
    )


def read(database, owner):
    with database.read() as connection:
        found = rows.read_items(connection) if owner == "item" else rows.read_users(connection)
    return {each[0]: each.attributes for each in found}


def typed(owners):
    """Python takes 1 for true."""
    return {owner: {name: (kind(v), v) for name, v in values.items()} for owner, values in owners.items()}


@pytest.mark.parametrize("owner", ["item", "user"])
def test_writes_agree_with_a_literal_model(database, owner):
    pick, model, refused = random.Random(7), {}, 0
    for _ in range(300):
        kinds = {name: pick.choice(list(VALUES)) for name in pick.sample(NAMES, pick.randint(0, 2))}
        batch = [
            (pick.choice("abc"), {name: pick.choice([None, *VALUES[each]]) for name, each in kinds.items()})
            for _ in range(pick.randint(1, 3))
        ]
        batch += [(pick.choice("abc"), None)] if pick.random() < 0.3 else []
        expected = literal_write(model, batch)
        if expected is None:
            refused += 1
            with pytest.raises(InvalidInput, match="To change its type"):
                write(database, owner, batch)
        else:
            assert (write(database, owner, batch) is None) == (typed(expected) == typed(model)), batch
            model = expected
        assert typed(read(database, owner)) == typed(model), batch
    assert 30 < refused < 200


def test_items_and_users_have_their_own_types(database):
    write(database, "item", [("a", {"size": 1})])
    write(database, "user", [("a", {"size": "L"})])
    with database.read() as connection:
        assert [attributes.kinds(connection, each) for each in ("item", "user")] == [
            {"size": "number"},
            {"size": "text"},
        ]


def test_a_name_that_nobody_has_makes_room_for_another(database):
    full = {f"n{number}": 1 for number in range(limits.MAX_ATTRIBUTES)}
    put(database, {"item_id": "a", "attributes": full})
    with pytest.raises(InvalidInput, match="at most 200 names"):
        put(database, {"item_id": "b", "attributes": {"more": 1}})
    put(database, {"item_id": "a", "attributes": {"n0": None, "more": 1}})
    assert stored_items(database)["a"].attributes.keys() == full.keys() ^ {"n0", "more"}


def test_merging_cannot_grow_an_item_past_what_an_export_holds(database):
    large = ["x" * limits.MAX_ATTRIBUTE_LENGTH] * 200
    put(database, {"item_id": "a", "attributes": {"one": large}})
    with pytest.raises(InvalidInput, match="'a' is too large"):
        put(database, {"item_id": "a", "attributes": {"two": large}})
