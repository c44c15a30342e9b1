"""Baskets from events: the items of one order, or else those that a user took at one moment."""

from typing import NamedTuple

import numpy as np

from polytaste_models.arrays.rows import Doubles, Indices, Mask, Rows, offsets
from polytaste_models.data.dataset import NO_ORDER, Dataset
from polytaste_models.data.events import ADDS, RATES
from polytaste_models.data.meaning import Meaning
from polytaste_models.related.pairs import changes

_SHARE_OF_PURCHASES = 0.005
"""Fewer purchases than this share of the events are strays, and a shop converts more of its views."""
_SHARE_IN_COMPANY = 0.5
"""Without orders or purchases, events at one moment are a coincidence unless this share of them is."""


class Baskets(NamedTuple):
    """Oldest first. Those without a time come before all others, in random order."""

    items: Rows
    """Each item once, in random order."""
    users: Indices
    times: Doubles
    types: Mask
    """The types of events that fill a basket."""


def find_baskets(dataset: Dataset, meaning: Meaning, likes: Rows, random: np.random.Generator) -> Baskets:
    """Only what is still liked counts, so a returned item leaves its basket."""
    log, width = dataset.log, np.int64(likes.width)
    orders = np.full(len(log.item), NO_ORDER, np.int32) if dataset.orders is None else dataset.orders
    types, sells = _basket_types(dataset, meaning, orders)
    events = np.flatnonzero(types[log.type] & ((orders != NO_ORDER) | ~np.isnan(log.time)))
    users = log.owners[events]
    liked, wanted = likes.owners * width + likes.indices, users * width + log.item[events]
    kept = liked[np.searchsorted(liked, wanted).clip(max=len(liked) - 1)] == wanted
    events, users = events[kept], users[kept]
    # An order is one basket whenever its lines were written.
    moments = np.where(orders[events] == NO_ORDER, log.time[events], 0)
    by_basket = np.lexsort((log.item[events], moments, orders[events], users))
    events, users = events[by_basket], users[by_basket]
    starts = changes(users, orders[events], moments[by_basket])
    distinct = starts | changes(log.item[events])
    events, users, starts = events[distinct], users[distinct], starts[distinct]
    numbers = starts.cumsum() - 1
    sizes = np.bincount(numbers)
    if sizes[sizes > 1].sum() < (1 if sells else max(_SHARE_IN_COMPANY * len(events), 1)):
        return Baskets(Rows.empty(0, likes.width), users[:0], log.time[:0], np.zeros_like(types))
    shuffled = np.argsort(numbers + random.random(len(numbers)))
    items = Rows.of(offsets(sizes), log.item[events[shuffled]], np.ones(len(events)), likes.width)
    times = np.fmin.reduceat(log.time[events], items.indptr[:-1])
    by_time = np.lexsort((random.random(len(times)), np.fmax(times, -np.inf)))
    return Baskets(items.take(by_time), users[starts][by_time], times[by_time], types)


def _basket_types(dataset: Dataset, meaning: Meaning, orders: Indices) -> tuple[Mask, bool]:
    """Purchases and the types that orders have, if there are any; else all that show interest."""
    described = [meaning.feedback.describe(name) for name in dataset.type_names]
    taking = np.array(
        [role == RATES or (role == ADDS and weight > 0) for role, weight, *_ in described], np.bool_
    )
    buying = taking & np.array([buys for *_, buys, _ in described], np.bool_)
    counts, ordered = (
        np.bincount(each, minlength=len(taking))
        for each in (dataset.log.type, dataset.log.type[orders != NO_ORDER])
    )
    if counts[buying].sum() >= _SHARE_OF_PURCHASES * counts.sum() or ordered[buying].any():
        return buying, True
    in_orders = taking & (ordered > 0)
    return (in_orders, True) if in_orders.any() else (taking, False)
