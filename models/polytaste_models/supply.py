"""A request's candidates, from the cheapest place with enough: precomputed, cached, or made to order."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import TypeVar

import numpy as np

from polytaste_models.arrays.dense import strike
from polytaste_models.arrays.rows import Floats, Indices, Mask, Rows
from polytaste_models.arrays.runner import Runner, spans
from polytaste_models.arrays.top_k import top_k
from polytaste_models.data.meaning import History
from polytaste_models.fresh import Fresh
from polytaste_models.query import Profile, Query
from polytaste_models.rerankers import BASE_ORDER, Reranker
from polytaste_models.retrieval.candidates import CandidateLists, Candidates
from polytaste_models.retrieval.packed import Boosts, Packed, count_left
from polytaste_models.retrieval.reuse import Cached, outranked
from polytaste_models.retrieval.scores import proxy_trust
from polytaste_models.rules.filling import also_blocked

R = TypeVar("R")

_CANDIDATES_PER_PLACE = 2
"""A re-ranker needs a choice, so it gets at least this many candidates for each place in the list."""
_MOST_BLOCKED = 0.7
"""With a larger share of the catalogue filtered out, too few of a hundred candidates are left."""
_KEPT_VERDICTS = 20_000
"""For the users who are active at once, in 3 MB. Finding one out takes a tenth of a list's time."""
_SOME_LIKES = np.ones(1, np.int32)
"""Such scores are more than popularity."""


@dataclass(frozen=True, eq=False)
class Supply(Fresh):
    def packed(
        self, profile: Profile, query: Query, blocked: Mask, reranker: Reranker, boosts: Boosts | None = None
    ) -> Packed:
        needed, depth = _needed(query, reranker), self.model.config.retrieval.candidates
        trending = self.trending(query) if profile.is_personal else None
        if profile.barred is not None:
            blocked = also_blocked(blocked, profile.barred)
        if profile.scores is not None and reranker is BASE_ORDER and not (boosts or query.explain):
            return _best_of(profile.scores, blocked, max(needed, depth) if query.rules else needed)
        if needed <= depth and query.seen == "exclude" and profile.scores is None:
            row = self._precomputed_row(profile, trending)
            lists = self._precomputed(profile, row, query, blocked, needed) if row >= 0 else None
            if lists and (packed := self._if_enough(lists, row, query, blocked, reranker, boosts)):
                return packed
            if _worth_caching(query, blocked, lists is not None) or (
                query.rules and _has_cached(profile, reranker, trending)
            ):
                lists, row, *_ = self._cached(profile, reranker, trending)
                if packed := self._if_enough(lists, row, query, blocked, reranker, boosts):
                    return packed
        depth = (
            needed if reranker is BASE_ORDER and trending is None and not query.rules else max(depth, needed)
        )
        packed = self.made(
            profile, query, blocked, depth, reranker.uses_lists, trending, boosts and boosts.factors
        )
        if query.rules is None:
            return packed
        packed = packed._replace(complete=query.seen == "exclude" and packed.lists.base.item(0) < depth)
        return packed.boosted(boosts, depth) if boosts or len(packed.chances) else packed

    def _if_enough(
        self,
        lists: CandidateLists,
        row: int,
        query: Query,
        blocked: Mask,
        reranker: Reranker,
        boosts: Boosts | None,
    ) -> Packed | None:
        depth, lost = self.model.config.retrieval.candidates, self._count_lost(lists, row, blocked)
        deep = lists.base.item(row) - lost >= max(_needed(query, reranker), 1)
        if not deep:
            # Only a ranker, or a sub-profile, can vouch for the candidates beyond R.
            found = lists.items.row(row)[0]
            if (
                not (lists.inputs or query.taste)
                or len(found) - np.count_nonzero(blocked.take(found)) < query.n
            ):
                return None
        packed = (self.ranked if query.ranked is None else self._ranked_once)(
            lists, row, query, blocked, depth
        )
        if deep and query.rules is None:
            return packed
        # With caps, `is_enough` will be asked again.
        if boosts or not deep or (len(packed.chances) and query.rules and query.rules.caps):
            packed = packed.boosted(boosts, depth)
        return packed if (deep and not boosts) or is_enough(packed, query, reranker) else None

    def _ranked_once(
        self, lists: CandidateLists, row: int, query: Query, blocked: Mask, depth: int
    ) -> Packed:
        assert query.ranked is not None
        key = id(lists), row, depth, query.at
        if (packed := query.ranked.get(key)) is None:
            packed = query.ranked[key] = self.ranked(lists, row, query, blocked, depth)
        return Packed(lists, row, blocked, packed.chances, packed.depth)

    def candidates(self, profile: Profile, query: Query, blocked: Mask, reranker: Reranker) -> Candidates:
        return reranker.unpack(
            self.packed(profile, query, blocked, reranker), self.catalogue.categories.of_items
        )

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
        """Those of the profiles that gain by it, and blocks of the base model's best `query.n` items."""

        def compute(history: History) -> CandidateLists:
            return self.retrieve(history, self.scope(history, blocked, query.seen), query.n, False)

        chosen = [each for each in profiles if self._in_blocks(each, None)]
        return chosen, self._map(compute, chosen)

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
        self, profile: Profile, row: int, query: Query, blocked: Mask, needed: int
    ) -> CandidateLists | None:
        """The precomputed lists, if no newcomer is missing from this row."""
        assert self.model.precomputed is not None and profile.user is not None
        lists = self.model.precomputed.lists
        if not len(self.catalogue.newcomers.values):
            return lists
        # A sequence model ranks all that was retrieved, and a newcomer keeps its place there.
        place = self._count_lost(lists, row, blocked) + max(query.n if lists.inputs else needed, 1)
        verdicts, key = self._verdicts, (row, place)
        if (beaten := verdicts.get(key)) is None:
            if len(verdicts) >= _KEPT_VERDICTS:
                verdicts.clear()
            unlisted = self.histories.items(profile.user)
            beaten = verdicts[key] = self._outranked(*lists.retrieved(row), place, unlisted, 0)
        return None if beaten else lists

    @cached_property
    def _verdicts(self) -> dict[tuple[int, int], bool]:
        """Whether a newcomer might outrank this place of this precomputed row."""
        return {}

    def _count_lost(self, lists: CandidateLists, row: int, blocked: Mask) -> int:
        """How many of R are blocked."""
        nothing = blocked is self.catalogue.hidden.values and not len(self.catalogue.hidden_items)
        return 0 if nothing else int(np.count_nonzero(blocked.take(lists.retrieved(row)[0])))

    def _cached(self, profile: Profile, reranker: Reranker, trending: Floats | None) -> Cached:
        cached = profile.cached
        if (
            cached is None
            or not _has_cached(profile, reranker, trending)
            or not self._still_good(cached, profile)
        ):
            (cached,) = self._compute(
                self.history(profile), reranker.uses_lists, profile.popularity, trending
            )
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


