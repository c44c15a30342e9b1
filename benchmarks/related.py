"""Measure bought together against cosine co-occurrence, and how often similar items find a film's sequel.

    python benchmarks/related.py DATA_FOLDER [--parts together sequels] [--validation]

together  Train on the first 90% of a shop's events by time, and complete the later orders. With --validation,
          train on the first 80% and complete the next 10%: settings are chosen there.
sequels   Pair each film "X" with "X 2", "X Part III" and the like, and look for each in the other's list.
"""

import argparse
import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from statistics import fmean, median
from time import perf_counter

import duckdb
import numpy as np
from scipy.sparse import csr_array, diags_array

from polytaste.services.importing import read_dataset
from polytaste_models import Dataset, Item, ModelConfig, Pipeline, train
from polytaste_models.related.lists import fit_related

SHOPS = ("online-retail", "complete-journey")
FILMS = ("ml-latest-small", "ml-1m", "movietweetings-100k")
ORDERS, K = 4_000, 10
GIVEN: dict[str, Callable[[int], int]] = {
    "one": lambda size: 1,
    "two": lambda size: 2,
    "three": lambda size: 3,
    "half": lambda size: size // 2,
    "all but one": lambda size: size - 1,
}
SEQUEL = re.compile(r"(.+?):? (?:Part )?(?:2|3|II|III)\b")


def read_shop(folder: Path) -> Dataset:
    if folder.name == "online-retail":
        return read_dataset(folder / "online_retail.csv.gz")
    lines = duckdb.read_parquet(str(folder / "transactions.parquet")).filter("quantity > 0").fetchnumpy()
    products = duckdb.read_parquet(str(folder / "products.parquet"))
    described = products.select(
        "product_id, product_type, department || ' > ' || product_category"
    ).fetchall()
    return Dataset.from_columns(
        lines["household_id"].tolist(),
        lines["product_id"].tolist(),
        lines["quantity"],
        ["purchase"] * len(lines["quantity"]),
        lines["transaction_timestamp"],
        [
            Item(str(number), title, {category: 1.0} if category else {})
            for number, title, category in described
        ],
        lines["basket_id"].tolist(),
    )


def orders_of(dataset: Dataset) -> list[tuple[str, list[int]]]:
    """Each order's customer and items."""
    assert dataset.orders is not None
    log, found = dataset.log, defaultdict[tuple[int, int], set[int]](set)
    bought = log.type == list(dataset.type_names).index("purchase")
    for user, order, item in zip(
        *(each[bought].tolist() for each in (log.owners, dataset.orders, log.item)), strict=True
    ):
        found[user, order].add(item)
    return [(dataset.user_ids[user], sorted(items)) for (user, _), items in found.items()]


def cosine_lists(dataset: Dataset) -> Callable[[Sequence[int]], list[int]]:
    """The items with the largest sum of cosines with the given ones, over all orders."""
    baskets = [items for _, items in orders_of(dataset)]
    indptr = np.cumsum([0, *map(len, baskets)])
    matrix = csr_array(
        (np.ones(indptr[-1]), np.concatenate(baskets), indptr), (len(baskets), len(dataset.items))
    )
    matrix = matrix @ diags_array(matrix.sum(axis=0).clip(min=1) ** -0.5)
    by_item = matrix.T.tocsr()

    def best(given: Sequence[int]) -> list[int]:
        scores = (csr_array(np.ones((1, len(given)))) @ by_item[given] @ matrix).toarray()[0]
        scores[given] = -1
        return np.argpartition(-scores, K)[:K].tolist()

    return best


def trained(dataset: Dataset) -> Pipeline:
    """Neither list depends on the recommender, so the quickest serves."""
    pipeline = train(dataset, ModelConfig(recommender="popular", validation=False))
    start = perf_counter()
    fit_related(dataset, pipeline.model.meaning, pipeline.catalogue, 0)
    print(f"Fitting both lists takes {perf_counter() - start:.1f} s.\n")
    return pipeline


