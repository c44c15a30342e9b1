"""The generated keys in the home folder, and the hashes of those that its processes have accepted."""

import os
import tempfile
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from pydantic import TypeAdapter, ValidationError

from polytaste.errors import Unavailable
from polytaste.store.keys import Issue


class Sighting(NamedTuple):
    role: str
    issue: Issue
    database: str | None
    """Where it was in force, if that is known."""


_SIGHTINGS = TypeAdapter(list[Sighting])


class Memory:
    """The latest key of each family. The file outlives a restore of the database."""

    def __init__(self, home: Path) -> None:
        self._path = home / "seen-keys.json"
        self._latest: dict[tuple[str, str], Sighting] = {}

    def update(self, new: Iterable[Sighting] = ()) -> list[Sighting]:
        """Add these, and what the home's other processes have seen. Returns all."""
        kept: list[Sighting] = []
        with suppress(ValidationError, Unavailable):
            kept = _SIGHTINGS.validate_json(read(self._path) or "[]")
        for each in (*kept, *new):
            family = each.role, each.issue.family
            known = self._latest.setdefault(family, each)
            if (each.issue.issued, bool(each.database)) > (known.issue.issued, bool(known.database)):
                self._latest[family] = each
        latest = list(self._latest.values())
        if set(latest) != set(kept):
            # A replica's home may be read-only. Its processes then remember for as long as they run.
            with suppress(Unavailable):
                write(self._path, _SIGHTINGS.dump_json(latest).decode())
        return latest


def read(path: Path) -> str | None:
    try:
        return path.read_text().strip()
    except FileNotFoundError:
        return None
    except OSError as error:
        raise Unavailable(f"Cannot read {path}: {error.strerror}.") from error


def write(path: Path, line: str) -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
        with tempfile.TemporaryDirectory(prefix=".key-", dir=path.parent) as scratch:
            # A temporary file is made with mode 0600, and takes its name only once it is whole.
            with tempfile.NamedTemporaryFile("w", dir=scratch, delete=False) as file:
                file.write(line + "\n")
                file.flush()
                os.fsync(file.fileno())
            Path(file.name).replace(path)
    except OSError as error:
        raise Unavailable(f"Cannot write {path}: {error.strerror}.") from error
