"""Each user's candidates: the base top list R and every sub-profile's list R_c.

The same code makes them in blocks at training and one at a time for a live history.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from polytaste_models.arrays.jit import Plain, inner, kernel
from polytaste_models.arrays.rows import Floats, Indices, Offsets, Rows, accumulate
from polytaste_models.arrays.top_k import top_k
from polytaste_models.ranking.inputs import Inputs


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
    """Per user, candidates with their base scores: R, best first, then those of an R_c or of a boost."""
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
    indptr, items, values, base, positions, shares = assembled(scores, depth, tastes.indptr, lists[:])
    candidates = Rows(indptr, items, values, scores.shape[1])
    return CandidateLists(candidates, base, likes, tastes, Rows(lists.indptr, positions, shares, len(items)))


@kernel
def assembled(scores: Floats, depth: int, firsts: Offsets, plain_lists: Plain) -> Plain:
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


@kernel
def widened(items: Plain, more: Plain, scores: Floats) -> Plain:
    return joined((Rows(*items), Rows(*more)), scores)[:]
