"""What items say of themselves, in four fields: a title's name and its asides, the text, and the labels.

Each field of an item has length 1 in TF-IDF, so that a long text does not drown a title.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from math import log, sqrt

import numpy as np

from polytaste_models.arrays.rows import Floats, Indices, Rows, offsets, transpose
from polytaste_models.catalogue.catalogue import Catalogue
from polytaste_models.catalogue.text import SHORTEST_NOUN, name_words, words_of

NAME, ASIDES, TEXT, LABELS = range(4)
_POSTINGS = 128
"""A term leads to so many of its items, the most liked, so that a common one costs little."""
_REMEMBERED = 10_000
"""Live items whose terms are kept, in a few megabytes. Reading one costs as much as the rest of a list."""
_TEXT_TERMS = 32
"""The most telling words of a text say what it is about, and bound what comparing two items costs."""


def _name_and_asides(title: str | None) -> tuple[dict[str, float], dict[str, float]]:
    name = dict.fromkeys(name_words(title), 1.0)
    return name, {word: 1.0 for word in words_of(title) if word not in name}


@dataclass(frozen=True, eq=False)
class Terms:
    """Word w in field f is term `f * len(words) + w`. The catalogue's labels follow in the same way."""

    words: list[str]
    idf: Floats
    of_items: Rows
    """Of the trained items, each row ascending."""
    postings: Rows
    """Term x its most liked items."""
    openings: Indices
    """For each item, a number for the first two words of its name, or -1."""

    @staticmethod
    def of(catalogue: Catalogue) -> "Terms":
        trained, index = catalogue.trained, dict[str, int]()
        titles = catalogue.titles.to_list()
        names, asides = (
            Rows.from_maps(each, index) for each in zip(*map(_name_and_asides, titles), strict=True)
        )
        texts = _text_words(catalogue, (names, asides), index)
        fields = [each._replace(width=len(index)) for each in (names, asides, texts)]
        fields.append(_labels(catalogue))
        idfs = [np.log((1 + len(titles)) / each.column_counts().clip(min=1)) for each in fields]
        weighed = [
            each.with_values(each.values * idf[each.indices]).normalised()
            for each, idf in zip(fields, idfs, strict=True)
        ]
        of_items = _side_by_side(weighed)
        by_term = transpose(of_items)
        postings = _largest(by_term, trained.popularity[by_term.indices], _POSTINGS)
        return Terms(
            list(index), np.concatenate(idfs, dtype=np.float32), of_items, postings, _openings(titles)
        )

    def live(self, catalogue: Catalogue, items: Indices) -> Rows:
        """Of items as they are now."""
        rows = [self._remembered(catalogue, item) for item in items.tolist()]
        terms, values = map(np.concatenate, zip(*rows, strict=True))
        width = LABELS * len(self.words) + len(catalogue.labels.names)
        return Rows(offsets([len(row[0]) for row in rows]), terms, values, width)

    def _remembered(self, catalogue: Catalogue, item: int) -> tuple[Indices, Floats]:
        # Catalogues that branch from one may number their new labels differently.
        key = item, catalogue.digests.values.item(item), catalogue.labels.of_items.row(item)[0].tobytes()
        if (row := self._rows.get(key)) is None:
            if len(self._rows) >= _REMEMBERED:
                self._rows.clear()
            row = self._rows[key] = self._read(catalogue, item)
        return row

    def _read(self, catalogue: Catalogue, item: int) -> tuple[Indices, Floats]:
        entries, size = list[tuple[int, float]](), len(self.words)
        for field, words in enumerate(_name_and_asides(catalogue.titles[item])):
            known = {self._index[word]: 1.0 for word in words if word in self._index}
            entries += self._weighed(known, field * size, len(words) - len(known))
        entries += self._weighed(self._text_of(catalogue, item), TEXT * size)
        entries += self._weighed(_live_labels(catalogue, item), LABELS * size)
        terms, values = [term for term, _ in entries], [value for _, value in entries]
        return np.array(terms, np.int32), np.array(values, np.float32)

    def _text_of(self, catalogue: Catalogue, item: int) -> dict[int, float]:
        """The catalogue keeps no texts, so a new item has its nearest proxy's."""
        if item >= self.of_items.count:
            proxies = catalogue.proxies.spans.row(item)[0]
            if not len(proxies):
                return {}
            item = proxies.item(0)
        size = len(self.words)
        terms = self.of_items.row(item)[0].tolist()
        return {term - TEXT * size: 1.0 for term in terms if TEXT * size <= term < LABELS * size}

    def _weighed(self, field: dict[int, float], first: int, unknown: int = 0) -> list[tuple[int, float]]:
        """A field whose terms start at `first`. `unknown` words, as rare as any, add to its length."""
        rarest, idf = log(1 + self.of_items.count), self.idf[first:]
        weights = [
            (term, field[term] * (idf.item(term) if term < len(idf) else rarest)) for term in sorted(field)
        ]
        length = sqrt(unknown * rarest**2 + sum(weight**2 for _, weight in weights))
        return [(first + term, weight / length) for term, weight in weights]

    @cached_property
    def names(self) -> Rows:
        """`of_items` with the names alone."""
        return self.of_items.where(self.of_items.indices < len(self.words))

    @cached_property
    def _rows(self) -> dict[tuple[int, int, bytes], tuple[Indices, Floats]]:
        return {}

    @cached_property
    def _index(self) -> dict[str, int]:
        return {word: position for position, word in enumerate(self.words)}


