"""Runs the parts of a training as tasks on a Dask `distributed` cluster."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, TypeVar

from dask.sizeof import sizeof
from distributed import Client, Future, KilledWorker

from polytaste.errors import Unavailable
from polytaste_models.arrays.runner import Runner, one_blas_thread

R = TypeVar("R")

CONNECT_SECONDS = 30
"""How long the scheduler may take to answer, and to have a worker."""
LOSSES = 5
"""How often in a row one part may be lost with its worker before the training fails."""
REMEMBERED = 4
"""How many lists of parts stay on the workers. ALS alternates between two."""


@dataclass(frozen=True)
class _Parcel:
    """Keeps Dask from taking lists and tuples apart, and tells it what they cost to move."""

    content: Any

    def __sizeof__(self) -> int:
        return int(sizeof(self.content))


def _call(part: _Parcel, shared: _Parcel) -> _Parcel:
    function, *common = shared.content
    with one_blas_thread():
        return _Parcel(function(part.content, *common))


class ClusterRunner(Runner):
    """Sends each list of parts to the workers once, and sends again only what a dead worker took with it."""

    remote = True

    def __init__(self, client: Client) -> None:
        self._client = client
        self.workers = sum(client.nthreads().values())
        # Each entry holds its list, so that no other list can come to have the same identity.
        self._placed: deque[tuple[Sequence[Any], dict[int, Future[_Parcel]]]] = deque(maxlen=REMEMBERED)

    def map(self, function: Callable[..., R], parts: Sequence[Any], *common: Any) -> Iterator[R]:
        done = losses = 0
        while done < len(parts):
            try:
                for result in self._run(parts, done, _Parcel((function, *common))):
                    done, losses = done + 1, 0
                    yield result
            except (CancelledError, KilledWorker, OSError) as error:
                # Dask recomputes lost results by itself, but not lost data that it was handed.
                losses += 1
                if losses == LOSSES:
                    raise Unavailable(f"The cluster lost the same work {LOSSES} times: {error}") from error
                _await_worker(self._client)

    def _run(self, parts: Sequence[Any], start: int, shared: _Parcel) -> Iterator[Any]:
        placed = self._place(parts, start)
        everywhere = self._client.scatter(shared, broadcast=True, hash=False)
        pending: deque[Future[_Parcel]] = deque()
        for number in range(start, len(parts)):
            pending.append(self._client.submit(_call, placed[number], everywhere, pure=False))
            if len(pending) > 4 * self.workers:
                yield pending.popleft().result().content
        while pending:
            yield pending.popleft().result().content

    def _place(self, parts: Sequence[Any], start: int) -> dict[int, Future[_Parcel]]:
        placed = next((futures for known, futures in self._placed if known is parts), {})
        others = [entry for entry in self._placed if entry[0] is not parts]
        self._placed = deque([*others, (parts, placed)], REMEMBERED)
        absent = [n for n in range(start, len(parts)) if n not in placed or placed[n].status != "finished"]
        if absent:
            futures = self._client.scatter([_Parcel(parts[number]) for number in absent], hash=False)
            placed.update(zip(absent, futures, strict=True))
        return placed


def _await_worker(client: Client) -> None:
    if client.status != "running":
        raise Unavailable("The connection to the Dask scheduler was lost.")
    try:
        client.wait_for_workers(1, timeout=CONNECT_SECONDS)
    except TimeoutError as error:
        raise Unavailable(f"The Dask cluster has had no worker for {CONNECT_SECONDS} seconds.") from error


@contextmanager
def connect(address: str) -> Iterator[ClusterRunner]:
    try:
        client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise Unavailable(f"Cannot reach the Dask scheduler at {address}: {error}") from error
    with client:
        _await_worker(client)
        yield ClusterRunner(client)
