"""A request's candidates, from the cheapest place with enough: precomputed, cached, or made to order."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import TypeVar

import numpy as np

from polytaste_models.arrays.rows import Floats, Indices, Mask, Rows
from polytaste_models.arrays.runner import Runner, spans
from polytaste_models.catalogue.catalogue import Catalogue
from polytaste_models.data.histories import EVENT, Histories
from polytaste_models.data.meaning import History
from polytaste_models.model import Model
from polytaste_models.query import Profile, Query
from polytaste_models.ranking.aversion import aversions, lower_tastes
from polytaste_models.ranking.fatigue import fatigue
from polytaste_models.rerankers import BASE_ORDER, Reranker
from polytaste_models.retrieval.candidates import CandidateLists, Candidates, unpack
from polytaste_models.retrieval.retriever import Scope
from polytaste_models.retrieval.reuse import Cached, outranked
from polytaste_models.retrieval.scores import proxy_trust
from polytaste_models.retrieval.subprofiles import tastes_of
from polytaste_models.rules.eligible import barred_items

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

    def scope(self, history: History, blocked: Mask, allow_seen: bool = False) -> Scope:
        factors = fatigue(history.ignored, self.model.meaning.feedback)
        return Scope(blocked, barred_items(history, allow_seen), factors, self._aversions(history))

    def tastes(self, history: History, most: int) -> Rows:
        tastes = tastes_of(history.likes, self.catalogue.categories.of_items, most)
        return lower_tastes(tastes, self._aversions(history))

    def retrieve(
        self, history: History, scope: Scope, depth: int, with_lists: bool, popularity: Floats | None = None
    ) -> CandidateLists:
        retriever = self.model.retriever
        scores = retriever.score(history, self.catalogue, scope, popularity)
        return retriever.select(scores, history, self.catalogue, scope, depth, with_lists)

    def candidates(self, profile: Profile, query: Query, blocked: Mask, reranker: Reranker) -> Candidates:
        needed, depth = _needed(query, reranker), self.model.config.retrieval.candidates
        if needed <= depth and not query.allow_seen:
            found = self._precomputed(profile, blocked, needed, reranker)
            if found is None and not query.categories:
                found = self._cached(profile, blocked, reranker)
            if found is not None and found.base >= needed:
                return found
        history = self.history(profile)
        scope = self.scope(history, blocked, query.allow_seen)
        lists = self.retrieve(history, scope, max(depth, needed), reranker.uses_lists, profile.popularity)
        return self._unpack(lists, 0, blocked, reranker)

    def prefetch(self, profiles: Sequence[Profile], query: Query, reranker: Reranker) -> None:
        """Cache, in blocks on all cores, the candidates that unchanged users would each compute alone."""
        depth = self.model.config.retrieval.candidates
        if _needed(query, reranker) > depth or query.allow_seen or query.categories:
            return
        lacking = [each for each in profiles if self._in_blocks(each) and not _has_cached(each, reranker)]
        computed = self._map(lambda history: self._compute(history, reranker.uses_lists), lacking)
        for profile, cached in zip(lacking, chain.from_iterable(computed), strict=True):
            profile.cached = cached

    def best(
        self, profiles: Sequence[Profile], query: Query, blocked: Mask
    ) -> tuple[list[Profile], Iterator[CandidateLists]]:
        """Those of the profiles that gain by it, and blocks of their best `query.n` items and no more."""

        def compute(history: History) -> CandidateLists:
            return self.retrieve(history, self.scope(history, blocked, query.allow_seen), query.n, False)

        chosen = list(filter(self._in_blocks, profiles))
        return chosen, self._map(compute, chosen)

    def _aversions(self, history: History) -> Rows:
        categories, power = self.catalogue.categories.of_items, self.model.meaning.feedback.aversion
        return aversions(history.likes, history.dislikes, categories, power)

    def _in_blocks(self, profile: Profile) -> bool:
        """Whether this is an unchanged user with nothing precomputed."""
        return profile.as_trained and self._precomputed_row(profile) < 0

    def _map(self, compute: Callable[[History], R], profiles: Sequence[Profile]) -> Iterator[R]:
        users = np.array([profile.user for profile in profiles], np.int32)
        blocks = [users[start:stop] for start, stop in spans(len(users), len(self.catalogue))]
        return Runner().map(lambda block: compute(self.trained_history(block)), blocks)

    def _precomputed_row(self, profile: Profile) -> int:
        kept = self.model.precomputed
        if (
            kept is None
            or profile.user is None
            or not profile.as_trained
            or self.histories.lost(profile.user)
        ):
            return -1
        row: int = kept.rows.item(profile.user)
        return row

    def _precomputed(
        self, profile: Profile, blocked: Mask, needed: int, reranker: Reranker
    ) -> Candidates | None:
        row = self._precomputed_row(profile)
        if row < 0:
            return None
        assert self.model.precomputed is not None and profile.user is not None
        found = self._unpack(self.model.precomputed.lists, row, blocked, reranker)
        if found.base < max(needed, 1):
            return None
        if len(self.catalogue.newcomers.values) and self._outranked(
            found, needed, self.histories.items(profile.user), 0
        ):
            return None
        return found

    def _cached(self, profile: Profile, blocked: Mask, reranker: Reranker) -> Candidates:
        cached = profile.cached
        if cached is None or not _has_cached(profile, reranker) or not self._still_good(cached, profile):
            cached = self._compute(self.history(profile), reranker.uses_lists, profile.popularity)[0]
        elif cached.revision != self.catalogue.revision:
            cached = cached._replace(revision=self.catalogue.revision)
        profile.cached = cached
        return self._unpack(cached.lists, cached.row, blocked, reranker)

    def _still_good(self, cached: Cached, profile: Profile) -> bool:
        catalogue = self.catalogue
        if cached.revision == catalogue.revision:
            return True
        history = self.history(profile)
        if not cached.fits(catalogue, np.concatenate((history.likes.indices, history.dislikes.indices))):
            return False
        if not len(catalogue.newcomers.values):
            return True
        found = self._unpack(cached.lists, cached.row, np.zeros(len(catalogue), np.bool_), BASE_ORDER)
        unlisted = np.concatenate((history.seen.indices, history.ignored.indices, cached.passed_over))
        return found.base > 0 and not self._outranked(found, found.base, unlisted, cached.revision)

    def _compute(self, history: History, with_lists: bool, popularity: Floats | None = None) -> list[Cached]:
        catalogue, retriever, depth = (
            self.catalogue,
            self.model.retriever,
            self.model.config.retrieval.candidates,
        )
        scope, hidden = self.scope(history, catalogue.hidden.values), catalogue.hidden_items
        scores = retriever.score(history, catalogue, scope, popularity)
        of_hidden = scores.values.take(hidden, axis=1) if len(hidden) else scores.values
        lists = retriever.select(scores, history, catalogue, scope, depth, with_lists)
        computed = []
        for row in range(len(lists.base)):
            passed_over = hidden
            if len(hidden) and lists.base.item(row) == depth:
                last = lists.items.indices.item(lists.items.indptr.item(row) + depth - 1)
                passed_over = hidden[of_hidden[row] >= scores.values[row, last]]
            computed.append(Cached(lists, row, with_lists, catalogue.revision, passed_over))
        return computed

    def _outranked(self, found: Candidates, place: int, unlisted: Indices, since: int) -> bool:
        return outranked(
            found, place, unlisted, self.catalogue, since, proxy_trust(self.model.retriever.scorer)
        )

    def _unpack(self, lists: CandidateLists, row: int, blocked: Mask, reranker: Reranker) -> Candidates:
        categories = self.catalogue.categories.of_items
        return unpack(lists, row, blocked, categories, reranker.uses_lists, reranker.uses_categories)


def _needed(query: Query, reranker: Reranker) -> int:
    return query.n if reranker is BASE_ORDER else _CANDIDATES_PER_PLACE * query.n


def _has_cached(profile: Profile, reranker: Reranker) -> bool:
    return profile.cached is not None and profile.cached.with_lists >= reranker.uses_lists
