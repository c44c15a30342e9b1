"""What the items' attributes add to the ranker: a factor on each new candidate's chance.

For an attribute it is ((taken + prior) / (expected + prior)) ^ weight, where `taken` is how much of the
user's history shares the candidate's value, and `expected` how much of anybody's would. Near numbers share a
value in part. The values are those of training, so a later write or removal changes no candidate.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from polytaste_models.arrays.jit import Plain, kernel
from polytaste_models.arrays.lanes import prefetch_rows
from polytaste_models.arrays.rows import Doubles, Floats, Indices, Offsets, Rows, offsets
from polytaste_models.catalogue.attributes import Attribute, Attributes, from_word
from polytaste_models.data.meaning import DAY
from polytaste_models.findings import Leaning
from polytaste_models.sequence.steps import Recent

_FADES = {"history": 0, "visit": 2}
_PRIOR = np.float32(1)
"""In likes. One like of a rare value doubles the ratio, and no more."""
_GRADES = 8
"""A number is shared between the two nearest of so many values, evenly spread over the items' ranks."""
_MOST_VALUES = 5_000
"""Of a text or a list, the commonest. Each costs every list that is made to order."""
_YOUNG = 30 * DAY
"""Ages count by their logarithm, and differ little below this."""


class Traits(NamedTuple):
    values: Rows
    """Item x value. An item's values of one attribute lie together, and add up to 1."""
    owners: Indices
    """The attribute of each value."""
    shares: Floats
    """Each value's share of the likes that have its attribute."""
    fades: Indices
    weights: Floats
    """These two are by attribute."""
    levels: Floats
    """For each item, the logarithm of a factor that is the same for everybody."""

    @staticmethod
    def of(leanings: Sequence[Leaning], attributes: Attributes, likes: Floats, time: float) -> "Traits":
        """`likes` counts each item's, up to `time`. A later time in an attribute counts as missing."""
        from scipy import sparse

        levels = np.full(len(likes), sum(each.level for each in leanings), np.float32)
        personal = [each for each in leanings if each.by != "age"]
        for each in leanings:
            if each.by == "age":
                levels += each.weight * _ages(attributes[each.name], likes, time)
        parts = [_values(attributes[each.name], time).to_scipy() for each in personal]
        joined = sparse.hstack([Rows.empty(len(likes), 0).to_scipy(), *parts], format="csr").sorted_indices()
        owners = np.arange(len(parts), dtype=np.int32).repeat([part.shape[1] for part in parts])
        liked = likes @ joined
        return Traits(
            Rows.of(joined.indptr, joined.indices, joined.data, len(owners)),
            owners,
            np.asarray(liked / np.bincount(owners, liked).clip(min=1)[owners], np.float32),
            np.array([_FADES[each.by] for each in personal], np.int32),
            np.array([each.weight for each in personal], np.float32),
            levels,
        )

    def scale(self, factors: Floats, candidates: Rows, own: Offsets, recent: Recent) -> None:
        """Multiply the candidates' factors, but for each user's last ones, which the offsets `own` count."""
        _scale(factors, (self.values[:], *self[1:]), candidates[:], own, recent.likes[:], recent.weights)


def _ages(attribute: Attribute, likes: Floats, time: float) -> Doubles:
    """Less their mean by likes. A missing one gives 0."""
    ages = time - attribute.cells.values
    known = ages >= 0
    logs = np.log1p(np.where(known, ages, 0) / _YOUNG)
    return np.where(known, logs - logs @ likes / max(likes @ known, 1), 0)


def _values(attribute: Attribute, time: float) -> Rows:
    cells = attribute.cells.values
    if attribute.words is None:
        return _grades(np.where(cells <= time, cells, np.nan) if attribute.kind == "time" else cells)
    found = (from_word(word, attribute.kind) or [] for word in attribute.words)
    entries = (dict.fromkeys([each] if isinstance(each, str) else each, 1.0) for each in found)
    values = Rows.from_maps(entries, {}).take(cells)
    counts = values.column_counts()
    # A value that one item has says nothing of another.
    common = np.argsort(-counts, kind="stable")[: min(np.count_nonzero(counts > 1), _MOST_VALUES)]
    values = values.columns(np.sort(common).astype(np.int32))
    return values.with_values(1 / values.lengths[values.owners])


def ranks(numbers: Doubles) -> Doubles:
    """The share of the numbers below each, with half of those that equal it."""
    ordered = np.sort(numbers)
    return np.asarray(
        (ordered.searchsorted(numbers) + ordered.searchsorted(numbers, "right")) / (2 * len(numbers))
    )


def _grades(cells: Doubles) -> Rows:
    present = cells == cells
    above, lower = np.modf(ranks(cells[present]) * (_GRADES - 1))
    grades, parts = np.column_stack((lower, lower + 1)), np.column_stack((1 - above, above))
    return Rows.of(offsets(2 * present), grades.ravel(), parts.ravel(), _GRADES)


@kernel
def _scale(
    factors: Floats, traits: Plain, plain_candidates: Plain, own: Offsets, plain_likes: Plain, faded: Floats
) -> None:
    values, candidates, likes = Rows(*traits[0]), Rows(*plain_candidates), Rows(*plain_likes)
    _, owners, shares, fades, weights, levels = traits
    for user in range(len(own) - 1):
        sums, totals = np.zeros(values.width, np.float32), np.zeros(len(weights), np.float32)
        prefetch_rows(values, likes.indices[likes.indptr[user] : likes.indptr[user + 1]])
        for like in range(likes.indptr[user], likes.indptr[user + 1]):
            item = likes.indices[like]
            if item < len(levels):
                for entry in range(values.indptr[item], values.indptr[item + 1]):
                    value = np.uint32(values.indices[entry])
                    added = values.values[entry] * faded[like, fades[owners[value]]]
                    sums[value] += added
                    totals[owners[value]] += added
        for slot in range(candidates.indptr[user], candidates.indptr[user + 1] - own[user + 1] + own[user]):
            item = candidates.indices[slot]
            if item < len(levels):
                level, taken, expected, stop = levels[item], _PRIOR, _PRIOR, values.indptr[item + 1]
                for entry in range(values.indptr[item], stop):
                    value = np.uint32(values.indices[entry])
                    owner = owners[value]
                    taken += values.values[entry] * sums[value]
                    expected += values.values[entry] * shares[value] * totals[owner]
                    if entry + 1 == stop or owners[values.indices[entry + 1]] != owner:
                        level += weights[owner] * np.log(taken / expected)
                        taken = expected = _PRIOR
                factors[slot] *= np.exp(level)
