"""Lists and tastes, answered from memory."""

import asyncio
import time
from collections.abc import Callable, Sequence
from typing import Annotated, Any

from fastapi import APIRouter, Query

from polytaste.api import lists
from polytaste.api.access import READ_KEY
from polytaste.api.fast_path import FastRoute
from polytaste.api.lists import Json
from polytaste.api.openapi import failures
from polytaste.api.routing import Injected
from polytaste.api.schemas import requests
from polytaste.api.schemas.lists import Batch, ItemList, Tastes
from polytaste.api.schemas.requests import PathId
from polytaste.api.service import Service
from polytaste.services.serving import View
from polytaste.store.records import VisitorEvent

_LONG_HISTORY = 2_000
"""From this many events, a list can take milliseconds, against a tenth of one to hand it to a thread."""

router = APIRouter(route_class=FastRoute, tags=["Lists"], dependencies=[READ_KEY], responses=failures(404))


@router.get("/v1/users/{user_id}/recommendations", response_model=ItemList)
async def recommend(
    service: Injected, user_id: PathId, query: Annotated[requests.PageQuery, Query()]
) -> Json:
    """A user's list. Someone with no usable history gets a varied list of popular items."""
    view = service.serving.model(query.model).view
    return _counted(service, await _for_user(view, user_id, lists.page, query, query.cursor, user_id))


@router.post("/v1/recommendations", response_model=ItemList)
async def recommend_for_visitor(service: Injected, body: requests.VisitorBody) -> Json:
    """A list for an anonymous visitor, from the events of their visit."""
    view = service.serving.model(body.model).view
    return _counted(service, await _for_visitor(view, body.events, lists.page, body, body.cursor, None))


@router.get("/v1/items/{item_id}/similar", response_model=ItemList)
async def similar(service: Injected, item_id: PathId, query: Annotated[requests.PageQuery, Query()]) -> Json:
    """Items like this one."""
    view = service.serving.model(query.model).view
    return lists.page(view, view.similar(item_id), query, query.cursor, None)


@router.get("/v1/popular", response_model=ItemList)
def popular(service: Injected, query: Annotated[requests.PopularQuery, Query()]) -> Json:
    """The most popular items, or with `window` the trending ones. Live events count at once."""
    model = service.serving.model(query.model)
    view = model.view
    return lists.page(view, model.popular(view, query.seconds), query, query.cursor, None)


@router.post("/v1/recommendations/batch", response_model=Batch)
def recommend_batch(service: Injected, body: requests.BatchBody) -> Json:
    """Lists for many users, all from one version."""
    view = service.serving.model(body.model).view
    query = lists.make_query(view, body)
    pairs = zip(
        body.user_ids, view.pipeline.recommend_many(map(view.profile, body.user_ids), query), strict=True
    )
    return {"results": [_counted(service, lists.item_list(view, one, query, user)) for user, one in pairs]}


@router.get("/v1/users/{user_id}/tastes", response_model=Tastes)
async def tastes(service: Injected, user_id: PathId, query: Annotated[requests.TastesQuery, Query()]) -> Json:
    """A user's sub-profiles and their weights."""
    view = service.serving.model(query.model).view
    return await _for_user(view, user_id, lists.tastes, query.n, user_id)


@router.post("/v1/tastes", response_model=Tastes)
async def visitor_tastes(service: Injected, body: requests.VisitorTastesBody) -> Json:
    """An anonymous visitor's sub-profiles and their weights."""
    view = service.serving.model(body.model).view
    return await _for_visitor(view, body.events, lists.tastes, body.n, None)


async def _for_user(view: View, user_id: str, answer: Callable[..., Json], *arguments: Any) -> Json:
    """`answer(view, profile, *arguments)`: on the event loop, unless that would hold up other requests."""
    if profile := view.profiles.if_short(view.pipeline, user_id, _LONG_HISTORY):
        return answer(view, profile, *arguments)
    return await asyncio.to_thread(lambda: answer(view, view.profile(user_id), *arguments))


async def _for_visitor(
    view: View, events: Sequence[VisitorEvent], answer: Callable[..., Json], *arguments: Any
) -> Json:
    def run() -> Json:
        now = time.time()
        return answer(view, view.pipeline.profile(None, [each.to_event(now) for each in events]), *arguments)

    return run() if len(events) < _LONG_HISTORY else await asyncio.to_thread(run)


def _counted(service: Service, answer: Json) -> Json:
    service.metrics.count_list(answer["model"], answer["source"])
    return answer
