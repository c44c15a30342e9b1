"""What the catalogue's columns take from an item's record."""

from collections.abc import Mapping, Sequence
from unicodedata import normalize

import numpy as np
from numpy.typing import NDArray
from xxhash import xxh3_64_intdigest

from polytaste_models.arrays.rows import Rows
from polytaste_models.catalogue.taxonomy import Taxonomy, lineage
from polytaste_models.data.items import Item

Weights = list[dict[str, float]]

UNWRITTEN = 1
"""In place of the digest of an item that only events have named."""


def digest(item: Item) -> int:
    """Of everything but the id, `hidden` and the attributes."""
    described = repr((item.title, item.text, sorted(item.categories.items()))).encode()
    if item.vector is not None:
        described += np.asarray(item.vector, np.float32).tobytes()
    return xxh3_64_intdigest(described)


def digests(items: Sequence[Item]) -> NDArray[np.uint64]:
    return np.fromiter(map(digest, items), np.uint64, len(items))


def categories_and_labels(
    items: Sequence[Item], taxonomy: Taxonomy, mined: Rows, mined_names: Sequence[str]
) -> tuple[Weights, Weights]:
    """Each item's w(c, i) and labels. `mined` gives the mined categories that it is in as well."""
    # Most items share their categories with many others.
    known: dict[tuple[tuple[str, float], ...], tuple[dict[str, float], dict[str, float]]] = {}
    categories, labels = [], []
    for item in items:
        key = tuple(item.categories.items())
        weights, names = known.get(key) or known.setdefault(key, _read(item.categories, taxonomy))
        categories.append(weights)
        labels.append(names)
    entries = (column.tolist() for column in (mined.owners, mined.indices, mined.values))
    for row, category, weight in zip(*entries, strict=True):
        categories[row] = categories[row] | {mined_names[category]: weight}
        labels[row] = labels[row] | {mined_names[category]: 1.0}
    return categories, labels


def _read(written: Mapping[str, float], taxonomy: Taxonomy) -> tuple[dict[str, float], dict[str, float]]:
    written = {normalize("NFC", name): weight for name, weight in written.items()}
    return taxonomy.weigh(written), {label: 1.0 for name in written for label in lineage(name)}
