"""Checking a large body piece by piece.

pydantic keeps the interpreter for as long as it parses, which for 16 MiB stops every other request for a
fifth of a second. A large body is one long list of records, so that list is cut between records.
"""

import re
from functools import cache
from itertools import pairwise
from typing import Any, get_origin

import numpy as np
from annotated_types import MaxLen
from numpy.typing import NDArray
from pydantic import BaseModel, FailFast, TypeAdapter, ValidationError

from polytaste.api.lanes import checkpoint
from polytaste_models.arrays.jit import kernel

LARGE_BYTES = 64 * 2**10
"""A smaller body is not worth cutting."""
_PIECE_BYTES = 32 * 2**10
"""Under a millisecond's parsing."""

_KEY = re.compile(rb'"(\w+)"\s*:\s*$')
_LONGEST_KEY = 256
_QUOTE, _BACKSLASH, _COMMA, _OPEN_LIST, _CLOSE_LIST, _OPEN_OBJECT, _CLOSE_OBJECT = b'"\\,[]{}'


def parse(model: type[BaseModel], body: bytes) -> BaseModel | None:
    """None if the body has another shape or any fault, which parsing it whole then names."""
    cuts = _cuts(np.frombuffer(body, np.uint8), _PIECE_BYTES).tolist()
    key = _KEY.search(body, max(cuts[0] - _LONGEST_KEY, 0), cuts[0]) if cuts else None
    if key is None or (found := _list_field(model, name := key[1].decode())) is None:
        return None
    adapter, most = found
    rest, records = body[: cuts[0] + 1] + body[cuts[-1] :], []
    if rest.count(b'"%s"' % key[1]) > 1:
        return None
    try:
        parsed = model.model_validate_json(rest, strict=True)
        for start, stop in pairwise(cuts):
            checkpoint()
            piece = adapter.validate_json(b"[%s]" % body[start + 1 : stop], strict=True)
            records += piece
            if not piece or len(records) > most:
                return None
    except ValidationError:
        return None
    return parsed.model_copy(update={name: records})


def warm() -> None:
    """Compile the kernel, or load it, before a request has to wait for that."""
    _cuts(np.frombuffer(b"{}", np.uint8), _PIECE_BYTES)


@cache
def _list_field(model: type[BaseModel], name: str) -> tuple[TypeAdapter[list[Any]], int] | None:
    """How to check a piece, and the list's greatest length: if no other rule looks at the whole list."""
    field, declared = model.model_fields.get(name), model.__pydantic_decorators__
    if field is None or declared.model_validators or declared.field_validators:
        return None
    rules = [each for each in field.metadata if not isinstance(each, FailFast)]
    if get_origin(field.annotation) is not list or len(rules) != 1 or not isinstance(rules[0], MaxLen):
        return None
    records: Any = field.annotation
    return TypeAdapter(records), rules[0].max_length


@kernel
def _cuts(text: NDArray[np.uint8], size: int) -> NDArray[np.int64]:
    """Of the first member that is a list over `size` bytes: its brackets, and commas that far apart."""
    cuts = np.empty(len(text) // size + 2, np.int64)
    count, depth, quoted, escaped = 0, 0, False, False
    for at in range(len(text)):
        byte = text[at]
        if quoted:
            quoted, escaped = escaped or byte != _QUOTE, not escaped and byte == _BACKSLASH
        elif byte == _QUOTE:
            quoted = True
        elif byte == _COMMA:
            if depth == 2 and count and at - cuts[count - 1] >= size:
                cuts[count], count = at, count + 1
        elif byte == _OPEN_LIST or byte == _OPEN_OBJECT:  # noqa: SIM109
            depth += 1
            if depth == 2 and byte == _OPEN_LIST:
                cuts[0], count = at, 1
        elif byte == _CLOSE_LIST or byte == _CLOSE_OBJECT:  # noqa: SIM109
            depth -= 1
            if depth == 1:
                if count > 1:
                    cuts[count] = at
                    return cuts[: count + 1]
                count = 0
    return cuts[:0]
