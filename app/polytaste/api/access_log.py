"""One JSON line a request.

A record of the `logging` module costs about as much as re-ranking a list, so these lines go to standard
error directly, several at a time. They hold the route's pattern and never its URL: no id or key is logged.
"""

import asyncio
import sys
from contextlib import suppress
from datetime import UTC, datetime

from polytaste import logs

# Writes to a pipe of up to 4,096 bytes are atomic, so the lines of several workers never mix.
_FLUSH_BYTES = 3_600
_FLUSH_SECONDS = 0.1


class AccessLog:
    def __init__(self) -> None:
        self._pending = bytearray()
        self._timer: asyncio.TimerHandle | None = None

    def record(self, request_id: str, method: str, route: str, status: int, seconds: float) -> None:
        self._pending += logs.line(
            {
                "time": datetime.now(UTC),
                "level": "info",
                "message": "request",
                "request_id": request_id,
                "method": method,
                "route": route,
                "status": status,
                "microseconds": int(seconds * 1e6),
            }
        )
        if len(self._pending) > _FLUSH_BYTES:
            self.flush()
        elif self._timer is None:
            self._timer = asyncio.get_running_loop().call_later(_FLUSH_SECONDS, self._on_timer)

    def _on_timer(self) -> None:
        self._timer = None
        self.flush()

    def flush(self) -> None:
        # A full disk under the log must not stop reads.
        with suppress(OSError):
            sys.stderr.write(self._pending.decode())
        self._pending.clear()
