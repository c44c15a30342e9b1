"""Similar items: score = lift x popularity to a low power, where log lift = weights · `Likeness`.

The lift is how much likelier an item is to be liked beside the anchor than beside any item. Events say little
of a rare item, so its content decides; a well-known item's events outweigh its content.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from polytaste_models.arrays.jit import Plain, inner, kernel, leaf
from polytaste_models.arrays.rows import Floats, Indices, Mask, Rows, accumulate
from polytaste_models.arrays.spans import Spans
from polytaste_models.arrays.top_k import best_of
from polytaste_models.catalogue.catalogue import Catalogue
from polytaste_models.catalogue.text import unit_rows
from polytaste_models.related.likeness import likeness
from polytaste_models.related.terms import Terms

_POWER = 0.3
"""Of popularity. At 1 every list is the best sellers, and at 0 it is what one or two people happened on."""
_PEERS = 4
"""Beyond so many times the anchor's, more popularity gains nothing: a rare item is not like a best seller."""
_BY_TERMS = 64
"""Candidates that shared terms bring: several pages of them, for about as much work as the others."""
_UNPROVEN = 0.5
"""In looking for candidates, the trust that any term starts from."""
_NAME_LEAD = 6
"""And the factor on a name's words there, so that a sequel is not lost among others of its genre."""
_NEWCOMERS = 16
"""Of the items that are new since training, so many are read in full for one list."""
_LATEST_MEMBERS = 32
"""New items come last in a category, so its last members are where to look for them."""
_LEAST_LOG_LIFT = 0.01
"""Less than this is no reason to call an item similar."""
_NO_ITEMS, _NO_COSINES, _NO_TERMS = np.empty(0, np.int32), np.empty(0, np.float32), Rows.empty(0, 0)


class Scored(NamedTuple):
    items: Indices
    scores: Floats


@dataclass(frozen=True, eq=False)
class Similar:
    terms: Terms
    trust: Floats
    """Of each term."""
    pairs: Rows
    """Item x the items most liked with it, in observations."""
    masses: Floats
    """Each item's observations with all others."""
    audiences: Floats
    """Vectors that were learned from the likes, shorter for items with few of them."""
    nearby: Rows
    """Item x its nearest items by their own vectors."""
    weights: Floats
    """Of the fields of `Likeness`."""

    def to(self, catalogue: Catalogue, anchor: int) -> Scored | None:
        """The items that something speaks for, the best with a score of 1; or None if there are none."""
        items, features = self.compare(catalogue, anchor)
        found = _score(
            anchor, items, features, self.weights, self.masses, self._smoothing, catalogue.proxies.spans[:]
        )
        return Scored(*found) if len(found[0]) else None

    def compare(self, catalogue: Catalogue, anchor: int, more: Indices = _NO_ITEMS) -> tuple[Indices, Floats]:
        """The anchor's candidates, then `more` items, and the features of them all."""
        terms, rows, row = self.terms, self.terms.of_items, anchor
        live_items, live, proxies = _NO_ITEMS, _NO_TERMS, catalogue.proxies.spans
        if anchor >= rows.count or catalogue.revisions.values.item(anchor):
            live_items = np.array([anchor], np.int32)
            rows = live = terms.live(catalogue, live_items)
            row = 0
        items, closeness = _candidates(
            anchor, rows[:], row, terms.postings[:], self._leads, self.pairs[:], self.nearby[:], proxies[:]
        )
        if len(catalogue.newcomers.values):
            hidden, labels = catalogue.hidden.values, catalogue.labels
            new = _newcomers(
                anchor,
                items,
                closeness,
                catalogue.newcomers.values,
                hidden,
                proxies[:],
                labels.of_items[:],
                labels.members[:],
            )
            if len(new):
                items = np.union1d(items, new)
                live_items, live = np.append(live_items, new), Rows.stack([live, terms.live(catalogue, new)])
        if len(more):
            items = np.append(items, more)
        cosines = _NO_COSINES
        if catalogue.trained.vocabulary.dimensions:
            vectors = unit_rows(catalogue.vectors.take(np.append(items, np.int32(anchor))))
            cosines = vectors[:-1] @ vectors[-1]
        return items, likeness(
            anchor,
            items,
            self.pairs[:],
            self.masses,
            self._chance,
            self.audiences,
            terms.of_items[:],
            live_items,
            live[:],
            len(terms.words),
            self.trust,
            cosines,
        )

    @cached_property
    def _leads(self) -> Floats:
        """How much each term counts in looking for candidates."""
        leads = self.trust + np.float32(_UNPROVEN)
        leads[: len(self.terms.words)] *= _NAME_LEAD
        return leads

    @cached_property
    def _chance(self) -> float:
        return 1 / max(float(self.masses.sum(dtype=np.float64)), 1)

    @cached_property
    def _smoothing(self) -> float:
        """The mass of a little-known item, which every item is given on top of its own."""
        known = self.masses[self.masses > 0]
        return float(np.quantile(known, 0.25)) if len(known) else 1.0


