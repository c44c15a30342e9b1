"""Merges, erasures and events in any order, against a literal model of who did what."""

import random
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import numpy as np
import pytest
from sqlalchemy import select

from polytaste.errors import Conflict
from polytaste.services.serving import LiveModel
from polytaste.store import (
    aliases,
    changes,
    events,
    imports,
    lookup,
    replay,
    snapshot,
    staging,
    tables,
    undoing,
    users,
)
from polytaste.store.records import UserRecord
from tests.models.planted import DAY, START, quick
from tests.store.helpers import post, stored_events

ITEMS = "abcde"
# Windows of 100 days begin at midnight.
SINCE = (START // DAY + 10) * DAY


class Literal:
    def __init__(self):
        self.events, self.owners, self.details = [], {}, {}

    def owner(self, name):
        while name in self.owners:
            name = self.owners[name]
        return name

    def of(self, name):
        return [event for owner, event in self.events if self.owner(owner) == self.owner(name)]

    def add(self, name, event):
        if not self.has(name, event):
            self.events.append((name, event))

    def has(self, name, event):
        return event[2] is not None and any(each[::2] == event[::2] for each in self.of(name))

    def merge(self, name, visitor):
        if self.owner(name) == self.owner(visitor):
            return
        if visitor in self.owners:
            raise Conflict("taken")
        self.events = [
            (owner, event)
            for owner, event in self.events
            if not (self.owner(owner) == visitor and self.has(name, event))
        ]
        given, own = (self.details.pop(self.owner(each), ({}, [])) for each in (visitor, name))
        self.details[self.owner(name)] = given[0] | own[0], own[1] or given[1]
        self.owners[visitor] = name

    def erase(self, name):
        names = {
            each for each in (name, *self.owners, self.owner(name)) if self.owner(each) == self.owner(name)
        }
        self.events = [each for each in self.events if each[0] not in names]
        for each in names:
            self.owners.pop(each, None)
            self.details.pop(each, None)


def trained(database):
    """A version as of now, as a function that loads it."""
    data, position = snapshot.read(database)
    pipeline = quick(data, "popular")
    return lambda: LiveModel(database, SimpleNamespace(model="m", number=1, position=position), pipeline)


def check(model, literal, names):
    view = model.view
    pipeline, ids = view.pipeline, view.pipeline.catalogue.ids
    for name in names:
        log = pipeline.supply.history(view.profile(name)).events
        assert sorted(zip(ids.take(log.item), log.time.tolist(), strict=True)) == sorted(
            event[:2] for event in literal.of(name)
        )
        assert view.profiles.if_short(pipeline, name, 1_000).user == view.profile(name).user
        assert view.people.resolve(name) == literal.owner(name)
        user = view.people.get(name)
        assert (user[1:] if user else ({}, [])) == literal.details.get(literal.owner(name), ({}, []))
    pairs = {(literal.owner(owner), event[0]) for owner, event in literal.events}
    fans = view.popularity.count(pipeline, None, None).fans
    assert {ids[at]: fans[at] for at in np.flatnonzero(fans)} == Counter(item for _, item in pairs)
    lately = {(literal.owner(owner), item) for owner, (item, time, _) in literal.events if time >= SINCE}
    counts = Counter(item for _, item in lately)
    scores = view.popularity.count(pipeline, 100 * DAY, SINCE + 100 * DAY).profile.popularity
    assert scores * max(counts.values()) == pytest.approx([counts[item] for item in ids], abs=0.1)
    trends, expected = view.trends.at_once(None) or view.trends.count(None), np.zeros(len(ids))
    for _, (item, time, _) in literal.events:
        expected[ids.position(item)] += 0.5 ** ((trends.time - time) / DAY / 30)
    counts = trends.counts[:, -1]
    np.testing.assert_allclose(np.pad(counts, (0, len(ids) - len(counts))), expected, atol=1e-3)


@pytest.mark.parametrize("seed", range(2))
def test_the_store_and_every_server_agree_with_a_literal_model(database, monkeypatch, seed):
    monkeypatch.setattr(replay, "CHUNK", 7)
    pick, literal, names = random.Random(seed), Literal(), [f"person-{n}" for n in range(9)]
    days = iter(range(1_000))

    def send(name):
        event = pick.choice(ITEMS), START + next(days) * DAY, pick.choice([None, "e"])
        literal.add(name, event)
        return post(
            database, dict(zip(("item_id", "timestamp", "event_id"), event, strict=True), user_id=name)
        )

    def write(name):
        values, interests = {pick.choice("xyz"): pick.randrange(9)}, pick.sample("pq", pick.randrange(2))
        owner = literal.owner(name)
        literal.details[owner] = literal.details.get(owner, ({},))[0] | values, interests
        return users.put(database, [UserRecord(user_id=name, attributes=values, interests=interests)])

    def merge(name):
        visitor = pick.choice(names)
        try:
            literal.merge(name, visitor)
        except Conflict:
            with pytest.raises(Conflict):
                aliases.merge(database, name, visitor)
            return None
        return aliases.merge(database, name, visitor)[1]

    def erase(name):
        literal.erase(name)
        return events.erase_user(database, name)

    for name in [*names[:5], "bystander"] * 3:
        send(name)
    versions = [trained(database)]
    writer, follower = versions[0](), versions[0]()
    for step in range(60):
        if change := pick.choices([send, write, merge, erase], [8, 2, 4, 1])[0](pick.choice(names)):
            writer.take(change)
        check(writer, literal, names)
        if step % 20 == 10:
            versions.append(trained(database))
        if pick.random() < 0.2:
            follower.catch_up()
            check(follower, literal, names)
    for load in versions:
        model = load()
        model.catch_up()
        check(model, literal, names)
    stored = [(row[0], (row[1], row[4], row[5])) for row in stored_events(database)]
    assert Counter(stored) == Counter((literal.owner(owner), event) for owner, event in literal.events)
    assert lookup.counts(database).events == len(stored)
    assert not literal.owners.keys() & set(lookup.find_users(database))
    with database.read() as connection:
        assert aliases.pairs(connection) == sorted((name, literal.owner(name)) for name in literal.owners)
        assert "person" not in str(connection.execute(select(tables.changes)).all())


def views(user_id, *event_ids):
    size = len(event_ids)
    return {
        "user_id": [user_id] * size,
        "item_id": ["a"] * size,
        "type": ["view"] * size,
        "event_id": event_ids,
    }


def sent(user_id, event_id):
    return {"user_id": user_id, "item_id": "a", "event_id": event_id}


@pytest.mark.parametrize("published", [True, False])
def test_a_merge_during_an_import_loses_nothing_and_doubles_nothing(database, published):
    post(database, sent("anon", "live"), sent("u", "own"))
    with staging.begin(database, 9, ["view"]) as stage:
        stage.add(views("u", "live", "both"))
        stage.add(views("anon", "own", "both", "early"))
        assert len(aliases.merge(database, "u", "anon")[1].events) == 1
        assert len(lookup.user_events(database, "anon", 9)[1]) == 2
        stage.add(views("anon", "late", "live"))
        if published:
            stage.publish([], None)
    expected = ["both", "early", "late", "live", "own"] if published else ["live", "own"]
    assert sorted((row[0], row[5]) for row in stored_events(database)) == [("u", each) for each in expected]
    logged = [each.user_id for change in replay.since(database, 0) for each in change.events]
    assert logged == ["u"] * len(expected) and lookup.counts(database) == (1, 1, len(expected))


def test_undoing_an_import_takes_back_its_moved_events_and_no_others(database):
    post(database, sent("anon", "live"))
    with staging.begin(database, 1, ["view"]) as stage:
        stage.add(views("anon", "imported"))
        stage.publish([], None)
    aliases.merge(database, "u", "anon")
    undoing.remove_events(database, imports.get(database, stage.import_id))
    assert [(row[0], row[5]) for row in stored_events(database)] == [("u", "live")]


def test_an_import_takes_a_merged_visitor_for_erased_only_once_the_user_is(database):
    aliases.merge(database, "u", "anon")
    assert imports.erased_users(database) == {}
    events.erase_user(database, "anon")
    assert imports.erased_users(database).keys() == set(map(changes.user_digest, ["u", "anon"]))


def test_of_many_merges_at_once_one_moves_the_events(database):
    post(database, ("anon", "a"))

    def attempt(name):
        try:
            return "repeat" if aliases.merge(database, name, "anon")[1] is None else name
        except Conflict:
            return "refused"

    with ThreadPoolExecutor(4) as pool:
        outcomes = Counter(pool.map(attempt, "uv" * 4))
    [(winner, *_)] = stored_events(database)
    assert outcomes == {winner: 1, "repeat": 3, "refused": 4}


def test_a_login_makes_no_server_count_everything_again(database, monkeypatch):
    post(database, ("anon", "a"), ("u", "a"), ("v", "b"))
    model = trained(database)()
    popularity, pipeline = model.view.popularity, model.view.pipeline
    assert popularity.count(pipeline, None, None).fans.tolist() == [2, 1]
    monkeypatch.setattr(popularity, "_trained_fans", None)
    model.take(aliases.merge(database, "u", "anon")[1])
    assert popularity.count(pipeline, None, None).fans.tolist() == [1, 1]
