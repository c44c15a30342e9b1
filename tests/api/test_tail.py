"""The live tail of the histories, and the profiles that are made from it."""

import gc
import tracemalloc

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from polytaste.services.serving.profiles import Profiles
from polytaste.services.serving.tail import Tail
from polytaste.store.changes import user_digest
from polytaste_models import Item
from polytaste_models.arrays.ids import PackedIds
from polytaste_models.data.histories import EVENT
from tests.models.planted import planted, quick

ITEMS, USERS = [0, 1, 2], ["u", "v"]
NOBODY = PackedIds.of([])

event = st.tuples(st.sampled_from(ITEMS), st.integers(0, 3), st.integers(0, 9), st.floats(0, 9))
batch = st.lists(st.tuples(st.sampled_from(USERS), event), min_size=1, max_size=4)
step = st.tuples(batch, st.sampled_from([1, 400])).map(lambda pair: pair[0] * pair[1])


def views(*items):
    return np.array([(item, 0, 5, 0) for item in items], EVENT)


@given(st.lists(step | st.sampled_from(USERS + ITEMS), max_size=8))
def test_it_holds_what_a_plain_list_would(steps):
    tail, plain = Tail(NOBODY), []
    for each in steps:
        if each in USERS:
            tail.erase_user(user_digest(each))
        elif each in ITEMS:
            tail.erase_item(each)
        else:
            tail.add([user for user, _ in each], np.array([event for _, event in each], EVENT))
            plain += each
        plain = [(user, event) for user, event in plain if each not in (user, event[0])]
    for user in USERS:
        assert tail.of_user(user_digest(user)).tolist() == [event for owner, event in plain if owner == user]
    assert (tail.events["item"] >= 0).sum() == len(plain)


def test_a_request_with_an_older_catalogue_skips_newer_items():
    older, tail = quick(planted()), Tail(NOBODY)
    newer, profiles = older.with_items([Item("new")]), Profiles(tail)
    tail.add(["u", "u"], views(3, 100))
    found = [profiles.get(pipeline, "u").recent["item"].tolist() for pipeline in (older, newer, older, newer)]
    assert found == [[3], [3, 100]] * 2


def test_a_profile_outlives_writes_to_items_and_others_but_not_an_erasure():
    pipeline, tail = quick(planted()), Tail(NOBODY)
    profiles = Profiles(tail)
    tail.add(["u", "u"], views(3, 4))
    first = profiles.get(pipeline, "u")
    tail.add(["v"], views(3))
    assert profiles.get(pipeline.with_items([Item("7", hidden=True), Item("new")]), "u") is first
    tail.erase_item(3)
    assert profiles.get(pipeline, "u").recent["item"].tolist() == [4]


def test_a_busy_user_holds_one_profile():
    pipeline, tail = quick(planted()), Tail(NOBODY)
    profiles = Profiles(tail)
    tail.add(["u"] * 5_000, views(*np.arange(5_000) % 40))

    def write_and_read(rounds):
        for _ in range(rounds):
            tail.add(["u"], views(1))
            pipeline.recommend(profiles.get(pipeline, "u"))

    write_and_read(1)
    tracemalloc.start()
    try:
        write_and_read(100)
        gc.collect()
        held = tracemalloc.get_traced_memory()[0]
    finally:
        tracemalloc.stop()
    # One profile holds the events twice, at 18 bytes each.
    assert held < 2 * 5_000 * 2 * 18
