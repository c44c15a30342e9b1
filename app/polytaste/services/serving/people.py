"""Users' attributes, interests and aliases. No model file holds them: they come from the store."""

from collections.abc import Iterable, Mapping

from polytaste.store import users
from polytaste.store.changes import Change, Erased, User, user_digest
from polytaste.store.database import Database
from polytaste_models.data.attributes import Kind


class People:
    """One thread at a time writes, and any may read. Ids go by their digest, as they do in the log."""

    def __init__(self, database: Database, position: int) -> None:
        """With what was last written up to `position`. The log has the rest."""
        known = users.written_up_to(database, position)
        self.kinds: Mapping[str, Kind] = known.kinds
        """Of users' attributes. It is replaced whole, and only when it differs."""
        self._users: dict[str, User] = {}
        self._aliases: dict[str, str] = {}
        self._write(known.users, known.aliases)

    def resolve(self, user_id: str) -> str:
        """The user whom a merged visitor became, or else the id itself."""
        return self._aliases.get(user_digest(user_id), user_id) if self._aliases else user_id

    def get(self, user_id: str) -> User | None:
        """None for someone with neither attributes nor interests."""
        return self._users.get(user_digest(self.resolve(user_id))) if self._users else None

    def apply(self, change: Change) -> None:
        if change.user_kinds is not None and change.user_kinds != self.kinds:
            self.kinds = change.user_kinds
        self._write(change.users, change.aliases)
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
