"""The sources together: they widen the base model's candidates, and give the ranker's inputs for each."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from polytaste_models.arrays.jit import Plain, kernel
from polytaste_models.arrays.rows import Floats, Mask, Rows
from polytaste_models.arrays.top_k import best_of_few, top_k
from polytaste_models.catalogue.catalogue import Catalogue
from polytaste_models.data.meaning import History, Meaning
from polytaste_models.ranking.boost import best_boosted
from polytaste_models.ranking.inputs import OWN, OWN_SCALES, Bytes, Inputs, to_bytes, width
from polytaste_models.retrieval.candidates import CandidateLists, joined
from polytaste_models.retrieval.retriever import Retriever, Scope
from polytaste_models.sequence.describing import describe, stand_ins
from polytaste_models.sequence.embedding import Embedding, nearest
from polytaste_models.sequence.habits import habit_scores, habits
from polytaste_models.sequence.linear import Linear
from polytaste_models.sequence.links import Links
from polytaste_models.sequence.steps import Recent

BY_EMBEDDING, BY_TREND = 50, 120
"""Candidates beside the base model's. They find more of the next step than a deeper base list does."""
_BOOST_FLOOR = 0.02
"""Far above the usual one: base scores are sparse, and the ranker may think more of an item than they do."""
_NO_HABITS = np.empty((0, width(OWN)), np.uint8), np.empty(0, np.float32)


@dataclass(frozen=True, eq=False)
class Sources:
    links: Links
    linear: Linear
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
        own, habitual, days_since = self._take_own(history, meaning, scores.values, depth, scope.boosts)
        lists = retriever.select(
            scores, history.likes, catalogue, scope, depth, True, recent.likes, _BOOST_FLOOR
        )
        latest, trained, log = (recent.likes[:], *recent[1:]), catalogue.trained, history.events
        columns = (
            trained.popularity,
            catalogue.revisions.values,
            catalogue.proxies.spans[:],
            catalogue.categories.of_items[:],
        )
        items = Rows(
            *_widened(
                lists.items[:], own, scores.values, trending, self.embedding.for_retrieval, latest, columns
            )
        )
        retrieved, newcomers, times = describe(
            (items[:], lists.tastes[:], lists.lists[:]),
            latest,
            self._for_describing,
            (
                trained.descriptions.words[:],
                trained.descriptions.vectors,
                trained.descriptions.vector_weights,
            ),
            columns,
            (log.indptr, log.time, history.likes.indptr),
        )
        inputs = Inputs(
            retrieved, scope.factors_at(items, catalogue), newcomers, times, own[0], habitual, days_since
        )
        return CandidateLists(items, *lists[1:5], inputs)

    def _take_own(
        self, history: History, meaning: Meaning, scores: Floats, depth: int, boosts: Floats | None
    ) -> tuple[Plain, Bytes, Floats]:
        """The eligible items that each user takes most, with their inputs. It strikes all likes."""
        likes, eligible = history.likes, _strike_likes(scores, history.likes[:])
        if not np.count_nonzero(eligible):
            return (
                np.zeros(len(likes.indptr), np.int64),
                likes.indices[:0],
                likes.values[:0],
                likes.width,
            ), *_NO_HABITS
        found = habits(history, meaning)
        table = found.view(np.float32).reshape(len(found), -1)
        factors = likes.values[:0] if boosts is None else boosts.take(likes.indices)
        own: tuple[Plain, Bytes, Floats] = _best_own(
            likes[:], eligible, habit_scores(found), factors, table, self.repeat_rates, depth
        )
        return own

    @cached_property
    def _for_describing(self) -> Plain:
        """The last has a row for each trained item, and then one for any other."""
        of_items = np.pad(np.column_stack((self.likes, self.usual / self.usual.mean())), ((0, 1), (0, 0)))
        linear = self.linear.weights, self.linear.units, self.linear.slots
        return (
            self.links.mixed[:],
            self.links.counts,
            self.links.unit,
            linear,
            self.embedding.vectors,
            of_items,
        )


@kernel
def _strike_likes(scores: Floats, plain_likes: Plain) -> Mask:
    likes = Rows(*plain_likes)
    eligible = np.empty(len(likes.indices), np.bool_)
    for user in range(len(scores)):
        for entry in range(likes.indptr[user], likes.indptr[user + 1]):
            item = likes.indices[entry]
            eligible[entry], scores[user, item] = scores[user, item] > -np.inf, -np.inf
    return eligible


@kernel
def _best_own(
    plain_likes: Plain,
    eligible: Mask,
    scores: Floats,
    boosts: Floats,
    table: Floats,
    repeat_rates: Floats,
    depth: int,
) -> tuple[Plain, Bytes, Floats]:
    """`table` has a `HABIT` in each row. `boosts`, if there are any, has a factor for each like."""
    likes, ranked = Rows(*plain_likes), np.where(eligible, scores, np.float32(-np.inf))
    indptr, chosen = np.zeros(len(likes.indptr), np.int64), np.empty(len(scores), np.int32)
    for user in range(len(indptr) - 1):
        own, start = slice(likes.indptr[user], likes.indptr[user + 1]), indptr[user]
        end = start + best_of_few(ranked[own], depth, chosen[start:])
        if len(boosts):
            lifted = best_boosted(ranked[own].reshape(1, -1), boosts[own], depth, _BOOST_FLOOR)
            for like in chosen[start:end]:
                ranked[own.start + like] = -np.inf
            for like in lifted.indices:
                if ranked[own.start + like] > -np.inf:
                    chosen[end], end = like, end + 1
        chosen[start:end] += own.start
        indptr[user + 1] = end
    chosen = chosen[: indptr[-1]]
    items, inputs = likes.indices[chosen], np.ascontiguousarray(table[chosen, :-1])
    for row, item in enumerate(items):
        inputs[row, -1] = repeat_rates[item] if item < len(repeat_rates) else 0
    return (indptr, items, scores[chosen], likes.width), to_bytes(inputs, OWN_SCALES), table[:, -1][chosen]


@kernel
def _widened(
    base: Plain,
    own: Plain,
    scores: Floats,
    trending: Floats,
    embedding: Plain,
    recent: Plain,
    catalogue: Plain,
) -> Plain:
    known = Recent(stand_ins(Rows(*recent[0]), catalogue)[0], *recent[1:])
    heat = np.empty((len(scores), min(len(trending), scores.shape[1])), np.float32)
    for user in range(len(heat)):
        for item in range(heat.shape[1]):
            heat[user, item] = np.float32(-np.inf) if scores[user, item] == -np.inf else trending[item]
    near = nearest(embedding, known, scores, BY_EMBEDDING)
    return joined((Rows(*base), near, top_k(heat, BY_TREND), Rows(*own)), scores)[:]
