"""A replay: train on the events before one moment, then ask for a list just before each later step.

A step is one user's events at one moment. Each list is made from all that came before it, the user's own
events and everybody's trends, as a server would have them.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np

from polytaste_models.arrays.rows import Doubles, Indices, Mask, Offsets, offsets
from polytaste_models.data.dataset import Dataset
from polytaste_models.data.events import SHOWS
from polytaste_models.data.feedback import Feedback
from polytaste_models.data.histories import EVENT, EventLog, number_pairs
from polytaste_models.data.meaning import Preferences
from polytaste_models.data.trends import Likes, Trends
from polytaste_models.evaluation.splits import Split
from polytaste_models.pipeline import Pipeline
from polytaste_models.query import Profile
from polytaste_models.sequence.steps import step_starts

Wanted = Literal["new", "repeats", "any"]
"""Which of a step's likes are to be foreseen: of items that the user had not met, had liked, or all."""


class Question(NamedTuple):
    """What a list is asked with."""

    profile: Profile
    at: float | None = None
    trends: Trends | None = None


@dataclass(frozen=True, eq=False)
class Replay:
    dataset: Dataset
    feedback: Feedback
    start: float
    """Training has the events before this time, and those of unknown time."""
    wanted: Mask
    """The events to foresee."""
    users: Indices
    firsts: Offsets
    stops: Offsets
    """Each step's user, and where its events are in the log. Steps are in time order."""

    @staticmethod
    def of(
        dataset: Dataset, feedback: Feedback, start: float, stop: float, wanted: Wanted = "new"
    ) -> "Replay":
        """Every step from `start` until before `stop` that follows earlier events and has a wanted one."""
        log = dataset.log
        edges = np.append(np.flatnonzero(step_starts(log)), len(log.item))
        firsts, marked = edges[:-1], _wanted(dataset, feedback, wanted)
        users, times = log.owners[firsts], log.time[firsts]
        asked = (
            (times >= start)
            & (times < stop)
            & (firsts > log.indptr[users])
            & (np.diff(offsets(marked)[edges]) > 0)
        )
        steps = np.flatnonzero(asked)[times[asked].argsort(kind="stable")]
        return Replay(dataset, feedback, start, marked, users[steps], firsts[steps], edges[1:][steps])

    def sample(
        self, per_user: int, seed: int, steps: int | None = None, users: int | None = None
    ) -> "Replay":
        """At most so many steps for each user, of at most so many users, and at most so many in all."""
        random = np.random.default_rng(seed)
        shuffled = random.permutation(len(self.users))
        by_user = shuffled[self.users[shuffled].argsort(kind="stable")]
        owners = self.users[by_user]
        kept = by_user[np.arange(len(owners)) - owners.searchsorted(owners) < per_user]
        kept = kept[np.isin(self.users[kept], random.permutation(np.unique(owners))[:users])]
        return self.take(np.sort(random.permutation(kept)[:steps]))

    def take(self, steps: Offsets) -> "Replay":
        return replace(self, users=self.users[steps], firsts=self.firsts[steps], stops=self.stops[steps])

    def only(self, wanted: Wanted) -> "Replay":
        """The same steps, with only these of their likes to foresee. Some may then have none."""
        return replace(self, wanted=_wanted(self.dataset, self.feedback, wanted))

    @cached_property
    def train(self) -> Dataset:
        return self.dataset.subset(~(self.dataset.log.time >= self.start))

    @property
    def times(self) -> Doubles:
        return self.dataset.log.time[self.firsts]

    def before(self) -> EventLog:
        """A row for each step: its user's earlier events."""
        return _rows(self.dataset.log, self.dataset.log.indptr[self.users], self.firsts)[0]

    def during(self) -> EventLog:
        """A row for each step: its wanted events."""
        log, source = _rows(self.dataset.log, self.firsts, self.stops)
        return log.where(self.wanted[source])

    def split(self, min_rating: float | None = None) -> Split:
        """With each step as a user of its own. Every like is as relevant as any other."""
        data = self.dataset
        strength, rating, time = data.meaning(self.feedback).preferences(self.during(), len(data.items))
        kept = ~(rating < (min_rating or 0) - 1e-4)
        test = Preferences(
            strength.where(kept), np.full(np.count_nonzero(kept), np.nan, np.float32), time[kept]
        )
        names = [data.user_ids[user] for user in self.users.tolist()]
        earlier = Dataset(names, data.items, data.type_names, self.before(), self.train.rating_scale)
        return Split(earlier, test, self.users, self.train)

    def questions(self, pipeline: Pipeline) -> Iterator[Question]:
        """One for each step, to a pipeline that was trained on `train`."""
        log, trends, counted = self.dataset.log, pipeline.model.trends, 0
        likes = Likes.of(log.where(log.time >= self.start), pipeline.model.meaning)
        likes = likes.where(likes.times.argsort(kind="stable"))
        for user, first, at in zip(
            self.users.tolist(), self.firsts.tolist(), self.times.tolist(), strict=True
        ):
            live = slice(log.indptr.item(user) + pipeline.histories.length(user), first)
            recent = np.empty(live.stop - live.start, EVENT)
            for name in EventLog._fields[1:]:
                recent[name] = getattr(log, name)[live]
            earlier = int(likes.times.searchsorted(at))
            trends, counted = trends and trends.added(likes.where(slice(counted, earlier))), earlier
            yield Question(Profile(user, recent if len(recent) else None), at, trends)


def _wanted(dataset: Dataset, feedback: Feedback, wanted: Wanted) -> Mask:
    log, meaning = dataset.log, dataset.meaning(feedback)
    liking = (
        meaning.liking(log.type, log.value)
        & ~np.array([item.hidden for item in dataset.items], np.bool_)[log.item]
    )
    if wanted == "any":
        return liking
    pairs, edges = number_pairs(log, len(dataset.items))
    counted = liking if wanted == "repeats" else meaning.roles(log.type) != SHOWS
    met = np.full(edges[-1], np.inf)
    np.minimum.at(met, pairs[counted], np.fmax(log.time[counted], -np.inf))
    found: Mask = liking & ((met[pairs] < log.time) == (wanted == "repeats"))
    return found


def _rows(log: EventLog, starts: Offsets, stops: Offsets) -> tuple[EventLog, Offsets]:
    """These spans of the events, a row each, and where each event comes from."""
    indptr = offsets(stops - starts)
    source = np.repeat(starts - indptr[:-1], stops - starts) + np.arange(indptr[-1])
    return EventLog(indptr, log.item[source], log.type[source], log.value[source], log.time[source]), source
