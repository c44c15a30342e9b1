"""Candidates made to order: from a profile to its history, and on through retrieval and the ranker."""

from dataclasses import dataclass
from functools import cached_property
from time import time

import numpy as np

from polytaste_models.arrays.rows import Floats, Indices, Mask, Rows
from polytaste_models.catalogue.catalogue import Catalogue
from polytaste_models.data.histories import EVENT, Histories
from polytaste_models.data.meaning import History
from polytaste_models.data.trends import Likes, Trends
from polytaste_models.model import Model
from polytaste_models.names import Seen
from polytaste_models.query import Profile, Query
from polytaste_models.ranking.aversion import aversions, lower_tastes
from polytaste_models.ranking.fatigue import fatigue
from polytaste_models.retrieval.assortment import Assortments
from polytaste_models.retrieval.candidates import CandidateLists
from polytaste_models.retrieval.packed import Packed
from polytaste_models.retrieval.retriever import Scope, Scores
from polytaste_models.retrieval.subprofiles import tastes_of
from polytaste_models.rules.eligible import barred_items, never_taken
from polytaste_models.sequence.habits import habit_scores, habits

_NO_EVENTS = np.empty(0, EVENT)


@dataclass(frozen=True, eq=False)
class Fresh:
    model: Model
    catalogue: Catalogue
    histories: Histories

    def history(self, profile: Profile) -> History:
        if profile.history is None:
            recent = _NO_EVENTS if profile.recent is None else profile.recent
            events = self.histories.followed_by(profile.user, recent)
            profile.history = self.model.meaning.history(events, len(self.catalogue))
        return profile.history

    def trained_history(self, users: Indices) -> History:
        return self.model.meaning.history(self.histories.take(users), len(self.catalogue))

    def scope(
        self, history: History, blocked: Mask, seen: Seen = "exclude", boosts: Floats | None = None
    ) -> Scope:
        factors = fatigue(history.ignored, self.model.meaning.feedback)
        return Scope(blocked, barred_items(history, seen), factors, self._aversions(history), boosts)

    def tastes(self, history: History, most: int) -> Rows:
        tastes = tastes_of(history.likes, self.catalogue.categories.of_items, most)
        return lower_tastes(tastes, self._aversions(history))

    def trends(self, at: float | None) -> Trends | None:
        """Of the trained events up to this moment. For one before their last, this reads them all."""
        trends = self.model.trends
        return trends if trends is None or at is None or at >= trends.time else Trends.of(self._likes, at)

    def trending(self, query: Query) -> Floats | None:
        """What a sequence model takes its trending candidates by."""
        sequence = self.model.sequence
        return None if sequence is None or query.trends is None else sequence.trending(query.trends)

    def retrieve(
        self,
        history: History,
        scope: Scope,
        depth: int,
        with_lists: bool,
        popularity: Floats | None = None,
        trending: Floats | None = None,
    ) -> CandidateLists:
        """With `trending`, the sequence model's sources take part."""
        model, catalogue = self.model, self.catalogue
        if model.sequence and trending is not None:
            sources = model.sequence.sources
            return sources.retrieve(
                model.retriever, model.meaning, history, self._assortments, scope, depth, trending
            )
        scores = model.retriever.score(history.likes, catalogue, scope, popularity)
        return model.retriever.select(scores, history.likes, catalogue, scope, depth, with_lists)

    def ranked(self, lists: CandidateLists, row: int, query: Query, blocked: Mask, depth: int) -> Packed:
        """By the sequence model, if its sources took part."""
        sequence = self.model.sequence
        if sequence is None or lists.inputs is None or query.trends is None or not lists.likes.item(row):
            return Packed(lists, row, blocked)
        chances = sequence.chances(lists, row, query.trends, time() if query.at is None else query.at)
        return Packed(lists, row, blocked, chances, depth)

    def made(
        self,
        profile: Profile,
        query: Query,
        blocked: Mask,
        depth: int,
        with_lists: bool,
        trending: Floats | None,
        boosts: Floats | None = None,
    ) -> Packed:
        """For this query alone. `boosts`, a factor for each item, add candidates and change no score."""
        history, scores = self.history(profile), profile.scores
        if scores is None and query.seen == "only":
            model, sequence = self.model, None if trending is None else self.model.sequence
            if sequence and sequence.networks.own.weights.size:
                scope = self.scope(history, blocked, "only", boosts)
                if own := sequence.sources.retrieve_own(
                    model.retriever, model.meaning, history, self.catalogue, scope, depth
                ):
                    return self.ranked(own, 0, query, blocked, depth)
            others = blocked | never_taken(history)
            if sequence:
                # The ranker learned with new items beside these, so only the user's other likes are kept out.
                blocked = blocked.copy()
                blocked[history.likes.indices] = others[history.likes.indices]
                lists = self.retrieve(
                    history, self.scope(history, blocked, "only", boosts), depth, True, None, trending
                )
                if lists.likes.item(0):
                    return self.ranked(lists, 0, query, others, depth)
            scores, blocked = np.zeros(len(self.catalogue), np.float32), others
            scores[history.likes.indices] = habit_scores(habits(history, self.model.meaning))
        scope = self.scope(history, blocked, query.seen, boosts)
        if scores is None:
            lists = self.retrieve(history, scope, depth, with_lists, profile.popularity, trending)
        else:
            given = Scores(
                np.zeros((1, len(blocked)), np.float32),
                np.array([max(len(history.likes.indices), 1)], np.int32),
            )
            given.values[0, : len(scores)] = scores
            lists = self.model.retriever.select(
                given, history.likes, self.catalogue, scope, depth, with_lists
            )
        return self.ranked(lists, 0, query, blocked, depth)

    @cached_property
    def _assortments(self) -> Assortments:
        return Assortments(self.catalogue)

    @cached_property
    def _likes(self) -> Likes:
        everyone = np.arange(len(self.histories.user_ids), dtype=np.int32)
        return Likes.of(self.histories.take(everyone), self.model.meaning)

    def _aversions(self, history: History) -> Rows:
        categories, power = self.catalogue.categories.of_items, self.model.meaning.feedback.aversion
        return aversions(history.likes, history.dislikes, categories, power)
