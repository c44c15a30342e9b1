"""What each algorithm gives up and gains at each λ on held-out events, and the default that follows."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from polytaste_models.config import ModelConfig
from polytaste_models.evaluation.metrics import Judge, averages
from polytaste_models.names import ALGORITHMS
from polytaste_models.rerankers import choose
from polytaste_models.rerankers.inputs import Candidates, Space
from polytaste_models.rows import Doubles
from polytaste_models.tuning.validation import beats

FLAGSHIP = "polytaste"
_METRICS = ("ndcg", "alpha_ndcg", "err_ia", "s_recall", "ild")


class Point(NamedTuple):
    algorithm: str
    lam: float
    per_user: dict[str, Doubles]

    @property
    def scores(self) -> dict[str, float]:
        return {name: round(value, 5) for name, value in averages(self.per_user).items()}


def measure(
    candidates: Sequence[Candidates], space: Space, judge: Judge, algorithm: str, lam: float
) -> Point:
    reranker, lists = choose(algorithm, judge.k, lam), np.full((len(candidates), judge.k), -1, np.int32)
    for row, found in zip(lists, candidates, strict=True):
        picks = reranker(found, space, judge.k, lam)[0]
        row[: len(picks)] = found.items.take(picks)
    return Point(algorithm, lam, judge.per_user(lists, _METRICS))


def sweep(
    candidates: Sequence[Candidates],
    space: Space,
    judge: Judge,
    config: ModelConfig,
    report: Callable[[float], None],
) -> list[Point]:
    """The base list first. The algorithm that is likeliest to be served is measured most finely."""
    fine = config.algorithm or (FLAGSHIP if config.chooses_defaults else None)
    given = [config.lam] if isinstance(config.lam, float) and config.lam else []
    settings = [("none", 0.0)]
    for algorithm in ALGORITHMS[1:]:
        steps = range(5, 101, 5) if algorithm == fine else (10, 30, 50, 75, 100)
        settings += [(algorithm, lam) for lam in sorted({*(step / 100 for step in steps), *given})]
    points = []
    for setting in settings:
        points.append(measure(candidates, space, judge, *setting))
        report(len(points) / len(settings))
    return points


def best(points: list[Point], config: ModelConfig) -> Point:
    """The most α-nDCG within the allowance of nDCG.

    With so many points one wins by luck. So of those that the winner does not clearly beat, a list more
    varied than the base list goes first, then the flagship, and then α-nDCG decides.
    """
    base = points[0].scores
    allowed = [point for point in points[1:] if config.algorithm in (None, point.algorithm)]
    allowed = [
        point for point in allowed if not isinstance(config.lam, float) or point.lam == config.lam
    ] or allowed
    fitting = [point for point in allowed if point.scores["ndcg"] >= (1 - config.allowance) * base["ndcg"]]
    if not fitting:
        if isinstance(config.lam, float) and config.lam:
            return max(allowed, key=lambda point: point.scores["ndcg"])
        return points[0]._replace(algorithm=config.algorithm or FLAGSHIP)
    top = max(fitting, key=lambda point: point.scores["alpha_ndcg"]).per_user["alpha_ndcg"]
    return max(
        (point for point in fitting if not beats(top, point.per_user["alpha_ndcg"], 1.5)),
        key=lambda point: (
            point.scores["ild"] > base["ild"],
            point.algorithm == FLAGSHIP,
            point.scores["alpha_ndcg"],
        ),
    )
