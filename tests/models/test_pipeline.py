"""Live histories, a live catalogue, filters and explanations."""

import numpy as np
import pytest

from polytaste_models import (
    ALGORITHMS,
    Dataset,
    Event,
    Feedback,
    Item,
    Query,
)
from polytaste_models.catalogue.taxonomy import Taxonomy
from tests.models.planted import group, listed, planted, quick, seen

DATA = planted()


@pytest.fixture(scope="module")
def pipeline():
    return quick(DATA)


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_lambda_zero_is_the_base_order_and_lists_fill_from_the_whole_catalogue(pipeline, algorithm):
    assert listed(pipeline, "9", algorithm=algorithm, lam=0) == listed(pipeline, "9", algorithm="none")
    everything = listed(pipeline, "9", algorithm=algorithm, n=500, exclude=[0, 1])
    assert sorted(everything) == sorted({item.item_id for item in DATA.items[2:]} - seen(DATA, 9))


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_later_events_and_hiding_remove_items(pipeline, algorithm):
    first, second = listed(pipeline, "0", algorithm=algorithm, n=2)
    changed = pipeline.with_items([Item(second, hidden=True)])
    assert not {first, second} & set(listed(changed, "0", [Event(first)], algorithm=algorithm))
    assert second not in listed(changed, "0", algorithm=algorithm)


def test_subprofiles_give_a_small_taste_its_places(pipeline):
    assert {group(item) for item in listed(pipeline, "9", n=8, algorithm="none")} == {1}
    assert {group(item) for item in listed(pipeline, "9", n=8, algorithm="polytaste", lam=1)} == {1, 2}
    assert [(taste.name, len(taste.items)) for taste in pipeline.tastes(pipeline.profile("9"))] == [
        ("g1", 9),
        ("g2", 3),
    ]


def test_filters_search_the_whole_catalogue_as_it_is_now(pipeline):
    assert {group(item) for item in listed(pipeline, "0", n=50, categories=["g3"])} == {3}
    moved = pipeline.with_items([Item("80", categories={"Music > Jazz > Bebop": 1})])
    assert listed(moved, "0", categories=["Music > Jazz"]) == ["80"]
    assert "80" not in listed(moved, "0", n=50, categories=["g3"])
    assert listed(moved, "0", categories=["unheard of"]) == []


def test_seen_items_can_be_allowed_but_never_disliked_ones(pipeline):
    liked = sorted(seen(DATA, 0))
    again = listed(pipeline, "0", [Event(liked[0], "dislike")], n=100, seen="include")
    assert set(liked) - set(again) == {liked[0]}


def test_a_new_item_is_recommended_to_those_who_like_its_kind(pipeline):
    grown = pipeline.with_items([Item("new", "word2 novelty", {"g2": 1})])
    assert "new" in listed(grown, "2", n=15, algorithm="none")
    assert "new" not in listed(grown, "0", n=13, algorithm="none")
    assert {group(item) for item in listed(grown, None, [Event("new")], n=5, algorithm="none")} == {2}


def test_a_wholly_new_category_is_personal_from_the_first_event(pipeline):
    grown = pipeline.with_items([Item(name, categories={"fresh": 1}) for name in "ab"])
    ranking = grown.recommend(grown.profile(None, [Event("a")]), Query(algorithm="none"))
    assert (ranking.source, grown.catalogue.ids[ranking.items[0]]) == ("personal", "b")


@pytest.mark.parametrize("event", [Event("60", "dislike"), Event("60", "rating", 1)])
def test_a_dislike_pulls_in_nothing(pipeline, event):
    assert listed(pipeline, "0", [event]) == listed(pipeline, "0")
    assert pipeline.recommend(pipeline.profile(None, [event])).source == "popular"


@pytest.mark.parametrize("algorithm", ["none", "subprofile", "polytaste"])
def test_ignored_impressions_make_way_without_counting_as_seen(pipeline, algorithm):
    top = listed(pipeline, "0", algorithm=algorithm)[0]
    assert listed(pipeline, "0", [Event(top, "impression")], algorithm=algorithm)[0] == top
    tired = [Event(top, "impression")] * 8
    assert top not in listed(pipeline, "0", tired, n=5, algorithm=algorithm)
    assert top in listed(pipeline, "0", tired, n=100, algorithm=algorithm)


