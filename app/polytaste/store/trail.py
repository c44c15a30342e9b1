"""The way that a reader has come through the change log."""

from array import array
from bisect import bisect_left

from polytaste.store import changes
from polytaste.store.changes import Change, Diverged, Point
from polytaste.store.database import Database


class Trail:
    """The marks of the changes read since a snapshot, at 8 bytes each."""

    def __init__(self, database: Database, start: int) -> None:
        with database.read() as connection:
            mark = changes.mark_at(connection, start)
        if mark is None:
            raise Diverged
        self._database = database
        self._start = start
        self._marks = array("q", [mark])
        self.end = Point(start, mark)

    def leads_to(self, change: Change) -> bool:
        return self.end == (change.position - 1, change.previous_mark)

    def includes(self, change: Change) -> bool:
        index = change.position - self._start
        return 0 <= index < len(self._marks) and self._marks[index] == change.mark

    def advance(self, change: Change) -> None:
        self._marks.append(change.mark)
        self.end = Point(change.position, change.mark)

    def retreat(self) -> None:
        """Go back to the last change that the log still holds. Raises `Diverged` if it lacks the start."""
        with self._database.read() as connection:

            def lost(index: int) -> bool:
                return changes.mark_at(connection, self._start + index) != self._marks[index]

            kept = bisect_left(range(len(self._marks)), True, key=lost)
        if not kept:
            raise Diverged
        del self._marks[kept:]
        self.end = Point(self._start + kept - 1, self._marks[-1])
