"""The forms that a record's field takes once it is checked: in memory, in its column and in a file."""

import re
import sys
from array import array
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

import orjson
from pydantic import BaseModel, StrictFloat, TypeAdapter, ValidationError
from sqlalchemy import JSON, Boolean, Column, Dialect, Double, LargeBinary, Text, TypeDecorator, false
from sqlalchemy.types import TypeEngine

from polytaste_models.data.attributes import Values

# A vector is stored as little-endian float64.
BYTES_PER_NUMBER = 8

_JSON_NUMBERS = TypeAdapter(list[StrictFloat])
_FLAG = TypeAdapter(bool)


def _same(value: Any) -> Any:
    return value


@dataclass(frozen=True)
class Form:
    """Put one in a field's `Annotated`. The table, writes, reads, export and import all follow it."""

    column_type: TypeEngine[Any]
    """Converts between the held value and the database's."""
    hold: Callable[[Any], Any] = _same
    """From a checked value, or None for a cleared one, to what is held in memory."""
    to_cell: Callable[[Any], str | None] = _same
    """From a held value other than None to the text that is exported."""
    from_cell: Callable[[str], Any] = _same
    """From a file's text to a value that is yet to be checked. May raise ValueError."""
    holds_words: bool = True
    """Whether the cell holds a user's own text, which an export must keep from running as a formula."""
    default: Any = None
    """The SQL default of a column that is never NULL."""

    def column(self, name: str) -> Column[Any]:
        return Column(name, self.column_type, nullable=self.default is None, server_default=self.default)


def declared_on(record: type[BaseModel]) -> dict[str, Form]:
    """The fields that have a form, in their order."""
    return {
        name: form
        for name, field in record.model_fields.items()
        for form in field.metadata
        if isinstance(form, Form)
    }


class _WeightsColumn(TypeDecorator[Mapping[str, float]]):
    """No weights are stored as NULL."""

    impl = JSON(none_as_null=True)
    cache_ok = True

    def process_bind_param(self, value: Mapping[str, float] | None, dialect: Dialect) -> Any:
        return dict(value) if value else None

    def process_result_value(self, value: Any, dialect: Dialect) -> Mapping[str, float]:
        return value or {}


class _AttributesColumn(TypeDecorator[Values]):
    """A time is stored as `{"time": Unix seconds}`, and no attributes as NULL."""

    impl = JSON(none_as_null=True)
    cache_ok = True

    def process_bind_param(self, value: Values | None, dialect: Dialect) -> Any:
        pairs = (value or {}).items()
        return {
            name: {"time": each.timestamp()} if type(each) is datetime else each for name, each in pairs
        } or None

    def process_result_value(self, value: Any, dialect: Dialect) -> Values:
        pairs = (value or {}).items()
        return {
            name: datetime.fromtimestamp(each["time"], UTC) if type(each) is dict else each
            for name, each in pairs
        }


class _NamesColumn(TypeDecorator[Sequence[str]]):
    impl = JSON(none_as_null=True)
    cache_ok = True

    def process_bind_param(self, value: Sequence[str] | None, dialect: Dialect) -> Any:
        return list(value) if value else None

    def process_result_value(self, value: Any, dialect: Dialect) -> Sequence[str]:
        return value or []


class _NumbersColumn(TypeDecorator[Sequence[float]]):
    impl = LargeBinary
    cache_ok = True

    def process_bind_param(self, value: Sequence[float] | None, dialect: Dialect) -> bytes | None:
        return None if value is None else _little_endian(array("d", value)).tobytes()

    def process_result_value(self, value: bytes | None, dialect: Dialect) -> Sequence[float] | None:
        return None if value is None else _little_endian(array("d", value))


def _little_endian(numbers: "array[float]") -> "array[float]":
    if sys.byteorder == "big":
        numbers.byteswap()
    return numbers


def _weights_cell(weights: Mapping[str, float]) -> str | None:
    plain = all(weight == 1 and "|" not in name and name[0] not in "[{" for name, weight in weights.items())
    return ("|".join(weights) if plain else orjson.dumps(weights).decode()) or None


def _json_cell(value: Any) -> str | None:
    return orjson.dumps(value, option=orjson.OPT_UTC_Z).decode() if value else None


def _attributes_cell(values: Values) -> str | None:
    """A time is `{"time": ISO 8601 text}`."""
    return _json_cell(
        {name: {"time": each} if type(each) is datetime else each for name, each in values.items()}
    )


def _read_attributes(text: str) -> dict[str, Any]:
    try:
        return {
            name: datetime.fromisoformat(each["time"]) if type(each) is dict else each
            for name, each in orjson.loads(text).items()
        }
    except (ValueError, AttributeError, KeyError, TypeError):
        raise ValueError('expected a JSON object, with times as {"time": "2026-01-31T12:00:00Z"}') from None


def _read_numbers(text: str) -> list[float] | None:
    # JSON is the usual form, and its parser is several times faster.
    with suppress(ValidationError):
        return _JSON_NUMBERS.validate_json(text) or None
    try:
        return [float(part) for part in re.split(r"[\s,;|]+", text.strip("[](){} \n")) if part] or None
    except ValueError:
        raise ValueError("expected a list of numbers") from None


TEXT = Form(Text())
# Ids compare byte by byte on both databases; on PostgreSQL that also makes their indexes much faster.
ID = Form(Text().with_variant(Text(collation="C"), "postgresql"))
NUMBER = Form(Double(), to_cell=repr, from_cell=float, holds_words=False)
FLAG = Form(
    Boolean(),
    hold=bool,
    to_cell=lambda flag: "true" if flag else "false",
    from_cell=lambda text: _FLAG.validate_python(text.removesuffix(".0")),
    holds_words=False,
    default=false(),
)
# How a cell of weights is read depends on an import's options, so the importer does that itself.
WEIGHTS = Form(_WeightsColumn(), hold=lambda weights: weights or {}, to_cell=_weights_cell)
# A write merges attributes by key, which `attributes.merged` does in place of `hold`.
ATTRIBUTES = Form(_AttributesColumn(), to_cell=_attributes_cell, from_cell=_read_attributes)
NAMES = Form(_NamesColumn(), hold=lambda names: names or [], to_cell=_json_cell)
# An array takes a quarter of the memory of a list of floats.
NUMBERS = Form(
    _NumbersColumn(),
    hold=lambda numbers: None if numbers is None else array("d", numbers),
    to_cell=lambda numbers: orjson.dumps(numbers.tolist()).decode(),
    from_cell=_read_numbers,
    holds_words=False,
)
