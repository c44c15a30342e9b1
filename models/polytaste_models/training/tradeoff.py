"""What each algorithm gives up and gains at each λ on held-out events, and the default that follows."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from polytaste_models.arrays.columns import VectorColumn
from polytaste_models.arrays.rows import Doubles
from polytaste_models.config import Diversity, ModelConfig
from polytaste_models.evaluation.metrics import Judge, averages
from polytaste_models.names import ALGORITHMS
from polytaste_models.pipeline import Pipeline
from polytaste_models.query import Profile, Query
from polytaste_models.ranking.ranker import Ranker
from polytaste_models.rerankers import RERANKERS, choose
from polytaste_models.retrieval.candidates import Candidates
from polytaste_models.training.fitting import Report
from polytaste_models.training.validation import beats

FLAGSHIP = "polytaste"
_MOST_FOR_MINED = 0.25
"""Mined tastes are fitted to the past, so held-out past events understate what varying them costs later."""
_METRICS = ("ndcg", "alpha_ndcg", "err_ia", "s_recall", "ild")


class Point(NamedTuple):
    algorithm: str
    lam: float
    per_user: dict[str, Doubles]

    @property
    def scores(self) -> dict[str, float]:
        return {name: round(value, 5) for name, value in averages(self.per_user).items()}


class Sample(NamedTuple):
    """The judged users of one split, with all that any re-ranker reads of their candidates."""

    candidates: Sequence[Candidates]
    vectors: VectorColumn | None
    judge: Judge

    @staticmethod
    def of(pipeline: Pipeline, judge: Judge) -> "Sample":
        supply, query, reranker = pipeline.supply, Query(n=0), RERANKERS[FLAGSHIP]
        profiles, hidden = [Profile(user) for user in judge.users.tolist()], pipeline.catalogue.hidden.values
        supply.prefetch(profiles, query, reranker)
        candidates = [supply.candidates(profile, query, hidden, reranker) for profile in profiles]
        by_vector = pipeline.model.config.diversity.distance == "vector"
        return Sample(candidates, pipeline.catalogue.vectors if by_vector else None, judge)

    def judged(self, ranker: Ranker, algorithm: str, lam: float) -> dict[str, Doubles]:
        k = self.judge.k
        reranker, lists = choose(algorithm, k, lam), np.full((len(self.candidates), k), -1, np.int32)
        for row, found in zip(lists, self.candidates, strict=True):
            picks = reranker(reranker.rank(found, ranker, self.vectors), k, lam)[0]
            row[: len(picks)] = found.items.take(picks)
        return self.judge.per_user(lists, _METRICS)


def measure(samples: Sequence[Sample], ranker: Ranker, algorithm: str, lam: float) -> Point:
    parts = [sample.judged(ranker, algorithm, lam) for sample in samples]
    return Point(algorithm, lam, {name: np.concatenate([part[name] for part in parts]) for name in _METRICS})


def sweep(samples: Sequence[Sample], ranker: Ranker, config: ModelConfig, report: Report) -> list[Point]:
    """The base list first. The algorithm that is likeliest to be served is measured most finely."""
    fine = config.diversity.algorithm or (FLAGSHIP if config.chooses_defaults else None)
    given = [config.diversity.lam] if isinstance(config.diversity.lam, float) and config.diversity.lam else []
    settings = [("none", 0.0)]
    for algorithm in ALGORITHMS[1:]:
        steps = range(5, 101, 5) if algorithm == fine else (10, 30, 50, 75, 100)
        settings += [(algorithm, lam) for lam in sorted({*(step / 100 for step in steps), *given})]
    points = []
    for setting in settings:
        points.append(measure(samples, ranker, *setting))
        report(len(points) / len(settings))
    return points


def best(points: list[Point], settings: Diversity, mined: bool) -> Point:
    """The most α-nDCG within the allowance of nDCG.

    With so many points one wins by luck. So of those that the winner does not clearly beat, the flagship
    goes first, and then the higher nDCG.
    """
    if settings.algorithm == points[0].algorithm:
        return points[0]
    base = points[0].scores
    allowed = [point for point in points[1:] if settings.algorithm in (None, point.algorithm)]
    allowed = [
        point for point in allowed if not isinstance(settings.lam, float) or point.lam == settings.lam
    ] or allowed
    if mined and not isinstance(settings.lam, float):
        allowed = [point for point in allowed if point.lam <= _MOST_FOR_MINED]
    fitting = [point for point in allowed if point.scores["ndcg"] >= (1 - settings.allowance) * base["ndcg"]]
    if not fitting:
        if isinstance(settings.lam, float) and settings.lam:
            return max(allowed, key=lambda point: point.scores["ndcg"])
        return points[0]._replace(algorithm=settings.algorithm or FLAGSHIP)
    top = max(fitting, key=lambda point: point.scores["alpha_ndcg"]).per_user["alpha_ndcg"]
    return max(
        (point for point in fitting if not beats(top, point.per_user["alpha_ndcg"], 1)),
        key=lambda point: (point.algorithm == FLAGSHIP, point.scores["ndcg"]),
    )
