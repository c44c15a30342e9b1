"""What the list routes answer while nothing changes."""

import math

import pytest

from polytaste.api.schemas.lists import ItemList, Tastes
from polytaste.services import synthetic
from polytaste_models.names import ALGORITHMS, RECOMMENDERS
from tests.api.site import ITEMS, USERS, ids, refusal

DATA = synthetic.dataset(USERS, ITEMS)


def seen(user):
    at = list(DATA.user_ids).index(user)
    return {DATA.items[item].item_id for item in DATA.log.item[DATA.log.indptr[at] : DATA.log.indptr[at + 1]]}


def within(*categories):
    return {item.item_id for item in DATA.items if set(categories) & set(item.categories)}


def test_a_list_names_its_user_model_and_settings(reader):
    answer = reader.http.get("/v1/users/1/recommendations?algorithm=subprofile&lambda=0.5").json()
    items, cursor = answer.pop("items"), answer.pop("next_cursor")
    assert answer == {
        "user_id": "1",
        "model": "default",
        "version": 1,
        "algorithm": "subprofile",
        "lambda": 0.5,
        "source": "personal",
    }
    titles = {item.item_id: item.title for item in DATA.items}
    assert [list(item) for item in items] == [["item_id", "title", "score"]] * 10
    assert all(item["title"] == titles[item["item_id"]] for item in items)
    assert cursor


@pytest.mark.parametrize(
    ("path", "shape"),
    [("/v1/users/1/recommendations?explain=true&fields=*", ItemList), ("/v1/users/1/tastes", Tastes)],
)
def test_answers_built_by_hand_have_exactly_the_documented_fields(reader, path, shape):
    response = reader.http.get(path)
    assert shape.model_validate_json(response.content, strict=True).model_dump() == response.json()


@pytest.mark.parametrize("recommender", RECOMMENDERS)
def test_every_recommender_serves_every_algorithm(reader, recommender):
    reader.train(recommender, recommender)
    reader.client.add_events([{"user_id": recommender, "item_id": "1"}])
    for user, history in (("3", seen("3")), (recommender, {"1"}), ("nobody", set())):
        base = reader.top(user, model=recommender, algorithm="none", n=20)
        for algorithm in ALGORITHMS:
            options = {"model": recommender, "algorithm": algorithm, "n": 20}
            assert reader.top(user, lambda_=0, **options) == base, (user, algorithm)
            for lam in (0.5, 1, "auto"):
                answer = reader.client.recommend(user, lambda_=lam, explain=lam == 0.5, **options)
                assert len(set(ids(answer)) - history) == 20, (user, algorithm, lam)
                assert all(math.isfinite(item.score) for item in answer.items)
                assert 0 <= answer.lambda_ <= 1


def test_full_diversity_differs_from_the_order_of_relevance(reader):
    base = reader.client.recommend("1", algorithm="none", n=20)
    scores = [item.score for item in base.items]
    assert scores == sorted(scores, reverse=True)
    assert reader.top("1", algorithm="subprofile", lambda_=1, n=20) != ids(base)


def test_distance_and_aspects_reach_the_rerankers(reader):
    lists = [reader.top("1", algorithm="mmr", lambda_=0.8, distance=each) for each in ("category", "vector")]
    assert lists[0] != lists[1]
    assert len(reader.top("1", algorithm="xquad", aspects="all")) == 10


def test_an_unknown_user_gets_a_list_labelled_popular(reader):
    answer = reader.client.recommend("nobody")
    assert (answer.source, len(answer.items)) == ("popular", 10)
    assert reader.client.tastes("nobody").tastes == []


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_a_list_fills_from_the_whole_catalogue(reader, algorithm):
    answer = reader.client.recommend("2", n=500, algorithm=algorithm)
    assert sorted(ids(answer)) == sorted({item.item_id for item in DATA.items} - seen("2"))
    assert answer.next_cursor is None


def test_category_filters_find_every_eligible_item(reader):
    found = reader.top("2", n=500, category=["Western", "Musical"])
    assert set(found) == within("Western", "Musical") - seen("2")
    assert reader.top("2", category="no such category") == []


def test_exclusions_are_dropped_and_unknown_ones_ignored(reader):
    base = reader.top("2", algorithm="none", n=12)
    assert reader.top("2", algorithm="none", exclude=[*base[:2], "no such item"]) == base[2:]


def test_seen_items_appear_only_when_allowed(reader):
    at = list(DATA.user_ids).index("2")
    own = slice(*DATA.log.indptr[at : at + 2])
    disliked = {DATA.items[item].item_id for item in DATA.log.item[own][DATA.log.value[own] < 3]}
    assert disliked and seen("2") - set(reader.top("2", n=500, allow_seen=True)) == disliked


def test_explanations_name_the_users_own_tastes_and_history(reader):
    answer = reader.client.recommend("4", explain=True, algorithm="subprofile")
    tastes = reader.client.tastes("4", n=2).tastes
    assert sum(taste.weight for taste in tastes) == pytest.approx(1, abs=1e-4)
    assert all(0 < len(taste.items) <= 2 and taste.size >= len(taste.items) for taste in tastes)
    because = {each.item_id for item in answer.items for each in item.reason.because}
    assert because and because <= seen("4")
    assert {item.reason.taste for item in answer.items} - {None} <= {taste.name for taste in tastes}
    assert 0 < answer.explanation.ild <= 1


def test_a_visitor_gets_a_personal_list_and_is_not_stored(reader):
    events = [{"item_id": item} for item in sorted(within("Horror"))[:4]]
    before = reader.client.stats().events
    answer = reader.client.recommend_for_visitor(events, n=500)
    assert (answer.source, answer.user_id, len(answer.items)) == ("personal", None, ITEMS - 4)
    assert reader.client.visitor_tastes(events).tastes[0].name == "Horror"
    assert set(ids(reader.client.recommend_for_visitor(events, category="Drama"))) <= within("Drama")
    assert reader.client.recommend_for_visitor([{"item_id": "no such item"}]).source == "popular"
    assert reader.client.stats().events == before


def test_a_batch_gives_what_single_requests_give(reader):
    reader.client.add_events([{"user_id": "changed", "item_id": "5"}])
    users = ["7", "nobody", 8, "changed", "7"]
    options = {"algorithm": "subprofile", "lambda_": 0.4, "exclude": [1, 2]}
    results = reader.client.recommend_batch(users, **options).results
    assert [each.user_id for each in results] == [str(user) for user in users]
    assert [ids(each) for each in results] == [reader.top(user, **options) for user in users]


def test_similar_items_leave_out_the_item_itself(reader):
    assert set(ids(reader.client.similar("9", n=500))) == {item.item_id for item in DATA.items} - {"9"}
    assert refusal(reader.client.similar, "no such item").status == 404


def test_an_unknown_model_is_not_found(reader):
    problem = refusal(reader.client.recommend, "1", model="nope")
    assert (problem.status, problem.errors[0].field) == (404, "model")
    assert "default" in problem.detail
