"""The manual's commands and examples run as written, on small generated files, against a real server."""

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
from polytaste_models import ALGORITHMS, POOLS, RECOMMENDERS, Feedback, ModelConfig
from polytaste_models.catalogue.taxonomy import Taxonomy
from polytaste_models.config import Search
from polytaste_models.recommenders import METHODS
from tests.faults import processes

PAGES = [processes.ROOT / "README.md", *sorted((processes.ROOT / "docs").glob("*.md"))]
EACH_PAGE = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
# These never end, take minutes, or name a cluster, job, version or download that only the reader has. Their
# options are checked here, and the commands' own tests run them.
ONLY_PARSED = re.compile(
    r"\b(serve|demo$|worker|reproduce|cancel|compare|activate|delete|ml-\S+|move/)|--cluster"
)


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)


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


@EACH_PAGE
def test_commands(page, installation, folder):
    _, home, address = installation
    for line in "".join(blocks(page, "sh")).replace("\\\n", " ").splitlines():
        if line.startswith("curl"):
            path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
            environment = os.environ | {"POLYTASTE_HOME": str(home), "PATH": path, "NO_PROXY": "127.0.0.1"}
            script = line.replace("127.0.0.1:8000", address)
            answer = subprocess.run(script, shell=True, env=environment, capture_output=True, text=True)
            assert '"source":"personal"' in answer.stdout, line
        elif line.startswith("polytaste "):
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


@EACH_PAGE
def test_python_examples(page, installation, folder, monkeypatch):
    pytest.importorskip("pandas")
    monkeypatch.setenv("POLYTASTE_API_KEY", processes.KEY)
    script = "\n".join(blocks(page, "python")).replace("127.0.0.1:8000", installation[2])
    exec(script, {"dataset": synthetic.dataset(users=60, items=120)})


@EACH_PAGE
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
        for group in (ModelConfig, Feedback, Taxonomy, Search, *METHODS.values())
        for name in group.model_fields
    }
    names -= {"recommender", "pool", "params", "lam", "feedback", "taxonomy"}
    assert [
        name for name in (*names, *ALGORITHMS, *POOLS, *RECOMMENDERS) if not re.search(f"`{name}[`=.]", page)
    ] == []
