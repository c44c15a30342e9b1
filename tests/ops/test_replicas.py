"""API replicas that share nothing but PostgreSQL and an S3-compatible server."""

import os
import sys
from contextlib import ExitStack

import httpx
import pytest

from polytaste.services import synthetic
from polytaste.store import versions
from polytaste.store.database import Database
from tests.conftest import fresh_settings
from tests.faults.processes import Service, client, free_port, listening, polytaste, ready, until
from tests.ops.conftest import QUICK

pytest.importorskip("s3fs", reason="the s3 extra is not installed")


@pytest.fixture
def shared(tmp_path):
    with fresh_settings("postgresql", tmp_path / "worker") as settings:
        yield settings.model_copy(update={"artifacts_url": "s3://models/shop", "keep_versions": 1})


@pytest.fixture
def bucket(shared, monkeypatch):
    """A local S3 server, and an environment in which the S3 client can think of no other."""
    port = free_port()
    endpoint = f"http://127.0.0.1:{port}"
    for name in [name for name in os.environ if name.startswith(("AWS_", "FSSPEC_"))]:
        monkeypatch.delenv(name)
    for name, value in {
        "FSSPEC_S3_ENDPOINT_URL": endpoint,
        "AWS_ENDPOINT_URL": endpoint,
        "AWS_ACCESS_KEY_ID": "dummy",
        "AWS_SECRET_ACCESS_KEY": "dummy",
        "AWS_DEFAULT_REGION": "us-east-1",
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_CONFIG_FILE": os.devnull,
        "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
    }.items():
        monkeypatch.setenv(name, value)
    with Service(sys.executable, "-m", "moto.server", "-H", "127.0.0.1", "-p", port):
        until(lambda: listening(port))
        httpx.put(f"{endpoint}/models", timeout=60, trust_env=False).raise_for_status()
        yield lambda: httpx.get(f"{endpoint}/models", trust_env=False).text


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
