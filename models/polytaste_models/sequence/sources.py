"""The sources together: they widen the base model's candidates, and give the ranker's inputs for each."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from polytaste_models.arrays.jit import Plain, kernel
from polytaste_models.arrays.rows import Doubles, Floats, Indices, Mask, Offsets, Rows
from polytaste_models.arrays.spans import Spans
from polytaste_models.arrays.top_k import top_k
from polytaste_models.catalogue.catalogue import Catalogue
from polytaste_models.data.histories import EventLog
from polytaste_models.data.meaning import History, Meaning
from polytaste_models.ranking.inputs import OWN, RETRIEVED, Inputs, encode, width
from polytaste_models.retrieval.candidates import CandidateLists, extended
from polytaste_models.retrieval.retriever import Retriever, Scope
from polytaste_models.sequence import likeness
from polytaste_models.sequence.embedding import Embedding
from polytaste_models.sequence.habits import habit_scores, habits
from polytaste_models.sequence.links import Links
from polytaste_models.sequence.steps import Recent

BY_EMBEDDING, BY_TREND = 50, 50
"""Candidates beside the base model's. Each fifty find more of the next step than a deeper base list does."""
_TINY = 1e-30


class _Own(NamedTuple):
    """The candidates that each user already likes."""

    items: Rows
    habits: NDArray[np.void] | None = None


@dataclass(frozen=True, eq=False)
class Sources:
    links: Links
    embedding: Embedding
    likes: Floats
    """How many people liked each trained item."""
    usual: Floats
    """Its likes towards the end of training, which stand in for a trend where live ones are few."""
    trending: Floats
    """Its `Trends.heat` at training."""
    repeat_rates: Floats
    """The share of its likes that repeated an earlier one."""

    def retrieve(
        self,
        retriever: Retriever,
        meaning: Meaning,
        history: History,
        catalogue: Catalogue,
        scope: Scope,
        depth: int,
        trending: Floats,
    ) -> CandidateLists:
        """`trending` is a score for each item, or for the first so many."""
        recent = Recent.of(history, meaning)
        scores = retriever.score(recent.likes, catalogue, scope)
        scope.strike(scores.values)
        own = _take_own(history, meaning, scores.values, depth)
        lists = retriever.select(scores, history.likes, catalogue, scope, depth, True, recent.likes)
        known = recent._replace(likes=_stand_ins(recent.likes, catalogue)[0])
        trending = trending[: len(catalogue)]
        eligible = scores.values[:, : len(trending)] > -np.inf
        items = lists.items
        for more in (
            self.embedding.nearest(known, scores.values, BY_EMBEDDING),
            top_k(np.where(eligible, trending, np.float32(-np.inf)), BY_TREND),
            own.items,
        ):
            items = extended(items, more, scores.values)
        lists = lists._replace(items=items)
        return lists._replace(inputs=self._inputs(lists, history, known, own, catalogue, scope))

    def _inputs(
        self,
        lists: CandidateLists,
        history: History,
        recent: Recent,
        own: _Own,
        catalogue: Catalogue,
        scope: Scope,
    ) -> Inputs:
        items, owners, vectors = lists.items, lists.items.owners, self.embedding.vectors
        known, newcomers = _stand_ins(items, catalogue)
        trained = np.minimum(items.indices, len(self.likes))
        best, subprofiles, affinity = _by_tastes(
            items[:], lists.tastes[:], lists.lists[:], catalogue.categories.of_items[:]
        )
        retrieved = {
            "links": self.links.towards(items, recent),
            "embedding": 1 + likeness.by_vectors(vectors, self.embedding.sums(recent), known),
            "content": _content(catalogue, recent, known),
            "retrieval": items.values / (best[owners] + _TINY),
            "subprofiles": subprofiles,
            "affinity": affinity,
            "item_likes": self._of_items[0].take(trained),
            "usual_share": self._of_items[1].take(trained),
            "user_likes": history.likes.lengths[owners],
            "best_retrieval": best[owners],
            "recent_weight": recent.totals[owners, 1],
            "last_step_size": recent.last_step[owners, 0],
            "last_strength": recent.last_step[owners, 1],
        }
        return Inputs(
            encode(RETRIEVED, len(owners), retrieved),
            scope.factors_at(items, catalogue),
            newcomers,
            _latest(history.events),
            own.items.indptr,
            *self._own_inputs(own),
        )

    def _own_inputs(self, own: _Own) -> tuple[NDArray[np.uint8], Floats]:
        if own.habits is None:
            return np.empty((0, width(OWN)), np.uint8), np.empty(0, np.float32)
        values = {name: own.habits[name] for name in own.habits.dtype.names or ()}
        values["repeat_rate"] = self._of_items[2].take(np.minimum(own.items.indices, len(self.likes)))
        return encode(OWN, len(own.habits), values), values["days_since"].copy()

    @cached_property
    def _of_items(self) -> Floats:
        """The inputs of each trained item, and then of any other."""
        return np.pad([self.likes, self.usual / self.usual.mean(), self.repeat_rates], ((0, 0), (0, 1)))


