"""Filling a list under its pins and caps, whichever algorithm gives the order."""

from collections.abc import Callable, Sequence
from itertools import chain, zip_longest
from typing import NamedTuple, Protocol

import numpy as np

from polytaste_models.arrays.rows import Indices, Mask
from polytaste_models.rules.caps import Tally


class Orderer(Protocol):
    def order(self) -> Indices:
        """A list of the length that is wanted, or of all that is left."""

    def drop(self, among: Callable[[Indices], Indices]) -> None:
        """From now on, leave out what `among` gives for any items."""


def capped(orderer: Orderer, n: int, tally: Tally) -> list[int]:
    """Keep what fits of an order, drop all that no longer can, and order again.

    What was kept takes part in the next order too, so that the new picks are varied against it.
    """
    kept: list[int] = []

    def over(items: Indices) -> Indices:
        found = tally.over(items)
        return found[_others(found, kept)]

    while True:
        new = orderer.order()
        new = new[_others(new, kept)] if kept else new
        admitted = tally.admit(new, n - len(kept))
        kept += admitted.tolist()
        if len(kept) == n or len(admitted) == len(new):
            return kept
        orderer.drop(over)


def _others(items: Indices, kept: list[int]) -> Mask:
    return ~np.fromiter(map(set(kept).__contains__, items.tolist()), np.bool_, len(items))


class Pins(NamedTuple):
    placed: dict[int, int]
    """The item at each place, from 1, ascending."""
    waiting: list[int]
    """For a later page."""

    @staticmethod
    def of(pins: Sequence[tuple[int, int]], blocked: Mask, n: int, tally: Tally) -> "Pins":
        """An item has its first place, and a place its first item: a second one takes the next."""
        found, met, free = Pins({}, []), set[int](), 1
        for item, place in sorted(pins, key=lambda pin: pin[1]):
            if place < 1 or blocked[item] or item in met:
                continue
            met.add(item)
            if place > n:
                found.waiting.append(item)
            elif free <= n and len(tally.admit(np.array([item], np.int32), 1)):
                found.placed[max(place, free)], free = item, max(place, free) + 1
        return found

    def taken_from(self, blocked: Mask) -> Mask:
        return also_blocked(blocked, [*self.placed.values(), *self.waiting])

    def among(self, others: list[int], n: int, tally: Tally) -> list[int]:
        """Where the others run out, the pins move up, and those of later pages follow."""
        for place, item in self.placed.items():
            others.insert(place - 1, item)
        if self.waiting and len(others) < n:
            waiting = np.array(self.waiting, np.int32)
            others += tally.admit(waiting, n - len(others)).tolist()
        return others


def also_blocked(blocked: Mask, items: Sequence[int] | Indices) -> Mask:
    if len(items):
        blocked = blocked.copy()
        blocked[items] = True
    return blocked


def woven(first: list[int], shares: list[list[int]]) -> list[int]:
    """The shares take turns, and are spread evenly among `first`."""
    second = [item for item in chain.from_iterable(zip_longest(*shares)) if item is not None]
    places = [
        ((at + 0.5) / len(items), turn, item)
        for turn, items in enumerate((first, second))
        for at, item in enumerate(items)
    ]
    return [item for *_, item in sorted(places)]
