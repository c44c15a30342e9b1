import pytest
from pydantic import ValidationError

from polytaste.store import limits
from polytaste.store.records import ITEM_FIELDS, EventRecord, ItemRecord
from polytaste_models import Item

THREE_AM = 1_767_236_400.0


def event(**fields):
    return EventRecord.model_validate({"user_id": "u", "item_id": "a", **fields})


@pytest.mark.parametrize(
    ("fields", "kind", "value"),
    [
        ({}, "view", None),
        ({"value": 4}, "rating", 4),
        ({"value": -4}, "rating", -4),
        ({"type": " Purchase "}, "purchase", None),
        ({"type": "purchase", "value": -2}, "return", 2),
        ({"type": "dislike", "value": -1}, "dislike", 1),
    ],
)
def test_the_type_follows_from_the_value(fields, kind, value):
    assert (event(**fields).type, event(**fields).value) == (kind, value)


@pytest.mark.parametrize(
    "written",
    [
        "2026-01-01T12:00+09:00",
        "2026-01-01T03:00Z",
        "2026-01-01 03:00:00",
        THREE_AM,
        "1767236400",
        1_767_236_400_000,
        1_767_236_400_000_000_000,
    ],
)
def test_times_become_utc_seconds(written):
    assert event(timestamp=written).timestamp == THREE_AM


def test_the_store_and_the_library_give_an_item_the_same_fields():
    assert ("item_id", *ITEM_FIELDS) == tuple(ItemRecord.model_fields) == Item._fields


def test_numeric_ids_are_their_digits():
    assert event(user_id=42).user_id == event(user_id=42.0).user_id == "42"
    assert event(user_id=" 007 ").user_id == " 007 "


@pytest.mark.parametrize(
    "fields",
    [
        *({"user_id": bad} for bad in ("", ".", "..", "a\n", "a\0", "\ud800", True, 1.5, None)),
        {"item_id": "x" * (limits.MAX_ID_LENGTH + 1)},
        *({"value": bad} for bad in (float("nan"), float("inf"), 1e13, True, "5")),
        *({"timestamp": bad} for bad in ("soon", "0001-01-01", float("nan"), -1e15, 10**400, True, [])),
        {"type": " "},
        {"type": "rating"},
        {"rating": 5},
    ],
)
def test_bad_events_are_refused(fields):
    with pytest.raises(ValidationError):
        event(**fields)


@pytest.mark.parametrize(
    ("written", "weights"),
    [([], {}), ([""], {}), (["rock", " rock"], {"rock": 1}), ({"A/V": 2, "off": 0}, {"A/V": 2})],
)
def test_categories_become_weights(written, weights):
    assert ItemRecord(item_id="a", categories=written).categories == weights


@pytest.mark.parametrize(
    "fields",
    [
        *({"categories": bad} for bad in ("rock", [1], [["rock"]], {"rock": -1}, {"rock": float("inf")})),
        {"categories": [str(n) for n in range(limits.MAX_CATEGORIES + 1)]},
        *({"vector": bad} for bad in ([], [float("nan")], ["1"])),
        {"title": "a\0"},
        {"hidden": "no"},
    ],
)
def test_bad_items_are_refused(fields):
    with pytest.raises(ValidationError):
        ItemRecord(item_id="a", **fields)
