"""The histories' live tail: events since a version's snapshot, at 22 bytes each, so that an import fits."""

from array import array
from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from polytaste.store.changes import user_digest
from polytaste_models.arrays.columns import Column
from polytaste_models.data.histories import EVENT

GONE = -1
"""The item of an event that was erased."""


class Tail:
    """One thread at a time writes; any may read, because events are in place before anything points to them.

    Users go by their digest, which is all that the change log says of an erased one.
    """

    def __init__(self) -> None:
        self.erased_users: set[str] = set()
        self.erasures = 0
        """Counts the times that events were marked `GONE`, which outdates every sum over them."""
        self._erased_items = 0
        self._events: Column[np.void] = Column(np.empty(0, EVENT))
        self._by_user: dict[str, array[int]] = {}

    @property
    def events(self) -> NDArray[np.void]:
        """Everybody's, in order of arrival."""
        return self._events.values

    def add(self, user_ids: Sequence[str], events: NDArray[np.void]) -> None:
        numbers = defaultdict(list)
        for number, user_id in enumerate(user_ids, len(self.events)):
            numbers[user_id].append(number)
        self._events = self._events.extended(events)
        for user_id, own in numbers.items():
            digest = user_digest(user_id)
            if digest in self._by_user:
                self._by_user[digest].fromlist(own)
            else:
                self._by_user[digest] = array("I", own)

    def erase_user(self, digest: str) -> None:
        self.erased_users.add(digest)
        self.events["item"][self._by_user.pop(digest, array("I")).tolist()] = GONE
        self.erasures += 1

    def erase_item(self, position: int) -> None:
        items = self.events["item"]
        items[items == position] = GONE
        self._erased_items += 1
        self.erasures += 1

    def length(self, digest: str) -> int:
        return len(self._by_user.get(digest, ()))

    def stamp(self, digest: str) -> tuple[int, int] | None:
        """A value that moves with each change to this user's history; None while there has been none."""
        own = self._by_user.get(digest)
        if own:
            return own[-1], self._erased_items
        return (GONE, 0) if digest in self.erased_users else None

    def of_user(self, digest: str) -> NDArray[np.void]:
        """In order of arrival."""
        # A copy, since an array cannot grow while its memory is lent out.
        numbers = np.frombuffer(self._by_user.get(digest, array("I")).tobytes(), np.uintc)
        events = self.events.take(numbers)
        return events.compress(events["item"] != GONE)