def piled_up(titles: Sequence[str | None]) -> bool:
    """Whether some title has a Jaccard index of a half or more with three others."""
    words = [set(re.findall(r"\w\w+", (title or "").lower())) for title in titles]
    return any(sum(2 * len(one & other) >= len(one | other) for other in words) >= 4 for one in words if one)


def together(folder: Path, validation: bool) -> None:
    dataset, random = read_shop(folder), np.random.default_rng(0)
    start, stop = np.quantile(dataset.log.time, (0.8, 0.9) if validation else (0.9, 1))
    earlier = dataset.subset(dataset.log.time < start)
    later = orders_of(dataset.subset((dataset.log.time >= start) & (dataset.log.time <= stop)))
    later = [(user, random.permutation(items).tolist()) for user, items in later if len(items) > 1]
    later = [later[number] for number in random.permutation(len(later))[:ORDERS]]
    pipeline, cosine = trained(earlier), cosine_lists(earlier)
    ids, titles = pipeline.catalogue.ids, pipeline.catalogue.titles
    print("| Given | Orders | Cosine | Ours | With `user_id` | Piled up: cosine, ours | µs: without, with |")
    print("|---|---|---|---|---|---|---|")
    for name, size_of in GIVEN.items():
        recalls, piles, seconds = defaultdict(list), defaultdict(list), defaultdict(list)
        for user_id, items in later:
            given, rest = items[: size_of(len(items))], set(items[size_of(len(items)) :])
            if not rest:
                continue
            lists = {"cosine": cosine(given)}
            for system, user in (("ours", None), ("user", pipeline.profile(user_id))):
                began = perf_counter()
                lists[system] = pipeline.recommend(
                    pipeline.bought_together(ids.take(given), user)
                ).items.tolist()
                seconds[system].append(perf_counter() - began)
            for system, listed in lists.items():
                recalls[system].append(len(rest.intersection(listed)) / len(rest))
                piles[system].append(piled_up(titles.take(listed)))
        base, ours, personal = map(fmean, recalls.values())
        print(
            f"| {name} | {len(recalls['ours'])} | {base:.3f} | {ours:.3f} ({ours / base - 1:+.0%}) "
            f"| {personal:.3f} ({personal / base - 1:+.0%}) "
            f"| {fmean(piles['cosine']):.0%}, {fmean(piles['ours']):.0%} "
            f"| {1e6 * median(seconds['ours']):.0f}, {1e6 * median(seconds['user']):.0f} |"
        )


def sequels(folder: Path) -> None:
    dataset = read_dataset(folder)
    titles = {item.item_id: item.title or "" for item in dataset.items}
    by_name = defaultdict(list)
    for item_id, title in titles.items():
        by_name[re.sub(r"(, The)? \(.*", "", title)].append(item_id)
    pairs = [
        (item_id, by_name[found[1]][0])
        for item_id, title in titles.items()
        if (found := SEQUEL.match(title)) and len(by_name[found[1]]) == 1
    ]
    pairs += [pair[::-1] for pair in pairs]
    pipeline = trained(dataset)
    ease = train(dataset, ModelConfig(recommender="ease", validation=False))
    systems = {
        "ours": pipeline,
        "EASE's list for one like": replace(ease, model=replace(ease.model, related=None)),
    }
    for name, each in systems.items():
        lists = (each.recommend(each.similar(anchor)).items for anchor, _ in pairs)
        found = [
            other in each.catalogue.ids.take(listed) for listed, (_, other) in zip(lists, pairs, strict=True)
        ]
        print(f"{name}: {fmean(found):.0%} of {len(pairs)} in the top {K}")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("data", type=Path)
    parser.add_argument(
        "--parts", nargs="+", choices=("together", "sequels"), default=("together", "sequels")
    )
    parser.add_argument("--validation", action="store_true")
    options = parser.parse_args()
    for name in SHOPS if "together" in options.parts else ():
        print(f"\n## {name}\n")
        together(options.data / name, options.validation)
    for name in FILMS if "sequels" in options.parts else ():
        print(f"\n## {name}\n")
        sequels(options.data / name)


if __name__ == "__main__":
    main()
