"""Jobs, versions, defaults, figures and uploads."""

import gzip

import pytest

from polytaste.api.routes import upload
from polytaste.store import jobs
from tests.api.site import ITEMS, USERS, refusal


def test_jobs_are_queued_listed_and_cancelled(empty, monkeypatch):
    response = empty.http.post("/v1/admin/train", json={})
    assert response.status_code == 202
    first, second = response.json()["job_id"], empty.client.train("other", recommender="ease").job_id
    assert [job.job_id for job in empty.client.list_jobs().jobs] == [second, first]
    job = empty.client.get_job(first)
    assert (job.model, job.status, job.progress, job.error) == ("default", "queued", 0, None)
    monkeypatch.setattr(jobs, "MAX_QUEUED", 2)
    assert refusal(empty.client.train).status == 429
    assert empty.client.cancel_job(first).status == "cancelled"
    assert refusal(empty.client.get_job, "nope").status == 404


def test_versions_are_listed_pruned_and_deleted(site):
    site.train()
    site.train(recommender="ease")
    site.client.activate("default", 1)
    [model] = site.client.list_models().models
    listed = [(each.version, each.active, each.recommender) for each in model.versions]
    assert listed == [(3, False, "ease"), (2, False, "als"), (1, True, "als")]
    detail = site.client.get_version("default", 1)
    assert (detail.users, detail.items, detail.config["params"]["factors"]) == (USERS, ITEMS, 8)
    assert site.client.prune("default", 2).deleted == [2]
    assert refusal(site.client.activate, "default", 2).status == 404
    assert refusal(site.client.activate, "nope", 1).status == 404
    site.client.delete_model("default")
    assert refusal(site.client.recommend, "1").status == 503


def test_a_version_shows_its_scores_and_trade_off(reader):
    reader.train("scored", "ease", validation=True)
    assert reader.client.get_version("scored", 1).scores["ndcg"] > 0
    served = {model.name: model for model in reader.client.served_models().models}
    assert {"algorithm", "lambda", "ndcg"} <= set(served["scored"].tradeoff[0])


def test_an_admins_defaults_outlast_retrains_until_taken_back(site):
    def defaults():
        answer = site.client.recommend("1")
        return answer.algorithm, answer.lambda_

    trained = defaults()
    site.client.put_items([{"item_id": "vase", "categories": ["Pottery"]}])
    assert site.client.set_defaults("default", "dpp", 0.25).algorithm == "dpp"
    assert defaults() == ("dpp", 0.25)
    assert site.top("1", category="Pottery") == ["vase"]
    site.train()
    assert defaults() == ("dpp", 0.25)
    site.client.set_defaults("default")
    assert defaults() == trained


def test_stats_and_metrics_count_traffic_and_fallbacks(site):
    for user in ("1", "2", "3", "nobody"):
        site.client.recommend(user)
    site.client.add_events([{"user_id": "new", "item_id": "1"}])
    stats = site.client.stats()
    assert (stats.users, stats.items, stats.jobs["succeeded"]) == (USERS + 1, ITEMS, 1)
    expected = {"requests": 5, "server_errors": 0, "events": 1, "lists": 4, "fallback_share": 0.25}
    assert stats.traffic.model_dump() == expected
    text = site.ask("GET", "/metrics").text
    assert '_count{method="GET",route="/v1/users/{user_id}/recommendations",status="200"} 4.0' in text
    assert 'polytaste_model_version{model="default"} 1.0' in text


def test_an_upload_is_previewed_then_served_at_once(site):
    first = site.top("1")[0]
    file = ("events", "orders.csv.gz", gzip.compress(f"who,item_id\n1,{first}\n".encode()))
    options = {"column": ["user=who"], "event_type": "purchase"}
    preview = site.client.upload(*file, dry_run=True, **options)
    assert (preview["event_types"], preview["new_events"]) == ({"purchase": 1}, 0)
    assert site.top("1")[0] == first
    assert site.client.upload(*file, **options)["new_events"] == 1
    assert first not in site.top("1", n=500)
    site.client.upload("items", "items.csv", b"item_id,title,categories\nvase,Vase,Pottery\n")
    assert site.top("1", category="Pottery") == ["vase"]


def test_a_bad_upload_names_its_cause_and_not_the_servers_folders(reader, monkeypatch):
    problem = refusal(reader.client.upload, "events", "bad.csv", b"user_id,item_id,rating\n1,2,lots\n")
    assert problem.status == 422
    assert "bad.csv" in problem.detail and "polytaste-upload" not in problem.detail
    [route] = upload.router.routes
    assert route.body_limit == 2 * 2**30
    monkeypatch.setattr(route, "body_limit", 10)
    assert refusal(reader.client.upload, "events", "big.csv", b"x" * 11).status == 413


@pytest.mark.parametrize("name", ["../up.csv", "/root.csv", "..", "", "é" * 150])
def test_an_uploads_name_is_a_plain_file_name(reader, name):
    assert refusal(reader.client.upload, "events", name, b"").errors[0].field == "filename"
