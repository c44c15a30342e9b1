"""Bought together: a softmax over `Completion` features, with weights for each kind of request."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from polytaste_models.arrays.rows import Floats, Indices, Mask, Rows
from polytaste_models.arrays.top_k import top_k
from polytaste_models.related.completion import RECENT, complete
from polytaste_models.related.habits import Habits

SIZES = (1, 2, 6)
"""Baskets from each of these sizes up have their own weights: popularity matters less to larger ones."""
_USUAL_ITEMS = 40
"""So many of the best sellers of the moment are candidates for any basket."""
NOTHING_BORROWED = Rows.empty(0, 0)


def kind_of(basket: Indices, habits: Habits) -> int:
    """The row of the weights for this request."""
    return sum(len(basket) >= size for size in SIZES[1:]) + len(SIZES) * (len(habits.items) > 0)


@dataclass(frozen=True, eq=False)
class Together:
    partners: Rows
    """Item i x item j: P(j|i), the share of the baskets with i that hold j too."""
    details: NDArray[np.uint8]
    """For each entry of `partners`: P(j|i) among small baskets, and how alike the two names are."""
    shares: Floats
    """[items + 1, 4]: each item's share of all baskets, as `completion` reads them."""
    types: Mask
    """The trained types of events that fill a basket."""
    weights: Floats
    """[kinds of request, features]."""

    def candidates(
        self, basket: Indices, rows: Indices, borrowed: Rows, habits: Habits, hidden: Mask
    ) -> tuple[Indices, Floats, Indices]:
        """See `complete`."""
        return complete(
            basket,
            self.partners[:],
            self.details,
            rows,
            borrowed[:],
            self.shares,
            self._usual,
            habits[:],
            hidden,
        )

    @cached_property
    def known(self) -> Mask:
        """The items that have partners. The last entry serves new items."""
        return np.append(self.partners.lengths > 0, False)

    @cached_property
    def _usual(self) -> Indices:
        recent = self.shares[:-1, RECENT]
        best = top_k(np.ascontiguousarray(recent[None]), _USUAL_ITEMS).indices
        usual: Indices = best[recent[best] > self.shares[-1, RECENT]]
        return usual
