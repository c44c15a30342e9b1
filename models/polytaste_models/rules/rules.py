"""How a shop steers one list."""

from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

from polytaste_models.data.attributes import NO_VALUES, Kind, Values, kind_of
from polytaste_models.rules.expression import Expression, Fault, Parameter

_CACHED = 1_024
"""A shop has far fewer rules, but some write a value of the moment into theirs."""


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


@lru_cache(_CACHED)
def parse(text: str, parameter: Parameter, saved: bool = False) -> Expression:
    # Importing the parser takes a tenth of a second, which most commands can spare.
    from polytaste_models.rules.parsing import tree_of

    try:
        root = tree_of(text)
        nodes = [root]
        for node in nodes:
            nodes += node.operands
    except Fault as fault:
        raise fault.located(parameter, text) from None
    names = dict.fromkeys(node.detail for node in nodes if node.operation == "name")
    return Expression(parameter, text, root, tuple(names), sum(bool(node.operands) for node in nodes), saved)
