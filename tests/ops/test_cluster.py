"""Training on a real Dask scheduler with two worker processes."""

import os
import sys
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import pytest

from polytaste.errors import Unavailable
from polytaste.services import synthetic
from polytaste.services.training.building import train_now
from polytaste.store import artifacts
from polytaste_models import ModelConfig, ModelError, Query, train
from tests.faults.processes import ROOT, Service, free_port, listening, until

cluster = pytest.importorskip(
    "polytaste.services.training.cluster", reason="the cluster extra is not installed"
)

DASK = Path(sys.executable).with_name("dask")
LOOPBACK = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")


@pytest.fixture(scope="module")
def dask(tmp_path_factory):
    """The scheduler's address, and its workers."""
    port, folder = free_port(), tmp_path_factory.mktemp("dask")
    address = f"tcp://127.0.0.1:{port}"
    options = {"log": folder / "log", "cwd": folder, "env": {**os.environ, "PYTHONPATH": str(ROOT)}}
    with ExitStack() as running:
        running.enter_context(Service(DASK, "scheduler", "--port", port, *LOOPBACK, **options))
        until(lambda: listening(port))
        worker = (DASK, "worker", address, "--no-nanny", "--nthreads", 1, *LOOPBACK)
        yield address, [running.enter_context(Service(*worker, **options)) for _ in range(2)]


@pytest.fixture
def runner(dask):
    address, workers = dask
    for worker in workers:
        if worker.process.poll() is not None:
            worker.start()
    with cluster.connect(address) as waiting:
        waiting._client.wait_for_workers(2, timeout=120)
    with cluster.connect(address) as connected:
        yield connected


def scale(part, factor):
    if factor is None:
        raise ModelError("no factor")
    return part * factor, os.getpid()


def assert_same_lists(remote, local):
    for algorithm in ("none", "subprofile"):
        query, shared = Query(10, algorithm, 0.5), []
        for user in local.histories.user_ids[:50]:
            ours, theirs = (model.recommend(model.profile(user), query) for model in (remote, local))
            both, here, there = np.intersect1d(ours.items, theirs.items, return_indices=True)
            np.testing.assert_allclose(ours.scores[here], theirs.scores[there], rtol=1e-2, atol=1e-4)
            shared.append(len(both) / 10)
        assert np.mean(shared) >= 0.99


def test_parts_are_sent_once_and_spread_over_the_workers(runner, monkeypatch):
    sent, scatter = [], runner._client.scatter
    monkeypatch.setattr(
        runner._client, "scatter", lambda data, **kw: sent.append(data) or scatter(data, **kw)
    )
    parts, others = [np.full(100_000, number) for number in range(12)], [np.ones(3)]
    for factor in range(1, 4):
        results, processes = zip(*runner.map(scale, parts, factor), strict=True)
        assert [result[0] for result in results] == [number * factor for number in range(12)]
        assert len(set(processes) - {os.getpid()}) == 2
        assert next(runner.map(scale, others, factor))[0].sum() == 3 * factor
    assert [len(data) for data in sent if isinstance(data, list)] == [12, 1]


def test_an_error_in_a_part_arrives_as_itself(runner):
    with pytest.raises(ModelError, match="no factor"):
        list(runner.map(scale, [1, 2], None))


@pytest.mark.parametrize(
    ("recommender", "pool"), [("plsa", "fold-in"), ("als", "fold-in"), ("plsa", "cs"), ("auto", None)]
)
def test_results_match_local_training(runner, monkeypatch, recommender, pool):
    tasks, submit = [], runner._client.submit
    monkeypatch.setattr(runner._client, "submit", lambda *args, **kw: tasks.append(1) or submit(*args, **kw))
    dataset = synthetic.dataset(users=200, items=120)
    config = ModelConfig().changed(
        {} if recommender == "auto" else {"factors": 8, "passes": 10}, recommender, pool
    )
    assert_same_lists(train(dataset, config, runner=runner), train(dataset, config))
    assert len(tasks) >= 4


def test_a_job_survives_a_worker_killed_mid_run(runner, dask, shop, monkeypatch):
    (address, workers), (settings, _) = dask, shop
    passes, run = [], cluster.ClusterRunner.map

    def killing(self, *work):
        passes.append(1)
        for result in run(self, *work):
            if len(passes) == 5 and workers[0].process.poll() is None:
                workers[0].kill()
            yield result

    monkeypatch.setattr(cluster.ClusterRunner, "map", killing)
    request = {
        "recommender": "plsa",
        "pool": "cs",
        "params": {"factors": 8, "passes": 10, "validation": False},
    }
    remote = train_now(settings.model_copy(update={"cluster": address}), **request)
    assert workers[0].process.poll() is not None and len(passes) > 5
    assert_same_lists(
        artifacts.load(settings, remote.folder),
        artifacts.load(settings, train_now(settings, **request).folder),
    )


def test_an_absent_scheduler_fails_the_job_plainly(shop, monkeypatch):
    monkeypatch.setattr(cluster, "CONNECT_SECONDS", 0.3)
    with pytest.raises(Unavailable, match="Cannot reach the Dask scheduler"):
        train_now(shop[0].model_copy(update={"cluster": f"tcp://127.0.0.1:{free_port()}"}))
