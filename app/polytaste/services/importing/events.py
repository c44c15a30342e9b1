"""The events of one file: checked, counted, and handed to the store or to a dataset."""

from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime, timedelta

import numpy as np

from polytaste.errors import InvalidInput
from polytaste.services.importing import conversion, erasures, headers, ids, meanings, unused
from polytaste.services.importing.request import Summary
from polytaste.services.importing.workspace import Table, Workspace, quote
from polytaste.store import ratings, staging
from polytaste.store.database import Database
from polytaste_models import Dataset, Item
from polytaste_models.data.dataset import order_numbers
from polytaste_models.data.scales import Scale

_DETAILS = {"event_id": "event_id", "order": "order_id", "price": "price"}
"""By role, the stored columns that models do not read."""


class Events:
    """They are held in the DuckDB table `events`."""

    def __init__(
        self,
        space: Workspace,
        table: Table,
        default_type: str | None,
        exported: ratings.StoreScale | None,
        database: Database | None,
        summary: Summary,
    ) -> None:
        self._space = space
        self._table = table
        space.progress(f"Checking {table.label}", 0, None)
        # An export holds what a store took, so nothing in it is a guess.
        if not table.exported:
            unused.ask(space, table, default_type)
        yes_and_no = conversion.convert(space, table, default_type, summary)
        if database is not None and not space.request.restore_erased:
            summary.erased_rows += erasures.leave_out_users(space, table, database)
        ids.list_distinct(space)
        skipped = len(space.bad_rows)
        conversion.drop(space, space.reject(table, ids.faults(space, table)))
        self.types, counts = self._count()
        stored = ratings.scale(database) if database else ratings.StoreScale()
        self.exported_scale = (exported or ratings.infer(counts)) if table.exported else None
        if not table.exported:
            ids.ask(space, table)
            meanings.ask_about_types(space, table, self.types)
            if not yes_and_no:
                meanings.ask_about_ratings(space, table, counts, stored)
        self.scale = meanings.admit(space, table, counts, stored, self.exported_scale)
        if len(space.bad_rows) > skipped:
            ids.list_distinct(space)
            self.types, _ = self._count()
        space.bad_rows.require_few(table.label, len(self))
        self._describe(summary)

    def __len__(self) -> int:
        return sum(self.types.values())

    def chunks(self) -> Iterator[staging.Columns]:
        """Each user's events together, in the file's order. Sorted users make the store's index cheap."""
        space = self._space
        names = {
            "user_id": np.array(space.column("SELECT user_id FROM user_ids"), object),
            "item_id": np.array(space.column("SELECT item_id FROM item_ids"), object),
            "type": np.array(list(self.types), object),
        }
        details = [column for role, column in _DETAILS.items() if role in self._table.roles]
        orders = "order_id" in details and bool(space.one("FROM events WHERE order_id IS NOT NULL LIMIT 1"))
        space.db.execute(f"CREATE TABLE in_order AS {self._numbered('item_ids', details)} ORDER BY 2, 1")
        space.db.execute("DROP TABLE events")
        for start in range(0, len(self), staging.CHUNK):
            span = f"rowid >= {start} AND rowid < {start + staging.CHUNK}"
            chunk = space.db.execute(f"SELECT * EXCLUDE (line) FROM in_order WHERE {span}").fetchnumpy()
            yield {
                column: (names[column][cells] if column in names else cells).tolist()
                for column, cells in chunk.items()
                if np.ma.count(cells) or (orders and column == "order_id")
            }

    def dataset(self, items: Sequence[Item], scale: Scale | None) -> Dataset:
        """The events as a dataset. `items` are those of the table `all_item_ids`, in its order."""
        details = ["order_id"] if "order" in self._table.roles else []
        query = f"SELECT * EXCLUDE (line) FROM ({self._numbered('all_item_ids', details)}) ORDER BY line"
        columns = self._space.db.execute(query).fetchnumpy()
        order = order_numbers(columns.pop("order_id").tolist()) if details else None
        user, item, kind, *numbers = columns.values()
        value, time = (np.ma.filled(column, np.nan) for column in numbers)
        user_ids = self._space.column("SELECT user_id FROM user_ids")
        return Dataset.from_arrays(
            user_ids, items, list(self.types), user, item, kind, value, time, scale, order
        )

    def _describe(self, summary: Summary) -> None:
        space, table = self._space, self._table
        summary.events, summary.event_types = len(self), self.types
        summary.rating_scale = self.scale.bounds
        summary.users = space.one("SELECT count(*) FROM user_ids")[0]
        first, last, timed = space.one("SELECT min(time), max(time), count(time) FROM events")
        summary.first_time, summary.last_time = _moment(first), _moment(last)
        summary.events_without_time = len(self) - timed
        summary.rows_without_user = space.one(
            f"SELECT count(*) FROM {table.name} WHERE {table.cell('user')} IS NULL AND {table.filled}"
        )[0]
        if summary.rows_without_user:
            self._point_out_visitors(summary)
        sample = space.db.execute(
            "SELECT user_id, item_id, type, value, time FROM events ORDER BY line LIMIT 5"
        )
        summary.sample_events = [
            {"user_id": user, "item_id": item, "type": kind, "value": value, "timestamp": _moment(time)}
            for user, item, kind, value, time in sample.fetchall()
        ]

    def _point_out_visitors(self, summary: Summary) -> None:
        table = self._table
        user = table.names("user")[0]
        spare = [
            name
            for name in table.header
            if headers.matches(headers.VISITORS, name) and name not in table.names("user")
        ]
        way = f"--column user={user} --column user={spare[0] if spare else 'NAME'}"
        if not summary.events and not summary.erased_rows and not summary.cancelled_rows:
            raise InvalidInput(
                f"{table.label}: no row has a user in the column {user!r}. To let another stand "
                f"in, pass {way}."
            )
        if spare:
            self._space.notes.append(
                f"{table.label}: to keep the rows without a user as visitors', pass {way}."
            )

    def _numbered(self, item_ids: str, details: Sequence[str]) -> str:
        """SQL for the events with positions in place of names, which reach Python several times faster."""
        types = ", ".join(map(quote, self.types))
        return f"""SELECT events.line, users.rowid::INT AS user_id, items.rowid::INT AS item_id,
                (list_position([{types}]::VARCHAR[], type) - 1)::SMALLINT AS type,
                {", ".join(("value", "time", *details))}
            FROM events JOIN user_ids AS users ON users.user_id = events.user_id
            JOIN {item_ids} AS items ON items.item_id = events.item_id"""

    def _count(self) -> tuple[dict[str, int], Counter[float]]:
        """The events by type, commonest first, and the ratings by value."""
        rows = self._space.rows
        types = dict(rows("SELECT type, count(*) FROM events GROUP BY 1 ORDER BY 2 DESC, 1"))
        return types, Counter(
            dict(rows("SELECT value, count(*) FROM events WHERE type = 'rating' GROUP BY 1"))
        )


def _moment(seconds: float | None) -> datetime | None:
    return None if seconds is None else datetime(1970, 1, 1, tzinfo=UTC) + timedelta(seconds=seconds)
