"""Accuracy and diversity of recommendation lists, at a cut-off k. An empty list scores 0 and is counted.

ndcg                gain 2^r − 1, discount 1/log2(rank + 1)
precision, recall   relevant items in the list over k, and over all of the user's relevant items
alpha_ndcg          Clarke et al. (2008), α = 0.5, binary relevance, greedy ideal list
err_ia              Σ_c p(c|u) ERR_c, stopping with probability (2^r − 1)/2^rmax; not normalised
s_recall            share of all categories that the list holds, relevant or not
topic_coverage      share of the categories of the user's history that the list holds
ild, dispersion     mean and least distance between two listed items
look_alikes         share of the first ten whose categories have a Jaccard index of 2/3 with an earlier one's
families            1 if four of the first ten are of one family: titles that share half of their words
categories_per_item mean number of categories of the first ten
novelty             mean −log2 of the share of training users who have seen the item
catalogue_coverage  share of the items that are in some list
gini                inequality of how often items are listed: 0 is even, near 1 is the same few
"""

from collections.abc import Iterable, Mapping
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from polytaste_models.arrays.rows import Doubles, Floats, Indices, Rows
from polytaste_models.arrays.runner import spans
from polytaste_models.data.feedback import TOP
from polytaste_models.data.meaning import Preferences
from polytaste_models.errors import ModelError
from polytaste_models.evaluation.metric_kernels import (
    ALPHA,
    Lists,
    cascade,
    count_categories,
    greedy_ideal,
    jaccard_distances,
)
from polytaste_models.evaluation.relevance import grades, taste_shares
from polytaste_models.evaluation.splits import Split
from polytaste_models.rerankers.variety import SCREEN, title_words

_VISIBLE = ("look_alikes", "families", "categories_per_item")
PER_USER = (
    *("ndcg", "precision", "recall", "alpha_ndcg", "err_ia"),
    *("s_recall", "topic_coverage", "ild", "dispersion", "novelty"),
    *_VISIBLE,
)
OVERALL = ("catalogue_coverage", "gini")
METRICS = PER_USER + OVERALL

_ALIKE, _FAMILY = 2 / 3, 4


