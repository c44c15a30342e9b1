"""Reading numbers, times and lists as people write them. What SQL cannot be sure of becomes NULL."""

import ast
import re
from itertools import product

import duckdb
import orjson

from polytaste.errors import InvalidInput
from polytaste.services.importing.workspace import Table, Workspace, excerpt, quote, strings
from polytaste.store import limits

_ISO = r"\d{4}-\d\d-\d\d([T ]\d\d:\d\d(:\d\d(\.\d+)?)?(Z| UTC|[+-]\d\d(:?\d\d)?)?)?"
_TWO_SMALL_NUMBERS = r"^(\d\d?)([-/. ])(\d\d?)[-/. ]\d\d"
_OFFSET = r"(:[\d.]+(?: ?[AP]M)?) ?(?:UTC|GMT)?([+-])([01]\d):?([0-5]\d)?$"
_CLOCKS = (" %H:%M:%S", " %H:%M", "", " %H:%M:%S.%f", " %I:%M:%S %p", " %I:%M %p", " %I:%M%p")
_NAMED_MONTHS = ("%d %b %y", "%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y")
_ORDERS = {"day-first": ("%d %m %y", "%d %m %Y"), "month-first": ("%m %d %y", "%m %d %Y")}
_SPREADSHEET_DAYS_TO_1970 = 25_569
SPREADSHEET_DAYS = (30_000, 60_000)
"""From 1982 to 2064."""
_CURRENCY = r"([A-Z]{0,2}\p{Sc}|USD|EUR|GBP|CHF|[\s\x{a0}\x{202f}])+"

DATE = (
    r"(\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/. ]\d\d?(,? |[-/.])\d{4}|\d\d?/\d\d?/\d\d"
    r"|(\w{3,9},? )?(\d\d?[- ][A-Za-z]{3,9}|[A-Za-z]{3,9}\.? \d\d?),?[- ]\d{2,4})(\D.*)?"
)
"""What looks like a date, to Python and to SQL."""
JSON_LIST = r"""(?s)\[\s*(["'{\[].*|(-?\d[-+\d.eE]*|null)\s*(,.*)?)?\]"""
NO_ID = ("NULL", "null", "\\N", "N/A", "n/a", "#N/A", "NaN", "nan", "<NA>", "(not set)")
"""What databases, spreadsheets, pandas and Google Analytics write for nothing."""
NO_NUMBER = sorted({*map(str.lower, NO_ID), "na", "none", "nat", "-", "0000-00-00", "0000-00-00 00:00:00"})


def clear_missing(space: Workspace, table: Table) -> None:
    """Empty the cells that hold a program's word for nothing, where it cannot be meant as written."""
    for role in ("value", "timestamp", "price"):
        for cell in table.cells(role):
            # The first tests spare the cells that begin with a digit, which are nearly all.
            wordy = f"({cell} < '0' OR {cell} >= ':' OR prefix({cell}, '0000-'))"
            missing = f"list_contains([{', '.join(map(quote, NO_NUMBER))}], lower({cell}))"
            space.db.execute(f"UPDATE {table.name} SET {cell} = NULL WHERE {wordy} AND {missing}")
    for cell in (*table.cells("order"), *table.cells("event_id")):
        space.db.execute(f"UPDATE {table.name} SET {cell} = NULL WHERE {cell} IN {strings(NO_ID)}")
    for cell in table.cells("price"):
        bare = without_currency(cell)
        space.db.execute(f"UPDATE {table.name} SET {cell} = {bare} WHERE try_cast({cell} AS DOUBLE) IS NULL")


def without_currency(cell: str) -> str:
    return rf"regexp_replace({cell}, '^(-?){_CURRENCY}|{_CURRENCY}$', '\1', 'g')"


def collection(text: str) -> object:
    """A list or map in JSON, or as pandas writes one. Anything else is returned for the caller to refuse."""
    try:
        found = ast.literal_eval(text) if text[1:].lstrip().startswith("'") else orjson.loads(text)
    except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        return [None]
    if isinstance(found, list):
        return [str(name) if type(name) is int else name for name in found if name is not None]
    if isinstance(found, dict):
        return {name: weight for name, weight in found.items() if weight is not None}
    return sorted(found, key=str)


def entries(text: str, separator: str = "|") -> list[object]:
    """Those of a list in JSON, or of one with this separator. They are yet to be checked."""
    if re.fullmatch(JSON_LIST, text):
        found = collection(text)
        return found if isinstance(found, list) else [None]
    return [entry for part in text.split(separator) if (entry := part.strip())]


def one_or_many(label: str, example: str) -> InvalidInput:
    return InvalidInput(
        f"{label}: {excerpt(example)} could be one category or a list. Pass "
        f"--category-separator '{';' if ';' in example else ','}' to split it, or "
        "--category-separator '|' to keep it whole.",
        field="category_separator",
    )


