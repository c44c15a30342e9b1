"""Keeping candidates, and telling whether they are still good once the catalogue has changed.

Items that are hidden or excluded later are simply dropped from kept candidates. Only an item that ought to
be among them, and is not, makes them stale.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from polytaste_models.arrays.jit import Plain, kernel
from polytaste_models.arrays.rows import Floats, Indices, Mask, Offsets
from polytaste_models.arrays.spans import Spans
from polytaste_models.catalogue.catalogue import Catalogue
from polytaste_models.retrieval.candidates import CandidateLists


@dataclass(frozen=True, eq=False)
class Precomputed:
    """Made at training. They include hidden items, which may be shown again by the time they are served."""

    lists: CandidateLists
    rows: Indices
    """Each user's row in `lists`, or -1."""


class Cached(NamedTuple):
    """The candidates that were last computed for a profile, without hidden items."""

    lists: CandidateLists
    row: int
    with_lists: bool
    revision: int
    """Of the catalogue at the time."""
    passed_over: Indices
    """The hidden items that would have been among them."""
    trending: Floats | None = None
    """What a sequence model took its trending candidates by."""

    def fits(self, catalogue: Catalogue, likes: Indices) -> bool:
        """Whether the likes mean what they did, and nothing that was passed over has come back."""
        if self.revision > catalogue.revision or not catalogue.hidden.values[self.passed_over].all():
            return False
        revisions = catalogue.revisions.values
        # A like for a cold item may be scored through every other item of its category.
        relevant = catalogue.newcomers.values if catalogue.any_cold(likes) else likes[:0]
        return bool(max(revisions[likes].max(initial=0), revisions[relevant].max(initial=0)) <= self.revision)


def outranked(
    items: Indices,
    scores: Floats,
    place: int,
    unlisted: Indices,
    catalogue: Catalogue,
    since: int,
    trust: float,
) -> bool:
    """Whether a visible cold item, described after revision `since`, might score above this place of R.

    `unlisted` are the items that are missing from the candidates for another cause than a low score.
    """
    newcomers = catalogue.newcomers.values
    hidden, revisions = catalogue.hidden.values, catalogue.revisions.values
    if not len(scores):
        return True
    proxies = catalogue.proxies.spans[:]
    bound = _best_borrowed(items, scores, unlisted, proxies, newcomers, hidden, revisions, since)
    return trust * bound > scores.item(min(place, len(scores)) - 1)


@kernel
def _best_borrowed(
    items: Indices,
    scores: Floats,
    unlisted: Indices,
    plain_proxies: Plain,
    newcomers: Indices,
    hidden: Mask,
    revisions: Offsets,
    since: int,
) -> float:
    """The most that a newcomer's proxies can add up to. One outside R scores no more than R's last."""
    proxies, floor, best = Spans(*plain_proxies), scores[-1], 0.0
    lead = np.zeros(len(hidden), np.float32)
    for item in unlisted:
        lead[item] = scores[0] - floor
    for position in range(len(scores)):
        lead[items[position]] = scores[position] - floor
    for item in newcomers:
        if revisions[item] > since and not hidden[item]:
            bound = 0.0
            for entry in range(proxies.bounds[item, 0], proxies.bounds[item, 1]):
                bound += proxies.values[entry] * (floor + lead[proxies.indices[entry]])
            best = max(best, bound)
    return best