class Judge:
    """Scores lists for some users of a split. What a metric needs is prepared on its first use, once.

    `categories` is item x category. Distance is 1 − cosine where `vectors` are given, else 1 − Jaccard.
    """

    def __init__(
        self,
        split: Split,
        users: ArrayLike,
        categories: Rows,
        k: int = 20,
        vectors: Floats | None = None,
        min_rating: float | None = None,
    ) -> None:
        self.split, self.categories, self.k, self.vectors = split, categories, k, vectors
        self.users: Indices = np.asarray(users, np.int32)
        owners = self.users if split.owners is None else split.owners[self.users]
        self.people, self._people, self._steps = np.unique(owners, return_inverse=True, return_counts=True)
        """Whom `per_user` is about. In a replay, each has the mean of their steps."""
        self.relevant = grades(split.test, min_rating).take(self.users)
        self._discount = 1 / np.log2(np.arange(k) + 2)
        # The last key is a sentinel, so that a search never lands outside.
        keys = self.relevant.owners.astype(np.int64) * categories.count + self.relevant.indices
        self._keys = np.append(keys, np.iinfo(np.int64).max)
        self._gains = np.append(np.exp2(self.relevant.values.astype(float)) - 1, 0)

    def per_user(self, lists: Lists, metrics: Iterable[str] = PER_USER) -> dict[str, Doubles]:
        """One value per user and metric. Row n of `lists` belongs to `users[n]` and is padded with -1."""
        wanted, lists = list(metrics), self._cut(lists)
        if unknown := [name for name in wanted if name not in PER_USER]:
            raise ModelError(f"unknown metric {unknown[0]!r}; choose from {', '.join(METRICS)}")
        keys = np.arange(len(lists))[:, None] * self.categories.count + lists
        found = np.searchsorted(self._keys, keys)
        hits = (self._keys[found] == keys) & (lists >= 0)
        gains = self._gains[found] * hits
        values = {
            "precision": hits.sum(axis=1) / self.k,
            "recall": _ratio(hits.sum(axis=1), self.relevant.lengths),
        }
        if "ndcg" in wanted:
            values["ndcg"] = _ratio(gains @ self._discount, self._ideal_dcg)
        if "alpha_ndcg" in wanted:
            values["alpha_ndcg"] = _ratio(self._alpha_dcg(lists, hits * ALPHA), self._ideal_alpha_dcg)
        if "err_ia" in wanted:
            stops = self._cascade(lists, gains / 2**self._top_grade, self._shares)
            values["err_ia"] = stops @ (1 / np.arange(1, self.k + 1))
        if "s_recall" in wanted or "topic_coverage" in wanted:
            values["s_recall"], values["topic_coverage"] = self._coverage(lists)
        if "ild" in wanted or "dispersion" in wanted:
            values["ild"], values["dispersion"] = self._spread(lists)
        if "novelty" in wanted:
            listed = lists >= 0
            values["novelty"] = _ratio((self._surprise[lists] * listed).sum(axis=1), listed.sum(axis=1))
        visible = zip(_VISIBLE, (self._look_alikes, self._families, self._categories_per_item), strict=True)
        values |= {name: measure(lists[:, :SCREEN].copy()) for name, measure in visible if name in wanted}
        if self.split.owners is not None:
            values = {name: np.bincount(self._people, values[name]) / self._steps for name in wanted}
        return {name: values[name] for name in wanted}

    def overall(self, lists: Lists) -> dict[str, float]:
        """The metrics that belong to all the lists together."""
        lists = self._cut(lists)
        shown = np.sort(np.bincount(lists[lists >= 0], minlength=self.categories.count))
        size, total = len(shown), int(shown.sum())
        if total == 0:
            return dict.fromkeys(OVERALL, 0.0)
        gini = (2.0 * np.arange(1, size + 1) - size - 1) @ shown / (size * total)
        return {"catalogue_coverage": float(np.count_nonzero(shown) / size), "gini": float(gini)}

    def means(self, lists: Lists, metrics: Iterable[str] = METRICS) -> dict[str, float]:
        wanted = list(metrics)
        values = averages(self.per_user(lists, [name for name in wanted if name not in OVERALL]))
        if len(values) < len(wanted):
            values |= self.overall(lists)
        return {name: values[name] for name in wanted}

    def _cut(self, lists: Lists) -> Lists:
        # The kernels do not check bounds.
        if len(lists) != len(self.users) or lists.max(initial=-1) >= self.categories.count:
            raise ModelError("lists need one row per judged user, and positions within the catalogue")
        cut = np.full((len(lists), self.k), -1, np.int32)
        cut[:, : lists.shape[1]] = lists[:, : self.k]
        return cut

    def _cascade(self, lists: Lists, stop: Doubles, weights: Rows) -> Doubles:
        gains = np.zeros(lists.shape)
        cascade(lists, stop, self.categories, weights, np.zeros(self.categories.width), gains)
        return gains

    def _alpha_dcg(self, lists: Lists, stop: Doubles) -> Doubles:
        return self._cascade(lists, stop, self._relevant_categories) @ self._discount

    def _coverage(self, lists: Lists) -> tuple[Doubles, Doubles]:
        counts, last_user = np.zeros((2, len(lists))), np.full(self.categories.width, -1, np.int32)
        count_categories(lists, self.categories, self._shares, last_user, counts)
        return _ratio(counts[0], self._category_count), _ratio(counts[1], self._shares.lengths)

    def _spread(self, lists: Lists) -> tuple[Doubles, Doubles]:
        mean, least = np.zeros(len(lists)), np.zeros(len(lists))
        first, second = np.triu_indices(self.k, 1)
        for start, stop in spans(len(lists), self.k**2):
            block = lists[start:stop]
            paired = (block[:, first] >= 0) & (block[:, second] >= 0)
            distances = self._distances(block)[:, first, second]
            mean[start:stop] = _ratio((distances * paired).sum(axis=1), paired.sum(axis=1))
            least[start:stop] = distances.min(axis=1, where=paired, initial=2) * paired.any(axis=1)
        return mean, least

    def _look_alikes(self, lists: Lists) -> Doubles:
        known = (lists >= 0) & (self.categories.lengths[lists] > 0)
        alike = np.triu(_jaccard(lists, self.categories) >= _ALIKE - 1e-9, 1).any(axis=1) & known
        return _ratio(alike.sum(axis=1), (lists >= 0).sum(axis=1))

    def _families(self, lists: Lists) -> Doubles:
        """An item and three others that each share at least half of the two titles' mean number of words."""
        known = (lists >= 0) & (self._title_words.lengths[lists] > 0)
        related = (
            np.triu(_jaccard(lists, self._title_words) >= 1 / 3 - 1e-9, 1) & known[:, None] & known[..., None]
        )
        return np.asarray((related.sum(axis=1) + related.sum(axis=2)).max(axis=1) >= _FAMILY - 1, float)

    def _categories_per_item(self, lists: Lists) -> Doubles:
        return _ratio((self.categories.lengths[lists] * (lists >= 0)).sum(axis=1), (lists >= 0).sum(axis=1))

    @cached_property
    def _title_words(self) -> Rows:
        return title_words([item.title for item in self.split.train.items])[0]

    def _distances(self, lists: Lists) -> Doubles:
        distances = np.zeros((len(lists), self.k, self.k))
        if self.vectors is None:
            jaccard_distances(lists, self.categories, np.zeros(self.categories.width, np.int32), distances)
        else:
            listed = self.vectors[lists]
            listed /= np.linalg.norm(listed, axis=2, keepdims=True).clip(min=1e-12)
            distances += (1 - listed @ listed.transpose(0, 2, 1)).clip(0, 2)
        return distances

    @cached_property
    def _training(self) -> Preferences:
        return self.split.train.preferences()

    @cached_property
    def _shares(self) -> Rows:
        return taste_shares(grades(self._training).take(self.users), self.categories)

    @cached_property
    def _relevant_categories(self) -> Rows:
        """Weight 1 on each category of a user's relevant items."""
        present = taste_shares(self.relevant.with_values(np.ones(len(self.relevant.values))), self.categories)
        return present.with_values(np.ones(len(present.values)))

    @cached_property
    def _category_count(self) -> int:
        return int(np.count_nonzero(self.categories.column_counts()))

    @cached_property
    def _top_grade(self) -> float:
        implicit = np.isnan(self.split.test.rating).all() and (
            self.split.owners is not None or np.isnan(self._training.rating).all()
        )
        return 1.0 if implicit else TOP

    @cached_property
    def _surprise(self) -> Doubles:
        """An item that nobody has seen counts as seen by one user."""
        seen = (self._training if self.split.crowd is None else self.split.crowd.preferences()).strength
        counts = np.bincount(seen.indices, minlength=self.categories.count).clip(min=1)
        return np.log2(_ratio(max(int(np.count_nonzero(seen.lengths)), 1), counts))

    @cached_property
    def _ideal_dcg(self) -> Doubles:
        relevant, gains = self.relevant, self._gains[:-1]
        rank = np.arange(len(gains)) - relevant.indptr[:-1].repeat(relevant.lengths)
        best_first = gains[np.lexsort((-gains, relevant.owners))]
        return relevant.row_sums(best_first * (rank < self.k) / np.log2(rank + 2))

    @cached_property
    def _ideal_alpha_dcg(self) -> Doubles:
        lists = np.full((len(self.users), self.k), -1, np.int32)
        bound = np.full(len(self.relevant.indices), np.inf)
        greedy_ideal(self.relevant, self.categories, np.ones(self.categories.width), bound, lists)
        return self._alpha_dcg(lists, np.where(lists >= 0, ALPHA, 0))


def _jaccard(lists: Lists, sets: Rows) -> Doubles:
    """[lists, earlier place, later place]"""
    distances = np.zeros((len(lists), lists.shape[1], lists.shape[1]))
    jaccard_distances(lists, sets, np.zeros(sets.width, np.int32), distances)
    return 1 - distances


def averages(per_user: Mapping[str, Doubles]) -> dict[str, float]:
    """The mean of each metric, and 0 where there are no users."""
    return {name: float(values.sum() / max(len(values), 1)) for name, values in per_user.items()}


def _ratio(top: ArrayLike, bottom: ArrayLike) -> Doubles:
    """top / bottom, where 0/0 is 0."""
    divisor = np.asarray(bottom, float)
    ratio: Doubles = np.asarray(top, float) / np.where(divisor > 0, divisor, 1)
    return ratio
