"""Between ids and positions. Everything else in the library works with positions."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from xxhash import xxh32_intdigest

from polytaste_models.arrays.columns import Column
from polytaste_models.arrays.rows import Indices, Offsets, Rows, offsets


@dataclass(frozen=True, eq=False)
class Ids(Sequence[str]):
    """Distinct names that can be added to, on the terms of a `Column`."""

    _names: Column[np.object_]
    _positions: dict[str, int]
    """Shared with the `Ids` that were extended from this one, so it may know of later names."""

    @staticmethod
    def of(names: Iterable[str]) -> "Ids":
        listed = list(names)
        return Ids(Column(np.array(listed, object)), dict(zip(listed, range(len(listed)), strict=True)))

    @property
    def values(self) -> NDArray[np.object_]:
        return self._names.values

    def __len__(self) -> int:
        return len(self._names.values)

    def __getitem__(self, position: Any) -> Any:
        found = self._names.values[position]
        return found.tolist() if isinstance(position, slice) else found

    def __iter__(self) -> Iterator[str]:
        return iter(self._names.values)

    def __contains__(self, name: Any) -> bool:
        return self.position(name) is not None

    def position(self, name: str) -> int | None:
        position = self._positions.get(name)
        return position if position is not None and position < len(self._names.values) else None

    def positions(self, names: Iterable[str]) -> Indices:
        """-1 for an unknown name."""
        find, size = self._positions.get, len(self)
        return np.array([at if (at := find(name, -1)) < size else -1 for name in names], np.int32)

    def unknown(self, names: Iterable[str]) -> list[str]:
        """Those of these names that are not here, each once."""
        find, size = self._positions.get, len(self)
        return [name for name in dict.fromkeys(names) if find(name, size) >= size]

    def take(self, positions: ArrayLike) -> list[str]:
        names: list[str] = self._names.values.take(positions).tolist()  # type: ignore[arg-type]
        return names

    def extended(self, names: Iterable[str]) -> "Ids":
        """With those of these names that are new."""
        new, size = self.unknown(names), len(self)
        if not new:
            return self
        if len(self._positions) > size:
            return Ids.of([*self, *new])
        self._positions.update(zip(new, range(size, size + len(new)), strict=True))
        return Ids(self._names.extended(new), self._positions)

    def rows(self, maps: Iterable[Mapping[str, float]]) -> Rows:
        """One row for each map from known names to weights."""
        return Rows.from_maps(maps, self._positions)._replace(width=len(self))


@dataclass(frozen=True, eq=False)
class PackedIds(Sequence[str]):
    """Distinct names in plain arrays, which processes can map and share where a dictionary is one's own."""

    text: NDArray[np.uint8]
    starts: Offsets
    hashes: NDArray[np.uint32]
    """The `short_hash` of each name, ascending."""
    owners: Indices
    """The position of the name behind each of `hashes`."""

    @staticmethod
    def of(names: Iterable[str]) -> "PackedIds":
        encoded = [name.encode(errors="surrogatepass") for name in names]
        hashes = np.fromiter(map(xxh32_intdigest, encoded), np.uint32, len(encoded))
        owners = hashes.argsort(kind="stable").astype(np.int32)
        starts = offsets(np.fromiter(map(len, encoded), np.int64, len(encoded)))
        return PackedIds(np.frombuffer(b"".join(encoded), np.uint8), starts, hashes[owners], owners)

    def __len__(self) -> int:
        return len(self.owners)

    def __getitem__(self, position: Any) -> Any:
        if isinstance(position, slice):
            return [self[each] for each in range(len(self))[position]]
        at = range(len(self))[position]
        return self.text[self.starts[at] : self.starts[at + 1]].tobytes().decode(errors="surrogatepass")

    def __contains__(self, name: Any) -> bool:
        return self.position(name) is not None

    def position(self, name: str) -> int | None:
        encoded = name.encode(errors="surrogatepass")
        wanted, (text, starts, hashes, owners) = xxh32_intdigest(encoded), self._views
        for slot in range(bisect_left(hashes, wanted), len(owners)):
            position = owners[slot]
            if text[starts[position] : starts[position + 1]] == encoded:
                return position
            if hashes[slot] != wanted:
                break
        return None

    def with_hash(self, wanted: int) -> list[int]:
        hashes, owners = self._views[2:]
        return list(owners[bisect_left(hashes, wanted) : bisect_right(hashes, wanted)])

    @cached_property
    def _views(self) -> list[memoryview]:
        """Single entries are several times quicker to read from these than from the arrays."""
        return [each.data for each in (self.text, self.starts, self.hashes, self.owners)]

    def __reduce__(self) -> tuple[Any, ...]:
        return PackedIds, (self.text, self.starts, self.hashes, self.owners)
