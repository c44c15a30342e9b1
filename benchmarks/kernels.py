"""Time the library against its peers, in one process, on the same data and cores.

    python benchmarks/kernels.py MOVIELENS_FOLDER [--parts rerank,als,item-knn,ease]

Each training is the best of three runs after one that warms up, and its nDCG@20 on a random fifth of the
ratings is printed beside it. Polytaste is timed through `train` and `recommend_many`, with nothing
precomputed, so its training includes all that a pipeline is made of. LensKit and RecTools take part if
they are installed.
"""

import argparse
import timeit
import warnings
from contextlib import nullcontext
from functools import partial
from importlib.util import find_spec
from pathlib import Path

import implicit
import numpy as np
import pandas as pd
import pyversity
from scipy.sparse import csr_matrix
from threadpoolctl import threadpool_limits

from polytaste.services.importing import read_dataset
from polytaste_models import Dataset, ModelConfig, Query, diversify, train
from polytaste_models.evaluation.metrics import Judge
from polytaste_models.evaluation.relevance import category_rows, judged_users
from polytaste_models.evaluation.splits import random_split

K, FACTORS, PASSES, NEIGHBOURS, EASE_L2 = 20, 64, 15, 100, 1000.0


class Data:
    def __init__(self, folder):
        dataset = read_dataset(folder)
        split = random_split(dataset)
        seen = split.train.preferences().strength
        ones = np.ones(len(seen.values), np.float32)
        self.matrix = csr_matrix((ones, seen.indices, seen.indptr.astype(np.int32)), (seen.count, seen.width))
        names = np.array([item.item_id for item in dataset.items])[seen.indices]
        self.views = Dataset.from_columns(seen.owners, names, items=dataset.items)
        self.users = np.arange(seen.count)
        self.frame = pd.DataFrame({"user_id": seen.owners, "item_id": seen.indices})
        self.judge = Judge(split, judged_users(split), category_rows(dataset.items))

    def ndcg(self, lists):
        table = np.full((len(self.users), K), -1, np.int32)
        for user, items in lists:
            table[user, : len(items)] = items
        return self.judge.means(table[self.judge.users], ["ndcg"])["ndcg"]


# Each contender returns (fit, top 20 for all users, those lists as (user, items) pairs).
def ours(data, recommender, **params):
    config = ModelConfig(recommender=recommender, params=params, validation=False, precompute_mb=0)
    users = data.views.user_ids
    return (
        lambda: train(data.views, config),
        lambda model: list(model.recommend_many(map(model.profile, users), Query(K, "none"))),
        lambda found: ((int(user), listed.items) for user, listed in zip(users, found, strict=True)),
    )


def by_implicit(data, make):
    def fit():
        with threadpool_limits(1, "blas"):  # as its documentation asks
            model = make()
            model.fit(data.matrix, show_progress=False)
        return model

    def recommend(model):
        als = hasattr(model, "user_factors")
        with threadpool_limits(1, "blas") if als else nullcontext():
            return model.recommend(data.users, data.matrix if als else data.matrix.astype(float), N=K)[0]

    return fit, recommend, enumerate


def by_lenskit(data, kind):
    from lenskit import batch, knn, topn_pipeline
    from lenskit.data import from_interactions_df

    interactions = from_interactions_df(data.frame)

    def fit():
        if kind == "ease":
            scorer = knn.EASEScorer(regularization=EASE_L2)
        else:
            scorer = knn.ItemKNNScorer(max_nbrs=NEIGHBOURS, save_nbrs=NEIGHBOURS, feedback="implicit")
        pipeline = topn_pipeline(scorer, n=K)
        pipeline.train(interactions)
        return pipeline

    users = data.frame.user_id.unique()
    return (
        fit,
        lambda model: batch.recommend(model, users, K),
        lambda found: ((key[0], items.ids()) for key, items in found),
    )


