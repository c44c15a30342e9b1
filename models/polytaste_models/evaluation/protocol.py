"""The rules of an experiment: how data is split, whose lists are judged, and which items compete."""

from collections.abc import Iterator
from math import inf
from typing import Literal, NamedTuple

import numpy as np

from polytaste_models.arrays.rows import Indices
from polytaste_models.data.dataset import Dataset
from polytaste_models.data.feedback import Feedback
from polytaste_models.data.items import Item
from polytaste_models.data.meaning import Preferences
from polytaste_models.errors import ModelError
from polytaste_models.evaluation import splits
from polytaste_models.evaluation.relevance import category_rows, judged_users, most_diverse_users
from polytaste_models.evaluation.replay import Question, Replay
from polytaste_models.names import Seen
from polytaste_models.pipeline import Pipeline
from polytaste_models.query import Profile

Kind = Literal["random", "temporal", "replay", "buy-again"]

_REPLAY_SHARE, _REPLAY_K = 0.1, 10
"""A replay holds back less than a split does, since its model grows stale over that time."""
STEPS_PER_USER = {"replay": 10, "buy-again": 3}
"""So that the most active users do not take up the whole run."""


class Trial(NamedTuple):
    """One fold, ready to be run."""

    split: splits.Split
    users: Indices
    excluded: list[Item]
    """Items to hide from every list."""
    replay: Replay | None = None
    seen: Seen = "exclude"

    @property
    def train(self) -> Dataset:
        return self.replay.train if self.replay else self.split.train

    def questions(self, pipeline: Pipeline) -> Iterator[Question]:
        """What the list of each of `users` is asked with."""
        if self.replay:
            return self.replay.take(self.users.astype(np.int64)).questions(pipeline)
        return (Question(Profile(user)) for user in self.users.tolist())


class Protocol(NamedTuple):
    split: Kind = "random"
    """`buy-again` is a replay in which the repeats are to be foreseen."""
    folds: int = 1
    """1 holds back `test_share` once; more is cross-validation."""
    test_share: float = 0.2
    users: int | None = None
    """At most how many users are judged in a fold."""
    most_diverse: bool = False
    """Judge the users with the broadest tastes, instead of a random sample."""
    test_items: bool = False
    """Rank only the items that someone has in the test data."""
    k: int = 20
    min_rating: float | None = None
    seed: int = 0

    def settled(
        self, dataset: Dataset, split: Kind | None, test_share: float | None, k: int | None
    ) -> "Protocol":
        """With these, or else what is usual: a replay, where the data and the other rules allow one."""
        if split is None:
            replayable = (
                self.folds == 1
                and not self.most_diverse
                and not self.test_items
                and splits.has_usable_times(dataset)
            )
            start = splits.time_at(dataset, 1 - (test_share or _REPLAY_SHARE)) if replayable else inf
            split = (
                "replay"
                if start < inf and len(Replay.of(dataset, Feedback(), start, inf).users)
                else "random"
            )
        usual = (_REPLAY_SHARE, _REPLAY_K) if split in STEPS_PER_USER else (self.test_share, self.k)
        return self._replace(
            split=split, test_share=usual[0] if test_share is None else test_share, k=k or usual[1]
        )

    def trial(self, dataset: Dataset, fold: int = 0) -> Trial:
        if len(dataset.log.item) == 0:
            raise ModelError("there are no events to evaluate on; import some first")
        if self.split != "random" and self.folds > 1:
            raise ModelError(f"a {self.split} split has one fold; use a random split for cross-validation")
        if self.split in STEPS_PER_USER:
            return self._replay(dataset)
        split = _without_hidden(self._divide(dataset, fold))
        users = judged_users(split, None if self.most_diverse else self.users, self.seed, self.min_rating)
        if len(users) == 0:
            raise ModelError("no user has both training events and a relevant test item in this split")
        if self.most_diverse:
            categories = category_rows(dataset.items)
            if categories.width == 0:
                raise ModelError("the most diverse users cannot be chosen, since no item has a category")
            users = most_diverse_users(split.train, users, categories, self.users or len(users))
        untested = (
            np.flatnonzero(split.test.strength.column_counts() == 0).tolist() if self.test_items else ()
        )
        return Trial(split, users, [dataset.items[position]._replace(hidden=True) for position in untested])

    def _replay(self, dataset: Dataset) -> Trial:
        if self.most_diverse or self.test_items:
            raise ModelError("a replay judges a sample of the users on all items; use a random split")
        start, again = splits.start_of_last(dataset, self.test_share, "a replay"), self.split == "buy-again"
        replay = Replay.of(dataset, Feedback(), start, inf, "repeats" if again else "new")
        replay = replay.sample(STEPS_PER_USER[self.split], self.seed, users=self.users)
        split = replay.split(self.min_rating)
        steps = judged_users(split)
        if not len(steps):
            taken = "repeats an item" if again else "likes a new item after earlier events"
            raise ModelError(f"no user {taken} in the last {self.test_share:.0%} of the events")
        return Trial(split, steps, [], replay, "only" if again else "exclude")

    def _divide(self, dataset: Dataset, fold: int) -> splits.Split:
        if self.split == "temporal":
            return splits.temporal_split(dataset, self.test_share)
        if self.folds > 1:
            return splits.fold(dataset, fold, self.folds, self.seed)
        return splits.random_split(dataset, self.test_share, self.seed)


PAPER = Protocol(folds=5, users=500, most_diverse=True, test_items=True)
"""What Vargas and Castells (2013) did on MovieLens 1M."""


def _without_hidden(split: splits.Split) -> splits.Split:
    """No list may hold a hidden or deleted item, so none is marked down for missing one."""
    test = split.test
    keep = ~np.array([item.hidden for item in split.train.items])[test.strength.indices]
    return split._replace(test=Preferences(test.strength.where(keep), test.rating[keep], test.time[keep]))
