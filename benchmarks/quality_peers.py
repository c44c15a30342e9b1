"""What an expert would build without Polytaste, tuned on validation data: the peers of `quality.py`.

`implicit`'s ALS is tuned for nDCG, and then `pyversity`'s re-ranking of its top 100 for α-nDCG. Plain EASE
is tuned for nDCG. Nothing here calls Polytaste's recommenders; only its splits and metrics are shared.
"""

import json
import sys
from collections.abc import Callable, Sequence
from functools import cache
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import pyversity
import scipy.linalg
import scipy.sparse
import xxhash
from implicit.cpu.als import AlternatingLeastSquares
from threadpoolctl import threadpool_limits

from polytaste_models import Dataset
from polytaste_models.arrays.rows import Floats, Indices, Rows
from polytaste_models.evaluation.metric_kernels import Lists
from polytaste_models.evaluation.metrics import Judge
from polytaste_models.evaluation.protocol import Protocol, Trial
from polytaste_models.evaluation.relevance import category_rows

K, CANDIDATES, VALIDATION_USERS, RERANKED_USERS = 20, 100, 3000, 1000

ALS_GRID: dict[str, Sequence[Any]] = {
    "regularization": (0.01, 1, *(5 * 2**step for step in range(12))),
    "alpha": (0.5, *(2**step for step in range(10))),
    "factors": (4, 8, 16, 32, 64, 128, 256),
    "values": ("binary", "graded", "good"),
}
ALS_START = {"regularization": 20, "alpha": 2, "factors": 64, "values": "graded"}
EASE_GRID: dict[str, Sequence[Any]] = {
    "l2": (3, 10, 30, 100, 300, 1000, 3000, 10_000, 100_000),
    "values": ("binary", "graded"),
}
EASE_START = {"l2": 300, "values": "graded"}
RERANKINGS = [("mmr", 0.0, "factors")] + list(  # noqa: RUF005
    product(("mmr", "msd", "dpp", "cover", "ssd"), (0.1, 0.3, 0.5, 0.7, 0.9), ("categories", "factors"))
)

Choice = dict[str, Any]


def peer_lists(
    name: str, trial: Trial, protocol: Protocol, folder: Path, threads: int
) -> tuple[dict[str, Lists], Choice]:
    """Each peer's lists for the trial's users, and its tuned settings. Kept in `folder`, per training set."""
    log = trial.split.train.log
    fingerprint = xxhash.xxh64_hexdigest(
        b"".join(a.tobytes() for a in (log.indptr, log.item, log.value, trial.users))
    )
    file = folder / f"{name}-{fingerprint}.npz"
    if not file.exists():
        with threadpool_limits(threads):
            lists, choices = _tune(trial, protocol, threads)
        folder.mkdir(parents=True, exist_ok=True)
        np.savez_compressed(file, allow_pickle=False, choices=json.dumps(choices), **lists)
    with np.load(file) as kept:
        return {peer: kept[peer] for peer in kept if peer != "choices"}, json.loads(str(kept["choices"]))


def _tune(trial: Trial, protocol: Protocol, threads: int) -> tuple[dict[str, Lists], Choice]:
    data = trial.split.train
    categories = category_rows(data.items)
    validation = protocol._replace(users=VALIDATION_USERS, seed=protocol.seed + 1).trial(data)
    inner, outer = Peers(validation.split.train, validation.users, threads), Peers(data, trial.users, threads)
    sample = np.random.default_rng(0).permutation(len(validation.users))[:RERANKED_USERS]
    lists, choices = {}, {}

    judge = Judge(validation.split, validation.users, categories, K)
    choices["EASE"] = _climb(EASE_GRID, EASE_START, lambda c: judge.means(inner.ease(**c), ["ndcg"])["ndcg"])
    lists["EASE"] = outer.ease(**choices["EASE"])

    def tune_als(suffix: str, min_rating: float | None) -> None:
        judge = Judge(validation.split, validation.users, categories, K, min_rating=min_rating)
        best = _climb(ALS_GRID, ALS_START, lambda c: judge.means(inner.als(**c)[0], ["ndcg"])["ndcg"])
        choices[f"ALS{suffix}"], lists[f"ALS{suffix}"] = best, outer.als(**best)[0][:, :K]
        if categories.width:
            judge = Judge(validation.split, validation.users[sample], categories, K, min_rating=min_rating)
            top, scores, factors = inner.als(**best)
            tried = _rerank(top[sample], scores[sample], factors, categories, RERANKINGS)
            chosen = RERANKINGS[
                np.argmax([judge.means(each, ["alpha_ndcg"])["alpha_ndcg"] for each in tried])
            ]
            choices[f"ALS + pyversity{suffix}"] = dict(
                zip(("strategy", "diversity", "on"), chosen, strict=True)
            )
            lists[f"ALS + pyversity{suffix}"] = _rerank(*outer.als(**best), categories, [chosen])[0]

    tune_als("", None)
    if "rating" in data.type_names:
        tune_als(", tuned for four stars", 4)
    return lists, choices


