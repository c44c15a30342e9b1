"""Each user's candidates: the base top list R and every sub-profile's list R_c.

The same code makes them in blocks at training and one at a time for a live history.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from polytaste_models.arrays.jit import Plain, inner, kernel
from polytaste_models.arrays.rows import Floats, Indices, Mask, Offsets, Rows, accumulate
from polytaste_models.arrays.spans import Spans, take_rows
from polytaste_models.arrays.top_k import best_of_few, top_k
from polytaste_models.ranking.inputs import Inputs

_AS_RETRIEVED = np.empty(0, np.float32)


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
    inputs: Inputs | None = None
    """What the next-step ranker reads, where there is one."""

    @staticmethod
    def stack(parts: Sequence["CandidateLists"]) -> "CandidateLists":
        items, base, likes, tastes, lists, inputs = zip(*parts, strict=True)
        return CandidateLists(
            Rows.stack(items),
            np.concatenate(base),
            np.concatenate(likes),
            Rows.stack(tastes),
            Rows.stack(lists),
            None if inputs[0] is None else Inputs.stack(list(inputs)),
        )

    def retrieved(self, user: int) -> tuple[Indices, Floats]:
        """R, with its base scores."""
        start = self.items.indptr.item(user)
        span = slice(start, start + self.base.item(user))
        return self.items.indices[span], self.items.values[span]

    @property
    def size(self) -> int:
        size = sum(8 * (len(rows.indices) + rows.count) for rows in (self.items, self.tastes, self.lists))
        return size + (0 if self.inputs is None else self.inputs.size)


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
def joined(parts: tuple[Rows, ...], scores: Floats) -> Rows:
    """Each user's items in all the parts, once each and in order, with their base scores."""
    size = end = 0
    for rows in parts:
        size += len(rows.indices)
    indptr, items, values = (
        np.zeros(len(scores) + 1, np.int64),
        np.empty(size, np.int32),
        np.empty(size, np.float32),
    )
    slots = np.empty(scores.shape[1], np.int32)
    for user in range(len(scores)):
        for rows in parts:
            for item in rows.indices[rows.indptr[user] : rows.indptr[user + 1]]:
                end = accumulate(items, values, slots, indptr[user], end, item, 0.0)
                values[slots[item]] = max(scores[user, item], np.float32(0))
        indptr[user + 1] = end
    return Rows(indptr, items[:end], values[:end], scores.shape[1])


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
    chances: Floats = _AS_RETRIEVED,
    depth: int = 0,
    with_evidence: bool = True,
) -> Candidates:
    """One user's candidates, less the blocked items. What is not asked for is left empty.

    Given the ranker's `chances`, those are the scores, and R is the best `depth` by them.
    """
    items, base, likes, tastes, lists, _ = stored
    plain = items[:], base, likes, tastes[:], lists[:]
    return named(
        _unpack(
            plain, user, blocked, categories[:], with_lists, with_categories, chances, depth, with_evidence
        )
    )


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
def _unpack(
    plain: Plain,
    user: int,
    blocked: Mask,
    categories: Plain,
    with_lists: bool,
    with_categories: bool,
    chances: Floats,
    depth: int,
    with_evidence: bool,
) -> Plain:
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
