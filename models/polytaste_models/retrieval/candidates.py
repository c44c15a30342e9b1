"""Each user's candidates: the base top list R and every sub-profile's list R_c.

The same code makes them in blocks at training and one at a time for a live history.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from polytaste_models.arrays.jit import Plain, inner, kernel
from polytaste_models.arrays.rows import Floats, Indices, Mask, Offsets, Rows
from polytaste_models.arrays.spans import Spans, take_rows
from polytaste_models.arrays.top_k import top_k


class Candidates(NamedTuple):
    """One user's candidates."""

    items: Indices
    scores: Floats
    """At least 0. The first `base` candidates are R, best first; the rest come from sub-profiles alone."""
    base: int
    likes: int
    """How many likes the user has, or 0 where the candidates are only what is popular."""
    tastes: Indices
    weights: Floats
    """p(c|u) for each of `tastes`."""
    evidence: Rows
    """Candidate x position in `tastes`: the score that the sub-profile gave, where it listed the item."""
    categories: Rows
    """Candidate x category: w(c, i)."""

    def plain(self) -> Plain:
        return *self[:6], self.evidence[:], self.categories[:]


@inner
def named(plain: Plain) -> Candidates:
    items, scores, base, likes, tastes, weights, evidence, categories = plain
    return Candidates(items, scores, base, likes, tastes, weights, Rows(*evidence), Rows(*categories))


class CandidateLists(NamedTuple):
    """The candidates of several users, packed for keeping."""

    items: Rows
    """Per user, candidates with their base scores: R, best first, then those that only an R_c holds."""
    base: Indices
    """The length of each R."""
    likes: Indices
    tastes: Rows
    lists: Rows
    """R_c for each entry of `tastes`, as positions among the user's candidates."""

    @staticmethod
    def stack(parts: Sequence["CandidateLists"]) -> "CandidateLists":
        items, base, likes, tastes, lists = zip(*parts, strict=True)
        return CandidateLists(
            Rows.stack(items),
            np.concatenate(base),
            np.concatenate(likes),
            Rows.stack(tastes),
            Rows.stack(lists),
        )

    @property
    def size(self) -> int:
        return sum(8 * (len(rows.indices) + rows.count) for rows in (self.items, self.tastes, self.lists))


def assemble(scores: Floats, depth: int, likes: Indices, tastes: Rows, lists: Rows) -> CandidateLists:
    """Join each R, the `depth` best, with its R_c. An R_c with no positive score takes the base scores."""
    indptr, items, values, base, positions, shares = _assemble(scores, depth, tastes.indptr, lists[:])
    candidates = Rows(indptr, items, values, scores.shape[1])
    return CandidateLists(candidates, base, likes, tastes, Rows(lists.indptr, positions, shares, len(items)))


@kernel
def _assemble(scores: Floats, depth: int, firsts: Offsets, plain_lists: Plain) -> Plain:
    best, lists = top_k(scores, depth), Rows(*plain_lists)
    users, size = len(scores), len(best.indices) + len(lists.indices)
    indptr, base = np.zeros(users + 1, np.int64), np.empty(users, np.int32)
    items, values = np.empty(size, np.int32), np.empty(size, np.float32)
    positions, shares = np.empty(len(lists.indices), np.int32), np.empty(len(lists.indices), np.float32)
    slots = np.empty(scores.shape[1], np.int32)  # never cleared: a slot counts only if it points back
    end = 0
    for user in range(users):
        start, base[user] = end, best.indptr[user + 1] - best.indptr[user]
        for entry in range(best.indptr[user], best.indptr[user + 1]):
            items[end], slots[best.indices[entry]] = best.indices[entry], end
            end += 1
        for taste in range(firsts[user], firsts[user + 1]):
            scored = False
            for entry in range(lists.indptr[taste], lists.indptr[taste + 1]):
                scored |= lists.values[entry] > 0
            for entry in range(lists.indptr[taste], lists.indptr[taste + 1]):
                item = lists.indices[entry]
                if not (start <= slots[item] < end and items[slots[item]] == item):
                    items[end], slots[item] = item, end
                    end += 1
                positions[entry] = slots[item] - start
                shares[entry] = max(lists.values[entry] if scored else scores[user, item], np.float32(0))
        for slot in range(start, end):
            values[slot] = max(scores[user, items[slot]], np.float32(0))
        indptr[user + 1] = end
    return indptr, items[:end], values[:end], base, positions, shares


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


def unpack(
    stored: CandidateLists,
    user: int,
    blocked: Mask,
    categories: Spans,
    with_lists: bool,
    with_categories: bool,
) -> Candidates:
    """One user's candidates, less the blocked items. What is not asked for is left empty."""
    items, base, likes, tastes, lists = stored
    plain = items[:], base, likes, tastes[:], lists[:]
    return named(_unpack(plain, user, blocked, categories[:], with_lists, with_categories))


@kernel
def _unpack(
    plain: Plain, user: int, blocked: Mask, categories: Plain, with_lists: bool, with_categories: bool
) -> Plain:
    stored = CandidateLists(Rows(*plain[0]), plain[1], plain[2], Rows(*plain[3]), Rows(*plain[4]))
    start, first, stop = stored.items.indptr[user], stored.tastes.indptr[user], stored.tastes.indptr[user + 1]
    size = stored.items.indptr[user + 1] - start if with_lists else stored.base[user]
    items, scores, moved = np.empty(size, np.int32), np.empty(size, np.float32), np.empty(size, np.int32)
    count = base = 0
    for position in range(size):
        items[count], scores[count] = (
            stored.items.indices[start + position],
            stored.items.values[start + position],
        )
        moved[position] = -1 if blocked[items[count]] else count
        count += moved[position] >= 0
        if position < stored.base[user]:
            base = count
    evidence = _by_candidate(stored.lists, first, stop if with_lists else first, moved, count)
    tastes, weights = stored.tastes.indices[first:stop], stored.tastes.values[first:stop]
    own = take_rows(Spans(*categories), items[: count if with_categories else 0])
    return items[:count], scores[:count], base, stored.likes[user] + 0, tastes, weights, evidence[:], own[:]
