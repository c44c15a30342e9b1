"""What an import takes of the machine, and that it leaves no user's data behind."""

import gzip
import os
import signal
import subprocess
import sys
import tempfile

import pytest

from polytaste.services.importing import Request, preview
from polytaste.services.importing.workspace import open_workspace

PROGRAM = """
import sys, time
from pathlib import Path
from polytaste.services.importing import Request, preview

def wait(step, *_):
    if step.startswith("Checking"):
        print(flush=True)
        time.sleep(60)

preview(Request(events=Path(sys.argv[1])), wait)
"""


@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGKILL])
def test_an_ended_import_leaves_nothing_and_a_running_one_is_left_alone(write, tmp_path, monkeypatch, ending):
    path = write(gzip.compress(b"user,item\nann,a\n"), "events.csv.gz")
    (scratch := tmp_path / "scratch").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    environment = os.environ | {"TMPDIR": str(scratch)}
    with subprocess.Popen(
        [sys.executable, "-c", PROGRAM, path], env=environment, stdout=subprocess.PIPE
    ) as child:
        try:
            child.stdout.readline()
            preview(Request(events=path))
            assert any(b"ann" in file.read_bytes() for file in scratch.rglob("*") if file.is_file())
        finally:
            child.send_signal(ending)
    assert child.returncode == -ending
    if ending == signal.SIGKILL:
        preview(Request(events=path))
    assert list(scratch.iterdir()) == []


def test_duckdb_stays_within_a_containers_limits(write, tmp_path, monkeypatch):
    from polytaste_models.arrays import machine

    monkeypatch.setattr(machine, "MEMBERSHIP", write("0::/\n", "cgroup"))
    monkeypatch.setattr(machine, "GROUPS", write(str(512 * 2**20), "groups/memory.max").parent)
    write("100000 100000", "groups/cpu.max")
    with open_workspace(Request(events=tmp_path), None) as space:
        assert space.one("SELECT current_setting('memory_limit'), current_setting('threads')") == (
            "256.0 MiB",
            1,
        )
