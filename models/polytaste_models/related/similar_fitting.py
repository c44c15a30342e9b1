"""Learning how far each kind of likeness can be trusted: by how well it predicts held-out users' pairs."""

from dataclasses import replace

import numpy as np

from polytaste_models.arrays.rows import Floats, Indices, Mask, Rows
from polytaste_models.catalogue.catalogue import Catalogue
from polytaste_models.catalogue.mining import embed
from polytaste_models.data.meaning import Preferences
from polytaste_models.related.likeness import Likeness
from polytaste_models.related.nearby import nearest_by_vector
from polytaste_models.related.pairs import Runs, changes, pair_masses, strongest_pairs, trimmed
from polytaste_models.related.similar import Similar
from polytaste_models.related.softmax import Group, fit_softmax
from polytaste_models.related.terms import Terms
from polytaste_models.related.trust import learn_trust

_USUAL = Likeness(
    lift=0.3,
    co_liking=1.0,
    same_audience=1.0,
    same_name=0.5,
    trusted_name=0.5,
    series=0.7,
    trusted_asides=0.5,
    text=1.0,
    trusted_text=0.5,
    labels=0.5,
    trusted_labels=0.5,
    vector=1.5,
)
"""The weights for data that is too small to tell, about those that film and shop data give."""
_RIDGE = 5.0
"""A few dozen held-out pairs outweigh the usual weights."""
_LEAST_SHARE = 0.05
"""Of its usual weight, a feature keeps this much: where nothing else is known, it is still the best guess."""
_EMPHASIS = Likeness(
    lift=1.0,
    co_liking=1.0,
    same_audience=0.7,
    same_name=2.0,
    trusted_name=2.0,
    series=3.0,
    trusted_asides=0.35,
    text=1.5,
    trusted_text=1.5,
    labels=1.5,
    trusted_labels=1.5,
    vector=1.5,
)
"""Factors on the learned weights. Pairs also show what was merely in fashion together, such as one year's
releases, which nobody would call alike. So what an item is counts for more than it predicts of them."""
_HELD_OUT = 0.25
"""The share of the users. The rest must give nearly the features that all will."""
_ANCHORS, _OTHERS = 1_500, 64
"""Items whose pairs are predicted, and random items that stand for all beyond each one's candidates."""
_MOST_OBSERVATIONS = 5
"""An anchor counts for at most so many, so that well-known items do not set the weights for all."""
_HELD_OUT_PAIRS = 2_000
"""Per anchor. Those beyond weigh next to nothing."""
_NEIGHBOURS = 48
"""Pairs kept for each item. Weaker ones are mostly chance."""
_HALF_KNOWN = 10
"""With so many likes, an item's learned vector counts half."""


def fit_similar(preferences: Preferences, catalogue: Catalogue, seed: int) -> Similar:
    random, terms = np.random.default_rng(seed), Terms.of(catalogue)
    nearby = nearest_by_vector(catalogue.trained.descriptions.vectors, seed)
    liked = preferences.strength.values > 0
    likes, times = preferences.strength.where(liked), np.fmax(preferences.time[liked], -np.inf)
    owners = likes.owners
    shuffled = random.permutation(len(times))
    order = shuffled[np.lexsort((times[shuffled], owners[shuffled]))]
    items, times = likes.indices[order], times[order]

    def runs_of(users: Mask) -> Runs:
        kept = users[owners]
        new_run, new_moment = changes(owners[kept]), changes(times[kept])
        return Runs.of(items[kept], np.ones(len(new_run)), new_run, new_moment, likes.width)

    def fitted_on(users: Mask) -> Similar:
        runs = runs_of(users)
        masses, unit = pair_masses(runs)
        masses /= unit
        factors = np.asarray((masses + np.median(masses) + 1) ** -0.5, np.float32)
        pairs = strongest_pairs(runs, np.arange(likes.width, dtype=np.int32), factors, _NEIGHBOURS)
        pairs = trimmed(pairs, runs)
        pairs = pairs.with_values(pairs.values / unit)
        audiences = _audiences(likes.where(users[owners]), seed)
        trust = learn_trust(terms.of_items, pairs)
        return Similar(terms, trust, pairs, masses, audiences, nearby, np.array(_USUAL, np.float32))

    held_out = random.random(likes.count) < _HELD_OUT
    groups = _groups(fitted_on(~held_out), runs_of(held_out), catalogue, random)
    weights = fit_softmax(groups, _USUAL, _RIDGE, _LEAST_SHARE * np.array(_USUAL))
    weights *= np.array(_EMPHASIS, np.float32)
    return replace(fitted_on(np.ones(likes.count, np.bool_)), weights=weights)


def _audiences(likes: Rows, seed: int) -> Floats:
    if not len(likes.indices):
        return np.zeros((likes.width, 0), np.float32)
    counts = likes.column_counts()
    return np.asarray(embed(likes, seed) * np.sqrt(counts / (counts + _HALF_KNOWN))[:, None], np.float32)


def _groups(
    similar: Similar, held_out: Runs, catalogue: Catalogue, random: np.random.Generator
) -> list[Group]:
    """For some anchors, the held-out observations with each candidate, against those of chance."""
    masses, unit = pair_masses(held_out)
    known = np.flatnonzero(masses).astype(np.int32)
    if not len(known):
        return []
    shares = masses[known].astype(np.float64) / masses.sum(dtype=np.float64)
    chances = np.sqrt(shares) / np.sqrt(shares).sum()
    anchors: Indices = random.choice(known, min(_ANCHORS, len(known)), replace=False, p=chances)
    others: Indices = random.choice(known, (len(anchors), _OTHERS), p=shares)
    pairs = strongest_pairs(held_out, anchors, np.ones(len(masses), np.float32), _HELD_OUT_PAIRS)
    observed, groups = np.zeros(len(masses), np.float32), []
    drawn_mass = masses.sum() / _OTHERS
    for row, anchor in enumerate(anchors.tolist()):
        items, features = similar.compare(catalogue, anchor, others[row])
        count, (partners, amounts) = len(items) - _OTHERS, pairs.row(row)
        observed[partners] = amounts / unit
        taken, expected = observed[items], masses[items]
        observed[partners] = 0
        taken[count:] *= drawn_mass / expected[count:]
        expected[count:] = drawn_mass * (
            (others[row][:, None] != items[:count]).all(axis=1) & (others[row] != anchor)
        )
        kept = expected > 0
        scale = min(1, _MOST_OBSERVATIONS * unit / masses.item(anchor))
        groups.append(Group(features[kept], scale * taken[kept], np.log(expected[kept])))
    return groups
