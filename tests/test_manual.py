"""The manual's commands and examples run as written, on small generated files, against a real server."""

import ast
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import typer
from typer.testing import CliRunner

from polytaste.cli.main import app
from polytaste.services import synthetic
from polytaste.services.training import building
from polytaste.settings import Settings
from polytaste.store.database import Database
from polytaste_models import ALGORITHMS, POOLS, RECOMMENDERS, ModelConfig
from polytaste_models.config import GROUPS, Search
from polytaste_models.recommenders import METHODS
from tests.faults import processes

PAGES = {
    page.name: page for page in (processes.ROOT / "README.md", *sorted(processes.ROOT.glob("docs/*.md")))
}
COMMAND_PAGES = [
    "README.md",
    "sequence.md",
    "algorithms.md",
    "api.md",
    "data.md",
    "deployment.md",
    "evaluation.md",
    "events.md",
    "training.md",
]
# These never end, take minutes, or name a cluster, job, version or download that only the reader has. Their
# options are checked here, and the commands' own tests run them.
ONLY_PARSED = re.compile(
    r"\b(serve|demo$|worker|reproduce|cancel|compare|activate|delete|ml-\S+|move/)|--cluster"
)


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)


def commands(page):
    lines = "".join(blocks(page, "sh")).replace("\\\n", " ").splitlines()
    return [line for line in lines if line.startswith(("curl ", "polytaste "))]


@pytest.fixture(scope="module")
def installation(tmp_path_factory):
    settings = Settings.model_construct(home=tmp_path_factory.mktemp("manual") / "home")
    with Database.open(settings) as database:
        synthetic.store(database, users=60, items=120)
    building.train_now(settings)
    trained = shutil.copytree(settings.home, settings.home.with_name("trained"))
    port = processes.free_port()
    with (
        processes.polytaste(settings, "serve", "--no-worker", "--port", port),
        processes.client(port) as http,
    ):
        processes.until(lambda: processes.ready(http))
        yield trained, settings.home, f"127.0.0.1:{port}"


@pytest.fixture
def folder(installation, tmp_path, monkeypatch):
    """A working folder with a trained store, and the files that the examples name."""
    shutil.copytree(installation[0], tmp_path / "polytaste-data")
    monkeypatch.chdir(tmp_path)
    for name in [name for name in os.environ if name.startswith("POLYTASTE_")]:
        monkeypatch.delenv(name)
    Path("orders.csv").write_text("user_id,item_id,Buyer\nann,p1,ann\nann,p2,ann\nbo,p1,bo\n")
    Path("products.csv").write_text("item_id,title,categories\np1,Kettle,Kitchen\np2,Rake,Garden\n")


def test_the_pages_with_examples_are_those_that_are_run():
    """The two that are named here have tests of their own."""
    assert {name for name, page in PAGES.items() if commands(page)} == {*COMMAND_PAGES, "shop.md"}
    assert {name for name, page in PAGES.items() if blocks(page, "python")} == {*PYTHON_CHECKS, "people.md"}


@pytest.mark.parametrize("name", COMMAND_PAGES)
def test_commands(name, installation, folder):
    _, home, address = installation
    for line in commands(PAGES[name]):
        if line.startswith("curl"):
            path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
            environment = os.environ | {"POLYTASTE_HOME": str(home), "PATH": path, "NO_PROXY": "127.0.0.1"}
            script = line.replace("127.0.0.1:8000", address)
            answer = subprocess.run(script, shell=True, env=environment, capture_output=True, text=True)
            assert '"source":"personal"' in answer.stdout, line
        else:
            for part in line.split("&&"):
                words = shlex.split(part, comments=True)[1:]
                if ONLY_PARSED.search(" ".join(words)) and "--demo" not in words:
                    parse(words)
                else:
                    result = CliRunner().invoke(app, words, catch_exceptions=False)
                    assert result.exit_code == 0, (line, result.output)


def parse(words):
    command = typer.main.get_command(app)
    while hasattr(command, "commands"):
        command, words = command.commands[words[0]], words[1:]
    known = {name for parameter in command.params for name in (*parameter.opts, *parameter.secondary_opts)}
    assert {word for word in words if word.startswith("--")} <= known


def check_client(names, printed):
    first_page, visitor = printed
    titles, second_page = ast.literal_eval(first_page), names["page"]
    assert (second_page.user_id, second_page.source, second_page.lambda_) == ("ada", "personal", 0.5)
    assert len(titles) == len(second_page.items) == 5
    assert titles != [item.title for item in second_page.items]
    assert "source='personal'" in visitor and "item_id=" in visitor and "item_id='7'" not in visitor


def check_reading(names, printed):
    dataset = names["dataset"]
    assert (sorted(dataset.user_ids), len(dataset.items)) == (["ann", "bo"], 2)
    assert list(dataset.type_names) == ["purchase"]


def check_experiment(names, printed):
    [line] = printed
    means, p_value = line.rsplit(" ", 1)
    assert 0 < ast.literal_eval(means)["alpha_ndcg"] <= 1
    assert 0 <= float(p_value) <= 1


def check_library(names, printed):
    for_ann, explanation, diversified = printed
    assert sorted(ast.literal_eval(for_ann)) == ["chocolat", "dune"]
    assert "user_mix={'Sci-Fi': 1.0}" in explanation
    assert diversified == "[0 2]"


# Each takes the names that a page's examples define, and the lines that they print.
PYTHON_CHECKS = {
    "api.md": check_client,
    "data.md": check_reading,
    "evaluation.md": check_experiment,
    "library.md": check_library,
}


@pytest.mark.parametrize("name", PYTHON_CHECKS)
def test_python_examples(name, installation, folder, monkeypatch, capsys):
    script = "\n".join(blocks(PAGES[name], "python")).replace("127.0.0.1:8000", installation[2])
    if "import pandas" in script:
        pytest.importorskip("pandas")
    monkeypatch.setenv("POLYTASTE_API_KEY", processes.KEY)
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    names = {"dataset": synthetic.dataset(users=60, items=120)}
    exec(script, names)
    PYTHON_CHECKS[name](names, capsys.readouterr().out.splitlines())


@pytest.mark.parametrize("page", PAGES.values(), ids=PAGES)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        file = page.parent / target if target else page
        assert file.exists(), target
        if anchor:
            titles = re.findall(r"^#+ (.*)", file.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles]


def test_every_choice_and_setting_of_a_model_is_documented():
    page = (processes.ROOT / "docs" / "algorithms.md").read_text()
    names = {
        name
        for group in (ModelConfig, *GROUPS.values(), Search, *METHODS.values())
        for name in group.model_fields
    }
    names -= {"recommender", "pool", "lam"}
    assert [
        name for name in (*names, *ALGORITHMS, *POOLS, *RECOMMENDERS) if not re.search(f"`{name}[`=.]", page)
    ] == []
