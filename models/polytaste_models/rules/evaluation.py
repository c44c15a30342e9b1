"""Running filters, boosts and caps on the catalogue. A result is kept until a column behind it changes."""

import time
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from difflib import get_close_matches
from functools import lru_cache
from typing import Any, NamedTuple, TypeVar

import numpy as np

from polytaste_models.arrays.rows import Mask
from polytaste_models.catalogue.catalogue import Catalogue
from polytaste_models.rerankers.room import NO_CAPS, Room
from polytaste_models.retrieval.packed import Boosts
from polytaste_models.rules.caps import CAPPED_FIELDS, room_of
from polytaste_models.rules.expression import Expression, Fault, Name, Node, RuleError
from polytaste_models.rules.operands import SORTS, Operand, Scanner, constant, of_ids
from polytaste_models.rules.operations import Operations, truth
from polytaste_models.rules.rules import Rules, parse

R = TypeVar("R")

MOST_BOOST = 1e9
"""Boosted scores must stay finite in 32 bits."""
_KEPT_BYTES, _FEWEST_KEPT, _MOST_KEPT = 64 * 2**20, 16, 1_024
"""For each model: results of about four bytes an item, and as many tests of words."""
_QUICK_CELLS = 2_000_000
"""Items times operations that take about a millisecond."""
_QUICK_GROUPS = 10_000
"""So many items are sorted into the groups of a cap in about as long."""
_OWN_FIELDS = ("item_id", "title", "categories")
_UNKNOWN = constant(None)


class Setting(NamedTuple):
    """All that the names in a request's rules stand for."""

    catalogue: Catalogue
    rules: Rules
    anchor: int | None
    at: float | None


@dataclass(slots=True)
class _Slot:
    entry: tuple[list[Any], Any] | None = None
    """What a result was worked out from, and the result."""


