"""What a model knows of how items go with each other, and the scores that it gives for the two lists."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from polytaste_models.arrays.rows import Floats, Indices, Rows, sparse_product
from polytaste_models.catalogue.catalogue import Catalogue
from polytaste_models.data.dataset import Dataset
from polytaste_models.data.meaning import History, Meaning
from polytaste_models.related.baskets import find_baskets
from polytaste_models.related.dense import for_every_item
from polytaste_models.related.habits import NO_HABITS, habits_of
from polytaste_models.related.similar import Similar
from polytaste_models.related.similar_fitting import fit_similar
from polytaste_models.related.spread import spread
from polytaste_models.related.together import NOTHING_BORROWED, Together, kind_of
from polytaste_models.related.together_fitting import fit_together

_ENOUGH_ITEMS = 10
"""Items without partners borrow some until so many of the basket have them. Each costs a similar list."""
_STAND_INS = 3
"""An item that was in no basket borrows the partners of so many similar items."""
_SIMILAR_SHARE = 0.2
"""Where those have none, its similar items are its partners, the best in this share of its baskets."""
_LOWEST_LOGIT = -40
"""Scores must stay apart in 32 bits, and above those of items that are no candidates."""


@dataclass(frozen=True, eq=False)
class Related:
    """Each item of the catalogue gets a positive score, the best about 1. None says that nothing is known.

    The items that were asked about have scores too: it is for the caller to leave them out.
    """

    similar: Similar
    together: Together

    def similar_to(self, catalogue: Catalogue, item: int) -> Floats | None:
        found = self.similar.to(catalogue, item)
        return found and for_every_item(catalogue, np.array([item], np.int32), *found)

    def bought_with(
        self, catalogue: Catalogue, items: Sequence[int], history: History | None = None
    ) -> Floats | None:
        """The scores descend in the order to show. `history` is one user's."""
        together, basket = self.together, np.array(sorted(set(items)), np.int32)
        if not len(basket):
            return None
        rows, borrowed, known = basket, NOTHING_BORROWED, together.known.take(basket, mode="clip")
        if not known.all():
            borrowed = self._borrow(catalogue, basket[~known][: max(_ENOUGH_ITEMS - known.sum(), 0)])
            if not known.any() and not len(borrowed.indices):
                return None
            rows = np.where(
                known, basket, ~np.minimum((~known).cumsum(dtype=np.int32) - 1, borrowed.count - 1)
            )
        habits = (
            NO_HABITS if history is None else habits_of(history.events, history.likes, together.types, basket)
        )
        hidden = catalogue.hidden.values
        if history is not None and not together.types.any():
            # Without baskets, nothing says that people take an item twice.
            hidden = hidden.copy()
            hidden[history.seen.indices] = True
        found, features, sources = together.candidates(basket, rows, borrowed, habits, hidden)
        if not len(found):
            return None
        terms = self.similar.terms
        logits = features @ together.weights[kind_of(basket, habits)]
        scores = spread(
            found,
            np.exp((logits - logits.max()).clip(min=_LOWEST_LOGIT)),
            sources,
            len(basket),
            terms.names[:],
            terms.openings,
        )
        return for_every_item(catalogue, basket, found, scores)

    def _borrow(self, catalogue: Catalogue, items: Indices) -> Rows:
        """Partners for each of these items, and then an empty row."""
        rows, nothing = [], Rows.empty(1, len(catalogue))
        for item in items.tolist():
            found = self.similar.to(catalogue, item)
            if found is None:
                rows.append(nothing)
                continue
            best = np.argsort(-found.scores, kind="stable")[:_STAND_INS]
            best = best[self.together.known.take(found.items[best], mode="clip")]
            if len(best):
                weights = found.scores[best] / found.scores[best].sum()
                stand_ins = Rows.of([0, len(best)], found.items[best], weights, len(catalogue))
                rows.append(sparse_product(stand_ins, self.together.partners))
            else:
                rows.append(
                    Rows.of([0, len(found.items)], found.items, _SIMILAR_SHARE * found.scores, len(catalogue))
                )
        return Rows.stack([*rows, nothing])


def fit_related(dataset: Dataset, meaning: Meaning, catalogue: Catalogue, seed: int) -> Related:
    """`catalogue` is the one that was built from this data."""
    preferences, random = meaning.preferences(dataset.log, len(dataset.items)), np.random.default_rng(seed)
    likes, similar = preferences.likes, fit_similar(preferences, catalogue, seed)
    baskets = find_baskets(dataset, meaning, likes, random)
    return Related(similar, fit_together(baskets, dataset.log, likes, similar.terms.names, random))
