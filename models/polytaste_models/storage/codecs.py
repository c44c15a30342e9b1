"""How objects become plain trees of maps, lists, values and arrays, and back."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import orjson

from polytaste_models.options import Options


class Codec(NamedTuple):
    pack: Callable[[Any], Any]
    unpack: Callable[[Any], Any]

    def via(self, stored: Callable[[Any], Any], restored: Callable[[Any], Any]) -> "Codec":
        """For an object that is stored as another, which this codec takes."""
        return Codec(lambda value: self.pack(stored(value)), lambda node: restored(self.unpack(node)))


AS_IS = Codec(lambda value: value, lambda node: node)
"""A number, a string, null, or a list of them."""


def array(dtype: str) -> Codec:
    return Codec(lambda value: np.ascontiguousarray(value, dtype), lambda node: node)


TEXTS = array("u1").via(
    lambda texts: np.frombuffer(orjson.dumps(list(texts)), np.uint8), lambda data: orjson.loads(data.data)
)
"""A list of strings and nulls, as JSON in an array of bytes."""


def optional(codec: Codec) -> Codec:
    return Codec(
        lambda value: None if value is None else codec.pack(value),
        lambda node: None if node is None else codec.unpack(node),
    )


def each(codec: Codec) -> Codec:
    return Codec(lambda values: list(map(codec.pack, values)), lambda nodes: list(map(codec.unpack, nodes)))


def by_name(codec: Codec) -> Codec:
    """A map as a list of pairs, since its names are users' own."""
    return Codec(
        lambda values: [{"name": name, "value": codec.pack(value)} for name, value in values.items()],
        lambda nodes: {node["name"]: codec.unpack(node["value"]) for node in nodes},
    )


def options(group: type[Options]) -> Codec:
    return Codec(lambda value: value.model_dump(mode="json"), group.model_validate)


def part(build: Callable[..., Any], attributes: Mapping[str, str] | None = None, /, **fields: Codec) -> Codec:
    """An object as a map of these fields. `attributes` has the names that differ in the code."""
    names = {stored: (attributes or {}).get(stored, stored) for stored in fields}
    return Codec(
        lambda value: {stored: fields[stored].pack(getattr(value, name)) for stored, name in names.items()},
        lambda node: build(**{name: fields[stored].unpack(node[stored]) for stored, name in names.items()}),
    )


def one_of(kinds: Sequence[tuple[str, type, Mapping[str, Codec]]]) -> Codec:
    """A part of one of several (kind, class, fields). Its map says which under `kind`."""
    codecs = {kind: part(build, **fields) for kind, build, fields in kinds}
    by_class = {build: kind for kind, build, _ in kinds}

    def pack(value: Any) -> Any:
        kind = by_class[type(value)]
        return {"kind": kind, **codecs[kind].pack(value)}

    return Codec(pack, lambda node: codecs[node["kind"]].unpack(node))