class Evaluator:
    """One for each trained model, whatever is written to its catalogue. Do not write to its results."""

    def __init__(self, items: int) -> None:
        size = min(max(_KEPT_BYTES // (4 * max(items, 1)), _FEWEST_KEPT), _MOST_KEPT)
        self._slot, self._scanner = lru_cache(size)(lambda key: _Slot()), Scanner(size)

    def blocked(self, setting: Setting) -> Mask:
        """The items that are hidden, or fail a filter."""
        hidden = setting.catalogue.hidden
        if not setting.rules.filters:
            return hidden.values

        def finish(results: list[Operand]) -> Mask:
            blocked = hidden.values
            for expression, result in zip(filters, results, strict=True):
                blocked = blocked | ~_located(expression, truth, result, "A filter")
            return blocked

        filters = [parse(each, "filter") if isinstance(each, str) else each for each in setting.rules.filters]
        return self._kept(filters, setting, hidden, finish)

    def boosts(self, setting: Setting) -> Boosts | None:
        if (given := setting.rules.boost) is None:
            return None
        boost, size = parse(given, "boost") if isinstance(given, str) else given, len(setting.catalogue)
        return self._kept([boost], setting, size, lambda results: _located(boost, _boosts, results[0], size))

    def room(self, setting: Setting) -> Room:
        catalogue, rules = setting.catalogue, setting.rules
        if not rules.caps:
            return NO_CAPS
        caps = [(_capped(catalogue, name, most), most) for name, most in rules.caps]
        read = [
            catalogue.categories if name == "categories" else _source(catalogue, name) for name, _ in caps
        ]

        def group() -> Room:
            if len(catalogue) > _QUICK_GROUPS:
                rules.before_slow_work()
            return room_of(catalogue, caps)

        return self._remembered(tuple(caps), read, group)

    def _kept(
        self,
        expressions: Sequence[Expression],
        setting: Setting,
        also: object,
        finish: Callable[[list[Operand]], R],
    ) -> R:
        """Those who have the same values for the names share a result."""
        key: list[Hashable] = [*expressions]
        read, attributes = [also], setting.catalogue.attributes
        for expression in expressions:
            for name in expression.names:
                if name.owner == "item":
                    read.append(attributes.get(name.name) or _source(setting.catalogue, name.name))
                elif name.owner == "clock":
                    read.append(_now(setting))
                else:
                    found = _bound(name, setting, expression.saved)
                    key.append(
                        found and (found.sort, found.word if found.words is not None else repr(found.cells))
                    )

        def evaluate() -> R:
            if len(setting.catalogue) * sum(each.operations for each in expressions) > _QUICK_CELLS:
                setting.rules.before_slow_work()
            operations = Operations(self._scanner, setting.rules.before_slow_work)
            with np.errstate(all="ignore"):
                return finish(
                    [_located(each, _run, each.root, each, setting, operations) for each in expressions]
                )

        return self._remembered(tuple(key), read, evaluate)

    def _remembered(self, key: Hashable, read: list[Any], work: Callable[[], R]) -> R:
        """The last result for this key, unless what it `read` has changed."""
        slot = self._slot(key)
        if (entry := slot.entry) is None or entry[0] != read:
            entry = slot.entry = read, work()
        result: R = entry[1]
        return result


def evaluator_of(catalogue: Catalogue) -> Evaluator:
    derived = catalogue.trained.derived
    found: Evaluator = derived.get(Evaluator) or derived.setdefault(Evaluator, Evaluator(len(catalogue)))
    return found


def known_name(name: str, names: Iterable[str]) -> str | None:
    """As in SQL, letter case matters only where two names differ in nothing else."""
    if name in names:
        return name
    return next((each for each in names if each.casefold() == name.casefold()), None)


def cap_name(catalogue: Catalogue, name: str) -> str | None:
    return known_name(name, catalogue.attributes) or known_name(name, CAPPED_FIELDS)


def _capped(catalogue: Catalogue, given: str, most: int) -> str:
    if (name := cap_name(catalogue, given)) is None:
        raise RuleError("cap", no_such("item", given, catalogue.attributes))
    if most < 1:
        raise RuleError("cap", "The count must be at least 1.")
    return name


def no_such(owner: str, name: str, names: Iterable[str]) -> str:
    close = get_close_matches(name, list(names), 1)
    return f"No {owner} has the attribute {name!r}." + (f" Is it {close[0]!r}?" if close else "")


def _located(expression: Expression, work: Callable[..., R], *arguments: Any) -> R:
    try:
        return work(*arguments)
    except Fault as fault:
        raise fault.located(expression.parameter, expression.text) from None


def _run(node: Node, expression: Expression, setting: Setting, operations: Operations) -> Operand:
    if node.operation == "constant":
        value: Operand = node.detail
        return value
    operands = [_run(each, expression, setting, operations) for each in node.operands]
    try:
        if node.operation != "name":
            result: Operand = getattr(operations, node.operation)(node.detail, *operands)
            return result
        return _bound(node.detail, setting, expression.saved) or _unbound(node.detail, setting)
    except Fault as fault:
        raise Fault(fault.cause, node.start) from None


def _boosts(result: Operand, size: int) -> Boosts:
    if result.sort not in ("number", "null"):
        raise Fault(
            f"A boost is a number, such as CASE WHEN on_sale THEN 2 ELSE 1 END, "
            f"and this is {SORTS[result.sort]}."
        )
    factors = np.empty(size, np.float32)
    factors[:] = np.where(np.isfinite(result.cells), np.clip(result.cells, 0, MOST_BOOST), 1)
    return Boosts(factors, float(factors.max(initial=0)))


def _now(setting: Setting) -> float:
    return int(time.time()) if setting.at is None else setting.at


def _source(catalogue: Catalogue, name: str) -> Any:
    """The column behind an item's name."""
    if (known := known_name(name, catalogue.attributes)) is not None:
        return catalogue.attributes[known]
    return dict(zip(_OWN_FIELDS, (catalogue.ids, catalogue.titles, catalogue.labels), strict=True)).get(
        name.lower()
    )


def _bound(name: Name, setting: Setting, saved: bool) -> Operand | None:
    """What a name stands for, unless it is unknown."""
    catalogue, rules, anchor, _ = setting
    if name.owner == "clock":
        return constant(datetime.fromtimestamp(_now(setting), UTC))
    if name.owner == "user":
        kinds = rules.kinds_of_user
        known = known_name(name.name, kinds)
        return (
            _UNKNOWN
            if known is None and saved
            else (known and constant(rules.user.get(known), kinds[known])) or None
        )
    if name.owner == "anchor" and anchor is None:
        return None
    if (source := _source(catalogue, name.name)) is None:
        return _UNKNOWN if saved else None
    if source is catalogue.labels:
        if name.owner == "item" or anchor is None:
            return Operand("list", source.of_items.bounds, index=source)
        return constant(source.names.take(source.of_items.row(anchor)[0]) or None, "list")
    if source is catalogue.ids:
        return of_ids(source) if name.owner == "item" else constant(source[anchor])
    if source is catalogue.titles:
        column = Operand("text", *source.coded)
    else:
        column = Operand(source.kind, source.cells.values, source.words and source.words.values, source.words)
    return column if name.owner == "item" else Operand(column.sort, column.cells[anchor], column.words)


def _unbound(name: Name, setting: Setting) -> Operand:
    if name.owner == "user":
        raise Fault(no_such("user", name.name, setting.rules.kinds_of_user))
    if name.owner == "anchor" and setting.anchor is None:
        raise Fault("Only a list of similar items has an anchor.")
    raise Fault(no_such("item", name.name, [*setting.catalogue.attributes, *_OWN_FIELDS]))
