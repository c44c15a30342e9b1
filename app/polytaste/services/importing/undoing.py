"""Taking an import back, and retraining the models that learned from it."""

from typing import TYPE_CHECKING, NamedTuple

from polytaste.errors import Conflict
from polytaste.store import imports, undoing
from polytaste.store.database import Database
from polytaste.store.imports import Import

if TYPE_CHECKING:
    from polytaste.store.jobs import Job


class Undone(NamedTuple):
    events: int
    items: int
    """How many the import wrote. They stay as they are."""
    retrains: list["Job"]


def undo(database: Database, import_id: int) -> Undone:
    """Remove an import's events. If this is interrupted, calling it again or the next import finishes it."""
    # Every import loads this module, and few need what training takes a tenth of a second to load.
    from polytaste.services.training import runs

    past = imports.get(database, import_id)
    if past.status == "undone":
        raise Conflict(f"Import {import_id} has been undone already.")
    removed = undoing.remove_events(database, past)
    retrains = [runs.submit(database, name) for name in _learners(database, past)]
    with database.write() as connection:
        imports.mark(connection, import_id, "undone")
    return Undone(removed, past.items, retrains)


def finish_interrupted(database: Database) -> None:
    for past in imports.listed(database, "undoing"):
        undo(database, past.id)


def _learners(database: Database, past: Import) -> list[str]:
    """The models with a version that holds the events, or with one in training that may."""
    from polytaste.store import jobs, versions

    if not past.event_ids:
        return []
    running = {job.model for job in jobs.recent(database, jobs.HISTORY) if job.status == "running"}
    trained = {
        model.name
        for model in versions.models(database)
        if any(version.position >= past.position for version in model.versions)
    }
    return sorted(running | trained)
