"""Lists under rules, and pages, beside plain lists. Needs `wrk`, and a home trained on complete-journey.

    python benchmarks/rules.py --home trained

docs/shop.md says how to make the home. A copy of it is served by one worker, over 16 connections, to
random users with a random λ. Every item gets an `in_stock` first, and except in the first row, 50 changes of
stock arrive each second, each in a request of its own. The rows take turns, and each has its median round.
"""

import argparse
import shutil
import statistics
import tempfile
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, nullcontext
from pathlib import Path

from serving import KEY, POLYTASTE, REQUESTS, Workload, load, open_store, server

from polytaste.client import Client
from polytaste.store import lookup, scenarios

CHANGES_A_SECOND, IN_STOCK, RARE_SHARE, WRITE_BATCH = 50, 0.9, 0.001, 10_000
WRITERS = 32
RULES = {
    "filter": "in_stock AND price < 5 AND department <> 'DRUG GM'",
    "boost": "CASE WHEN brand = 'Private' THEN 1.5 ELSE 1 END",
    "cap": "manufacturer_id:3",
}
RELATED = ("similar", "bought-together")
QUIET, PLAIN = "plain, with no changes of stock", "plain"


@contextmanager
def stock_changes(url, shop):
    """Each is sent when it is due, however long the one before takes."""
    stop, sent, started = threading.Event(), [], time.monotonic()
    with Client(url, KEY, trust_env=False) as client, ThreadPoolExecutor(1 + WRITERS) as pool:

        def send():
            while not stop.wait(started + len(sent) / CHANGES_A_SECOND - time.monotonic()):
                sent.append(pool.submit(client.put_items, [shop.restocked()]))

        pool.submit(send)
        try:
            yield
        finally:
            stop.set()
            rate = sum(each.done() for each in sent) / (time.monotonic() - started)
    for each in sent:
        each.result()
    if rate < 0.95 * CHANGES_A_SECOND:
        print(f"Only {rate:.0f} changes a second got through.")


class Shop(Workload):
    def __init__(self, home, n):
        super().__init__(home)
        self.n, self.stock = n, {item: self.random.random() < IN_STOCK for item in self.items}
        with open_store(home) as database:
            items = lookup.find_items(database, limit=len(self.items))
        self.sold = [item.item_id for item in items if "price" in item.attributes]
        makers = Counter(item.attributes.get("manufacturer_id") for item in items)
        self.rare = min(makers, key=lambda maker: abs(IN_STOCK * makers[maker] - RARE_SHARE * len(items)))

    def restocked(self):
        item = self.random.choice(self.items)
        self.stock[item] = not self.stock[item]
        return {"item_id": item, "attributes": {"in_stock": self.stock[item]}}

    def pages(self, shelves):
        def body():
            """Related items are asked for as they are by default, undiversified."""
            lam = self.random.random()
            own = [each if each["kind"] in RELATED else each | {"lambda": lam} for each in shelves()]
            return {"user_id": self.random.choice(self.users), "n": self.n, "shelves": own}

        return [("POST", "/v1/pages", body()) for _ in range(REQUESTS)]

    def all_kinds(self):
        item = self.random.choice(self.sold)
        related = [{"kind": "similar", "item_id": item}, {"kind": "bought-together", "item_ids": [item]}]
        others = [{"kind": kind} for kind in ("for-you", "buy-again", "popular")]
        return [*related, *others, {"kind": "tastes", "count": 1}]

    def one_by_one(self):
        """What `all_kinds` stands for, through each list's own route."""
        user, item, category = map(self.random.choice, (self.users, self.sold, self.categories))
        return [
            ("GET", f"/v1/items/{item}/similar?n={self.n}&user_id={user}", None),
            ("POST", "/v1/bought-together", {"item_ids": [item], "user_id": user, "n": self.n}),
            ("GET", f"/v1/popular?n={self.n}", None),
            *(self.read(user, n=self.n, **more) for more in ({}, {"seen": "only"}, {"category": category})),
        ]

    def rows(self):
        plain = self.reads(n=self.n)
        return {
            QUIET: plain,
            PLAIN: plain,
            "three-term filter, boost and cap": self.reads(n=self.n, **RULES),
            "the same as a scenario": self.reads(n=self.n, scenario="rules"),
            "a filter that passes 0.1%": self.reads(
                n=self.n, filter=f"in_stock AND manufacturer_id = {self.rare}"
            ),
            "page: for you and five tastes": self.pages(
                lambda: [{"kind": "for-you"}, {"kind": "tastes", "count": 5}]
            ),
            "page: one shelf of each of the six kinds": self.pages(self.all_kinds),
            "those six kinds, a request each": [
                each for _ in range(REQUESTS // 6) for each in self.one_by_one()
            ],
        }


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--home", type=Path, required=True)
    parser.add_argument("--n", type=int, default=10, help="the items of a list or a shelf")
    parser.add_argument("--seconds", type=int, default=4, help="for each row in each round")
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        home = shutil.copytree(arguments.home, Path(scratch, "home"))
        shop = Shop(home, arguments.n)
        with open_store(home) as database:
            scenarios.put(database, "rules", {"params": RULES})
        with (
            server("Polytaste", home, POLYTASTE, "serve") as url,
            Client(url, KEY, trust_env=False, timeout=120) as client,
        ):
            stock = [{"item_id": item, "attributes": {"in_stock": held}} for item, held in shop.stock.items()]
            for start in range(0, len(stock), WRITE_BATCH):
                client.put_items(stock[start : start + WRITE_BATCH])
            rows = shop.rows()
            rates = {name: [] for name in rows}
            for _ in range(arguments.rounds):
                for name, requests in rows.items():
                    with nullcontext() if name == QUIET else stock_changes(url, shop):
                        rates[name].append(load(url, requests, arguments.seconds)["rate"])
    plain = statistics.median(rates[PLAIN])
    print("\n| Work | Requests/s | Share of plain | Cost in plain lists |\n" + "|---" * 4 + "|")
    for name, rate in ((name, statistics.median(each)) for name, each in rates.items()):
        print(f"| {name} | {rate:,.0f} | {rate / plain:.0%} | {plain / rate:.1f} |")


if __name__ == "__main__":
    main()