@kernel
def _score(
    anchor: int,
    items: Indices,
    features: Floats,
    weights: Floats,
    masses: Floats,
    smoothing: float,
    plain_proxies: Plain,
) -> tuple[Indices, Floats]:
    kept, logits, count = np.empty(len(items), np.int32), np.empty(len(items), np.float32), 0
    proxies = Spans(*plain_proxies)
    own = smoothing + (masses[anchor] if anchor < len(masses) else 0)
    for slot, item in enumerate(items):
        log_lift = np.float32(0)
        for feature in range(len(weights)):
            log_lift += features[slot, feature] * weights[feature]
        # A new item has had no time to be liked, so it is as well known as its proxies.
        mass = masses[item] if item < len(masses) else _borrowed(proxies, item, masses)
        fame = np.log((smoothing + mass) / (own * _PEERS))
        kept[count], logits[count] = item, log_lift + _POWER * min(fame, 0.0)
        count += int(log_lift >= _LEAST_LOG_LIFT)
    return kept[:count], np.exp(logits[:count] - logits[:count].max()) if count else logits[:0]


@kernel
def _candidates(
    anchor: int,
    plain_terms: Plain,
    row: int,
    plain_postings: Plain,
    leads: Floats,
    plain_pairs: Plain,
    plain_nearby: Plain,
    plain_proxies: Plain,
) -> tuple[Indices, Floats]:
    """The items that the anchor's terms, pairs, vector and proxies lead to, and roughly how close each is."""
    terms, postings, proxies = Rows(*plain_terms), Rows(*plain_postings), Spans(*plain_proxies)
    pairs, nearby = Rows(*plain_pairs), Rows(*plain_nearby)
    slots = np.empty(pairs.width, np.int32)
    met, sums = _sharing_terms(terms, row, postings, leads, slots)
    best = np.empty(_BY_TERMS, np.int32)
    best = best[: best_of(sums, np.empty(_BY_TERMS + 1, np.int64), best)]
    stand_ins = proxies.indices[proxies.bounds[anchor, 0] : proxies.bounds[anchor, 1]]
    # A new item has no row, so the neighbours of its nearest proxy serve.
    source = anchor if anchor < pairs.width else stand_ins[0] if len(stand_ins) else -1
    paired = pairs.indices[pairs.indptr[source] : pairs.indptr[source + 1]] if source == anchor else best[:0]
    near = nearby.indices[nearby.indptr[source] : nearby.indptr[source + 1]] if source >= 0 else best[:0]
    size = len(best) + len(paired) + len(near) + len(stand_ins)
    items, closeness, end = np.empty(size, np.int32), np.empty(size, np.float32), 0
    for found in (met[best], paired, near, stand_ins):
        for place, item in enumerate(found):
            if item != anchor:
                end = accumulate(items, closeness, slots, 0, end, item, 1 / (place + 2))
    return items[:end], closeness[:end]


@inner
def _sharing_terms(
    terms: Rows, row: int, postings: Rows, leads: Floats, slots: Indices
) -> tuple[Indices, Floats]:
    size, end = 0, 0
    for term in terms.indices[terms.indptr[row] : terms.indptr[row + 1]]:
        size += postings.indptr[term + 1] - postings.indptr[term] if term < len(leads) else 0
    met, sums = np.empty(size, np.int32), np.empty(size, np.float32)
    for entry in range(terms.indptr[row], terms.indptr[row + 1]):
        term = terms.indices[entry]
        if term < len(leads):
            weight = terms.values[entry] * leads[term]
            for other in range(postings.indptr[term], postings.indptr[term + 1]):
                end = accumulate(
                    met, sums, slots, 0, end, postings.indices[other], weight * postings.values[other]
                )
    return met[:end], sums[:end]


@leaf
def _borrowed(proxies: Spans, item: int, values: Floats) -> float:
    total = 0.0
    for entry in range(proxies.bounds[item, 0], proxies.bounds[item, 1]):
        total += proxies.values[entry] * values[proxies.indices[entry]]
    return total


@kernel
def _newcomers(
    anchor: int,
    items: Indices,
    closeness: Floats,
    newcomers: Indices,
    hidden: Mask,
    plain_proxies: Plain,
    plain_labels: Plain,
    plain_members: Plain,
) -> Indices:
    """The visible newcomers whose proxies are closest to the anchor, or that share its rarer labels."""
    proxies, labels, members = Spans(*plain_proxies), Spans(*plain_labels), Spans(*plain_members)
    close = np.zeros(len(hidden), np.float32)
    for slot in range(len(items)):
        close[items[slot]] = closeness[slot]
    for label in labels.indices[labels.bounds[anchor, 0] : labels.bounds[anchor, 1]]:
        start, stop = members.bounds[label, 0], members.bounds[label, 1]
        for member in members.indices[max(start, stop - _LATEST_MEMBERS) : stop]:
            close[member] += 1 / (stop - start)
    close[anchor] = 2
    keys = np.empty(len(newcomers), np.float32)
    for slot, item in enumerate(newcomers):
        key = close[item] + _borrowed(proxies, item, close)
        keys[slot] = key if key > 0 and item != anchor and not hidden[item] else -np.inf
    best = np.empty(_NEWCOMERS, np.int32)
    return newcomers[best[: best_of(keys, np.empty(_NEWCOMERS + 1, np.int64), best)]]