def _take_own(history: History, meaning: Meaning, scores: Floats, depth: int) -> _Own:
    """The eligible items that each user takes most. All their likes are struck from `scores`."""
    likes = history.likes
    owners = likes.owners
    eligible = scores[owners, likes.indices] > -np.inf
    if not eligible.any():
        return _Own(Rows.empty(likes.count, likes.width))
    scores[owners, likes.indices] = -np.inf
    found = habits(history, meaning)
    best = top_k(habit_scores(likes.where(eligible), found[eligible]), depth)
    keys = [
        rows.astype(np.int64) * likes.width + items
        for rows, items in ((owners, likes.indices), (best.owners, best.indices))
    ]
    return _Own(best, found[keys[0].searchsorted(keys[1])])


def _content(catalogue: Catalogue, recent: Recent, candidates: Rows) -> Floats:
    described = catalogue.trained.descriptions
    by_words = likeness.by_words(described.words, recent, candidates)
    if not described.vectors.shape[1]:
        return by_words
    sums = likeness.sum_of(described.vectors, described.vector_weights, recent)
    return np.asarray((by_words + likeness.by_vectors(described.vectors, sums, candidates)) / 2, np.float32)


def _latest(log: EventLog) -> Doubles:
    times: Doubles = np.fmax(np.append(0, log.time)[log.indptr[1:]], 0) * (log.indptr[1:] > log.indptr[:-1])
    return times


def _stand_ins(rows: Rows, catalogue: Catalogue) -> tuple[Rows, Mask]:
    """With each item that is new since training as its nearest proxy, or as -1; and which are described ones."""
    items, newcomers = _nearest_proxies(
        rows.indices, catalogue.trained.popularity, catalogue.revisions.values, catalogue.proxies.spans[:]
    )
    return Rows(rows.indptr, items, rows.values, rows.width), newcomers


@kernel
def _nearest_proxies(
    items: Indices, popularity: Floats, revisions: Offsets, plain_proxies: Plain
) -> tuple[Indices, Mask]:
    proxies, known, newcomers = Spans(*plain_proxies), items.copy(), np.zeros(len(items), np.bool_)
    for entry, item in enumerate(items):
        if item >= len(popularity) or (popularity[item] == 0 and revisions[item] > 0):
            start, stop = proxies.bounds[item, 0], proxies.bounds[item, 1]
            known[entry], newcomers[entry] = (
                proxies.indices[start] if start < stop else -1,
                revisions[item] > 0,
            )
    return known, newcomers


@kernel
def _by_tastes(plain_items: Plain, plain_tastes: Plain, plain_lists: Plain, plain_categories: Plain) -> Plain:
    """Each user's best base score; and for each candidate Σ_c p(c|u) s(i|u_c) / max s(·|u_c), and Σ_c p(c|u) w(c, i)."""
    items, tastes, lists, categories = (
        Rows(*plain_items),
        Rows(*plain_tastes),
        Rows(*plain_lists),
        Spans(*plain_categories),
    )
    best, wanted = np.zeros(len(items.indptr) - 1, np.float32), np.zeros(categories.width, np.float32)
    backing, affinity = np.zeros(len(items.indices), np.float32), np.zeros(len(items.indices), np.float32)
    for user in range(len(best)):
        first = items.indptr[user]
        for taste in range(tastes.indptr[user], tastes.indptr[user + 1]):
            wanted[tastes.indices[taste]], top = tastes.values[taste], _TINY
            for entry in range(lists.indptr[taste], lists.indptr[taste + 1]):
                top = max(top, lists.values[entry])
            for entry in range(lists.indptr[taste], lists.indptr[taste + 1]):
                backing[first + lists.indices[entry]] += tastes.values[taste] * lists.values[entry] / top
        for entry in range(first, items.indptr[user + 1]):
            item, best[user] = items.indices[entry], max(best[user], items.values[entry])
            for other in range(categories.bounds[item, 0], categories.bounds[item, 1]):
                affinity[entry] += wanted[categories.indices[other]] * categories.values[other]
        for taste in range(tastes.indptr[user], tastes.indptr[user + 1]):
            wanted[tastes.indices[taste]] = 0
    return best, backing, affinity
