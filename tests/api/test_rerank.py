import pytest

from polytaste_models.names import ALGORITHMS
from tests.api.site import ids, refusal


def candidates(scores, categories="ab"):
    return [
        {"item_id": f"c{place}", "score": score, "categories": [categories[place % len(categories)]]}
        for place, score in enumerate(scores)
    ]


@pytest.mark.parametrize("scores", [[-1, -2, -3], [1, -1], [2, 2, 2], [1e308, 1e307, -1e308], [0], []])
def test_scores_on_any_scale_give_a_repeatable_list(reader, scores):
    given = candidates(scores)
    base = [each["item_id"] for each in given]
    for algorithm in ALGORITHMS:
        assert ids(reader.client.rerank(given, algorithm=algorithm, lambda_=0)) == base
        answer = reader.client.rerank(given, algorithm=algorithm, lambda_=0.7)
        assert answer == reader.client.rerank(given, algorithm=algorithm, lambda_=0.7)
        assert sorted((item.item_id, item.score) for item in answer.items) == list(
            zip(base, scores, strict=True)
        )


def test_it_needs_no_model(empty):
    assert ids(empty.client.rerank(candidates([0.9, 0.8, 0.7], "aab"), n=2, lambda_=0.9)) == ["c0", "c2"]
    assert refusal(empty.client.rerank, candidates([1]), user_id="1").status == 503


def test_vectors_tell_candidates_apart(reader):
    vectors = ([1, 0], [1, 0.01], [0, 1])
    given = [{"item_id": f"c{at}", "score": 9 - at, "vector": vector} for at, vector in enumerate(vectors)]
    assert ids(reader.client.rerank(given, n=2, lambda_=0.9)) == ["c0", "c2"]


def test_tastes_decide_what_is_covered(reader):
    answer = reader.client.rerank(candidates([3, 2, 1], "abc"), algorithm="xquad", lambda_=1, tastes=["c"])
    assert ids(answer)[0] == "c2"


def test_the_catalogue_supplies_categories_and_titles_and_hides_items(reader):
    labels = {"r1": "Drama", "r2": "Drama", "r3": "Comedy", "r4": "Horror"}
    reader.client.put_items(
        {"item_id": name, "title": name.upper(), "categories": [label], "hidden": name == "r4"}
        for name, label in labels.items()
    )
    given = [{"item_id": name, "score": 9 - at} for at, name in enumerate(labels)]
    assert [item.title for item in reader.client.rerank(given, lambda_=0.9).items] == ["R1", "R3", "R2"]
    reader.client.add_events([{"user_id": "laughs", "item_id": "r3"}])
    assert ids(reader.client.rerank(given, algorithm="xquad", lambda_=1, user_id="laughs"))[0] == "r3"


@pytest.mark.parametrize(
    ("second", "cause"),
    [({"item_id": "a"}, "appears 2 times"), ({"item_id": "b", "vector": [1]}, "one length")],
)
def test_inconsistent_candidates_are_refused(reader, second, cause):
    problem = refusal(reader.client.rerank, [{"item_id": "a", "score": 1}, {"score": 0, **second}])
    assert problem.status == 422
    assert cause in problem.detail
