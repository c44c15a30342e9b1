"""An event, and the rules for its type and value that files, HTTP and the library all follow."""

from math import nan
from typing import NamedTuple

from polytaste_models.errors import ModelError

ADDS, RATES, REJECTS, SHOWS = range(4)
"""The roles of events: one adds to the interest in an item, rates it, rejects it, or only shows it."""


class Event(NamedTuple):
    """One thing that a user did. `time` is in Unix seconds; NaN stands for no value or no time."""

    item_id: str
    type: str = "view"
    value: float = nan
    time: float = nan


class EventType(NamedTuple):
    role: int = ADDS
    weight: float = 1.0
    """The factor on the event's value. A model's `weights` can change it where the role is to add."""
    undoes: str | None = None
    """The type whose weight this one takes back."""


OWN_TYPE = EventType()
"""What a type that `EVENT_TYPES` does not name means."""

EVENT_TYPES = {
    "view": EventType(),
    "click": EventType(),
    "play": EventType(),
    "cart": EventType(weight=2.0),
    "like": EventType(weight=4.0),
    "purchase": EventType(weight=4.0),
    "return": EventType(undoes="purchase"),
    "rating": EventType(RATES),
    "dislike": EventType(REJECTS),
    "impression": EventType(SHOWS),
}


def settle_event(name: str | None, value: float | None) -> tuple[str, float | None]:
    """The type and value that are stored for an event given with these. Only the value's sign decides."""
    if name is None:
        name = "view" if value is None else "rating"
    role = EVENT_TYPES.get(name, OWN_TYPE).role
    if role == RATES:
        if value is None:
            raise ModelError("a rating needs a value")
    elif value is not None and value < 0:
        return "return" if role == ADDS else name, -value
    return name, value
