"""Lists and tastes, answered from memory."""

import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Annotated, Any

import orjson
from fastapi import APIRouter, Query

from polytaste.api import costs, lanes, lists
from polytaste.api.access import READ_KEY
from polytaste.api.fast_path import FastRoute
from polytaste.api.lanes import Lane
from polytaste.api.lists import Json
from polytaste.api.openapi import failures
from polytaste.api.routing import Injected
from polytaste.api.schemas import requests
from polytaste.api.schemas.lists import Batch, ItemList, PopularList, Tastes
from polytaste.api.schemas.requests import PathId
from polytaste.api.service import Service
from polytaste.services.serving import View
from polytaste.store.records import VisitorEvent
from polytaste_models import Profile

_BATCH_STEP = 250
"""So many users of a batch are scored together. Between two steps, an abandoned batch stops."""
_VISIT_STEP = 0.001
"""Seconds between a visitor's events that have no timestamps, which keeps their order."""

router = APIRouter(
    route_class=FastRoute, tags=["Lists"], dependencies=[READ_KEY], responses=failures(404, 429)
)


@router.get("/v1/users/{user_id}/recommendations", response_model=ItemList)
async def recommend(
    service: Injected, user_id: PathId, query: Annotated[requests.PageQuery, Query()]
) -> Json:
    """A user's list. Someone with no usable history gets a varied list of what is popular now."""
    view = service.serving.model(query.model).view
    answer = await _for_user(view, user_id, _lane(query), lists.page, query, query.cursor, user_id)
    return _counted(service, answer)


@router.post("/v1/recommendations", response_model=ItemList)
async def recommend_for_visitor(service: Injected, body: requests.VisitorBody) -> Json:
    """A list for an anonymous visitor, from the events of their visit."""
    view = service.serving.model(body.model).view
    answer = await _for_visitor(view, body.events, body.at, _lane(body), lists.page, body, body.cursor, None)
    return _counted(service, answer)


@router.get("/v1/items/{item_id}/similar", response_model=ItemList)
async def similar(service: Injected, item_id: PathId, query: Annotated[requests.PageQuery, Query()]) -> Json:
    """Items like this one."""
    view = service.serving.model(query.model).view
    profile = view.similar(item_id)
    return await _run(_lane(query), lambda: lists.page(view, profile, query, query.cursor, None))


@router.post("/v1/bought-together", response_model=ItemList)
async def bought_together(service: Injected, body: requests.BasketBody) -> Json:
    """What completes this basket."""
    view = service.serving.model(body.model).view
    basket = [item_id for item_id in body.item_ids if item_id not in view.deleted]
    lane = _lane(body) or (None if len(basket) < costs.LONG_VISIT else lanes.BRIEF)

    def answer(view: View, user: Profile | None) -> Json:
        return lists.page(view, view.pipeline.bought_together(basket, user), body, body.cursor, body.user_id)

    if body.user_id is None:
        return _counted(service, await _run(lane, lambda: answer(view, None)))
    return _counted(service, await _for_user(view, body.user_id, lane, answer))


@router.get("/v1/popular", response_model=PopularList)
async def popular(service: Injected, query: Annotated[requests.PopularQuery, Query()]) -> Json:
    """The items that most people like, or with `window` the trending ones. Live events count at once."""
    view = service.serving.model(query.model).view
    return await _run(_lane(query), lambda: lists.popular(view, query))


@router.post("/v1/recommendations/batch", response_model=Batch)
async def recommend_batch(service: Injected, body: requests.BatchBody) -> bytes:
    """Lists for many users, all from one version."""
    view = service.serving.model(body.model).view
    return await costs.of_batch(len(body.user_ids), body.n, body.explain).run(_batch, service, view, body)


@router.get("/v1/users/{user_id}/tastes", response_model=Tastes)
async def tastes(service: Injected, user_id: PathId, query: Annotated[requests.TastesQuery, Query()]) -> Json:
    """A user's sub-profiles and their weights."""
    view = service.serving.model(query.model).view
    return await _for_user(view, user_id, None, lists.tastes, query.n, user_id)


@router.post("/v1/tastes", response_model=Tastes)
async def visitor_tastes(service: Injected, body: requests.VisitorTastesBody) -> Json:
    """An anonymous visitor's sub-profiles and their weights."""
    view = service.serving.model(body.model).view
    return await _for_visitor(view, body.events, None, None, lists.tastes, body.n, None)


def _lane(query: requests.PageQuery) -> Lane | None:
    """Where a list with these parameters is made. None is the event loop."""
    slow = (
        query.explain or query.n > costs.QUICK_N or (query.cursor and len(query.cursor) > costs.QUICK_CURSOR)
    )
    return costs.of_list(query.n) if slow else None


async def _for_user(
    view: View, user_id: str, lane: Lane | None, answer: Callable[..., Json], *arguments: Any
) -> Json:
    """`answer(view, profile, *arguments)`: on the event loop, unless that would hold up other requests."""
    if lane is None and (profile := view.profiles.if_short(view.pipeline, user_id, costs.LONG_HISTORY)):
        try:
            return answer(view, profile, *arguments)
        except lists.TooSlow:
            pass
    return await (lane or lanes.BRIEF).run(lambda: answer(view, view.profile(user_id), *arguments))


async def _for_visitor(
    view: View,
    events: Sequence[VisitorEvent],
    at: float | None,
    lane: Lane | None,
    answer: Callable[..., Json],
    *arguments: Any,
) -> Json:
    def run() -> Json:
        now = time.time() if at is None else at
        visit = [
            each.to_event(now - (len(events) - done) * _VISIT_STEP) for done, each in enumerate(events, 1)
        ]
        return answer(view, view.pipeline.profile(None, visit), *arguments)

    return await _run(lane or (None if len(events) < costs.LONG_VISIT else lanes.BRIEF), run)


async def _run(lane: Lane | None, answer: Callable[[], Json]) -> Json:
    if lane is None:
        with suppress(lists.TooSlow):
            return answer()
    return await (lane or lanes.BRIEF).run(answer)


def _batch(service: Service, view: View, body: requests.BatchBody) -> bytes:
    """Each list is written out on its own: writing all at once would hold the interpreter for too long."""
    query, parts = lists.make_query(view, body), [b'{"results":[']
    for start in range(0, len(body.user_ids), _BATCH_STEP):
        users = body.user_ids[start : start + _BATCH_STEP]
        profiles = [view.profile(user) for user in users]
        for user, profile, listed in zip(
            users, profiles, view.pipeline.recommend_many(profiles, query), strict=True
        ):
            lanes.checkpoint()
            if listed.source == "popular":
                listed = lists.popular_now(view, profile, query)
            answer = _counted(service, lists.item_list(view, listed, query, user))
            parts += orjson.dumps(answer, option=orjson.OPT_SERIALIZE_NUMPY), b","
    return b"".join([*(parts[:-1] or parts), b"]}"])


def _counted(service: Service, answer: Json) -> Json:
    service.metrics.count_list(answer["model"], answer["source"])
    return answer
