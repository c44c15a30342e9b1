"""Recommender `auto`."""

import subprocess
import sys

import numpy as np
import pytest

from polytaste_models import ALGORITHMS, Dataset, Event, ModelConfig, train
from tests.models.planted import group, listed, planted

DATA = planted()


@pytest.fixture(scope="module")
def tuned():
    return train(DATA)


def test_finds_the_structure_and_keeps_every_algorithm_selectable(tuned):
    findings = tuned.model.findings
    assert findings.recipe.members[0].recommender != "popular"
    assert {point.algorithm for point in findings.tradeoff} == set(ALGORITHMS)
    assert tuned.model.precomputed.lists.lists.count > 0
    assert {group(item) for item in listed(tuned, "2", n=8)} == {2}


def test_the_default_stays_within_the_allowance(tuned):
    assert tuned.model.defaults[:2] == (
        tuned.model.findings.chosen.algorithm,
        tuned.model.findings.chosen.lam,
    )
    assert tuned.model.findings.scores["ndcg"] >= 0.97 * tuned.model.findings.tradeoff[0].ndcg


def test_given_defaults_are_kept(tuned):
    pipeline = train(DATA, ModelConfig(algorithm="mmr", lam=0.42), previous=tuned.model.findings)
    assert pipeline.model.defaults[:2] == ("mmr", 0.42)
    assert pipeline.model.findings.to_json()["chosen"] == {"algorithm": "mmr", "lambda": 0.42}


@pytest.mark.parametrize(("users", "searches"), [(220, False), (500, True)])
def test_a_retrain_searches_again_only_once_the_data_has_doubled(tuned, users, searches):
    stages = set()
    train(planted(users), previous=tuned.model.findings, progress=lambda fraction, stage: stages.add(stage))
    assert ("searching" in stages) == searches


@pytest.mark.parametrize(("users", "items", "rest"), [("a", "x", []), ("aab", "xyx", ["y"])])
def test_copes_with_tiny_data(users, items, rest):
    assert listed(train(Dataset.from_columns(users, items)), users[-1]) == rest


def test_a_wide_sparse_catalogue_trains_in_under_2_gb():
    script = """
import numpy as np
from polytaste_models import Dataset, ModelConfig, train
users = np.arange(50_000).repeat(3)
data = Dataset.from_columns(users, np.random.default_rng(0).permutation(users))
pipeline = train(data, ModelConfig(params={"seconds": 1}, precompute_mb=5))
assert len(pipeline.recommend(pipeline.profile("7")).items) == 10
print(next(line.split()[1] for line in open("/proc/self/status") if line.startswith("VmHWM")))
"""
    if sys.platform != "linux":
        pytest.skip("peak memory is read from /proc")
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    assert int(result.stdout) * 1024 < 2e9


def test_trend_raises_what_is_in_demand_in_a_blend():
    log, users = DATA.log, np.arange(200).repeat(12)
    times = np.random.default_rng(0).random(len(users)) + (log.item % 25 == 0)
    data = Dataset.from_columns(users, log.item, timestamp=times, items=DATA.items)
    pipeline = train(data, ModelConfig(params={"trend": 1}))
    assert listed(pipeline, None, [Event("1"), Event("2")], n=1, algorithm="none") == ["0"]
    assert pipeline.model.findings.validation.split == "replay"


def test_a_smaller_budget_searches_less_and_the_same_each_time(tuned):
    first, second = (train(DATA, ModelConfig(params={"seconds": 0.01})).model.findings for _ in range(2))
    assert first == second and first.search.trials < tuned.model.findings.search.trials
