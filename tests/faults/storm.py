"""Kills, pauses and fails over under writes, erasures, hides, reads and training, then checks what is left.

    python -m tests.faults.storm --kills 200

Each round kills a server, the worker and PostgreSQL, crashes a primary whose replica lags, and pauses one of
the three. A second server only follows. Everything runs on loopback, in a temporary folder.
"""

import argparse
import itertools
import random
import sys
import tempfile
import time
from collections import Counter, defaultdict
from contextlib import ExitStack
from functools import partial
from pathlib import Path

from sqlalchemy import select

from polytaste.services import synthetic
from polytaste.services.training import building, runs
from polytaste.settings import Settings
from polytaste.store import artifacts, jobs, tables, versions
from polytaste.store.database import Database
from tests.faults import postgres
from tests.faults.full_disk import fill_and_train, small_disk
from tests.faults.processes import client, free_port, polytaste, ready, until
from tests.faults.traffic import ANSWER_SECONDS, BATCH, EVENT_ITEMS, ITEMS, USERS, WRITERS, Traffic

MODEL = {"recommender": "als", "pool": "fold-in", "params": {"factors": 16, "validation": False}}
VICTIMS = ("server", "worker", "postgresql")
FAULTS = (*VICTIMS, "failover", "pause")
# Past every limit after which a server or a lock's holder is given up.
LONGEST_PAUSE = 17
SAMPLE = 200


class Cluster:
    """A primary, and a second port on which the next one starts as its replica."""

    def __enter__(self):
        self._running = ExitStack()
        self.primary = self._running.enter_context(postgres.throwaway())
        self._spare_port = free_port()
        self.url = postgres.url_of(self.primary, ports=[self._spare_port])
        return self

    def __exit__(self, *_):
        self._running.close()

    def fail_over(self, traffic, before_lag, while_lagging):
        with self._running:
            self._running = ExitStack()
            replica = self._running.enter_context(postgres.throwaway(self.primary, self._spare_port))
            before_lag()
            with traffic.during("lag"):
                replica.catch_up_with(self.primary)
                replica.fall_behind()
                while_lagging()
                self.primary.crash()
            replica.promote()
            self._spare_port, self.primary = self.primary.port, replica


def storm(folder, kills, seed=0, short=False):
    """Returns counts of what happened, and under "wrong" what should not have.

    The `short` form pauses briefly, and does not wait out the lease of the last killed job.
    """
    dice, ports, faults = random.Random(seed), (free_port(), free_port()), Counter()
    with ExitStack() as running:
        cluster = running.enter_context(Cluster())
        settings = Settings(home=folder / "home", database_url=cluster.url, keep_versions=3)
        database = running.enter_context(Database.open(settings))
        synthetic.store(database, USERS, ITEMS)
        building.train_now(settings, **MODEL)
        servers = [running.enter_context(client(port)) for port in ports]
        # In turn, so that kernels are compiled only once.
        server, _ = map(partial(_serve, running, settings), ports, servers)
        worker = running.enter_context(polytaste(settings, "worker"))

        def aim():
            if not faults or (not short and dice.random() < 0.4):
                _await_model_files(settings)
            time.sleep(0 if short else dice.random() ** 4 * 2)

        def lag():
            _await_writes(traffic, 1)
            time.sleep(0 if short else dice.random() * 2)

        with Traffic(ports[0]) as traffic:
            for fault in _faults(dice, short):
                if faults.total() - faults["pause"] == kills:
                    break
                _await_writes(traffic)
                victims = dict(zip(VICTIMS, (server, worker, cluster.primary), strict=True))
                if fault == "failover":
                    cluster.fail_over(traffic, aim, lag)
                    _await_writes(traffic)
                    _check(traffic, _check_erasures, servers[1], traffic.erased[-5:])
                elif fault == "pause":
                    name = dice.choice(VICTIMS)
                    with ExitStack() as pause:
                        if name == "server":
                            pause.enter_context(traffic.during("server's pause"))
                        pause.enter_context(victims[name].paused())
                        time.sleep(1 if short else dice.random() ** 2 * LONGEST_PAUSE)
                else:
                    aim()
                    victims[fault].kill()
                    victims[fault].start()
                faults[fault] += 1
            _await_writes(traffic)

        _check(traffic, _check_store, database, traffic)
        _check(traffic, _check_jobs, database, short)
        _check(traffic, _check_models, database, settings, servers, traffic)
        _check(traffic, _check_files, database, settings)
        for http in servers:
            _check(traffic, _check_lists, http, traffic)
        if traffic.slowest_write > ANSWER_SECONDS:
            traffic.wrong.append(f"a write took {traffic.slowest_write:.1f} s")
        history = jobs.recent(database, jobs.HISTORY)
        return {
            "faults": dict(faults),
            "acknowledged": dict(traffic.counts),
            "slowest write, in seconds": round(traffic.slowest_write, 1),
            "lists served": traffic.served.total(),
            "versions served": len(traffic.served),
            "jobs": jobs.counts(database),
            "jobs tried again": sum(job.attempts > 1 for job in history),
            "why jobs failed": dict(Counter(job.error for job in history if job.status == "failed")),
            "wrong": dict(Counter(traffic.wrong)),
        }


