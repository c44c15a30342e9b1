"""Fitting a pipeline whose method is settled."""

from collections.abc import Callable
from dataclasses import replace
from time import time
from typing import NamedTuple

import numpy as np

from polytaste_models.arrays.ids import PackedIds
from polytaste_models.arrays.rows import Floats, Rows
from polytaste_models.arrays.runner import Runner
from polytaste_models.catalogue.building import build_catalogue
from polytaste_models.catalogue.text import Described
from polytaste_models.config import ModelConfig
from polytaste_models.data.dataset import Dataset
from polytaste_models.data.events import SHOWS
from polytaste_models.data.histories import EventLog, Histories
from polytaste_models.data.meaning import CLOCK_SKEW, Meaning
from polytaste_models.data.trends import Likes, Trends
from polytaste_models.errors import ModelError
from polytaste_models.evaluation.splits import has_usable_times
from polytaste_models.findings import Findings
from polytaste_models.model import Model
from polytaste_models.names import Pool
from polytaste_models.pipeline import Pipeline
from polytaste_models.ranking.ranker import USUAL_RANKER
from polytaste_models.recommenders.base import Context, Method, Scorer
from polytaste_models.recommenders.blend import Blend
from polytaste_models.recommenders.popular import PopularScorer
from polytaste_models.rerankers.defaults import Defaults
from polytaste_models.rerankers.variety import Variety
from polytaste_models.retrieval.pools import FoldIn, fit_pool
from polytaste_models.retrieval.retriever import Retriever
from polytaste_models.retrieval.subprofiles import tastes_of

Report = Callable[[float], None]

_USUAL_LAMBDA = 0.5
"""The paper's, for a model whose own is not chosen on held-out events."""
_USERS_FOR_BREADTH = 5_000
"""A mean over this many users is right to two digits."""
_LATEST_SHARE = 0.1
"""Momentum compares this share of the events, the latest, with all of them."""
_MOMENTUM_PRIOR = 3
"""Events added to both sides of that ratio, so that one or two do not make a trend."""


class Prepared(NamedTuple):
    """A pipeline that recommends what is popular, and what a better one is fitted from."""

    pipeline: Pipeline
    likes: Rows
    momentum: Floats

    def context(self, runner: Runner) -> Context:
        return _context(self.pipeline, runner)._replace(momentum=self.momentum)


def prepare(dataset: Dataset, described: Described, config: ModelConfig, timed: bool = False) -> Prepared:
    """A `timed` one has trends, even if most of these events have one time or none."""
    log, meaning = dataset.log, dataset.meaning(config.feedback)
    likes = meaning.preferences(log, len(dataset.items)).likes
    if not len(likes.indices):
        cause = "none of them is a like" if len(log.item) else "import some first"
        raise ModelError(f"there is nothing to train on: the data has {len(log.item)} events; {cause}")
    unwritten = None if config.retrieval.list_unwritten else dataset.unwritten
    catalogue = build_catalogue(dataset.items, unwritten, described, likes, config.taxonomy, config.seed)
    popularity, categories, most = (
        catalogue.trained.popularity,
        catalogue.categories.of_items,
        config.retrieval.tastes,
    )
    usual_tastes = tastes_of(Rows.from_dense(popularity[None]), categories, most)
    tastes = tastes_of(
        likes.take(np.arange(0, likes.count, likes.count // _USERS_FOR_BREADTH + 1)), categories, most
    )
    concentration = tastes.row_sums(tastes.values**2)[tastes.lengths > 0]
    breadth = float(np.mean(1 / concentration)) if len(concentration) else 1.0
    model = Model(
        config=config,
        meaning=meaning,
        retriever=Retriever(PopularScorer(popularity), FoldIn(), usual_tastes, most, config.taste_depth),
        ranker=USUAL_RANKER,
        variety=Variety.of(catalogue, config.seed),
        defaults=usual_defaults(config, breadth),
        findings=Findings(),
        trends=Trends.of(Likes.of(log, meaning), time() + CLOCK_SKEW)
        if timed or has_usable_times(dataset)
        else None,
    )
    histories = Histories(PackedIds.of(dataset.user_ids), *log)
    return Prepared(Pipeline(model, catalogue, histories), likes, _momentum(log, meaning, likes.width))


def usual_defaults(config: ModelConfig, breadth: float) -> Defaults:
    """What is served unless held-out events choose."""
    algorithm = "polytaste" if config.recommender == "auto" else "subprofile"
    defaults = Defaults(algorithm, _USUAL_LAMBDA, _USUAL_LAMBDA, breadth)
    return defaults.changed(config.diversity.algorithm, config.diversity.lam)


def with_scorer(
    pipeline: Pipeline, scorer: Scorer, method: Method, likes: Rows, runner: Runner, report: Report
) -> Pipeline:
    """With this base model, which `method` fitted, and the pool that the configuration names."""
    model, config, categories = pipeline.model, pipeline.model.config, pipeline.catalogue.categories.of_items
    method = method.lead if isinstance(method, Blend) else method
    context = _context(pipeline, runner)
    pool = fit_pool(config.pool_name, method, likes, categories, config.retrieval.tastes, context, report)
    retriever = replace(model.retriever, scorer=scorer, pool=pool, taste_depth=config.taste_depth)
    return replace(pipeline, model=replace(model, retriever=retriever, precomputed=None))


def with_pool(pipeline: Pipeline, dataset: Dataset, pool: Pool) -> Pipeline:
    """The same base model, which was trained on `dataset`, with another pool and nothing precomputed."""
    model = replace(pipeline.model, config=pipeline.model.config.changed({}, pool=pool))
    recipe = model.findings.recipe
    method = Blend(recipe=recipe) if recipe else model.config.method
    likes = model.meaning.preferences(dataset.log, len(dataset.items)).likes
    return with_scorer(
        replace(pipeline, model=model), model.retriever.scorer, method, likes, Runner(), lambda _: None
    )


def _context(pipeline: Pipeline, runner: Runner) -> Context:
    return Context(pipeline.catalogue.trained.descriptions, pipeline.model.config.seed, runner)


def _momentum(log: EventLog, meaning: Meaning, items: int) -> Floats:
    """Each item's share of the latest timed events over its share of all, shrunk towards 1."""
    timed = np.flatnonzero((log.time <= time() + CLOCK_SKEW) & (meaning.roles(log.type) != SHOWS))
    times, named = log.time[timed], log.item[timed]
    latest = times > np.quantile(times, 1 - _LATEST_SHARE) if len(times) else times > 0
    if not latest.any():
        return np.ones(items, np.float32)
    found = np.bincount(named[latest], minlength=items)
    expected = latest.mean() * np.bincount(named, minlength=items)
    return np.asarray((found + _MOMENTUM_PRIOR) / (expected + _MOMENTUM_PRIOR), np.float32)
