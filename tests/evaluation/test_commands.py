"""`polytaste evaluate` and `polytaste reproduce`, as a user runs them."""

import json
import re

import numpy as np
import pytest
from typer.testing import CliRunner

from polytaste.cli.main import app
from polytaste.errors import PolytasteError
from polytaste.services import synthetic
from polytaste.settings import Settings
from polytaste.store import versions
from polytaste.store.database import Database
from polytaste_models import ALGORITHMS, ModelError
from polytaste_models.evaluation.metrics import METRICS


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def store():
    with Database.open(Settings()) as database:
        synthetic.store(database, users=100, items=150)
        yield database


def events():
    data = synthetic.dataset(users=100, items=150)
    users = np.arange(100).repeat(np.diff(data.log.indptr))
    return data.items, zip(users, data.log.item, data.log.value.astype(int), strict=True)


@pytest.fixture
def movies(tmp_path):
    """A folder in MovieLens 1M's format, without usable timestamps."""
    (items, ratings), folder = events(), tmp_path / "movies"
    folder.mkdir()
    lines = (f"{n}::{item.title}::{'|'.join(item.categories)}\n" for n, item in enumerate(items))
    (folder / "movies.dat").write_text("".join(lines), "latin-1")
    (folder / "ratings.dat").write_text("".join(f"{u}::{i}::{r}::0\n" for u, i, r in ratings))
    return folder


@pytest.fixture
def music(tmp_path):
    """A folder in HetRec Last.fm's format."""
    (items, plays), folder = events(), tmp_path / "music"
    tags = sorted({name for item in items for name in item.categories})
    tagged = [
        (1, n, tags.index(name), 1, 1, 2010) for n, item in enumerate(items) for name in item.categories
    ]
    folder.mkdir()
    for name, header, rows in [
        ("artists", "id name url pictureURL", [(n, item.title, "", "") for n, item in enumerate(items)]),
        ("tags", "tagID tagValue", enumerate(tags)),
        ("user_artists", "userID artistID weight", plays),
        ("user_taggedartists", "userID artistID tagID day month year", tagged),
    ]:
        lines = ("\t".join(map(str, row)) + "\n" for row in [header.split(), *rows])
        (folder / f"{name}.dat").write_text("".join(lines), "utf-8")
    return folder


def run(line, *more):
    result = CliRunner().invoke(app, [*line.split(), *map(str, more)], catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result


def report(tmp_path, name):
    return json.loads((tmp_path / "polytaste-report" / f"{name}.json").read_bytes())


def test_a_bare_evaluate_sweeps_every_algorithm_on_the_store(store, tmp_path):
    printed = run("evaluate").stdout
    results = report(tmp_path, "evaluation")["results"]
    assert {row["algorithm"] for row in results} == {*ALGORITHMS, "default"}
    assert {row["model"] for row in results} == {"auto", "popular"}
    for row in results:
        assert list(row["metrics"]) == list(METRICS)
        assert f"{row['metrics']['alpha_ndcg']:.4f}" in printed
    page = (tmp_path / "polytaste-report" / "evaluation.html").read_text("utf-8")
    assert "α-nDCG against λ" in page and "Accuracy against ILD" in page
    assert not re.search(r"<script|src=|href=\"(?!data:)|url\(|@import", page)
    assert versions.models(store) == []


def test_files_are_evaluated_without_a_store(movies, tmp_path):
    run(
        "evaluate --recommender als:factors=4,mf --pool cs --pool s --algorithm subprofile,mmr",
        movies,
        "--lambda",
        "0,.5,auto",
        "--folds",
        2,
    )
    found = report(tmp_path, "evaluation")
    tried = [
        (row["algorithm"], row["pool"], row["lambda"]) for row in found["results"] if row["model"] == "mf"
    ]
    pairs = [("subprofile", "cs"), ("subprofile", "s"), ("mmr", None)]
    assert tried[2:] == [(*pair, lam) for pair in pairs for lam in (0.5, "auto")]
    assert found["models"]["mf"]["rmse"] > 0
    assert len(found["models"]["als:factors=4"]["folds"]) == 2
    assert not (tmp_path / "polytaste-data").exists()


def test_a_stored_model_is_retrained_as_configured_and_asked_as_served(store, tmp_path):
    run("train --name shop --recommender als --set factors=3")
    versions.set_defaults(store, "shop", "dpp", 0.3)
    run("evaluate --model shop --algorithm none --split temporal")
    found = report(tmp_path, "evaluation")
    assert found["models"]["model shop"]["config"]["params"] == {"factors": 3}
    assert [(row["algorithm"], row["lambda"]) for row in found["results"]] == [("none", 0), ("dpp", 0.3)]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("evaluate --split temporal", "needs timestamps"),
        ("evaluate --algorithm best", "no algorithm 'best'"),
        ("evaluate --recommender best", "best"),
        ("evaluate --pool x", "no pool 'x'"),
        ("evaluate --lambda nan", "from 0 to 1"),
        ("evaluate --metric map", "no metric 'map'"),
        ("evaluate --test-share 1.5", "between 0 and 1"),
        ("evaluate --model absent", "no model 'absent'"),
        ("evaluate --recommender als:factors", "NAME=VALUE"),
        ("evaluate --output movies/movies.dat", "Cannot write the report"),
        ("reproduce --recommender als", "plsa and listrank"),
    ],
)
def test_bad_choices_are_named_and_nothing_is_written(movies, tmp_path, options, cause):
    with pytest.raises((PolytasteError, ModelError), match=cause):
        run(options, movies)
    assert not (tmp_path / "polytaste-report").exists()


def test_reproduce_sets_every_cell_of_table_1_beside_the_paper(movies, tmp_path):
    result = run("reproduce --folds 2 --set passes=10", movies)
    found = report(tmp_path, "reproduction")
    assert len(found["table"]) == 104
    text = (tmp_path / "polytaste-report" / "reproduction.md").read_text("utf-8")
    for cell in found["table"]:
        assert f"{cell['ours']['value']:.4f}" in text and f"{cell['paper']['value']:.4f}" in text
    best = next(c for c in found["table"] if (c["row"], c["method"], c["metric"]) == ("best", "CS", "err_ia"))
    curve = [
        row["metrics"]["err_ia"] for row in found["results"] if (row["model"], row["pool"]) == ("plsa", "cs")
    ]
    assert (len(curve), max(curve)) == (10, best["ours"]["value"])
    assert (tmp_path / "polytaste-report" / "figure-3.svg").exists()
    assert "Fold 2, listrank" in result.stderr


def test_reproduce_times_all_tags_against_the_top_ones(music, tmp_path):
    printed = run("reproduce --recommender plsa --set passes=10", music).stdout
    assert report(tmp_path, "reproduction")["protocol"]["test_share"] == 0.4
    assert "Table 2: pLSA" in printed
    assert re.search(r"all +top +CS.*\npLSA +[\d,]+ µs +[\d,]+ µs", printed)
