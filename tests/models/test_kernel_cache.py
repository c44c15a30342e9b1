"""Cached kernels follow an upgrade, and an installation that cannot be written still runs."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import polytaste_models

FILES = {
    "rates.py": "RATE = 2\n",
    "helpers.py": """from polytaste_models.arrays.jit import leaf
from polytaste_models.rates import RATE

@leaf
def scaled(x):
    return RATE * x + 0
""",
    "prices.py": """from polytaste_models import helpers
from polytaste_models.arrays.jit import kernel

@kernel
def price(x):
    return helpers.scaled(x)
""",
    "unused.py": "NOTE = 1\n",
    "__init__.py": "",
}
ASK = "from polytaste_models.prices import price; print(price(10), len(price.stats.cache_hits))"


@pytest.fixture
def package(tmp_path):
    """An installation with one kernel, which calls a function that reads a constant, each in its own file."""
    package = tmp_path / "site" / "polytaste_models"
    arrays = Path(polytaste_models.__file__).parent / "arrays"
    shutil.copytree(arrays, package / "arrays", ignore=shutil.ignore_patterns("__pycache__"))
    for name, text in FILES.items():
        (package / name).write_text(text)
    return package


def run(package, before="", **variables):
    """The kernel's result in a new process, and whether it came from the cache."""
    kept = {name: value for name, value in os.environ.items() if not name.startswith(("NUMBA_", "XDG_"))}
    command = [sys.executable, "-B", "-c", before + ASK]
    printed = subprocess.check_output(command, cwd=package.parent, env=kept | variables, text=True)
    result, hits = map(int, printed.split())
    return result, bool(hits)


def edit(file, old, new):
    file.write_text(file.read_text().replace(old, new))


def test_a_kernel_is_compiled_again_only_when_something_that_it_uses_has_changed(package):
    assert run(package) == (20, False)
    edit(package / "unused.py", "1", "2")
    assert run(package) == (20, True)
    edit(package / "helpers.py", "+ 0", "+ 1")
    assert run(package) == (21, False)
    edit(package / "rates.py", "2", "3")
    assert run(package) == (31, False)
    assert len(list(package.rglob("*.nbc"))) == 1


def test_a_damaged_cache_is_replaced(package):
    run(package)
    for file in package.rglob("*.nb[ic]"):
        file.write_bytes(file.read_bytes()[:40])
    assert [run(package), run(package)] == [(20, False), (20, True)]


def test_a_read_only_installation_runs_without_a_home(package, tmp_path):
    # A file in the folder's place stops root too, which permissions would not.
    (package / "__pycache__").touch()
    homeless = {"HOME": os.devnull, "TMPDIR": str(tmp_path)}
    assert [run(package, **homeless), run(package, **homeless)] == [(20, False), (20, True)]

    [folder] = tmp_path.glob("polytaste-kernels-*")
    folder.chmod(0o777)
    assert run(package, **homeless) == (20, False)
    assert run(package, "import tempfile; tempfile.tempdir = '/dev/null'; ", **homeless) == (20, False)
