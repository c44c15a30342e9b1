"""Counting bits in kernels."""

from typing import Any

from numba import types
from numba.extending import intrinsic


def _ones(_: Any, word: Any) -> Any:
    return types.int64(types.uint64), lambda context, builder, signature, values: builder.ctpop(values[0])


ones: Any = intrinsic(_ones)
"""How many bits of a 64-bit word are set."""
