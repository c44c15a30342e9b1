"""From raw events to r(u, i): how much a user likes an item.

Training, live histories and popularity all go through `Meaning`, so an event means the same to each.
"""

import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from polytaste_models.arrays.rows import Doubles, Floats, Indices, Mask, Offsets, Rows
from polytaste_models.data.digest import EXCLUDES, ROLE, WEIGHT, digest, liking
from polytaste_models.data.events import EVENT_TYPES, SHOWS, Event, usual_name
from polytaste_models.data.feedback import Feedback
from polytaste_models.data.histories import EVENT, LARGEST_VALUE, EventLog

OTHER_TYPE = ""
"""Stands for every type that is new since training and has no meaning of its own. No real one is empty."""
CLOCK_SKEW = 300
"""An event this many seconds ahead of the clock has happened all the same."""

DAY = 86_400


class Preferences(NamedTuple):
    """One entry per item that a user has dealt with, ascending. A positive strength is a like."""

    strength: Rows
    rating: Floats
    time: Doubles

    @property
    def likes(self) -> Rows:
        return self.strength.where(self.strength.values > 0)


class History(NamedTuple):
    """What some users did, one row each."""

    events: EventLog
    seen: Rows
    """The items that their events keep out of lists."""
    likes: Rows
    dislikes: Rows
    ignored: Rows
    """Other items that were shown since the user last responded to them, and how many times."""


@dataclass(frozen=True, eq=False)
class Meaning:
    feedback: Feedback
    """With what it leaves open settled."""
    type_names: Sequence[str]
    """What the type numbers of the trained events stand for."""

    def encode(self, events: Iterable[Event], positions: Indices, named: bool = False) -> NDArray[np.void]:
        """Events, with their items at these positions, as `EVENT` records.

        Those that are `named` in a request exclude their items, whatever their type.
        """
        numbers = self._numbers
        known, shift = numbers.get, len(numbers) if named else 0
        records = [
            (
                position,
                shift
                + (
                    number if (number := known(kind)) is not None else numbers[usual_name(kind) or OTHER_TYPE]
                ),
                min(max(value, -LARGEST_VALUE), LARGEST_VALUE),
                moment,
            )
            for position, (_, kind, value, moment) in zip(positions.tolist(), events, strict=True)
        ]
        return np.array(records, EVENT)

    def history(self, log: EventLog, items: int) -> History:
        seen, likes, dislikes, ignored, _, _ = self._digest(log, self._table, items)
        return History(log, Rows(*seen), Rows(*likes), Rows(*dislikes), Rows(*ignored))

    def preferences(self, log: EventLog, items: int) -> Preferences:
        seen, *_, ratings, times = self._digest(log, self._table[len(self._numbers) :], items)
        return Preferences(Rows(*seen), ratings, times)

    def fans(self, log: EventLog, items: int, since: float | None, until: float) -> Offsets:
        """For each item, how many of these users liked it at `until`, and last showed it from `since` on."""
        strength, _, times = self.preferences(log.where(~(log.time > until)), items)
        liked = strength.values > 0
        return np.bincount(
            strength.indices[liked if since is None else liked & (times >= since)], minlength=items
        )

    def liking(self, types: NDArray[np.int16], values: Floats) -> Mask:
        """Whether each event, taken alone, speaks for its item."""
        return liking(np.ascontiguousarray(types), np.ascontiguousarray(values), self._table, self._terms[1])

    def weights(self, types: NDArray[Any]) -> Floats:
        return self._table[:, WEIGHT].take(types)

    def roles(self, types: NDArray[Any]) -> NDArray[np.int8]:
        return self._table[:, ROLE].astype(np.int8).take(types)

    def _digest(self, log: EventLog, table: Floats, items: int) -> tuple[Any, ...]:
        return digest(log[:], table, items, *self._terms, time.time() + CLOCK_SKEW)

    @cached_property
    def _terms(self) -> tuple[tuple[float, float], float, float]:
        feedback = self.feedback
        return feedback.scale, feedback.lowest_like, (feedback.half_life_days or np.inf) * DAY

    @cached_property
    def _numbers(self) -> dict[str, int]:
        named = (*self.feedback.weights, *(self.feedback.excludes or ()))
        names = dict.fromkeys([*self.type_names, *EVENT_TYPES, *named, OTHER_TYPE])
        return {name: number for number, name in enumerate(names)}

    @cached_property
    def _table(self) -> Floats:
        """A row for each type, in the columns that `digest` names; then each again, as one that excludes."""
        table = np.array([self.feedback.describe(name) for name in self._numbers], np.float32)
        excluding = table.copy()
        excluding[:, EXCLUDES] = table[:, ROLE] != SHOWS
        return np.concatenate((table, excluding))
