"""The first stage: which items a list may hold."""

from collections.abc import Sequence

import numpy as np

from polytaste_models.arrays.rows import Mask, Rows
from polytaste_models.catalogue.catalogue import Catalogue
from polytaste_models.data.meaning import History
from polytaste_models.names import Seen
from polytaste_models.query import Query


def blocked_items(
    catalogue: Catalogue, query: Query, anchors: Sequence[int] = (), filtered: Mask | None = None
) -> Mask:
    """What the list may not hold, whoever it is for. Do not write to the result.

    `filtered` are the items that are hidden or fail a filter.
    """
    blocked = given = catalogue.hidden.values if filtered is None else filtered
    if query.categories:
        blocked = blocked | catalogue.outside(query.categories)
    if query.taste is not None:
        blocked = blocked | catalogue.outside([query.taste])
    if query.only is not None:
        blocked, among = np.ones(len(blocked), np.bool_), blocked.take(query.only)
        blocked[query.only] = among
    if len(query.exclude) or anchors:
        blocked = blocked.copy() if blocked is given else blocked
        blocked[[*query.exclude, *anchors]] = True
    return blocked


def barred_items(history: History, seen: Seen) -> Rows:
    """What each user's own history rules out: all that they have seen, or only what they dislike."""
    return history.seen if seen == "exclude" else history.dislikes


def never_taken(history: History) -> Mask:
    """What is not for buying again: all but the items that this one user has both seen and liked."""
    others = np.ones(history.likes.width, np.bool_)
    others[np.intersect1d(history.seen.indices, history.likes.indices, assume_unique=True)] = False
    return others
