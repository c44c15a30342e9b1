"""How hot loops are compiled.

Kernels release the GIL and are run on blocks by a `Runner`, instead of using numba's own thread pool:
that pool is not safe to enter from several threads, and doubles the time to compile.
"""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

from polytaste_models.arrays.kernel_cache import cache_for

F = TypeVar("F", bound=Callable[..., Any])

Plain = tuple[Any, ...]
"""A named tuple's values. numba reads every field's name at every call, which doubles the cost of a short
kernel, so those that run for every list take and give these."""

# Sums may be reordered, so that they vectorise; NaN and infinity keep their meaning.
_OPTIONS = {"nogil": True, "error_model": "numpy", "fastmath": {"reassoc", "contract", "nsz"}}
_INLINED = {"forceinline": True, "no_cpython_wrapper": True, "no_cfunc_wrapper": True, **_OPTIONS}


def kernel(function: F) -> F:
    """Compile a function that Python calls, and keep the result on disk."""
    compiled = numba.njit(no_cfunc_wrapper=True, **_OPTIONS)(function)
    # What `cache=True` does, with a cache of another class.
    compiled._cache = cache_for(function)
    return cast(F, compiled)


def inner(function: F) -> F:
    """Compile a function that only kernels call."""
    return cast(F, numba.extending.register_jitable(**_INLINED)(function))


def leaf(function: F) -> F:
    """The same for one that creates and returns no array, and so can skip their atomic reference counts."""
    return cast(F, numba.extending.register_jitable(_nrt=False, **_INLINED)(function))
