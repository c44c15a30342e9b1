"""Users' attributes, interests and aliases. No model file holds them: they come from the store."""

from collections.abc import Iterable, Mapping

import numpy as np

from polytaste.services.serving.segments import Segments
from polytaste.services.serving.tail import Tail
from polytaste.store import users
from polytaste.store.changes import Change, Erased, User, user_digest
from polytaste.store.database import Database
from polytaste_models import Pipeline
from polytaste_models.arrays.rows import Floats
from polytaste_models.data.attributes import Kind


class People:
    """One thread at a time writes, and any may read. Ids go by their digest, as they do in the log."""

    def __init__(self, database: Database, position: int, tail: Tail) -> None:
        """With what was last written up to `position`. The log has the rest."""
        known = users.written_up_to(database, position)
        self.kinds: Mapping[str, Kind] = known.kinds
        """Of users' attributes. It is replaced whole, and only when it differs."""
        self._users: dict[str, User] = {}
        self._aliases: dict[str, str] = {}
        self._trained_ids, self._segments = tail.trained_ids, Segments(self._users, tail)
        self._write(known.users, known.aliases)

    def resolve(self, user_id: str) -> str:
        """The user whom a merged visitor became, or else the id itself."""
        return self._aliases.get(user_digest(user_id), user_id) if self._aliases else user_id

    def get(self, user_id: str) -> User | None:
        """None for someone with neither attributes nor interests."""
        return self._users.get(user_digest(self.resolve(user_id))) if self._users else None

    def lift(self, pipeline: Pipeline, user_id: str) -> Floats | None:
        """For each item, how much more people with this user's attributes like it than others do.

        None if the user is in no segment that counts. Unless `lift_is_ready`, it may read many histories.
        """
        user = self.get(user_id)
        if user is None or not user.attributes:
            return None
        lift = self._segments.census(pipeline).lift(user.attributes)
        return (
            None
            if lift is None
            else np.pad(lift, (0, len(pipeline.catalogue) - len(lift)), constant_values=1)
        )

    def lift_is_ready(self, pipeline: Pipeline, user_id: str) -> bool:
        user = self.get(user_id)
        if user is None or not user.attributes:
            return True
        census = self._segments.at_once(pipeline)
        return census is not None and census.is_ready(user.attributes)

    def apply(self, change: Change) -> None:
        if change.user_kinds is not None and change.user_kinds != self.kinds:
            self.kinds = change.user_kinds
        self._write(change.users, change.aliases)
        if any(user.user_id in self._trained_ids for user in change.users):
            self._segments.outdate()
        if change.subject and change.kind in ("user_erased", "user_merged"):
            digest = Erased.read(change.subject).digest
            self._users.pop(digest, None)
            if change.kind == "user_erased":
                self._aliases.pop(digest, None)

    def _write(self, written: Iterable[User], aliases: Mapping[str, str]) -> None:
        for user in written:
            if user.attributes or user.interests:
                self._users[user_digest(user.user_id)] = user
            else:
                self._users.pop(user_digest(user.user_id), None)
        for alias, user_id in aliases.items():
            self._aliases[user_digest(alias)] = user_id