def _best_of(scores: Floats, blocked: Mask, depth: int) -> Packed:
    """Where the scores are given and are the order, nothing else of retrieval is needed."""
    left, nothing = scores[None].copy(), Rows.empty(1, 0)
    strike(left, blocked, nothing)
    best = top_k(left, depth)
    base = np.array([len(best.indices)], np.int32)
    return Packed(
        CandidateLists(best, base, _SOME_LIKES, nothing, nothing),
        0,
        blocked,
        complete=len(best.indices) < depth,
    )


def is_enough(packed: Packed, query: Query, reranker: Reranker) -> bool:
    """Whether the candidates that are not blocked give the re-ranker a choice, and hold the best n."""
    if packed.complete:
        return True
    items = packed.found if len(packed.chances) else packed.lists.retrieved(packed.row)[0]
    left, ahead = count_left(items, packed.chances, packed.blocked, packed.outside)
    if query.taste and not packed.boosts:
        return left >= query.n
    return left >= _needed(query, reranker) and ahead >= query.n


def _worth_caching(query: Query, blocked: Mask, precomputed: bool) -> bool:
    """Whether candidates that leave out only hidden items are likely to be enough."""
    if query.categories or query.taste or query.only is not None:
        return bool(query.taste) and not precomputed
    return query.rules is None or (
        not precomputed and int(np.count_nonzero(blocked)) < _MOST_BLOCKED * len(blocked)
    )


def _needed(query: Query, reranker: Reranker) -> int:
    return query.n if reranker is BASE_ORDER else _CANDIDATES_PER_PLACE * query.n


def _has_cached(profile: Profile, reranker: Reranker, trending: Floats | None) -> bool:
    cached = profile.cached
    return cached is not None and cached.with_lists >= reranker.uses_lists and cached.trending is trending