def _serve(running, settings, port, http):
    server = running.enter_context(polytaste(settings, "serve", "--port", port, "--no-worker"))
    until(lambda: ready(http))
    return server


def _faults(dice, short):
    if short:
        return ("failover", "pause", *VICTIMS)
    return (fault for _ in itertools.count() for fault in dice.sample(FAULTS, len(FAULTS)))


def _await_writes(traffic, each=2):
    goal = traffic.counts.total() + each * WRITERS
    until(lambda: traffic.counts.total() >= goal)


def _await_model_files(settings):
    """Return just as a worker starts to write a model, which is the worst moment for a kill."""
    before = set((settings.home / "models").iterdir())
    until(lambda: set((settings.home / "models").iterdir()) - before, pause=0.002)


def _check(traffic, check, *arguments):
    """One failure must not hide what the other checks find."""
    try:
        check(*arguments)
    except AssertionError as error:
        traffic.wrong.append(f"{check.__name__}: {error}")


def _check_store(database, traffic):
    stored = defaultdict(list)
    with database.read() as connection:
        columns = tables.events.c
        for user, item in connection.execute(select(columns.user_id, columns.item_id)):
            if user.startswith("w"):
                stored[user].append(item)
        hidden = dict(connection.execute(select(tables.items.c.item_id, tables.items.c.hidden)).all())
    lost = [user for user, items in traffic.written.items() if set(stored.get(user, ())) != items]
    assert not lost, f"{len(lost)} acknowledged batches were lost"
    assert {len(items) for items in stored.values()} == {BATCH}, "a batch was stored in part, or twice"
    assert not stored.keys() & set(traffic.erased), "an erased user is stored"
    assert traffic.hidden.items() <= hidden.items(), "a hide was lost"


def _check_erasures(http, users):
    for user in users:
        path = f"/v1/users/{user}/recommendations"
        until(lambda path=path: http.get(path).json().get("source") == "popular", ANSWER_SECONDS)


def _check_lists(http, traffic):
    _check_erasures(http, traffic.erased)
    ignored = traffic.ignored_hides(http.get("/v1/users/nobody/recommendations", params={"n": ITEMS}))
    assert not ignored, f"the last write of {ignored} is ignored"
    for user, items in list(traffic.written.items())[:: max(1, len(traffic.written) // SAMPLE)]:
        listed = http.get(f"/v1/users/{user}/recommendations", params={"n": ITEMS}).json()["items"]
        assert set(EVENT_ITEMS) - {item["item_id"] for item in listed} == items, f"{user} has a wrong history"


def _check_jobs(database, short):
    if short:
        with database.write() as connection:
            jobs.cancel_all(connection, "default")
    last = runs.submit(database)
    until(lambda: all(job.finished for job in jobs.recent(database, jobs.HISTORY)))
    assert jobs.get(database, last.id).status == "succeeded", "the last job failed"
    for job in jobs.recent(database, jobs.HISTORY):
        if job.status == "failed":
            assert job.error and "unexpectedly" not in job.error, f"job {job.id} failed with {job.error!r}"


def _check_models(database, settings, servers, traffic):
    finished = {job.version for job in jobs.recent(database, jobs.HISTORY) if job.status == "succeeded"}
    unfinished = set(traffic.served) - finished - traffic.doubtful_versions
    assert not unfinished, f"versions {unfinished} were served, but no job finished them"
    for http in servers:
        until(
            lambda http=http: http.get("/v1/users/1/recommendations").json()["version"] == max(finished), 30
        )
    for version in versions.model(database, "default").versions:
        artifacts.verify(settings, version.folder)


def _check_files(database, settings):
    def stray():
        kept = {version.folder for version in versions.model(database, "default").versions}
        return {path.name for path in (settings.home / "models").iterdir() if path.is_dir()} - kept

    until(lambda: not stray(), 30)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--kills", type=int, default=50)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="polytaste-storm-") as temporary:
        report = storm(Path(temporary), arguments.kills, arguments.seed)
        for what, count in report.items():
            print(f"{what}: {count}")
        with small_disk(Path(temporary)) as disk:
            print("full disk:", fill_and_train(disk) if disk else "not tried, as tmpfs cannot be mounted")
    sys.exit(bool(report["wrong"]))
