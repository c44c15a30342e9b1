"""A request's candidates, from the cheapest place with enough: precomputed, cached, or made to order."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from time import time
from typing import TypeVar

import numpy as np

from polytaste_models.arrays.rows import Floats, Indices, Mask, Rows
from polytaste_models.arrays.runner import Runner, spans
from polytaste_models.catalogue.catalogue import Catalogue
from polytaste_models.data.histories import EVENT, Histories
from polytaste_models.data.meaning import History
from polytaste_models.data.trends import Likes, Trends
from polytaste_models.model import Model
from polytaste_models.names import Seen
from polytaste_models.query import Profile, Query
from polytaste_models.ranking.aversion import aversions, lower_tastes
from polytaste_models.ranking.fatigue import fatigue
from polytaste_models.rerankers import BASE_ORDER, Reranker
from polytaste_models.retrieval.candidates import CandidateLists, Candidates, unpack
from polytaste_models.retrieval.retriever import Scope, Scores
from polytaste_models.retrieval.reuse import Cached, outranked
from polytaste_models.retrieval.scores import proxy_trust
from polytaste_models.retrieval.subprofiles import tastes_of
from polytaste_models.rules.eligible import barred_items, never_taken
from polytaste_models.sequence.habits import habit_scores, habits

R = TypeVar("R")

_NO_EVENTS = np.empty(0, EVENT)
_CANDIDATES_PER_PLACE = 2
"""A re-ranker needs a choice, so it gets at least this many candidates for each place in the list."""


@dataclass(frozen=True, eq=False)
class Supply:
    model: Model
    catalogue: Catalogue
    histories: Histories

    def history(self, profile: Profile) -> History:
        if profile.history is None:
            recent = _NO_EVENTS if profile.recent is None else profile.recent
            events = self.histories.followed_by(profile.user, recent)
            profile.history = self.model.meaning.history(events, len(self.catalogue))
        return profile.history

    def trained_history(self, users: Indices) -> History:
        return self.model.meaning.history(self.histories.take(users), len(self.catalogue))

    def scope(self, history: History, blocked: Mask, seen: Seen = "exclude") -> Scope:
        factors = fatigue(history.ignored, self.model.meaning.feedback)
        return Scope(blocked, barred_items(history, seen), factors, self._aversions(history))

    def tastes(self, history: History, most: int) -> Rows:
        tastes = tastes_of(history.likes, self.catalogue.categories.of_items, most)
        return lower_tastes(tastes, self._aversions(history))

    def trends(self, at: float | None) -> Trends | None:
        """Of the trained events up to this moment. For an earlier one than their last, this reads them all."""
        trends = self.model.trends
        return trends if trends is None or at is None or at >= trends.time else Trends.of(self._likes, at)

    def trending(self, query: Query) -> Floats | None:
        """What a sequence model takes its trending candidates by."""
        sequence = self.model.sequence
        return None if sequence is None or query.trends is None else sequence.trending(query.trends)

    def retrieve(
        self,
        history: History,
        scope: Scope,
        depth: int,
        with_lists: bool,
        popularity: Floats | None = None,
        trending: Floats | None = None,
    ) -> CandidateLists:
        """With `trending`, the sequence model's sources take part."""
        model, catalogue = self.model, self.catalogue
        if model.sequence and trending is not None:
            sources = model.sequence.sources
            return sources.retrieve(
                model.retriever, model.meaning, history, catalogue, scope, depth, trending
            )
        scores = model.retriever.score(history.likes, catalogue, scope, popularity)
        return model.retriever.select(scores, history.likes, catalogue, scope, depth, with_lists)

    def candidates(self, profile: Profile, query: Query, blocked: Mask, reranker: Reranker) -> Candidates:
        """Ranked by the sequence model, if there is one and the query has trends."""
        needed, depth = _needed(query, reranker), self.model.config.retrieval.candidates
        if profile.scores is not None:
            return self._by(
                profile.scores, self.history(profile), query, blocked, reranker, max(depth, needed)
            )
        trending = self.trending(query) if profile.is_personal else None
        if query.seen == "only":
            return self._again(self.history(profile), query, blocked, reranker, max(depth, needed), trending)
        if needed <= depth and query.seen == "exclude":
            found = self._precomputed(profile, query, blocked, reranker, trending)
            if found is None and not query.categories:
                cached = self._cached(profile, reranker, trending)
                found = self.ranked(cached.lists, cached.row, query, blocked, reranker, depth)
            if found is not None and found.base >= needed:
                return found
        history, depth = self.history(profile), max(depth, needed)
        scope = self.scope(history, blocked, query.seen)
        lists = self.retrieve(history, scope, depth, reranker.uses_lists, profile.popularity, trending)
        return self.ranked(lists, 0, query, blocked, reranker, depth)

    def ranked(
        self, lists: CandidateLists, row: int, query: Query, blocked: Mask, reranker: Reranker, depth: int
    ) -> Candidates:
        sequence, categories = self.model.sequence, self.catalogue.categories.of_items
        wanted = blocked, categories, reranker.uses_lists, reranker.uses_categories
        if sequence is None or lists.inputs is None or query.trends is None or not lists.likes.item(row):
            return unpack(lists, row, *wanted)
        chances = sequence.chances(lists, row, query.trends, time() if query.at is None else query.at)
        return unpack(lists, row, *wanted, chances, depth, not reranker.uses_chances)

    def prefetch(self, profiles: Sequence[Profile], query: Query, reranker: Reranker) -> None:
        """Cache, in blocks on all cores, the candidates that unchanged users would each compute alone."""
        depth, trending = self.model.config.retrieval.candidates, self.trending(query)
        if _needed(query, reranker) > depth or query.seen != "exclude" or query.categories:
            return
        lacking = [
            each
            for each in profiles
            if self._in_blocks(each, trending) and not _has_cached(each, reranker, trending)
        ]
        computed = self._map(
            lambda history: self._compute(history, reranker.uses_lists, None, trending), lacking
        )
        for profile, cached in zip(lacking, chain.from_iterable(computed), strict=True):
            profile.cached = cached

    def best(
        self, profiles: Sequence[Profile], query: Query, blocked: Mask
    ) -> tuple[list[Profile], Iterator[CandidateLists]]:
        """Those of the profiles that gain by it, and blocks of their best `query.n` items by the base model."""

        def compute(history: History) -> CandidateLists:
            return self.retrieve(history, self.scope(history, blocked, query.seen), query.n, False)

        chosen = [each for each in profiles if self._in_blocks(each, None)]
        return chosen, self._map(compute, chosen)

    @cached_property
    def _likes(self) -> Likes:
        everyone = np.arange(len(self.histories.user_ids), dtype=np.int32)
        return Likes.of(self.histories.take(everyone), self.model.meaning)

    def _again(
        self,
        history: History,
        query: Query,
        blocked: Mask,
        reranker: Reranker,
        depth: int,
        trending: Floats | None,
    ) -> Candidates:
        """The items that the user has taken before: by the ranker, or else by how often and how lately."""
        others = blocked | never_taken(history)
        if trending is not None:
            # The ranker learned with new items beside these, so only the user's other likes are kept out.
            crowding = blocked.copy()
            crowding[history.likes.indices] = others[history.likes.indices]
            lists = self.retrieve(history, self.scope(history, crowding, "only"), depth, True, None, trending)
            if lists.likes.item(0):
                return self.ranked(lists, 0, query, others, reranker, depth)
        scores = np.zeros(len(self.catalogue), np.float32)
        scores[history.likes.indices] = habit_scores(habits(history, self.model.meaning))
        return self._by(scores, history, query, others, reranker, depth)

    def _by(
        self, scores: Floats, history: History, query: Query, blocked: Mask, reranker: Reranker, depth: int
    ) -> Candidates:
        """By these scores, in place of the model's. Items beyond them score 0."""
        values = np.zeros((1, len(self.catalogue)), np.float32)
        values[0, : len(scores)] = scores
        given, scope = (
            Scores(values, np.maximum(history.likes.lengths, 1).astype(np.int32)),
            self.scope(history, blocked, query.seen),
        )
        depth = query.n if reranker is BASE_ORDER else depth
        lists = self.model.retriever.select(
            given, history.likes, self.catalogue, scope, depth, reranker.uses_lists
        )
        return self.ranked(lists, 0, query, blocked, reranker, depth)

    def _aversions(self, history: History) -> Rows:
        categories, power = self.catalogue.categories.of_items, self.model.meaning.feedback.aversion
        return aversions(history.likes, history.dislikes, categories, power)

    def _in_blocks(self, profile: Profile, trending: Floats | None) -> bool:
        """Whether this is an unchanged user with nothing precomputed."""
        return profile.as_trained and self._precomputed_row(profile, trending) < 0

    def _map(self, compute: Callable[[History], R], profiles: Sequence[Profile]) -> Iterator[R]:
        users = np.array([profile.user for profile in profiles], np.int32)
        blocks = [users[start:stop] for start, stop in spans(len(users), len(self.catalogue))]
        return Runner().map(lambda block: compute(self.trained_history(block)), blocks)

    def _precomputed_row(self, profile: Profile, trending: Floats | None) -> int:
        kept, sequence = self.model.precomputed, self.model.sequence
        if (
            kept is None
            or profile.user is None
            or not profile.as_trained
            or self.histories.lost(profile.user)
            or (sequence is not None and trending is not sequence.sources.trending)
        ):
            return -1
        row: int = kept.rows.item(profile.user)
        return row

    def _precomputed(
        self, profile: Profile, query: Query, blocked: Mask, reranker: Reranker, trending: Floats | None
    ) -> Candidates | None:
        row, needed = self._precomputed_row(profile, trending), _needed(query, reranker)
        if row < 0:
            return None
        assert self.model.precomputed is not None and profile.user is not None
        lists = self.model.precomputed.lists
        found = self.ranked(lists, row, query, blocked, reranker, self.model.config.retrieval.candidates)
        if found.base < max(needed, 1):
            return None
        if not len(self.catalogue.newcomers.values):
            return found
        # A sequence model ranks all that was retrieved, and a newcomer keeps its place there.
        base, place = (
            (lists.retrieved(row), query.n)
            if lists.inputs
            else ((found.items[: found.base], found.scores[: found.base]), needed)
        )
        return None if self._outranked(*base, place, self.histories.items(profile.user), 0) else found

    def _cached(self, profile: Profile, reranker: Reranker, trending: Floats | None) -> Cached:
        cached = profile.cached
        if (
            cached is None
            or not _has_cached(profile, reranker, trending)
            or not self._still_good(cached, profile)
        ):
            cached = self._compute(self.history(profile), reranker.uses_lists, profile.popularity, trending)[
                0
            ]
        elif cached.revision != self.catalogue.revision:
            cached = cached._replace(revision=self.catalogue.revision)
        profile.cached = cached
        return cached

    def _still_good(self, cached: Cached, profile: Profile) -> bool:
        catalogue = self.catalogue
        if cached.revision == catalogue.revision:
            return True
        history = self.history(profile)
        if not cached.fits(catalogue, np.concatenate((history.likes.indices, history.dislikes.indices))):
            return False
        if not len(catalogue.newcomers.values):
            return True
        items, scores = cached.lists.retrieved(cached.row)
        unlisted = np.concatenate((history.seen.indices, history.ignored.indices, cached.passed_over))
        return len(items) > 0 and not self._outranked(items, scores, len(items), unlisted, cached.revision)

    def _compute(
        self, history: History, with_lists: bool, popularity: Floats | None, trending: Floats | None
    ) -> list[Cached]:
        catalogue, retriever, depth = (
            self.catalogue,
            self.model.retriever,
            self.model.config.retrieval.candidates,
        )
        scope, hidden = self.scope(history, catalogue.hidden.values), catalogue.hidden_items
        if trending is not None:
            lists = self.retrieve(history, scope, depth, True, None, trending)
            return [
                Cached(lists, row, True, catalogue.revision, hidden, trending)
                for row in range(len(lists.base))
            ]
        scores = retriever.score(history.likes, catalogue, scope, popularity)
        of_hidden = scores.values.take(hidden, axis=1) if len(hidden) else scores.values
        lists = retriever.select(scores, history.likes, catalogue, scope, depth, with_lists)
        computed = []
        for row in range(len(lists.base)):
            passed_over = hidden
            if len(hidden) and lists.base.item(row) == depth:
                last = lists.items.indices.item(lists.items.indptr.item(row) + depth - 1)
                passed_over = hidden[of_hidden[row] >= scores.values[row, last]]
            computed.append(Cached(lists, row, with_lists, catalogue.revision, passed_over))
        return computed

    def _outranked(self, items: Indices, scores: Floats, place: int, unlisted: Indices, since: int) -> bool:
        return outranked(
            items, scores, place, unlisted, self.catalogue, since, proxy_trust(self.model.retriever.scorer)
        )


def _needed(query: Query, reranker: Reranker) -> int:
    return query.n if reranker is BASE_ORDER else _CANDIDATES_PER_PLACE * query.n


def _has_cached(profile: Profile, reranker: Reranker, trending: Floats | None) -> bool:
    cached = profile.cached
    return cached is not None and cached.with_lists >= reranker.uses_lists and cached.trending is trending
