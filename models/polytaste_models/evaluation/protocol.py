"""The rules of an experiment: how data is split, whose lists are judged, and which items compete."""

from typing import Literal, NamedTuple

import numpy as np

from polytaste_models.arrays.rows import Indices
from polytaste_models.data.dataset import Dataset
from polytaste_models.data.items import Item
from polytaste_models.data.meaning import Preferences
from polytaste_models.errors import ModelError
from polytaste_models.evaluation import splits
from polytaste_models.evaluation.relevance import category_rows, judged_users, most_diverse_users


class Trial(NamedTuple):
    """One fold, ready to be run."""

    split: splits.Split
    users: Indices
    excluded: list[Item]
    """Items to hide from every list."""


class Protocol(NamedTuple):
    split: Literal["random", "temporal"] = "random"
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

    def trial(self, dataset: Dataset, fold: int = 0) -> Trial:
        if len(dataset.log.item) == 0:
            raise ModelError("there are no events to evaluate on; import some first")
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

    def _divide(self, dataset: Dataset, fold: int) -> splits.Split:
        if self.split == "temporal":
            if self.folds > 1:
                raise ModelError("a temporal split has one fold; use a random split for cross-validation")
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
