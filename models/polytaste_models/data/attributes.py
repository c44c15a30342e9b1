"""What an attribute of an item or a user can hold. Each name has one kind."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from numbers import Real
from types import MappingProxyType
from typing import Literal

from polytaste_models.errors import ModelError

Kind = Literal["number", "text", "boolean", "time", "list"]
Value = bool | float | str | datetime | Sequence[str]
"""A time without a zone is in UTC."""
Values = Mapping[str, Value]

NO_VALUES: Values = MappingProxyType({})
IN_WORDS = {
    "number": "a number",
    "text": "text",
    "boolean": "true or false",
    "time": "a time",
    "list": "a list",
}

_KINDS: dict[type, Kind] = {bool: "boolean", str: "text", datetime: "time", Real: "number"}


def kind_of(value: Value) -> Kind:
    for form, kind in _KINDS.items():
        if isinstance(value, form):
            return kind
    if isinstance(value, Sequence) and all(isinstance(each, str) for each in value):
        return "list"
    raise ModelError(f"an attribute is a number, a boolean, a time, text or a list of texts, not {value!r}")
