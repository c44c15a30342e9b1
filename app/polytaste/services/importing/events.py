"""From a table of text to checked events, under the rules that `EventRecord` applies to live ones."""

from collections.abc import Iterator, Sequence
from datetime import UTC, datetime, timedelta

import numpy as np
from pydantic import TypeAdapter, ValidationError

from polytaste.errors import InvalidInput
from polytaste.services.importing import cells, headers, settling
from polytaste.services.importing.request import Summary
from polytaste.services.importing.workspace import Table, Workspace, excerpt, explain, quote
from polytaste.store import limits, staging
from polytaste.store.records import EventType, Id
from polytaste_models import Dataset, Item
from polytaste_models.data.events import EVENT_TYPES
from polytaste_models.data.scales import Scale

_ID = TypeAdapter[str](Id)
_TYPE = TypeAdapter[str](EventType)
_NULL_WORDS = ["NULL", "null", "\\N", "NA", "N/A", "NaN", "nan", "None"]


class Events:
    """The events of one file, held in the DuckDB table `events`."""

    def __init__(self, space: Workspace, table: Table, default_type: str | None, scale: Scale | None) -> None:
        self._space = space
        self._table = table
        space.progress(f"Checking {table.label}", 0, None)
        self._convert(default_type)
        self._check_cells(scale)
        self._repeats = self._drop_repeated_ids()
        self._check_ids()
        self.types: dict[str, int] = {}
        self.ratings: dict[float, int] = {}
        self._count_types()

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
        space.db.execute(f"CREATE TABLE in_order AS {self._numbered('item_ids')} ORDER BY 2, 1")
        space.db.execute("DROP TABLE events")
        for start in range(0, len(self), staging.CHUNK):
            span = f"rowid >= {start} AND rowid < {start + staging.CHUNK}"
            chunk = space.db.execute(f"SELECT * EXCLUDE (line) FROM in_order WHERE {span}").fetchnumpy()
            yield {
                column: (names[column][cells] if column in names else cells).tolist()
                for column, cells in chunk.items()
                if np.ma.count(cells)
            }

    def dataset(self, items: Sequence[Item], scale: Scale | None) -> Dataset:
        """The events as a dataset. `items` are those of the table `all_item_ids`, in its order."""
        query = f"SELECT * EXCLUDE (line, event_id) FROM ({self._numbered('all_item_ids')}) ORDER BY line"
        user, item, kind, *numbers = self._space.db.execute(query).fetchnumpy().values()
        value, time = (np.ma.filled(column, np.nan) for column in numbers)
        user_ids = self._space.column("SELECT user_id FROM user_ids")
        return Dataset.from_arrays(user_ids, items, list(self.types), user, item, kind, value, time, scale)

    def describe(self, summary: Summary) -> None:
        space, table = self._space, self._table
        summary.events, summary.event_types = len(self), self.types
        summary.repeated_event_ids = self._repeats
        summary.users = space.one("SELECT count(*) FROM user_ids")[0]
        first, last, timed = space.one("SELECT min(time), max(time), count(time) FROM events")
        summary.first_time, summary.last_time = _moment(first), _moment(last)
        summary.events_without_time = len(self) - timed
        summary.rows_without_user = space.one(
            f"SELECT count(*) FROM {table.name} WHERE {table.cell('user')} IS NULL AND {table.filled}"
        )[0]
        if summary.rows_without_user and not summary.events:
            raise InvalidInput(f"{table.label}: no row has a user in the column {table.names('user')[0]!r}.")
        sample = space.db.execute(
            "SELECT user_id, item_id, type, value, time FROM events ORDER BY line LIMIT 5"
        )
        summary.sample_events = [
            {"user_id": user, "item_id": item, "type": kind, "value": value, "timestamp": _moment(time)}
            for user, item, kind, value, time in sample.fetchall()
        ]
        space.notes += (f"{table.label}: {doubt}" for doubt in self._doubts())

    def _numbered(self, item_ids: str) -> str:
        """SQL for the events with positions in place of names, which reach Python several times faster."""
        types = ", ".join(map(quote, self.types))
        return f"""SELECT events.line, users.rowid::INT AS user_id, items.rowid::INT AS item_id,
                (list_position([{types}]::VARCHAR[], type) - 1)::SMALLINT AS type, value, time, event_id
            FROM events JOIN user_ids AS users ON users.user_id = events.user_id
            JOIN {item_ids} AS items ON items.item_id = events.item_id"""

    def _convert(self, default_type: str | None) -> None:
        space, table = self._space, self._table
        value_names = [headers.spelling(name) for name in table.names("value")]
        implied = headers.IMPLIED_TYPES.get("".join(value_names))
        if default_type is not None:
            try:
                fallback = quote(_TYPE.validate_python(default_type))
            except ValidationError as error:
                raise InvalidInput(
                    f"The event type {excerpt(default_type)} {_why(error)}", field="event_type"
                ) from None
            if "type" in table.roles:
                space.notes.append(
                    f"{table.label} has a type column, so --event-type only fills its empty cells."
                )
        elif implied is not None:
            fallback = f"CASE WHEN {table.cell('value')} IS NOT NULL THEN {quote(implied)} END"
        else:
            fallback = "NULL"
        user, item, written = table.cell("user"), table.cell("item"), table.cell("type")
        kind = written if table.exported else f"lower(tidy({written}))"
        settled = settling.settle("kind", "amount")
        space.db.execute(
            f"""CREATE TABLE events AS SELECT line, user_id, item_id, event_id,
                    {settled.type} AS type, {settled.value} AS value,
                    {"seconds" if table.exported else "nullif(seconds, 0)"} AS time,
                    has_value AND NOT coalesce(abs(amount) <= {limits.MAX_MAGNITUDE}, false) AS bad_value,
                    has_time AND NOT coalesce(seconds >= {limits.EARLIEST_TIME}
                        AND seconds < {limits.LATEST_TIME}, false) AS bad_time
                FROM (SELECT rowid AS line, {user} AS user_id, {item} AS item_id,
                        {table.cell("event_id")} AS event_id, coalesce({kind}, {fallback}) AS kind,
                        {cells.number(space, table, "value")} AS amount,
                        {cells.seconds(space, table)} AS seconds,
                        {table.cell("value")} IS NOT NULL AS has_value,
                        {table.cell("timestamp")} IS NOT NULL AS has_time
                    FROM {table.name} WHERE {user} IS NOT NULL)"""
        )

    def _check_cells(self, scale: Scale | None) -> None:
        space, table = self._space, self._table
        low, high = scale or (-limits.MAX_MAGNITUDE, limits.MAX_MAGNITUDE)
        found = space.one(
            f"""SELECT line, {settling.settle("type", "value").refusal} AS refusal,
                    CASE WHEN item_id IS NULL THEN 'item' WHEN bad_value THEN 'value'
                    WHEN bad_time THEN 'time' WHEN refusal IS NOT NULL THEN 'refused'
                    WHEN type = 'rating' AND value NOT BETWEEN ? AND ? THEN 'scale' END AS fault
                FROM events WHERE fault IS NOT NULL ORDER BY line LIMIT 1""",
            low,
            high,
        )
        if not found:
            return
        row, refusal, fault = found
        value, time = space.one(
            f"SELECT coalesce({table.cell('value')}, ''), coalesce({table.cell('timestamp')}, '') "
            f"FROM {table.name} WHERE rowid = {row}"
        )
        causes = {
            "item": f"the item id, in the column {table.names('item')[0]!r}, is empty.",
            "value": cells.number_fault("value", value),
            "time": f"{excerpt(time)} is not a time between the years 1900 and 2200 in the same form as the "
            "others. Write times like 2026-01-31T12:00:00Z, or pass --date-format.",
            "refused": f"{refusal}.",
            "scale": f"the rating {excerpt(value)} is outside the scale {low:g} to {high:g}.",
        }
        raise table.error(row, causes[fault])

    def _check_ids(self) -> None:
        """SQL finds the ids that may be wrong, and the rule for live events judges them."""
        space = self._space
        for column in ("user_id", "item_id"):
            space.db.execute(
                f"""CREATE TABLE {column}s AS
                    SELECT {column}, min(line) AS line FROM events GROUP BY 1 ORDER BY 1"""
            )
        for column, source in (("user_id", "user_ids"), ("item_id", "item_ids"), ("event_id", "events")):
            suspect = space.one(
                f"""SELECT line, {column} FROM {source} WHERE length({column}) > {limits.MAX_ID_LENGTH}
                    OR {column} IN {limits.UNREACHABLE_IDS} OR NOT regexp_matches({column}, ?)
                    ORDER BY line LIMIT 1""",
                limits.NO_CONTROL_CHARACTERS,
            )
            if suspect:
                self._judge(_ID, column.replace("_", " "), *suspect)

    def _judge(self, rule: TypeAdapter[str], what: str, row: int, text: str) -> None:
        try:
            rule.validate_python(text)
        except ValidationError as error:
            raise self._table.error(row, f"the {what} {excerpt(text)} {_why(error)}") from None

    def _drop_repeated_ids(self) -> int:
        if "event_id" not in self._table.roles:
            return 0
        return int(
            self._space.one(
                """DELETE FROM events USING (
                    SELECT event_id AS repeated, min(line) AS kept FROM events WHERE event_id IS NOT NULL
                    GROUP BY 1 HAVING count(*) > 1
                ) WHERE event_id = repeated AND line > kept"""
            )[0]
        )

    def _count_types(self) -> None:
        found = self._space.db.execute(
            f"""SELECT type, count(*), min(line) FROM events
                GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT {limits.MAX_EVENT_TYPES + 1}"""
        ).fetchall()
        if len(found) > limits.MAX_EVENT_TYPES:
            raise InvalidInput(
                f"{self._table.label} has more than {limits.MAX_EVENT_TYPES:,} event types. If "
                f"{self._table.names('type')[0]!r} is not the type, pass --column type= to ignore it."
            )
        for name, count, row in found:
            self._judge(_TYPE, "event type", row, name)
            self.types[name] = count
        counted = self._space.db.execute(
            "SELECT value, count(*) FROM events WHERE type = 'rating' GROUP BY 1"
        )
        self.ratings = dict(counted.fetchall())

    def _doubts(self) -> Iterator[str]:
        """What was read as written, though it may not be what the file's author meant."""
        space = self._space
        if own := [name for name in self.types if name not in EVENT_TYPES]:
            names = ", ".join(map(repr, own[:10]))
            yield f"events of your own types ({names}) count as interest until you give them a weight."
        if word := space.one("SELECT user_id FROM user_ids WHERE list_contains(?, user_id)", _NULL_WORDS):
            yield f"{word[0]!r} was read as a user's id. Empty those cells if it means none."
        for column in ("user_id", "item_id"):
            if word := space.one(rf"SELECT {column} FROM {column}s WHERE {column} ~ '\d+\.0|\d\.\d+E\+\d+'"):
                yield f"ids are kept as written, but {word[0]!r} looks like a reformatted number."
            twins = f"SELECT nfc_normalize({column}) FROM {column}s GROUP BY 1 HAVING count(*) > 1"
            if word := space.one(twins):
                yield f"{word[0]!r} is written with two kinds of accent character, and so is two ids."


def _why(error: ValidationError) -> str:
    return f"is not allowed: {explain(error)}."


def _moment(seconds: float | None) -> datetime | None:
    return None if seconds is None else datetime(1970, 1, 1, tzinfo=UTC) + timedelta(seconds=seconds)
