"""The files of a model."""

import json
import re

import numpy as np
import pytest

from polytaste_models import Dataset, ModelError, load, save
from tests.models.planted import listed, planted, quick

DATA = planted()


@pytest.fixture(scope="module")
def pipeline():
    return quick(DATA, "auto")


@pytest.mark.parametrize("name", ["arrays.bin", "histories.bin", "manifest.json"])
@pytest.mark.parametrize(
    "damage", [lambda data: data[:-70], lambda data: data.replace(b"0", b"1", 9), lambda _: b""]
)
def test_a_damaged_model_does_not_load(pipeline, tmp_path, name, damage):
    save(pipeline, tmp_path)
    (tmp_path / name).write_bytes(damage((tmp_path / name).read_bytes()))
    with pytest.raises(ModelError, match="damaged"):
        load(tmp_path)


def test_a_later_format_asks_for_a_later_release(tmp_path):
    (tmp_path / "manifest.json").write_text('{"format": 3}')
    with pytest.raises(ModelError, match="newer Polytaste"):
        load(tmp_path)


def test_arrays_have_names_and_no_class_is_named(pipeline, tmp_path):
    save(pipeline, tmp_path)
    text = (tmp_path / "manifest.json").read_text()
    arrays = json.loads(text)["pipeline"]["arrays"]
    assert re.findall("[A-Z]", text) == []
    assert arrays["model/retriever/scorer/scorers/0/steps"]["shape"] == [100, 100]
    assert {name.split("/")[0] for name, place in arrays.items() if place["file"] == "arrays.bin"} == {
        "model",
        "catalogue",
    }


def test_vectors_are_stored_once(tmp_path):
    vectors = np.random.default_rng(0).normal(size=(100, 2_000)).astype(np.float32)
    items = [item._replace(vector=vector) for item, vector in zip(DATA.items, vectors, strict=True)]
    save(
        quick(Dataset(DATA.user_ids, items, DATA.type_names, DATA.log), "content", precompute_mb=0), tmp_path
    )
    assert vectors.nbytes < (tmp_path / "arrays.bin").stat().st_size < 1.25 * vectors.nbytes


def test_a_loaded_model_can_be_saved_over_its_own_files(pipeline, tmp_path):
    save(pipeline, tmp_path)
    loaded = load(tmp_path)
    save(loaded, tmp_path)
    assert listed(loaded, "9") == listed(load(tmp_path), "9") == listed(pipeline, "9")
