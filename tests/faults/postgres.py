"""A throwaway PostgreSQL. `python -m tests.faults.postgres COMMAND...` runs a command beside one."""

import os
import secrets
import shutil
import signal
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path

import psycopg

from tests.faults.processes import Service, free_port, until


def programs():
    """The folder that holds initdb and postgres, or None. Debian keeps them off the PATH."""
    installed = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))
    initdb = shutil.which("initdb") or (installed and installed[-1])
    return Path(initdb).resolve().parent if initdb else None


class Postgres(Service):
    def __init__(self, folder):
        port, password = free_port(), secrets.token_hex(12)
        self.url = f"postgresql://polytaste:{password}@127.0.0.1:{port}/postgres"
        (folder / "password").write_text(password)
        options = {"cwd": folder}
        # PostgreSQL refuses to run as root.
        if os.geteuid() == 0:
            options["user"] = "nobody"
            for path in (folder, folder / "password"):
                shutil.chown(path, "nobody")
        setup = (
            "--no-sync --username=polytaste --pwfile=password --auth=scram-sha-256 --encoding=UTF8 --locale=C"
        )
        subprocess.run(
            [programs() / "initdb", *setup.split(), "data"], check=True, capture_output=True, **options
        )
        flags = f"-D data -p {port} -h 127.0.0.1 -c unix_socket_directories= -c max_connections=200"
        super().__init__(programs() / "postgres", *flags.split(), log=folder / "log", **options)

    def start(self):
        super().start()
        until(self._answers, 60, 0.1)

    def __exit__(self, *_):
        # Unlike a kill, this gives its shared memory back.
        self.process.send_signal(signal.SIGQUIT)
        self.process.wait()

    def _answers(self):
        assert self.process.poll() is None, self.log.read_text()
        try:
            psycopg.connect(self.url).close()
        except psycopg.OperationalError:
            return False
        return True


@contextmanager
def throwaway():
    with tempfile.TemporaryDirectory(prefix="polytaste-pg-") as folder, Postgres(Path(folder)) as server:
        yield server


if __name__ == "__main__":
    with throwaway() as server:
        sys.exit(subprocess.call(sys.argv[1:], env={**os.environ, "POLYTASTE_TEST_POSTGRES_URL": server.url}))
