"""Fitting a pipeline whose method is settled, and precomputing its users' candidates."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from polytaste_models.arrays.rows import Floats, Indices, Rows
from polytaste_models.arrays.runner import Runner, spans
from polytaste_models.catalogue.catalogue import Catalogue
from polytaste_models.config import ModelConfig
from polytaste_models.data.dataset import Dataset
from polytaste_models.data.events import SHOWS
from polytaste_models.data.feedback import Signals
from polytaste_models.errors import ModelError
from polytaste_models.names import Pool
from polytaste_models.pipeline import Pipeline, Precomputed
from polytaste_models.recommenders.base import Context, Method, Scorer
from polytaste_models.recommenders.blend import Blend
from polytaste_models.recommenders.popular import PopularScorer
from polytaste_models.rerankers.flagship import USUAL_CALIBRATION
from polytaste_models.retrieval.candidates import Slates
from polytaste_models.retrieval.pools import FoldIn, fit_pool
from polytaste_models.retrieval.retriever import Retriever
from polytaste_models.retrieval.subprofiles import tastes_of

Report = Callable[[float], None]
USUAL_LAMBDA = 0.5


def prepare(dataset: Dataset, config: ModelConfig) -> tuple[Pipeline, Rows]:
    """A pipeline that recommends what is popular, and the likes from which to fit a better one."""
    feedback = dataset.settle(config.feedback)
    signals = dataset.signals(feedback)
    likes = feedback.digest(signals, len(dataset.items))[0].likes
    if not len(likes.indices):
        cause = "none of them is a like" if len(signals.item) else "import some first"
        raise ModelError(f"there is nothing to train on: the data has {len(signals.item)} events; {cause}")
    # Copies, so that the digest's arrays for what is seen but not liked can be freed.
    likes = Rows(likes.indptr.copy(), likes.indices.copy(), likes.values.copy(), likes.width)
    catalogue = Catalogue.build(
        dataset.items, likes, _momentum(signals, likes.width), config.taxonomy, config.seed
    )
    everybody = Rows.from_dense(catalogue.popularity[None])
    usual_tastes = tastes_of(everybody, catalogue.aspects, config.tastes)
    tastes = tastes_of(
        likes.take(np.arange(0, likes.count, likes.count // 5000 + 1)), catalogue.aspects, config.tastes
    )
    concentration = tastes.row_sums(tastes.values**2)[tastes.lengths > 0]
    pipeline = Pipeline(
        config=config,
        feedback=feedback,
        user_ids=list(dataset.user_ids),
        signals=signals,
        catalogue=catalogue,
        retriever=Retriever(
            PopularScorer(catalogue.popularity), FoldIn(), usual_tastes, config.tastes, config.taste_depth
        ),
        calibration=USUAL_CALIBRATION,
        usual_breadth=float(np.mean(1 / concentration)) if len(concentration) else 1.0,
        algorithm="polytaste" if config.recommender == "auto" else "subprofile",
        lam=USUAL_LAMBDA,
        usual_lam=USUAL_LAMBDA,
    )
    return pipeline.with_defaults(config.algorithm, config.lam), likes


def context_of(pipeline: Pipeline, runner: Runner) -> Context:
    return Context(
        pipeline.catalogue.features, pipeline.config.seed, runner, None, pipeline.catalogue.momentum
    )


def _momentum(signals: Signals, items: int) -> Floats:
    """Each item's share of the latest tenth of the timed events over its share of all, shrunk towards 1."""
    timed = np.flatnonzero(~np.isnan(signals.time) & (signals.role != SHOWS))
    times, named = signals.time[timed], signals.item[timed]
    latest = times > np.quantile(times, 0.9) if len(times) else times > 0
    if not latest.any():
        return np.ones(items, np.float32)
    found, expected = (
        np.bincount(named[latest], minlength=items),
        latest.mean() * np.bincount(named, minlength=items),
    )
    return np.asarray((found + 3) / (expected + 3), np.float32)


def with_scorer(
    pipeline: Pipeline, scorer: Scorer, method: Method, likes: Rows, runner: Runner, report: Report
) -> Pipeline:
    """With this base model, which `method` fitted, and the pool that the configuration names."""
    config, context = pipeline.config, context_of(pipeline, runner)
    method = method.lead if isinstance(method, Blend) else method
    pool = fit_pool(
        config.pool_name, method, likes, pipeline.catalogue.aspects, config.tastes, context, report
    )
    retriever = replace(pipeline.retriever, scorer=scorer, pool=pool, taste_depth=config.taste_depth)
    return replace(pipeline, retriever=retriever, precomputed=None)


def refit_pool(pipeline: Pipeline, dataset: Dataset, pool: Pool) -> Pipeline:
    config = pipeline.config.model_copy(update={"pool": pool})
    method = (
        Blend.model_validate(pipeline.findings["recipe"]) if config.recommender == "auto" else config.method
    )
    likes = dataset.preferences(pipeline.feedback).likes
    return with_scorer(
        replace(pipeline, config=config), pipeline.retriever.scorer, method, likes, Runner(), lambda _: None
    )


def precompute(pipeline: Pipeline, runner: Runner, report: Report) -> Pipeline:
    """Keep the candidates of the most active users, as many as fit the configured size."""
    events = np.diff(pipeline.signals.indptr)
    users = np.argsort(-events, kind="stable")[: np.count_nonzero(events)].astype(np.int32)
    budget = pipeline.config.precompute_mb * 1e6
    blocks = [users[start:stop] for start, stop in spans(len(users), len(pipeline.catalogue.ids))]
    # Trial blocks tell how many users will fit, so that a cluster is handed no more than those.
    trials = [_slates(block[:16], pipeline) for block in blocks[:: len(blocks) // 8 + 1]]
    per_user = sum(trial.size for trial in trials) / sum(len(trial.base) for trial in trials)
    parts, size = [], 0
    blocks = blocks[: int(budget / per_user / len(blocks[0])) + 1]
    for done, slates in enumerate(runner.map(_slates, blocks, pipeline)):
        size += slates.size
        if size <= budget:
            parts.append(slates)
        report(done / len(blocks))
    if not parts:
        return pipeline
    slates = Slates.stack(parts)
    rows = np.full(len(events), -1, np.int32)
    rows[users[: len(slates.base)]] = np.arange(len(slates.base))
    return replace(pipeline, precomputed=Precomputed(slates, rows))


def _slates(users: Indices, pipeline: Pipeline) -> Slates:
    """Hidden items stay in, and are dropped when a list is served: they may be shown again by then."""
    return pipeline.slates(users, np.zeros(len(pipeline.catalogue.ids), np.bool_))
