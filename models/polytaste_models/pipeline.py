"""The one object that is trained, saved, evaluated and served.

It joins three kinds of state, which change at different speeds, and runs the five stages over them:

    eligible -> retrieve -> rank -> diversify -> place
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import islice
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from polytaste_models.arrays.rows import Floats, Indices
from polytaste_models.catalogue.catalogue import Catalogue
from polytaste_models.catalogue.tastes import taste_names
from polytaste_models.catalogue.writing import name_items, resize_vectors, write_items
from polytaste_models.data.events import Event
from polytaste_models.data.histories import EVENT, Histories
from polytaste_models.data.items import Item
from polytaste_models.data.meaning import History
from polytaste_models.data.scales import Scale
from polytaste_models.errors import ModelError
from polytaste_models.model import Model
from polytaste_models.names import Seen
from polytaste_models.ordering import Plan, by_vector, order
from polytaste_models.query import ItemList, Profile, Query, Source, Taste
from polytaste_models.related.leaning import leaning_of
from polytaste_models.rerankers import BASE_ORDER, EVERYTHING, choose
from polytaste_models.retrieval.subprofiles import split
from polytaste_models.rules.eligible import barred_items, blocked_items
from polytaste_models.rules.place import place, place_in_order
from polytaste_models.rules.reasons import explain
from polytaste_models.steering import steer
from polytaste_models.supply import Supply

_BATCH = 2_048
"""Profiles whose candidates are held at once: enough blocks for every core, in a few megabytes."""
_TIES = np.float32(0.01)
"""Far less than one person, and enough to order ties in 32 bits."""


@dataclass(frozen=True, eq=False)
class Pipeline:
    model: Model
    catalogue: Catalogue
    histories: Histories

    def profile(self, user_id: str | None, recent: Sequence[Event] = ()) -> Profile:
        """A user's trained history, if they have one, and `recent`, whose items are then not listed.

        Unknown items are left out.
        """
        profile = Profile(None if user_id is None else self.histories.user_ids.position(user_id))
        return self.continued(profile, recent) if recent else profile

    def continued(self, profile: Profile, recent: Sequence[Event]) -> Profile:
        """Another profile, with these events after the history. Their items are then not listed."""
        positions = self.catalogue.ids.positions([each.item_id for each in recent])
        events = self.model.meaning.encode(recent, positions, named=True).compress(positions >= 0)
        if profile.recent is not None:
            events = np.concatenate((profile.recent, events))
        return Profile(profile.user, events if len(events) else None)

    def similar(self, item_id: str, user: Profile | None = None, seen: Seen = "exclude") -> Profile:
        """For the items that are like this one, and of those rather what `user` would like."""
        position = self.catalogue.ids.position(item_id)
        if position is None:
            raise ModelError(f"unknown item {item_id!r}")
        related, history = self.model.related, self._history(user)
        if related is None:
            profile = self._liking([position])
        else:
            leaning = history and partial(
                leaning_of, self.model.retriever.scorer, self.catalogue, history.likes
            )
            profile = self._scored(
                [position], related.similar_to(self.catalogue, position, leaning), "similar"
            )
        profile.anchor, profile.barred = position, self.barred(user, seen)
        return profile

    def barred(self, user: Profile | None, seen: Seen) -> Indices | None:
        """The items that this user's history keeps out of a list."""
        history = self._history(user)
        return None if history is None else barred_items(history, seen).indices

    def bought_together(self, item_ids: Iterable[str], user: Profile | None = None) -> Profile:
        """For what completes this basket, and `user`'s if they are known. Unknown items are left out."""
        basket = sorted(
            {position for position in self.catalogue.ids.positions(item_ids).tolist() if position >= 0}
        )
        related, history = self.model.related, self._history(user)
        if related is None:
            return replace(self._liking(basket), source="bought-together")
        profile = self._scored(
            basket, related.bought_with(self.catalogue, basket, history), "bought-together"
        )
        profile.barred = self.barred(user, "include")
        return profile

    def _history(self, user: Profile | None) -> History | None:
        return None if user is None or user.is_blank else self.supply.history(user)

    def _liking(self, items: list[int]) -> Profile:
        """Someone who likes these items and nothing else."""
        top = self.model.meaning.feedback.scale[1]
        likes = [
            Event(item_id, "rating", top) for item_id in self.catalogue.ids.take(np.array(items, np.int32))
        ]
        return Profile(recent=self.profile(None, likes).recent, anchors=items)

    def _scored(self, items: list[int], scores: Floats | None, source: Source) -> Profile:
        if scores is None:
            # An empty `recent` keeps the profile from being taken for the blank one, which has no anchors.
            return Profile(recent=np.empty(0, EVENT), anchors=items)
        profile = self._liking(items)
        profile.scores, profile.source = scores, source
        return profile

    def popular(self, *counts: ArrayLike) -> Profile:
        """Nobody in particular, ranked by these counts per item. Each later one only breaks ties."""
        if not counts:
            return Profile()
        trained = self.catalogue.trained.popularity
        ties = np.pad(trained, (0, len(self.catalogue) - len(trained)))
        for each in reversed(counts):
            scores = _TIES * ties
            scores[: np.size(each)] += np.asarray(each, np.float32)
            ties = scores / scores.max()
        return Profile(popularity=ties)

    def recommend(self, profile: Profile, query: Query = Query()) -> ItemList:  # noqa: B008
        if profile.scores is not None and query.algorithm is None and query.lam is None:
            query = query._replace(algorithm="none", lam=0.0)
        supply, plan = self.supply, self._settle(query)
        if query.rules is None:
            packed = supply.packed(
                profile, plan.query, blocked_items(self.catalogue, query, profile.anchors), plan.reranker
            )
            found, likes = order(supply, profile, plan, packed), packed.likes
        else:
            found, likes = steer(supply, profile, plan, query.rules)
        explanation = None
        if query.explain:
            assert found.candidates is not None
            explanation = explain(
                self.catalogue,
                self.model.retriever.scorer,
                supply.history(profile).likes,
                found.candidates,
                found.items,
                found.served,
                by_vector(supply, query),
            )
        return place(found.items, found.scores, plan.algorithm, found.lam, profile.source, likes, explanation)

    def recommend_many(self, profiles: Iterable[Profile], query: Query = Query()) -> Iterator[ItemList]:  # noqa: B008
        """`recommend` for each profile in turn, with trained users scored together on all cores."""
        remaining, (query, algorithm, lam, reranker) = iter(profiles), self._settle(query)
        blocked, plain = (
            blocked_items(self.catalogue, query),
            not self.model.sequence and query.seen != "only" and query.rules is None,
        )
        while batch := list(islice(remaining, _BATCH)):
            placed: dict[Profile, ItemList] = {}
            if plain and reranker is BASE_ORDER and lam != "auto" and not query.explain:
                # With nothing to rank or diversify, the candidates are the list.
                chosen, blocks = self.supply.best(batch, query, blocked)
                lists = (each for block in blocks for each in place_in_order(block, algorithm, lam))
                placed.update(zip(chosen, lists, strict=True))
            else:
                self.supply.prefetch(batch, query, reranker)
            yield from (placed.get(profile) or self.recommend(profile, query) for profile in batch)

    def prefetch(self, profiles: Sequence[Profile], query: Query = Query()) -> None:  # noqa: B008
        """Get these profiles' candidates ready for any algorithm, with trained users scored on all cores."""
        query, reranker = self._settle(query)[0], EVERYTHING
        self.supply.prefetch(profiles, query, reranker)
        for profile in profiles:
            if profile.cached is None and query.seen == "exclude":
                self.supply.packed(profile, query, self.catalogue.hidden.values, reranker)

    def tastes(self, profile: Profile) -> list[Taste]:
        history, categories = self.supply.history(profile), self.catalogue.categories
        tastes = self.supply.tastes(history, self.model.retriever.most_tastes)
        subprofiles, found = split(history.likes, categories.of_items, tastes), []
        for row, name in enumerate(map(taste_names(self.catalogue, history.likes), tastes.indices.tolist())):
            items, strengths = subprofiles.row(row)
            found.append(
                Taste(name, tastes.values.item(row), items[np.argsort(-strengths, kind="stable")].tolist())
            )
        return sorted(found, key=lambda taste: -taste.weight)

    def taste_names(self, profile: Profile) -> dict[str, str]:
        """The profile's tastes, heaviest first: each as the catalogue calls it, and as this person does."""
        history = self.supply.history(profile)
        tastes, name = (
            self.supply.tastes(history, self.model.retriever.most_tastes),
            taste_names(self.catalogue, history.likes),
        )
        order = tastes.indices[np.argsort(-tastes.values, kind="stable")]
        return dict(zip(self.catalogue.categories.names.take(order), map(name, order.tolist()), strict=True))

    def with_items(self, items: Iterable[Item]) -> "Pipeline":
        """With new or changed items, each given whole."""
        return Pipeline(self.model, write_items(self.catalogue, items), self.histories)

    def with_vector_length(self, length: int) -> "Pipeline":
        """Ready for `with_items` to replace every item's vector with one of this length."""
        catalogue = resize_vectors(self.catalogue, length)
        return self if catalogue is self.catalogue else replace(self, catalogue=catalogue)

    def with_unwritten(self, item_ids: Iterable[str]) -> "Pipeline":
        """With the items that events name, where they are new."""
        return Pipeline(self.model, name_items(self.catalogue, item_ids), self.histories)

    def with_rating_scale(self, scale: Scale) -> "Pipeline":
        """Reading ratings on this scale, unless the model's settings name one."""
        if self.model.config.feedback.rating_scale or self.model.meaning.feedback.rating_scale == scale:
            return self
        feedback = self.model.meaning.feedback.model_copy(update={"rating_scale": scale})
        return replace(
            self, model=replace(self.model, meaning=replace(self.model.meaning, feedback=feedback))
        )

    def without_events_of(self, item_ids: Iterable[str]) -> "Pipeline":
        """With these items gone from the trained histories."""
        return replace(self, histories=self.histories.without(self.catalogue.ids.positions(item_ids)))

    def with_defaults(self, algorithm: str | None, lam: float | Literal["auto"] | None) -> "Pipeline":
        """With other served defaults; None keeps one."""
        return replace(self, model=replace(self.model, defaults=self.model.defaults.changed(algorithm, lam)))

    @cached_property
    def supply(self) -> Supply:
        return Supply(self.model, self.catalogue, self.histories)

    def _settle(self, query: Query) -> Plan:
        defaults = self.model.defaults
        if query.trends is None and self.model.sequence:
            query = query._replace(trends=self.supply.trends(query.at))
        # What someone buys again needs no varying, unless the request asks for it.
        usual = 0.0 if query.seen == "only" and not query.algorithm else defaults.lam
        algorithm, asked = query.algorithm or defaults.algorithm, usual if query.lam is None else query.lam
        lam = defaults.usual_lam if asked == "auto" else float(asked)
        return Plan(query, algorithm, "auto" if asked == "auto" else lam, choose(algorithm, query.n, lam))
