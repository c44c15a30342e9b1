"""From a table of text to the DuckDB table `events`, under the rules that `EventRecord` applies."""

import re
from collections.abc import Iterator

from polytaste.services.importing import cells, headers, settling
from polytaste.services.importing.request import Summary
from polytaste.services.importing.workspace import Table, Workspace, excerpt, numbers, quote, strings
from polytaste.store import limits
from polytaste.store.events import IDENTITY
from polytaste_models.data.events import EVENT_TYPES, usual_name

_UNDONE = "(wc-)?(cancell?ed|refunded|returned|voided|void|failed|declined|expired|trash|checkout-draft)"
"""The states in which shops leave an order that was not paid for, or not kept."""


def convert(space: Workspace, table: Table, default_type: str | None, summary: Summary) -> bool:
    """Returns whether the values were written as true and false."""
    written = settling.written_types(space, table)
    yes_and_no, price = False, "charged"
    if totals := table.roles.get("line_total"):
        table.roles["price"] = totals
        # A return's total may have its quantity's sign. Rounding drops the noise of the division.
        price = "round(if(amount < 0, -abs(charged), charged) / nullif(coalesce(amount, 1), 0), 6)"
    if not table.exported:
        cells.clear_missing(space, table)
        yes_and_no = not written and default_type is None and cells.read_yes_and_no(space, table)
        summary.rows_about_no_item = _leave_out_itemless(space, table) if written else 0
    fallback, condition = _fallback(table, default_type)
    settling.create_meanings(space, [*written, fallback])
    unrated = "false"
    if space.request.unrated:
        unrated = (
            f"type = 'rating' AND amount IN ({', '.join(f'{n!r}::DOUBLE' for n in space.request.unrated)})"
        )
    user, most = table.cell("user"), limits.MAX_MAGNITUDE
    space.db.execute(
        f"""CREATE TABLE events AS SELECT line, user_id, item_id, event_id, order_id,
                CASE WHEN {unrated} THEN 'view' ELSE type END AS type,
                CASE WHEN {unrated} THEN NULL ELSE {settling.VALUE} END AS value,
                {"seconds" if table.exported else "nullif(seconds, 0)"} AS time,
                CASE WHEN abs(price) <= {most} THEN price END AS price,
                kind IS NULL AS untyped, undone, refusal,
                has_value AND NOT coalesce(abs(amount) <= {most}, false) AS bad_value,
                has_price AND NOT coalesce(abs(charged) <= {most}, false) AS bad_price,
                has_time AND NOT coalesce(seconds >= {limits.EARLIEST_TIME}
                    AND seconds < {limits.LATEST_TIME}, false) AS bad_time
            FROM (SELECT rowid AS line, {user} AS user_id, {table.cell("item")} AS item_id,
                    {table.cell("event_id")} AS event_id, {table.cell("order")} AS order_id,
                    coalesce({table.cell("type")}, CASE WHEN {condition} THEN {quote(fallback)} END) AS kind,
                    {cells.number(space, table, "value")} AS amount,
                    {cells.number(space, table, "price")} AS charged, {price} AS price,
                    {cells.seconds(space, table)} AS seconds, {_undone(table)} AS undone,
                    {table.cell("value")} IS NOT NULL AS has_value,
                    {table.cell("price")} IS NOT NULL AS has_price,
                    {table.cell("timestamp")} IS NOT NULL AS has_time
                FROM {table.name} WHERE {user} IS NOT NULL) {settling.JOIN}"""
    )
    if "status" in table.roles:
        summary.cancelled_rows = leave_out(space, table, "undone AND type IN " + _purchases(space))
    drop(space, space.reject(table, _faults(space, table)))
    _note_prices(space, table)
    summary.repeated_event_ids = _drop_repeats(space) if "event_id" in table.roles else 0
    return yes_and_no


def drop(space: Workspace, lines: list[int]) -> None:
    if lines:
        space.db.execute(f"DELETE FROM events WHERE line IN {numbers(lines)}")


def leave_out(space: Workspace, table: Table, condition: str) -> int:
    """Drop the events that match, with what their rows say of items. Returns their number."""
    space.blank(table, f"rowid IN (SELECT line FROM events WHERE {condition})")
    return int(space.one(f"DELETE FROM events WHERE {condition}")[0])


