"""What each operator does with its operands. A test of a missing value is false, so its NOT is true."""

import fnmatch
import glob
import operator
import re
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import reduce
from typing import Any

import numpy as np

from polytaste_models.arrays.ids import Ids
from polytaste_models.catalogue.attributes import MARK, from_word
from polytaste_models.catalogue.grouping import Grouping
from polytaste_models.data.meaning import DAY
from polytaste_models.rules.expression import Fault
from polytaste_models.rules.operands import MONTH, SORTS, Operand, Scanner, Sort, constant

_COMPARISONS: dict[str, Any] = {
    "=": operator.eq,
    "<>": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
_MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<="}
_ARITHMETIC: dict[str, Any] = {"+": np.add, "-": np.subtract, "*": np.multiply, "/": np.divide, "%": np.fmod}
_RESULTS: dict[tuple[Sort, str, Sort], Sort] = {
    **{("number", symbol, "number"): "number" for symbol in _ARITHMETIC},
    **{("time", symbol, "interval"): "time" for symbol in "+-"},
    **{("interval", symbol, "interval"): "interval" for symbol in "+-"},
    **{("interval", symbol, "number"): "interval" for symbol in "*/"},
    ("interval", "+", "time"): "time",
    ("number", "*", "interval"): "interval",
    ("time", "-", "time"): "interval",
    ("interval", "/", "interval"): "number",
}
_FALSE = Operand("boolean", np.False_)


@dataclass(frozen=True)
class Operations:
    """Each method is named by a `Node`, and takes its detail and then its operands."""

    scanner: Scanner
    before_slow_work: Callable[[], None]

    def join(self, symbol: str, left: Operand, right: Operand) -> Operand:
        one, other = truth(left, symbol), truth(right, symbol)
        return _tested(one & other if symbol == "AND" else one | other)

    def negate(self, _: None, operand: Operand) -> Operand:
        return _tested(~truth(operand, "NOT"))

    def missing(self, _: None, operand: Operand) -> Operand:
        if isinstance(operand.index, Grouping):
            bounds = operand.index.of_items.bounds
            return _tested(bounds[:, 0] == bounds[:, 1])
        if operand.words is None:
            return _tested(operand.cells != operand.cells)
        return _tested(~self._where(operand, "present", lambda word: True))

    def compare(self, symbol: str, left: Operand, right: Operand) -> Operand:
        left, right = _alike(left, right), _alike(right, left)
        if "list" in (left.sort, right.sort):
            raise Fault("A list cannot be compared. Ask for an entry, as in 'x' IN tags.")
        if "null" in (left.sort, right.sort):
            return _FALSE
        _same_sort(left, right, "compared with")
        test = _COMPARISONS[symbol]
        if left.words is None:
            one, other = left.cells, right.cells
            return _tested((one < other) | (one > other) if symbol == "<>" else test(one, other))
        if left.is_constant and not right.is_constant:
            return self.compare(_MIRRORED.get(symbol, symbol), right, left)
        if not right.is_constant:
            return self._by_item(test, left, right)
        if (word := right.word) is None:
            return _FALSE
        if symbol == "=":
            return self._one_of(left, [word])
        return _tested(self._where(left, (symbol, word), lambda own: test(own, word)))

    def between(self, _: None, operand: Operand, low: Operand, high: Operand) -> Operand:
        return self.join("AND", self.compare(">=", operand, low), self.compare("<=", operand, high))

    def among(self, _: None, operand: Operand, *options: Operand) -> Operand:
        options = tuple(_alike(each, operand) for each in options)
        plain = [each for each in options if each.is_constant and each.sort == operand.sort != "list"]
        others = [each for each in options if not (each.is_constant and each.sort == operand.sort != "list")]
        if operand.words is None:
            found = _tested(np.isin(operand.cells, [each.cells for each in plain]))
        else:
            found = self._one_of(operand, [each.word for each in plain]) if plain else _FALSE
        if len(others) > 1:
            self.before_slow_work()
        return reduce(
            lambda so_far, each: self.join("OR", so_far, self.compare("=", operand, each)), others, found
        )

    def member(self, _: None, entry: Operand, entries: Operand) -> Operand:
        if entries.sort not in ("list", "null"):
            raise Fault(f"IN takes a list, or values in brackets, and this is {SORTS[entries.sort]}.")
        if "null" in (entry.sort, entries.sort):
            return _FALSE
        if entry.sort != "text":
            raise Fault(f"A list holds text, and cannot hold {SORTS[entry.sort]}.")
        if entries.is_constant:
            return self._one_of(entry, from_word(entries.word, "list") or ())
        if not entry.is_constant:
            return self._by_item(
                lambda word, words: f"{MARK}{word}{MARK}" in words, entry, self._spelled(entries)
            )
        if (word := entry.word) is None:
            return _FALSE
        if isinstance(labels := entries.index, Grouping):
            found = np.zeros(len(labels.of_items.bounds), np.bool_)
            if (label := labels.names.position(word)) is not None:
                found[labels.members.row(label)[0]] = True
            return _tested(found)
        marked = f"{MARK}{word}{MARK}"
        return _tested(self._where(entries, marked, lambda words: marked in words))

    def like(self, how: tuple[str | None, bool], operand: Operand, pattern: Operand) -> Operand:
        for each in operand, pattern:
            if each.sort not in ("text", "null"):
                raise Fault(f"LIKE takes text, and this is {SORTS[each.sort]}.")
        if not pattern.is_constant:
            raise Fault("The pattern of LIKE must be the same for every item.")
        if "null" in (operand.sort, pattern.sort) or pattern.word is None:
            return _FALSE
        return _tested(self._where(operand, (pattern.word, *how), _matcher(pattern.word, *how)))

    def calculate(self, symbol: str, left: Operand, right: Operand) -> Operand:
        if "null" in (left.sort, right.sort):
            return constant(None)
        if (sort := _RESULTS.get((left.sort, symbol, right.sort))) is None:
            raise Fault(f"`{symbol}` does not take {SORTS[left.sort]} and {SORTS[right.sort]}.")
        sign = -1 if symbol == "-" else 1
        if sort == "time" and (months := sign * (left.months or right.months)):
            time, span = (left, right) if left.sort == "time" else (right, left)
            return Operand(sort, _months_later(time.cells, months) + sign * span.cells - months * MONTH)
        months = left.months + sign * right.months if symbol in "+-" and sort == "interval" else 0
        return Operand(sort, _ARITHMETIC[symbol](left.cells, right.cells), months=months)

    def case(self, _: None, *parts: Operand) -> Operand:
        """A subject if there is one, each test and its result, and the result otherwise."""
        subject, branches = (None, parts) if len(parts) % 2 else (parts[0], parts[1:])
        tests = [
            truth(each if subject is None else self.compare("=", subject, each), "WHEN")
            for each in branches[:-1:2]
        ]
        results = [*branches[1::2], branches[-1]]
        first = next((each for each in results if each.sort != "null"), results[0])
        results = [
            constant(None, first.sort) if each.sort == "null" else self._spelled(each) for each in results
        ]
        for each in results:
            _same_sort(first, each, "in one CASE with")
        cells, words = [each.cells for each in results], None
        if first.sort in ("text", "list"):
            own: list[Any] = [each.words for each in results]
            starts = np.cumsum([0, *map(len, own)]).tolist()
            cells, words = (
                [each + start for each, start in zip(cells, starts, strict=False)],
                np.concatenate(own),
            )
        chosen = cells[-1]
        for test, result in zip(reversed(tests), reversed(cells[:-1]), strict=True):
            chosen = np.where(test, result, chosen)
        return Operand(first.sort, chosen, words)

    def _where(self, operand: Operand, key: Hashable, test: Callable[[str], object]) -> Any:
        return self.scanner.where(operand, key, test, self.before_slow_work)

    def _one_of(self, operand: Operand, words: Sequence[str | None]) -> Operand:
        wanted = frozenset(word for word in words if word is not None)
        if not isinstance(index := operand.index, Ids):
            return _tested(self._where(operand, wanted, wanted.__contains__))
        cells = index.positions(wanted)
        return _tested(operand.cells == cells[0] if len(cells) == 1 else np.isin(operand.cells, cells))

    def _by_item(self, test: Callable[[str, str], bool], left: Operand, right: Operand) -> Operand:
        """For two words that both differ from item to item."""
        assert left.words is not None and right.words is not None
        self.before_slow_work()
        pairs = zip(left.words.take(left.cells), right.words.take(right.cells), strict=True)
        return _tested(np.array([None not in pair and test(*pair) for pair in pairs], np.bool_))

    def _spelled(self, operand: Operand) -> Operand:
        """`categories` as any other list is."""
        if not isinstance(labels := operand.index, Grouping):
            return operand
        self.before_slow_work()
        names, rows = labels.names, labels.of_items
        words = [MARK.join(("", *names.take(rows.row(item)[0]), "")) for item in range(len(rows.bounds))]
        return Operand(
            "list",
            np.arange(len(words)),
            np.array([None if each == MARK else each for each in words], object),
        )


def truth(operand: Operand, reader: str) -> Any:
    if operand.sort not in ("boolean", "null"):
        raise Fault(f"{reader} takes a condition, such as price < 5, and this is {SORTS[operand.sort]}.")
    return operand.cells if operand.cells.dtype == np.bool_ else operand.cells == 1


def _tested(passed: Any) -> Operand:
    return Operand("boolean", passed)


def _same_sort(one: Operand, other: Operand, how: str) -> None:
    if one.sort != other.sort:
        hint = " Text goes in single quotes." if {one.sort, other.sort} == {"text", "number"} else ""
        raise Fault(f"{SORTS[one.sort].capitalize()} cannot be {how} {SORTS[other.sort]}.{hint}")


def _alike(operand: Operand, other: Operand) -> Operand:
    """Beside a time, text in quotes is one too."""
    if other.sort != "time" or operand.sort != "text" or not operand.is_constant:
        return operand
    try:
        return constant((operand.word and datetime.fromisoformat(operand.word)) or None, "time")
    except ValueError:
        raise Fault("A time can be compared only with one, such as '2026-01-31'.") from None


def _matcher(pattern: str, escape: str | None, any_case: bool) -> Callable[[str], object]:
    """By way of a glob, whose translation cannot backtrack without end."""
    parts = re.findall(f"{re.escape(escape)}.|." if escape else ".", pattern, re.DOTALL)
    wild = {each: star for each, star in (("%", "*"), ("_", "?")) if each != escape}
    translated = fnmatch.translate("".join(wild.get(part) or glob.escape(part[-1]) for part in parts))
    return re.compile(translated, re.IGNORECASE if any_case else 0).match


def _months_later(seconds: Any, months: int) -> Any:
    """The same day of that month, or its last."""
    whole = np.floor(np.nan_to_num(seconds, posinf=0, neginf=0) / DAY).clip(-(2**31), 2**31)
    day = whole.astype(np.int64).astype("datetime64[D]")
    month = day.astype("datetime64[M]")
    moved = np.minimum(month + months + (day - month), (month + months + 1).astype("datetime64[D]") - 1)
    return seconds + (moved - day).astype(np.float64) * DAY
