"""A `filter` or a `boost`, once it is parsed: a small tree that knows nothing of SQL."""

from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from polytaste_models.errors import ModelError

MAX_LENGTH, MAX_DEPTH, MAX_OPERATIONS = 4_000, 20, 200
"""Characters; brackets, CASEs and signs inside one another; and operators. Each is a pass over the items."""
_SHOWN = 24
"""Characters that an error quotes."""

Parameter = Literal["filter", "boost"]
Owner = Literal["item", "user", "anchor", "clock"]


class RuleError(ModelError):
    def __init__(self, parameter: str, cause: str) -> None:
        super().__init__(f"{parameter}: {cause}")
        self.parameter = parameter


class Fault(Exception):
    """What is wrong with a part of an expression. Whoever knows where that part starts says so."""

    def __init__(self, cause: str, start: int | None = None) -> None:
        self.cause, self.start = cause, start

    def located(self, parameter: Parameter, text: str) -> RuleError:
        start = self.start or 0
        near = text[start : start + _SHOWN].encode(errors="replace").decode()
        return RuleError(parameter, f"At character {start + 1} ({near!r}): {self.cause}")


class Name(NamedTuple):
    owner: Owner
    name: str


class Node(NamedTuple):
    operation: str
    """A method of `Operations`, or `constant` or `name`."""
    start: int
    operands: tuple["Node", ...] = ()
    detail: Any = None
    """The constant, the `Name`, or what else the operation takes."""


@dataclass(frozen=True, eq=False)
class Expression:
    parameter: Parameter
    text: str
    root: Node
    names: tuple[Name, ...]
    operations: int
    saved: bool
    """A saved rule was checked then. It outlives the last holder of an attribute, which is then missing."""
