"""Trains on a disk that is really full, beside a running server."""

import subprocess
from contextlib import contextmanager, suppress

from polytaste.services import synthetic
from polytaste.services.training import building
from polytaste.settings import Settings
from polytaste.store.database import Database
from tests.faults.processes import client, free_port, polytaste, ready, run, until


@contextmanager
def small_disk(folder):
    """A 16 MB file system of its own, or None for a user who may not mount one."""
    disk = folder / "disk"
    disk.mkdir()
    if subprocess.run(
        ["mount", "-t", "tmpfs", "-o", "size=16m", "tmpfs", disk], capture_output=True
    ).returncode:
        yield None
        return
    try:
        yield disk
    finally:
        subprocess.run(["umount", "--lazy", disk], check=True)


def fill_and_train(disk):
    """The disk holds both SQLite and the model files. Returns what the failed trainings said."""
    settings, port, ballast = Settings(home=disk), free_port(), disk / "ballast"
    with Database.open(settings) as database:
        synthetic.store(database, users=300, items=400)
    first = building.train_now(settings, recommender="als", pool="fold-in", params={"validation": False})
    messages = []
    with polytaste(settings, "serve", "--port", port, "--no-worker"), client(port) as http:
        until(lambda: ready(http))
        # First with room for the database to record the failure, then with none at all.
        for room in (first.size // 2, 0):
            with suppress(OSError):
                ballast.write_bytes(bytes(17 << 20))
            with ballast.open("r+b") as file:
                file.truncate(ballast.stat().st_size - room)
            failed = run(settings, "train")
            messages.append(failed.stderr.splitlines()[-1])
            assert failed.returncode == 1 and "Traceback" not in failed.stderr, failed.stderr
            assert "No space left" in messages[-1] or "disk is full" in messages[-1], messages
            assert [path.name for path in (disk / "models").iterdir()] == [first.folder]
            assert http.get("/v1/users/1/recommendations").json()["version"] == 1

        batch = {"events": [{"user_id": "late", "item_id": str(item)} for item in range(1, 400)]}
        refused = until(lambda: (answer := http.post("/v1/events", json=batch)).is_error and answer, 30, 0)
        assert refused.status_code == 503 and "full" in refused.text, refused.text

        ballast.unlink()
        http.post("/v1/events", json=batch).raise_for_status()
        building.train_now(settings)
        until(lambda: http.get("/v1/users/1/recommendations").json()["version"] == 2, 30)
    return messages
