"""Settings: their groups, and their short names."""

import pytest
from pydantic import ValidationError

from polytaste_models import ModelConfig, ModelError
from polytaste_models.recommenders import METHODS, Popular


def test_short_and_full_names_set_the_same():
    short = {
        "factors": "8",
        "lambda": "0.3",
        "weights.a.b": "5",
        "rating_scale": "0:10",
        "depth": 2,
        "tastes": 4,
    }
    groups = ("params", "diversity", "feedback", "feedback", "taxonomy", "retrieval")
    full = {f"{group}.{name}": value for group, (name, value) in zip(groups, short.items(), strict=True)}
    config = ModelConfig().changed(short, "als", "s")
    assert config == ModelConfig().changed(full, "als", "s")
    assert (config.method.factors, config.diversity.lam, config.taxonomy.depth) == (8, 0.3, 2)
    assert (config.feedback.weights, config.feedback.rating_scale) == ({"a.b": 5}, (0, 10))
    assert config.retrieval.tastes == 4


def test_another_recommender_starts_afresh_and_none_restores_a_default():
    config = ModelConfig(recommender="als", pool="s", params={"factors": 8}, lam=0.3, tastes=4)
    other = config.changed({"tastes": "none"}, "ease")
    assert (other.params, other.pool, other.diversity.lam, other.retrieval.tastes) == ({}, None, 0.3, 20)


def test_a_keyword_joins_its_group():
    config = ModelConfig(feedback={"patience": 5}, half_life_days=90, candidates=7)
    assert (config.feedback.patience, config.feedback.half_life_days, config.retrieval.candidates) == (
        5,
        90,
        7,
    )
    with pytest.raises(ValidationError, match="candidats"):
        ModelConfig(candidats=7)


@pytest.mark.parametrize(
    ("name", "value"),
    [("factor", 3), ("factors", "many"), ("lambda", 2), ("feedback.factors", 3), ("seed.x", 1)],
)
def test_a_bad_setting_is_named(name, value):
    with pytest.raises(ModelError, match=name):
        ModelConfig().changed({name: value}, "als")


def test_no_setting_shadows_another(monkeypatch):
    class Deep(Popular):
        depth: int = 1

    monkeypatch.setitem(METHODS, "popular", Deep)
    with pytest.raises(ModelError, match=r"taxonomy\.depth or params\.depth"):
        ModelConfig().changed({"depth": 3}, "popular")
    config = ModelConfig().changed({"params.depth": 3}, "popular")
    assert (config.method.depth, config.taxonomy.depth) == (3, None)
