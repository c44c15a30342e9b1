"""What each algorithm gives up and gains at each λ on held-out events."""

from collections.abc import Sequence
from statistics import fmean
from typing import NamedTuple

import numpy as np

from polytaste_models.arrays.columns import VectorColumn
from polytaste_models.arrays.rows import Doubles, Indices
from polytaste_models.config import ModelConfig
from polytaste_models.evaluation.metrics import Judge, averages
from polytaste_models.names import ALGORITHMS
from polytaste_models.pipeline import Pipeline
from polytaste_models.query import Query
from polytaste_models.ranking.ranker import Ranker
from polytaste_models.rerankers import EVERYTHING, choose
from polytaste_models.rerankers.variety import Variety
from polytaste_models.retrieval.candidates import Candidates
from polytaste_models.training.fitting import Report
from polytaste_models.training.validation import Validation

FLAGSHIP = "polytaste"
_METRICS = (
    "ndcg",
    "alpha_ndcg",
    "err_ia",
    "s_recall",
    "ild",
    "look_alikes",
    "families",
    "categories_per_item",
)
_FINE_STEPS = (*(step * 2.5 for step in range(1, 12)), *range(30, 101, 5))
"""Of λ, in hundredths. The default is usually under 0.3."""


class Point(NamedTuple):
    algorithm: str
    lam: float
    per_user: dict[str, Doubles]
    catalogue_coverage: float

    @property
    def scores(self) -> dict[str, float]:
        means = averages(self.per_user) | {"catalogue_coverage": self.catalogue_coverage}
        return {name: round(value, 5) for name, value in means.items()}


class Sample(NamedTuple):
    """The judged users of one split, with all that any re-ranker reads of their candidates."""

    candidates: Sequence[Candidates]
    variety: Variety
    vectors: VectorColumn | None
    judge: Judge

    @staticmethod
    def of(pipeline: Pipeline, candidates: Sequence[Candidates], judge: Judge) -> "Sample":
        by_vector = pipeline.model.config.diversity.distance == "vector"
        return Sample(
            candidates, pipeline.model.variety, pipeline.catalogue.vectors if by_vector else None, judge
        )

    @staticmethod
    def asked(pipeline: Pipeline, validation: Validation) -> "Sample":
        supply, hidden, reranker = pipeline.supply, pipeline.catalogue.hidden.values, EVERYTHING
        candidates = [
            supply.candidates(profile, Query(0, at=at, trends=trends), hidden, reranker)
            for profile, at, trends in validation.questions(pipeline)
        ]
        return Sample.of(pipeline, candidates, validation.judge)

    def lists(self, ranker: Ranker | None = None, algorithm: str = "none", lam: float = 0.0) -> Indices:
        k = self.judge.k
        reranker, lists = choose(algorithm, k, lam), np.full((len(self.candidates), k), -1, np.int32)
        for row, found in zip(lists, self.candidates, strict=True):
            picks = reranker(reranker.rank(found, ranker, self.variety, self.vectors), k, lam)[0]
            row[: len(picks)] = found.items.take(picks)
        return lists


def measure(samples: Sequence[Sample], ranker: Ranker | None, algorithm: str, lam: float) -> Point:
    judged = [(sample.judge, sample.lists(ranker, algorithm, lam)) for sample in samples]
    parts = [judge.per_user(lists, _METRICS) for judge, lists in judged]
    coverage = fmean(judge.overall(lists)["catalogue_coverage"] for judge, lists in judged)
    return Point(
        algorithm, lam, {name: np.concatenate([part[name] for part in parts]) for name in _METRICS}, coverage
    )


def sweep(
    samples: Sequence[Sample], ranker: Ranker | None, config: ModelConfig, report: Report
) -> list[Point]:
    """The base list first. The algorithm that is likeliest to be served is measured most finely."""
    fine = config.diversity.algorithm or (FLAGSHIP if config.chooses_defaults else None)
    given = [config.diversity.lam] if isinstance(config.diversity.lam, float) and config.diversity.lam else []
    settings = [("none", 0.0)]
    for algorithm in ALGORITHMS[1:]:
        steps = _FINE_STEPS if algorithm == fine else (10, 30, 50, 75, 100)
        settings += [(algorithm, lam) for lam in sorted({*(step / 100 for step in steps), *given})]
    points = []
    for setting in settings:
        points.append(measure(samples, ranker, *setting))
        report(len(points) / len(settings))
    return points
