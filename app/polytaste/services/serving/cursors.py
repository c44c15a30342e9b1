"""Cursors that hold a short hash of every item shown so far.

They name no offset, version or server, so no page repeats an item, whatever happens between two pages. The
price is that an item is passed over if its hash equals a shown one's: one chance in four billion a pair.
"""

import base64
import binascii
import zlib
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from xxhash import xxh32_intdigest

from polytaste.errors import InvalidInput
from polytaste_models.arrays.columns import Column

_HASH = np.dtype("<u4")
ITEM_BYTES = _HASH.itemsize


class ItemHashes:
    """The hash of each catalogue position, and the way back. One thread at a time extends it."""

    def __init__(self, item_ids: Sequence[str]) -> None:
        self._hashes = Column(_hashes(item_ids))
        self._order = self._hashes.values.argsort(kind="stable")
        self._sorted = self._hashes.values[self._order]
        self._later: dict[int, list[int]] = {}

    def extend(self, item_ids: Sequence[str]) -> None:
        """Take in the ids that have been appended."""
        start = len(self._hashes.values)
        if added := item_ids[start:]:
            self._hashes = self._hashes.extended(_hashes(added))
            for position, value in enumerate(self._hashes.values[start:].tolist(), start):
                self._later.setdefault(value, []).append(position)

    def of(self, positions: NDArray[np.intp]) -> bytes:
        return self._hashes.values.take(positions).tobytes()

    def positions(self, shown: bytes, items: int) -> list[int]:
        """Among the first `items`."""
        wanted = np.frombuffer(shown, _HASH)
        starts, stops = self._sorted.searchsorted(wanted, "left"), self._sorted.searchsorted(wanted, "right")
        places = [at for span in map(range, starts.tolist(), stops.tolist()) for at in span]
        later = [at for value in wanted.tolist() for at in self._later.get(value, ()) if at < items]
        return [*self._order[places].tolist(), *later]


def _hashes(item_ids: Sequence[str]) -> NDArray[np.uint32]:
    return np.array([xxh32_intdigest(each.encode()) for each in item_ids], _HASH)


def encode(shown: bytes) -> str:
    return base64.urlsafe_b64encode(_checksum(shown) + shown).rstrip(b"=").decode()


def decode(cursor: str) -> bytes:
    try:
        raw = base64.urlsafe_b64decode(cursor.encode() + b"==")
    except binascii.Error:
        raw = b""
    shown = raw[4:]
    if raw[:4] != _checksum(shown) or len(shown) % ITEM_BYTES:
        raise InvalidInput("cursor: Pass the `next_cursor` of the page before, unchanged.", field="cursor")
    return shown


def _checksum(shown: bytes) -> bytes:
    """Catches a cursor that was cut short on its way, which would otherwise let items repeat."""
    return zlib.crc32(shown, 1).to_bytes(4)
