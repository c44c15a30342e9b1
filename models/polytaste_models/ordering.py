"""The middle stages of one list: from the items that are blocked to an order of the others."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from polytaste_models.arrays.jit import Plain
from polytaste_models.arrays.rows import Floats, Indices, Mask
from polytaste_models.query import Profile, Query
from polytaste_models.rerankers import Reranker
from polytaste_models.rerankers.flagship import flagship, flagship_at_once
from polytaste_models.rerankers.inputs import NO_CHANCES
from polytaste_models.rerankers.room import NO_CAPS
from polytaste_models.retrieval.candidates import Candidates
from polytaste_models.retrieval.packed import Boosts, Packed
from polytaste_models.rules.filling import also_blocked
from polytaste_models.supply import Supply, is_enough

_NO_CAPS = NO_CAPS[:]
_QUICK_ORDERS = 5
"""Each interest and each round of a cap is an order, which may need candidates of its own."""


class Plan(NamedTuple):
    """A query, with what it leaves open settled."""

    query: Query
    algorithm: str
    lam: float | Literal["auto"]
    reranker: Reranker


class Order(NamedTuple):
    items: Indices
    scores: Floats
    lam: float
    candidates: Candidates | None = None
    served: Indices | None = None
    """The taste that each was picked for, or -1. It and the candidates are there if the query explains."""


def order(supply: Supply, profile: Profile, plan: Plan, packed: Packed, room: Plain = _NO_CAPS) -> Order:
    """The default algorithm picks only what has `room`. That spares most second orders."""
    (query, _, lam, reranker), model, catalogue = plan, supply.model, supply.catalogue
    categories = catalogue.categories.of_items
    if (
        reranker.pick is flagship
        and lam != "auto"
        and not query.explain
        and not (model.ranker and packed.boosts)
    ):
        weights = model.ranker.table if model.ranker else NO_CHANCES
        return Order(
            *flagship_at_once(packed.plain(categories), weights, model.variety[:], room, query.n, lam), lam
        )
    candidates = reranker.unpack(packed, categories)
    if lam == "auto":
        lam = model.defaults.personal_lambda(candidates)
    if query.aspects == "all" and candidates.likes and not reranker.uses_lists:
        tastes = supply.tastes(supply.history(profile), len(catalogue.categories.names))
        candidates = candidates._replace(tastes=tastes.indices, weights=tastes.values)
    vectors = catalogue.vectors if by_vector(supply, query) else None
    ranked = reranker.rank(candidates, model.ranker, model.variety, vectors)
    positions, served = reranker(
        ranked._replace(room=room) if reranker.pick is flagship else ranked, query.n, lam
    )
    return Order(candidates.items.take(positions), candidates.scores.take(positions), lam, candidates, served)


def by_vector(supply: Supply, query: Query) -> bool:
    return (query.distance or supply.model.config.diversity.distance) == "vector"


@dataclass(slots=True)
class Reordering:
    """An `Orderer` that keeps its candidates for as long as enough of them are left."""

    supply: Supply
    profile: Profile
    plan: Plan
    blocked: Mask
    boosts: Boosts | None
    orders: list[tuple[Order, Packed]]
    """Each is added here."""
    room: Plain
    _packed: Packed | None = None

    def order(self) -> Indices:
        supply, profile, plan = self.supply, self.profile, self.plan
        if len(self.orders) == _QUICK_ORDERS and plan.query.rules:
            plan.query.rules.before_slow_work()
        packed = self._packed = self._packed or supply.packed(
            profile, plan.query, self.blocked, plan.reranker, self.boosts
        )
        found = order(supply, profile, plan, packed, self.room)
        if len(found.items) < plan.query.n and plan.reranker.pick is flagship and len(self.room[2]):
            # The candidates with room have run out. Those without show `capped` that it must look further.
            found = order(supply, profile, plan, packed)
        # What is kept of this order takes part in the next, though it has had its room.
        self.room = _NO_CAPS
        self.orders.append((found, packed))
        return found.items

    def drop(self, among: Callable[[Indices], Indices]) -> None:
        assert self._packed is not None
        self._packed = self._packed._replace(
            blocked=also_blocked(self._packed.blocked, among(self._packed.found))
        )
        if not is_enough(self._packed, self.plan.query, self.plan.reranker):
            eligible = np.flatnonzero(~self.blocked).astype(np.int32)
            self.blocked, self._packed = also_blocked(self.blocked, among(eligible)), None
