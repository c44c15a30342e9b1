"""An event, and the rules for its type and value that files, HTTP and the library all follow."""

import re
from functools import lru_cache
from math import nan
from typing import NamedTuple

from polytaste_models.errors import ModelError

ADDS, RATES, REJECTS, SHOWS, UNDOES = range(5)
"""The roles of events: to add to the interest in an item, rate it, reject it, show it, or take some back."""
_CACHED_TYPES = 1_024
"""As many as a store may hold."""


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
    approves: bool = False
    """Whether it is a choice, which overrules an earlier dislike, and not a mere look."""
    undoes: str | None = None
    """The type whose weight this one takes back."""
    opposite: str = "return"
    """What an adding event with a negative value is stored as."""


OWN_TYPE = EventType()
"""What a type that has no usual meaning means."""

EVENT_TYPES = {
    "view": EventType(),
    "click": EventType(),
    "play": EventType(),
    "cart": EventType(weight=2.0, approves=True, opposite="remove_from_cart"),
    "wishlist": EventType(weight=2.0, approves=True, opposite="remove_from_wishlist"),
    "like": EventType(weight=4.0, approves=True, opposite="dislike"),
    "purchase": EventType(weight=4.0, approves=True),
    "return": EventType(UNDOES, undoes="purchase"),
    "remove_from_cart": EventType(UNDOES, undoes="cart"),
    "remove_from_wishlist": EventType(UNDOES, undoes="wishlist"),
    "unlike": EventType(UNDOES, undoes="like"),
    "rating": EventType(RATES),
    "dislike": EventType(REJECTS),
    "impression": EventType(SHOWS),
}

_OTHER_NAMES = {
    "view": """view_item, view_cart, add_payment_info, add_shipping_info, product viewed, cart viewed,
        checkout step viewed, checkout step completed, payment info entered, order updated,
        product reviewed""",
    "click": """select_item, select_promotion, select_content, share, product clicked, promotion clicked,
        product shared, cart shared""",
    "cart": "add_to_cart, begin_checkout, product added, checkout started, wishlist product added to cart",
    "wishlist": "add_to_wishlist, product added to wishlist",
    "purchase": "order completed, completed order, buy, transaction",
    "return": "refund, order refunded, order cancelled",
    "remove_from_cart": "product removed",
    "remove_from_wishlist": "product removed from wishlist",
    "impression": """view_item_list, view_promotion, view_search_results, product list viewed,
        product list filtered, products searched, promotion viewed""",
}
"""The shop events of Google Analytics 4 and of Segment, and two common words for a purchase."""
_REVIEW = "productreviewed"


def _letters(name: str) -> str:
    return re.sub(r"[\s_-]+", "", name.lower())


_USUAL_NAMES = {_letters(name): name for name in EVENT_TYPES if name != "rating"} | {
    _letters(other): name for name, others in _OTHER_NAMES.items() for other in others.split(",")
}


@lru_cache(_CACHED_TYPES)
def usual_name(name: str) -> str | None:
    """The one of `EVENT_TYPES` that this type means, whatever its spaces and underscores; or None."""
    return name if name in EVENT_TYPES else _USUAL_NAMES.get(_letters(name))


def settle_event(name: str | None, value: float | None) -> tuple[str, float | None]:
    """The type and value that are stored for an event given with these. Only the value's sign decides."""
    if name is None or (value is not None and usual_name(name) == "view" and _letters(name) == _REVIEW):
        name = "view" if value is None else "rating"
    kind = EVENT_TYPES.get(usual_name(name) or "", OWN_TYPE)
    if kind.role == RATES:
        if value is None:
            raise ModelError("a rating needs a value")
    elif value is not None and value < 0:
        return kind.opposite if kind.role == ADDS else name, -value
    return name, value
