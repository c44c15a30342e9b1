"""Whatever is written, a snapshot and the log after it give what a later snapshot gives."""

from hypothesis import HealthCheck, given
from hypothesis import settings as budget
from hypothesis import strategies as st

from polytaste.store import changes, events, items, lookup, replay, snapshot
from polytaste_models import Item
from tests.store.helpers import dataset_events, post, put

users, item_ids = st.sampled_from("uvw"), st.sampled_from("abcd")
event = st.fixed_dictionaries(
    {"user_id": users, "item_id": item_ids},
    optional={"value": st.integers(1, 5), "event_id": st.integers(0, 300), "timestamp": st.integers(1, 9)},
)
item = st.fixed_dictionaries(
    {"item_id": item_ids},
    optional={"title": st.sampled_from([None, "T"]), "categories": st.lists(users), "hidden": st.booleans()},
)
writes = st.lists(
    st.one_of(
        st.tuples(st.just(post), st.lists(event, max_size=5)),
        st.tuples(st.just(put), st.lists(item, max_size=3)),
        st.tuples(st.just(events.erase_user), st.tuples(users)),
        st.tuples(st.just(items.delete), st.tuples(item_ids)),
    ),
    max_size=10,
)


def apply_all(dataset, log):
    known, catalogue = dataset_events(dataset), {item.item_id: item for item in dataset.items}
    for change in log:
        for _, user_id, (item_id, kind, value, time) in change.events:
            known.append((user_id, item_id, kind, None if value != value else value, time))
        catalogue |= {item.item_id: item for item in change.items}
        if change.kind == "user_erased":
            known = [row for row in known if not change.subject.startswith(changes.user_digest(row[0]))]
        if change.kind == "item_deleted":
            known = [row for row in known if row[1] != change.subject]
            catalogue[change.subject] = Item(change.subject, hidden=True)
    return sorted(known, key=repr), [
        item for _, item in sorted(catalogue.items()) if item != Item(item.item_id)
    ]


@budget(max_examples=30, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(writes)
def test_the_log_and_the_returned_changes_both_bring_a_snapshot_up_to_date(database, monkeypatch, steps):
    monkeypatch.setattr(replay, "CHUNK", 3)
    before, position = snapshot.read(database)
    returned = [change for write, arguments in steps if (change := write(database, *arguments))]
    after, head = snapshot.read(database)
    log = list(replay.since(database, position))
    assert apply_all(before, log) == apply_all(before, returned) == apply_all(after, [])
    assert [change.position for change in log if change.last] == list(range(position + 1, head + 1))
    assert all(len(change.events) <= 3 for change in log)
    assert lookup.counts(database).events == len(after.log.item)
