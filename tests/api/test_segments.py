"""A newcomer's attributes raise what people like them like."""

from types import SimpleNamespace

import numpy as np
import pytest

from polytaste.services.serving import LiveModel, segments
from polytaste.services.serving.segments import Census
from polytaste.store import events, users
from polytaste.store.records import UserRecord
from tests.models.planted import GROUPS, SIZE, planted, quick
from tests.store.helpers import post, put


@pytest.fixture(scope="module")
def pipeline():
    return quick(planted(), "popular")


def census(pipeline, describe):
    names = pipeline.histories.user_ids
    return Census(pipeline, {place: describe(int(name)) for place, name in enumerate(names)})


def test_the_lift_is_the_shrunk_ratio_of_fans_to_those_expected(pipeline):
    histories = pipeline.histories
    liked = np.zeros((len(histories.user_ids), GROUPS * SIZE))
    for place, name in enumerate(histories.user_ids):
        liked[int(name), histories.items(place)] = 1

    def ratio(members):
        return (members.sum(0) + 20) / (liked.sum(0) * members.sum() / liked.sum() + 20)

    found = census(pipeline, lambda user: {"town": f"t{user % GROUPS}", "early": user < 50})
    np.testing.assert_allclose(found.lift({"town": "t1"}), ratio(liked[1::GROUPS]), rtol=1e-5)
    both = (ratio(liked[1::GROUPS]) * ratio(liked[:50])) ** 0.5**0.5
    np.testing.assert_allclose(found.lift({"town": "t1", "early": True, "other": 1}), both, rtol=1e-5)


@pytest.mark.parametrize(
    ("describe", "newcomer"),
    [
        (lambda user: 20 + user % GROUPS * 10 + user / 100, 41.5),
        (lambda user: int(user % GROUPS == 2), 1),
        (lambda user: [f"club{user % GROUPS}", "all"], ["club2", "new"]),
    ],
)
def test_numbers_and_lists_make_segments_too(pipeline, describe, newcomer):
    lift = census(pipeline, lambda user: {"a": describe(user)}).lift({"a": newcomer})
    assert set(np.argsort(-lift)[:SIZE] // SIZE) == {2}


@pytest.mark.parametrize(("size", "counts"), [(19, False), (20, True), (180, True), (181, False)])
def test_a_segment_counts_only_with_twenty_people_in_it_and_outside_it(pipeline, size, counts):
    assert (census(pipeline, lambda user: {"in": user < size}).lift({"in": True}) is not None) == counts


def test_it_follows_attributes_erasures_and_new_items(database, pipeline, monkeypatch):
    monkeypatch.setattr(segments, "_REST", 0)
    model = LiveModel(database, SimpleNamespace(model="m", number=1, position=0), pipeline)
    people = model.view.people

    def settle(town, *names):
        model.take(
            users.put(database, [UserRecord(user_id=each, attributes={"town": town}) for each in names])
        )

    settle("here", "new", *range(0, 80, GROUPS))
    assert people.lift(pipeline, "new") is people.lift(pipeline, "unknown") is None
    settle("there", *range(1, 80, GROUPS))
    assert not people.lift_is_ready(pipeline, "new")
    assert people.lift(pipeline, "new").argmax() < SIZE
    settle("here", "newer")
    model.take(put(database, {"item_id": "fresh"}))
    model.take(post(database, ("0", "1")))
    assert people.lift_is_ready(model.view.pipeline, "newer")
    assert people.lift(model.view.pipeline, "newer")[GROUPS * SIZE :].tolist() == [1]
    model.take(events.erase_user(database, "0"))
    settle("here", "0")
    assert people.lift(model.view.pipeline, "new") is None
