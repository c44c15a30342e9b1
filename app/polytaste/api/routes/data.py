"""Finding and erasing items, and the rating scale."""

from typing import Annotated

from fastapi import APIRouter, Query, Response
from pydantic import FiniteFloat, TypeAdapter

from polytaste.api.access import ADMIN_KEY, READ_KEY
from polytaste.api.openapi import failures
from polytaste.api.paging import Pager
from polytaste.api.routing import Injected, Route
from polytaste.api.schemas.admin import RatingScale
from polytaste.api.schemas.lists import ItemDetail, ItemSummary
from polytaste.api.schemas.people import FoundItems, SearchQuery
from polytaste.api.schemas.requests import Name, PathId, RatingScaleBody
from polytaste.api.service import Service
from polytaste.errors import NotFound
from polytaste.store import items, lookup, ratings
from polytaste.store.search import Place, Popularity, Search, unranked

router = APIRouter(route_class=Route, tags=["Data"], dependencies=[READ_KEY])

_ITEMS = Pager[Place | None](TypeAdapter(tuple[int, FiniteFloat, Name]))


@router.get("/v1/items")
def find_items(service: Injected, query: Annotated[SearchQuery, Query()]) -> FoundItems:
    """Items whose id or title holds every word of `q`, the best matches first. Without `q`, all by id."""
    popularity = _popularity(service)
    place = Search(query.q, popularity).place
    found = lookup.find_items(service.database, query.q, query.n + 1, _ITEMS.after(query.cursor), popularity)
    return FoundItems(
        items=[ItemSummary.model_validate(item) for item in found[: query.n]],
        next_cursor=_ITEMS.next_cursor(found, query.n, lambda item: place(item.item_id, item.title)),
    )


def _popularity(service: Service) -> Popularity:
    """As of the training, so that events do not reorder a search between two pages."""
    models = service.serving.models
    if not models:
        return unranked
    catalogue = models.get("default", models[min(models)]).view.pipeline.catalogue
    trained, position = catalogue.trained.popularity, catalogue.ids.position
    return lambda item_id: (
        0.0 if (at := position(item_id)) is None or at >= len(trained) else trained.item(at)
    )


@router.get("/v1/items/{item_id}", responses=failures(404))
def get_item(service: Injected, item_id: PathId) -> ItemDetail:
    """An item as it is stored."""
    item = lookup.item(service.database, item_id)
    if item is None:
        raise NotFound(f"There is no item {item_id!r}.", field="item_id")
    return ItemDetail.model_validate(item)


@router.delete(
    "/v1/items/{item_id}",
    dependencies=[ADMIN_KEY],
    responses=failures(404),
    status_code=204,
    response_class=Response,
)
def delete_item(service: Injected, item_id: PathId) -> None:
    """Erase an item and its events. It stays out of every list until it is written again."""
    change = items.delete(service.database, item_id)
    if change is None:
        raise NotFound(f"There is no item {item_id!r}.", field="item_id")
    service.serving.take(change)


@router.put("/v1/admin/rating-scale", dependencies=[ADMIN_KEY])
def set_rating_scale(service: Injected, body: RatingScaleBody) -> RatingScale:
    """Fix the rating scale, which must hold the stored ratings. Models read those on it once retrained."""
    ratings.declare(service.database, (body.low, body.high))
    return RatingScale(low=body.low, high=body.high)
