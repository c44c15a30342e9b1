"""Which attributes tell more of the next step than the network does, and how much.

Attributes are known only as they are now, so one such as a sales count or the stock gives away what happened
in the replay. Hence those that follow the events are not tried. For the rest, an item is only compared with
itself, between the users who were offered it: what a value says of the item alone counts for nothing. The one
exception is the age of a time that precedes the item's events, which cannot have been changed by them.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from polytaste_models.arrays.rows import Doubles, Floats, Indices, Offsets, Rows, offsets
from polytaste_models.catalogue.attributes import Attribute, Attributes
from polytaste_models.data.histories import EventLog
from polytaste_models.data.meaning import DAY
from polytaste_models.findings import Leaning
from polytaste_models.sequence.steps import Recent
from polytaste_models.sequence.traits import Traits, ranks

_ERRORS = 3.0
"""The standard errors by which an attribute must help. A shop may have a hundred that do not."""
_MOST = 6
"""Each costs every list that is made to order."""
_LEADERS = 150
"""Only a step's likeliest candidates are compared, which bounds the time."""
_STEPS, _LONGEST_STEP, _SWEEPS = 5, 0.5, 3
"""Of Newton's method, and the rounds of balancing before each."""
_EARLY_SHARE, _EARLY = 0.05, DAY
"""A time is a beginning if no larger share of the events comes this long before their item's."""
_FOLLOWING = 0.5
"""A number follows the events if its ranks correlate more with their count, or with the time of the last."""


class Offer(NamedTuple):
    """A step's new candidates, of which some were taken."""

    user: int
    items: Indices
    shares: Floats
    recent: Recent


class Offers(NamedTuple):
    """Those of one stretch."""

    steps: list[Offer]
    chances: list[Floats]
    """By a network that has not met the user."""
    likes: Floats
    time: float
    """As `Traits.of` takes them."""


class _Table(NamedTuple):
    """A row for each candidate of each step."""

    users: Offsets
    steps: Offsets
    items: Indices
    shares: Doubles


def fit_leanings(stretches: Sequence[Offers], attributes: Attributes, log: EventLog) -> list[Leaning]:
    """The strongest first, each for what it adds to those before it."""
    stretches = [_leading(each) for each in stretches if each.steps]
    joined, table = list(map(_joined, stretches)), _table(stretches)
    # A user with many steps counts for more, but not in proportion.
    worth = np.bincount(table.users)[table.users] ** -0.5
    table = table._replace(shares=table.shares * worth)
    chances = np.concatenate([each for stretch in stretches for each in stretch.chances]) * worth

    def fit(leaning: Leaning, steps: int) -> tuple[float, float, Doubles]:
        factors = [np.ones(len(candidates.indices), np.float32) for candidates, _, _ in joined]
        for each, offered, own in zip(stretches, joined, factors, strict=True):
            Traits.of([leaning], attributes, each.likes, each.time).scale(own, *offered)
        inputs = np.log(np.concatenate(factors), dtype=float)
        groups = (inputs == 0).astype(np.int32) if leaning.by == "age" else table.items
        errors, weight = _fit(inputs, groups, table, chances, steps)
        return abs(errors) if leaning.by == "age" else errors, weight, inputs

    tried = [
        Leaning(name=name, by=by, weight=1, level=0)
        for name, attribute in attributes.items()
        if not _follows_events(attribute, log)
        for by in ("history", "visit", "age")
        if by != "age" or attribute.kind == "time"
    ]
    strengths, found = np.array([fit(each, 1)[0] for each in tried]), list[Leaning]()
    for place in np.argsort(-strengths, kind="stable")[: np.count_nonzero(strengths > _ERRORS)]:
        errors, weight, inputs = fit(tried[place], _STEPS)
        if errors > _ERRORS:
            raised = chances * np.exp(weight * inputs)
            level = float(np.log(chances.sum() / raised.sum()))
            chances = raised * np.exp(level)
            found.append(
                tried[place].model_copy(update={"weight": round(weight, 3), "level": round(level, 3)})
            )
        if len(found) == _MOST:
            break
    return found


def _follows_events(attribute: Attribute, log: EventLog) -> bool:
    cells = attribute.cells.values
    if attribute.words is not None:
        return False
    if attribute.kind == "time":
        since = log.time - cells[log.item]
        return bool(np.count_nonzero(since < -_EARLY) >= _EARLY_SHARE * np.count_nonzero(since == since))
    counts, latest = np.bincount(log.item, minlength=len(cells)), np.full(len(cells), -np.inf)
    np.fmax.at(latest, log.item, log.time)
    both = (counts > 0) & (cells == cells)
    own, *others = (ranks(each[both]) - 0.5 for each in (cells, counts.astype(float), latest))
    return any((own @ each) ** 2 >= _FOLLOWING**2 * (own @ own) * (each @ each) > 0 for each in others)


def _leading(offers: Offers) -> Offers:
    orders = [np.argsort(-each, kind="stable")[:_LEADERS] for each in offers.chances]
    return offers._replace(
        steps=[
            step._replace(items=step.items[order], shares=step.shares[order])
            for step, order in zip(offers.steps, orders, strict=True)
        ],
        chances=[each[order] for each, order in zip(offers.chances, orders, strict=True)],
    )


def _joined(offers: Offers) -> tuple[Rows, Offsets, Recent]:
    """What `Traits.scale` takes, with each step as a user."""
    _, items, shares, recent = zip(*offers.steps, strict=True)
    likes, *rest = zip(*recent, strict=True)
    indptr = offsets(list(map(len, items)))
    candidates = Rows.of(indptr, np.concatenate(items), np.concatenate(shares), len(offers.likes))
    return candidates, np.zeros_like(indptr), Recent(Rows.stack(likes), *map(np.concatenate, rest))


def _table(stretches: Sequence[Offers]) -> _Table:
    users, items, shares, _ = zip(*(step for each in stretches for step in each.steps), strict=True)
    steps = np.arange(len(users)).repeat(list(map(len, items)))
    return _Table(np.array(users)[steps], steps, np.concatenate(items), np.concatenate(shares, dtype=float))


def _fit(
    inputs: Doubles, groups: Indices, table: _Table, chances: Doubles, steps: int
) -> tuple[float, float]:
    """w in shares ~ chances exp(w inputs), with a free factor for each step and each group.

    This is a Poisson regression with fixed effects. Before w comes how many standard errors the slope at
    w = 0 has, with each user as one observation.
    """
    kept = np.bincount(groups, table.shares)[groups] > 0
    users, shares, expected, inputs = table.users[kept], table.shares[kept], chances[kept], inputs[kept]
    margins = [(each[kept], np.bincount(each[kept], shares)) for each in (groups, table.steps)]
    errors = weight = 0.0
    for step in range(steps):
        for members, taken in margins * _SWEEPS:
            totals = np.bincount(members, expected).clip(min=1e-30)
            inputs -= (np.bincount(members, expected * inputs) / totals)[members]
            expected *= (taken / totals)[members]
        slopes = np.bincount(users, inputs * (shares - expected))
        errors = errors if step else float(slopes.sum() / np.sqrt(slopes @ slopes + 1e-6))
        change = np.clip(slopes.sum() / (expected @ inputs**2 + 1e-6), -_LONGEST_STEP, _LONGEST_STEP)
        weight += float(change)
        expected *= np.exp(change * inputs)
    return errors, weight
