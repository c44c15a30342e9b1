"""Write skewed events with planted tastes, at any scale, as events.csv and items.csv.

    python benchmarks/generate.py FOLDER --scale 0.1

Scale 1 is 20M events, 500,000 users, 100,000 items and 10,000 tags. Items fall into topics, and an item's
tags come mostly from its topic. A user has one to four topics of unequal weight. Topic sizes, item
popularity and tag use follow power laws, and user activity is log-normal. Events are in time order.
"""

import argparse
from pathlib import Path
from typing import NamedTuple

import duckdb
import numpy as np

TYPES = {"view": 0.8, "cart": 0.12, "purchase": 0.08}
MOST_TASTES = 4
STRAY_SHARE = 0.1
TAGS_PER_ITEM = 6
START, SPAN = 1_735_689_600, 365 * 86_400
BLOCK = 1_000_000


class Size(NamedTuple):
    events: int = 20_000_000
    users: int = 500_000
    items: int = 100_000
    tags: int = 10_000

    def scaled(self, scale):
        return Size(*(max(10, round(count * scale)) for count in self))


def power_law(count, exponent):
    weights = np.arange(1, count + 1) ** -exponent
    return weights / weights.sum()


class Groups:
    """Weighted things in numbered groups. One search of the running total draws from any group."""

    def __init__(self, group, weight):
        self.members = np.argsort(group, kind="stable")
        self.total = np.concatenate(([0], np.cumsum(weight[self.members])))
        self.bounds = np.concatenate(([0], np.cumsum(np.bincount(group))))

    def draw(self, groups, random):
        first, stop = self.bounds[groups], self.bounds[groups + 1]
        places = np.searchsorted(self.total, random.uniform(self.total[first], self.total[stop]), "right") - 1
        return self.members[places.clip(first, stop - 1)]


def spread(count, share, random):
    """A group for each of `count` things, by these shares, with no group left empty."""
    groups = random.choice(len(share), count, p=share)
    groups[random.choice(count, len(share), replace=False)] = np.arange(len(share))
    return groups


def generate(folder, size, seed=0):
    """Write the two files, and return their paths."""
    random = np.random.default_rng(seed)
    topics = min(max(4, round(size.items**0.5 / 2)), size.items, size.tags)
    share = power_law(topics, 0.6)
    topic = spread(size.items, share, random)

    def sometimes_stray(chosen):
        stray = np.flatnonzero(random.random(len(chosen)) < STRAY_SHARE)
        chosen[stray] = random.choice(topics, len(stray), p=share)
        return chosen

    tags = Groups(spread(size.tags, share, random), power_law(size.tags, 0.8))
    tagged = np.repeat(np.arange(size.items), random.integers(1, TAGS_PER_ITEM + 1, size.items))
    assignments = {"item": tagged, "tag": tags.draw(sometimes_stray(topic[tagged]), random)}

    items = Groups(topic, random.permutation(power_law(size.items, 0.9)))
    tastes = random.choice(topics, (size.users, MOST_TASTES), p=share)
    taste_count = random.integers(1, MOST_TASTES + 1, size.users)
    activity = random.lognormal(0, 1.1, size.users)
    spare = max(0, size.events - size.users)
    counts = 1 + random.multinomial(spare, activity / activity.sum())
    user = random.permutation(np.repeat(np.arange(size.users, dtype=np.int32), counts))[: size.events]
    item, kind = np.empty(len(user), np.int32), np.empty(len(user), np.int8)
    for start in range(0, len(user), BLOCK):
        block = slice(start, start + BLOCK)
        who = user[block]
        # Squaring favours a user's first taste.
        which = (random.random(len(who)) ** 2 * taste_count[who]).astype(int)
        item[block] = items.draw(sometimes_stray(tastes[who, which]), random)
        kind[block] = random.choice(len(TYPES), len(who), p=list(TYPES.values()))
    time = START + np.arange(len(user)) * SPAN // len(user)

    folder.mkdir(parents=True, exist_ok=True)
    paths = folder / "events.csv", folder / "items.csv"
    with duckdb.connect() as db:
        db.execute("SET enable_progress_bar = false")
        db.register("log", {"who": user, "item": item, "kind": kind, "moment": time})
        db.register("assignments", assignments)
        db.sql(
            f"""SELECT 'u' || who AS user_id, 'i' || item AS item_id, {list(TYPES)}[kind + 1] AS type,
                moment AS timestamp FROM log"""
        ).write_csv(str(paths[0]))
        db.sql(
            """SELECT 'i' || item AS item_id, 'Item ' || item AS title,
                array_to_string(list_sort(list(DISTINCT 'tag' || tag)), '|') AS categories
                FROM assignments GROUP BY item ORDER BY item"""
        ).write_csv(str(paths[1]))
    return paths


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--scale", type=float, default=1.0, help="multiplies all four sizes")
    parser.add_argument("--seed", type=int, default=0)
    for name in Size._fields:
        parser.add_argument(f"--{name}", type=int, help=f"the number of {name}, whatever the scale")
    options = vars(parser.parse_args())
    size = Size().scaled(options["scale"])._replace(**{n: options[n] for n in Size._fields if options[n]})
    generate(options["folder"], size, options["seed"])
    print(", ".join(f"{count:,} {name}" for name, count in size._asdict().items()), "in", options["folder"])


if __name__ == "__main__":
    main()
