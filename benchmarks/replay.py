"""Import and train with the commands, then replay the last tenth of the events through a real server.

    python benchmarks/replay.py DATA_FOLDER [--sets ...]

Before each sampled step it asks for that user's list, with `at` set to its time. All earlier events have
been posted by then, and none of that time. `replay_data.py` has the protocol, and `sasrec.py` a peer.
"""

import argparse
import tempfile
from collections import Counter, defaultdict
from itertools import groupby
from pathlib import Path

import numpy as np
import serving
from replay_data import SETS, K, coverage, ndcg, read, steps

from polytaste.client import Client

SHOPS = ("online-retail", "complete-journey")
WRITE_BATCH = 1_000


def replay(client, data, asks):
    """`asks` is {name: (steps, parameters)}. Gives {name: {step: item ids}}."""
    later = data.events[data.events.timestamp >= data.cut]
    kind = {"type": "purchase"} if "quantity" in later else {}
    records = [
        each | kind
        for each in later.rename(columns={"rating": "value", "quantity": "value"}).to_dict("records")
    ]
    questions = sorted((time, user, name) for name, (wanted, _) in asks.items() for time, user in wanted)
    lists, posted, times = defaultdict(dict), 0, later.timestamp.to_numpy()
    for time, group in groupby(questions, lambda question: question[0]):
        earlier = int(times.searchsorted(time))
        for start in range(posted, earlier, WRITE_BATCH):
            client.add_events(records[start : min(start + WRITE_BATCH, earlier)])
        posted = earlier
        for _, user, name in group:
            listed = client.recommend(user, n=K, at=time, **asks[name][1])
            lists[name][time, user] = [item.item_id for item in listed.items]
    return lists


def family_share(lists, data):
    """Of lists with a title that shares more than half of its words with each of three others."""
    words = dict(
        zip(data.items.item_id, (set(str(title).lower().split()) for title in data.items.title), strict=True)
    )

    def largest(items):
        kin = Counter(
            one
            for one in items
            for other in items
            if 2 * len(words[one] & words[other]) > min(len(words[one]), len(words[other]))
        )
        return max(kin.values(), default=0)

    return np.mean([largest(items) >= 4 for items in lists.values()])


def measure(folder, home):
    data = read(folder)
    data.events[data.events.timestamp < data.cut].to_csv(home / "events.csv", index=False)
    data.items.to_csv(home / "items.csv", index=False)
    serving.timed(home, "import", "--events", str(home / "events.csv"), "--items", str(home / "items.csv"))
    seconds, megabytes = serving.timed(home, "train")
    new = steps(data, again=False)
    asks = {"default": (new, {}), "undiversified": (new, {"lambda_": 0})}
    if folder.name in SHOPS:
        asks["buy again"] = steps(data, again=True), {"seen": "only"}
    with (
        serving.server("Polytaste", home, serving.POLYTASTE, "serve", "--no-worker") as url,
        Client(url, serving.KEY, trust_env=False) as client,
    ):
        lists, lam = replay(client, data, asks), client.popular().lambda_
    for name, (wanted, _) in asks.items():
        families = f"{family_share(lists[name], data):.1%}" if folder.name in SHOPS else ""
        cells = (
            folder.name,
            name,
            f"{ndcg(lists[name], wanted):.4f}",
            f"{coverage(lists[name], data):.1%}",
            families,
        )
        print(
            "|",
            " | ".join(cells),
            f"| {len(wanted):,} | {lam} | {seconds:.0f} s | {megabytes:,.0f} MB |",
            flush=True,
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path, help="the folder that holds the data sets")
    parser.add_argument("--sets", nargs="+", choices=SETS, default=SETS)
    arguments = parser.parse_args()
    print("| Data | List | nDCG@10 | Catalogue coverage | Families | Steps | Default λ | Training | Memory |")
    for name in arguments.sets:
        with tempfile.TemporaryDirectory() as home:
            measure(arguments.data / name, Path(home))


if __name__ == "__main__":
    main()
