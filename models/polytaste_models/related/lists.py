"""What a model knows of how items go with each other, and the scores that it gives for the two lists."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from polytaste_models.arrays.rows import Floats, Indices, Mask, Rows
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
"""An item without partners borrows those of the first to have any, among so many of its similar items."""
_SIMILAR_SHARE, _HALF_PLACE = 0.2, 5
"""Where none has, its similar items are its partners, the best in this share of its baskets, and
the one at this place in half as many. Going by places puts all items of a basket on one scale."""
_LOWEST_LOGIT = -40
"""Scores must stay apart in 32 bits, and above those of items that are no candidates."""


@dataclass(frozen=True, eq=False)
class Related:
    """Each item of the catalogue gets a positive score, the best about 1. None says that nothing is known.

    The items that were asked about have scores too: it is for the caller to leave them out.
    """

    similar: Similar
    together: Together

    def similar_to(
        self, catalogue: Catalogue, item: int, leaning: Callable[[Indices], Floats] | None = None
    ) -> Floats | None:
        """`leaning` gives a factor of at most 1 for each of some items."""
        if (found := self.similar.to(catalogue, item)) is None:
            return None
        scores = found.scores if leaning is None else found.scores * leaning(found.items)
        return for_every_item(catalogue, np.array([item], np.int32), found.items, scores)

    def bought_with(
        self, catalogue: Catalogue, items: Sequence[int], history: History | None = None
    ) -> Floats | None:
        """The scores descend in the order to show. `history` is one user's."""
        together, basket = self.together, np.array(sorted(set(items)), np.int32)
        if not len(basket):
            return None
        rows, borrowed, known = basket, NOTHING_BORROWED, together.known.take(basket, mode="clip")
        if not known.all():
            rows, borrowed = self._borrow(catalogue, basket, known)
            if rows.max() < 0 and not len(borrowed.indices):
                return None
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

    def _borrow(self, catalogue: Catalogue, basket: Indices, known: Mask) -> tuple[Indices, Rows]:
        """The `rows` and `borrowed` of `complete`, for a basket in which only the `known` have partners."""
        rows, borrowed = np.where(known, basket, np.int32(~0)), [Rows.empty(1, len(catalogue))]
        for place in np.flatnonzero(~known)[: max(_ENOUGH_ITEMS - np.count_nonzero(known), 0)].tolist():
            found = self.similar.to(catalogue, basket.item(place))
            if found is None:
                continue
            best = found.items[np.argsort(-found.scores, kind="stable")]
            stand_ins = best[:_STAND_INS][self.together.known.take(best[:_STAND_INS], mode="clip")]
            if len(stand_ins):
                rows[place] = stand_ins[0]
            else:
                rows[place], shares = (
                    ~len(borrowed),
                    _SIMILAR_SHARE / (1 + np.arange(len(best)) / _HALF_PLACE),
                )
                borrowed.append(Rows.of([0, len(shares)], best, shares, len(catalogue)))
        return rows, Rows.stack(borrowed)


def fit_related(dataset: Dataset, meaning: Meaning, catalogue: Catalogue, seed: int) -> Related:
    """`catalogue` is the one that was built from this data."""
    preferences, random = meaning.preferences(dataset.log, len(dataset.items)), np.random.default_rng(seed)
    likes, similar = preferences.likes, fit_similar(preferences, catalogue, seed)
    baskets = find_baskets(dataset, meaning, likes, random)
    return Related(similar, fit_together(baskets, dataset.log, likes, similar.terms.names, random))
