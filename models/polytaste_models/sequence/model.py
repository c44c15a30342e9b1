"""The sequence model: its sources, its ranker, and how both meet the trends of the moment."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from polytaste_models.arrays.rows import Floats, Indices
from polytaste_models.arrays.top_k import top_k
from polytaste_models.data.trends import Trends, coarse
from polytaste_models.ranking.inputs import Bytes, Moment, read_inputs
from polytaste_models.ranking.network import Networks
from polytaste_models.retrieval.candidates import CandidateLists
from polytaste_models.sequence.retrieving import BY_TREND
from polytaste_models.sequence.sources import Sources

_LEADERS, _FEWEST_PEOPLE = 10, 8
"""Retrieval keeps to the trends of training, and precomputed candidates hold, until those miss an item that
is among so many leaders and has so many recent people. The ranker always reads the live trends."""


class _State(NamedTuple):
    trending: Floats
    weights: dict[float, Floats]
    """Of a `Moment`, by the seconds that have passed."""


@dataclass(frozen=True, eq=False)
class Sequence:
    sources: Sources
    networks: Networks

    def trending(self, trends: Trends) -> Floats:
        """The scores that retrieval takes trending items by. They are those of training while those serve."""
        return self._state(trends).trending

    def chances(self, lists: CandidateLists, row: int, trends: Trends, at: float) -> Floats:
        """The expected share of each of a user's candidates in their next step."""
        assert lists.inputs is not None
        items, start, moment = self._at(lists, row, trends, at)
        return self.networks.chances(lists.inputs, items, start, row, moment)

    def inputs(self, lists: CandidateLists, row: int, trends: Trends, at: float) -> tuple[Bytes, Bytes]:
        """What `chances` gives the networks: of all the candidates, and of the user's own among them."""
        assert lists.inputs is not None
        items, start, moment = self._at(lists, row, trends, at)
        return read_inputs(lists.inputs[:], items, start, row, moment[:])

    def _at(self, lists: CandidateLists, row: int, trends: Trends, at: float) -> tuple[Indices, int, Moment]:
        assert lists.inputs is not None
        start, stop = lists.items.indptr.item(row), lists.items.indptr.item(row + 1)
        latest, known = lists.inputs.latest.item(row), self._state(trends).weights
        waited = trends.waited(at)
        if (weights := known.get(waited)) is None:
            weights = known[waited] = trends.weights(self.sources.usual, at)
        pause = coarse(at - latest)
        return (
            lists.items.indices[start:stop],
            start,
            Moment(trends.counts, self.sources.usual, weights, pause),
        )

    def _state(self, trends: Trends) -> _State:
        state: _State | None = trends.derived.get(self.sources)
        if state is None:
            heat = trends.heat(self.sources.usual)
            missed = set(top_k(heat[None], _LEADERS).indices.tolist()) - self._reached
            covered = all(trends.people(item) < _FEWEST_PEOPLE for item in missed)
            state = trends.derived[self.sources] = _State(self.sources.trending if covered else heat, {})
        return state

    @cached_property
    def _reached(self) -> frozenset[int]:
        return frozenset(top_k(self.sources.trending[None], BY_TREND).indices.tolist())
