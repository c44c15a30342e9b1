"""The homes of earlier releases open whole, on both databases, and give the answers that they gave."""

import json
import tarfile
from pathlib import Path

import psycopg
import pytest
from sqlalchemy import make_url

from polytaste_models import ModelConfig
from tests.api.site import running
from tests.ops.released_homes import MODELS, USERS, ask


@pytest.fixture
def upgraded(settings, tmp_path):
    with tarfile.open(Path(__file__).with_name("homes-0.1.0.tar.xz")) as archive:
        archive.extractall(tmp_path, filter="data")
    (tmp_path / ("postgresql" if settings.database_url else "sqlite")).rename(settings.home)
    if settings.database_url:
        url = make_url(settings.database_url).set(drivername="postgresql")
        with psycopg.connect(url.render_as_string(hide_password=False)) as connection:
            connection.execute((settings.home / "database.sql").read_text())
    with running(settings) as site:
        yield site


def roughly(answer):
    """Sums of 32-bit numbers differ in their last digits between processors."""
    if isinstance(answer, dict):
        return {key: roughly(value) for key, value in answer.items()}
    if isinstance(answer, list):
        return [roughly(value) for value in answer]
    return pytest.approx(answer, rel=1e-3, abs=1e-5) if isinstance(answer, float) else answer


def as_released(answer, recorded):
    """Without the fields that have been added since."""
    if isinstance(answer, dict) and isinstance(recorded, dict):
        added = {"attributes", "next_cursor"} - recorded.keys()
        return {
            key: as_released(value, recorded.get(key)) for key, value in answer.items() if key not in added
        }
    if isinstance(answer, list) and isinstance(recorded, list) and recorded:
        return [as_released(value, recorded[0]) for value in answer]
    return answer


def personal(answer):
    """Popular items are counted afresh, by today's rule, under any model."""
    if "results" in answer:
        return [personal(each) for each in answer["results"]]
    return len(answer["items"]) if answer.get("source") == "popular" else answer


def test_every_list_is_the_same(upgraded):
    recorded = json.loads((upgraded.service.settings.home / "answers.json").read_text())
    assert len(recorded) > 400
    for *question, answer in recorded:
        assert personal(as_released(ask(upgraded.http, *question), answer)) == roughly(personal(answer)), (
            question
        )


def test_it_retrains_as_configured_and_rolls_back(upgraded):
    before = {name: upgraded.top("u1", model=name) for name in MODELS}
    for name in MODELS:
        version = upgraded.train(name, None, seed=0)
        # One user was erased, and one came after the first training.
        assert (version.number, version.users) == (2, USERS)
        released = upgraded.client.get_version(name, 1).config
        assert ModelConfig.model_validate(version.config) == ModelConfig.model_validate(released)
        upgraded.client.activate(name, 1)
        assert upgraded.top("u1", model=name) == before[name]
