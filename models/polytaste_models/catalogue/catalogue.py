"""The items as a pipeline sees them. Items can be added and changed after training."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import eye_array

from polytaste_models.arrays.rows import Floats, Mask, Offsets, Rows, sparse_product, transpose
from polytaste_models.arrays.runner import Runner, spans
from polytaste_models.arrays.top_k import top_k
from polytaste_models.catalogue.mining import cluster, embed
from polytaste_models.catalogue.taxonomy import Taxonomy, lineage
from polytaste_models.catalogue.text import Features, unit_rows
from polytaste_models.data.items import Item

T = TypeVar("T", bound=np.generic)

_PROXIES = 8
_MINE_BELOW = 0.2
"""Tastes are mined when less than this share of the likes is for items with a category."""


@dataclass(frozen=True, eq=False)
class Catalogue:
    ids: list[str]
    titles: list[str | None]
    texts: list[str | None]
    hidden: Mask
    labels: Rows
    """Item x category, as given."""
    label_names: list[str]
    aspects: Rows
    """Item x taste: w(c, i). The first `mined` tastes come from the likes."""
    aspect_names: list[str]
    mined: int
    taxonomy: Taxonomy
    vectors: Floats
    """The items' own vectors if they have any, else learned ones."""
    popularity: Floats
    """For each item known at training, its likes as a share of the most liked item's."""
    momentum: Floats
    """Likewise, its share of the latest events over its share of all."""
    features: Features
    proxies: Rows
    """Item x liked item. One that nobody had liked at training stands in for, and is scored by, these."""
    changed: Mask
    """Items whose proxies are newer than the precomputed lists."""

    @staticmethod
    def build(
        items: Sequence[Item], likes: Rows, momentum: Floats, taxonomy: Taxonomy, seed: int
    ) -> "Catalogue":
        counts = likes.column_counts()
        popularity = (counts / counts.max()).astype(np.float32)
        features = Features.fit(items)
        weights = [taxonomy.aspects(item.categories) for item in items]
        own = features.vectors.shape[1] > 0
        mine = counts @ np.array([bool(entry) for entry in weights]) < _MINE_BELOW * counts.sum()
        learned = embed(likes, seed) if mine or not own else features.vectors
        names: dict[str, int] = {}
        if mine:
            tastes, exemplars = cluster(learned, popularity, seed)
            for exemplar in exemplars:
                name = f"like {items[exemplar].title or items[exemplar].item_id}"
                names[f"{name} ({len(names) + 1})" if name in names else name] = len(names)
            _add_mined(weights, tastes, list(names))
        mined = len(names)
        labels: dict[str, int] = {}
        catalogue = Catalogue(
            ids=[item.item_id for item in items],
            titles=[item.title for item in items],
            texts=[item.text for item in items],
            hidden=np.array([item.hidden for item in items], np.bool_),
            labels=Rows.from_maps((item.categories for item in items), labels),
            label_names=list(labels),
            aspects=Rows.from_maps(weights, names),
            aspect_names=list(names),
            mined=mined,
            taxonomy=taxonomy,
            vectors=unit_rows(features.vectors) if own else learned,
            popularity=popularity,
            momentum=momentum,
            features=features,
            proxies=Rows.empty(len(items), len(items)),
            changed=np.zeros(len(items), np.bool_),
        )
        cold = np.flatnonzero(counts == 0)
        return catalogue._with_proxies(cold, features.words.take(cold), features.vectors[cold])

    def updated(self, items: Iterable[Item]) -> "Catalogue":
        """With these whole records. Positions stay, and new ids are appended."""
        records = list({item.item_id: item for item in items}.values())
        if not records:
            return self
        ids = self.ids + [item.item_id for item in records if item.item_id not in self.index]
        index = self.index | {name: len(self.ids) + n for n, name in enumerate(ids[len(self.ids) :])}
        places, size = np.array([index[item.item_id] for item in records]), len(ids)
        labels, names = dict(self._label_index), {name: n for n, name in enumerate(self.aspect_names)}
        weights = [self.taxonomy.aspects(item.categories) for item in records]
        before = _replace_rows(self.aspects, places[:0], Rows.empty(0, 0), size).take(places)
        _add_mined(weights, before.where(before.indices < self.mined), self.aspect_names)
        described = self.features.describe(records)
        vectors, hidden, changed = (
            _grown(self.vectors, size),
            _grown(self.hidden, size),
            _grown(self.changed, size),
        )
        if described.vectors.shape[1]:
            vectors[places] = unit_rows(described.vectors)
        hidden[places] = [item.hidden for item in records]
        cold = np.flatnonzero(_grown(self.popularity, size)[places] == 0)
        changed[places[cold]] = True
        result = replace(
            self,
            ids=ids,
            titles=_replace_values(self.titles, places, [item.title for item in records], size),
            texts=_replace_values(self.texts, places, [item.text for item in records], size),
            hidden=hidden,
            labels=_replace_rows(
                self.labels, places, Rows.from_maps((i.categories for i in records), labels), size
            ),
            label_names=list(labels),
            aspects=_replace_rows(self.aspects, places, Rows.from_maps(weights, names), size),
            aspect_names=list(names),
            vectors=vectors,
            changed=changed,
        )._with_proxies(places[cold], described.words.take(cold), described.vectors[cold])
        result.__dict__["index"] = index
        return result

    def item(self, position: int) -> Item:
        """The record at a position; its vector comes back at length 1."""
        labels, weights = self.labels.row(position)
        categories = {self.label_names[n]: w for n, w in zip(labels.tolist(), weights.tolist(), strict=True)}
        own = self.features.vectors.shape[1] and self.vectors[position].any()
        vector = self.vectors[position].tolist() if own else None
        title, text = self.titles[position], self.texts[position]
        return Item(self.ids[position], title, categories, text, vector, bool(self.hidden[position]))

    def outside(self, categories: Iterable[str]) -> Mask:
        """The items in none of these categories, their descendants, or the mined tastes of these names."""
        outside = np.ones(len(self.ids), np.bool_)
        for category in categories:
            for label in self._descendants.get(category, ()):
                outside[self._labelled.row(label)[0]] = False
            if category in self.aspect_names[: self.mined]:
                outside[self.members.row(self.aspect_names.index(category))[0]] = False
        return outside

    def known(self, rows: Rows) -> Rows:
        """Histories in terms that a trained model can score: unliked and new items bring their proxies."""
        if not np.count_nonzero(self._cold.take(rows.indices)):
            return Rows(rows.indptr, rows.indices, rows.values, len(self.popularity))
        return sparse_product(rows, self._stand_ins)

    def warm(self) -> None:
        sparse_product(Rows.empty(0, len(self.ids)), self._stand_ins)

    def strange(self, rows: Rows) -> bool:
        """Whether these histories hold an item that resembles nothing that was liked at training."""
        return self._strange is not None and bool(np.count_nonzero(self._strange.take(rows.indices)))

    @cached_property
    def _strange(self) -> Mask | None:
        strange = self._cold & (self.proxies.lengths == 0) & (self.aspects.lengths > 0)
        return strange if strange.any() else None

    @cached_property
    def _stand_ins(self) -> Rows:
        """Each item's proxies and, if it was known at training, itself."""
        trained = len(self.popularity)
        total = self.proxies.to_scipy() + eye_array(len(self.ids), trained, dtype=np.float32, format="csr")
        return Rows.of(total.indptr, total.indices, total.data, trained)

    @cached_property
    def index(self) -> dict[str, int]:
        return {name: position for position, name in enumerate(self.ids)}

    @cached_property
    def members(self) -> Rows:
        """Taste x item."""
        return transpose(self.aspects)

    @cached_property
    def newcomers(self) -> Rows:
        """The proxies of visible items that the precomputed lists do not know of."""
        return self.proxies.take(np.flatnonzero(self.changed & ~self.hidden))

    @cached_property
    def cold(self) -> Offsets:
        """The positions of the items that nobody had liked at training."""
        return np.flatnonzero(self._cold)

    @cached_property
    def _cold(self) -> Mask:
        return np.asarray(_grown(self.popularity, len(self.ids)) == 0)

    @cached_property
    def _label_index(self) -> dict[str, int]:
        return {name: position for position, name in enumerate(self.label_names)}

    @cached_property
    def _labelled(self) -> Rows:
        return transpose(self.labels)

    @cached_property
    def _descendants(self) -> dict[str, list[int]]:
        found: dict[str, list[int]] = {}
        for label, name in enumerate(self.label_names):
            for ancestor in lineage(name):
                found.setdefault(ancestor, []).append(label)
        return found

    def _with_proxies(self, places: Offsets, words: Rows, vectors: Floats) -> "Catalogue":
        """Give these items, so described, their proxies and, if vectors are learned, the proxies' mean."""
        trained = len(self.popularity)
        described = np.flatnonzero((words.lengths > 0) | vectors.any(axis=1))
        blocks = spans(len(described), trained)
        found = Runner().map(_nearest_liked, blocks, words.take(described), vectors[described], self)
        nearest = Rows.stack([Rows.empty(0, trained), *found])
        proxies = _replace_rows(Rows.empty(0, trained), described, nearest, len(places))
        if not self.features.vectors.shape[1]:  # `self.vectors` is still the caller's own fresh array
            self.vectors[places] = unit_rows(proxies.to_scipy() @ self.vectors[:trained])
        return replace(self, proxies=_replace_rows(self.proxies, places, proxies, len(self.ids)))