def test_decay_lets_a_recent_taste_lead():
    events = [Event(str(n), time=0) for n in range(6)] + [Event(str(n), time=86400 * 90) for n in (50, 51)]
    lasting, fading = (quick(DATA, feedback=Feedback(half_life_days=days)) for days in (None, 10))
    assert [group(listed(model, None, events, algorithm="none")[0]) for model in (lasting, fading)] == [0, 2]


@pytest.mark.parametrize(
    ("events", "strength"),
    [
        ([("rating", 3, 11), ("rating", 5, 10)], 3),
        ([("rating", 5, np.nan), ("rating", 3, np.nan)], 3),
        ([("rating", 4, 1), ("dislike", np.nan, 2)], -1),
        ([("view", np.nan, 1)] * 3, 2),
        ([("purchase", 2, 1), ("return", 2, 2)], 0),
    ],
)
def test_what_events_add_up_to_when_trained_and_when_live(pipeline, events, strength):
    kinds, values, times = zip(*events, strict=True)
    trained = Dataset.from_columns("u" * len(events), "7" * len(events), values, kinds, times).preferences()
    live = pipeline.supply.history(pipeline.profile(None, [Event("7", *event) for event in events]))
    assert trained.strength.values.tolist() == live.seen.values.tolist() == [strength]


def test_ratings_that_are_all_equal_are_likes():
    assert len(Dataset.from_columns("ab", "xy", [1, 1]).preferences().likes.values) == 2


def test_similar_items_leave_out_the_item_itself(pipeline):
    items = pipeline.recommend(pipeline.similar("30"), Query(seen="include", algorithm="none")).items
    assert 30 not in items
    assert {group(item) for item in items} == {1}


def test_explanations_name_the_taste_and_the_likes_that_raise_the_score_most(pipeline):
    profile = pipeline.profile("9")
    ranking = pipeline.recommend(profile, Query(n=8, algorithm="polytaste", lam=1, explain=True))
    likes = pipeline.supply.history(profile).likes
    for item, reason in zip(ranking.items, ranking.explanation.reasons, strict=True):
        assert reason.taste == f"g{group(item)}"
        without = {
            liked: pipeline.model.retriever.scorer.score(likes.where(likes.indices != liked))[0, item]
            for liked in likes.indices
            if group(liked) == group(item)
        }
        assert reason.because[0] == min(without, key=without.get)
    assert ranking.explanation.taste_coverage == 1
    assert 0 < ranking.explanation.ild < 1


def test_auto_lambda_is_higher_for_broader_tastes(pipeline):
    narrow, broad = (pipeline.recommend(pipeline.profile(user), Query(lam="auto")).lam for user in "09")
    assert narrow < pipeline.model.defaults.usual_lam < broad


def test_tastes_are_mined_where_items_have_no_categories():
    mined = quick(planted(categories=False))
    members = mined.catalogue.categories.members.to_rows()
    assert members.count >= 4
    assert all(len({group(item) for item in members.row(taste)[0]}) == 1 for taste in range(members.count))
    assert {group(taste.items[0]) for taste in mined.tastes(mined.profile("9"))} == {1, 2}


def test_facets_and_depth():
    taxonomy = Taxonomy(depth=2, facets={"decade": 0.5, "shop": 0})
    given = {"Music > Jazz > Bebop": 4, "Music>Jazz>Cool": 2, "decade:1950s": 4, "shop:3": 4, "": 1}
    assert taxonomy.weigh(given) == {"Music > Jazz": 1, "decade:1950s": 0.5}


@pytest.mark.parametrize("precompute_mb", [0, 10])
@pytest.mark.parametrize(
    "query",
    [
        Query(),
        Query(5, "none"),
        Query(0, "none"),
        Query(30, lam=0, categories=["g1"], exclude=[30], seen="include"),
        Query(5, "mmr", exclude=[3]),
        Query(categories=["g1"]),
        Query(90, seen="include"),
        Query(5, seen="only"),
    ],
)
def test_many_lists_at_once_are_those_of_one_at_a_time(precompute_mb, query):
    pipeline = quick(DATA, "item-knn", precompute_mb=precompute_mb).with_items([Item("4", hidden=True)])
    people = [(str(user), ()) for user in range(40)] + [("1", [Event("70")]), ("nobody", ())]
    together = pipeline.recommend_many((pipeline.profile(*person) for person in people), query)
    alone = [pipeline.recommend(pipeline.profile(*person), query) for person in people]
    assert [each.items.tolist() for each in together] == [each.items.tolist() for each in alone]
