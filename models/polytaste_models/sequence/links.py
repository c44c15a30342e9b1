"""Links between items: what follows one, precedes it, shares its step, and shares its users.

Each is a count over the users' steps, divided by powers of both items' likes. An item keeps only its best
links, chosen by a mix of these with nearness in the history and likeness of words. Retrieval scores by that
mix, and the ranker sees the four counts apart.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from polytaste_models.arrays.jit import inner, kernel, leaf
from polytaste_models.arrays.lanes import add_lanes, prefetch_span
from polytaste_models.arrays.rows import Floats, Indices, Mask, Offsets, Rows, offsets
from polytaste_models.arrays.runner import Runner, spans
from polytaste_models.arrays.top_k import best_of, sort_distinct
from polytaste_models.catalogue.text import Descriptions
from polytaste_models.retrieval.assortment import Assortment
from polytaste_models.sequence.steps import FADES, Recent, Steps

_FOLLOWS, _PRECEDES, _SAME_STEP, _SAME_USER, _NEAR, _WORDS = range(6)
KINDS = 4
"""The first four are kept."""

_WINDOW = 400
"""Likes further apart in a history are not linked, which keeps the fit linear in the events."""
_NEXT = (0.5 ** (np.arange(_WINDOW + 1) / 2)).astype(np.float32)
"""By the steps between two likes: following halves with every second step."""
_NEARNESS = (1 / (1 + np.arange(_WINDOW + 1) / 8)).astype(np.float32)
"""Likewise, and far more slowly."""
_MIX = np.array([1, 0.5, 0.7, 0.5, 1], np.float32)
_WORDS_BESIDE, _WORDS_ALONE, _WORDS_POPULARITY = 2.0, 0.05, 0.3
"""Like words up to triple a link. Alone they make a weak one, and rather to an item that people like."""
_FROM_POWER, _TO_POWER, _PRIOR_LIKES = 0.5, 0.35, 2
"""A count is divided by each side's likes to these powers. The prior distrusts items with one or two."""
_COMMON_TERM = 1_000
"""A term that more items share says little, and would make the fit quadratic."""
_MOST_LINKS, _FEWEST_LINKS, _LINKS_PER_LIKE = 200, 40, 8
"""A rare item has few links worth keeping, and most items are rare."""
_ITEMS_AT_ONCE = 512
_RUN = 8
"""Links are tested so many at once for a narrow assortment, which most such runs miss."""
_AHEAD = 3
"""Links are fetched from memory so many likes before they are read."""
_LARGEST_COUNT = np.iinfo(np.uint16).max


class _Source(NamedTuple):
    steps: Steps
    owners: Indices
    firsts: Offsets
    places: Offsets
    """Item i's likes are at `places[firsts[i]:firsts[i + 1]]` of the steps."""
    damping: Floats
    """Of each like: a large step links many pairs, and each of them less."""
    words: Rows
    by_term: Rows


@dataclass(frozen=True, eq=False)
class Links:
    mixed: Rows
    """Each item's, best first."""
    counts: NDArray[np.uint16]
    """[links, `KINDS`], in multiples of `unit`."""
    unit: float

    @staticmethod
    def of(steps: Steps, descriptions: Descriptions, runner: Runner) -> "Links":
        words = descriptions.words
        firsts, places = (
            offsets(np.bincount(steps.items, minlength=words.count)),
            steps.items.argsort(kind="stable"),
        )
        source = _Source(steps, steps.owners, firsts, places, steps.sizes**-0.25, words, descriptions.by_term)
        parts = list(runner.map(_link, spans(words.count, 1, _ITEMS_AT_ONCE), source))
        unit = max(max(float(counts.max(initial=0)) for _, counts in parts), 1.0) / _LARGEST_COUNT
        whole = [np.rint(counts / unit).astype(np.uint16) for _, counts in parts]
        return Links(Rows.stack([mixed for mixed, _ in parts]), np.concatenate(whole), unit)


