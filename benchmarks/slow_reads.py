"""How long plain reads take while other clients send slow ones.

    python benchmarks/slow_reads.py trained        a home that `serving.py --home trained` has left

For each kind of slow read, six clients in another process repeat it, while one asks in turn for a user's
list, the popular items and the metrics, 2 ms apart.
"""

import argparse
import json
import os
import random
import shutil
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import closing
from http.client import HTTPConnection
from pathlib import Path
from urllib.parse import quote

import numpy as np
from serving import KEY, POLYTASTE, open_store, server

from polytaste.store import snapshot

CLIENTS = 6


def slow_reads(users, items):
    def rerank(**fields):
        candidates = [{"item_id": f"c{n}", "score": random.random(), **fields} for n in range(5000)]
        return "/v1/rerank", {"candidates": candidates, "n": 500, "algorithm": "dpp"}

    batch, events = {"user_ids": users[:1000], "n": 500}, [{"item_id": item} for item in items[:2500]] * 2
    return {
        "none": None,
        "explain": (f"/v1/users/{quote(users[0], safe='')}/recommendations?n=500&explain=true", None),
        "visitor": ("/v1/recommendations", {"events": events, "n": 500, "explain": True}),
        "batch": ("/v1/recommendations/batch", batch),
        "batch-explain": ("/v1/recommendations/batch", {**batch, "user_ids": users[:100], "explain": True}),
        "rerank": rerank(categories=["a", "b", "c"]),
        "rerank-vectors": rerank(vector=[round(random.random(), 4) for _ in range(384)]),
    }


def repeat(address, reads, seconds, pause=0.0):
    """Send these (path, body) in turn. Returns each one's milliseconds."""
    took, end = [[] for _ in reads], time.monotonic() + seconds
    with closing(HTTPConnection(address)) as connection:
        while time.monotonic() < end:
            for (path, body), times in zip(reads, took, strict=True):
                started = time.perf_counter()
                connection.request("POST" if body else "GET", path, body, {"Authorization": f"Bearer {KEY}"})
                response = connection.getresponse()
                while response.read(2**20):
                    pass
                if response.status != 200:
                    raise SystemExit(f"{path} answered {response.status}")
                times.append(1000 * (time.perf_counter() - started))
                time.sleep(pause)
    return took


def crowd(address, read, seconds):
    reads = [(read[0], read[1] and json.dumps(read[1]).encode())]
    with ThreadPoolExecutor(CLIENTS) as pool:
        return sum(pool.map(lambda _: len(repeat(address, reads, seconds)[0]), range(CLIENTS)))


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("home", type=Path)
    parser.add_argument("--seconds", type=float, default=5)
    parser.add_argument("--only", nargs="+")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, ProcessPoolExecutor(1) as others:
        home = shutil.copytree(options.home, Path(folder) / "home")
        with open_store(home) as database:
            data, _ = snapshot.read(database)
        users, items = list(data.user_ids), [item.item_id for item in data.items]
        plain = f"/v1/users/{quote(users[1], safe='')}/recommendations", "/v1/popular", "/metrics"
        with server("polytaste", home, POLYTASTE, "serve", "--no-worker") as url:
            address = url.removeprefix("http://")
            for name, read in slow_reads(users, items).items():
                if options.only and name not in options.only:
                    continue
                slow = read and others.submit(crowd, address, read, options.seconds)
                took = repeat(address, [(path, None) for path in plain], options.seconds, 0.002)
                figures = "  ".join(
                    f"{label} {np.median(times):4.1f} p99 {np.percentile(times, 99):4.1f}"
                    for label, times in zip(("list", "popular", "metrics"), took, strict=True)
                )
                done = slow.result() if slow else 0
                print(f"{name:15}{figures} ms; {done} slow reads; load {os.getloadavg()[0]:.1f}")


if __name__ == "__main__":
    main()
