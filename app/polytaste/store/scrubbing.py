"""Clearing erased rows from SQLite's files, when a reader stood in the way at the time of the erasure."""

from sqlalchemy import exists, select

from polytaste.store import changes, tables
from polytaste.store.changes import Kind, Point
from polytaste.store.database import Database

_ERASING: tuple[Kind, ...] = ("user_erased", "item_deleted", "events_removed")


class Scrubber:
    """It goes by the log, so it also finishes for a process that has since ended."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._clean_to: Point | None = None

    def scrub(self) -> None:
        tip = changes.tip(self._database)
        if tip != self._clean_to and (not self._has_erased() or self._database.scrub()):
            self._clean_to = tip

    def _has_erased(self) -> bool:
        if self._clean_to is None:
            return True
        log = tables.changes.c
        erasure = exists().where(log.position > self._clean_to.position, log.kind.in_(_ERASING))
        with self._database.read() as connection:
            restored = changes.mark_at(connection, self._clean_to.position) != self._clean_to.mark
            return restored or connection.execute(select(erasure)).scalar_one()
