"""The first stage: which items a list may hold."""

from polytaste_models.arrays.rows import Mask, Rows
from polytaste_models.catalogue.catalogue import Catalogue
from polytaste_models.data.meaning import History
from polytaste_models.query import Query


def blocked_items(catalogue: Catalogue, query: Query, anchor: int | None = None) -> Mask:
    """What the list may not hold, whoever it is for. Do not write to the result."""
    blocked = catalogue.hidden.values
    if query.categories:
        blocked = blocked | catalogue.outside(query.categories)
    if len(query.exclude) or anchor is not None:
        blocked = blocked.copy()
        blocked[list(query.exclude) if anchor is None else [*query.exclude, anchor]] = True
    return blocked


def barred_items(history: History, allow_seen: bool) -> Rows:
    """What each user's own history rules out: all that they have seen, or only what they dislike."""
    return history.dislikes if allow_seen else history.seen
