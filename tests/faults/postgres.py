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
    """A new server in `folder`, or a streaming replica of `primary`."""

    def __init__(self, folder, primary=None, port=None):
        self.folder, self.port = folder, port or free_port()
        self.password = primary.password if primary else secrets.token_hex(12)
        self.url = url_of(self)
        (folder / "password").write_text(self.password)
        options = {"cwd": folder}
        # PostgreSQL refuses to run as root.
        if os.geteuid() == 0:
            options["user"] = "nobody"
            for path in (folder, folder / "password"):
                shutil.chown(path, "nobody")
        if primary:
            setup = f"pg_basebackup --write-recovery-conf --checkpoint=fast --dbname={primary.url}"
        else:
            setup = "initdb --username=polytaste --pwfile=password --auth=scram-sha-256 -E UTF8 --locale=C"
        program, *arguments = f"{setup} --no-sync -D data".split()
        subprocess.run([programs() / program, *arguments], check=True, capture_output=True, **options)
        flags = f"-D data -p {self.port} -h 127.0.0.1 -c unix_socket_directories= -c max_connections=200"
        super().__init__(programs() / "postgres", *flags.split(), log=folder / "log", **options)

    def ask(self, query):
        """The first value of the answer, if there is one."""
        with psycopg.connect(self.url, autocommit=True) as connection:
            cursor = connection.execute(query)
            return cursor.description and next(iter(cursor), [None])[0]

    def catch_up_with(self, primary):
        written = primary.ask("SELECT pg_current_wal_flush_lsn()")
        until(lambda: self.ask(f"SELECT pg_last_wal_replay_lsn() >= '{written}'"))

    def fall_behind(self):
        """Receive nothing more from the primary."""
        self.ask("ALTER SYSTEM SET primary_conninfo = ''")
        self.ask("SELECT pg_reload_conf()")
        until(lambda: not self.ask("SELECT count(*) FROM pg_stat_wal_receiver"))

    def promote(self):
        assert self.ask("SELECT pg_promote()")

    def start(self):
        super().start()
        until(self._answers, 60, 0.1)

    def __exit__(self, *_):
        self.crash()

    def crash(self):
        """Unlike a kill, this gives its shared memory back."""
        if self.process.poll() is None:
            self.process.send_signal(signal.SIGQUIT)
            self.process.wait()

    def _answers(self):
        assert self.process.poll() is None, self.log.read_text()
        try:
            psycopg.connect(self.url).close()
        except psycopg.OperationalError:
            return False
        return True


def url_of(*servers, ports=()):
    hosts = ",".join(f"127.0.0.1:{port}" for port in (*(server.port for server in servers), *ports))
    return f"postgresql://polytaste:{servers[0].password}@{hosts}/postgres"


@contextmanager
def throwaway(primary=None, port=None):
    with (
        tempfile.TemporaryDirectory(prefix="polytaste-pg-") as folder,
        Postgres(Path(folder), primary, port) as server,
    ):
        yield server


if __name__ == "__main__":
    with throwaway() as server:
        sys.exit(subprocess.call(sys.argv[1:], env={**os.environ, "POLYTASTE_TEST_POSTGRES_URL": server.url}))
