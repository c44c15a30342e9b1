"""`settle_event` as SQL, so that millions of rows follow it without passing through Python.

The rule sees only an event's type and the sign of its value, and it treats all of a user's own types
alike. So it is asked once about each case, and its answers become CASE expressions.
"""

from collections.abc import Iterator
from typing import NamedTuple

from polytaste.services.importing.workspace import quote
from polytaste_models.data.events import EVENT_TYPES, settle_event
from polytaste_models.errors import ModelError

# Stands for every type that `EVENT_TYPES` does not name. No real type is empty.
_OWN = ""


class Settled(NamedTuple):
    """SQL for what is stored. A row that is refused keeps its type and value."""

    type: str
    value: str
    refusal: str
    """Why the row cannot be stored, or NULL."""


def settle(kind: str, amount: str) -> Settled:
    """The rule, applied to the columns of these names."""
    types, values, refusals = [], [], []
    for name, value, condition in _cases(kind, amount):
        try:
            stored_name, stored_value = settle_event(name, value)
        except ModelError as error:
            refusals.append((condition, quote(str(error))))
            continue
        if stored_name != name:
            types.append((condition, quote(stored_name)))
        if stored_value != value:
            values.append((condition, f"-{amount}"))
    return Settled(_choice(types, kind), _choice(values, amount), _choice(refusals, "NULL"))


def _cases(kind: str, amount: str) -> Iterator[tuple[str | None, float | None, str]]:
    """A type and a value, and SQL that is true of the rows that they stand for."""
    names: dict[str | None, str] = {
        None: f"{kind} IS NULL",
        **{name: f"{kind} = {quote(name)}" for name in EVENT_TYPES},
        _OWN: f"{kind} NOT IN ({', '.join(map(quote, EVENT_TYPES))})",
    }
    for value, sign in ((1.0, ">= 0"), (None, "IS NULL"), (-1.0, "< 0")):
        for name, is_named in names.items():
            yield name, value, f"{amount} {sign} AND {is_named}"


def _choice(branches: list[tuple[str, str]], otherwise: str) -> str:
    return f"CASE {' '.join(f'WHEN {when} THEN {then}' for when, then in branches)} ELSE {otherwise} END"
