"""Time `polytaste import` against each database's own bulk load of the same events into the same table.

    python benchmarks/importing.py --events 10000000 [--postgres postgresql://user@localhost/postgres]

Polytaste is timed as a whole command, start-up and checks included. PostgreSQL gets a ready-made file
through COPY. The sqlite3 shell's `.import` cannot leave a column NULL, so it loads a temporary table that
one INSERT ... SELECT then copies, with 1 GB of cache. Each database is timed twice: on the events in the
file's order, and on a copy sorted by user beforehand, which is the best case for its index.
Live writes in batches of 500 are timed too, validation included and HTTP left out.
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
import time
import uuid
from contextlib import contextmanager
from pathlib import Path

import duckdb
from generate import Size, generate
from sqlalchemy import NullPool, create_engine, make_url

from polytaste.settings import Settings
from polytaste.store import events, lookup
from polytaste.store.database import Database
from polytaste.store.records import EventRecord

COLUMNS = "id, user_id, item_id, type, time"


@contextmanager
def empty_store(server, scratch):
    """Settings for a new SQLite store, or for a new database on a PostgreSQL server."""
    with tempfile.TemporaryDirectory(dir=scratch) as home:
        if server is None:
            yield Settings(home=home, database_url=f"sqlite:///{home}/polytaste.db")
            return
        url, name = make_url(server).set(drivername="postgresql+psycopg"), f"bench_{uuid.uuid4().hex}"
        with create_engine(url, isolation_level="AUTOCOMMIT", poolclass=NullPool).connect() as admin:
            admin.exec_driver_sql(f"CREATE DATABASE {name}")
            try:
                yield Settings(home=home, database_url=url.set(database=name).render_as_string(False))
            finally:
                admin.exec_driver_sql(f"DROP DATABASE {name} WITH (FORCE)")


def run_import(settings, path):
    """The seconds and the peak megabytes of the command."""
    command = [Path(sys.executable).with_name("polytaste"), "import", "--events", path]
    environment = {**os.environ, "POLYTASTE_DATABASE_URL": settings.database_url}
    start = time.perf_counter()
    process = subprocess.Popen(command, env=environment, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(process.stderr.read().decode())
    return time.perf_counter() - start, usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)


def bulk_load(database, path):
    start = time.perf_counter()
    if database.is_sqlite:
        script = f"""PRAGMA synchronous = FULL; PRAGMA cache_size = -1000000; PRAGMA temp_store = MEMORY;
            CREATE TEMP TABLE file ({COLUMNS});\n.import --csv --schema temp "{path}" file
            INSERT INTO events ({COLUMNS}) SELECT * FROM file;"""
        shell = ["sqlite3", "-bail", database.engine.url.database]
        subprocess.run(shell, input=script, text=True, check=True)
    else:
        with database.write() as connection, path.open("rb") as file:
            cursor = connection.connection.cursor()
            with cursor.copy(f"COPY events ({COLUMNS}) FROM STDIN (FORMAT csv)") as copy:
                while block := file.read(1 << 20):
                    copy.write(block)
    return time.perf_counter() - start


def write_live(database, path, batches=100, size=500):
    """Events a second, each with an event_id, into the loaded store."""
    rows = duckdb.read_csv(str(path)).limit(batches * size).fetchall()
    bodies = [{"user_id": u, "item_id": i, "type": t, "event_id": uuid.uuid4().hex} for u, i, t, _ in rows]
    start = time.perf_counter()
    for first in range(0, len(bodies), size):
        events.add(database, [EventRecord.model_validate(body) for body in bodies[first : first + size]])
    return len(bodies) / (time.perf_counter() - start)


def prepare(source, order, target):
    with duckdb.connect() as db:
        db.execute("SET enable_progress_bar = false")
        rows = db.read_csv(str(source)).order(order)
        rows.select("row_number() OVER (), *").write_csv(str(target), header=False)
    return target


def compare(name, server, source, ready, count):
    with empty_store(server, source.parent) as settings:
        seconds, megabytes = run_import(settings, source)
        with Database.open(settings) as database:
            assert lookup.counts(database).events == count
            live = write_live(database, source)
    print(f"{name}: import {seconds:.1f} s, {count / seconds:,.0f} events/s, {megabytes:,.0f} MB at most")
    for order, path in ready.items():
        with empty_store(server, source.parent) as settings, Database.open(settings) as database:
            own = bulk_load(database, path)
            with database.read() as connection:
                assert connection.exec_driver_sql("SELECT count(*) FROM events").scalar() == count
        print(f"  its own bulk load, {order}: {own:.1f} s; import has {own / seconds:.2f} times that speed")
    print(f"  live writes in batches of 500: {live:,.0f} events/s", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--events", type=int, default=10_000_000)
    parser.add_argument("--postgres", default=os.environ.get("POLYTASTE_TEST_POSTGRES_URL"), metavar="URL")
    options = parser.parse_args()
    size = Size().scaled(options.events / Size().events)
    with tempfile.TemporaryDirectory() as scratch:
        source, _ = generate(Path(scratch), size)
        ready = {
            "in file order": prepare(source, "timestamp", Path(scratch, "by_time.csv")),
            "presorted": prepare(source, "user_id, timestamp", Path(scratch, "by_user.csv")),
        }
        print(f"{size.events:,} events by {size.users:,} users on {size.items:,} items")
        if shutil.which("sqlite3"):
            compare("SQLite", None, source, ready, size.events)
        else:
            print("SQLite: skipped, as the sqlite3 shell is not installed")
        if options.postgres:
            compare("PostgreSQL", options.postgres, source, ready, size.events)
        else:
            print("PostgreSQL: skipped, as --postgres names no server")


if __name__ == "__main__":
    main()
