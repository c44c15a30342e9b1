"""Random events give the same history from a file and over HTTP, live and retrained."""

import csv
import random
from datetime import UTC, datetime
from math import nan

import pytest

from polytaste.services import importing
from polytaste_models import Event
from tests.meaning import literal
from tests.meaning.conftest import JAZZ, ROCK, fans, open_shop
from tests.meaning.test_opinions import live_and_retrained

ITEMS = [*JAZZ[:4], *ROCK[:4]]
KINDS = [
    "view",
    "like",
    "cart",
    "purchase",
    "rating",
    "dislike",
    "impression",
    "zoomed",
    *literal.TAKES_BACK,
    *literal.SAME_AS,
]
USERS = 25


def random_events(pick):
    """Each as it is meant, and as somebody might write it."""
    for _ in range(pick.randint(1, 30)):
        kind, day = pick.choice(KINDS), pick.randint(0, 6)
        value = pick.randint(1, 5) if kind == "rating" else pick.choice([nan, nan, 0, 1, 3])
        moment = datetime(2024, 3, day, tzinfo=UTC) if day else None
        spellings = (
            [moment.timestamp(), int(moment.timestamp() * 1e3), moment.isoformat(), 20240300 + day]
            if moment
            else [0]
        )
        written = {
            "item_id": pick.choice(ITEMS),
            "type": pick.choice([kind, kind.upper(), f" {kind.title()}"]),
            "timestamp": pick.choice(spellings),
        }
        if value == value:
            written["value"] = value
        if kind == "rating" and pick.random() < 0.5:
            del written["type"]
        if kind == "return" and value > 0 and pick.random() < 0.5:
            written |= {"type": "purchase", "value": -value}
        yield Event(written["item_id"], kind, value, moment.timestamp() if moment else nan), written


@pytest.mark.parametrize("usual", ["view", "purchase"])
def test_all_four_ways_give_the_history_that_the_manual_describes(empty, tmp_path, usual):
    pick, in_a_shop = random.Random(usual), usual == "purchase"
    stories = [list(random_events(pick)) for _ in range(USERS)]
    if not in_a_shop:
        stories = [[each for each in story if literal.kind(each[0]) != "purchase"] for story in stories]
    empty.client.set_rating_scale(1, 5)
    open_shop(empty, fans(type=usual))
    with (tmp_path / "events.csv").open("w", newline="") as file:
        rows = csv.DictWriter(file, ["user_id", "item_id", "type", "value", "timestamp"])
        rows.writeheader()
        for user, story in enumerate(stories):
            rows.writerows({"user_id": f"file{user}", **written} for _, written in story)
            if story:
                empty.client.add_events({"user_id": f"http{user}", **written} for _, written in story)
    importing.run(empty.service.database, importing.Request(events=tmp_path / "events.csv"))
    empty.service.serving.follow()
    for _ in live_and_retrained(empty):
        view = empty.service.serving.model("default").view
        names = view.pipeline.catalogue.ids.take
        for user, story in enumerate(stories):
            meant = literal.by_item([event for event, _ in story])
            strengths = {item: literal.strength(events) for item, events in meant.items()}
            for way in (f"file{user}", f"http{user}"):
                history = view.pipeline.supply.history(view.profile(way))
                likes = dict(zip(names(history.likes.indices), history.likes.values, strict=True))
                assert likes == pytest.approx({item: r for item, r in strengths.items() if r > 0}), way
                assert set(names(history.dislikes.indices)) == {
                    item for item, r in strengths.items() if r < 0
                }
                unlisted = set(ITEMS) - set(empty.top(way, n=100))
                assert unlisted == {item for item in meant if literal.excludes(meant[item], in_a_shop)}, way
