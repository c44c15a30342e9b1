"""Writing items, and finding and erasing users and items."""

from typing import Annotated

from fastapi import APIRouter, Query, Response

from polytaste.api.access import ADMIN_KEY, READ_KEY, WRITE_KEY
from polytaste.api.openapi import failures
from polytaste.api.routing import Injected, Route
from polytaste.api.schemas.admin import RatingScale
from polytaste.api.schemas.limits import MAX_BULK_BODY_BYTES
from polytaste.api.schemas.lists import ItemDetail, ItemSummary, Written
from polytaste.api.schemas.people import FoundItems, FoundUsers
from polytaste.api.schemas.requests import ItemsBody, PathId, RatingScaleBody, SearchQuery
from polytaste.errors import NotFound
from polytaste.store import events, items, lookup, ratings

router = APIRouter(route_class=Route, tags=["Data"], dependencies=[READ_KEY])


@router.put("/v1/items", dependencies=[WRITE_KEY], max_body_size=MAX_BULK_BODY_BYTES)
def put_items(service: Injected, body: ItemsBody) -> Written:
    """Add or change items, all or none. An omitted field keeps its value."""
    change = items.put(service.database, body.items)
    service.serving.take(change)
    return Written(accepted=len(body.items), changed=len(change.items) if change else 0)


@router.get("/v1/items")
def find_items(service: Injected, query: Annotated[SearchQuery, Query()]) -> FoundItems:
    """Items whose id or title holds every word of `q`."""
    found = lookup.find_items(service.database, query.q, query.n)
    return FoundItems(items=[ItemSummary.model_validate(item) for item in found])


@router.get("/v1/items/{item_id}", responses=failures(404))
def get_item(service: Injected, item_id: PathId) -> ItemDetail:
    """An item as it is stored."""
    item = lookup.item(service.database, item_id)
    if item is None:
        raise NotFound(f"There is no item {item_id!r}.", field="item_id")
    return ItemDetail.model_validate(item)


@router.get("/v1/users")
def find_users(service: Injected, query: Annotated[SearchQuery, Query()]) -> FoundUsers:
    """User ids that start with `q`."""
    return FoundUsers(user_ids=lookup.find_users(service.database, query.q, query.n))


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


@router.delete(
    "/v1/users/{user_id}",
    dependencies=[ADMIN_KEY],
    responses=failures(404),
    status_code=204,
    response_class=Response,
)
def delete_user(service: Injected, user_id: PathId) -> None:
    """Erase a user's events. No version serves their history again, not even after a rollback."""
    change = events.erase_user(service.database, user_id)
    if change is None:
        raise NotFound(f"There is no user {user_id!r}.", field="user_id")
    service.serving.take(change)


@router.put("/v1/admin/rating-scale", dependencies=[ADMIN_KEY])
def set_rating_scale(service: Injected, body: RatingScaleBody) -> RatingScale:
    """Fix the rating scale, which must hold the stored ratings. Models read those on it once retrained."""
    ratings.declare(service.database, (body.low, body.high))
    return RatingScale(low=body.low, high=body.high)
