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

_HASH = np.dtype("<u4")
ITEM_BYTES = _HASH.itemsize


class ItemHashes:
    """The hash of each catalogue position, and the way back."""

    def __init__(self, item_ids: Sequence[str], earlier: "ItemHashes | None" = None) -> None:
        known = np.empty(0, _HASH) if earlier is None else earlier._hashes
        added = np.array([xxh32_intdigest(each.encode()) for each in item_ids[len(known) :]], _HASH)
        self._hashes: NDArray[np.uint32] = np.concatenate((known, added))
        self._order = self._hashes.argsort(kind="stable")
        self._sorted = self._hashes[self._order]

    def __len__(self) -> int:
        return len(self._hashes)

    def of(self, positions: NDArray[np.int32]) -> bytes:
        return self._hashes.take(positions).tobytes()

    def positions(self, shown: bytes) -> list[int]:
        wanted = np.frombuffer(shown, _HASH)
        starts, stops = self._sorted.searchsorted(wanted, "left"), self._sorted.searchsorted(wanted, "right")
        places = [at for span in map(range, starts.tolist(), stops.tolist()) for at in span]
        found: list[int] = self._order[places].tolist()
        return found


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
