"""Bad requests get a problem document that names the field and the cause."""

import pytest

from polytaste.api.schemas import limits
from polytaste.store.limits import MAX_ID_LENGTH

LIST = "/v1/users/1/recommendations"


def problem(response, status):
    assert (response.status_code, response.headers["content-type"]) == (status, "application/problem+json")
    document = response.json()
    assert (document["status"], document["request_id"]) == (status, response.headers["x-request-id"])
    assert document["title"] and document["detail"]
    return document


@pytest.mark.parametrize(
    ("path", "field"),
    [
        *[(f"{LIST}?n={value}", "n") for value in (0, 501, "ten", "", 1.5, "1&n=2")],
        *[(f"{LIST}?lambda={value}", "lambda") for value in (-0.1, 1.1, "nan", "inf", "high")],
        (f"{LIST}?algorithm=best", "algorithm"),
        (f"{LIST}?lamda=0.5", "lamda"),
        (f"{LIST}?lambda_=0.5", "lambda_"),
        (f"{LIST}?category=%ff", "url"),
        (f"{LIST}?{'exclude=1&' * (limits.MAX_FILTER_VALUES + 1)}", "exclude"),
        ("/v1/users/%ff/tastes", "url"),
        ("/v1/users/a%00b/tastes", "user_id"),
        (f"/v1/users/{'a' * (MAX_ID_LENGTH + 1)}/tastes", "user_id"),
        ("/v1/popular?window=soon", "window"),
        ("/v1/admin/models?verbose=1", "verbose"),
    ],
    ids=lambda value: value[-24:],
)
def test_a_bad_parameter_is_named(reader, path, field):
    document = problem(reader.http.get(path), 422)
    assert [error["field"] for error in document["errors"]] == [field]


@pytest.mark.parametrize(
    ("path", "body", "field"),
    [
        ("events", "{", "body"),
        ("events", "[]", "body"),
        ("events", "", "events"),
        ("events", '{"events": ' + "[" * 100_000, "body"),
        ("events", '{"events": [{"user_id": "\\ud800", "item_id": 1}]}', "body"),
        ("events", '{"events": [{"user_id": true, "item_id": 1}]}', "events.0.user_id"),
        ("events", '{"events": [{"user_id": 1, "item_id": 1, "value": NaN}]}', "events.0.value"),
        ("events", '{"events": [{"user_id": 1, "item_id": 1, "rating": 5}]}', "events.0.rating"),
        (
            "events",
            '{"events": [' + '{"user_id": 1, "item_id": 1},' * limits.MAX_WRITE_BATCH + "{}]}",
            "events",
        ),
        ("recommendations", '{"n": true}', "n"),
        ("recommendations", '{"lambda_": 0.5}', "lambda_"),
        ("recommendations/batch", '{"user_ids": [' + "1," * limits.MAX_BATCH_USERS + "1]}", "user_ids"),
        ("rerank", '{"candidates": [{"item_id": 1, "score": 1e999}]}', "candidates.0.score"),
        ("admin/train", '{"recommender": "magic"}', "recommender"),
        ("admin/train", '{"name": "../up"}', "name"),
        ("admin/train", '{"params": {"factor": 5}}', "params"),
    ],
    ids=lambda value: value[-24:],
)
def test_a_bad_field_is_named(reader, path, body, field):
    document = problem(reader.http.post(f"/v1/{path}", content=body), 422)
    assert document["errors"][0]["field"].removesuffix(f".{limits.MAX_WRITE_BATCH}.item_id") == field


@pytest.mark.parametrize(("path", "mebibytes"), [("/v1/events", 16), ("/v1/recommendations", 1)])
def test_a_large_body_is_refused_whether_or_not_it_states_its_size(reader, path, mebibytes):
    body = b'{"events": []}'.ljust(mebibytes * 2**20)
    assert reader.http.post(path, content=body).status_code == 200
    for content in (body + b" ", iter([body, b" "])):
        assert f" {mebibytes} MiB" in problem(reader.http.post(path, content=content), 413)["detail"]


def test_a_flood_of_faults_gets_a_short_answer(reader):
    for count, listed in ((500, 20), (20_000, 1)):
        response = reader.http.post("/v1/recommendations", json=dict.fromkeys(map(str, range(count))))
        assert len(problem(response, 422)["errors"]) == listed


def test_unknown_paths_and_methods_are_problems_too(reader):
    problem(reader.http.get("/nowhere"), 404)
    assert "%2F" in problem(reader.http.delete("/v1/users/eu/42"), 404)["detail"]
    response = reader.http.post("/v1/items")
    problem(response, 405)
    assert set(response.headers["allow"].split(", ")) == {"GET", "PUT"}
    assert reader.http.head("/healthz").status_code == 200


def test_an_unexpected_failure_is_logged_and_not_shown(reader, monkeypatch, caplog):
    monkeypatch.setattr(reader.service.serving, "model", {}.__getitem__)
    document = problem(reader.http.get(LIST), 500)
    assert "KeyError" not in str(document)
    assert [record.request_id for record in caplog.records if record.exc_info] == [document["request_id"]]


def test_a_callers_request_id_is_kept_if_it_is_plain(reader):
    def echoed(given):
        return reader.http.get("/healthz", headers={"X-Request-ID": given}).headers["x-request-id"]

    assert echoed("trace-1") == "trace-1"
    assert len({"<b>", echoed("<b>"), echoed("<b>")}) == 3