def read_yes_and_no(space: Workspace, table: Table) -> bool:
    """Turn values that are all true or false into 1 and 0. Returns whether they were."""
    cell = table.cell("value")
    other = f"FROM {table.name} WHERE lower({cell}) NOT IN ('true', 'false', 'yes', 'no') LIMIT 1"
    if len(table.cells("value")) != 1 or space.one(other):
        return False
    space.db.execute(f"UPDATE {table.name} SET {cell} = (lower({cell}) IN ('true', 'yes'))::INT")
    return True


def number(space: Workspace, table: Table, role: str) -> str:
    """SQL for the role's cell as a number. Unless --decimal says, 1,200 is unsure, and 1.200 may be."""
    cell, mark = table.cell(role), space.request.decimal
    plain = f"try_cast({cell} AS DOUBLE)"
    if table.delimiter is None or table.exported:
        return plain
    if mark is not None:
        return with_mark(cell, mark)
    has_commas = space.one(f"SELECT 1 FROM {table.name} WHERE contains({cell}, ',') LIMIT 1")
    if not has_commas and table.delimiter != ";":
        return plain
    # Where a number is also grouped, as 1,299.50 is, only one mark fits.
    grouped = f"coalesce({with_mark(cell, '.')}, {with_mark(cell, ',')})"
    return rf"""CASE WHEN NOT regexp_full_match({cell}, '[-+]?[1-9]\d{{0,2}}[.,]\d{{3}}')
        THEN coalesce(try_cast(replace({cell}, ',', '.') AS DOUBLE), {grouped}) END"""


def with_mark(cell: str, mark: str) -> str:
    grouping = "[,'’ \u00a0\u202f]" if mark == "." else "[.'’ \u00a0\u202f]"
    form = rf"[-+]?(\d{{1,3}}({grouping}\d{{3}})+|\d*)([{mark}]\d*)?([eE][-+]?\d+)?"
    digits = f"replace(regexp_replace({cell}, {quote(grouping)}, '', 'g'), ',', '.')"
    return f"CASE WHEN regexp_full_match({cell}, {quote(form)}) THEN try_cast({digits} AS DOUBLE) END"


def is_ambiguous(text: str) -> bool:
    return re.fullmatch(r"[-+]?\d{1,3}([.,'’\s]\d{3})+([.,]\d+)?|[-+]?\d+[.,]\d+", text) is not None


def two_ways(role: str, text: str) -> str:
    return f"the {role} {excerpt(text)} could be read in two ways. Pass --decimal . or --decimal , to say."


def number_fault(role: str, text: str) -> str:
    if is_ambiguous(text):
        return two_ways(role, text)
    return f"the {role} {excerpt(text)} is not a number within ±{limits.MAX_MAGNITUDE:g}."


def seconds(space: Workspace, table: Table) -> str:
    """SQL for the timestamp cell as Unix seconds. The column as a whole settles what one cell cannot."""
    cell, form = table.cell("timestamp"), space.request.date_format
    amount = f"try_cast({cell} AS DOUBLE)"
    if "timestamp" not in table.roles:
        return "NULL::DOUBLE"
    if form == "excel":
        return f"round(({amount} - {_SPREADSHEET_DAYS_TO_1970}) * 86400)"
    if form not in (None, "unix", *_ORDERS):
        return _by_pattern(space, cell, str(form))
    # A cast that fails is slow, and it would for every time of day.
    low, high, words = space.one(
        f"""SELECT min(nullif(n, 0)), max(n), count(cell) - count(n) FROM (SELECT {cell} AS cell,
            CASE WHEN NOT contains({cell}, ':') THEN {amount} END AS n FROM {table.name})"""
    )
    numeric = _unix(amount) if form == "unix" or low is None else _numeric(space, table, amount, low, high)
    if not words:
        return numeric
    iso = f"""CASE WHEN regexp_full_match({cell}, '{_ISO}')
        THEN epoch_us(try_cast({cell} AS TIMESTAMPTZ)) / 1e6 END"""
    order = form if form in _ORDERS else _order(space, table)
    return f"coalesce({iso}, {numeric}, {_spelled(cell, _ORDERS.get(order or '', ()))})"


def _unix(amount: str) -> str:
    edge = limits.FINER_UNIT_FROM
    micros = f"""CASE WHEN {amount} < {edge} THEN {amount} * 1e6
        WHEN {amount} < {edge * 1e3} THEN {amount} * 1e3
        WHEN {amount} < {edge * 1e6} THEN {amount} ELSE {amount} / 1e3 END"""
    return f"round({micros}) / 1e6"