def _openings(titles: Sequence[str | None]) -> Indices:
    index: dict[str, int] = {}
    firsts = ([word for word in name_words(title)[:2] if len(word) >= SHORTEST_NOUN] for title in titles)
    numbers = (index.setdefault(" ".join(words), len(index)) if len(words) == 2 else -1 for words in firsts)
    return np.fromiter(numbers, np.int32, len(titles))


def _text_words(catalogue: Catalogue, in_titles: Sequence[Rows], index: dict[str, int]) -> Rows:
    """Each item's most telling words beyond its title. New ones are added to `index`."""
    described, names = catalogue.trained.descriptions.words, catalogue.trained.vocabulary.terms
    numbers = np.array([-1 if name[0] == "#" else index.setdefault(name, len(index)) for name in names], int)
    words, width = numbers[described.indices], np.int64(len(index))
    keys = described.owners * width + words
    beyond = (words >= 0) & ~np.isin(
        keys, np.concatenate([each.owners * width + each.indices for each in in_titles])
    )
    found = Rows.of(described.indptr, words, described.values, len(index)).where(beyond)
    found = _largest(found, found.values, _TEXT_TERMS)
    return transpose(transpose(found.with_values(np.ones(len(found.values)))))


def _labels(catalogue: Catalogue) -> Rows:
    """Written labels, each with the weight of the category of its name, if the item has one."""
    labels, categories = catalogue.labels.of_items.to_rows(), catalogue.categories.of_items.to_rows()
    as_category = catalogue.categories.names.positions(catalogue.labels.names)[labels.indices]
    width = np.int64(categories.width + 1)
    held = np.append(categories.owners * width + categories.indices, np.iinfo(np.int64).max)
    wanted = labels.owners * width + as_category
    at = np.searchsorted(held, wanted)
    weights = np.where(held[at] == wanted, np.append(categories.values, 1)[at], 1)
    return labels.with_values(weights).where((as_category < 0) | (as_category >= catalogue.trained.mined))


def _live_labels(catalogue: Catalogue, item: int) -> dict[int, float]:
    """One row of `_labels`."""
    weights = dict(zip(*(each.tolist() for each in catalogue.categories.of_items.row(item)), strict=True))
    found = {}
    for label in catalogue.labels.of_items.row(item)[0].tolist():
        category = catalogue.categories.names.position(catalogue.labels.names[label])
        if category is None or category >= catalogue.trained.mined:
            found[label] = weights.get(category, 1.0)
    return found


def _largest(rows: Rows, keys: Floats, most: int) -> Rows:
    """Each row's `most` entries with the largest keys, in their order."""
    places = np.empty(len(keys), np.int64)
    places[np.lexsort((-keys, rows.owners))] = np.arange(len(keys)) - rows.indptr[rows.owners]
    return rows.where(places < most)


def _side_by_side(parts: Sequence[Rows]) -> Rows:
    return transpose(Rows.stack([transpose(part) for part in parts]))
