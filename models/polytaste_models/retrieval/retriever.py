"""From histories to candidates: score, leave out what is not eligible, and ask each sub-profile."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from polytaste_models.arrays.dense import strike
from polytaste_models.arrays.rows import Floats, Indices, Mask, Rows
from polytaste_models.catalogue.catalogue import Catalogue
from polytaste_models.data.meaning import History
from polytaste_models.ranking.aversion import lower_scores, lower_tastes
from polytaste_models.recommenders.base import Scorer
from polytaste_models.retrieval.candidates import CandidateLists, assemble
from polytaste_models.retrieval.pools import Pool, Subprofiles
from polytaste_models.retrieval.scores import score_items
from polytaste_models.retrieval.subprofiles import split, tastes_of


class Scope(NamedTuple):
    """What the stages before and after tell retrieval, so that its candidates are the right ones."""

    blocked: Mask
    """Items that nobody may be shown."""
    barred: Rows
    """Each user's further ones."""
    factors: Rows
    """User x item: the rank stage's factors on scores. They count before the cut, which they can change."""
    aversions: Rows
    """User x category: likewise."""


class Scores(NamedTuple):
    """[users, items], and how many likes each row rests on."""

    values: Floats
    likes: Indices


@dataclass(frozen=True, eq=False)
class Retriever:
    scorer: Scorer
    pool: Pool
    usual_tastes: Rows
    """One row: p(c) over everybody's likes, for those who have no history."""
    most_tastes: int
    taste_depth: int

    def score(
        self, history: History, catalogue: Catalogue, scope: Scope, popularity: Floats | None = None
    ) -> Scores:
        """Every item's score, eligible or not. `popularity` serves histories that say nothing."""
        values, likes = score_items(self.scorer, history.likes, catalogue, popularity)
        if len(scope.factors.indices):
            at = scope.factors.owners, scope.factors.indices
            values[at] *= np.where(values[at] > 0, scope.factors.values, 1)
        if len(scope.aversions.indices):
            lower_scores(values, scope.aversions, catalogue.categories.members)
        return Scores(values, likes)

    def select(
        self,
        scores: Scores,
        history: History,
        catalogue: Catalogue,
        scope: Scope,
        depth: int,
        with_lists: bool,
    ) -> CandidateLists:
        """The best `depth` eligible items and, `with_lists`, each sub-profile's. This spoils `scores`."""
        values, likes = scores
        strike(values, scope.blocked, scope.barred)
        tastes = tastes_of(history.likes, catalogue.categories.of_items, self.most_tastes)
        if np.count_nonzero(likes) < len(likes):
            tastes = Rows.stack([tastes, self.usual_tastes]).take(
                np.where(likes, np.arange(len(likes)), len(likes))
            )
        tastes = lower_tastes(tastes, scope.aversions)
        if with_lists:
            lists = self._lists(scores, history, catalogue, tastes, scope.factors)
        else:
            lists = Rows(
                np.zeros(len(tastes.indices) + 1, np.int64), tastes.indices[:0], tastes.values[:0], 0
            )
        return assemble(values, depth, likes, tastes, lists)

    def _lists(
        self, scores: Scores, history: History, catalogue: Catalogue, tastes: Rows, factors: Rows
    ) -> Rows:
        categories = catalogue.categories
        likes = catalogue.in_trained_items(split(history.likes, categories.of_items, tastes))
        subprofiles = Subprofiles(tastes, likes, scores.values, categories.members, self.taste_depth)
        personal = np.count_nonzero(scores.likes)
        if not personal:
            return subprofiles.best_by_base()
        lists = self.pool.lists(subprofiles, self.scorer)
        if len(factors.indices):
            dense = np.ones(scores.values.shape, np.float32)
            dense[factors.owners, factors.indices] = factors.values
            lists = lists.with_values(lists.values * dense[tastes.owners[lists.owners], lists.indices])
        if personal < len(scores.likes):
            rows = np.arange(lists.count) + lists.count * (scores.likes[tastes.owners] == 0)
            lists = Rows.stack([lists, subprofiles.best_by_base()]).take(rows)
        return lists