def _climb(grid: dict[str, Sequence[Any]], start: Choice, score: Callable[[Choice], float]) -> Choice:
    """Move to a better neighbour on the grid until there is none."""
    scores: dict[str, float] = {}

    def scored(choice: Choice) -> float:
        if str(choice) not in scores:
            scores[str(choice)] = score(choice)
            print(f"  peer {choice}: {scores[str(choice)]:.4f}", file=sys.stderr)
        return scores[str(choice)]

    # Confidence and regularisation pull against each other, so they also move together.
    moves = [(key,) for key in grid] + [("regularization", "alpha")] * ("alpha" in grid)
    best, before = start, None
    while best != before:
        before = best
        for keys, step in product(moves, (1, -1)):
            while all(0 <= grid[key].index(best[key]) + step < len(grid[key]) for key in keys):
                moved = best | {key: grid[key][grid[key].index(best[key]) + step] for key in keys}
                if scored(moved) <= scored(best):
                    break
                best = moved
    return best


class Peers:
    """The peer models on one training set, recommending to some of its users."""

    def __init__(self, data: Dataset, users: Indices, threads: int) -> None:
        seen, rating, _ = data.preferences()
        self.users, self.threads, self.seen = users, threads, seen.take(users)
        implicit, liked = np.isnan(rating), seen.values > 0
        binary = np.where(implicit, liked, 1)
        graded = np.where(implicit, seen.values.clip(min=0) / seen.values[liked].mean(), rating / 5)
        good = np.where(implicit, graded**2, rating >= 3.5)
        self.matrices = {
            name: scipy.sparse.csr_matrix(seen.with_values(values).where(values > 0).to_scipy())
            for name, values in {"binary": binary, "graded": graded, "good": good}.items()
        }
        self.als = cache(self._als)

    def _als(self, values: str, **options: Any) -> tuple[Lists, Floats, Floats]:
        """The top candidates, their scores, and the item factors."""
        model = AlternatingLeastSquares(**options, iterations=15, random_state=0, num_threads=self.threads)
        with threadpool_limits(1, "blas"):
            model.fit(self.matrices[values], show_progress=False)
        return *self._top(model.user_factors[self.users] @ model.item_factors.T), model.item_factors

    def ease(self, l2: float, values: str) -> Lists:
        """Unseen items score −X P / diag(P), with P = (XᵀX + l2 I)⁻¹, inverted on the shorter side of X."""
        whole = self.matrices[values]
        used = np.unique(whole.indices)
        matrix = whole[:, used]
        if matrix.shape[0] < matrix.shape[1]:
            product = (matrix.T @ _ridge_inverse(matrix @ matrix.T, l2)).T
            diagonal = (1 - np.asarray(matrix.multiply(product).sum(axis=0)).ravel()) / l2
            product = product[self.users]
        else:
            inverse = _ridge_inverse(matrix.T @ matrix, l2)
            product, diagonal = matrix[self.users] @ inverse, inverse.diagonal()
        scores = np.zeros((len(self.users), whole.shape[1]), np.float32)
        scores[:, used] = -product / diagonal
        return self._top(scores)[0][:, :K]

    def _top(self, scores: Floats) -> tuple[Lists, Floats]:
        scores[self.seen.owners, self.seen.indices] = -np.inf
        top = np.argpartition(-scores, CANDIDATES, axis=1)[:, :CANDIDATES]
        top = np.take_along_axis(top, np.argsort(-np.take_along_axis(scores, top, 1), axis=1), 1)
        return top.astype(np.int32), np.take_along_axis(scores, top, 1)


def _ridge_inverse(gram: Any, l2: float) -> Any:
    dense = gram.toarray()
    dense[np.diag_indices_from(dense)] += l2
    return scipy.linalg.inv(dense, overwrite_a=True, assume_a="pos")


def _rerank(
    top: Lists, scores: Floats, factors: Floats, categories: Rows, settings: Sequence[tuple[str, float, str]]
) -> Lists:
    """[setting, user, rank]."""
    lists = np.empty((len(settings), len(top), K), np.int32)
    for user, items in enumerate(top):
        own = categories.take(items)
        tags = own.columns(np.unique(own.indices)).to_scipy().toarray()
        if tags.shape[1] > CANDIDATES:
            # A rotation keeps every cosine, and spares pyversity thousands of columns.
            tags = np.linalg.qr(tags.T, mode="r").T
        embeddings = {"categories": tags, "factors": factors[items]}
        for number, (strategy, diversity, on) in enumerate(settings):
            picked = pyversity.diversify(embeddings[on], scores[user], K, strategy, diversity).indices
            lists[number, user] = items[picked]
    return lists
