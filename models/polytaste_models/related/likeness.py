"""The features by which one item is like another. Training and serving both compute them here."""

from typing import NamedTuple

import numpy as np

from polytaste_models.arrays.jit import Plain, kernel, leaf
from polytaste_models.arrays.ramp import ramp
from polytaste_models.arrays.rows import Doubles, Floats, Indices, Rows
from polytaste_models.related.terms import ASIDES, LABELS, NAME, TEXT

_MOST_OF_A_NAME = 0.6, 1.0
"""Between these cosines, two names become the same. Below, only words that have earned trust count."""
_WHOLE_NAME, _PART_OF_A_NAME = (0.7, 0.95), (0.35, 0.6)
"""One name holds another if they share nearly all of that one's weight, and a fair part of both."""
_FEW = 1
"""Observations added to both sides of a lift, so that one meeting of two rare items does not make it huge."""
_NEW_LABEL_TRUST = 1.0
"""A label that is new since training is taken to make its items e times as likely to be liked together."""


class Likeness(NamedTuple):
    """Each is 0 where nothing speaks for the pair, and more where more does."""

    lift: float
    """The log of the pair's observations over those that chance would give."""
    co_liking: float
    """The root of the cosine of the two items' co-occurrence beyond chance."""
    same_audience: float
    """The squared cosine of vectors that were learned from the likes, as far as both are well known."""
    same_name: float
    """Whether the cosine of the titles' names is near 1."""
    trusted_name: float
    """That cosine, with each word counted by its trust."""
    series: float
    """Whether one name holds the other, as a sequel's does, times the root of the labels' cosine, which tells
    a sequel from a namesake."""
    trusted_asides: float
    text: float
    trusted_text: float
    labels: float
    trusted_labels: float
    vector: float
    """The squared cosine of the items' own vectors."""


_FEATURES = len(Likeness._fields)


@kernel
def likeness(
    anchor: int,
    items: Indices,
    plain_pairs: Plain,
    masses: Floats,
    chance: float,
    audiences: Floats,
    plain_terms: Plain,
    live_items: Indices,
    plain_live: Plain,
    words: int,
    trust: Floats,
    cosines: Floats,
) -> Floats:
    """[items, features].

    `pairs` and `masses` are in observations, and a pair's expected ones are `chance` times both masses. The
    terms of `live_items` are in `live`, and those of others in `terms`.
    """
    pairs, terms, live = Rows(*plain_pairs), Rows(*plain_terms), Rows(*plain_live)
    features, trained = np.empty((len(items), _FEATURES), np.float32), len(masses)
    own, row = (live, 0) if len(live_items) and live_items[0] == anchor else (terms, anchor)
    own_terms = own.indices[own.indptr[row] : own.indptr[row + 1]]
    own_values = own.values[own.indptr[row] : own.indptr[row + 1]]
    first, last = (pairs.indptr[anchor], pairs.indptr[anchor + 1]) if anchor < trained else (0, 0)
    labelled = len(own_terms) > 0 and own_terms[-1] >= LABELS * words
    plain, trusted = np.empty(LABELS + 1), np.empty(LABELS + 1)
    for slot, item in enumerate(items):
        observed = np.float32(0)
        for entry in range(np.uint64(first), np.uint64(last)):
            observed += pairs.values[entry] * np.float32(pairs.indices[entry] == item)
        lift = co_liking = audience = 0.0
        if observed > 0:
            both = masses[anchor] * masses[item]
            excess = max(observed - chance * both, 0.0)
            lift, co_liking = np.log1p(excess / (chance * both + _FEW)), np.sqrt(excess / np.sqrt(both))
        if anchor < trained and item < trained:
            product = np.float32(0)
            for axis in range(audiences.shape[1]):
                product += audiences[anchor, axis] * audiences[item, axis]
            audience = max(float(product), 0.0) ** 2
        row = -1
        for each in range(len(live_items)):
            row = each if live_items[each] == item else row
        for field in range(LABELS + 1):
            plain[field] = trusted[field] = 0
        if row >= 0:
            held = _overlap(own_terms, own_values, live, row, words, trust, plain, trusted)
        else:
            held = _overlap(own_terms, own_values, terms, item, words, trust, plain, trusted)
        agreement = plain[LABELS] if labelled else 1.0
        found = Likeness(
            lift,
            co_liking,
            audience,
            ramp(plain[NAME], _MOST_OF_A_NAME),
            trusted[NAME],
            ramp(held, _WHOLE_NAME) * ramp(plain[NAME], _PART_OF_A_NAME) * np.sqrt(agreement),
            trusted[ASIDES],
            plain[TEXT],
            trusted[TEXT],
            plain[LABELS],
            trusted[LABELS],
            max(cosines[slot], 0.0) ** 2 if len(cosines) else 0.0,
        )
        for feature in range(_FEATURES):
            features[slot, feature] = found[feature]
    return features


@leaf
def _overlap(
    terms: Indices,
    values: Floats,
    rows: Rows,
    row: int,
    words: int,
    trust: Floats,
    plain: Doubles,
    trusted: Doubles,
) -> float:
    """Add the products with a row to each field of `plain`, and to `trusted` with each term's trust.

    Gives the share of a name's weight that the other has too, for the name of which that is larger.
    """
    of_own = of_other = 0.0
    own, entry, stop = 0, rows.indptr[row], rows.indptr[row + 1]
    while own < len(terms) and entry < stop:
        term, other = terms[own], rows.indices[entry]
        if term == other:
            field, product = min(term // words, LABELS) if words else LABELS, values[own] * rows.values[entry]
            plain[field] += product
            trusted[field] += product * (trust[term] if term < len(trust) else _NEW_LABEL_TRUST)
            if field == NAME:
                of_own, of_other = of_own + values[own] ** 2, of_other + rows.values[entry] ** 2
        own += term <= other
        entry += other <= term
    return max(of_own, of_other)
