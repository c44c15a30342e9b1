"""What makes a list look varied, beside its tastes: no look-alikes, no stuffed categories, not only hits.

Two items are look-alikes if they have nearly the same categories, share most words of their titles, or are
liked by the same people. The last two are read from 128-bit signatures, so that a pair costs a few operations.
"""

import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from xxhash import xxh32_intdigest

from polytaste_models.arrays.jit import leaf
from polytaste_models.arrays.rows import Floats, Indices, Rows
from polytaste_models.catalogue.catalogue import Catalogue
from polytaste_models.rerankers.distances import jaccard

Signatures = NDArray[np.uint64]

SCREEN = 10
"""Look-alikes are those among so many places, which people see together. The next ten start afresh."""

_BITS = 128
_TITLE, _VECTOR = 0, 2
"""Where each signature's two words are in a row."""
_WORD = re.compile(r"[^\W\d_]{2,}")
_COMMON_WORD, _FEWEST_FOR_COMMON = 0.15, 20
"""A word in more than this share of the titles, such as "the", makes no family."""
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
        words, bits = title_words(catalogue.titles.to_list()), np.zeros((len(catalogue), 2 * _BITS), np.bool_)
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


def title_words(titles: Sequence[str | None]) -> tuple[Rows, list[str]]:
    """Title x telling word, and those words."""
    found = [list(dict.fromkeys(_WORD.findall((title or "").casefold())))[:_MOST_WORDS] for title in titles]
    counts, index = Counter(word for words in found for word in words), dict[str, int]()
    most = max(_COMMON_WORD * len(titles), _FEWEST_FOR_COMMON)
    return Rows.from_maps(
        ({word: 1.0 for word in words if counts[word] <= most} for words in found), index
    ), list(index)


class Pairs(NamedTuple):
    """What tells how alike two candidates are."""

    items: Indices
    categories: Rows
    signatures: Signatures
    losses: tuple[float, float, float]
    """The logarithm of what a look-alike divides a gain by: by categories, title and vector."""


@leaf
def _ones(bits: np.uint64) -> int:
    """The compiler makes this one instruction."""
    count = 0
    while bits:
        bits, count = bits & (bits - np.uint64(1)), count + 1
    return count


@leaf
def _ramp(value: float, bounds: tuple[float, float]) -> float:
    return min(max((value - bounds[0]) / (bounds[1] - bounds[0]), 0.0), 1.0)


@leaf
def left_by(pairs: Pairs, first: int, second: int, kin: float) -> tuple[float, float]:
    """What is left of one candidate's gain once the other is picked, and how many of its family are then picked.

    `kin` is how many were before. A second one of a family costs little, and each further one more.
    """
    (by_categories, by_title, by_vector), signatures, rows = pairs.losses, pairs.signatures, pairs.categories
    loss, one, other = 0.0, np.uint32(pairs.items[first]), np.uint32(pairs.items[second])
    if by_categories and rows.indptr[first] < rows.indptr[first + 1]:
        loss = by_categories * _ramp(jaccard(rows.indptr, rows.indices, first, second), _CATEGORIES)
    if one < len(signatures) and other < len(signatures):
        shared = words = differing = 0
        for half in range(2):
            mine, theirs = signatures[one, _TITLE + half], signatures[other, _TITLE + half]
            shared, words = shared + _ones(mine & theirs), words + _ones(mine) + _ones(theirs)
            differing += _ones(signatures[one, _VECTOR + half] ^ signatures[other, _VECTOR + half])
        if shared:
            alike = _ramp(2 * shared / words, _WORDS)
            loss, kin = max(loss, by_title * alike * (kin + 1)), kin + alike
        if signatures[one, _VECTOR]:
            loss = max(loss, by_vector * _ramp(1 - differing / _BITS, _SIDES))
    return np.exp(-loss) if loss else 1.0, kin
