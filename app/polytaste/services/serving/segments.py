"""What people with the same attributes like more, or less, than people in general do."""

import threading
import time
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime
from typing import NamedTuple

import numpy as np

from polytaste.services.serving.tail import Tail
from polytaste.store.changes import User, user_digest
from polytaste_models import Pipeline
from polytaste_models.arrays.rows import Floats, Rows, gather
from polytaste_models.data.attributes import Value, Values

FEWEST_PEOPLE = 20
"""In a smaller segment, one person's history could show through."""
_PRIOR_FANS = 20.0
"""Added to an item's fans in a segment, and to those expected there. Chosen on validation users."""
_BANDS = 4
"""Numbers and times are cut into so many bands of about as many people each."""
_MOST_SEGMENTS = 8
"""Of one person. Each costs a pass over the catalogue for every list."""
_MOST_USERS, _MOST_EVENTS, _MOST_VALUES = 200_000, 2_000_000, 500_000
"""A census looks no further, which takes about a second."""
_CACHED_BYTES = 64 * 2**20
_REST = 50
"""A census that writes have outdated serves for so many times as long as it took."""

Segment = tuple[str, str | int]
"""An attribute's name, and a value of it or the number of a band."""


class Census:
    """The likes of a sample of the trained users who have attributes, by segment."""

    def __init__(self, pipeline: Pipeline, sample: Mapping[int, Values]) -> None:
        """`sample` goes by place in the trained histories."""
        items = len(pipeline.catalogue.trained.popularity)
        log = pipeline.histories.take(np.fromiter(sample, np.int32, len(sample)))
        self._likes: Rows = pipeline.model.meaning.preferences(log, items).likes
        self._fans = np.bincount(self._likes.indices, minlength=items)
        liking = np.flatnonzero(np.diff(self._likes.indptr)).tolist()
        values = list(sample.values())
        self._edges = _edges([values[row] for row in liking])
        members = defaultdict(list)
        for row in liking:
            for segment in self._segments(values[row]):
                members[segment].append(row)
        # A segment of nearly everyone would tell of the few who are outside it.
        self._members = {
            segment: np.array(rows, np.int32)
            for segment, rows in members.items()
            if FEWEST_PEOPLE <= len(rows) <= len(liking) - FEWEST_PEOPLE
        }
        self._logs: dict[Segment, Floats] = {}
        self._room = max(_CACHED_BYTES // (4 * max(items, 1)), _MOST_SEGMENTS)
        self._lock = threading.Lock()

    def is_ready(self, values: Values) -> bool:
        return all(segment in self._logs for segment in self._counted(values))

    def lift(self, values: Values) -> Floats | None:
        """For each trained item. Attributes tend to say the same thing, so each further one counts less."""
        logs = [self._log_lift(segment) for segment in self._counted(values)]
        return np.exp(sum(logs[1:], logs[0]) * np.float32(len(logs) ** -0.5)) if logs else None

    def _counted(self, values: Values) -> list[Segment]:
        """The narrowest of someone's segments that are large enough."""
        found = (segment for segment in self._segments(values) if segment in self._members)
        return sorted(found, key=lambda segment: (len(self._members[segment]), str(segment)))[:_MOST_SEGMENTS]

    def _segments(self, values: Values) -> Iterator[Segment]:
        for name, value in values.items():
            if (number := _number(value)) is not None:
                yield name, bisect_right(self._edges.get(name, ()), number)
            else:
                yield from (
                    (name, str(each)) for each in (set(value) if isinstance(value, list) else [value])
                )

    def _log_lift(self, segment: Segment) -> Floats:
        if (found := self._logs.get(segment)) is None:
            liked = self._likes.indices[gather(self._likes.indptr, self._members[segment])[1]]
            fans = np.bincount(liked, minlength=len(self._fans))
            expected = self._fans * (len(liked) / len(self._likes.indices))
            found = np.log((fans + _PRIOR_FANS) / (expected + _PRIOR_FANS)).astype(np.float32)
            with self._lock:
                self._logs[segment] = found
                if len(self._logs) > self._room:
                    del self._logs[next(iter(self._logs))]
        return found


class _Taken(NamedTuple):
    census: Census
    basis: tuple[object, ...]
    writes: int
    rests_until: float


class Segments:
    """Keeps a census of one version's trained users in step with their attributes."""

    def __init__(self, users: Mapping[str, User], tail: Tail) -> None:
        """`users` goes by digest, and may change."""
        self._users, self._tail = users, tail
        self._writes = 0
        self._taken: _Taken | None = None
        self._lock = threading.Lock()

    def outdate(self) -> None:
        self._writes += 1

    def at_once(self, pipeline: Pipeline) -> Census | None:
        """The census, unless it must be taken anew. After an erasure it must be, without delay."""
        taken = self._taken
        if taken is None or taken.basis != self._basis(pipeline):
            return None
        return taken.census if taken.writes == self._writes or time.monotonic() < taken.rests_until else None

    def census(self, pipeline: Pipeline) -> Census:
        if found := self.at_once(pipeline):
            return found
        with self._lock:
            if found := self.at_once(pipeline):
                return found
            basis, writes, start = self._basis(pipeline), self._writes, time.monotonic()
            census, end = Census(pipeline, self._sample(pipeline)), time.monotonic()
            self._taken = _Taken(census, basis, writes, end + _REST * (end - start))
            return census

    def _basis(self, pipeline: Pipeline) -> tuple[object, ...]:
        return pipeline.histories, pipeline.model.meaning, self._tail.state[1]

    def _sample(self, pipeline: Pipeline) -> dict[int, Values]:
        """In the order of the ids' hashes, which is as good as random and the same on every server."""
        histories, sample, events, values = pipeline.histories, {}, 0, 0
        for place in histories.user_ids.owners[:_MOST_USERS].tolist():
            digest = user_digest(histories.user_ids[place])
            user = self._users.get(digest)
            if user and user.attributes and digest not in self._tail.erased_users:
                sample[place] = user.attributes
                events += histories.length(place)
                values += sum(len(each) if isinstance(each, list) else 1 for each in user.attributes.values())
                if events >= _MOST_EVENTS or values >= _MOST_VALUES:
                    break
        return sample


def _number(value: Value) -> float | None:
    if isinstance(value, datetime):
        return value.timestamp()
    return value if isinstance(value, int | float) and not isinstance(value, bool) else None


def _edges(people: Sequence[Values]) -> dict[str, list[float]]:
    """Where each band but the first begins. Equal values share a band."""
    numbers = defaultdict(list)
    for values in people:
        for name, value in values.items():
            if (number := _number(value)) is not None:
                numbers[name].append(number)
    edges = {}
    for name, found in numbers.items():
        distinct, counts = np.unique(found, return_counts=True)
        bands = (counts.cumsum() - counts / 2) * _BANDS // len(found)
        edges[name] = distinct[1:][np.diff(bands) > 0].tolist()
    return edges
