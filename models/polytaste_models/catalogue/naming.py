"""The names of mined categories: a stored one that is everybody's, and one from a person's own items.

"like X" names the category that the item titled X is nearest to, and "also like X" its second, so either can
be read back without knowing whose it was. No name has a comma, which separates names in a request.
"""

from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import lru_cache
from math import log

import numpy as np

from polytaste_models.arrays.columns import TextColumn
from polytaste_models.arrays.ids import Ids
from polytaste_models.arrays.rows import Floats, Indices, Rows, transpose
from polytaste_models.catalogue.text import SHORTEST_NOUN, name_words
from polytaste_models.data.items import Item

FIRST, SECOND = "like ", "also like "
_WORDS, _FEWEST_WORDS = 3, 2
"""One word alone reads as a filter on that word."""
_LEAST_SHARE, _LEAST_LIFT, _FEWEST_ITEMS = 0.06, 2.0, 3
"""A telling word is in this share of a category, so many times as often as overall, and in so many items."""
_LONGEST_LABEL = 100
"""Characters of a title. A name must fit where a category's does."""
_CACHED_CATALOGUES = 4
"""About as many as a server has models."""


def stored_names(items: Sequence[Item], mined: Rows, exemplars: Indices, popularity: Floats) -> list[str]:
    """Each category's telling words, or else its most liked item. `mined` is item x category."""
    words = [
        {word for word in name_words(item.title) if word.isalpha() and len(word) >= SHORTEST_NOUN}
        for item in items
    ]
    weights, members = np.sqrt(popularity).tolist(), transpose(mined)

    def shares(positions: Sequence[int]) -> dict[str, float]:
        found, total = defaultdict[str, float](float), sum(weights[item] for item in positions)
        for item in positions:
            for word in words[item]:
                found[word] += weights[item] / total
        return found

    overall, names = shares(np.flatnonzero(popularity).tolist()), list[str]()
    for category, exemplar in enumerate(exemplars.tolist()):
        own = [item for item in members.row(category)[0].tolist() if weights[item]]
        titles = Counter(word for item in own for word in words[item])
        telling = sorted(
            (-share * log(share / overall[word]), word)
            for word, share in shares(own).items()
            if share >= max(_LEAST_SHARE, _LEAST_LIFT * overall[word]) and titles[word] >= _FEWEST_ITEMS
        )
        name = " / ".join(word for _, word in telling[:_WORDS])
        if len(telling) < _FEWEST_WORDS or len(name) > _LONGEST_LABEL:
            name = f"around {label(items[exemplar].title, items[exemplar].item_id)}"
        names.append(f"{name} ({category + 1})" if name in names else name)
    return names


def label(title: str | None, item_id: str) -> str:
    """What stands for an item in a name."""
    text = " ".join((title or "").replace(",", " ").split()) or " ".join(item_id.replace(",", " ").split())
    return text[:_LONGEST_LABEL].rstrip()


def items_named(name: str, titles: TextColumn, ids: Ids, trained: int) -> tuple[list[int], bool]:
    """The trained items that a person's name may be after, and whether it means their nearest category."""
    for prefix in (FIRST, SECOND):
        if name.startswith(prefix):
            return _by_label(titles, ids, trained).get(name.removeprefix(prefix), []), prefix == FIRST
    return [], True


@lru_cache(_CACHED_CATALOGUES)
def _by_label(titles: TextColumn, ids: Ids, trained: int) -> dict[str, list[int]]:
    found = defaultdict[str, list[int]](list)
    for item, (title, item_id) in enumerate(zip(titles.to_list()[:trained], ids, strict=False)):
        found[label(title, item_id)].append(item)
    return dict(found)
