"""Public data sets as plain events, and the replay's steps and scores. It shares no code with Polytaste."""

import json
from collections import defaultdict
from math import log2
from statistics import fmean
from typing import NamedTuple

import numpy as np
import pandas as pd

SETS = (
    "ml-100k",
    "movietweetings-100k",
    "online-retail",
    "amazon-beauty",
    "amazon-sports",
    "complete-journey",
)
K, HOUR = 10, 3600
AMAZON_END = 1_400_000_000


class Data(NamedTuple):
    events: pd.DataFrame
    """user_id, item_id, timestamp, and a rating or a quantity if there is one; in time order."""
    items: pd.DataFrame
    lowest_like: float | None = None

    @property
    def cut(self):
        """Training has the events before this time: the one at 90%, which for Amazon is everybody's last."""
        return self.events.timestamp.iloc[int(0.9 * len(self.events))]


def read(folder):
    data = READERS[folder.name](folder)
    events = data.events.astype({"user_id": str, "item_id": str})
    return data._replace(
        events=events.sort_values("timestamp", kind="stable", ignore_index=True),
        items=data.items.astype({"item_id": str}),
    )


def _ml_100k(folder):
    events = pd.read_csv(folder / "u.data", sep="\t", names=["user_id", "item_id", "rating", "timestamp"])
    films = pd.read_csv(folder / "u.item", sep="|", header=None, encoding="latin-1")
    genres = pd.read_csv(folder / "u.genre", sep="|", header=None)[0].to_numpy()
    labels = ["|".join(genres[flags == 1]) for flags in films.iloc[:, 5:].to_numpy()]
    return Data(events, pd.DataFrame({"item_id": films[0], "title": films[1], "categories": labels}), 3)


def _movietweetings(folder):
    def table(name, *columns):
        return pd.read_csv(folder / name, sep="::", engine="python", names=columns, dtype={"item_id": str})

    return Data(
        table("ratings.dat", "user_id", "item_id", "rating", "timestamp"),
        table("movies.dat", "item_id", "title", "categories"),
        5,
    )


def _seconds(times):
    return (pd.to_datetime(times) - pd.Timestamp(0)) // pd.Timedelta(seconds=1)


def _online_retail(folder):
    lines = pd.read_csv(folder / "online_retail.csv.gz", dtype={"InvoiceNo": str, "StockCode": str})
    lines = lines[lines.CustomerID.notna() & (lines.Quantity > 0)]
    events = {"user_id": lines.CustomerID.astype(int), "item_id": lines.StockCode, "quantity": lines.Quantity}
    events |= {"order_id": lines.InvoiceNo, "timestamp": _seconds(lines.InvoiceDate)}
    titles = lines.groupby("StockCode").Description.last()
    return Data(pd.DataFrame(events), pd.DataFrame({"item_id": titles.index, "title": titles.to_numpy()}))


def _complete_journey(folder):
    import duckdb

    lines, products = (
        duckdb.read_parquet(str(folder / f"{name}.parquet")).df() for name in ("transactions", "products")
    )
    lines = lines[lines.quantity > 0]
    events = {"user_id": lines.household_id, "item_id": lines.product_id, "quantity": lines.quantity}
    events |= {"order_id": lines.basket_id, "timestamp": _seconds(lines.transaction_timestamp)}
    items = {
        "item_id": products.product_id,
        "title": products.product_type,
        "categories": products.product_category,
    }
    return Data(pd.DataFrame(events), pd.DataFrame(items))


def _amazon(folder):
    """The files give order alone, so each user's events are put an hour apart, ending at one moment."""
    users = [line.split() for line in (folder / "sequences.txt").read_text().splitlines()]
    rows = [
        (user, item, AMAZON_END - HOUR * back)
        for user, *items in users
        for back, item in enumerate(reversed(items))
    ]
    attributes = json.loads((folder / "item2attributes.json").read_text())
    items = {
        "item_id": list(attributes),
        "categories": ["|".join(f"a{each}" for each in own) for own in attributes.values()],
    }
    return Data(pd.DataFrame(rows, columns=["user_id", "item_id", "timestamp"]), pd.DataFrame(items))


READERS = dict(
    zip(SETS, (_ml_100k, _movietweetings, _online_retail, _amazon, _amazon, _complete_journey), strict=True)
)


def steps(data, again):
    """{(time, user): relevant items}: up to 10 steps a user with new likes, or 3 with repeats."""
    met, found, cut = defaultdict(dict), defaultdict(lambda: defaultdict(set)), data.cut
    events = data.events
    liked = events.rating >= data.lowest_like if data.lowest_like else np.ones(len(events), bool)
    began = events.groupby("user_id").timestamp.min().to_dict()
    for user, item, time, like in zip(
        events.user_id.tolist(), events.item_id.tolist(), events.timestamp.tolist(), liked, strict=True
    ):
        repeat = met[user].setdefault(item, time) < time
        if time >= cut and like and repeat == again and began[user] < time:
            found[user][time].add(item)
    random = np.random.default_rng(0)
    return {
        (time, user): own[time]
        for user, own in found.items()
        for time in random.permutation(list(own))[: 3 if again else 10].tolist()
    }


def ndcg(lists, wanted):
    """The mean over users of the mean over their steps."""
    by_user = defaultdict(list)
    for step, relevant in wanted.items():
        gain = sum(1 / log2(place + 2) for place, item in enumerate(lists[step]) if item in relevant)
        by_user[step[1]].append(gain / sum(1 / log2(place + 2) for place in range(min(len(relevant), K))))
    return fmean(map(fmean, by_user.values()))


def coverage(lists, data):
    return len(set().union(*lists.values())) / len(data.items)
