"""The events that came after a version's snapshot, at 26 bytes each, so that a bulk import fits."""

from array import array
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from polytaste.store.changes import StoredEvent, user_digest
from polytaste_models import Event

GONE = -1
"""The item of an event that was erased."""

_ROW = np.dtype([("item", np.int32), ("type", np.int16), ("value", np.float64), ("time", np.float64)])


class Overlay:
    """One thread at a time writes; any may read, because rows are filled before anything points to them.

    Users go by their digest, which is all that the change log says of an erased one.
    """

    def __init__(self) -> None:
        self.type_names: list[str] = []
        self.erased: set[str] = set()
        self.removals = 0
        """Counts the times that rows were marked `GONE`, which outdates every sum over them."""
        self._rows = np.empty(1024, _ROW)
        self._size = 0
        self._by_user: dict[str, array[int]] = {}

    @property
    def rows(self) -> NDArray[Any]:
        size = self._size
        return self._rows[:size]

    def add(self, stored: Sequence[StoredEvent], positions: Mapping[str, int]) -> None:
        start, stop = self._size, self._size + len(stored)
        if stop > len(self._rows):
            grown = np.empty(stop + stop // 2, _ROW)
            grown[:start] = self.rows
            self._rows = grown
        self.type_names += {each.event.type for each in stored}.difference(self.type_names)
        codes = {name: code for code, name in enumerate(self.type_names)}
        self._rows[start:stop] = [
            (positions[item_id], codes[kind], value, time) for _, _, (item_id, kind, value, time) in stored
        ]
        self._size = stop
        numbers = defaultdict(list)
        for number, each in enumerate(stored, start):
            numbers[each.user_id].append(number)
        for user_id, own in numbers.items():
            digest = user_digest(user_id)
            if digest in self._by_user:
                self._by_user[digest].fromlist(own)
            else:
                self._by_user[digest] = array("I", own)

    def erase_user(self, digest: str) -> None:
        self.erased.add(digest)
        self._rows["item"][self._by_user.pop(digest, array("I")).tolist()] = GONE
        self.removals += 1

    def erase_item(self, position: int) -> None:
        items = self.rows["item"]
        items[items == position] = GONE
        self.removals += 1

    def stamp(self, digest: str) -> int | None:
        """A value that moves with each change to this user's history; None while there has been none."""
        own = self._by_user.get(digest)
        if own:
            return own[-1]
        return GONE if digest in self.erased else None

    def events(self, digest: str, item_ids: Sequence[str]) -> list[Event]:
        """The user's events on these items, in order of arrival."""
        own = self._by_user.get(digest, array("I")).tolist()
        return [
            Event(item_ids[item], self.type_names[kind], value, time)
            for item, kind, value, time in self._rows.take(own).tolist()
            if GONE < item < len(item_ids)
        ]
