"""Where the parts of a job run. The default is this machine's cores; a cluster subclasses it."""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager
from functools import cache
from importlib import import_module
from typing import Any, TypeVar

from threadpoolctl import ThreadpoolController

from polytaste_models.arrays import machine

R = TypeVar("R")

CORES = machine.cores()
_THREAD_NAME = "polytaste-part"


@cache
def _threads(process: int) -> ThreadPoolExecutor:
    """One pool per process, since threads do not survive a fork."""
    return ThreadPoolExecutor(CORES, _THREAD_NAME)


@cache
def _libraries() -> ThreadpoolController:
    # SciPy has a BLAS of its own, and only those that are loaded are found.
    import_module("scipy.linalg")
    return ThreadpoolController()


# BLAS starts a thread for each core of the host, and together they would spin a container's quota away.
if machine.visible_cores() > CORES:
    for _library in _libraries().lib_controllers:
        _library.set_num_threads(min(_library.num_threads, CORES))


def one_blas_thread() -> AbstractContextManager[Any]:
    """Idle BLAS threads spin, and would take the cores from the kernels that run between BLAS calls."""
    limit: AbstractContextManager[Any] = _libraries().limit(limits=1, user_api="blas")
    return limit


class Runner:
    """Runs `function(part, *common)` for each part on threads, which kernels do not block."""

    workers = CORES
    """How many parts run at once."""
    remote = False
    """Whether parts run in other processes, so that whole trainings are worth handing out."""

    def map(self, function: Callable[..., R], parts: Sequence[Any], *common: Any) -> Iterator[R]:
        """Results in the order of `parts`. Work runs only a little ahead of the reader, to bound memory."""
        if len(parts) < 2 or threading.current_thread().name.startswith(_THREAD_NAME):
            yield from (function(part, *common) for part in parts)
            return
        pending: deque[Future[R]] = deque()
        with one_blas_thread():
            for part in parts:
                pending.append(_threads(os.getpid()).submit(function, part, *common))
                if len(pending) > 4 * CORES:
                    yield pending.popleft().result()
            while pending:
                yield pending.popleft().result()


def spans(count: int, cells: int, budget: int = 1 << 19) -> list[tuple[int, int]]:
    """Ranges of rows whose dense results, at `cells` per row, stay near the processor's cache."""
    step = max(16, budget // max(cells, 1))
    return [(start, min(start + step, count)) for start in range(0, count, step)]
