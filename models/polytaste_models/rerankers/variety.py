"""What makes a list look varied, beside its tastes: no look-alikes, no stuffed categories, not only hits.

Two items are look-alikes if they have nearly the same categories, share most words of their titles, or are
liked by the same people. The last two are read from 128-bit signatures, so a pair costs a few operations.
"""

import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from xxhash import xxh32_intdigest

from polytaste_models.arrays.bits import ones
from polytaste_models.arrays.jit import inner, leaf
from polytaste_models.arrays.ramp import ramp
from polytaste_models.arrays.rows import Floats, Indices, Rows
from polytaste_models.catalogue.catalogue import Catalogue
from polytaste_models.rerankers.distances import jaccard
from polytaste_models.retrieval.candidates import Candidates

Signatures = NDArray[np.uint64]

SCREEN = 10
"""Look-alikes are those among so many places, which people see together. The next ten start afresh."""

_BITS = 128
_TITLE, _VECTOR = 0, 2
"""Where each signature starts in a row of 64-bit words."""
_WORD = re.compile(r"[^\W\d_]{2,}")
_COMMON_WORD, _FEWEST_FOR_COMMON = 0.15, 20
"""A word in more than this share of the titles, such as "the", makes no family."""
_FEWEST_OF_A_KIND, _OPENING, _RARE_KIND = 5, 0.7, 0.02
"""A word names a kind, as "doormat" does, if it opens so many titles, and this share of those that hold it,
but no more than this share of all: "set" does not."""
_MOST_WORDS = 12
"""Of a title. More would fill its signature."""
_CATEGORIES, _WORDS, _SIDES = (0.55, 2 / 3), (0.35, 0.5), (0.85, 0.95)
"""Likeness rises from 0 to 1 between these: of the Jaccard index of categories, the share of words, and the
share of random planes that have both vectors on one side, which is a cosine from 0.89 to 0.99."""


class Variety(NamedTuple):
    """A value of 0 leaves each part out."""

    signatures: Signatures
    """[trained items, 4]"""
    log_popularity: Floats
    most_categories: float = 0.0
    """An item gains nothing from having more than this many times the candidates' mean."""
    obscurity: float = 0.0
    """Gains are divided by popularity to λ times this power."""
    by_categories: float = 0.0
    by_title: float = 0.0
    by_vector: float = 0.0
    """Each earlier look-alike of the kind multiplies a gain by 1 − λ to this power."""

    @staticmethod
    def of(catalogue: Catalogue, seed: int) -> "Variety":
        trained = catalogue.trained
        sides = catalogue.vectors.to_array() @ np.random.default_rng(seed).standard_normal(
            (catalogue.vectors.length, _BITS), np.float32
        )
        words, bits = (
            title_words(catalogue.titles.to_list(), with_kinds=True),
            np.zeros((len(catalogue), 2 * _BITS), np.bool_),
        )
        places = np.array([xxh32_intdigest(word.encode()) % _BITS for word in words[1]], np.int64)
        bits[words[0].owners, places[words[0].indices]], bits[:, _BITS:] = True, sides > 0
        return Variety(
            np.packbits(bits, axis=1).view(np.uint64),
            np.log(trained.popularity + np.float32(_LEAST_POPULARITY)),
            **_POWERS | ({"by_categories": 0.0} if trained.mined else {}),
        )


_LEAST_POPULARITY = 0.01
"""Of the most liked item's. Below it, being rarer earns nothing more."""
UNKNOWN_POPULARITY = float(np.log(_LEAST_POPULARITY))
_POWERS = {"most_categories": 1.0, "obscurity": 0.4, "by_categories": 1.0, "by_title": 0.7, "by_vector": 0.2}
"""Chosen on validation data. Mined categories are too broad to make look-alikes."""
TASTES_ALONE = Variety(np.empty((0, 4), np.uint64), np.empty(0, np.float32))


def title_words(titles: Sequence[str | None], with_kinds: bool = False) -> tuple[Rows, list[str]]:
    """Title x telling word, and those words. `with_kinds`, a word that names a kind counts twice."""
    found = [list(dict.fromkeys(_WORD.findall((title or "").casefold())))[:_MOST_WORDS] for title in titles]
    counts, index = Counter(word for words in found for word in words), dict[str, int]()
    for words, opened in zip(found, _openings(found) if with_kinds else (), strict=False):
        if words and max(_FEWEST_OF_A_KIND, _OPENING * counts[words[0]]) <= opened <= max(
            _RARE_KIND * len(titles), _FEWEST_FOR_COMMON
        ):
            words.append(f"^{words[0]}")
    most = max(_COMMON_WORD * len(titles), _FEWEST_FOR_COMMON)
    return Rows.from_maps(
        ({word: 1.0 for word in words if counts[word] <= most} for words in found), index
    ), list(index)


def _openings(titles: list[list[str]]) -> list[int]:
    """For each title, how many open with its first word."""
    counts = Counter(words[0] for words in titles if words)
    return [counts[words[0]] if words else 0 for words in titles]


class Pairs(NamedTuple):
    """What tells how alike two candidates are."""

    items: Indices
    signatures: Signatures
    masks: Signatures
    """A bit for each of a candidate's categories."""
    categories: Rows
    losses: tuple[float, float, float]
    """The logarithm of what a look-alike divides a gain by: by categories, title and vector."""


@inner
def pairs_of(
    candidates: Candidates,
    owners: NDArray[np.uint32],
    signatures: Signatures,
    losses: tuple[float, float, float],
) -> Pairs:
    """`owners` are those of the candidates' categories."""
    masks, rows = np.zeros(len(candidates.items), np.uint64), candidates.categories
    for entry, i in enumerate(owners):
        masks[i] |= np.uint64(1) << np.uint64(rows.indices[entry] & 63)
    return Pairs(candidates.items, signatures, masks, rows, losses)


@leaf
def left_by(pairs: Pairs, first: int, second: int, kin: float) -> tuple[float, float]:
    """What is left of the first's gain once the second is picked, and how many of its family then are.

    `kin` is how many were before. A second one of a family costs little, and each further one more.
    """
    (by_categories, by_title, by_vector), signatures, rows = pairs.losses, pairs.signatures, pairs.categories
    one, other = np.uint32(pairs.items[np.uint64(first)]), np.uint32(pairs.items[np.uint64(second)])
    mine, theirs, loss = pairs.masks[np.uint64(first)], pairs.masks[np.uint64(second)], 0.0
    if by_categories and mine & theirs:
        alike = (
            ones(mine & theirs) / ones(mine | theirs)
            if rows.width <= 64
            else jaccard(rows.indptr, rows.indices, first, second)
        )
        loss = by_categories * ramp(alike, _CATEGORIES)
    shared, words, differing = 0, 0, 0
    for half in range(2 if max(one, other) < len(signatures) else 0):
        mine, theirs = signatures[one, _TITLE + half], signatures[other, _TITLE + half]
        shared, words = shared + ones(mine & theirs), words + ones(mine) + ones(theirs)
        differing += ones(signatures[one, _VECTOR + half] ^ signatures[other, _VECTOR + half])
    if 2 * shared > _WORDS[0] * words:
        alike = ramp(2 * shared / words, _WORDS)
        loss, kin = max(loss, by_title * alike * (kin + 1)), kin + alike
    if max(one, other) < len(signatures) and differing < _BITS * (1 - _SIDES[0]) and signatures[one, _VECTOR]:
        loss = max(loss, by_vector * ramp(1 - differing / _BITS, _SIDES))
    return float(np.exp(np.float32(-loss))) if loss else 1.0, kin
