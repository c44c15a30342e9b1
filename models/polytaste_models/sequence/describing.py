"""The inputs of the ranker that depend only on a history, for all of some users' candidates in one pass."""

import numpy as np

from polytaste_models.arrays.jit import Plain, inner, kernel
from polytaste_models.arrays.rows import Doubles, Floats, Mask, Rows
from polytaste_models.arrays.spans import Spans
from polytaste_models.ranking.inputs import AT, RETRIEVED_SCALES, Bytes, to_bytes
from polytaste_models.sequence.likeness import by_vectors, by_words, sums_of
from polytaste_models.sequence.linear import linear_scores
from polytaste_models.sequence.links import towards
from polytaste_models.sequence.steps import FADES, Recent

_TINY = np.float32(1e-30)
"""Keeps 0/0 at 0."""


@kernel
def describe(
    lists: Plain, plain_recent: Plain, sources: Plain, content: Plain, catalogue: Plain, history: Plain
) -> tuple[Bytes, Mask, Doubles]:
    """The `RETRIEVED` bytes of each candidate, whether it is a newcomer, and each user's latest time.

    `lists` end with each user's best score, if that may belong to no candidate.
    """
    items, tastes, of_tastes = Rows(*lists[0]), Rows(*lists[1]), Rows(*lists[2])
    columns, (links, counts), peaks = Rows(*lists[3]), lists[4], lists[5]
    (unit, linear, vectors, of_items), (words, own_vectors, scales) = sources, content
    (likes, weights, totals, last_step), (events, times, liked) = plain_recent, history
    recent = Recent(stand_ins(Rows(*likes), catalogue)[0], weights, totals, last_step)
    known, newcomers = stand_ins(items, catalogue)
    table = np.empty((len(newcomers), RETRIEVED_SCALES.shape[1]), np.float32)
    _put(table, AT.links, towards(Rows(*links), counts, unit, columns, recent), 0, 1)
    _put(table, AT.linear, linear_scores(linear[0], linear[1], linear[2], known, recent), 0, 1)
    _put(table, AT.embedding, by_vectors(vectors, sums_of(vectors, scales[:0], recent), known), 1, 1)
    alike = by_words(Rows(*words), recent, known)
    if own_vectors.shape[1]:
        alike += by_vectors(own_vectors, sums_of(own_vectors, scales, recent), known)
    _put(table, AT.content, alike, 0, 0.5 if own_vectors.shape[1] else 1.0)
    _by_tastes(table, items, tastes, of_tastes, Spans(*catalogue[3]))
    latest = np.zeros(len(totals))
    for user in range(len(totals)):
        span, best = range(items.indptr[user], items.indptr[user + 1]), _TINY
        if len(peaks):
            best = max(best, peaks[user])
        for entry in span:
            best = max(best, items.values[entry])
        for entry in span:
            item, row = min(items.indices[entry], len(of_items) - 1), np.uint64(entry)
            table[row, AT.retrieval], table[row, AT.best_retrieval] = items.values[entry] / best, best
            table[row, AT.item_likes], table[row, AT.usual_share] = of_items[item, 0], of_items[item, 1]
            table[row, AT.user_likes], table[row, AT.recent_weight] = (
                liked[user + 1] - liked[user],
                totals[user, 1],
            )
            table[row, AT.last_step_size], table[row, AT.last_strength] = (
                last_step[user, 0],
                last_step[user, 1],
            )
        if events[user] < events[user + 1] and times[events[user + 1] - 1] > 0:
            latest[user] = times[events[user + 1] - 1]
    return to_bytes(table, RETRIEVED_SCALES), newcomers, latest


@inner
def _put(table: Floats, start: int, values: Floats, shift: float, scale: float) -> None:
    for row in range(len(table)):
        for column in range(0, values.shape[1], FADES):
            for fade in range(FADES):
                table[row, start + column + fade] = (
                    np.float32(shift) + np.float32(scale) * values[row, column + fade]
                )


@inner
def stand_ins(rows: Rows, catalogue: Plain) -> tuple[Rows, Mask]:
    """With each item that is new since training as its nearest proxy, or -1; and which are described."""
    popularity, revisions, proxies = catalogue[0], catalogue[1], Spans(*catalogue[2])
    known, newcomers = rows.indices.copy(), np.zeros(len(rows.indices), np.bool_)
    for entry, item in enumerate(rows.indices):
        if item >= len(popularity) or (popularity[item] == 0 and revisions[item] > 0):
            start, stop = proxies.bounds[item, 0], proxies.bounds[item, 1]
            known[entry], newcomers[entry] = (
                proxies.indices[start] if start < stop else -1,
                revisions[item] > 0,
            )
    return Rows(rows.indptr, known, rows.values, rows.width), newcomers


@inner
def _by_tastes(table: Floats, items: Rows, tastes: Rows, lists: Rows, categories: Spans) -> None:
    """`affinity` is Σ_c p(c|u) w(c, i), and `subprofiles` Σ_c p(c|u) s(i|u_c) over the best s(·|u_c)."""
    wanted = np.zeros(categories.width, np.float32)
    for user in range(len(items.indptr) - 1):
        first, own = items.indptr[user], range(tastes.indptr[user], tastes.indptr[user + 1])
        for taste in own:
            wanted[tastes.indices[taste]] = tastes.values[taste]
        for entry in range(first, items.indptr[user + 1]):
            item, affinity = items.indices[entry], np.float32(0)
            for other in range(categories.bounds[item, 0], categories.bounds[item, 1]):
                affinity += wanted[categories.indices[other]] * categories.values[other]
            table[entry, AT.affinity], table[entry, AT.subprofiles] = affinity, 0
        for taste in own:
            wanted[tastes.indices[taste]], top = 0, _TINY
            for entry in range(lists.indptr[taste], lists.indptr[taste + 1]):
                top = max(top, lists.values[entry])
            for entry in range(lists.indptr[taste], lists.indptr[taste + 1]):
                table[first + lists.indices[entry], AT.subprofiles] += (
                    tastes.values[taste] * lists.values[entry] / top
                )