@leaf
def _count(sums: Floats, met: Indices, size: int, source: _Source, place: int) -> int:
    """Add up what lies around one like. `met` lists the items that have a sum; this gives its new size."""
    steps, user, damping = source.steps, source.owners[place], source.damping
    start, stop = steps.indptr[user], steps.indptr[user + 1]
    # A heavy user links many pairs too.
    share = np.float32(1 / np.sqrt(stop - start))
    root = np.sqrt(share)
    for other in range(max(start, place - _WINDOW), min(stop, place + _WINDOW)):
        item, gap = np.uint32(steps.items[other]), steps.numbers[other] - steps.numbers[place]
        weight, met[size] = damping[place] * damping[other], item
        size += sums[item, _SAME_USER] == 0
        kind = _FOLLOWS if gap > 0 else _PRECEDES if gap < 0 else _SAME_STEP
        sums[item, kind] += weight * _NEXT[max(abs(gap) - 1, 0)]
        sums[item, _SAME_USER] += share
        sums[item, _NEAR] += weight * root * _NEARNESS[abs(gap)]
    return size


@leaf
def _match(sums: Floats, met: Indices, size: int, words: Rows, by_term: Rows, own: int) -> int:
    """Likewise for the items that share this one's words."""
    for entry in range(words.indptr[own], words.indptr[own + 1]):
        start, stop = by_term.indptr[words.indices[entry]], by_term.indptr[words.indices[entry] + 1]
        for other in range(start, stop if stop - start <= _COMMON_TERM else start):
            item = met[size] = by_term.indices[other]
            unmet = sums[item, _SAME_USER] == 0 and sums[item, _WORDS] == 0
            sums[item, _WORDS] += words.values[entry] * by_term.values[other]
            size += unmet and sums[item, _WORDS] > 0
    return size


@kernel
def _link(span: tuple[int, int], source: _Source) -> tuple[Rows, Floats]:
    likes, room = np.diff(source.firsts), (span[1] - span[0]) * _MOST_LINKS
    towards = ((likes + _PRIOR_LIKES) ** -_TO_POWER).astype(np.float32)
    alone = (_WORDS_ALONE * (likes + 1) ** _WORDS_POPULARITY).astype(np.float32)
    sums, met = np.zeros((len(likes), _WORDS + 1), np.float32), np.empty(len(likes) + 1, np.int32)
    scores, heap = np.empty(len(likes), np.float32), np.empty(_MOST_LINKS + 1, np.int64)
    indptr, items = np.zeros(span[1] - span[0] + 1, np.int64), np.empty(room, np.int32)
    mixed, counts = np.empty(room, np.float32), np.empty((room, KINDS), np.float32)
    for row, own in enumerate(range(span[0], span[1])):
        size, scale = 0, np.float32((likes[own] + _PRIOR_LIKES) ** -_FROM_POWER)
        for place in source.places[source.firsts[own] : source.firsts[own + 1]]:
            size = _count(sums, met, size, source, place)
        size = _match(sums, met, size, source.words, source.by_term, own)
        for slot in range(size):
            item, total = met[slot], np.float32(0)
            for kind in range(_WORDS):
                total += _MIX[kind] * sums[item, kind]
            likeness = sums[item, _WORDS]
            score = total * scale * towards[item] * (1 + _WORDS_BESIDE * likeness) + alone[item] * likeness**2
            scores[slot] = score if item != own else -np.inf
        kept, start = min(_FEWEST_LINKS + _LINKS_PER_LIKE * likes[own], _MOST_LINKS), indptr[row]
        indptr[row + 1] = start + best_of(scores[:size], heap[: kept + 1], items[start:])
        for link in range(start, indptr[row + 1]):
            mixed[link], items[link] = scores[items[link]], met[items[link]]
            for kind in range(KINDS):
                counts[link, kind] = sums[items[link], kind] * scale * towards[items[link]]
        for item in met[:size]:
            for kind in range(_WORDS + 1):
                sums[item, kind] = 0
    end = indptr[-1]
    return Rows(indptr, items[:end].copy(), mixed[:end].copy(), len(likes)), counts[:end].copy()


