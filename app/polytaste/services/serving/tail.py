"""The histories' live tail: events since a version's snapshot, at 26 bytes each, so that an import fits."""

from array import array
from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from polytaste.store.changes import user_digest
from polytaste_models.arrays.columns import Column
from polytaste_models.arrays.ids import PackedIds
from polytaste_models.arrays.rows import Indices
from polytaste_models.data.histories import EVENT

GONE = -1
"""The item of an event that was erased."""


class Tail:
    """One thread at a time writes; any may read, because events are in place before anything points to them.

    Users go by their digest, which is all that the change log says of an erased one, and are numbered here.
    """

    def __init__(self, trained_ids: PackedIds) -> None:
        self.erased_users: set[str] = set()
        self.erased_trained: list[int] = []
        """The places of the erased users in the trained histories."""
        self.retired: list[int] = []
        """The visitors who were merged. Their events stay in place, for each sum to take them back."""
        self.state = 0, 0, 0
        """The numbers of events in place, of erasures, each of which outdates any sum, and of `retired`."""
        self.trained_ids = trained_ids
        self._erased_items = 0
        self._events: Column[np.void] = Column(np.empty(0, EVENT))
        self._owners, self._trained = (Column(np.empty(0, np.int32)) for _ in range(2))
        self._users: dict[str, int] = {}
        self._by_user: list[array[int]] = []

    @property
    def events(self) -> NDArray[np.void]:
        """Everybody's, in order of arrival."""
        return self._events.values

    @property
    def owners(self) -> Indices:
        return self._owners.values

    @property
    def trained_users(self) -> Indices:
        """Each user's place in the trained histories, or -1."""
        return self._trained.values

    def add(self, user_ids: Sequence[str], events: NDArray[np.void]) -> None:
        numbers = defaultdict(list)
        for number, user_id in enumerate(user_ids, len(self.events)):
            numbers[user_id].append(number)
        self._events = self._events.extended(events)
        users, trained = {}, []
        for user_id, own in numbers.items():
            digest = user_digest(user_id)
            if (user := self._users.get(digest)) is None:
                known = None if digest in self.erased_users else self.trained_ids.position(user_id)
                trained.append(-1 if known is None else known)
                self._by_user.append(array("I", own))
                user = self._users[digest] = len(self._by_user) - 1
            else:
                self._by_user[user].fromlist(own)
            users[user_id] = user
        self._trained = self._trained.extended(trained)
        self._owners = self._owners.extended([users[user_id] for user_id in user_ids])
        self.state = len(self.events), *self.state[1:]

    def erase_user(self, digest: str, short_hash: int | None = None) -> None:
        """With the id's `short_hash`, the user is also found among the trained ones."""
        self.erased_trained += self._trained_places(digest, short_hash)
        self.erased_users.add(digest)
        if (user := self._users.pop(digest, None)) is not None:
            self.events["item"][self._by_user[user].tolist()] = GONE
            self._by_user[user] = array("I")
        self._count_erasure()

    def retire_user(self, digest: str, short_hash: int | None) -> None:
        """End a history that someone else has taken over. Logins are frequent, so this outdates no sum."""
        places = self._trained_places(digest, short_hash)
        if places:
            self.erased_users.add(digest)
        user = self._users.pop(digest, None)
        if user is None and places:
            user, self._trained = len(self._by_user), self._trained.extended(places)
            self._by_user.append(array("I"))
        if user is not None:
            self.retired.append(user)
            self.state = *self.state[:2], len(self.retired)

    def erase_item(self, position: int) -> None:
        items = self.events["item"]
        items[items == position] = GONE
        self._erased_items += 1
        self._count_erasure()

    def _count_erasure(self) -> None:
        self.state = self.state[0], self.state[1] + 1, self.state[2]

    def _trained_places(self, digest: str, short_hash: int | None) -> list[int]:
        """The user's, unless that history has ended already."""
        if digest in self.erased_users or short_hash is None:
            return []
        names = self.trained_ids
        return [at for at in names.with_hash(short_hash) if user_digest(names[at]) == digest]

    def length(self, digest: str) -> int:
        user = self._users.get(digest)
        return 0 if user is None else len(self._by_user[user])

    def stamp(self, digest: str) -> tuple[int, int] | None:
        """A value that moves with each change to this user's history; None while there has been none."""
        if (user := self._users.get(digest)) is not None and (own := self._by_user[user]):
            return own[-1], self._erased_items
        return (GONE, 0) if digest in self.erased_users else None

    def of_user(self, digest: str) -> NDArray[np.void]:
        """In order of arrival."""
        user = self._users.get(digest)
        events = self.events.take(self.numbers_of(() if user is None else (user,)))
        return events.compress(events["item"] != GONE)

    def numbers_of(self, users: Sequence[int]) -> NDArray[np.uintc]:
        """Where these users' events are, a user at a time and in order of arrival."""
        # Copies, since an array cannot grow while its memory is lent out.
        return np.frombuffer(b"".join([self._by_user[user].tobytes() for user in users]), np.uintc)
