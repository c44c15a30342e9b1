"""An item as the library is given it."""

from collections.abc import Mapping, Sequence
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, NamedTuple

from polytaste_models.data.attributes import NO_VALUES, Values

if TYPE_CHECKING:
    from numpy.typing import NDArray


class Item(NamedTuple):
    """A catalogue entry. Categories map to weights; `decade:1990s` is a facet, `Music > Jazz` a path."""

    item_id: str
    title: str | None = None
    categories: Mapping[str, float] = MappingProxyType({})
    text: str | None = None
    vector: "Sequence[float] | NDArray[Any] | None" = None
    hidden: bool = False
    attributes: Values = NO_VALUES
