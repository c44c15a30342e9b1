"""The one object that is trained, saved, evaluated and served: history -> candidates -> list."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from polytaste_models.arrays.rows import Doubles, Floats, Indices, Mask, Rows
from polytaste_models.arrays.runner import Runner, spans
from polytaste_models.catalogue.catalogue import Catalogue
from polytaste_models.config import ModelConfig
from polytaste_models.data.events import ADDS, RATES, Event
from polytaste_models.data.feedback import TOP, Feedback, History, Signals
from polytaste_models.data.items import Item
from polytaste_models.errors import ModelError
from polytaste_models.names import Distance, Pool
from polytaste_models.query import Profile, Query, Ranking, Taste
from polytaste_models.recommenders.base import Context, Predictor
from polytaste_models.rerankers import BASE_ORDER, choose
from polytaste_models.rerankers.inputs import Candidates, Space
from polytaste_models.retrieval.candidates import Slates, rivalled, unpack
from polytaste_models.retrieval.retriever import PROXY_TRUST, Retriever
from polytaste_models.retrieval.subprofiles import split, tastes_of
from polytaste_models.rules.reasons import explain
from polytaste_models.warmup import compile_rerankers

if TYPE_CHECKING:
    from polytaste_models.data.dataset import Dataset


@dataclass(frozen=True, eq=False)
class Precomputed:
    slates: Slates
    rows: Indices
    """Each user's row in `slates`, or -1."""


