"""An item as the library is given it."""

from collections.abc import Mapping, Sequence
from types import MappingProxyType
from typing import NamedTuple


class Item(NamedTuple):
    """A catalogue entry. Categories map to weights; `decade:1990s` is a facet, `Music > Jazz` a path."""

    item_id: str
    title: str | None = None
    categories: Mapping[str, float] = MappingProxyType({})
    text: str | None = None
    vector: Sequence[float] | None = None
    hidden: bool = False
