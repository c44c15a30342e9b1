"""One list under a shop's rules: pins first, then the places of each interest, then the rest."""

import numpy as np

from polytaste_models.arrays.rows import Mask
from polytaste_models.ordering import Order, Plan, Reordering
from polytaste_models.query import Profile
from polytaste_models.retrieval.packed import Packed
from polytaste_models.rules.caps import Tally
from polytaste_models.rules.eligible import blocked_items
from polytaste_models.rules.evaluation import Setting, evaluator_of
from polytaste_models.rules.filling import Pins, also_blocked, capped, woven
from polytaste_models.rules.rules import Rules
from polytaste_models.supply import Supply

_INTERESTS_AS_LIKES = 5
"""Together they weigh as much as so many likes, and so have half the places of someone who has that many."""


def steer(supply: Supply, profile: Profile, plan: Plan, rules: Rules) -> tuple[Order, int]:
    """The list, and how many likes it rests on."""
    catalogue, query, evaluator = supply.catalogue, plan.query, evaluator_of(supply.catalogue)
    setting = Setting(catalogue, rules, profile.anchor, query.at)
    blocked = blocked_items(catalogue, query, profile.anchors, evaluator.blocked(setting))
    boosts, tally = evaluator.boosts(setting), Tally(evaluator.room(setting))
    orders: list[tuple[Order, Packed]] = []

    def best(n: int, blocked: Mask) -> list[int]:
        own = plan if n == query.n else plan._replace(query=query._replace(n=n))
        return capped(Reordering(supply, profile, own, blocked, boosts, orders, tally.room), n, tally)

    if not rules.pins and not rules.interests:
        items = best(query.n, blocked)
        last, packed = orders[-1]
        return last if len(orders) == 1 else _as_one(items, orders), packed.likes
    pins = Pins.of(rules.pins, blocked, query.n, tally)
    blocked, room, shares = pins.taken_from(blocked), query.n - len(pins.placed), list[list[int]]()
    if rules.interests:
        likes = len(supply.history(profile).likes.indices)
        places = min(
            max(round(room * _INTERESTS_AS_LIKES / (_INTERESTS_AS_LIKES + likes)), len(rules.interests)), room
        )
        for turn, interest in enumerate(rules.interests):
            # What one interest cannot fill goes to those after it.
            if wanted := -(-(places - sum(map(len, shares))) // (len(rules.interests) - turn)):
                shares.append(best(wanted, blocked | catalogue.outside([interest])))
                blocked = also_blocked(blocked, shares[-1])
    rest = best(room - sum(map(len, shares)), blocked)
    items = pins.among(woven(rest, shares), query.n, tally)
    return _as_one(items, orders), orders[-1][1].likes


def _as_one(items: list[int], orders: list[tuple[Order, Packed]]) -> Order:
    """Each item has what the first order that held it said of it. A pinned one has a score of 0."""
    scores, served = dict[int, float](), dict[int, int]()
    for each, _ in reversed(orders):
        own = each.items.tolist()
        scores.update(zip(own, each.scores.tolist(), strict=True))
        served.update(() if each.served is None else zip(own, each.served.tolist(), strict=True))
    return orders[-1][0]._replace(
        items=np.array(items, np.int32),
        scores=np.array([scores.get(item, 0) for item in items], np.float32),
        served=np.array([served.get(item, -1) for item in items], np.int32) if served else None,
    )
