"""What a part of an expression comes to: one value for every item, or one for all."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from polytaste_models.arrays.ids import Ids
from polytaste_models.arrays.rows import Mask
from polytaste_models.catalogue.attributes import to_number, to_word
from polytaste_models.data.attributes import IN_WORDS, Kind, Value, kind_of
from polytaste_models.data.meaning import DAY

Sort = Kind | Literal["interval", "null"]
"""`null` is that of NULL, which goes with any other."""
SORTS = IN_WORDS | {"interval": "an interval", "null": "NULL"}
MONTH = 30 * DAY
"""Where no date says which month is meant."""


class Operand(NamedTuple):
    sort: Sort
    cells: Any
    """An array or a scalar, as in `Attribute`. The result of a test is of booleans, and never missing."""
    words: NDArray[np.object_] | None = None
    """What the cells of a text or a list point to. None among them is a missing one."""
    index: Any = None
    """`Ids` of the words if there is such; for `categories`, their `Grouping`."""
    months: int = 0
    """Of an interval. Its cells count them too, as `MONTH`s."""

    @property
    def is_constant(self) -> bool:
        return np.ndim(self.cells) == 0

    @property
    def word(self) -> Any:
        """Of a constant."""
        assert self.words is not None
        return self.words[self.cells]


def constant(value: Value | None, sort: Sort = "null") -> Operand:
    """`sort` is that of a missing value."""
    sort = sort if value is None else kind_of(value)
    if sort in ("text", "list"):
        return Operand(sort, np.int32(0), np.array([to_word(value)], object))
    return Operand(sort, np.float64(np.nan if value is None else to_number(value)))


def interval(seconds: float, months: int) -> Operand:
    return Operand("interval", np.float64(seconds + months * MONTH), months=months)


def of_ids(ids: Ids) -> Operand:
    return Operand("text", np.arange(len(ids), dtype=np.int32), ids.values, ids)


@dataclass(slots=True)
class _Scan:
    words: NDArray[np.object_] | None = None
    """The array that the words lie in. It is only ever added to."""
    passed: Mask | None = None


class Scanner:
    """Tests of words in Python, which is slow, so each word meets each test once."""

    _QUICK_WORDS = 2_000
    """Half a millisecond's worth."""

    def __init__(self, size: int) -> None:
        self._scan = lru_cache(size)(lambda key: _Scan())

    def where(
        self,
        operand: Operand,
        key: Hashable,
        test: Callable[[str], object],
        before_slow_work: Callable[[], None],
    ) -> Any:
        """Whether each cell has a word that passes. `key` names the test."""
        words = operand.words
        assert words is not None
        if operand.is_constant:
            return np.bool_(operand.word is not None and test(operand.word))
        store: Any = words if words.base is None else words.base
        scan = self._scan((id(store), key))
        passed = scan.passed if scan.words is store and scan.passed is not None else np.empty(0, np.bool_)
        if len(new := words[len(passed) :]):
            if len(new) > self._QUICK_WORDS:
                before_slow_work()
            more = np.fromiter((word is not None and bool(test(word)) for word in new), np.bool_, len(new))
            scan.words, scan.passed = store, (passed := np.concatenate((passed, more)))
        return passed.take(operand.cells)
