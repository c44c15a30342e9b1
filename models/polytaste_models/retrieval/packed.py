"""One user's candidates as they are kept, and the step from there to what a re-ranker reads."""

from typing import NamedTuple

import numpy as np

from polytaste_models.arrays.jit import Plain, inner, kernel
from polytaste_models.arrays.rows import Floats, Indices, Mask, Rows
from polytaste_models.arrays.spans import Spans, take_rows
from polytaste_models.arrays.top_k import best_of_few
from polytaste_models.ranking.boost import boosted
from polytaste_models.retrieval.candidates import CandidateLists

AS_RETRIEVED = np.empty(0, np.float32)
_SAMPLE = 64
"""So many chances tell their median well enough."""


class Boosts(NamedTuple):
    factors: Floats
    """For every item."""
    most: float


class Packed(NamedTuple):
    lists: CandidateLists
    row: int
    blocked: Mask
    """The items to leave out."""
    chances: Floats = AS_RETRIEVED
    """If a ranker has given any, they are the scores, and R is the best `depth` by them."""
    depth: int = 0
    boosts: Boosts | None = None
    """They are in the chances already, and not yet in the sub-profiles' scores."""
    outside: float = 0.0
    """Beside chances: about the most that an item which is no candidate would get."""
    complete: bool = False
    """Whether no eligible item is missing."""

    @property
    def found(self) -> Indices:
        """All the candidates, blocked or not."""
        indptr, items, _, _ = self.lists.items
        return items[indptr.item(self.row) : indptr.item(self.row + 1)]

    def boosted(self, boosts: Boosts | None, depth: int) -> "Packed":
        """With chances in any case, times the boosts, and with `outside`."""
        items, base = self.lists.items, self.lists.base.item(self.row)
        given = self.chances if len(self.chances) else items.row(self.row)[1]
        factors, most = boosts or (AS_RETRIEVED, 1.0)
        chances, outside = _boosted(self.found, given, -1 if len(self.chances) else base, factors, most)
        return Packed(self.lists, self.row, self.blocked, chances, depth, boosts, outside, self.complete)

    @property
    def likes(self) -> int:
        likes: int = self.lists.likes.item(self.row)
        return likes

    def plain(self, categories: Spans) -> Plain:
        items, base, likes, tastes, lists, _ = self.lists
        return (items[:], base, likes, tastes[:], lists[:]), *self[1:5], categories[:]


@kernel
def _boosted(items: Indices, scores: Floats, base: int, factors: Floats, most: float) -> tuple[Floats, float]:
    """No outsider scores above the last of R or, for a ranker, whose `base` is -1, a middling candidate."""
    chances, best = scores.copy(), 0.0
    for score in scores:
        best = max(best, score)
    best = best if best > 0 else 1.0
    for position in range(len(items) if len(factors) else 0):
        chances[position] = boosted(scores[position], best, factors[np.uint32(items[position])])
    if not len(scores) or not base:
        return chances, 0.0
    if base > 0:
        return chances, float(boosted(scores[base - 1], best, most))
    sample = scores[:: len(scores) // _SAMPLE + 1].copy()
    ranked = np.empty(len(sample), np.int32)
    middle = ranked[best_of_few(sample, (len(sample) + 1) // 2, ranked) - 1]
    return chances, float(boosted(sample[middle], best, most))


@kernel
def count_left(items: Indices, chances: Floats, blocked: Mask, outside: float) -> tuple[int, int]:
    """How many of the candidates are not blocked, and how many of those no outsider would beat."""
    left = ahead = 0
    for position, item in enumerate(items):
        if not blocked[np.uint32(item)]:
            left, ahead = left + 1, ahead + (not len(chances) or chances[position] >= outside)
    return left, ahead


@inner
def _by_candidate(lists: Rows, first: int, stop: int, moved: Indices, count: int) -> Rows:
    """Lists `first` to `stop` as candidate x list, with each candidate at `moved`, or left out at -1."""
    indptr = np.zeros(count + 2, np.int64)
    for entry in range(lists.indptr[first], lists.indptr[stop]):
        indptr[moved[lists.indices[entry]] + 2] += moved[lists.indices[entry]] >= 0
    for slot in range(count):
        indptr[slot + 2] += indptr[slot + 1]
    tastes, values = np.empty(indptr[-1], np.int32), np.empty(indptr[-1], np.float32)
    for taste in range(first, stop):
        for entry in range(lists.indptr[taste], lists.indptr[taste + 1]):
            slot = moved[lists.indices[entry]] + 1
            if slot:
                tastes[indptr[slot]], values[indptr[slot]] = taste - first, lists.values[entry]
                indptr[slot] += 1
    return Rows(indptr[:-1], tastes, values, stop - first)


@inner
def _as_retrieved(items: Indices, base: int, blocked: Mask, with_lists: bool) -> tuple[Indices, int]:
    """The positions of the candidates that stay, and how many of them are R."""
    order, count, kept = np.empty(len(items), np.int32), 0, 0
    for position in range(len(items) if with_lists else base):
        order[count] = position
        count += not blocked[items[position]]
        kept = count if position < base else kept
    return order[:count], kept


@inner
def _by_chance(
    items: Indices, chances: Floats, depth: int, blocked: Mask, listed: Indices
) -> tuple[Indices, int]:
    """Likewise, for a ranked R and those others that are `listed` by a sub-profile."""
    order, left = np.empty(len(items), np.int32), np.empty(len(items), np.float32)
    for position in range(len(items)):
        left[position] = -np.inf if blocked[items[position]] else chances[position]
    count = kept = best_of_few(left, depth, order)
    for position in order[:kept]:
        left[position] = -np.inf
    for position in listed:
        if left[position] > -np.inf:
            order[count], left[position], count = position, -np.inf, count + 1
    return order[:count], kept


@kernel
def unpacked(packed: Plain, with_lists: bool, with_evidence: bool, with_categories: bool) -> Plain:
    """From `Packed.plain` to `Candidates.plain`."""
    plain, user, blocked, chances, depth, categories = packed
    user = int(user)
    stored, tastes, lists = Rows(*plain[0]), Rows(*plain[3]), Rows(*plain[4])
    row, first, stop = (
        slice(stored.indptr[user], stored.indptr[user + 1]),
        tastes.indptr[user],
        tastes.indptr[user + 1],
    )
    found, given, last = stored.indices[row], stored.values[row], stop if with_lists else first
    if len(chances):
        listed, given = lists.indices[lists.indptr[first] : lists.indptr[last]], chances
        order, base = _by_chance(found, chances, depth, blocked, listed)
    else:
        order, base = _as_retrieved(found, plain[1][user], blocked, with_lists)
    items, scores, moved = (
        np.empty(len(order), np.int32),
        np.empty(len(order), np.float32),
        np.full(len(found), -1, np.int32),
    )
    for slot in range(len(order)):
        position = np.uint32(order[slot])
        items[slot], scores[slot], moved[position] = found[position], given[position], slot
    evidence = _by_candidate(lists, first, last if with_evidence else first, moved, len(items))
    own = take_rows(Spans(*categories), items[: len(items) if with_categories else 0])
    return (
        items,
        scores,
        base,
        plain[2][user] + 0,
        tastes.indices[first:stop],
        tastes.values[first:stop],
        evidence[:],
        own[:],
    )
