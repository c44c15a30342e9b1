"""Import, train and serve generated data at one scale and at a tenth of it. Needs Linux.

    python benchmarks/scale.py                  20M events, 500,000 users, 100,000 items, 10,000 tags
    python benchmarks/scale.py --scale 0.1      a tenth of that, and a hundredth

Reads are sent over loopback at a fixed pace, for random users and λ. Each is timed from the moment that it
was due, so a stall counts against every request that it delays.
"""

import argparse
import http.client
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from urllib.parse import urlsplit

import numpy as np
import psutil
from serving import HERE, KEY, POLYTASTE, Workload, open_store, server, timed

from polytaste.services.training import runs
from polytaste.store import jobs, versions

RATE = 500
LONGEST_RETRAIN = 3600


def paced(url, workload, seconds):
    """The latency of each read, in ms."""
    connection = http.client.HTTPConnection(urlsplit(url).netloc)
    paths = [workload.read()[1] for _ in range(int(seconds * RATE))]
    latencies, start = [], time.perf_counter()
    for number, path in enumerate(paths):
        due = start + number / RATE
        time.sleep(max(0, due - time.perf_counter()))
        connection.request("GET", path, headers={"Authorization": f"Bearer {KEY}"})
        response = connection.getresponse()
        body = response.read()
        latencies.append((time.perf_counter() - due) * 1e3)
        if response.status != 200:
            sys.exit(f"{path} failed: {body.decode()}")
    connection.close()
    return latencies


def during_retrain(url, home, workload):
    """Latencies from the moment that a retrain is queued until a little after its version is published."""
    latencies = []
    with open_store(home) as database:
        job = runs.submit(database)
        while not job.finished and time.time() < job.created + LONGEST_RETRAIN:
            latencies += paced(url, workload, 2)
            job = jobs.get(database, job.id)
    if job.status != "succeeded":
        sys.exit(f"the retrain is {job.status}: {job.error}")
    return latencies + paced(url, workload, 2), job.finished - job.started


def memory_of_two_workers(home, workload, folder, seconds):
    """Resident and proportional MB of the model's mapping, and of the whole processes, summed over both."""
    with server(
        "A server with two workers", home, POLYTASTE, "serve", "--workers", "2", "--no-worker"
    ) as url:
        for _ in range(600):
            family = psutil.Process().children(recursive=True)
            maps = {each: [m for m in each.memory_maps() if folder in m.path] for each in family}
            if len(serving := [each for each in family if maps[each]]) == 2:
                break
            time.sleep(0.2)
        else:
            sys.exit("the second worker never loaded the model")
        for _ in range(8):
            paced(url, workload, seconds / 8)
        model = [m for each in serving for m in each.memory_maps() if folder in m.path]
        whole = [each.memory_full_info() for each in serving]
    return [
        sum(getattr(part, kind) for part in parts) / 1e6
        for parts in (model, whole)
        for kind in ("rss", "pss")
    ]


def measure(folder, scale, seconds):
    home, files, found = folder / "home", folder / "files", {}
    subprocess.run([sys.executable, HERE / "generate.py", files, "--scale", str(scale)], check=True)
    tables = ("--events", str(files / "events.csv"), "--items", str(files / "items.csv"))
    found["import, s"], found["import, peak MB"] = timed(home, "import", *tables)
    found["training, s"], found["training, peak MB"] = timed(home, "train")
    with open_store(home) as database:
        version = versions.active(database)["default"].version
    workload = Workload(home)
    found |= {
        "events": version.events,
        "users": version.users,
        "model files, MB": version.size / 1e6,
        "model bytes per user": version.size / version.users,
        "database bytes per user": sum(file.stat().st_size for file in home.glob("*.db*")) / version.users,
    }
    # This first start also compiles what a restart then finds on disk.
    names = ("model, resident", "model, counted once", "processes, resident", "processes, counted once")
    shared = memory_of_two_workers(home, workload, version.folder, seconds / 4)
    found |= {f"two workers: {name}, MB": value for name, value in zip(names, shared, strict=True)}
    started = time.perf_counter()
    with server("A restarted server", home, POLYTASTE, "serve") as url:
        found["restart to ready, s"] = time.perf_counter() - started
        paced(url, workload, 2)
        found["p50, ms"], found["p99, ms"] = np.percentile(paced(url, workload, seconds), (50, 99))
        latencies, found["retrain under that load, s"] = during_retrain(url, home, workload)
        found["p50 in a retrain, ms"], found["p99 in a retrain, ms"] = np.percentile(latencies, (50, 99))
    return found


def help_seconds():
    started = time.perf_counter()
    subprocess.run([POLYTASTE, "--help"], check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - started


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--scale", type=float, default=1, help="1 is 20M events")
    parser.add_argument("--seconds", type=float, default=30, help="of paced reads")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        # Compiling would otherwise count against the smaller scale, and flatter the growth.
        timed(Path(folder), "import", "--demo")
        timed(Path(folder), "train")
    results = []
    for scale in (arguments.scale / 10, arguments.scale):
        with tempfile.TemporaryDirectory(prefix="polytaste-scale-") as folder:
            results.append(measure(Path(folder), scale, arguments.seconds))
    small, large = results
    print(f"\n| | Scale {arguments.scale / 10:g} | Scale {arguments.scale:g} | Growth |\n" + "|---" * 4 + "|")
    for name in small:
        cells = (f"{value:,.0f}" if value >= 100 else f"{value:.3g}" for value in (small[name], large[name]))
        print(f"| {name} | {' | '.join(cells)} | {large[name] / small[name]:.1f}x |")
    print(f"\npolytaste --help: {statistics.median(help_seconds() for _ in range(9)):.2f} s, the median of 9")


if __name__ == "__main__":
    main()
