"""The sources together: they widen the base model's candidates, and give the ranker's inputs for each."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from polytaste_models.arrays.jit import Plain
from polytaste_models.arrays.rows import Floats, Indices, Rows
from polytaste_models.arrays.top_k import top_k
from polytaste_models.catalogue.catalogue import Catalogue
from polytaste_models.data.meaning import History, Meaning
from polytaste_models.ranking.inputs import Inputs
from polytaste_models.retrieval.assortment import Assortments
from polytaste_models.retrieval.candidates import CandidateLists
from polytaste_models.retrieval.retriever import Retriever, Scope
from polytaste_models.retrieval.scores import as_trained
from polytaste_models.sequence.again import around_own, taken
from polytaste_models.sequence.describing import describe
from polytaste_models.sequence.embedding import Embedding
from polytaste_models.sequence.linear import Linear
from polytaste_models.sequence.links import Links
from polytaste_models.sequence.own import Own
from polytaste_models.sequence.retrieving import score, select
from polytaste_models.sequence.steps import Recent
from polytaste_models.sequence.traits import Traits

_LEADERS = 1_000
"""So many of the trending items are kept in order. Few users and filters rule out most of them."""
_NO_BOOSTS = _NO_PEAKS = np.empty(0, np.float32)
_NO_LEADERS = np.empty(0, np.int32)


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
    traits: Traits | None = None

    def retrieve(
        self,
        retriever: Retriever,
        meaning: Meaning,
        history: History,
        assortments: Assortments,
        scope: Scope,
        depth: int,
        trending: Floats,
    ) -> CandidateLists:
        """`trending` is a score for each item, or for the first so many."""
        catalogue, recent, likes = assortments.catalogue, Recent.of(history, meaning), history.likes[:]
        known, interest = as_trained(recent.likes, catalogue)
        alone = len(known.indptr) == 2 and not len(interest)
        assortment = assortments.for_one(scope.blocked) if alone else assortments.whole
        tired, averse = scope.factors[:], scope.aversions[:]
        links, scores, liked, eligible = score(
            self._links,
            assortment,
            (known[:], recent.likes.indptr, likes),
            interest,
            (scope.blocked, scope.barred[:], tired, averse),
        )
        own = Own.of(history, meaning, eligible, scope.boosts, self.repeat_rates, depth)
        latest, columns = (recent.likes[:], *recent[1:]), _columns(catalogue)
        leaders = self._leaders if trending is self.trending else _NO_LEADERS
        items, placed, base, tastes, lists, factors = select(
            links[0],
            (scores, liked),
            assortment,
            (latest, likes, own.items),
            (tired, averse, _NO_BOOSTS if scope.boosts is None else scope.boosts),
            (retriever.usual_tastes[:], self.embedding.for_retrieval, trending, leaders),
            columns,
            (depth, retriever.most_tastes, retriever.taste_depth),
        )
        lists_of = items, tastes, lists, placed, links, _NO_PEAKS
        inputs = self._inputs(lists_of, factors, own, latest, history, catalogue, columns)
        found = CandidateLists(Rows(*items), base, liked, Rows(*tastes), Rows(*lists), inputs)
        if self.traits:
            self.traits.scale(factors, found.items, inputs.own_indptr, recent)
        return found

    def retrieve_own(
        self,
        retriever: Retriever,
        meaning: Meaning,
        history: History,
        catalogue: Catalogue,
        scope: Scope,
        depth: int,
    ) -> CandidateLists | None:
        """Only what one user has taken, with the inputs that it has beside new items. None without links."""
        recent, likes, categories = Recent.of(history, meaning), history.likes, catalogue.categories
        known, indptr = catalogue.in_trained_items(recent.likes), self.links.mixed.indptr
        if not np.count_nonzero(indptr.take(known.indices + 1) - indptr.take(known.indices)):
            return None
        eligible = taken(likes.indices, history.seen.indices, scope.blocked)
        own = Own.of(history, meaning, eligible, scope.boosts, self.repeat_rates, depth)
        best, tastes, factors = around_own(
            self._links[0],
            (known[:], likes[:], own.items[1]),
            (scope.blocked, scope.barred[:], scope.factors[:], scope.aversions[:]),
            (categories.of_items[:], categories.members[:]),
            retriever.most_tastes,
        )
        # A like has no score from retrieval, and is in no sub-profile's list.
        items = Rows(own.items[0], own.items[1], np.zeros(len(factors), np.float32), likes.width)
        lists = Rows(np.zeros(len(tastes[1]) + 1, np.int64), items.indices[:0], factors[:0], len(factors))
        lists_of = items[:], tastes, lists[:], items[:], self._links, best
        latest = recent.likes[:], *recent[1:]
        inputs = self._inputs(lists_of, factors, own, latest, history, catalogue, _columns(catalogue))
        liked = np.array([len(recent.likes.indices)], np.int32)
        return CandidateLists(items, np.zeros(1, np.int32), liked, Rows(*tastes), lists, inputs)

    def _inputs(
        self,
        lists: Plain,
        factors: Floats,
        own: Own,
        recent: Plain,
        history: History,
        catalogue: Catalogue,
        columns: Plain,
    ) -> Inputs:
        described, log = catalogue.trained.descriptions, history.events
        retrieved, newcomers, times = describe(
            lists,
            recent,
            self._for_describing,
            (described.words[:], described.vectors, described.vector_weights),
            columns,
            (log.indptr, log.time, history.likes.indptr),
        )
        return Inputs(retrieved, factors, newcomers, times, own.items[0], own.inputs, own.days_since)

    @cached_property
    def _links(self) -> Plain:
        return self.links.mixed[:], self.links.counts

    @cached_property
    def _leaders(self) -> Indices:
        return top_k(self.trending[None], _LEADERS).indices

    @cached_property
    def _for_describing(self) -> Plain:
        """The last has a row for each trained item, and then one for any other."""
        of_items = np.pad(np.column_stack((self.likes, self.usual / self.usual.mean())), ((0, 1), (0, 0)))
        linear = self.linear.weights, self.linear.units, self.linear.slots
        return self.links.unit, linear, self.embedding.vectors, of_items


def _columns(catalogue: Catalogue) -> Plain:
    return (
        catalogue.trained.popularity,
        catalogue.revisions.values,
        catalogue.proxies.spans[:],
        catalogue.categories.of_items[:],
    )
