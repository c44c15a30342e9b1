"""Writes to the catalogue: what they add up to, what they cost, and which kept candidates they outdate."""

import tracemalloc

import numpy as np
import pytest

from polytaste_models import Dataset, Event, Item, Query, load, save
from polytaste_models.retrieval.retriever import Retriever
from tests.models.planted import group, planted, quick

DATA = planted()
NAMES = ("g0", "g1", "Music > Jazz", "Music > Folk", "fresh")


@pytest.fixture(scope="module")
def pipeline():
    return quick(DATA)


def random_item(random):
    chosen = random.choice(NAMES, random.integers(3), replace=False).tolist()
    categories = {name: float(random.choice([0.5, 1])) for name in chosen}
    title = [None, "word1", "word2 novelty"][random.integers(3)]
    return Item(str(random.integers(90, 115)), title, categories, hidden=bool(random.integers(2)))


def named(rows, names):
    return [
        dict(zip(names.take(rows.row(n)[0]), rows.row(n)[1].tolist(), strict=True))
        for n in range(len(rows.bounds))
    ]


@pytest.mark.parametrize("seed", range(3))
def test_each_version_holds_the_last_record_of_every_item(pipeline, seed, tmp_path):
    random, versions = np.random.default_rng(seed), [(pipeline, {item.item_id: item for item in DATA.items})]
    for _ in range(80):
        before, records = versions[-1]
        batch = [random_item(random) for _ in range(random.integers(1, 5))]
        versions.append((before.with_items(batch), records | {item.item_id: item for item in batch}))
    save(versions[-1][0], tmp_path)
    for written, records in [*versions[::8], (load(tmp_path), versions[-1][1])]:
        catalogue, items = written.catalogue, list(records.values())
        assert list(catalogue.ids) == list(records)
        assert catalogue.titles.to_list() == [item.title for item in items]
        assert catalogue.hidden.values.tolist() == [item.hidden for item in items]
        assert named(catalogue.categories.of_items, catalogue.categories.names) == [
            dict(item.categories) for item in items
        ]
        for name, members in zip(
            catalogue.categories.names, named(catalogue.categories.members, catalogue.ids), strict=True
        ):
            assert list(members.items()) == [
                (each.item_id, each.categories[name]) for each in items if name in each.categories
            ]
        for label in ("g1", "Music", "fresh"):
            outside = [not any(name.startswith(label) for name in item.categories) for item in items]
            assert catalogue.outside([label]).tolist() == outside


@pytest.mark.parametrize("seed", range(3))
def test_many_writes_give_the_lists_of_their_last_state_alone(pipeline, seed):
    random = np.random.default_rng(seed)
    items = [random_item(random) for _ in range(100)]
    stepwise, at_once = pipeline, pipeline.with_items(items)
    for item in items:
        stepwise = stepwise.with_items([item])
    for query in (Query(30, "none"), Query(8, "mmr", distance="vector"), Query(8, "xquad")):
        lists = [
            each.recommend(each.profile("2", [Event("30"), Event("105")]), query)
            for each in (stepwise, at_once)
        ]
        assert lists[0].items.tolist() == lists[1].items.tolist()


@pytest.fixture(scope="module")
def large():
    """20,000 items with vectors, most of them cold, after the first write of each kind has made room."""
    random = np.random.default_rng(0)
    vectors = random.normal(size=(20_000, 64)).astype(np.float32)
    items = [Item(str(n), f"thing{n}", {f"c{n % 200}": 1.0}, vector=vectors[n]) for n in range(len(vectors))]
    data = Dataset.from_columns(random.integers(50, size=900), random.integers(300, size=900), items=items)
    first = [
        Item("first"),
        items[0]._replace(title="First", categories={"c1": 1}),
        items[900]._replace(title="c"),
    ]
    return quick(data, "item-knn", precompute_mb=0).with_items(first), items


def allocated(write):
    tracemalloc.start()
    try:
        result = write()
        return result, *tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()


def test_a_write_takes_memory_for_what_it_touches(large):
    pipeline, items = large
    assert allocated(lambda: pipeline.with_unwritten(["named by an event"]))[2] < len(items)
    for item, bytes_per_item in [
        (items[5]._replace(hidden=True), 3),
        (items[5_000]._replace(hidden=True), 3),
        (items[6]._replace(title="Renamed"), 24),
    ]:
        pipeline, _, peak = allocated(lambda: pipeline.with_items([item]))  # noqa: B023
        assert peak < bytes_per_item * len(items), item.item_id


def test_rewriting_the_same_items_leaves_memory_flat():
    random = np.random.default_rng(0)
    items = [item._replace(vector=random.normal(size=256)) for item in DATA.items]
    held = [quick(Dataset(DATA.user_ids, items, DATA.type_names, DATA.log))]

    def churn(writes):
        for n in range(writes):
            categories = {f"g{n % 3}": 1.0}
            batch = [
                Item(str(k), f"{n} " * 40, categories, vector=random.normal(size=256)) for k in range(90, 110)
            ]
            held[0] = held[0].with_items(batch)

    churn(300)  # loads every kernel, which would count otherwise
    # The vectors alone of these writes are 12 MB.
    assert allocated(lambda: churn(600))[2] < 1_500_000


class TestCachedCandidates:
    """A profile keeps its candidates over writes, and its list is still that of a new profile."""

    @pytest.fixture
    def check(self, pipeline, monkeypatch):
        pipeline = pipeline.with_items([DATA.items[n]._replace(hidden=True) for n in (60, 99)])
        visit, select, calls = [Event(str(n)) for n in (50, 51, 52)], Retriever.select, []
        monkeypatch.setattr(Retriever, "select", lambda *given: calls.append(1) or select(*given))

        def after(write):
            model = quick(DATA, candidates=12).model
            before = type(pipeline)(model, pipeline.catalogue, pipeline.histories)
            profile, query = before.profile(None, visit), Query(12, "none")
            first = before.recommend(profile, query)
            written = before.with_items(write(first.items.tolist()))
            calls.clear()
            kept, recomputed = written.recommend(profile, Query(10, "none")), bool(calls)
            assert (
                kept.items.tolist()
                == written.recommend(written.profile(None, visit), Query(10, "none")).items.tolist()
            )
            return recomputed

        return after

    def test_writes_that_add_nothing_to_them_keep_them(self, check):
        assert not check(lambda listed: [DATA.items[listed[0]]._replace(hidden=True)])
        assert not check(lambda listed: [DATA.items[99]])
        assert not check(lambda listed: [DATA.items[50]._replace(title="Renamed")])
        assert not check(lambda listed: [Item("undescribed"), Item("far", "word0 thing3", {"g0": 1})])

    def test_a_liked_item_that_moves_outdates_them(self, check):
        assert check(lambda listed: [DATA.items[50]._replace(categories={"g0": 1})])


@pytest.mark.parametrize("kind", ["shown again", "new"])
def test_an_item_that_belongs_in_cached_candidates_gets_in(kind):
    pipeline, visit = quick(DATA, "content", candidates=12), [Event(str(n)) for n in (50, 51, 52)]
    best = DATA.items[pipeline.recommend(pipeline.profile(None, visit), Query(1, "none")).items[0]]
    pipeline = pipeline.with_items([best._replace(hidden=True)])
    profile = pipeline.profile(None, visit)
    assert group(pipeline.recommend(profile, Query(3, "none")).items[0]) == 2
    item = best if kind == "shown again" else DATA.items[50]._replace(item_id="new")
    written = pipeline.with_items([item])
    assert item.item_id in written.catalogue.ids.take(written.recommend(profile, Query(3, "none")).items)
