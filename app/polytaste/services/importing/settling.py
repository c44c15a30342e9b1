"""`settle_event` as a table, so that millions of rows follow it without passing through Python.

The rule sees only an event's type and the sign of its value. So it is asked once about each type that the
file holds, with each sign, and the rows are joined to its answers.
"""

from collections.abc import Iterable, Iterator

import orjson
from pydantic import TypeAdapter, ValidationError

from polytaste.errors import InvalidInput
from polytaste.services.importing.workspace import Table, Workspace, excerpt, explain
from polytaste.store import limits
from polytaste.store.records import EventType
from polytaste_models.data.events import settle_event
from polytaste_models.errors import ModelError

JOIN = "JOIN meanings ON meanings.written = coalesce(kind, '') AND meanings.sign = coalesce(sign(amount), 2)"
"""For rows that have the columns `kind` and `amount`. It adds `type`, and `refusal` where there is one."""
VALUE = "CASE WHEN amount = 0 THEN meanings.unit ELSE abs(amount) * meanings.unit END"

_SIGNS = {-1: -1.0, 0: 0.0, 1: 1.0, 2: None}
_SPELLINGS_PER_TYPE = 4
"""Such as View, VIEW and view."""
_TYPE = TypeAdapter[str](EventType)
_COLUMNS = (
    '[{"written": "VARCHAR", "sign": "INT", "type": "VARCHAR", "unit": "DOUBLE", "refusal": "VARCHAR"}]'
)


def checked_type(name: str, field: str) -> str:
    """A type that an option gives, as it is stored."""
    try:
        return _TYPE.validate_python(name)
    except ValidationError as error:
        raise InvalidInput(f"The event type {_not_allowed(name, error)}", field=field) from None


def written_types(space: Workspace, table: Table) -> list[str]:
    if "type" not in table.roles:
        return []
    most, cell = _SPELLINGS_PER_TYPE * limits.MAX_EVENT_TYPES, table.cell("type")
    found = space.column(f"SELECT DISTINCT {cell} FROM {table.name} WHERE {cell} IS NOT NULL LIMIT {most}")
    if len(found) == most or len({name.strip().lower() for name in found}) > limits.MAX_EVENT_TYPES:
        raise InvalidInput(
            f"{table.label} has more than {limits.MAX_EVENT_TYPES:,} event types. If "
            f"{table.names('type')[0]!r} is not the type, pass --column type= to ignore it."
        )
    return found


def create_meanings(space: Workspace, written: Iterable[str]) -> None:
    renamed = {
        checked_type(old, "type_as"): checked_type(new, "type_as") for old, new in space.request.type_as
    }
    answers = [answer for name in {"", *written} for answer in _answers(name, renamed)]
    space.db.execute(
        f"CREATE TABLE meanings AS SELECT unnest(from_json(?, '{_COLUMNS}'), recursive := true)",
        [orjson.dumps(answers).decode()],
    )


def _answers(written: str, renamed: dict[str, str]) -> Iterator[dict[str, object]]:
    for sign, value in _SIGNS.items():
        answer: dict[str, object] = {"written": written, "sign": sign}
        try:
            name = _TYPE.validate_python(written) if written.strip() else None
            answer["type"], answer["unit"] = settle_event(renamed.get(name or "", name), value)
        except ValidationError as error:
            answer["refusal"] = f"the event type {_not_allowed(written, error)}"
        except ModelError as error:
            answer["refusal"] = f"{error}."
        yield answer


def _not_allowed(name: str, error: ValidationError) -> str:
    return f"{excerpt(name)} is not allowed: {explain(error)}."
