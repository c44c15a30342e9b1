"""Compiling kernels ahead of need. They are cached on disk, so another process can do it for this one."""

import numpy as np

from polytaste_models.data.events import Event
from polytaste_models.data.items import Item
from polytaste_models.data.trends import Likes
from polytaste_models.names import ALGORITHMS
from polytaste_models.pipeline import Pipeline
from polytaste_models.query import Query
from polytaste_models.rerankers.standalone import diversify
from polytaste_models.rules.rules import Rules


def compile_rerankers() -> None:
    for algorithm in ALGORITHMS:
        diversify(np.ones(2), algorithm=algorithm, categories=[{"a": 1.0}, {"b": 1.0}])


def warm(pipeline: Pipeline) -> None:
    """Compile or load every kernel that reads and writes use, and build the indexes that they share."""
    compile_rerankers()
    catalogue = pipeline.catalogue
    best = int(catalogue.trained.popularity.argmax())
    visitor = pipeline.profile(None, [Event(catalogue.ids[best])])
    pipeline.recommend(visitor, Query(algorithm="subprofile", lam=0.5))
    pipeline.recommend(visitor, Query(algorithm="polytaste", lam=0.5))
    pipeline.recommend(visitor, Query(algorithm="polytaste", lam="auto", seen="include"))
    pipeline.recommend(visitor, Query(seen="only"))
    pipeline.recommend(visitor, Query(categories=catalogue.labels.names[:1]))
    rules = Rules(["TRUE"], "2", [(best, 1)], [("title", 1)], catalogue.labels.names[:1])
    for profile in visitor, pipeline.popular(), pipeline.similar(catalogue.ids[best], visitor):
        pipeline.recommend(profile, Query(algorithm="polytaste", lam=0.5, rules=rules))
    categories = dict.fromkeys(catalogue.categories.names[:1], 1.0)
    # No stored item has an empty id.
    grown = pipeline.with_items([Item("", catalogue.titles[best], categories)])
    grown.recommend(visitor, Query(algorithm="mmr", lam=0.5, distance="vector", explain=True))
    grown.recommend(grown.profile(None, [Event("")]))
    for each, item_id in ((pipeline, catalogue.ids[best]), (grown, "")):
        each.recommend(each.profile(None, [Event(item_id, "dislike")]))
        each.recommend(each.similar(item_id))
        each.recommend(each.bought_together([item_id], visitor))
    if trends := pipeline.model.trends:
        one = Likes(np.array([best], np.int32), np.array([trends.time]), np.ones(1, np.float32))
        trends.added(one).raised(np.ones(len(catalogue), np.int64), trends.time)
