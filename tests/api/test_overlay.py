from hypothesis import given
from hypothesis import strategies as st

from polytaste.services.serving.overlay import Overlay
from polytaste.store.changes import StoredEvent, user_digest
from polytaste_models import Event

ITEMS = ["a", "b", "c"]
POSITIONS = {item: position for position, item in enumerate(ITEMS)}
USERS = ["u", "v"]

event = st.builds(
    Event, st.sampled_from(ITEMS), st.sampled_from(["view", "x"]), st.floats(0, 9), st.floats(0, 9)
)
batch = st.lists(st.builds(StoredEvent, st.just(0), st.sampled_from(USERS), event), min_size=1, max_size=4)
step = st.tuples(batch, st.sampled_from([1, 400])).map(lambda pair: pair[0] * pair[1])


@given(st.lists(step | st.sampled_from(USERS + ITEMS), max_size=8))
def test_it_holds_what_a_plain_list_would(steps):
    overlay, plain = Overlay(), []
    for each in steps:
        if each in USERS:
            overlay.erase_user(user_digest(each))
        elif each in ITEMS:
            overlay.erase_item(POSITIONS[each])
        else:
            overlay.add(each, POSITIONS)
            plain += each
        plain = [kept for kept in plain if each not in (kept.user_id, kept.event.item_id)]
    for user in USERS:
        assert overlay.events(user_digest(user), ITEMS) == [
            each.event for each in plain if each.user_id == user
        ]
    assert (overlay.rows["item"] >= 0).sum() == len(plain)


def test_a_reader_with_an_older_catalogue_skips_newer_items():
    overlay, old, new = Overlay(), Event("a", "view", 1, 1), Event("c", "view", 1, 1)
    overlay.add([StoredEvent(1, "u", old), StoredEvent(2, "u", new)], POSITIONS)
    assert overlay.events(user_digest("u"), ITEMS[:2]) == [old]
