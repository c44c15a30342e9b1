"""A file and HTTP store the same rows."""

import csv
import json
import random
from datetime import UTC, datetime, timedelta, timezone

import pytest
from pydantic import ValidationError

from polytaste.errors import InvalidInput
from polytaste.services.importing import Request, run
from polytaste.store import ratings
from polytaste.store.database import Database
from polytaste_models.data.events import EVENT_TYPES
from tests.conftest import fresh_settings
from tests.files.helpers import whole_events
from tests.store.helpers import post, put, stored_items

TYPES = [
    *(None, *EVENT_TYPES, "it's mine", " Rating ", "DISLIKE", "Cafe\u0301", "İSTEK", "ΟΔΟΣ"),
    *("add_to_cart", "Product Reviewed", "Order Refunded", "view-item-list", "addToWishlist"),
]
IDS = ["007", "7", "1e3", "eu/42", "Cafe\u0301", "Zoë", "a,b", 'say "x"']
WORDS = ["Cafe\u0301", "Café", "A/V", "Å", "A\u030a", "한", "\u1112\u1161\u11ab"]


def some_time(pick):
    moment = datetime.fromtimestamp(pick.randrange(10**8 * 3, 2 * 10**9), UTC)
    elsewhere = moment.astimezone(timezone(timedelta(minutes=30 * pick.randrange(-20, 20))))
    seconds = int(moment.timestamp())
    return pick.choice(
        [
            *(0, "1970-01-01T00:00:00Z", pick.randrange(1, 999), seconds + 0.25, -seconds // 2),
            *(seconds * 1000**power for power in range(4)),
            *(int(f"{moment:%Y%m%d}"), int(f"{moment:%Y%m%d%H%M%S}"), f"{moment:%Y%m%d}", f"{moment:%F}"),
            *(elsewhere.isoformat(), f"{moment:%F %T}", f"{moment:%FT%T}.125Z"),
        ]
    )


def some_event(pick):
    size = 10 ** pick.uniform(-9, 12)
    return {
        "user_id": pick.choice(IDS),
        "item_id": pick.choice(IDS[:3]),
        "type": pick.choice(TYPES),
        "value": pick.choice([None, 0, 1, size, -size]),
        "timestamp": some_time(pick),
        "event_id": pick.choice([None, "e1", "e2"]),
        "order_id": pick.choice([None, *IDS]),
        "price": pick.choice([None, None, 0, 9.99]),
    }


def save(path, rows):
    with path.open("w", encoding="utf-8", newline="") as file:
        if path.suffix == ".jsonl":
            file.writelines(json.dumps(row) + "\n" for row in rows)
        else:
            writer = csv.DictWriter(file, rows[0])
            writer.writeheader()
            writer.writerows(rows)
    return path


@pytest.mark.parametrize(("seed", "form"), [(0, "csv"), (1, "csv"), (2, "jsonl")])
def test_a_file_and_http_store_the_same_rows(database, tmp_path, seed, form):
    pick = random.Random(seed)
    sent = [some_event(pick) for _ in range(600)]
    sent += pick.sample(sent, 60)
    valid = [
        each for each in sent if each["value"] is not None or (each["type"] or "").strip().lower() != "rating"
    ]
    items = [
        {
            "item_id": name,
            "title": pick.choice(WORDS),
            "text": pick.choice(WORDS),
            "categories": pick.sample(WORDS, 3),
        }
        for name in IDS
    ]
    cells = (
        items if form == "jsonl" else [item | {"categories": "|".join(item["categories"])} for item in items]
    )
    paths = {"events": save(tmp_path / f"e.{form}", sent), "items": save(tmp_path / f"i.{form}", cells)}
    summary = run(database, Request(**paths, rating_scale=(-1e12, 1e12), skip_bad_rows=True))
    assert summary.bad_rows == len(sent) - len(valid) > 0
    with fresh_settings("sqlite", tmp_path / "live") as settings, Database.open(settings) as live:
        ratings.declare(live, (-1e12, 1e12))
        post(live, *valid)
        put(live, *items)
        assert whole_events(database) == whole_events(live)
        # Only an import fills prices.
        unpriced = {name: item._replace(attributes={}) for name, item in stored_items(database).items()}
        assert unpriced == stored_items(live)


@pytest.mark.parametrize(("field", "text"), [("type", "rating"), ("type", "a\x01"), ("order_id", "..")])
def test_what_http_refuses_a_file_refuses(database, write, field, text):
    with pytest.raises(ValidationError):
        post(database, {"user_id": "u", "item_id": "a", field: text})
    with pytest.raises(InvalidInput, match="line 2"):
        run(database, Request(events=write(f"user,item,{field}\nu,a,{text}\n")))
