"""Import, train and serve a data set, beside the glue service. Needs `wrk` and the `bench` extra.

    python benchmarks/serving.py ml-1m                      everything, in a temporary home
    python benchmarks/serving.py ml-1m --home trained       keep the trained home; a later run reuses it
    python benchmarks/serving.py --home trained --only default mmr --seconds 3
    python benchmarks/serving.py --home trained --only pairs

Each side has one worker and no access log, and answers for the top 20 over 16 connections, with random users
and a random λ. Polytaste checks a key, records metrics, holds items that came after its training, and takes
100 live events a second meanwhile. It serves a copy of the home, so that these writes do not add up.
"""

import argparse
import json
import os
import random
import secrets
import shutil
import subprocess
import sys
import tempfile
import threading
import time
from collections import Counter
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import quote, urlencode

import httpx
from tenacity import Retrying, stop_after_delay, wait_fixed

from polytaste.api.server import free_port
from polytaste.client import Client
from polytaste.services.serving.profiles import CACHED_PROFILES
from polytaste.settings import Settings
from polytaste.store import lookup, versions
from polytaste.store.database import Database
from polytaste_models.names import ALGORITHMS, RECOMMENDERS

HERE = Path(__file__).parent
POLYTASTE = str(Path(sys.executable).with_name("polytaste"))
KEY = secrets.token_hex(16)
# In this order: `changed` and `writes` alter the users that the others read.
SCENARIOS = ("default", "subprofile", "mmr", "sessions", "category", "pairs", "changed", "writes")
REQUESTS = 20_000
BATCH = 500


def environment(home):
    own = {name: value for name, value in os.environ.items() if not name.startswith("POLYTASTE_")}
    return own | {"POLYTASTE_HOME": str(home), "POLYTASTE_API_KEY": KEY, "POLYTASTE_ACCESS_LOG": "false"}


def open_store(home):
    return Database.open(Settings.model_construct(home=home))


