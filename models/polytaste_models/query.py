"""What a pipeline is asked, and what it answers."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from polytaste_models.arrays.rows import Floats, Indices
from polytaste_models.data.meaning import History
from polytaste_models.data.trends import Trends
from polytaste_models.names import Aspects, Distance, Seen
from polytaste_models.retrieval.reuse import Cached
from polytaste_models.rules.rules import Rules

Source = Literal["personal", "similar", "bought-together", "popular"]


@dataclass(slots=True, eq=False)
class Profile:
    """Whom a list is for. It remembers its history and candidates, so keep it until the user's next event.

    It belongs to the pipeline that made it, and to those that follow from that one by writes.
    """

    user: int | None = None
    """The position of a trained user."""
    recent: NDArray[np.void] | None = None
    """Events that the trained history lacks, as `EVENT` records."""
    popularity: Floats | None = None
    """What ranks the items if the history says nothing. By default, their likes at training."""
    anchors: Sequence[int] = ()
    """The items that the list is to resemble or complete, and not to hold."""
    anchor: int | None = None
    """The item that a list of similar ones is for."""
    barred: Indices | None = None
    """What the user's history rules out, where the list does not follow from that history."""
    scores: Floats | None = None
    """Of every item, from `related`, in place of the recommender's."""
    source: Source = "personal"
    """What the list is called, unless it is only what is popular."""
    history: History | None = None
    cached: Cached | None = None

    @property
    def is_blank(self) -> bool:
        return self.user is None and self.recent is None

    @property
    def is_personal(self) -> bool:
        """Whether the list is to follow from a person's events."""
        return not self.is_blank and self.popularity is None and not self.anchors

    @property
    def as_trained(self) -> bool:
        """Whether this is a trained user, with nothing added."""
        return self.user is not None and self.recent is None and self.popularity is None


class Query(NamedTuple):
    n: int = 10
    algorithm: str | None = None
    lam: float | Literal["auto"] | None = None
    categories: Sequence[str] = ()
    """Only items in any of these."""
    exclude: Sequence[int] = ()
    """Positions in the catalogue."""
    seen: Seen = "exclude"
    """Whether seen items may be listed, or only those: buy again. Disliked ones never are."""
    distance: Distance | None = None
    aspects: Aspects = "top"
    """Whether the user's top tastes count, or all of them. Sub-profiles are always the top ones."""
    explain: bool = False
    at: float | None = None
    """The moment to recommend for, in Unix seconds. By default, now."""
    trends: Trends | None = None
    """With the events since training, up to `at`. By default, those of the trained events."""
    rules: Rules | None = None
    only: Indices | None = None
    """The positions of the only items that may be listed."""
    taste: str | None = None
    """The category whose sub-profile the list is for. The few candidates that are kept for it will do."""
    ranked: dict[Hashable, Any] | None = None
    """Give the lists of one page the same empty dictionary, and kept candidates are ranked once."""


class Reason(NamedTuple):
    taste: str | None
    because: list[int]
    """The liked items that raise this item's score most, as positions in the catalogue."""
    base_rank: int
    """Its place among the candidates by relevance alone, from 1."""


class Explanation(NamedTuple):
    reasons: list[Reason]
    ild: float
    taste_coverage: float
    list_mix: dict[str, float]
    user_mix: dict[str, float]


class ItemList(NamedTuple):
    items: Indices
    scores: Floats
    algorithm: str
    lam: float
    source: Source
    explanation: Explanation | None = None


class Taste(NamedTuple):
    name: str
    weight: float
    items: list[int]
