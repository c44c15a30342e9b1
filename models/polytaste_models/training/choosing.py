"""From the trade-off to the default list: visibly varied, within the allowance of nDCG."""

from collections.abc import Sequence

import numpy as np

from polytaste_models.config import Diversity
from polytaste_models.ranking.ranker import Ranker
from polytaste_models.training.tradeoff import FLAGSHIP, Point, Sample, measure

_LOOK_ALIKES_LEFT, _FAMILIES_LEFT = 0.47, 0.28
"""Of the plain list's. The aims are a half and a third, and other events will differ a little."""
_RARE = 0.03
"""Where the plain list has fewer of either, nobody would see them go."""
_SURE_SHARE = 1 / 2
"""Of the allowance, what is spent on variety beyond those aims."""
_ALPHA_WORTH = 2
"""Of α-nDCG only half as much may go, since variety is meant to raise it."""
_MORE_CATEGORIES = 1.03
"""Beyond this, a list looks varied only because its items have more categories each."""
_OBSCURITIES, _TRIAL_LAMBDA, _WIDER = (0.0, 0.2, 0.4, 0.6, 0.8), 0.2, 1.005
"""Serving neglected tastes brings their few hits to everybody. The least that undoes this is taken."""


def with_obscurity(samples: Sequence[Sample], ranker: Ranker | None) -> list[Sample]:
    """With the discount on popularity under which the flagship does not narrow the catalogue."""
    plain = measure(samples, ranker, "none", 0.0).catalogue_coverage
    for obscurity in _OBSCURITIES:
        tried = [each._replace(variety=each.variety._replace(obscurity=obscurity)) for each in samples]
        if measure(tried, ranker, FLAGSHIP, _TRIAL_LAMBDA).catalogue_coverage >= _WIDER * plain:
            break
    return tried


def best(points: list[Point], settings: Diversity, by_categories: bool) -> Point:
    """`points` start with the plain list. Look-alikes count only if they are told `by_categories`."""
    plain, algorithm = points[0], settings.algorithm or FLAGSHIP
    own = [point for point in points[1:] if point.algorithm == algorithm]
    if isinstance(settings.lam, float):
        own = [point for point in own if point.lam == settings.lam]
        return own[0] if own else plain._replace(algorithm=algorithm)
    within = [point for point in own if _cost(point, plain, 0) <= settings.allowance]
    if algorithm != FLAGSHIP:
        chosen = max(within, key=lambda point: point.scores["alpha_ndcg"], default=None)
        return chosen or plain._replace(algorithm=algorithm)
    chosen = within[0] if within else plain._replace(algorithm=algorithm)
    sure = _SURE_SHARE * settings.allowance
    most_categories = _MORE_CATEGORIES * plain.scores["categories_per_item"]
    for point in own:
        stuffed = by_categories and point.scores["categories_per_item"] > most_categories
        if stuffed or max(_cost(point, plain, 2), _cost(point, plain, 0, "alpha_ndcg") * _ALPHA_WORTH) > sure:
            break
        chosen = point
    aims = {"families": _FAMILIES_LEFT} | ({"look_alikes": _LOOK_ALIKES_LEFT} if by_categories else {})
    most = {name: left * plain.scores[name] for name, left in aims.items() if plain.scores[name] >= _RARE}
    varied = next((point for point in own if all(point.scores[name] <= most[name] for name in most)), chosen)
    # A few hundred users cannot tell a cost of 2% from one of 4%, so only a clear cost vetoes the aims.
    affordable = settings.allowance and _cost(varied, plain, -2) <= settings.allowance
    return varied if varied.lam > chosen.lam and affordable else chosen


def _cost(point: Point, plain: Point, errors: float, metric: str = "ndcg") -> float:
    """The share of the metric that is lost, plus so many standard errors."""
    losses = plain.per_user[metric] - point.per_user[metric]
    return float(
        (losses.mean() + errors * losses.std() / np.sqrt(len(losses))) / max(plain.scores[metric], 1e-9)
    )
