"""Which model folders are this store's, and deleting those that it no longer needs.

A folder is listed in the database before its first byte is written and until its last is deleted, so a failed
deletion is tried again. A restored backup does not list the folders that came after it, so each name also
says whose it is: STORE-SITE-RANDOM, where the site stands for the database's address. Other stores may share
the place, and their folders are never touched.
"""

import hashlib
import secrets
from pathlib import Path

from sqlalchemy import Connection, delete, insert, select, update

from polytaste.errors import Unavailable
from polytaste.settings import Settings
from polytaste.store import artifacts, changes
from polytaste.store.database import Database
from polytaste.store.training_tables import folder_owner, folders, jobs, versions


def reserve(connection: Connection) -> str:
    """List a new folder, and return its name. The caller holds `changes.lock`."""
    owner, site = connection.execute(select(folder_owner)).one(), _site(connection)
    if site not in owner.sites:
        connection.execute(update(folder_owner).values(sites=[*owner.sites, site]))
    name = f"{owner.id}-{site}-{secrets.token_hex(8)}"
    connection.execute(insert(folders).values(folder=name))
    return name


def sweep(database: Database, settings: Settings) -> None:
    """Delete the listed folders that belong to no version and no running job, or raise `Unavailable`."""
    folder, lease = folders.c.folder, jobs.c.lease
    unused = select(folder).where(
        folder.not_in(select(versions.c.folder)), folder.not_in(select(lease).where(lease.is_not(None)))
    )
    with database.read() as connection:
        names = connection.scalars(unused).all()
    failures = []
    for name in names:
        try:
            artifacts.remove(settings, name)
        except Unavailable as error:
            failures.append(error)
            continue
        with database.write() as connection:
            connection.execute(delete(folders).where(folder == name))
    if failures:
        raise Unavailable(f"{failures[0]} A worker tries again, and so does `polytaste models prune`.")


def clear(database: Database, settings: Settings, *, asked: bool) -> None:
    """Sweep, also what a restore has forgotten and this machine's copies of it.

    Folders from a former address go only when someone has `asked`: if this database is a copy, the original
    may still be serving them.
    """
    # In this order: whatever is found was listed before, unless it has been forgotten.
    found = artifacts.names(settings)
    with database.write() as connection:
        changes.lock(connection)
        owner, site = connection.execute(select(folder_owner)).one(), _site(connection)
        own = tuple(f"{owner.id}-{each}-" for each in [site, *(owner.sites if asked else ())])
        # In its own home, a database at this address can only have been an earlier state of this one.
        at_home = asked and settings.artifacts_url is None
        listed = set(connection.scalars(select(folders.c.folder)))
        for name in found - listed:
            if name.startswith(own) or (at_home and f"-{site}-" in name):
                connection.execute(insert(folders).values(folder=name))
        kept = set(connection.scalars(select(versions.c.folder)))
    artifacts.trim_cache(settings, kept)
    sweep(database, settings)


def _site(connection: Connection) -> str:
    url = connection.engine.url
    name = str(Path(url.database or "").resolve()) if connection.dialect.name == "sqlite" else url.database
    address = repr((url.host, url.port, url.query.get("host"), name))
    return hashlib.blake2b(address.encode(), digest_size=4).hexdigest()
