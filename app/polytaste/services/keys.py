"""The API key and the admin key: taken from the settings, or generated once."""

import hashlib
import secrets
import tempfile
from pathlib import Path
from typing import Literal

from polytaste.errors import InvalidInput, Unavailable
from polytaste.settings import Settings
from polytaste.store import keys as stored
from polytaste.store.database import Database

Role = Literal["api", "admin"]
ROLES: tuple[Role, ...] = ("api", "admin")


class Keys:
    """A key in the settings replaces the generated one, for the processes that have that setting."""

    def __init__(self, settings: Settings, database: Database) -> None:
        self._home = settings.home
        self._database = database
        given = zip(ROLES, (settings.api_key, settings.admin_key), strict=True)
        self.configured = {role: key.get_secret_value().strip() for role, key in given if key is not None}
        for role, key in self.configured.items():
            if not key:
                raise InvalidInput(f"POLYTASTE_{role.upper()}_KEY is blank. Give it a value, or unset it.")
        self._generated = [role for role in ROLES if role not in self.configured]
        self._roles: dict[str, Role] = {}
        with database.exclusive("keys"):
            known = stored.digests(database)
            for role in self._generated:
                if role not in known:
                    # A file from before means that this home has moved to a new database: its clients go on.
                    self._adopt(role, self._read(role) or self._generate(role))
        self.refresh()

    def role_of(self, key_digest: str) -> Role | None:
        # Only digests are compared, so the time taken says nothing about a key.
        return self._roles.get(key_digest)

    def refresh(self) -> None:
        """Pick up keys that another process has rotated."""
        digests = stored.digests(self._database)
        digests.update({role: digest(key.encode()) for role, key in self.configured.items()})
        self._roles = {digests[role]: role for role in ROLES if role in digests}

    def reveal(self, role: Role) -> str | None:
        """The key itself; None if it was generated in another home, or its file is lost."""
        key = self.configured.get(role) or self._read(role)
        return key if key and self.role_of(digest(key.encode())) else None

    def rotate(self) -> None:
        """Replace the generated keys."""
        with self._database.exclusive("keys"):
            for role in self._generated:
                self._adopt(role, self._generate(role))
        self.refresh()

    def path(self, role: Role) -> Path:
        return self._home / f"{role}.key"

    def _adopt(self, role: Role, key: str) -> None:
        stored.put(self._database, role, digest(key.encode()))

    def _read(self, role: Role) -> str | None:
        try:
            return self.path(role).read_text().strip()
        except FileNotFoundError:
            return None
        except OSError as error:
            raise Unavailable(f"Cannot read {self.path(role)}: {error.strerror}.") from error

    def _generate(self, role: Role) -> str:
        key = f"pt_{role}_{secrets.token_urlsafe(32)}"
        try:
            self._home.mkdir(parents=True, exist_ok=True, mode=0o700)
            # A temporary file is made with mode 0600, and takes the key's name only once it is whole.
            with tempfile.NamedTemporaryFile("w", dir=self._home, delete=False) as file:
                file.write(key + "\n")
            Path(file.name).replace(self.path(role))
        except OSError as error:
            raise Unavailable(f"Cannot write {self.path(role)}: {error.strerror}.") from error
        return key


def digest(key: bytes) -> str:
    return hashlib.sha256(key).hexdigest()
