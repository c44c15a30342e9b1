"""Fitting the sources of a sequence model."""

from dataclasses import replace
from functools import partial
from operator import call

import numpy as np

from polytaste_models.arrays.rows import Floats, Offsets
from polytaste_models.arrays.runner import Runner
from polytaste_models.data.dataset import Dataset
from polytaste_models.data.trends import Likes
from polytaste_models.findings import Leaning
from polytaste_models.pipeline import Pipeline
from polytaste_models.ranking.network import Networks
from polytaste_models.recommenders.base import Strength
from polytaste_models.recommenders.item_knn import ItemKNNScorer
from polytaste_models.sequence.embedding import Embedding
from polytaste_models.sequence.linear import Linear
from polytaste_models.sequence.links import Links
from polytaste_models.sequence.model import Sequence
from polytaste_models.sequence.sources import Sources
from polytaste_models.sequence.steps import Steps
from polytaste_models.sequence.traits import Traits
from polytaste_models.training.fitting import Prepared

_USUAL_SHARE, _EARLIER_WEIGHT = 0.1, 0.03
"""An item's usual likes are those of the last tenth, and a little of the earlier ones to break ties."""
_USUAL_PEAK = 3
"""They are scaled so that the most liked item has so many. A live trend needs more people to overtake it."""
_PRIOR_LIKES = 2
"""Keeps the repeat rate of an item with few likes low."""


def with_sequence(
    prepared: Prepared,
    dataset: Dataset,
    networks: Networks,
    runner: Runner,
    leanings: list[Leaning] | None = None,
) -> Pipeline:
    """`prepared` with the sources fitted on `dataset`, which it was prepared from."""
    pipeline, liked = prepared.pipeline, prepared.likes.column_counts()
    model, descriptions = pipeline.model, pipeline.catalogue.trained.descriptions
    steps = Steps.of(dataset.log, model.meaning, prepared.likes)
    links = Links.of(steps, descriptions, runner)
    fits = (
        partial(Embedding.of, steps, descriptions.words, model.config.seed),
        partial(Linear.of, steps, prepared.likes),
    )
    # Side by side, and so with one thread of BLAS each, whose sums then do not depend on the machine's cores.
    embedding, linear = Runner().map(call, fits)
    assert model.trends is not None
    usual = _usual(Likes.of(dataset.log, model.meaning), liked, model.trends.time)
    taken = np.bincount(steps.items, minlength=len(liked))
    likes = liked.astype(np.float32)
    sources = Sources(
        links,
        linear,
        embedding,
        likes,
        usual,
        model.trends.heat(usual),
        ((taken - liked).clip(min=0) / (taken + _PRIOR_LIKES)).astype(np.float32),
        Traits.of(leanings, pipeline.catalogue.attributes, likes, model.trends.time) if leanings else None,
    )
    retriever = replace(model.retriever, scorer=ItemKNNScorer(links.mixed, Strength(1.0, 1.0)))
    return replace(
        pipeline, model=replace(model, retriever=retriever, ranker=None, sequence=Sequence(sources, networks))
    )


def _usual(likes: Likes, liked: Offsets, until: float) -> Floats:
    likes, usual = likes.where(likes.times <= until), _EARLIER_WEIGHT * liked
    if len(likes.times):
        latest = likes.where(likes.times >= np.quantile(likes.times, 1 - _USUAL_SHARE))
        usual += np.bincount(latest.items, latest.signs, len(liked)).clip(0, liked)
    return np.asarray(usual * (_USUAL_PEAK / usual.max()), np.float32)
