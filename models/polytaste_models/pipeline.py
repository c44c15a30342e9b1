"""The one object that is trained, saved, evaluated and served.

It joins three kinds of state, which change at different speeds, and runs the five stages over them:

    eligible -> retrieve -> rank -> diversify -> place
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from polytaste_models.catalogue.catalogue import Catalogue
from polytaste_models.catalogue.writing import write_items
from polytaste_models.data.events import Event
from polytaste_models.data.histories import Histories
from polytaste_models.data.items import Item
from polytaste_models.errors import ModelError
from polytaste_models.model import Model
from polytaste_models.query import ItemList, Profile, Query, Taste
from polytaste_models.rerankers import BASE_ORDER, Reranker, choose
from polytaste_models.retrieval.candidates import Candidates
from polytaste_models.retrieval.subprofiles import split, tastes_of
from polytaste_models.rules.eligible import blocked_items
from polytaste_models.rules.place import place, place_in_order
from polytaste_models.rules.reasons import explain
from polytaste_models.supply import Supply

_BATCH = 2_048
"""Profiles whose candidates are held at once: enough blocks for every core, in a few megabytes."""
_TRAINED_POPULARITY = 1e-3
"""Less than one event, so that the trained popularity only breaks ties between given counts."""


@dataclass(frozen=True, eq=False)
class Pipeline:
    model: Model
    catalogue: Catalogue
    histories: Histories

    def profile(self, user_id: str | None, recent: Sequence[Event] = ()) -> Profile:
        """A user's trained history, if they have one, and `recent`. Unknown items are left out."""
        user = None if user_id is None else self.histories.user_ids.position(user_id)
        if not recent:
            return Profile(user)
        positions = self.catalogue.ids.positions([each.item_id for each in recent])
        events = self.model.meaning.encode(recent, positions).compress(positions >= 0)
        return Profile(user, events if len(events) else None)

    def similar(self, item_id: str) -> Profile:
        """Someone who likes this item and nothing else."""
        position = self.catalogue.ids.position(item_id)
        if position is None:
            raise ModelError(f"unknown item {item_id!r}")
        liked = Event(item_id, "rating", self.model.meaning.feedback.scale[1])
        return Profile(recent=self.profile(None, [liked]).recent, anchor=position)

    def popular(self, counts: ArrayLike | None = None) -> Profile:
        """Nobody in particular, ranked by `counts` per item if given."""
        if counts is None:
            return Profile()
        scores, trained = np.zeros(len(self.catalogue), np.float32), self.catalogue.trained.popularity
        scores[: np.size(counts)] = counts
        scores[: len(trained)] += _TRAINED_POPULARITY * trained
        return Profile(popularity=scores / scores.max())

    def recommend(self, profile: Profile, query: Query = Query()) -> ItemList:  # noqa: B008
        algorithm, lam, reranker = self._settle(query)
        by_vector = (query.distance or self.model.config.diversity.distance) == "vector"
        blocked = blocked_items(self.catalogue, query, profile.anchor)
        candidates = self.supply.candidates(profile, query, blocked, reranker)
        if lam == "auto":
            lam = self.model.defaults.personal_lambda(candidates)
        if query.aspects == "all" and candidates.likes and not reranker.uses_lists:
            candidates = self._with_all_tastes(candidates, profile)
        ranked = reranker.rank(candidates, self.model.ranker, self.catalogue.vectors if by_vector else None)
        picks = reranker(ranked, query.n, lam)
        explanation = None
        if query.explain:
            likes, scorer = self.supply.history(profile).likes, self.model.retriever.scorer
            explanation = explain(self.catalogue, scorer, likes, candidates, picks, by_vector)
        return place(candidates, picks, algorithm, lam, explanation)

    def recommend_many(self, profiles: Iterable[Profile], query: Query = Query()) -> Iterator[ItemList]:  # noqa: B008
        """`recommend` for each profile in turn, with trained users scored together on all cores."""
        remaining, (algorithm, lam, reranker) = iter(profiles), self._settle(query)
        blocked = blocked_items(self.catalogue, query)
        while batch := list(islice(remaining, _BATCH)):
            placed: dict[Profile, ItemList] = {}
            if reranker is BASE_ORDER and lam != "auto" and not query.explain:
                # With nothing to rank or diversify, the candidates are the list.
                chosen, blocks = self.supply.best(batch, query, blocked)
                lists = (each for block in blocks for each in place_in_order(block, algorithm, lam))
                placed.update(zip(chosen, lists, strict=True))
            else:
                self.supply.prefetch(batch, query, reranker)
            yield from (placed.get(profile) or self.recommend(profile, query) for profile in batch)

    def tastes(self, profile: Profile) -> list[Taste]:
        likes, categories = self.supply.history(profile).likes, self.catalogue.categories
        tastes = tastes_of(likes, categories.of_items, self.model.retriever.most_tastes)
        subprofiles, found = split(likes, categories.of_items, tastes), []
        for row, name in enumerate(categories.names.take(tastes.indices)):
            items, strengths = subprofiles.row(row)
            found.append(
                Taste(name, tastes.values.item(row), items[np.argsort(-strengths, kind="stable")].tolist())
            )
        return found

    def with_items(self, items: Iterable[Item]) -> "Pipeline":
        """With new or changed items, each given whole."""
        return Pipeline(self.model, write_items(self.catalogue, items), self.histories)

    def with_defaults(self, algorithm: str | None, lam: float | Literal["auto"] | None) -> "Pipeline":
        """With other served defaults; None keeps one."""
        return replace(self, model=replace(self.model, defaults=self.model.defaults.changed(algorithm, lam)))

    @cached_property
    def supply(self) -> Supply:
        return Supply(self.model, self.catalogue, self.histories)

    def _settle(self, query: Query) -> tuple[str, float | Literal["auto"], Reranker]:
        defaults = self.model.defaults
        algorithm, asked = (
            query.algorithm or defaults.algorithm,
            defaults.lam if query.lam is None else query.lam,
        )
        lam = defaults.usual_lam if asked == "auto" else float(asked)
        return algorithm, "auto" if asked == "auto" else lam, choose(algorithm, query.n, lam)

    def _with_all_tastes(self, candidates: Candidates, profile: Profile) -> Candidates:
        categories = self.catalogue.categories.of_items
        tastes = tastes_of(self.supply.history(profile).likes, categories, categories.width)
        return candidates._replace(tastes=tastes.indices, weights=tastes.values)