def _numeric(space: Workspace, table: Table, amount: str, low: float, high: float) -> str:
    """The rule for live events, which takes each number by itself, unless the column casts doubt on it."""
    years = limits.COMPACT_YEARS

    def span(digits: int) -> tuple[int, int]:
        return years.start * 10 ** (digits - 4), years.stop * 10 ** (digits - 4)

    for (start, stop), what, form in (
        (span(4), "a year", "%Y"),
        (span(12), "a date and a time of day", "%Y%m%d%H%M"),
        (SPREADSHEET_DAYS, "a spreadsheet's day number", "excel"),
    ):
        if start <= low and high < stop:
            row, text = space.one(
                f"SELECT rowid, {table.cell('timestamp')} FROM {table.name} WHERE {amount} != 0 "
                "ORDER BY 1 LIMIT 1"
            )
            raise table.error(
                row,
                f"the time {excerpt(text)} looks like {what}. Pass --date-format {form} or "
                "--date-format unix.",
            )
    branches = []
    for digits, pattern in limits.COMPACT_DATES.items():
        start, stop = span(digits)
        if low < stop and high >= start:
            date = _by_pattern(space, f"try_cast({amount} AS BIGINT)::VARCHAR", pattern)
            # Among nothing but dates, 20240230 is a slip and not a moment in 1970.
            found = date if start <= low and high < stop else f"coalesce({date}, {_unix(amount)})"
            branches.append(
                f"WHEN {amount} >= {start} AND {amount} < {stop} AND {amount} % 1 = 0 THEN {found}"
            )
    return f"CASE {' '.join(branches)} ELSE {_unix(amount)} END" if branches else _unix(amount)


def _by_pattern(space: Workspace, cell: str, pattern: str) -> str:
    try:
        if "%" not in pattern:
            raise duckdb.InvalidInputException
        space.one(f"SELECT try_strptime('', {quote(pattern)}) IS NULL")
    except duckdb.Error:
        raise InvalidInput(
            f"The date format {pattern!r} is not day-first, month-first, unix, excel or a pattern such as "
            "'%d/%m/%Y %H:%M'.",
            field="date_format",
        ) from None
    return f"epoch_us(try_strptime({cell}, {quote(pattern)})::TIMESTAMPTZ) / 1e6"


def _order(space: Workspace, table: Table) -> str | None:
    """Whether dates such as 03/05/2024 put the day first, if some date in the column shows it."""
    cell = table.cell("timestamp")
    row, first, second, dotted, differ = space.one(
        f"""SELECT min(line), max(d.a::INT), max(d.b::INT), bool_and(d.mark = '.'),
                bool_or(d.a::INT != d.b::INT)
            FROM (SELECT rowid AS line,
                      regexp_extract({cell}, '{_TWO_SMALL_NUMBERS}', ['a', 'mark', 'b']) AS d
                  FROM {table.name} WHERE regexp_matches({cell}, '{_TWO_SMALL_NUMBERS}'))"""
    )
    if row is None:
        return None
    if first > 12 or (second <= 12 and (dotted or not differ)):
        return "day-first"
    if second > 12:
        return "month-first"
    text = space.one(f"SELECT {cell} FROM {table.name} WHERE rowid = {row}")[0]
    raise table.error(
        row,
        f"dates such as {excerpt(text)} could have the day or the month first. "
        "Pass --date-format day-first or --date-format month-first.",
    )


def _spelled(cell: str, numeric_dates: tuple[str, ...]) -> str:
    text = f"upper({cell})"
    for pattern, replacement in (
        (r"^(MON|TUE|WED|THU|FRI|SAT|SUN)[A-Z]*,? ", ""),
        (r"^(\d+)[-/.] ?(\w+)[-/.] ?(\d+)T?", r"\1 \2 \3 "),
        (r"[,\s\x{a0}\x{202f}]+", " "),
        (rf"{_OFFSET}| ?(Z|UTC|GMT)? ?$", r"\1"),
    ):
        text = f"regexp_replace({text}, '{pattern}', '{replacement}', 'g')"
    dates = (*numeric_dates, *_NAMED_MONTHS, "%Y %m %d")
    patterns = ", ".join(quote(date + clock) for date, clock in product(dates, _CLOCKS))
    # DuckDB's %z, in a list of patterns, carries one row's offset over to later rows that have none.
    sign, hours, minutes = (f"regexp_extract(upper({cell}), '{_OFFSET}', {group})" for group in (2, 3, 4))
    offset = f"try_cast({sign} || '1' AS INT) * (try_cast({hours} AS INT) * 60 + ('0' || {minutes})::INT)"
    return f"epoch_us(try_strptime({text}, [{patterns}])) / 1e6 - 60 * coalesce({offset}, 0)"
