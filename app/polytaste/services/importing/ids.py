"""The ids in `events`: those that are not allowed, and those that may not be what they seem."""

from collections.abc import Iterator

from pydantic import TypeAdapter, ValidationError

from polytaste.errors import InvalidInput
from polytaste.services.importing import cells
from polytaste.services.importing.workspace import Table, Workspace, excerpt, explain, strings
from polytaste.store import limits
from polytaste.store.records import Id

_ID = TypeAdapter[str](Id)
_NOBODY = ("undefined", "guest", "Guest", "anonymous", "Anonymous", "unknown", "Unknown")
_NOBODY_AMONG_NUMBERS = ("NA", "None", "-")
"""These could be somebody's id or initials, though hardly where all other ids are numbers."""
_CROWD = 10
"""User 0 or -1 stands for all guests if it has so many times the events of any other."""
_AS_WRITTEN = "--ids as-written"


def list_distinct(space: Workspace) -> None:
    """Make the tables `user_ids` and `item_ids`, in order."""
    for column in ("user_id", "item_id"):
        space.db.execute(
            f"""CREATE OR REPLACE TABLE {column}s AS
                SELECT {column}, min(line) AS line, count(*) AS events FROM events GROUP BY 1 ORDER BY 1"""
        )


def faults(space: Workspace, table: Table) -> Iterator[tuple[int, str]]:
    """SQL finds the ids that may be wrong, and the rule for live events judges them."""
    sources = {"user_id": "user_ids", "item_id": "item_ids"}
    sources |= {
        f"{name}_id": "events"
        for name, role in (("event", "event_id"), ("order", "order"))
        if role in table.roles
    }
    for column, source in sources.items():
        wrong = f"""(length({column}) > {limits.MAX_ID_LENGTH} OR {column} IN {limits.UNREACHABLE_IDS}
            OR NOT regexp_matches({column}, '{limits.NO_CONTROL_CHARACTERS}'))"""
        if not space.one(f"FROM {source} WHERE {wrong} LIMIT 1"):
            continue
        for row, text in space.rows(f"SELECT line, {column} FROM events WHERE {wrong} ORDER BY 1"):
            try:
                _ID.validate_python(text)
            except ValidationError as error:
                yield row, f"the {column.replace('_', ' ')} {excerpt(text)} is not allowed: {explain(error)}."


def ask(space: Workspace, table: Table) -> None:
    if space.request.ids == "as-written":
        return
    for role in ("user", "item"):
        if found := _placeholder(space, table, role):
            row, word = found
            raise table.error(
                row,
                f"the {role} id {word!r} may stand for no {role}, and its rows would all be one {role}'s. "
                f"Pass --missing={word!r} to read it as empty, or {_AS_WRITTEN} if it is an id.",
            )
        ask_about_forms(space, table, f"{role}_ids", f"{role}_id")


def ask_about_forms(space: Workspace, table: Table, source: str, column: str) -> None:
    """Stop at ids that another program has rewritten, which would match no others."""
    if space.request.ids == "as-written":
        return

    def first(condition: str) -> tuple[int, str] | None:
        found = space.one(f"SELECT line, {column} FROM {source} WHERE {condition} ORDER BY 1 LIMIT 1")
        return (found[0], found[1]) if found else None

    def stop(found: tuple[int, str], cause: str) -> InvalidInput:
        return table.error(found[0], f"the id {excerpt(found[1])} {cause}, or pass {_AS_WRITTEN}.")

    if found := first(rf"contains({column}, 'E+') AND regexp_full_match({column}, '\d[.,]\d+E\+\d+')"):
        raise stop(found, "has lost its last digits in a spreadsheet. Export the column as text")
    if (found := first(rf"suffix({column}, '.0')")) and not first(f"NOT {_is_number(column)}"):
        raise stop(found, "is a whole number written as a decimal. Drop the .0 with --ids tidy")
    composed = f"nfc_normalize({column})"
    decomposed = f"strlen({column}) != length({column}) AND {column} != {composed}"
    if first(decomposed) and (
        found := first(f"{decomposed} AND {composed} IN (SELECT {column} FROM {source})")
    ):
        raise stop(found, "is written with two kinds of accent character. Make them one id with --ids tidy")


def _is_number(column: str) -> str:
    return rf"regexp_full_match({column}, '(0|[1-9]\d*)(\.0)?')"


def _placeholder(space: Workspace, table: Table, role: str) -> tuple[int, str] | None:
    column, words = f"{role}_id", list(cells.NO_ID)

    def exists(condition: str) -> bool:
        return bool(space.one(f"FROM {column}s WHERE {condition} LIMIT 1"))

    if role == "user":
        words += _NOBODY
        doubtful = f"user_id IN {strings(_NOBODY_AMONG_NUMBERS)}"
        numbered = _is_number(column)
        if exists(doubtful) and exists(numbered) and not exists(f"NOT {doubtful} AND NOT {numbered}"):
            words += _NOBODY_AMONG_NUMBERS
        others = "SELECT max(events) FROM user_ids WHERE user_id NOT IN ('0', '-1') HAVING count(*) > 1"
        # WooCommerce gives every guest's order to customer 0. Ids that count from 0 go on with 1.
        guests = "order" in table.roles and not exists("user_id = '1'")
        words += space.column(
            f"""SELECT user_id FROM user_ids
                WHERE user_id IN ('0', '-1') AND ({guests} OR events >= {_CROWD} * ({others}))"""
        )
    found = space.one(f"SELECT line, {column} FROM {column}s WHERE {column} IN {strings(words)} ORDER BY 1")
    return (found[0], found[1]) if found else None
