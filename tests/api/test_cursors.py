import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from polytaste.api import lists
from polytaste.errors import InvalidInput
from polytaste.services.serving import cursors
from polytaste_models.names import ALGORITHMS
from tests.api.site import ids, refusal, running


def pages(ask, **options):
    cursor = None
    while True:
        page = ask(cursor=cursor, **options)
        yield ids(page)
        if (cursor := page.next_cursor) is None:
            return


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_pages_hold_every_eligible_item_once(reader, algorithm):
    shown = [
        item for page in pages(reader.client.recommend, user_id="1", algorithm=algorithm) for item in page
    ]
    assert sorted(shown) == sorted(reader.top("1", n=500))


def test_every_list_route_pages(reader):
    client = reader.client
    asks = (
        (client.similar, {"item_id": "1"}),
        (client.popular, {}),
        (client.recommend_for_visitor, {"events": []}),
    )
    for ask, options in asks:
        shown = [item for page in pages(ask, n=50, **options) for item in page]
        assert sorted(shown) == sorted(ids(ask(n=500, **options)))


def test_no_item_repeats_across_events_retrains_and_servers(site):
    with running(site.service.settings) as other:
        first = site.client.recommend("1", algorithm="swap")
        site.client.add_events([{"user_id": "1", "item_id": ids(first)[0], "value": 5}])
        second = other.client.recommend("1", algorithm="swap", cursor=first.next_cursor)
    # This one sorts first, so every other item has a new position in the next version.
    site.client.put_items([{"item_id": "0"}])
    site.train(recommender="item-knn")
    rest = site.client.recommend("1", algorithm="swap", n=500, cursor=second.next_cursor)
    shown = ids(first) + ids(second) + ids(rest)
    assert rest.version == 2
    assert len(shown) == len(set(shown)) == len(site.top("1", n=500)) + 1


def test_paging_ends_at_the_depth_limit(reader, monkeypatch):
    monkeypatch.setattr(lists, "MAX_CURSOR_DEPTH", 30)
    assert [len(page) for page in pages(reader.client.recommend, user_id="1")] == [10, 10, 10]


def test_the_deepest_cursor_is_accepted(reader):
    deepest = cursors.encode(bytes((lists.MAX_CURSOR_DEPTH - 1) * cursors.ITEM_BYTES))
    assert len(reader.top("1", cursor=deepest)) == 10


def test_a_damaged_cursor_is_refused(reader):
    cursor = reader.client.recommend("1").next_cursor
    for damaged in (cursor[:-16], cursor[:-1], cursor[::-1], "garbage", "é", "A"):
        assert refusal(reader.client.recommend, "1", cursor=damaged).errors[0].field == "cursor"


@given(st.lists(st.text(), unique=True, min_size=1), st.data())
def test_a_cursor_finds_its_items_in_a_reordered_and_grown_catalogue(item_ids, data):
    shown = data.draw(st.lists(st.sampled_from(range(len(item_ids))), unique=True))
    cursor = cursors.encode(cursors.ItemHashes(item_ids).of(np.array(shown, np.int32)))
    later = data.draw(st.permutations(item_ids))
    hashes, half = cursors.ItemHashes(later[: len(later) // 2]), len(later) // 2
    hashes.extend(later)
    for size in (half, len(later)):
        found = {later[at] for at in hashes.positions(cursors.decode(cursor), size)}
        assert found == {item_ids[at] for at in shown} & set(later[:size])


def test_half_a_hash_is_refused():
    with pytest.raises(InvalidInput):
        cursors.decode(cursors.encode(b"ab"))
