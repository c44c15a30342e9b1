"""From histories to candidates: score, leave out what is not eligible, and ask each sub-profile."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from polytaste_models.arrays.dense import strike
from polytaste_models.arrays.rows import Floats, Indices, Mask, Rows
from polytaste_models.catalogue.catalogue import Catalogue
from polytaste_models.ranking.aversion import lower_scores, lower_tastes
from polytaste_models.ranking.boost import FLOOR, best_boosted
from polytaste_models.recommenders.base import Scorer
from polytaste_models.retrieval.candidates import CandidateLists, assemble, widened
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
    boosts: Floats | None = None
    """A factor for each item. The best by boosted score become candidates too, with their raw scores."""

    def strike(self, scores: Floats) -> None:
        strike(scores, self.blocked, self.barred)

    def lower(self, scores: Floats, catalogue: Catalogue) -> None:
        """Multiply the positive scores by their factors."""
        if len(self.factors.indices):
            at = self.factors.owners, self.factors.indices
            scores[at] *= np.where(scores[at] > 0, self.factors.values, 1)
        if len(self.aversions.indices):
            lower_scores(scores, self.aversions, catalogue.categories.members)

    def factors_at(self, items: Rows, catalogue: Catalogue) -> Floats:
        if not len(self.factors.indices) and not len(self.aversions.indices):
            return np.ones(len(items.indices), np.float32)
        factors = np.ones((items.count, items.width), np.float32)
        self.lower(factors, catalogue)
        return factors[items.owners, items.indices]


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
        self, likes: Rows, catalogue: Catalogue, scope: Scope, popularity: Floats | None = None
    ) -> Scores:
        """Every item's score, eligible or not. `popularity` serves histories that say nothing."""
        scores = Scores(*score_items(self.scorer, likes, catalogue, popularity))
        scope.lower(scores.values, catalogue)
        return scores

    def select(
        self,
        scores: Scores,
        liked: Rows,
        catalogue: Catalogue,
        scope: Scope,
        depth: int,
        with_lists: bool,
        recent: Rows | None = None,
        floor: float = FLOOR,
    ) -> CandidateLists:
        """The best `depth` eligible items and, `with_lists`, each sub-profile's. This spoils `scores`.

        Tastes come from all that is `liked`, and so do sub-profiles, unless `recent` likes are given.
        `floor` is that of boosts.
        """
        values, likes = scores
        scope.strike(values)
        tastes = tastes_of(liked, catalogue.categories.of_items, self.most_tastes)
        if np.count_nonzero(likes) < len(likes):
            tastes = Rows.stack([tastes, self.usual_tastes]).take(
                np.where(likes, np.arange(len(likes)), len(likes))
            )
        tastes = lower_tastes(tastes, scope.aversions)
        if with_lists:
            lists = self._lists(scores, liked if recent is None else recent, catalogue, tastes, scope.factors)
        else:
            lists = Rows(
                np.zeros(len(tastes.indices) + 1, np.int64), tastes.indices[:0], tastes.values[:0], 0
            )
        found = assemble(values, depth, likes, tastes, lists)
        if scope.boosts is None:
            return found
        lifted = best_boosted(values, scope.boosts, depth, floor)
        return found._replace(items=Rows(*widened(found.items[:], lifted[:], values)))

    def _lists(self, scores: Scores, liked: Rows, catalogue: Catalogue, tastes: Rows, factors: Rows) -> Rows:
        categories = catalogue.categories
        likes = catalogue.in_trained_items(split(liked, categories.of_items, tastes))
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
