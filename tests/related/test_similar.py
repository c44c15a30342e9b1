"""Similar items recover planted groups, and trust content as far as the events bear it out."""

import numpy as np
import pytest

from polytaste_models import Dataset, Item
from tests.related.worlds import GROUPS, SIZE, World, audiences, group

SHUFFLED = np.random.default_rng(5).permutation(GROUPS * SIZE) // SIZE


def described(n):
    return {"title": f"saga{n // SIZE} part{n}", "categories": {f"genre{n // SIZE}": 1.0}}


def groups(item_ids):
    return {group(each) if each.isdigit() else each for each in item_ids}


@pytest.fixture(scope="module")
def world():
    return World(audiences(described, more=[Item("blank"), Item("unliked", "saga4 finale")]))


@pytest.mark.parametrize("timed", [False, True])
def test_events_alone_find_the_group_and_not_the_best_seller(timed):
    bare = World(audiences(timed=timed))
    for anchor in map(str, range(0, GROUPS * SIZE, 7)):
        assert groups(bare.similar(anchor)) == {group(anchor)}


@pytest.mark.parametrize(
    "fields",
    [
        lambda kind, n: {"title": f"kind{kind} number{n}"},
        lambda kind, n: {"text": f"all about kind{kind}"},
        lambda kind, n: {"categories": {f"Shop > kind{kind}": 1.0}},
        lambda kind, n: {"vector": np.eye(GROUPS)[kind] + 0.1 * np.random.default_rng(n).random(GROUPS)},
    ],
    ids=["title", "text", "category", "vector"],
)
def test_each_kind_of_content_counts_if_it_is_true_and_not_if_it_misleads(fields):
    true = World(audiences(lambda n: fields(n // SIZE, n), more=[Item("cold", **fields(3, 999))]))
    assert groups(true.similar("cold")) == {3}
    assert groups(true.with_items(Item("new", **fields(6, 998))).similar("new")) == {6}
    misleading = World(audiences(lambda n: fields(SHUFFLED[n], n)))
    for anchor in map(str, range(0, GROUPS * SIZE, 7)):
        assert groups(misleading.similar(anchor)) == {group(anchor)}


def test_a_sequel_leads_and_a_namesake_is_left_out():
    def film(n):
        title = {0: "Fear of a Black Hat", 1: "Matrix", 2: "Matrix Reloaded", 150: "Top Hat"}.get(
            n, f"film{n}"
        )
        return {"title": f"{title} ({1950 + n % 30})", "categories": {f"genre{n // SIZE}": 1.0}}

    films = World(audiences(film))
    assert "2" in films.similar("1", 3)
    assert "150" not in films.similar("0", 15)


def test_nothing_is_known_of_an_item_without_likes_or_known_content(world):
    assert world.similar("blank") is None
    assert world.with_items(Item("new", "wholly unheard words")).similar("new") is None
    assert groups(world.similar("unliked")) == {4}


def test_a_new_item_is_listed_beside_its_like_and_only_there(world):
    grown = world.with_items(Item("new", "saga2 part41 again", {"genre2": 1.0}))
    assert grown.similar("new", 1) == ["41"]
    assert "new" in grown.similar("41", SIZE)
    assert "new" not in grown.similar("141", SIZE)


def test_items_of_a_new_category_find_each_other(world):
    grown = world.with_items(*(Item(name, None, {"Garden": 1.0}) for name in ("spade", "rake", "hose")))
    assert set(grown.similar("spade", 2)) == {"rake", "hose"}


def test_an_unliked_item_follows_its_new_category(world):
    assert groups(world.with_items(Item("blank", None, {"genre8": 1.0})).similar("blank")) == {8}


def test_a_live_item_is_read_as_training_reads_it():
    def varied(n):
        tags = {f"A > b{n % 3}": 1.0, f"tag{n % 7}": 0.3}
        return {
            "title": f"The saga{n // SIZE} ({1990 + n % 9})",
            "text": f"the word{n % 4}",
            "categories": tags,
        }

    world = World(audiences(varied))
    terms, catalogue = world.related.similar.terms, world.pipeline.catalogue
    live = terms.live(catalogue, np.arange(len(catalogue), dtype=np.int32))
    np.testing.assert_allclose(live.to_scipy().toarray(), terms.of_items.to_scipy().toarray(), atol=1e-6)


def test_a_seed_gives_one_model():
    data = audiences(described, timed=True)
    one, other = World(data), World(data)
    assert [one.similar(str(n), 50) for n in range(9)] == [other.similar(str(n), 50) for n in range(9)]


@pytest.mark.parametrize("seed", range(25))
def test_tiny_data_of_any_shape_gives_finite_scores_or_none(seed):
    random = np.random.default_rng(seed)
    size, width = random.integers(1, 30), random.integers(1, 8)
    items = [
        Item(str(n), random.choice(["", "a", "red hat", "(hat)"]), {"c": 1.0} if n % 2 else {})
        for n in range(width)
    ]
    world = World(
        Dataset.from_columns(
            random.integers(random.integers(1, 6), size=size),
            random.integers(width, size=size),
            type=random.choice(["view", "purchase"], size),
            timestamp=random.choice([np.nan, 1e9, 2e9], size) if seed % 2 else None,
            items=items if seed % 3 else (),
            order_id=random.choice([None, "a", "b"], size) if seed % 5 else None,
        )
    ).with_items(Item("new", "red hat"))
    ids = list(world.pipeline.catalogue.ids)
    for found in (
        *map(world.similar, ids),
        *(world.together([each], "0" if "0" in world.pipeline.histories.user_ids else None) for each in ids),
    ):
        assert found is None or len(found) == len(ids) - 1
    assert not world.together(ids)
