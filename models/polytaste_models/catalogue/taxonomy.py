"""From an item's categories as written to those that tastes are shares of: facets and hierarchies."""

from collections.abc import Mapping
from typing import Annotated

from pydantic import Field

from polytaste_models.options import Options


def levels(category: str) -> list[str]:
    return [level.strip() for level in category.split(">")]


def lineage(category: str) -> list[str]:
    """Every name under which a filter finds this category: itself and its ancestors."""
    parts = levels(category)
    return [category, *(" > ".join(parts[:depth]) for depth in range(1, len(parts) + 1))]


class Taxonomy(Options):
    depth: int | None = Field(None, ge=1)
    """How many levels of `Music > Jazz > Bebop` tell tastes apart; all by default."""
    facets: dict[str, Annotated[float, Field(ge=0, le=1)]] = {}
    """The weight of each `facet:value` family. Unlisted ones weigh 1, and 0 leaves one out."""

    def weigh(self, categories: Mapping[str, float]) -> dict[str, float]:
        """w(c, i), which is at most 1."""
        top = max(1.0, *categories.values()) if categories else 1.0
        weights: dict[str, float] = {}
        for name, given in categories.items():
            facet, colon, _ = name.partition(":")
            weight = given / top * (self.facets.get(facet, 1.0) if colon else 1.0)
            category = " > ".join(levels(name)[: self.depth]) if ">" in name else name
            if category.strip() and weight > max(weights.get(category, 0), 1e-9):
                weights[category] = weight
        return weights
