"""How a shop steers one list."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from polytaste_models.data.attributes import NO_VALUES, Kind, Values, kind_of
from polytaste_models.rules.expression import Expression


class Rules(NamedTuple):
    filters: Sequence[str | Expression] = ()
    """Conditions that every item must meet."""
    boost: str | Expression | None = None
    """A number for each item, which multiplies its relevance."""
    pins: Sequence[tuple[int, int]] = ()
    """An item's position in the catalogue, and its place in the list, from 1."""
    caps: Sequence[tuple[str, int]] = ()
    """An attribute, and how many items may have one value of it."""
    interests: Sequence[str] = ()
    """Categories that each get places in the list: the more, the shorter the history."""
    user: Values = NO_VALUES
    """What `user.NAME` stands for."""
    user_kinds: Mapping[str, Kind] | None = None
    """Of the attributes that any user has. By default, only this user's are known."""
    before_slow_work: Callable[[], None] = lambda: None
    """It is called before a pass that takes milliseconds, and may raise to prevent it."""

    @property
    def kinds_of_user(self) -> Mapping[str, Kind]:
        return self.user_kinds or {name: kind_of(value) for name, value in self.user.items()}