@leaf
def _hits(links: Rows, sources: Indices, wanted: Mask, indptr: Offsets, hits: NDArray[np.uint32]) -> int:
    """Write the links from ascending sources to wanted items as rows, and count them."""
    targets, end = links.indices, 0
    for place in range(len(sources)):
        own, ahead = sources[place], sources[min(place + _AHEAD, len(sources) - 1)]
        prefetch_span(targets, links.indptr[ahead], links.indptr[ahead + 1])
        indptr[own], link, stop = end, np.uint64(links.indptr[own]), np.uint64(links.indptr[own + 1])
        while link < stop:
            last = min(link + np.uint64(_RUN), stop)
            met = last - link < _RUN
            if not met:
                for step in range(_RUN):
                    met |= wanted[np.uint32(targets[link + np.uint64(step)])]
            if met:
                for each in range(link, last):
                    hits[np.uint64(end)] = each
                    end += wanted[np.uint32(targets[each])]
            link = last
        indptr[own + 1] = end
    return end


@inner
def links_within(
    links: Rows, counts: NDArray[np.uint16], sources: Indices, assortment: Assortment
) -> tuple[Rows, NDArray[np.uint16]]:
    """The links to an assortment's columns. Only the rows of `sources` may be read: no other is written."""
    slots, ordered = assortment.slots, sources.copy()
    sort_distinct(ordered)
    indptr, hits = np.empty(len(links.indptr), np.int64), np.empty(len(sources) * _MOST_LINKS + 1, np.uint32)
    end = _hits(links, ordered, assortment.held, indptr, hits)
    columns, values = np.empty(end, np.int32), np.empty(end, np.float32)
    kept = np.empty((end, KINDS), np.uint16)
    for hit in range(end):
        link = hits[hit]
        columns[hit], values[hit] = slots[np.uint32(links.indices[link])], links.values[link]
        for kind in range(KINDS):
            kept[hit, kind] = counts[link, kind]
    return Rows(indptr, columns, values, len(assortment.items)), kept


@kernel
def towards(links: Rows, counts: NDArray[np.uint16], unit: float, candidates: Rows, recent: Recent) -> Floats:
    """[candidates, kinds x fades]: the links from each user's recent likes, over the root of their weight."""
    likes, weights, totals, _ = recent
    found, slots = (
        np.zeros((len(candidates.indices), KINDS * FADES), np.float32),
        np.full(candidates.width, -1, np.int32),
    )
    hits, scaled = np.empty(_MOST_LINKS + 1, np.uint64), np.empty(FADES, np.float32)
    for user in range(len(totals)):
        first, stop = candidates.indptr[user], candidates.indptr[user + 1]
        for entry in range(first, stop):
            slots[candidates.indices[entry]] = entry
        for like in range(likes.indptr[user], likes.indptr[user + 1]):
            own, size = likes.indices[like], 0
            if not 0 <= own < len(links.indptr) - 1:
                continue
            for fade in range(FADES):
                scaled[fade] = unit * weights[like, fade] / np.sqrt(totals[user, fade])
            ahead = likes.indices[min(like + 1, len(likes.indices) - 1)]
            if 0 <= ahead < len(links.indptr) - 1:
                prefetch_span(counts, KINDS * links.indptr[ahead], KINDS * links.indptr[ahead + 1])
            # Finding the hits first spares a branch that cannot be foreseen.
            for link in range(np.uint64(links.indptr[own]), np.uint64(links.indptr[own + 1])):
                hits[size] = link
                size += slots[np.uint32(links.indices[link])] >= first
            for link in hits[:size]:
                slot = np.uint32(slots[np.uint32(links.indices[link])])
                for kind in range(KINDS):
                    add_lanes(found, (slot * KINDS + kind) * FADES, counts[link, kind], scaled, 0)
    return found