def timed(home, *arguments):
    """Run a command, and print its time and peak memory."""
    started = time.perf_counter()
    process = subprocess.Popen([POLYTASTE, *arguments], env=environment(home), stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        sys.exit(f"polytaste {arguments[0]} failed")
    megabytes = usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    seconds = time.perf_counter() - started
    print(f"polytaste {' '.join(arguments)}: {seconds:.1f} s, {megabytes:,.0f} MB")
    return seconds, megabytes


@contextmanager
def server(name, home, *command):
    port = free_port("127.0.0.1", 0)
    url = f"http://127.0.0.1:{port}"
    started = time.perf_counter()
    with (
        (home / f"{name}.log").open("w") as log,
        subprocess.Popen([*command, "--port", str(port)], env=environment(home), stderr=log) as process,
        httpx.Client(trust_env=False) as http,
    ):
        try:
            for attempt in Retrying(stop=stop_after_delay(180), wait=wait_fixed(0.05), reraise=True):
                if process.poll() is not None:
                    sys.exit(f"{name} stopped:\n{Path(log.name).read_text()}")
                with attempt:
                    http.get(f"{url}/readyz").raise_for_status()
            print(f"{name} was ready after {time.perf_counter() - started:.1f} s")
            yield url
        finally:
            process.terminate()


def load(url, requests, seconds, connections=16):
    """Send these (method, path, body) in turn, for a second to warm up and then for the record."""
    with tempfile.NamedTemporaryFile("w") as file:
        file.writelines(f"{m}\t{path}\t{json.dumps(body) if body else ''}\n" for m, path, body in requests)
        file.flush()
        for duration in (1, seconds):
            command = ["wrk", "-t1", f"-c{connections}", f"-d{duration}s", "-s", HERE / "requests.lua"]
            command += ["-H", f"Authorization: Bearer {KEY}", url, "--", file.name]
            output = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    result = json.loads(output.splitlines()[-1])
    if result["failed"]:
        sys.exit(f"{result['failed']} requests failed, such as {requests[0][1]}")
    return result


class Workload:
    def __init__(self, home):
        with open_store(home) as database:
            counts = lookup.counts(database)
            self.users = lookup.find_users(database, limit=counts.users)
            items = lookup.find_items(database, limit=counts.items)
        self.items = [item.item_id for item in items]
        common = Counter(name for item in items for name in item.categories).most_common(50)
        self.categories = [name for name, _ in common]
        self.random = random.Random(0)

    def read(self, user=None, **options):
        user = quote(user or self.random.choice(self.users), safe="")
        query = urlencode({"n": 20, "lambda": round(self.random.random(), 6), **options})
        return "GET", f"/v1/users/{user}/recommendations?{query}", None

    def reads(self, **options):
        return [self.read(**options) for _ in range(REQUESTS)]

    def session(self):
        events = [{"item_id": item} for item in self.random.choices(self.items, k=self.random.randint(1, 10))]
        return "POST", "/v1/recommendations", {"events": events, "n": 20, "lambda": self.random.random()}

    def events(self, users):
        return [{"user_id": user, "item_id": self.random.choice(self.items)} for user in users]

    def requests(self, scenario, client):
        match scenario:
            case "default":
                return self.reads()
            case "sessions":
                return [self.session() for _ in range(REQUESTS)]
            case "category":
                return [self.read(category=self.random.choice(self.categories)) for _ in range(REQUESTS)]
            case "changed":
                # Read in a cycle longer than the server's cache, so that each request folds its user in anew.
                users = self.random.sample(self.users, min(len(self.users), REQUESTS))
                if len(users) <= CACHED_PROFILES:
                    print("With so few users, `changed` finds their histories folded in already.")
                for start in range(0, len(users), BATCH):
                    client.add_events(self.events(users[start : start + BATCH]))
                return [self.read(user) for user in users]
        return self.reads(algorithm=scenario)

    def new_items(self):
        labels = self.random.choices(self.categories or [""], k=20)
        return [{"item_id": f"new-{i}", "title": f"New {i}", "categories": [c]} for i, c in enumerate(labels)]


@contextmanager
def live_writes(client, workload):
    events = [workload.events([f"live-{number}"] * 10) for number in range(1_000)]
    stop = threading.Event()

    def write():
        while not stop.wait(0.1):
            client.add_events(random.choice(events))

    thread = threading.Thread(target=write)
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join()


def row(name, result, glue):
    ratios = f"{result['rate'] / glue['rate']:.1f}x | {result['p99'] / glue['p99']:.2f}"
    print(f"| {name} | {result['rate']:,.0f} | {result['p50']:.2f} | {result['p99']:.2f} | {ratios} |")


def pair_table(url, workload):
    lines = ["", "Requests a second for each recommender and algorithm", ""]
    lines += [f"| | {' | '.join(ALGORITHMS)} |", "|---" * (len(ALGORITHMS) + 1) + "|"]
    for name in RECOMMENDERS:
        rates = [load(url, workload.reads(model=name, algorithm=each), 1)["rate"] for each in ALGORITHMS]
        lines.append(f"| {name} | {' | '.join(f'{rate:,.0f}' for rate in rates)} |")
    return "\n".join(lines)


def measure(home, scenarios, seconds):
    workload = Workload(home)
    with server("The glue service", home, sys.executable, HERE / "glue.py") as url:
        glue = load(url, workload.reads(), seconds)
    with (
        server("Polytaste", home, POLYTASTE, "serve") as url,
        Client(url, KEY, trust_env=False) as client,
    ):
        client.put_items(workload.new_items())
        print("\n| Work | Requests/s | p50 ms | p99 ms | Rate / glue | p99 / glue |\n" + "|---" * 6 + "|")
        row("glue", glue, glue)
        notes = []
        for scenario in scenarios:
            if scenario == "pairs":
                notes.append(pair_table(url, workload))
            elif scenario == "writes":
                batches = [
                    workload.events(workload.random.choices(workload.users, k=BATCH)) for _ in range(200)
                ]
                result = load(url, [("POST", "/v1/events", {"events": each}) for each in batches], seconds, 1)
                notes.append(f"\n{result['rate'] * BATCH:,.0f} events/s from one writer, {BATCH} to a batch")
            elif scenario != "category" or workload.categories:
                requests = workload.requests(scenario, client)
                with live_writes(client, workload):
                    row(scenario, load(url, requests, seconds), glue)
        print(*notes, sep="\n")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", nargs="?", help="a MovieLens folder or zip")
    parser.add_argument("--home", type=Path, help="where the trained store is kept, or is already")
    parser.add_argument("--recommender", default="auto")
    parser.add_argument("--only", nargs="+", choices=SCENARIOS, default=set(SCENARIOS) - {"pairs"})
    parser.add_argument("--seconds", type=int, default=10, help="for each scenario")
    arguments = parser.parse_args()
    if shutil.which("wrk") is None:
        parser.error("wrk is not installed")
    with tempfile.TemporaryDirectory() as scratch:
        home, copy = arguments.home or Path(scratch, "home"), Path(scratch, "copy")
        with open_store(home) as database:
            empty, trained = not lookup.counts(database).events, versions.active(database)
        if empty:
            timed(home, "import", arguments.data or parser.error("name a data set, or a trained --home"))
        if "default" not in trained:
            timed(home, "train", "--recommender", arguments.recommender)
        shutil.copytree(home, copy)
        for name in RECOMMENDERS if "pairs" in arguments.only else ():
            timed(copy, "train", "--name", name, "--recommender", name)
        measure(copy, [each for each in SCENARIOS if each in arguments.only], arguments.seconds)


if __name__ == "__main__":
    main()
