"""A sequence model's candidates, in two passes over the columns of an assortment.

They take the steps that a `Retriever` takes with the links as its scorer, and then add the other sources.
"""

from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from polytaste_models.arrays.dense import row_peaks, strike
from polytaste_models.arrays.jit import Plain, inner, kernel
from polytaste_models.arrays.rows import Floats, Indices, Mask, Rows, add_product
from polytaste_models.arrays.spans import Spans
from polytaste_models.arrays.top_k import top_k, top_k_within
from polytaste_models.catalogue.proxies import any_cold, with_proxies
from polytaste_models.ranking.aversion import lowered_tastes
from polytaste_models.ranking.boost import RANKED_FLOOR, best_boosted
from polytaste_models.recommenders.item_knn import product_at
from polytaste_models.retrieval.assortment import Assortment, in_columns
from polytaste_models.retrieval.candidates import assembled, joined
from polytaste_models.retrieval.retriever import lower, or_usual
from polytaste_models.retrieval.scores import PROXY_TRUST, complete
from polytaste_models.retrieval.subprofiles import split, tastes_of
from polytaste_models.sequence.describing import stand_ins
from polytaste_models.sequence.embedding import nearest
from polytaste_models.sequence.links import links_within
from polytaste_models.sequence.steps import Recent

T = TypeVar("T", bound=np.generic)

BY_EMBEDDING, BY_TREND = 50, 120
"""Candidates beside the base model's. They find more of the next step than a deeper base list does."""


@kernel
def score(
    all_links: Plain, plain_assortment: Plain, history: Plain, interest: Floats, scope: Plain
) -> tuple[Plain, Floats, Indices, Mask]:
    """The links that matter, the scores, each user's count of likes, and which likes are eligible.

    All likes are struck, with what is not eligible.
    """
    assortment, known, recent, likes = (
        Assortment(*plain_assortment),
        Rows(*history[0]),
        history[1],
        history[2],
    )
    mixed, counts, blocked = Rows(*all_links[0]), all_links[1], scope[0]
    best = _strongest(known, mixed)
    if len(assortment.held):
        mixed, counts = links_within(mixed, counts, known.indices, assortment)
        blocked = _at(blocked, assortment.items)
    scores, popularity = np.zeros((len(best), len(assortment.items)), np.float32), assortment.popularity
    add_product(known, mixed, scores)
    best = row_peaks(scores) if len(interest) else best
    liked = complete(scores, best, recent, interest, popularity, popularity, assortment.loans, 0, PROXY_TRUST)
    lower(scores, in_columns(Rows(*scope[2]), assortment)[:], scope[3], assortment.members)
    strike(scores, blocked, in_columns(Rows(*scope[1]), assortment))
    return (mixed[:], counts), scores, liked, _strike_likes(scores, Rows(*likes), assortment.slots)


@kernel
def select(
    links: Plain,
    scored: tuple[Floats, Indices],
    plain_assortment: Plain,
    history: Plain,
    scope: Plain,
    sources: Plain,
    catalogue: Plain,
    depths: tuple[int, int, int],
) -> Plain:
    """The candidates, their columns, the length of each R, the tastes, their lists, and the factors."""
    (scores, liked), assortment, categories = scored, Assortment(*plain_assortment), Spans(*catalogue[3])
    (plain_recent, likes, own), (depth, most_tastes, taste_depth) = history, depths
    (tired, averse, boosts), (usual_tastes, embedding, trending, leaders) = scope, sources
    recent, factors = Rows(*plain_recent[0]), _factors(scores, Rows(*tired), averse, assortment)
    tastes = or_usual(tastes_of(Rows(*likes), categories, most_tastes)[:], liked, usual_tastes)
    tastes = Rows(tastes[0], tastes[1], lowered_tastes(tastes, averse), tastes[3])
    subprofiles = split(recent, categories, tastes)
    if any_cold(recent.indices, catalogue[0]):
        subprofiles = with_proxies(subprofiles, Spans(*catalogue[2]))
    lists = top_k_within(scores, tastes, Spans(*assortment.members), taste_depth)
    lists = _rescored(lists, subprofiles, Rows(*links), tastes, liked, Rows(*tired), assortment)
    indptr, columns, values, base, positions, shares = assembled(scores, depth, tastes.indptr, lists[:])
    found = lifted = near = hot = Rows(indptr, columns, values, scores.shape[1])
    # An R that is short already holds all that is eligible.
    if base.max() == depth:
        if len(boosts):
            lifted = best_boosted(scores, _at(boosts, assortment.items), depth, RANKED_FLOOR)
        known = Recent(stand_ins(recent, catalogue)[0], *plain_recent[1:])
        near = nearest(embedding, known, scores, assortment.slots, BY_EMBEDDING)
        hot = _hottest(trending, leaders, scores, assortment)
    found = joined((found, lifted, near, hot, in_columns(Rows(*own), assortment)), scores)
    kept = np.ones(len(found.indices), np.float32)
    for user in range(len(factors)):
        for entry in range(found.indptr[user], found.indptr[user + 1]):
            kept[entry] = factors[user, found.indices[entry]]
    items = found.indptr, _at(assortment.items, found.indices), found.values, len(assortment.slots)
    return items, found[:], base, tastes[:], (lists.indptr, positions, shares, len(columns)), kept