@dataclass(frozen=True, eq=False)
class Pipeline:
    config: ModelConfig
    feedback: Feedback
    """`config.feedback` with its rating scale settled."""
    user_ids: list[str]
    signals: Signals
    catalogue: Catalogue
    retriever: Retriever
    calibration: Doubles
    usual_breadth: float
    """The mean, over users, of how many tastes they have in effect: 1 / Σ p(c|u)²."""
    algorithm: str
    lam: float | Literal["auto"]
    """What a query gets by default."""
    usual_lam: float
    """What `auto` gives a user of usual breadth."""
    findings: dict[str, Any] = field(default_factory=dict)
    precomputed: Precomputed | None = None

    def profile(self, user_id: str | None, recent: Sequence[Event] = ()) -> Profile:
        """A user's trained history, if they have one, and then `recent`. Unknown items are left out."""
        user = None if user_id is None else self.user_index.get(user_id)
        if not recent:
            return Profile(user)
        index = self.catalogue.index
        return Profile(user, [(index[event.item_id], event) for event in recent if event.item_id in index])

    def profiles(self, users: ArrayLike, with_lists: bool = True) -> list[Profile]:
        """Trained users by index, with the candidates that they lack computed in blocks on all cores."""
        indexes = np.asarray(users, np.int32)
        profiles = [Profile(user) for user in indexes.tolist()]
        lacking = np.flatnonzero(self.precomputed.rows[indexes] < 0 if self.precomputed else indexes >= 0)
        blocks = [lacking[start:stop] for start, stop in spans(len(lacking), len(self.catalogue.ids))]
        parts = [indexes[block] for block in blocks]
        for block, slates in zip(
            blocks, Runner().map(self.slates, parts, self.catalogue.hidden, with_lists), strict=True
        ):
            for row, position in enumerate(block.tolist()):
                profiles[position].slates = slates, row, with_lists
        return profiles

    def similar(self, item_id: str) -> Profile:
        """Someone who likes this item and nothing else."""
        if item_id not in self.catalogue.index:
            raise ModelError(f"unknown item {item_id!r}")
        position = self.catalogue.index[item_id]
        liked = Event(item_id, "rating", (self.feedback.rating_scale or (1, TOP))[1])
        return Profile(recent=[(position, liked)], barred=(position,))

    def popular(self, counts: ArrayLike | None = None) -> Profile:
        """Nobody in particular, ranked by `counts` per item if given; the trained popularity breaks ties."""
        if counts is None:
            return Profile()
        scores = np.zeros(len(self.catalogue.ids), np.float32)
        scores[: np.size(counts)] = counts
        scores[: len(self.catalogue.popularity)] += 1e-3 * self.catalogue.popularity
        return Profile(popularity=scores / scores.max())

    def activity(self, since: float) -> Floats:
        """Per item, how many trained events from `since` on speak for it."""
        signals, feedback = self.signals, self.feedback
        recent = np.flatnonzero(signals.time >= since) if since > -np.inf else np.arange(len(signals.time))
        role, amount = signals.role[recent], signals.amount[recent]
        bottom = (feedback.rating_scale or (1, TOP))[0] if feedback.low_is_dislike else -np.inf
        counted = recent[((role == ADDS) & (amount > 0)) | ((role == RATES) & ~(amount <= bottom))]
        return np.bincount(signals.item[counted], minlength=len(self.catalogue.ids)).astype(np.float32)

    def recommend(self, profile: Profile, query: Query = Query()) -> Ranking:  # noqa: B008
        algorithm = query.algorithm or self.algorithm
        asked = self.lam if query.lam is None else query.lam
        lam = self.usual_lam if asked == "auto" else float(asked)
        reranker = choose(algorithm, query.n, lam)
        needed = query.n if reranker is BASE_ORDER else 2 * query.n
        candidates = self._candidates(profile, query, needed, reranker.uses_lists)
        if asked == "auto":
            lam = self._personal_lambda(candidates)
        if query.aspects == "all" and candidates.likes and not reranker.uses_lists:
            every = tastes_of(
                self.history(profile).likes, self.catalogue.aspects, self.catalogue.aspects.width
            )
            candidates = candidates._replace(tastes=every.indices, weights=every.values)
        space = self.space(query.distance or self.config.distance)
        picks = reranker(candidates, space, query.n, lam)
        explanation = None
        if query.explain:
            likes = self.history(profile).likes
            explanation = explain(self.catalogue, self.retriever.scorer, likes, candidates, picks, space)
        chosen = picks[0]
        items, scores = candidates.items.take(chosen), candidates.scores.take(chosen)
        return Ranking(
            items, scores, algorithm, lam, "personal" if candidates.likes else "popular", explanation
        )

    def tastes(self, profile: Profile) -> list[Taste]:
        likes, aspects = self.history(profile).likes, self.catalogue.aspects
        tastes = tastes_of(likes, aspects, self.retriever.most_tastes)
        subprofiles, found = split(likes, aspects, tastes), []
        for row, (taste, weight) in enumerate(
            zip(tastes.indices.tolist(), tastes.values.tolist(), strict=True)
        ):
            items, strengths = subprofiles.row(row)
            found.append(
                Taste(
                    self.catalogue.aspect_names[taste],
                    weight,
                    items[np.argsort(-strengths, kind="stable")].tolist(),
                )
            )
        return found

    def predict(self, profile: Profile, items: ArrayLike) -> Floats | None:
        """Expected ratings of trained items on a scale topped at 5, if the recommender predicts ratings."""
        if self._predictor is None:
            return None
        ratings = self._ratings(self.feedback.extend(self.signals, profile.user, profile.recent))
        return self._predictor(ratings, np.asarray(items, np.int32)).clip(0, TOP)

    def history(self, profile: Profile) -> History:
        if profile.history is None or profile.history.seen.width != len(self.catalogue.ids):
            signals = self.feedback.extend(self.signals, profile.user, profile.recent)
            profile.history = self.feedback.digest(signals, len(self.catalogue.ids))[0]
        return profile.history

    def slates(self, users: Indices, blocked: Mask, with_lists: bool = True) -> Slates:
        """The candidates of some trained users."""
        history = self.feedback.digest(self.signals.take(users), len(self.catalogue.ids))[0]
        return self.retriever.slates(history, self.catalogue, blocked, self.config.candidates, with_lists)

    def candidates(self, profile: Profile) -> Candidates:
        """What a re-ranker is given for a short list without filters."""
        return self._candidates(profile, Query(), 0, True)

    def space(self, distance: Distance) -> Space:
        return self._spaces[distance]

    def with_items(self, items: Iterable[Item]) -> "Pipeline":
        """With new or changed items. It takes time in proportion to the catalogue, so pass many at once."""
        return self._but(catalogue=self.catalogue.updated(items))

    def with_defaults(self, algorithm: str | None, lam: float | Literal["auto"] | None) -> "Pipeline":
        """With other served defaults; None keeps one."""
        lam = self.lam if lam is None else lam
        usual_lam = self.usual_lam if lam == "auto" or lam == 0 else lam
        return self._but(algorithm=algorithm or self.algorithm, lam=lam, usual_lam=usual_lam)

    def with_pool(self, dataset: "Dataset", pool: Pool) -> "Pipeline":
        """The same base model, trained on `dataset`, with another pool and nothing precomputed."""
        from polytaste_models.training.fitting import refit_pool

        return refit_pool(self, dataset, pool)

    def warm(self) -> None:
        """Compile or load every kernel that serving uses, and build the indexes."""
        self.profile("")
        self.catalogue.warm()
        visitor = self.similar(self.catalogue.ids[int(self.catalogue.popularity.argmax())])
        compile_rerankers()
        self.recommend(visitor, Query(algorithm="subprofile", lam=0.5))
        self.recommend(visitor, Query(categories=self.catalogue.label_names[:1]))
        self.recommend(visitor, Query(explain=True))
        items, one = np.zeros(1, np.int32), np.ones(1, np.float32)
        rivalled(items, one, 1, items, Rows.empty(0, 1), PROXY_TRUST)

    def _candidates(self, profile: Profile, query: Query, needed: int, with_lists: bool) -> Candidates:
        """From the cheapest source that has `needed` of them: precomputed, remembered, or made to order."""
        catalogue, depth = self.catalogue, self.config.candidates
        blocked = catalogue.hidden
        if len(query.exclude) or profile.barred:
            blocked = blocked.copy()
            blocked[[*query.exclude, *profile.barred]] = True
        if query.categories:
            blocked = blocked | catalogue.outside(query.categories)
        usual = needed <= depth and not query.allow_seen
        if usual and (candidates := self._precomputed(profile, blocked, needed, with_lists)) is not None:
            return candidates
        if usual and not query.categories:
            if profile.slates is None or with_lists > profile.slates[2]:
                profile.slates = self._retrieve(profile, catalogue.hidden, depth, with_lists), 0, with_lists
            candidates = unpack(profile.slates[0], profile.slates[1], blocked, with_lists)
            if candidates.base >= needed:
                return candidates
        slates = self._retrieve(profile, blocked, max(depth, needed), with_lists, query.allow_seen)
        return unpack(slates, 0, blocked, with_lists)

    def _precomputed(
        self, profile: Profile, blocked: Mask, needed: int, with_lists: bool
    ) -> Candidates | None:
        if self.precomputed is None or profile.user is None or profile.recent or profile.slates:
            return None
        row = self.precomputed.rows.item(profile.user)
        if row < 0:
            return None
        candidates = unpack(self.precomputed.slates, row, blocked, with_lists)
        if candidates.base < max(needed, 1):
            return None
        return None if self._rivalled(candidates, profile.user, needed) else candidates

    def _rivalled(self, candidates: Candidates, user: int, needed: int) -> bool:
        newcomers = self.catalogue.newcomers
        if not len(newcomers.indices):
            return False
        seen = self.signals.item[self.signals.indptr.item(user) : self.signals.indptr.item(user + 1)]
        trust = 1.0 if self.retriever.scorer.knows_cold_items else PROXY_TRUST
        return rivalled(
            candidates.items, candidates.scores[: candidates.base], needed, seen, newcomers, trust
        )

    def _retrieve(
        self, profile: Profile, blocked: Mask, depth: int, with_lists: bool, allow_seen: bool = False
    ) -> Slates:
        history = self.history(profile)
        return self.retriever.slates(
            history, self.catalogue, blocked, depth, with_lists, allow_seen, profile.popularity
        )

    def _personal_lambda(self, candidates: Candidates) -> float:
        """The odds λ / (1 − λ) grow in proportion to the breadth of the user's tastes."""
        if not candidates.likes or not len(candidates.weights):
            return self.usual_lam
        lam, ratio = self.usual_lam, 1 / float(candidates.weights @ candidates.weights) / self.usual_breadth
        return round(lam * ratio / (1 - lam + lam * ratio), 3)

    def _but(self, **changes: Any) -> "Pipeline":
        result = replace(self, **changes)
        result.__dict__["user_index"] = self.user_index
        return result

    def _ratings(self, signals: Signals) -> Rows:
        history, ratings, _ = self.feedback.digest(signals, len(self.catalogue.ids))
        return history.seen.with_values(ratings).where(~np.isnan(ratings))

    @cached_property
    def _predictor(self) -> Predictor | None:
        """Fitted on first use, as only evaluation asks for ratings."""
        if self.config.recommender == "auto" or not len((ratings := self._ratings(self.signals)).indices):
            return None
        return self.config.method.predictor(ratings, Context(seed=self.config.seed))

    @cached_property
    def user_index(self) -> dict[str, int]:
        return {name: user for user, name in enumerate(self.user_ids)}

    @cached_property
    def _spaces(self) -> dict[str, Space]:
        aspects, vectors = self.catalogue.aspects, self.catalogue.vectors
        return {
            name: Space(aspects, vectors, name == "vector", self.calibration)
            for name in ("category", "vector")
        }
