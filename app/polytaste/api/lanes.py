"""Where a read runs when it is too slow for the event loop: `await BRIEF.run(work, *arguments)`.

Reads of like cost share a lane, so none waits behind one that takes a hundred times as long. Lanes have few
threads, because each busy thread makes the event loop wait for the interpreter. A full lane answers 429.
Work whose client has gone never starts, or stops at its next `checkpoint()`.
"""

import asyncio
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from contextvars import Context, ContextVar
from typing import Any, TypeVar

from starlette.requests import ClientDisconnect
from starlette.types import Receive

from polytaste.errors import TooMany

R = TypeVar("R")

CLIENT: ContextVar[Receive] = ContextVar("client")
"""The request's `receive`, which the fast path sets. Once the body is read, it tells of a disconnection."""
_ABANDONED: ContextVar[threading.Event] = ContextVar("abandoned")


class Lane:
    def __init__(self, name: str, *, threads: int, places: int) -> None:
        self.places = places
        """How many reads may be running or waiting."""
        self._name = name
        self._free = threading.Semaphore(places)
        self._threads = ThreadPoolExecutor(threads, f"polytaste-{name}")

    async def run(self, work: Callable[..., R], *arguments: Any) -> R:
        if not self._free.acquire(blocking=False):
            raise TooMany(f"{self.places} {self._name} reads are waiting already. Try again in a second.")
        abandoned, context = threading.Event(), Context()
        context.run(_ABANDONED.set, abandoned)
        result = asyncio.wrap_future(self._threads.submit(context.run, work, *arguments))
        gone = asyncio.ensure_future(_disconnection(CLIENT.get()))
        try:
            await asyncio.wait((result, gone), return_when=asyncio.FIRST_COMPLETED)
            if not result.done():
                raise ClientDisconnect
            return result.result()
        finally:
            result.cancel()
            abandoned.set()
            gone.cancel()
            self._free.release()


class TooSlow(Exception):
    """This answer needs work that would hold up the event loop: ask again from a thread."""


def leave_the_event_loop() -> None:
    with suppress(RuntimeError):
        asyncio.get_running_loop()
        raise TooSlow


async def run_in(lane: Lane | None, work: Callable[[], R]) -> R:
    """Without a lane, on the event loop unless it proves `TooSlow`."""
    if lane is None:
        try:
            return work()
        except TooSlow:
            pass
    return await (lane or BRIEF).run(work)


def checkpoint() -> None:
    """Call this between the steps of long work in a lane. It raises once nobody waits for the result."""
    if (abandoned := _ABANDONED.get(None)) and abandoned.is_set():
        raise ClientDisconnect


async def _disconnection(receive: Receive) -> None:
    while (await receive())["type"] != "http.disconnect":
        pass


# Each has as many places as it clears in a few seconds.
BRIEF = Lane("brief", threads=2, places=1_024)
"""For a few milliseconds of work, such as a long history's list."""
HEAVY = Lane("heavy", threads=1, places=128)
"""For tens of milliseconds, such as 500 items with their reasons."""
BULK = Lane("bulk", threads=1, places=16)
"""For up to seconds, and tens of megabytes: a large batch or re-rank."""