def by_rectools(data):
    from rectools.dataset import Dataset as Interactions
    from rectools.models import EASEModel

    dataset = Interactions.construct(data.frame.assign(weight=1.0, datetime=pd.Timestamp(0)))
    users = data.frame.user_id.unique()
    return (
        lambda: EASEModel(regularization=EASE_L2).fit(dataset),
        lambda model: model.recommend(users, dataset, K, filter_viewed=True),
        lambda found: found.groupby("user_id").item_id.agg(list).items(),
    )


def contenders(part, data):
    if part == "als":
        settings = {
            "factors": FACTORS,
            "regularization": 100.0,
            "alpha": 6.0,
            "iterations": PASSES,
            "random_state": 0,
        }
        yield "Polytaste", ours(data, part, factors=FACTORS, passes=PASSES, l2=100, alpha=5)
        yield "implicit", by_implicit(data, partial(implicit.als.AlternatingLeastSquares, **settings))
        return
    yield "Polytaste", ours(data, part, **({"l2": EASE_L2} if part == "ease" else {"neighbours": NEIGHBOURS}))
    if part == "item-knn":
        yield (
            "implicit",
            by_implicit(data, partial(implicit.nearest_neighbours.CosineRecommender, K=NEIGHBOURS)),
        )
    if find_spec("lenskit"):
        yield "LensKit", by_lenskit(data, part)
    if part == "ease" and find_spec("rectools"):  # its item kNN is implicit's
        yield "RecTools", by_rectools(data)


def best_time(function):
    first = timeit.default_timer()
    result = function()
    slow = timeit.default_timer() - first > 5
    return min(timeit.repeat(function, number=1, repeat=1 if slow else 3)), result


def training(part, data):
    print(f"\n| {part} | Training | Top 20 for all | nDCG | Ours is faster by |\n|---|---|---|---|---|")
    own = None
    for name, (fit, recommend, pairs) in contenders(part, data):
        fitting, model = best_time(fit)
        listing, lists = best_time(partial(recommend, model))
        own = own or (fitting, listing)
        ratios = f"{fitting / own[0]:.1f}x, {listing / own[1]:.1f}x"
        print(
            f"| {name} | {fitting:.3f} s | {listing:.3f} s | {data.ndcg(pairs(lists)):.4f} | {ratios} |",
            flush=True,
        )


def reranking(data):
    """Real users' candidates from `implicit`'s ALS with 64 factors, at random λ, as in the glue service."""
    random = np.random.default_rng(0)
    model = by_implicit(data, partial(implicit.als.AlternatingLeastSquares, factors=FACTORS, random_state=0))[
        0
    ]()
    print("\n| Top 20 | Of | pyversity | Polytaste | Ratio |\n|---|---|---|---|---|")
    for size in (100, 1000):
        users = random.choice(data.users, 100)
        cases = [
            (model.item_factors[items], scores, random.uniform(0.1, 0.9))
            for items, scores in zip(*model.recommend(users, data.matrix[users], N=size), strict=True)
        ]
        for name, peer in (("mmr", pyversity.mmr), ("max-sum", pyversity.msd), ("dpp", pyversity.dpp)):
            runs = (
                lambda: [peer(v, s, k=K, diversity=lam) for v, s, lam in cases],  # noqa: B023
                lambda: [diversify(s, vectors=v, algorithm=name, lam=lam, n=K) for v, s, lam in cases],  # noqa: B023
            )
            theirs, own = (1e4 * min(timeit.repeat(run, number=1, repeat=15)) for run in runs)
            print(f"| {name} | {size} | {theirs:.0f} µs | {own:.1f} µs | {theirs / own:.1f}x |", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("data", type=Path)
    parser.add_argument("--parts", default="rerank,als,item-knn,ease")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    loaded = Data(options.data)
    for chosen in options.parts.split(","):
        reranking(loaded) if chosen == "rerank" else training(chosen, loaded)
