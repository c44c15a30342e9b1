"""Lists and tastes, answered from memory."""

from typing import Annotated

import orjson
from fastapi import APIRouter, Query

from polytaste.api import costs, lanes, lists, shelves
from polytaste.api.access import READ_KEY
from polytaste.api.asking import Asked, profile_of
from polytaste.api.fast_path import JSON_OPTIONS, FastRoute
from polytaste.api.lists import Json
from polytaste.api.openapi import failures
from polytaste.api.routing import Injected
from polytaste.api.schemas import requests
from polytaste.api.schemas.lists import Batch, ItemList, Page, PopularList, Tastes
from polytaste.api.schemas.requests import PathId
from polytaste.api.schemas.shelves import PageBody
from polytaste.api.service import Service

router = APIRouter(
    route_class=FastRoute, tags=["Lists"], dependencies=[READ_KEY], responses=failures(404, 429)
)


@router.get("/v1/users/{user_id}/recommendations", response_model=ItemList)
async def recommend(
    service: Injected, user_id: PathId, query: Annotated[requests.PageQuery, Query()]
) -> Json:
    """A user's list. Someone with no usable history gets a varied list of what is popular now."""
    asked = service.ask(query)
    answer = await lanes.run_in(
        costs.of_options(asked.options), lambda: lists.page(asked, profile_of(asked.view, user_id), user_id)
    )
    return _counted(service, answer)


@router.post("/v1/recommendations", response_model=ItemList)
async def recommend_for_visitor(service: Injected, body: requests.VisitorBody) -> Json:
    """A list from the events of a visit, which follow the stored history of `user_id` if one is given."""
    asked = service.ask(body)

    def answer() -> Json:
        return lists.page(
            asked, profile_of(asked.view, body.user_id, body.events, asked.options.at), body.user_id
        )

    return _counted(service, await lanes.run_in(costs.of_options(asked.options), answer))


@router.get("/v1/items/{item_id}/similar", response_model=ItemList)
async def similar(
    service: Injected, item_id: PathId, query: Annotated[requests.SimilarQuery, Query()]
) -> Json:
    """Items like this one."""
    asked, user_id = service.ask(query), query.user_id
    return await lanes.run_in(
        costs.of_options(asked.options),
        lambda: lists.similar(asked, item_id, profile_of(asked.view, user_id), user_id),
    )


@router.post("/v1/bought-together", response_model=ItemList)
async def bought_together(service: Injected, body: requests.BasketBody) -> Json:
    """What completes this basket."""
    asked = service.ask(body)

    def answer() -> Json:
        return lists.bought_together(asked, body.item_ids, profile_of(asked.view, body.user_id), body.user_id)

    return _counted(service, await lanes.run_in(costs.of_options(asked.options), answer))


@router.get("/v1/popular", response_model=PopularList)
async def popular(service: Injected, query: Annotated[requests.PopularQuery, Query()]) -> Json:
    """The items that most people like, or with `window` the trending ones. Live events count at once."""
    asked = service.ask(query)
    return await lanes.run_in(costs.of_options(asked.options), lambda: lists.popular(asked))


@router.post("/v1/pages", response_model=Page)
async def page(service: Injected, body: PageBody) -> Json:
    """Several shelves for one person, with no item twice. The page's own list parameters hold for each."""
    asked = shelves.ask(service, body)
    lane = costs.of_page(
        [(each.options, shelf.lists) for each, shelf in zip(asked, body.shelves, strict=True)]
    )
    answer = await lanes.run_in(lane, lambda: shelves.page(body, asked))
    for shelf in answer["shelves"]:
        if shelf["kind"] not in ("popular", "similar"):
            _counted(service, shelf)
    return answer


@router.post("/v1/recommendations/batch", response_model=Batch)
async def recommend_batch(service: Injected, body: requests.BatchBody) -> bytes:
    """Lists for many users, all from one version."""
    asked = service.ask(body)
    lane = costs.of_batch(len(body.user_ids), asked.options.n, asked.options.explain or bool(asked.steering))
    return await lane.run(_batch, service, asked, body.user_ids)


@router.get("/v1/users/{user_id}/tastes", response_model=Tastes)
async def tastes(service: Injected, user_id: PathId, query: Annotated[requests.TastesQuery, Query()]) -> Json:
    """A user's sub-profiles and their weights."""
    view = service.serving.model(query.model).view
    return await lanes.run_in(None, lambda: lists.tastes(view, profile_of(view, user_id), query.n, user_id))


@router.post("/v1/tastes", response_model=Tastes)
async def visitor_tastes(service: Injected, body: requests.VisitorTastesBody) -> Json:
    """An anonymous visitor's sub-profiles and their weights."""
    view = service.serving.model(body.model).view
    return await lanes.run_in(
        None, lambda: lists.tastes(view, profile_of(view, None, body.events), body.n, None)
    )


def _batch(service: Service, asked: Asked, user_ids: list[str]) -> bytes:
    """Each list is written out on its own: writing all at once would hold the interpreter for too long."""
    parts = [b'{"results":[']
    for answer in lists.many(asked, user_ids):
        lanes.checkpoint()
        parts += orjson.dumps(_counted(service, answer), option=JSON_OPTIONS), b","
    return b"".join([*(parts[:-1] or parts), b"]}"])


def _counted(service: Service, answer: Json) -> Json:
    service.metrics.count_list(answer["model"], answer["source"])
    return answer