def _nearest_liked(span: tuple[int, int], words: Rows, vectors: Floats, catalogue: Catalogue) -> Rows:
    """Weights that add up to the root of the nearest one's similarity."""
    similarity = catalogue.features.similarity(words.block(*span), vectors[slice(*span)])
    similarity *= catalogue.popularity > 0
    nearest = top_k(similarity, _PROXIES)
    closest = nearest.values[nearest.indptr[:-1]].repeat(nearest.lengths).clip(min=0)
    weights = nearest.values.clip(min=0) ** 2
    totals = nearest.row_sums(weights).repeat(nearest.lengths).clip(min=1e-12)
    return nearest.with_values(weights / totals * np.sqrt(closest)).where(nearest.values > 1e-3)


def _add_mined(weights: list[dict[str, float]], tastes: Rows, names: list[str]) -> None:
    for owner, taste, weight in zip(
        *(a.tolist() for a in (tastes.owners, tastes.indices, tastes.values)), strict=True
    ):
        weights[owner][names[taste]] = weight


def _grown(array: NDArray[T], size: int) -> NDArray[T]:
    """A copy, padded with zeros to `size` rows."""
    return np.concatenate((array, np.zeros((size - len(array), *array.shape[1:]), array.dtype)))


def _replace_values(
    values: list[str | None], places: Offsets, new: list[str | None], size: int
) -> list[str | None]:
    result = values + [None] * (size - len(values))
    for place, value in zip(places.tolist(), new, strict=True):
        result[place] = value
    return result


def _replace_rows(rows: Rows, places: Offsets, new: Rows, size: int) -> Rows:
    """`size` rows: `new` at `places`, elsewhere the old row, or an empty one past their end."""
    source = np.arange(size).clip(max=rows.count)
    source[places] = rows.count + 1 + np.arange(len(places))
    return Rows.stack([rows, Rows.empty(1, 0), new]).take(source)
