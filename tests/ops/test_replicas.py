"""API replicas that share nothing but PostgreSQL and an S3-compatible server."""

from contextlib import ExitStack

import pytest

from polytaste.services import synthetic
from polytaste.store import versions
from polytaste.store.database import Database
from tests.conftest import fresh_settings
from tests.faults.processes import client, free_port, listening, polytaste, ready, until
from tests.ops.conftest import QUICK


@pytest.fixture
def shared(tmp_path):
    with fresh_settings("postgresql", tmp_path / "worker") as settings:
        yield settings.model_copy(update={"artifacts_url": "s3://models/shop", "keep_versions": 1})


@pytest.fixture
def bucket(shared, s3):
    return lambda: s3.get("/models").text


def test_two_replicas_serve_one_version_and_follow_a_retrain(shared, bucket, tmp_path):
    with Database.open(shared) as database, ExitStack() as running:
        synthetic.store(database, users=150, items=120)
        running.enter_context(polytaste(shared, "worker"))
        homes, replicas = [tmp_path / "left", tmp_path / "right"], []
        for home in homes:
            port, own = free_port(), shared.model_copy(update={"home": home})
            running.enter_context(polytaste(own, "serve", "--port", port, "--no-worker"))
            until(lambda port=port: listening(port))
            replicas.append(running.enter_context(client(port)))

        def lists():
            return [
                replica.get("/v1/users/1/recommendations").raise_for_status().json() for replica in replicas
            ]

        replicas[0].post("/v1/admin/train", json=QUICK).raise_for_status()
        until(lambda: all(map(ready, replicas)))
        left, right = lists()
        assert (left["version"], len(left["items"]), left["items"]) == (1, 10, right["items"])
        old = versions.active(database)["default"].version.folder
        assert old in bucket()

        replicas[1].post("/v1/admin/train", json={}).raise_for_status()
        until(lambda: [answer["version"] for answer in lists()] == [2, 2])
        left, right = lists()
        assert left["items"] == right["items"]

        until(lambda: old not in bucket() and not list(tmp_path.glob(f"*/*/{old}")), 30)
        assert len(list(tmp_path.glob("*/model-cache/*"))) == 2
