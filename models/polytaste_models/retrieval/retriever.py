"""From histories to candidates: score, leave out what is not eligible, and ask each sub-profile."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from polytaste_models.arrays.dense import strike
from polytaste_models.arrays.jit import Plain, kernel
from polytaste_models.arrays.rows import Floats, Indices, Mask, Rows
from polytaste_models.arrays.spans import Spans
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
        if len(self.factors.indices) or len(self.aversions.indices):
            lower(scores, self.factors[:], self.aversions[:], catalogue.categories.members[:])


@kernel
def lower(scores: Floats, plain_factors: Plain, aversions: Plain, members: Plain) -> None:
    factors = Rows(*plain_factors)
    for user in range(len(scores)):
        for entry in range(factors.indptr[user], factors.indptr[user + 1]):
            if scores[user, factors.indices[entry]] > 0:
                scores[user, factors.indices[entry]] *= factors.values[entry]
    lower_scores(scores, Rows(*aversions), Spans(*members))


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
    ) -> CandidateLists:
        """The best `depth` eligible items and, `with_lists`, each sub-profile's. This spoils `scores`."""
        values, likes = scores
        scope.strike(values)
        tastes = tastes_of(liked, catalogue.categories.of_items, self.most_tastes)
        if np.count_nonzero(likes) < len(likes):
            tastes = Rows(*or_usual(tastes[:], likes, self.usual_tastes[:]))
        tastes = lower_tastes(tastes, scope.aversions)
        if with_lists:
            lists = self._lists(scores, liked, catalogue, tastes, scope.factors)
        else:
            lists = Rows(
                np.zeros(len(tastes.indices) + 1, np.int64), tastes.indices[:0], tastes.values[:0], 0
            )
        found = assemble(values, depth, likes, tastes, lists)
        if scope.boosts is None:
            return found
        lifted = best_boosted(values, scope.boosts, depth, FLOOR)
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


@kernel
def or_usual(plain_tastes: Plain, likes: Indices, plain_usual: Plain) -> Plain:
    """The tastes, with the one row of usual ones for each user whose count of likes is 0."""
    tastes, usual, end = Rows(*plain_tastes), Rows(*plain_usual), 0
    size, indptr = len(tastes.indices) + len(likes) * len(usual.indices), np.zeros(len(likes) + 1, np.int64)
    indices, values = np.empty(size, np.int32), np.empty(size, np.float32)
    for user in range(len(likes)):
        source, row = (tastes, user) if likes[user] else (usual, 0)
        for entry in range(source.indptr[row], source.indptr[row + 1]):
            indices[end], values[end], end = source.indices[entry], source.values[entry], end + 1
        indptr[user + 1] = end
    return indptr, indices[:end], values[:end], tastes.width
