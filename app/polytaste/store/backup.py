"""A copy of the embedded store as of one moment, made beside live writes."""

import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

from polytaste.errors import Conflict, InvalidInput, NotFound, Unavailable
from polytaste.settings import Settings
from polytaste.store import disk, engines, sqlite
from polytaste.store.keys import keys
from polytaste.store.patience import PATIENT

# In the header of every backup, where SQLite keeps a number for this purpose: "PTbk".
_APPLICATION_ID = 0x5054626B
_APPLICATION_ID_BYTES = slice(68, 72)


def write(settings: Settings, target: Path) -> int:
    """Returns the copy's size in bytes. The store is not migrated, so this can come before an upgrade."""
    url = engines.database_url(settings)
    if url.drivername != "sqlite":
        raise InvalidInput("This command copies the embedded store. Back up PostgreSQL with `pg_dump`.")
    sqlite.require_features()
    source = Path(str(url.database))
    if not source.is_file():
        raise NotFound(f"There is no store at {source}. Check POLYTASTE_HOME.")
    try:
        _require_replaceable(source, target)
        target.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".backup-", dir=target.parent) as scratch:
            copy = Path(scratch, "copy").absolute()
            copy.touch(0o600)
            _copy(source, copy)
            disk.flush(copy)
            copy.replace(target)
        disk.flush(target.parent)
        return target.stat().st_size
    except (OSError, sqlite3.Error) as error:
        cause = error.strerror if isinstance(error, OSError) else error
        raise Unavailable(f"Cannot back up {source} to {target}: {cause}.") from error


def _require_replaceable(source: Path, target: Path) -> None:
    if target.is_dir():
        raise InvalidInput(f"{target} is a folder. Name a file, such as {target / 'backup.db'}.")
    if Path(f"{target}-wal").exists() or (target.exists() and target.samefile(source)):
        raise Conflict(f"{target} is a database in use. Choose another path.")
    if target.exists():
        with target.open("rb") as file:
            header = file.read(_APPLICATION_ID_BYTES.stop)
        if header and int.from_bytes(header[_APPLICATION_ID_BYTES]) != _APPLICATION_ID:
            raise Conflict(f"{target} exists and is not an earlier backup. Choose another path.")


def _copy(source: Path, copy: Path) -> None:
    # One read transaction. SQLite's stepwise backup starts again whenever another process writes.
    with closing(sqlite3.connect(source, timeout=PATIENT.lock)) as store:
        store.execute("VACUUM INTO ?", [str(copy)])
    with closing(sqlite3.connect(copy)) as backup:
        # Restored where nothing remembers a later rotation, the hashes would let a revoked key in again.
        backup.executescript(f"DELETE FROM {keys.name}; PRAGMA application_id = {_APPLICATION_ID};")
