"""From a table of text, with one or many rows to a user, to user records."""

from collections.abc import Iterator, Sequence
from itertools import chain, groupby, islice
from operator import itemgetter
from typing import Any

from pydantic import ValidationError

from polytaste.services.importing import cells, erasures, ids
from polytaste.services.importing.attributes import Attributes, Names
from polytaste.services.importing.items import BATCH, SAMPLE
from polytaste.services.importing.request import Summary
from polytaste.services.importing.workspace import Table, Workspace, excerpt, explain, strings
from polytaste.store.database import Database
from polytaste.store.records import UserRecord


class Users:
    """The users that a file describes. An empty cell says nothing, so what is stored keeps its value."""

    def __init__(self, space: Workspace, table: Table, database: Database | None, summary: Summary) -> None:
        self._space = space
        self._table = table
        self._disputed = 0
        self._faults: set[str] = set()
        space.progress(f"Checking {table.label}", 0, None)
        if database is not None and not space.request.restore_erased:
            summary.erased_rows += erasures.leave_out_undated(space, table, database)
        names = Names(database, "user")
        self._attributes = Attributes(space, table, names)
        self._name = space.new_name()
        self._group_rows()
        self._check(summary)
        summary.user_attributes = names.imported
        in_events = "UNION SELECT user_id FROM user_ids" if summary.events else ""
        summary.users = space.one(
            f"SELECT count(DISTINCT user_id) FROM (SELECT user_id FROM {self._name} {in_events})"
        )[0]

    def batches(self) -> Iterator[list[UserRecord]]:
        records = self._records()
        while batch := list(islice(records, BATCH)):
            yield batch

    def _group_rows(self) -> None:
        space, table = self._space, self._table
        user, described = table.cell("user"), [table.cell("interests"), *self._attributes.cells]
        space.db.execute(
            f"""CREATE TABLE {self._name} AS SELECT {user} AS user_id, min(rowid) AS line, count(*) AS copies,
                {", ".join(f"{cell} AS f{n}" for n, cell in enumerate(described))}
                FROM {table.name} WHERE {user} IS NOT NULL GROUP BY ALL"""
        )
        filled = f"coalesce({', '.join(table.all_cells())}) IS NOT NULL"
        if count := space.one(f"SELECT count(*) FROM {table.name} WHERE {user} IS NULL AND {filled}")[0]:
            space.notes.append(f"{table.label}: {count:,} rows without a user were left out.")

    def _check(self, summary: Summary) -> None:
        """Build every record once, so that a fault is found before anything is stored."""
        space, table = self._space, self._table
        if not table.exported:
            ids.ask_about_forms(space, table, self._name, "user_id")
            self._ask_about_commas()
        good = 0
        for good, record in enumerate(self._records(), 1):
            if good <= SAMPLE:
                summary.sample_users.append(record.model_dump(exclude_unset=True, warnings=False))
        space.bad_rows.require_few(table.label, good)
        space.db.execute(f"DELETE FROM {self._name} WHERE user_id IN {strings(self._faults)}")
        if self._disputed:
            space.notes.append(
                f"{table.label}: {self._disputed:,} users have rows that disagree; the commonest won."
            )

    def _ask_about_commas(self) -> None:
        space = self._space
        listed = f"FROM {self._name} WHERE contains(f0, '|') OR prefix(f0, '[') LIMIT 1"
        if space.request.category_separator is None and not space.one(listed):
            query = f"SELECT f0 FROM {self._name} WHERE regexp_matches(f0, '[,;]') ORDER BY line LIMIT 1"
            for example in space.column(query):
                raise cells.one_or_many(self._table.label, example)

    def _records(self) -> Iterator[UserRecord]:
        self._disputed = 0
        rows = chain.from_iterable(self._space.pages(f"FROM {self._name} ORDER BY user_id, line", BATCH))
        for user_id, group in groupby(rows, itemgetter(0)):
            own = list(group)
            try:
                record = UserRecord.model_validate({"user_id": user_id, **self._interests(own)})
            except ValidationError as error:
                field = "id" if error.errors()[0]["loc"][0] == "user_id" else "interests"
                cause = f"the {field} of {excerpt(user_id)} cannot be stored: {explain(error)}."
                self._space.bad_rows.add(self._table.origin, [(own[0][1], cause)])
                self._faults.add(user_id)
                continue
            given, disputed = self._attributes.of_rows([row[4:] for row in own], map(itemgetter(2), own))
            self._disputed += disputed
            yield record.model_copy(update={"attributes": given}) if given else record

    def _interests(self, rows: Sequence[tuple[Any, ...]]) -> dict[str, list[object]]:
        """Those of all of a user's rows add up."""
        separator = self._space.request.category_separator or "|"
        lists = [cells.entries(row[3], separator) for row in rows if row[3] is not None]
        return {"interests": list(chain.from_iterable(lists))} if lists else {}
