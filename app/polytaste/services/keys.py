"""The API key and the admin key: taken from the settings, or generated once.

A restore or a failover can take the database back to a revoked key. So each home remembers the keys that it
has seen, a generated key itself says which it replaces, and the latest of a family is put back in force.
"""

import hashlib
import re
import secrets
import time
from pathlib import Path
from typing import Literal

from polytaste.errors import InvalidInput
from polytaste.settings import Settings
from polytaste.store import key_files
from polytaste.store import keys as stored
from polytaste.store.database import Database
from polytaste.store.key_files import Sighting
from polytaste.store.keys import FAMILY_LENGTH, Issue

Role = Literal["api", "admin"]
ROLES: tuple[Role, ...] = ("api", "admin")

_SECRET_BYTES = 32
# The family, the time in milliseconds and the secret. The first release's keys have only the secret.
_DATED = re.compile(rf"pt_[a-z]+_([0-9a-f]{{{FAMILY_LENGTH}}})([0-9a-f]{{11}})_[\w-]{{43}}")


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
        self._in_force: dict[str, Issue] = {}
        self._memory = key_files.Memory(self._home)
        url = database.engine.url
        self._place = f"{url.query.get('host', url.host)}:{url.query.get('port', url.port)}/{url.database}"
        with database.exclusive("keys"):
            known = stored.current(database)
            for role in self._generated:
                filed = key_files.read(self.path(role))
                if role not in known:
                    # A file from before means that this home has moved to a new database: its clients go on.
                    stored.put(database, role, _issue(filed or self._generate(role)))
                elif filed:
                    self._memory.update([Sighting(role, _issue(filed), None)])
        self.refresh()

    def role_of(self, key_digest: str) -> Role | None:
        # Only digests are compared, so the time taken says nothing about a key.
        return self._roles.get(key_digest)

    def refresh(self) -> None:
        """Pick up keys that another process has rotated, and put back those that the database has lost."""
        found, seen = stored.current(self._database), self._memory.update()
        self._in_force = latest = {
            role: self._successor(issue, [each for each in seen if each.role == role])
            for role, issue in (self._in_force | found).items()
        }
        digests = {role: issue.digest for role, issue in latest.items()}
        digests.update({role: digest(key.encode()) for role, key in self.configured.items()})
        self._roles = {digests[role]: role for role in ROLES if role in digests}
        self._memory.update(Sighting(role, issue, self._place) for role, issue in latest.items())
        for role, issue in latest.items():
            if issue != found.get(role):
                stored.put(self._database, role, issue)

    def reveal(self, role: Role) -> str | None:
        """The key itself; None if it was generated in another home, or its file is lost."""
        key = self.configured.get(role) or key_files.read(self.path(role))
        return key if key and self.role_of(digest(key.encode())) else None

    def rotate(self) -> None:
        """Replace the generated keys."""
        with self._database.exclusive("keys"):
            self.refresh()
            for role in self._generated:
                stored.put(self._database, role, _issue(self._generate(role)))
        self.refresh()

    def path(self, role: Role) -> Path:
        return self._home / f"{role}.key"

    def _successor(self, issue: Issue, seen: list[Sighting]) -> Issue:
        """The key that has revoked this one, or itself. Keys of another installation revoke nothing."""
        later = [each.issue for each in seen if each.issue.family == issue.family]
        if not issue.issued:
            # An undated key has no family to show. Any other that was seen in its place came after it.
            later += [
                each.issue._replace(issued=each.issue.issued or 1)
                for each in seen
                if each.database == self._place and each.issue.family != issue.family
            ]
        return max([issue, *later], key=lambda each: each.issued)

    def _generate(self, role: Role) -> str:
        before = self._in_force.get(role) or Issue(0, secrets.token_hex(FAMILY_LENGTH // 2), "")
        # Later than the key that it replaces, whatever this machine's clock says.
        issued = max(int(time.time() * 1000), before.issued + 1)
        key = f"pt_{role}_{before.family}{issued:011x}_{secrets.token_urlsafe(_SECRET_BYTES)}"
        key_files.write(self.path(role), key)
        return key


def digest(key: bytes) -> str:
    return hashlib.sha256(key).hexdigest()


def _issue(key: str) -> Issue:
    dated, hashed = _DATED.fullmatch(key), digest(key.encode())
    return Issue(int(dated[2], 16), dated[1], hashed) if dated else Issue.undated(hashed)