def _fallback(table: Table, default_type: str | None) -> tuple[str, str]:
    """The type of rows that have none, and SQL for those of them that get it."""
    if default_type is not None:
        return settling.checked_type(default_type, "event_type"), "true"
    implied = {headers.implied_type(name.rpartition(".")[2]) for name in table.names("value")}
    if len(implied) == 1 and (kind := implied.pop()):
        return kind, f"{table.cell('value')} IS NOT NULL"
    if "order" in table.roles and not table.roles.keys() & {"type", "value"}:
        return "purchase", f"{table.cell('order')} IS NOT NULL"
    return "", "false"


def _leave_out_itemless(space: Workspace, table: Table) -> int:
    """A site's log also has page views and sign-ins: types of which no row names an item."""
    kind, item = table.cell("type"), table.cell("item")
    if not space.one(f"FROM {table.name} WHERE {item} IS NULL AND {kind} IS NOT NULL LIMIT 1"):
        return 0
    named = dict(
        space.rows(f"SELECT {kind}, count({item}) FROM {table.name} WHERE {kind} IS NOT NULL GROUP BY 1")
    )

    def needs_an_item(name: str) -> bool:
        usual = usual_name(name.lower())
        is_look = usual in ("view", "click", "impression") and name.lower() not in EVENT_TYPES
        return usual is not None and (
            not is_look or bool(re.search(r"\b(item|product)\b", headers.words(name)))
        )

    itemless = [name for name, count in named.items() if not count and not needs_an_item(name)]
    return space.blank(table, f"{kind} IN {strings(itemless)}") if any(named.values()) else 0


def _undone(table: Table) -> str:
    tests = [
        f"{cell} IS NOT NULL"
        if headers.matches("cancell?ed(at|on|date)", name)
        else f"regexp_full_match(lower({cell}), '{_UNDONE}')"
        for cell, name in zip(table.cells("status"), table.names("status"), strict=True)
    ]
    return " OR ".join(tests) or "false"


def _purchases(space: Workspace) -> str:
    names = space.column("SELECT DISTINCT type FROM meanings WHERE type IS NOT NULL")
    return strings(name for name in names if usual_name(name) == "purchase")


def _faults(space: Workspace, table: Table) -> Iterator[tuple[int, str]]:
    # A price is a detail: nobody should have to mend one that they did not ask for.
    strict = table.exported or space.chose(table, "price") or "line_total" in table.roles
    faulty = f"""SELECT line, refusal, CASE WHEN item_id IS NULL THEN 'item' WHEN bad_value THEN 'value'
            WHEN bad_time THEN 'timestamp' WHEN refusal IS NOT NULL THEN 'type'
            WHEN bad_price AND {strict} THEN 'price' END AS fault FROM events WHERE fault IS NOT NULL"""
    if not space.one(f"{faulty} LIMIT 1"):
        return
    texts = " ".join(f"WHEN '{role}' THEN {table.cell(role)}" for role in ("value", "timestamp", "price"))
    for row, role, text in space.rows(
        f"""SELECT line, fault, CASE fault {texts} ELSE refusal END
            FROM ({faulty}) JOIN {table.name} ON {table.name}.rowid = line ORDER BY line"""
    ):
        if role == "item":
            yield row, f"the item id, in the column {table.names('item')[0]!r}, is empty."
        elif role == "timestamp":
            yield (
                row,
                f"{excerpt(text)} is not a time between the years 1900 and 2200 in the same form as the "
                "others. Write times like 2026-01-31T12:00:00Z, or pass --date-format.",
            )
        elif role == "type":
            yield row, text
        elif cells.is_ambiguous(text) and space.request.decimal is None:
            # The row is sound, so it must not be skipped.
            raise table.error(row, cells.number_fault(role, text))
        else:
            yield row, cells.number_fault(role, text)


def _note_prices(space: Workspace, table: Table) -> None:
    if "price" in table.roles and (count := space.one("SELECT count(*) FROM events WHERE bad_price")[0]):
        space.notes.append(
            f"{table.label}: {count:,} prices are not plain numbers and were left empty. "
            "--column price=NAME shows the first."
        )


def _drop_repeats(space: Workspace) -> int:
    """As in a live batch, lines of one identity that differ in quantity or price are separate events."""
    same = ", ".join((*IDENTITY, "value", "price"))
    return int(
        space.one(
            f"""DELETE FROM events WHERE line IN (SELECT line FROM events
                WHERE event_id IN (SELECT event_id FROM events GROUP BY 1 HAVING count(*) > 1)
                QUALIFY row_number() OVER (PARTITION BY {same} ORDER BY line) > 1)"""
        )[0]
    )
