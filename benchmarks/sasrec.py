"""RecTools' SASRec on the steps of `replay.py`. Needs `rectools[torch]`, in an environment of its own.

    python benchmarks/sasrec.py DATA_FOLDER [--sets ...] [--histories N]

It trains on the likes before the cut, and is given each user's likes up to each step, as Polytaste is. It has
no live trends, and cannot list an item that it was not trained on. Its settings are not tuned.
"""

import argparse
from pathlib import Path
from time import perf_counter

import pandas as pd
from rectools import Columns
from rectools.dataset import Dataset
from rectools.models import SASRecModel
from replay_data import SETS, K, coverage, ndcg, read, steps

LENGTH = 50
"""Of a history, or less if nine in ten are shorter."""
SPARE = 300
"""It is asked for so many more, since what the user has disliked is taken out afterwards."""


def interactions(users, items, times):
    columns = {Columns.User: users, Columns.Item: items, Columns.Weight: 1.0}
    return Dataset.construct(pd.DataFrame(columns | {Columns.Datetime: pd.to_datetime(times, unit="s")}))


def measure(folder, histories):
    data = read(folder)
    events, wanted = data.events, steps(data, again=False)
    likes = events[events.rating >= data.lowest_like] if data.lowest_like else events
    trained, began = likes[likes.timestamp < data.cut], perf_counter()
    epochs = -(-histories // trained.user_id.nunique())
    model = SASRecModel(
        n_factors=64,
        n_heads=2,
        session_max_len=min(LENGTH, int(trained.groupby("user_id").size().quantile(0.9))),
        lr=0.003,
        batch_size=32,
        epochs=epochs,
        deterministic=True,
    )
    model.fit(interactions(trained.user_id, trained.item_id, trained.timestamp))
    seconds = perf_counter() - began
    # Each step is a user of its own.
    asked = pd.DataFrame(list(wanted), columns=["at", "user_id"]).reset_index(names="step")
    known, met = (
        asked.merge(each, on="user_id").query("timestamp < at")
        for each in (likes[likes.item_id.isin(trained.item_id)], events)
    )
    found = model.recommend(
        known.step.unique(),
        interactions(known.step, known.item_id, known.timestamp),
        K + SPARE,
        filter_viewed=True,
        on_unsupported_targets="ignore",
    )
    ranked, seen = found.groupby(Columns.User)[Columns.Item].agg(list), met.groupby("step").item_id.agg(set)
    popular = trained.item_id.value_counts().index[: K + SPARE].tolist()
    lists = {
        step: [item for item in ranked.get(n, popular) if item not in seen[n]][:K]
        for n, step in enumerate(wanted)
    }
    print(
        f"| {folder.name} | {ndcg(lists, wanted):.4f} | {coverage(lists, data):.1%} | {epochs}",
        f"| {seconds:.0f} s |",
        flush=True,
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path, help="the folder that holds the data sets")
    parser.add_argument("--sets", nargs="+", choices=SETS, default=SETS[:3])
    parser.add_argument(
        "--histories", type=int, default=36_000, help="at least so many are seen, in whole epochs"
    )
    arguments = parser.parse_args()
    print("| Data | nDCG@10 | Catalogue coverage | Epochs | Training |")
    for name in arguments.sets:
        measure(arguments.data / name, arguments.histories)


if __name__ == "__main__":
    main()
