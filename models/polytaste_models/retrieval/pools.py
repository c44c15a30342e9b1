"""Who recommends for a sub-profile (Vargas and Castells 2013, section 5.2).

cs        one model per category, trained on that category's sub-profiles
s, su     one model trained on all sub-profiles, without or with the whole profiles
fold-in   the base model, which rescores the user's best items of the category; nothing more is trained
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from polytaste_models.arrays.jit import kernel
from polytaste_models.arrays.rows import Floats, Indices, Rows, transpose
from polytaste_models.arrays.runner import Runner
from polytaste_models.arrays.spans import Spans
from polytaste_models.arrays.top_k import top_k, top_k_within
from polytaste_models.names import Pool as PoolName
from polytaste_models.recommenders.base import Context, Method, Scorer
from polytaste_models.retrieval.subprofiles import split, tastes_of

MOST_CATEGORY_MODELS = 2000
"""Pool cs trains the categories with the most sub-profiles; the rest keep their base scores."""
_BYTES_PER_ENTRY = 40.0
"""A like in a sub-profile takes 8 bytes, and fitting holds about five copies of them."""


class Subprofiles(NamedTuple):
    """The sub-profiles of some users, one per entry of `tastes`."""

    tastes: Rows
    likes: Rows
    base: Floats
    """[users, items]: base scores, minus infinity where an item may not be listed."""
    members: Spans
    depth: int

    def best_by_base(self) -> Rows:
        return top_k_within(self.base, self.tastes, self.members, self.depth)

    def best(self, scores: Floats, owners: Indices, columns: Indices) -> Rows:
        """The best of `scores` [some sub-profiles, columns] that their owners may be shown."""
        _block(scores, self.base, owners, columns)
        best = top_k(scores, self.depth)
        return Rows(best.indptr, columns[best.indices], best.values, self.base.shape[1])


@kernel
def _block(scores: Floats, base: Floats, owners: Indices, columns: Indices) -> None:
    for row in range(len(scores)):
        for column in range(len(columns)):
            if base[owners[row], columns[column]] == -np.inf:
                scores[row, column] = -np.inf


class Pool(ABC):
    @abstractmethod
    def lists(self, subprofiles: Subprofiles, scorer: Scorer) -> Rows:
        """R_c with its scores, for each sub-profile. `scorer` is the base model."""


@dataclass(frozen=True, eq=False)
class FoldIn(Pool):
    def lists(self, subprofiles: Subprofiles, scorer: Scorer) -> Rows:
        best, trained = subprofiles.best_by_base(), subprofiles.likes.width
        if best.width > trained and best.indices.max(initial=0) >= trained:
            best = best.where(best.indices < trained)
        return best.with_values(scorer.score_at(subprofiles.likes, best))


@dataclass(frozen=True, eq=False)
class SharedPool(Pool):
    scorer: Scorer
    columns: Indices

    def lists(self, subprofiles: Subprofiles, scorer: Scorer) -> Rows:
        return self.answer(subprofiles, subprofiles.likes, subprofiles.tastes.owners)

    def answer(self, subprofiles: Subprofiles, likes: Rows, owners: Indices) -> Rows:
        return subprofiles.best(self.scorer.score(likes.columns(self.columns)), owners, self.columns)


@dataclass(frozen=True, eq=False)
class CategoryPools(Pool):
    pools: list[SharedPool | None]

    def lists(self, subprofiles: Subprofiles, scorer: Scorer) -> Rows:
        tastes, owners = subprofiles.tastes.indices, subprofiles.tastes.owners
        parts, source = [subprofiles.best_by_base()], np.arange(len(tastes))
        taken = len(tastes)
        for taste in np.unique(tastes[tastes < len(self.pools)]).tolist():
            if pool := self.pools[taste]:
                rows = np.flatnonzero(tastes == taste)
                parts.append(pool.answer(subprofiles, subprofiles.likes.take(rows), owners[rows]))
                source[rows] = taken + np.arange(len(rows))
                taken += len(rows)
        return Rows.stack(parts).take(source)


def fit_pool(
    name: PoolName,
    method: Method,
    likes: Rows,
    categories: Spans,
    most: int,
    context: Context,
    report: Callable[[float], None],
) -> Pool:
    if name == "fold-in":
        return FoldIn()
    context.require(
        _BYTES_PER_ENTRY * categories.lengths(likes.indices).clip(max=most).sum(),
        f"pool {name}",
        "pool fold-in",
    )
    tastes = tastes_of(likes, categories, most)
    subprofiles = split(likes, categories, tastes)
    if not len(subprofiles.indices):
        return FoldIn()
    context = context._replace(descriptions=context.descriptions if method.uses_descriptions else None)
    if name != "cs":
        return _fit(Rows.stack([subprofiles, likes]) if name == "su" else subprofiles, name, method, context)
    by_taste = transpose(
        Rows(np.arange(len(tastes.indices) + 1), tastes.indices, tastes.values, tastes.width)
    )
    chosen = np.argsort(-by_taste.lengths, kind="stable")[:MOST_CATEGORY_MODELS]
    chosen = chosen[by_taste.lengths[chosen] > 1]
    parts = [subprofiles.take(by_taste.row(taste)[0]) for taste in chosen]
    pools: list[SharedPool | None] = [None] * tastes.width
    fitted = context.runner.map(_fit, parts, name, method, context._replace(runner=Runner()))
    for done, (taste, pool) in enumerate(zip(chosen, fitted, strict=True)):
        pools[taste] = pool
        report(done / len(chosen))
    return CategoryPools(pools)


def _fit(rows: Rows, name: PoolName, method: Method, context: Context) -> SharedPool:
    columns = np.flatnonzero(rows.column_counts()).astype(np.int32)
    described = context.descriptions and context.descriptions.take(columns).trimmed()
    sized = method.for_pool(name, min(rows.count, len(columns)))
    return SharedPool(sized.fit(rows.columns(columns), context._replace(descriptions=described)), columns)
