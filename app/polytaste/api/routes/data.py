"""Writing, finding and erasing users and items."""

from typing import Annotated

from fastapi import Query

from polytaste.api.routing import Access, Injected, Routes
from polytaste.api.schemas.limits import MAX_BULK_BODY_BYTES
from polytaste.api.schemas.lists import FoundItems, FoundUsers, ItemDetail, ItemSummary, Written
from polytaste.api.schemas.requests import EventsBody, ItemsBody, PathId, SearchQuery
from polytaste.errors import NotFound
from polytaste.store import events, items, lookup

routes = Routes("Data", Access.READ)


@routes.add("POST /v1/events", Access.WRITE, body_limit=MAX_BULK_BODY_BYTES)
def add_events(service: Injected, body: EventsBody) -> Written:
    """Store events, all or none. They change lists without a retrain."""
    change = events.add(service.database, body.events)
    service.serving.take(change)
    stored = len(change.events) if change else 0
    service.metrics.events.inc(stored)
    return Written(accepted=len(body.events), changed=stored)


@routes.add("PUT /v1/items", Access.WRITE, body_limit=MAX_BULK_BODY_BYTES)
def put_items(service: Injected, body: ItemsBody) -> Written:
    """Add or change items, all or none. An omitted field keeps its value."""
    change = items.put(service.database, body.items)
    service.serving.take(change)
    return Written(accepted=len(body.items), changed=len(change.items) if change else 0)


@routes.add("GET /v1/items")
def find_items(service: Injected, query: Annotated[SearchQuery, Query()]) -> FoundItems:
    """Items whose id or title holds every word of `q`."""
    found = lookup.find_items(service.database, query.q, query.n)
    return FoundItems(items=[ItemSummary.model_validate(item) for item in found])


@routes.add("GET /v1/items/{item_id}", failures=[404])
def get_item(service: Injected, item_id: PathId) -> ItemDetail:
    """An item as it is stored."""
    item = lookup.item(service.database, item_id)
    if item is None:
        raise NotFound(f"There is no item {item_id!r}.", field="item_id")
    return ItemDetail.model_validate(item)


@routes.add("GET /v1/users")
def find_users(service: Injected, query: Annotated[SearchQuery, Query()]) -> FoundUsers:
    """User ids that start with `q`."""
    return FoundUsers(user_ids=lookup.find_users(service.database, query.q, query.n))


@routes.add("DELETE /v1/items/{item_id}", Access.ADMIN, failures=[404], status_code=204)
def delete_item(service: Injected, item_id: PathId) -> None:
    """Erase an item and its events. It stays out of every list until it is written again."""
    change = items.delete(service.database, item_id)
    if change is None:
        raise NotFound(f"There is no item {item_id!r}.", field="item_id")
    service.serving.take(change)


@routes.add("DELETE /v1/users/{user_id}", Access.ADMIN, failures=[404], status_code=204)
def delete_user(service: Injected, user_id: PathId) -> None:
    """Erase a user's events. No version serves their history again, not even after a rollback."""
    change = events.erase_user(service.database, user_id)
    if change is None:
        raise NotFound(f"There is no user {user_id!r}.", field="user_id")
    service.serving.take(change)
