"""The ranker's features and chances against literal versions, and its fit against planted outcomes."""

from types import SimpleNamespace

import numpy as np
import pytest

from polytaste_models import Feedback, Rows
from polytaste_models.ranking.fatigue import fatigue
from polytaste_models.ranking.features import Features, features_of
from polytaste_models.ranking.ranker import Ranker
from polytaste_models.training.calibration import fit_ranker
from polytaste_models.training.tradeoff import Sample
from tests.models.candidates import BASE, LIKES, SIZE, RandomCandidates

SEEDS = pytest.mark.parametrize("seed", range(5))


def literal_features(case):
    relative = case.s / case.s[0]
    p_item = relative / relative[:BASE].sum()
    backing = (case.sub / case.sub.max(axis=0)) @ case.p
    p_by_tastes = (case.sub / case.sub.sum(axis=0)) @ case.p
    presence = p_item[:BASE] @ case.w[:BASE]
    from_subprofiles = {
        "subprofile_score": np.array(
            [b / max(a, b) if b else 0 for a, b in zip(case.w @ case.p, backing, strict=True)]
        ),
        "subprofile_lift": np.log(1.5 + p_by_tastes / np.maximum(p_item, 0.05 * p_item[0])),
        "neglect": np.log(0.3 + case.w @ (case.p / (presence + 0.02))),
    }
    return {
        "bias": np.ones(SIZE),
        "log_likes": np.full(SIZE, np.log(1 + LIKES)),
        "log_top_score": np.full(SIZE, np.log(case.s[0])),
        "log_relative_score": np.log(relative),
        **{name: column - column.mean() for name, column in from_subprofiles.items()},
    }


def logistic(weights, features):
    return 1 / (1 + np.exp(-sum(weight * features[name] for name, weight in weights.items())))


@SEEDS
@pytest.mark.parametrize("name", Features._fields)
def test_each_feature_follows_its_formula(seed, name):
    case = RandomCandidates(np.random.default_rng(seed))
    np.testing.assert_allclose(
        getattr(features_of(case.candidates), name), literal_features(case)[name], atol=1e-5
    )


@SEEDS
def test_the_plain_chance_leaves_out_what_the_subprofiles_say(seed):
    random = np.random.default_rng(seed)
    case = RandomCandidates(random)
    features = literal_features(case)
    weights = {name: random.normal(0, 0.5) for name in features}
    plain = weights | {"subprofile_score": 0, "subprofile_lift": 0, "neglect": 0}
    expected = [logistic(plain, features), logistic(weights, features)]
    np.testing.assert_allclose(Ranker(Features(**weights)).chances(case.candidates), expected, atol=1e-5)


@pytest.mark.parametrize("name", ["subprofile_score", "subprofile_lift", "neglect"])
def test_fitting_finds_the_feature_that_outcomes_follow(name):
    random, planted = np.random.default_rng(0), {"bias": -0.5, "log_relative_score": 1, name: 1.5}
    cases = [RandomCandidates(random) for _ in range(400)]
    taken = [random.random(SIZE) < logistic(planted, literal_features(case)) for case in cases]
    judge = SimpleNamespace(relevant=Rows.from_dense(taken))
    weights = fit_ranker([Sample([case.candidates for case in cases], None, None, judge)]).weights._asdict()
    for each in ("log_relative_score", "subprofile_score", "subprofile_lift", "neglect"):
        assert weights[each] == pytest.approx(planted.get(each, 0), abs=0.2), each


def test_fatigue_sets_in_after_patience():
    factors = fatigue(Rows.from_dense([[1, 2, 3, 5, 900]]), Feedback(patience=2, fatigue=0.5))
    assert factors.indices.tolist() == [2, 3, 4]
    np.testing.assert_allclose(factors.values, [0.5, 0.125, 1e-6])
