import json
import sys

import pytest

from polytaste.cli.main import main
from polytaste.store import jobs, versions
from tests.ops.conftest import folders


@pytest.fixture
def command(shop, monkeypatch, capsys):
    """Runs `polytaste`, checks its exit status, and returns what it printed."""
    monkeypatch.setenv("POLYTASTE_HOME", str(shop[0].home))

    def run(line, status=0):
        monkeypatch.setattr(sys, "argv", ["polytaste", *line.split()])
        with pytest.raises(SystemExit) as ended:
            main()
        printed = capsys.readouterr()
        assert ended.value.code == status, printed.err
        return printed.err if status else printed.out

    return run


def rows(text):
    return [" ".join(line.split()) for line in text.splitlines()]


def test_training_comparing_rolling_back_and_pruning(command, shop):
    settings, database = shop
    assert "polytaste train" in command("models list")
    summary = command("train --recommender als --set factors=8")
    first = versions.active(database)["default"].version
    assert summary.startswith("Trained version 1 of default")
    assert f"Validation ndcg {first.findings.scores['ndcg']:.4f}" in rows(summary)

    command("train --set factors=4")
    assert [row[:11] for row in rows(command("models list"))[1:]] == ["default 2 *", "default 1 2"]
    compared = rows(command("models compare 1 2"))
    assert {"Version 1 2 (active)", "params.factors 8 4"} <= set(compared)
    assert not any(row.startswith("seed") for row in compared)

    command("models activate 1")
    assert command("models prune --keep 1") == "default: deleted version 2.\n"
    assert folders(settings) == {first.folder}
    assert json.loads(command("models list --json"))[0]["active"] == 1
    assert "has no version 2; it has 1" in command("models activate 2", status=1)

    command("models delete default")
    assert (versions.models(database), folders(settings)) == ([], set())


def test_listing_and_cancelling_jobs(command, shop):
    failed = jobs.begin(shop[1], "a", {})
    jobs.abandon(shop[1], failed, "No [bold]markup[/] here.")
    queued = jobs.enqueue(shop[1], "b", {})
    assert command(f"jobs cancel {queued.id}") == f"Job {queued.id} is cancelled.\n"
    _, newest, oldest = rows(command("jobs list"))
    assert newest.startswith(f"{queued.id} b") and newest.endswith("cancelled")
    assert oldest.endswith("failed No [bold]markup[/] here.")
    assert [job["id"] for job in json.loads(command("jobs list --json --limit 1"))] == [queued.id]


@pytest.mark.parametrize(
    ("line", "says"),
    [
        ("train --set factors", "NAME=VALUE"),
        ("train --recommender als --set factors=0", "factors"),
        ("train --name a/b", "name"),
        ("models compare", "no model 'default'"),
        ("jobs cancel 123", "no job '123'"),
    ],
)
def test_mistakes_get_a_plain_message(command, line, says):
    assert says in command(line, status=1)


@pytest.mark.parametrize(
    ("name", "value"), [("KEEP_VERSIONS", "0"), ("RETRAIN_HOURS", "daily"), ("ARTIFACTS_URL", "nosuch://x")]
)
def test_so_do_bad_settings(command, monkeypatch, name, value):
    monkeypatch.setenv(f"POLYTASTE_{name}", value)
    assert f"POLYTASTE_{name}" in command("train --recommender popular", status=1)