@inner
def _at(values: NDArray[T], places: Indices) -> NDArray[T]:
    taken = np.empty(len(places), values.dtype)
    for slot in range(len(places)):
        taken[slot] = values[np.uint32(places[slot])]
    return taken


@inner
def _strongest(likes: Rows, links: Rows) -> Floats:
    """Each user's strongest link, which stands for their best score whichever items are scored."""
    best = np.zeros(len(likes.indptr) - 1, np.float32)
    for user in range(len(best)):
        for entry in range(likes.indptr[user], likes.indptr[user + 1]):
            first = links.indptr[likes.indices[entry]]
            if first < links.indptr[likes.indices[entry] + 1]:
                best[user] = max(best[user], likes.values[entry] * links.values[first])
    return best


@inner
def _strike_likes(scores: Floats, likes: Rows, slots: Indices) -> Mask:
    eligible = np.zeros(len(likes.indices), np.bool_)
    for user in range(len(scores)):
        for entry in range(likes.indptr[user], likes.indptr[user + 1]):
            column = slots[likes.indices[entry]]
            if column >= 0:
                eligible[entry], scores[user, column] = scores[user, column] > -np.inf, -np.inf
    return eligible


@inner
def _factors(scores: Floats, tired: Rows, averse: Plain, assortment: Assortment) -> Floats:
    """Fatigue and aversion for each score, or no rows if there is neither."""
    factors = np.ones(
        (len(scores) if len(tired.indices) + len(averse[1]) else 0, scores.shape[1]), np.float32
    )
    lower(factors, in_columns(tired, assortment)[:], averse, assortment.members)
    return factors


@inner
def _rescored(
    lists: Rows,
    subprofiles: Rows,
    links: Rows,
    tastes: Rows,
    liked: Indices,
    tired: Rows,
    assortment: Assortment,
) -> Rows:
    """The lists with their sub-profiles' scores. Those cannot score an item that came after training."""
    indptr, columns, end = np.zeros(len(lists.indptr), np.int64), np.empty(len(lists.indices), np.int32), 0
    for user in range(len(liked)):
        for taste in range(tastes.indptr[user], tastes.indptr[user + 1]):
            for entry in range(lists.indptr[taste], lists.indptr[taste + 1]):
                columns[end] = lists.indices[entry]
                end += columns[end] < len(assortment.popularity) or not liked[user]
            indptr[taste + 1] = end
    every = Rows(links.indptr, links.indices, links.values, lists.width)
    values = product_at(subprofiles, every, Rows(indptr, columns[:end], lists.values[:end], lists.width))
    for user in range(len(liked) if len(tired.indices) else 0):
        own = slice(tired.indptr[user], tired.indptr[user + 1])
        for entry in range(indptr[tastes.indptr[user]], indptr[tastes.indptr[user + 1]]):
            item = assortment.items[columns[entry]]
            at = own.start + np.searchsorted(tired.indices[own], item)
            if at < own.stop and tired.indices[at] == item:
                values[entry] *= tired.values[at]
    return Rows(indptr, columns[:end], values, lists.width)


@inner
def _hottest(trending: Floats, leaders: Indices, scores: Floats, assortment: Assortment) -> Rows:
    """Each user's most trending eligible columns. `leaders`, best first, usually hold them all."""
    indptr, columns = np.zeros(len(scores) + 1, np.int64), np.empty(len(scores) * BY_TREND, np.int32)
    items, never = assortment.items, np.float32(-np.inf)
    for user in range(len(scores)):
        row, start, end = scores[user], indptr[user], indptr[user]
        for item in leaders[: 0 if len(assortment.held) else len(leaders)]:
            columns[end] = item
            end += row[item] > never
            if end - start == BY_TREND:
                break
        else:
            heat = np.empty((1, np.searchsorted(items, len(trending))), np.float32)
            for column in range(heat.shape[1]):
                heat[0, column] = trending[np.uint32(items[column])] if row[column] > never else never
            end = start
            for column in top_k(heat, BY_TREND).indices:
                columns[end], end = column, end + 1
        indptr[user + 1] = end
    return Rows(indptr, columns[: indptr[-1]], np.empty(0, np.float32), scores.shape[1])
