"""What live state costs a server, on generated data, over HTTP. Needs Linux.

    python benchmarks/live.py [--only writes churn heavy vectors]

writes    One item hidden, or one event on a new item, with 2,000 items and with 100,000
churn     Memory over 50,000 single item writes with reads between them, and the restart afterwards
heavy     One user with 100,000 live events, written and read in turn, beside other readers
vectors   Peak memory to import, train on and replay 20,000 vectors of 768 numbers
"""

import argparse
import json
import statistics
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import psutil
from scale import paced
from serving import KEY, POLYTASTE, Workload, server, timed

from polytaste.client import Client

USERS, EVENTS_EACH, CATEGORIES, WORDS = 2_000, 30, 30, 2_000
SMALL, LARGE, DIMENSIONS = 2_000, 100_000, 64
ROUNDS, CHURN, HEAVY_EVENTS, HEAVY_ROUNDS = 400, 50_000, 100_000, 1_000
# The kind of model plays no part in a write, and this one trains quickly on a wide catalogue.
QUICK = ("--recommender", "item-knn", "--set", "validation=false")


def title(random):
    return " ".join(f"word{word}" for word in random.integers(WORDS, size=3))


def write_items(path, items, dimensions, seed=0):
    random = np.random.default_rng(seed)
    with path.open("w") as file:
        for item in range(items):
            record = {"item_id": f"i{item}", "title": title(random), "categories": [f"c{item % CATEGORIES}"]}
            if dimensions:
                record["vector"] = random.normal(size=dimensions).round(6).tolist()
            file.write(json.dumps(record) + "\n")
    return str(path)


def stocked(folder, items, dimensions=0, options=QUICK):
    """A trained home with many cold items, and the peak MB of its import and training."""
    folder.mkdir()
    taken = (items * np.random.default_rng(0).random(USERS * EVENTS_EACH) ** 4).astype(int)
    rows = (f"u{number // EVENTS_EACH},i{item}\n" for number, item in enumerate(taken))
    (folder / "events.csv").write_text("user_id,item_id\n" + "".join(rows))
    files = (
        "--events",
        str(folder / "events.csv"),
        "--items",
        write_items(folder / "items.jsonl", items, dimensions),
    )
    home = folder / "home"
    return home, timed(home, "import", *files)[1], timed(home, "train", *options)[1]


@contextmanager
def serving(home):
    """A client, the server's process, and the seconds until it was ready."""
    started, others = time.perf_counter(), set(psutil.Process().children())
    with (
        server("Polytaste", home, POLYTASTE, "serve", "--no-worker") as url,
        Client(url, KEY, trust_env=False) as client,
    ):
        (process,) = set(psutil.Process().children()) - others
        yield client, process, time.perf_counter() - started


def megabytes(process, field="VmRSS"):
    status = dict(line.split(":") for line in Path(f"/proc/{process.pid}/status").read_text().splitlines())
    return int(status[field].split()[0]) / 2**10


def restart_seconds(home):
    seconds = []
    for _ in range(3):
        with serving(home) as (_, _, ready):
            seconds.append(ready)
    return statistics.median(seconds)


def writes(folder):
    random = np.random.default_rng(0)
    kinds = {
        "Hiding an item": lambda client, item, _: client.put_items([{"item_id": f"i{item}", "hidden": True}]),
        "An event on a new item": lambda client, _, n: client.add_events(
            [{"user_id": "u1", "item_id": f"new{n}"}]
        ),
    }
    for dimensions in (0, DIMENSIONS):
        homes = [stocked(folder / f"{size}x{dimensions}", size, dimensions)[0] for size in (SMALL, LARGE)]
        with serving(homes[0]) as (small, _, _), serving(homes[1]) as (large, _, _):
            for name, write in kinds.items():
                chosen = [random.choice(size, ROUNDS, replace=False) for size in (SMALL, LARGE)]
                seconds = np.zeros((2, ROUNDS))
                for number, side in np.ndindex(ROUNDS, 2):
                    started = time.perf_counter()
                    write((small, large)[side], chosen[side][number], number)
                    seconds[side, number] = time.perf_counter() - started
                low, high = 1e3 * seconds.mean(axis=1)
                yield f"{name}, vectors of {dimensions}: {low:.2f} ms, then {high:.2f} ms ({high / low:.2f}x)"


def churn(folder):
    """A third each of the writes hide or show an item, rename it, and move it to another category."""
    random = np.random.default_rng(0)
    for size in (SMALL, LARGE):
        home = stocked(folder / str(size), size)[0]
        before, memory = restart_seconds(home), []
        with serving(home) as (client, process, _):
            for number in range(CHURN):
                change = (
                    {"hidden": bool(random.integers(2))},
                    {"title": title(random)},
                    {"categories": [f"c{random.integers(CATEGORIES)}"]},
                )[number % 3]
                client.put_items([{"item_id": f"i{random.integers(size)}", **change}])
                if number % 10 == 0:
                    user = f"u{random.integers(100)}"
                    client.add_events([{"user_id": user, "item_id": "i0"}] * (number % 100 == 0))
                    client.recommend(user)
                if (number + 1) % (CHURN // 5) == 0:
                    memory.append(f"{megabytes(process):.0f}")
        yield f"{size:,} items, memory after each {CHURN // 5:,} writes: {', '.join(memory)} MB"
        yield f"{size:,} items, restart: {before:.2f} s, then {restart_seconds(home):.2f} s"


def heavy(folder):
    random = np.random.default_rng(0)
    for size in (SMALL, LARGE):
        home = stocked(folder / str(size), size, options=())[0]
        workload = Workload(home)

        def views(count, size=size):
            return [{"user_id": "heavy", "item_id": f"i{item}"} for item in random.integers(size, size=count)]

        with serving(home) as (client, process, _), ProcessPoolExecutor(1) as readers:
            url = str(client.http.base_url)
            quiet, start = paced(url, workload, 3), megabytes(process)
            for _ in range(HEAVY_EVENTS // 1_000):
                client.add_events(views(1_000))
            latencies, reading = [], readers.submit(paced, url, workload, 1)
            for _ in range(HEAVY_ROUNDS):
                client.add_events(views(1))
                client.recommend("heavy")
                if reading.done():
                    latencies += reading.result()
                    reading = readers.submit(paced, url, workload, 1)
            added, (usual, beside) = (
                megabytes(process) - start,
                (np.percentile(each, 99) for each in (quiet, latencies)),
            )
        yield f"{size:,} items: {added:.0f} MB more; others' p99 {usual:.1f} ms, then {beside:.1f} ms"


def vectors(folder):
    home, importing, training = stocked(folder / "vectors", 20_000, 768, options=())
    again = timed(home, "import", "--items", write_items(folder / "other.jsonl", 20_000, 768, seed=1))[1]
    with serving(home) as (_, process, seconds):
        replaying = megabytes(process, "VmHWM")
    yield f"Import {importing:.0f} MB, training {training:.0f} MB, new vectors for all {again:.0f} MB"
    yield f"A server that replays those: {replaying:.0f} MB, ready after {seconds:.1f} s"


def main():
    parts = {part.__name__: part for part in (writes, churn, heavy, vectors)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    results = []
    for name in parser.parse_args().only:
        with tempfile.TemporaryDirectory(prefix="polytaste-live-") as folder:
            results += (f"{name}: {line}" for line in parts[name](Path(folder)))
    print("", *results, sep="\n")


if __name__ == "__main__":
    main()
